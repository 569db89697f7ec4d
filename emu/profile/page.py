"""The timeline and the report as one HTML file. viewer/ holds its markup, style and scripts."""

import base64
import html
import json
import zlib
from pathlib import Path
from string import Template
from typing import Any, BinaryIO

import numpy as np

from ..engine.profiler import Table
from ..isa.machine import Pipe
from .causes import TRACK_NAMES
from .figures import Figures
from .labels import label_events
from .recording import Recording
from .text import timeline_note

FORMAT = 1
_VIEWER = Path(__file__).with_name("viewer")
_SCRIPTS = ("data.js", "draw.js", "panel.js", "main.js")
# A small page is drawn by the time it has loaded, as nothing in it waits to be inflated.
_DEFLATE_FROM = 1 << 18


def write_page(file: BinaryIO, profile: Figures, run: Recording) -> None:
    # Without "<", nothing in the source can end the script element or open a comment in it.
    data = json.dumps(_data(profile, run), separators=(",", ":")).replace("<", "\\u003c")
    page = Template(_read("page.html")).substitute(
        title=html.escape(f"{run.result.kernel} on {run.result.chip}"),
        style=_read("page.css"),
        script="\n".join(map(_read, _SCRIPTS)),
        data=data,
    )
    file.write(page.encode(errors="replace"))


def _read(name: str) -> str:
    return (_VIEWER / name).read_text(encoding="utf-8")


def _data(profile: Figures, run: Recording) -> dict[str, Any]:
    labels, indices = label_events(run)
    main = run.launch.kernel.location.file
    files = {main, *(label.file for label in labels), *(line["file"] for line in profile.lines)}
    return {
        "format": FORMAT,
        "cycles": run.cycles,
        "clockMhz": run.chip.clock_mhz,
        "blocks": run.result.blocks,
        "nominal": not run.chip.calibrated,
        "bottleneck": profile.bottleneck,
        "report": str(profile),
        "note": timeline_note(run),
        "file": main,
        "sources": {name: run.index.files.get(name, []) for name in sorted(files)},
        "lines": profile.lines,
        "labels": labels,
        "bucketCycles": run.log.bucket_cycles,
        **_timeline(run, indices),
    }


def _timeline(run: Recording, labels: Table) -> dict[str, Any]:
    """The events, by track and then by time, as columns."""
    timeline = run.log
    tracks = timeline.events["core"].astype(np.int64) * len(Pipe) + timeline.events["pipe"]
    order = np.lexsort((timeline.events["end"], tracks))
    events, numbers = timeline.events[order], np.arange(len(order))
    moved = np.full(len(order) + 1, -1)  # by the core's numbers, which count from one
    moved[order + 1] = numbers

    def link(key: str) -> Table:
        return np.where(events[key] > 0, moved[events[key]] - numbers, 0)

    # Differences deflate far better than the values themselves.
    columns = {
        "end": _column(np.diff(events["end"].astype(float), prepend=0), "f8"),
        "length": _column(events["end"] - events["start"], "f8"),
        "label": _column(labels[order], "i4"),
        "amount": _column(events["detail"], "u4"),
        "block": _column(events["block"], "u4"),
        "from": _column(link("from"), "i4"),
        "after": _column(link("after"), "i4"),
        "buckets": _column(timeline.buckets, "f8"),
    }
    bounds = np.searchsorted(tracks[order], np.arange(len(run.cores) * len(Pipe) + 1)).tolist()
    return {
        "columns": columns,
        "lastCritical": int(moved[timeline.last_critical]),
        "cores": [_core(run, index, bounds) for index in range(len(run.cores))],
    }


def _core(run: Recording, index: int, bounds: list[int]) -> dict[str, Any]:
    core, buckets = run.cores[index], run.log.buckets.shape[2]
    tracks = []
    for pipe, busy in core.busy_cycles.items():
        number = index * len(Pipe) + pipe
        first, last = bounds[number : number + 2]
        if busy or last > first:
            track = {"name": TRACK_NAMES[pipe], "busy": busy, "first": first, "last": last}
            tracks.append(track | {"buckets": [number * buckets, (number + 1) * buckets]})
    return {"name": core.name, "tracks": tracks}


def _column(values: Table, dtype: str) -> dict[str, Any]:
    raw = values.astype(f"<{dtype}").tobytes()
    deflated = len(raw) >= _DEFLATE_FROM
    text = base64.b64encode(zlib.compress(raw, 3) if deflated else raw).decode()
    return {"type": dtype, "deflated": deflated, "base64": text}
