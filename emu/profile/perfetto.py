"""The timeline as Chrome trace JSON, which ui.perfetto.dev and chrome://tracing open."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from ..engine.profiler import Table
from ..isa.machine import Pipe
from .causes import TRACK_NAMES
from .figures import Stage
from .labels import Label
from .tracks import Tracks

FORMAT = 1
_CHUNK = 1 << 14
_FLOW = '"name":"flag","cat":"flag","id":'
_GREY_KINDS = ("wait", "stall", "launch")
_STAGE_TRACK = {"pid": "device", "tid": "LAUNCHES"}


def write_trace(
    file: BinaryIO, title: str, stages: Sequence[Stage], show_stages: bool = False
) -> None:
    tracks = Tracks(stages)
    runs = [placed.run for placed in tracks.placed]
    clock_mhz = runs[0].chip.clock_mhz if runs else 1
    about = {
        "format": FORMAT,
        "kernel": title,
        "chip": runs[0].result.chip if runs else "",
        "cycles": max((stage.start + stage.cycles for stage in stages), default=0),
        "clock_mhz": clock_mhz,
        "dropped_events": sum(run.log.dropped for run in runs),
    }
    file.write(f'{{"displayTimeUnit":"ns","otherData":{json.dumps(about)},"traceEvents":['.encode())
    stage_slices = _stage_slices(stages, clock_mhz) if show_stages else ()
    records, separator = chain(_track_names(tracks), stage_slices, _slices(tracks, clock_mhz)), "\n"
    while chunk := list(islice(records, _CHUNK)):
        file.write((separator + ",\n".join(chunk)).encode())
        separator = ",\n"
    file.write(b"\n]}\n")


def _track_names(tracks: Tracks) -> Iterator[str]:
    def describe(what: str, name: str, order: int, **track: str) -> Iterator[str]:
        for key, value in (("name", name), ("sort_index", order)):
            yield json.dumps({"ph": "M", "name": f"{what}_{key}", **track, "args": {key: value}})

    for index, (core, pipes) in enumerate(zip(tracks.cores, tracks.pipes, strict=True)):
        yield from describe("process", core, index, pid=core, tid=TRACK_NAMES[Pipe.S])
        for order, pipe in enumerate(pipes):
            yield from describe("thread", TRACK_NAMES[pipe], order, pid=core, tid=TRACK_NAMES[pipe])


def _stage_slices(stages: Sequence[Stage], clock_mhz: float) -> Iterator[str]:
    for stage in stages:
        cycles = np.array([stage.start, stage.start + stage.cycles])
        start, end = _nanoseconds(cycles, clock_mhz).tolist()
        times = {"ts": start / 1e3, "dur": (end - start) / 1e3}
        details = {"args": {"cycles": stage.cycles, "note": stage.note}}
        yield json.dumps(
            {"ph": "X", "name": stage.name, "cat": "stage"} | _STAGE_TRACK | times | details
        )


def _nanoseconds(cycles: Table, clock_mhz: float) -> Table:
    """The viewers count whole nanoseconds. Rounding both ends alike keeps neighbours apart."""
    return np.asarray(np.rint(cycles * 1e3 / clock_mhz))


def _slice_parts(label: Label) -> tuple[str, str]:
    head = f'"ph":"X","name":{json.dumps(label.name)},"cat":"{label.kind}"'
    if label.kind in _GREY_KINDS:
        head += ',"cname":"grey"'
    place = label.location.outermost
    return head, json.dumps({"file": place.file, "line": place.line, **dict(label.notes)})[1:-1]


def _slices(tracks: Tracks, clock_mhz: float) -> Iterator[str]:
    events, labels = tracks.events, tracks.labels
    parts = [_slice_parts(label) for label in labels]
    names = [[f'"pid":"{core}","tid":"{TRACK_NAMES[p]}"' for p in Pipe] for core in tracks.cores]
    starts, ends = (_nanoseconds(events[key], clock_mhz) for key in ("start", "end"))
    waits = np.flatnonzero(events["from"])
    waits_of: dict[int, list[int]] = defaultdict(list)
    for wait, origin in zip(waits.tolist(), events["from"][waits].tolist(), strict=True):
        waits_of[origin - 1].append(wait)

    for first in range(0, len(events), _CHUNK):
        rows = slice(first, first + _CHUNK)
        chunk = events[rows]
        columns = [chunk[key] for key in ("core", "pipe", "block", "detail", "from")]
        columns += [tracks.label_of[rows], starts[rows], ends[rows]]
        columns += [chunk["end"] - chunk["start"], chunk["start"] - chunk["issued"]]
        for number, row in enumerate(zip(*(c.tolist() for c in columns), strict=True), first):
            core, pipe, block, detail, origin, label, start, end, cycles, overlap = row
            (head, source), unit, track = parts[label], labels[label].unit, names[core][pipe]
            amount = f',"{unit}":{detail}' if unit else ""
            earlier = f',"overlapped_cycles":{overlap}' if overlap else ""
            details = f'"args":{{{source},"block":{block},"cycles":{cycles}{amount}{earlier}}}'
            if origin and end > start:
                # Perfetto turns an arrow round if its last slice began before its first. So the
                # time until the set is a slice of its own, and the arrow ends on the rest.
                set_at = max(starts[origin - 1], start + 1)
                yield f'{{{_before_set(head)},{track},{_times(start, set_at)},"args":{{{source}}}}}'
                start = set_at
            yield f"{{{head},{track},{_times(start, end)},{details}}}"

            # Each end of an arrow binds to the slice that began last on its track.
            for wait in waits_of.pop(number, ()):
                yield f'{{"ph":"s",{_FLOW}{wait},{track},"ts":{start / 1e3:.3f}}}'
            if origin:
                yield f'{{"ph":"f","bp":"e",{_FLOW}{number},{track},"ts":{start / 1e3:.3f}}}'


def _before_set(head: str) -> str:
    """From the slice `wait_flag mte2, v, 0`, the slice `waits for flag mte2, v, 0`."""
    head = head.replace("cross_wait_flag", "waits for cross-core flag")
    return head.replace("wait_flag", "waits for flag")


def _times(start: float, end: float) -> str:
    return f'"ts":{start / 1e3:.3f},"dur":{(end - start) / 1e3:.3f}'
