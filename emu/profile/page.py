"""The data of the timeline page. viewer/ holds its markup, style and scripts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..diag.findings import Finding
from ..diag.render import render_findings
from ..engine.profiler import Table
from ..isa.machine import Pipe
from ..pages import column, write_page
from ..report.summary import PIPE_JOBS
from .causes import PIPE_ORDER, TRACK_NAMES
from .figures import Stage
from .labels import Label
from .lines import line_costs
from .marks import marked_events
from .pipes import Json
from .recording import Recording
from .text import report, saving, timeline_note
from .tracks import Placed, Tracks

FORMAT = 2
MOST_FINDINGS = 100
# Of a longer sequence, only this many of the costliest launches bring their report and line costs.
MOST_DETAILED_STAGES = 300
_VIEWER = Path(__file__).with_name("viewer")


def write_timeline(file: BinaryIO, title: str, stages: Sequence[Stage], summary: str = "") -> None:
    """`summary` is the report of a whole sequence. One launch has none."""
    write_page(file, _VIEWER, title, _Page(stages).data() | {"summary": summary})


class _Page:
    """The page wants the events by track and then by time, so they get new numbers."""

    def __init__(self, stages: Sequence[Stage]):
        self.stages, self.tracks = stages, Tracks(stages)
        events = self.tracks.events
        self.track_of = events["core"].astype(np.int64) * len(Pipe) + events["pipe"]
        self.order = np.lexsort((events["start"], events["end"], self.track_of))
        # From an old index plus one, as the links have it, to the new index. 0 gives -1.
        self.renumbered = np.full(len(events) + 1, -1)
        self.renumbered[self.order + 1] = np.arange(len(events))
        self.kernels = {id(p.run.launch.kernel): p.run for p in self.tracks.placed}
        self.kernel_numbers = {kernel: number for number, kernel in enumerate(self.kernels)}

    def data(self) -> Json:
        runs = [placed.run for placed in self.tracks.placed]
        texts: dict[str, int] = {}  # kernels share their include files
        kernels = [_kernel(run, texts) for run in self.kernels.values()]
        labels = zip(self.tracks.labels, self.tracks.kernel_of, strict=True)
        return {
            "format": FORMAT,
            "cycles": max((stage.start + stage.cycles for stage in self.stages), default=0),
            "clockMhz": runs[0].chip.clock_mhz if runs else 1,
            "nominal": any(not run.chip.calibrated for run in runs),
            "note": timeline_note(runs),
            "pipes": {
                str(pipe): {"job": PIPE_JOBS[str(pipe)], "vendor": TRACK_NAMES[pipe]}
                for pipe in PIPE_ORDER
            },
            "kernels": kernels,
            "texts": list(texts),
            "labels": [_label(label, self.kernel_numbers[kernel]) for label, kernel in labels],
            "stages": list(self._stages()),
            **self._findings(),
            **self._timeline(),
        }

    def _stages(self) -> Iterator[Json]:
        by_cost = sorted(self.tracks.placed, key=lambda placed: -placed.stage.cycles)
        detailed = {id(placed) for placed in by_cost[:MOST_DETAILED_STAGES]}
        launches = iter(self.tracks.placed)
        for stage in self.stages:
            entry = {key: getattr(stage, key) for key in ("name", "start", "cycles", "note")}
            if not (figures := stage.profile):
                yield entry
                continue
            placed = next(launches)
            run, is_detailed = placed.run, id(placed) in detailed
            yield entry | {
                "kernel": self.kernel_numbers[id(run.launch.kernel)],
                "blocks": run.result.blocks,
                "cores": len(run.cores),
                "bottleneck": figures.bottleneck,
                "advice": [
                    f"{tip['message']}. {saving(tip['cycles'], run.cycles)}"
                    for tip in figures.advice
                ],
                "lastCritical": int(self.renumbered[placed.last_critical]),
                "report": report(figures) if is_detailed else "",
                "costs": line_costs(run) if is_detailed else [],
            }

    def _findings(self) -> Json:
        found = [(placed, f) for placed in self.tracks.placed for f in placed.run.result.findings]
        found.sort(key=lambda pair: pair[1].severity != "error")
        shown = [self._finding(placed, finding) for placed, finding in found[:MOST_FINDINGS]]
        return {"findings": shown, "findingCount": len(found)}

    def _finding(self, placed: Placed, finding: Finding) -> Json:
        events = [placed.events.start + index + 1 for index in marked_events(placed.run, finding)]
        return {
            "stage": next(n for n, stage in enumerate(self.stages) if stage is placed.stage),
            **{
                key: getattr(finding, key)
                for key in ("severity", "kind", "message", "file", "line")
            },
            "text": render_findings([finding], placed.run.index.sources),
            "events": self.renumbered[events].tolist(),
        }

    def _timeline(self) -> Json:
        events, numbers = self.tracks.events[self.order], np.arange(len(self.order))

        def link(key: str) -> Table:
            return np.where(events[key] > 0, self.renumbered[events[key]] - numbers, 0)

        shares = self._busy_shares()
        # Differences deflate far better than the values themselves.
        columns = {
            "end": column(np.diff(events["end"].astype(float), prepend=0), "f8"),
            "length": column(events["end"] - events["start"], "f8"),
            "overlap": column(events["start"].astype(float) - events["issued"], "f8"),
            "label": column(self.tracks.label_of[self.order], "i4"),
            "amount": column(events["detail"], "u4"),
            "block": column(events["block"], "u4"),
            "from": column(link("from"), "i4"),
            "after": column(link("after"), "i4"),
            "shares": column(shares[:, 1:], "f8"),
        }
        return {"columns": columns, "cores": self._cores(shares[:, 0])}

    def _cores(self, share_tracks: Table) -> list[Json]:
        busy = np.zeros((len(self.tracks.cores), len(Pipe)), int)
        for placed in self.tracks.placed:
            for number, core in zip(placed.cores, placed.run.cores, strict=True):
                busy[number, list(core.busy_cycles)] += list(core.busy_cycles.values())
        edges = np.arange(busy.size + 1)
        events = np.searchsorted(self.track_of[self.order], edges).tolist()
        shares = np.searchsorted(share_tracks, edges).tolist()

        def tracks(core: int) -> Iterator[Json]:
            for pipe in self.tracks.pipes[core]:
                at = core * len(Pipe) + pipe
                if busy[core, pipe] or events[at + 1] > events[at]:
                    ranges = {"events": events[at : at + 2], "shares": shares[at : at + 2]}
                    yield {"pipe": str(pipe), "busy": int(busy[core, pipe]), **ranges}

        return [{"name": c, "tracks": list(tracks(n))} for n, c in enumerate(self.tracks.cores)]

    def _busy_shares(self) -> Table:
        """What is known past the limit on events: rows of track, start, end and busy cycles."""
        parts = [part for placed in self.tracks.placed for part in _busy_shares(placed)]
        rows = np.concatenate([np.zeros((0, 4)), *parts])
        return rows[np.argsort(rows[:, 0], kind="stable")]


def _busy_shares(placed: Placed) -> Iterator[Table]:
    run, log, start = placed.run, placed.run.log, placed.stage.start
    if log.dropped:
        cores, pipes, buckets = np.nonzero(log.buckets)
        starts = buckets * log.bucket_cycles
        ends = np.minimum(starts + log.bucket_cycles, run.cycles)
        tracks = np.take(placed.cores, cores) * len(Pipe) + pipes
        yield np.column_stack([tracks, start + starts, start + ends, log.buckets[log.buckets > 0]])
    elif not len(log.events):
        for number, core in zip(placed.cores, run.cores, strict=True):
            for pipe, busy in core.busy_cycles.items():
                yield np.array([[number * len(Pipe) + pipe, start, start + run.cycles, busy]])


def _kernel(run: Recording, texts: dict[str, int]) -> Json:
    """Its files as pairs of a name and an index into `texts`, with the kernel's own file first."""
    kernel = run.launch.kernel
    places = [kernel.location, *kernel.locations.values()]
    names = dict.fromkeys(place.file for location in places for place in location.chain)
    sources = run.index.sources
    return {"files": [[n, texts.setdefault(sources.get(n, ""), len(texts))] for n in names]}


def _label(label: Label, kernel: int) -> Json:
    return {
        "name": label.name,
        "kind": label.kind,
        "kernel": kernel,
        "chain": [[place.file, place.line, place.macro] for place in label.location.chain],
        "lastLine": label.last_line,
        "unit": label.unit,
        "notes": label.notes,
    }
