"""The timeline as Chrome trace JSON, which ui.perfetto.dev and chrome://tracing open."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np

from ..isa.machine import Pipe
from .causes import TRACK_NAMES
from .labels import Label, label_events
from .recording import Recording

FORMAT = 1
_CHUNK = 1 << 14
_COLOURS = {"wait": ',"cname":"grey"', "stall": ',"cname":"grey"'}


def write_trace(file: BinaryIO, run: Recording) -> None:
    about = {
        "format": FORMAT,
        "kernel": run.result.kernel,
        "chip": run.result.chip,
        "cycles": run.cycles,
        "clock_mhz": run.chip.clock_mhz,
        "dropped_events": run.log.dropped,
    }
    file.write(f'{{"displayTimeUnit":"ns","otherData":{json.dumps(about)},'.encode())
    file.write(('"traceEvents":[\n' + ",\n".join(_track_names(run))).encode())
    records = _records(run)
    while chunk := list(islice(records, _CHUNK)):
        file.write(",\n".join(["", *chunk]).encode())
    file.write(b"\n]}\n")


def _track_names(run: Recording) -> Iterator[str]:
    def describe(what: str, name: str, order: int, **track: str) -> Iterator[str]:
        for key, value in (("name", name), ("sort_index", order)):
            yield json.dumps({"ph": "M", "name": f"{what}_{key}", **track, "args": {key: value}})

    for index, core in enumerate(run.cores):
        yield from describe("process", core.name, index, pid=core.name, tid=TRACK_NAMES[Pipe.S])
        for order, pipe in enumerate(core.busy_cycles):
            name = TRACK_NAMES[pipe]
            yield from describe("thread", name, order, pid=core.name, tid=name)


def _slice_parts(label: Label) -> tuple[str, str]:
    head = f'"ph":"X","name":{json.dumps(label.name)},"cat":"{label.kind}"'
    source = f'"file":{json.dumps(label.file)},"line":{label.line}'
    return head + _COLOURS.get(label.kind, ""), source


def _records(run: Recording) -> Iterator[str]:
    events = run.log.events
    labels, indices = label_events(run)
    parts = [_slice_parts(label) for label in labels]
    tracks = [[f'"pid":"{c.name}","tid":"{TRACK_NAMES[p]}"' for p in Pipe] for c in run.cores]
    # The viewers count whole nanoseconds. Rounding both ends alike keeps neighbours apart.
    starts, ends = (np.rint(events[key] * 1e3 / run.chip.clock_mhz) for key in ("start", "end"))
    for first in range(0, len(events), _CHUNK):
        rows = slice(first, first + _CHUNK)
        chunk, sets = events[rows], np.maximum(events["from"][rows], 1) - 1
        columns = [chunk[key] for key in ("core", "pipe", "block", "detail", "from")]
        columns += [indices[rows], starts[rows], ends[rows], chunk["end"] - chunk["start"]]
        columns += [events["core"][sets], events["pipe"][sets], starts[sets]]
        for number, row in enumerate(zip(*(c.tolist() for c in columns), strict=True), first):
            core, pipe, block, detail, has_set, label, start, end, cycles, *origin = row
            (head, source), unit, track = parts[label], labels[label].unit, tracks[core][pipe]
            amount = f',"{unit}":{detail}' if unit else ""
            yield (
                f'{{{head},{track},"ts":{start / 1e3:.3f},"dur":{(end - start) / 1e3:.3f},'
                f'"args":{{{source},"block":{block},"cycles":{cycles}{amount}}}}}'
            )
            if has_set:
                set_core, set_pipe, set_at = origin
                flow = f'"name":"flag","cat":"flag","id":{number}'
                yield f'{{"ph":"s",{flow},{tracks[set_core][set_pipe]},"ts":{set_at / 1e3:.3f}}}'
                yield f'{{"ph":"f","bp":"e",{flow},{track},"ts":{end / 1e3:.3f}}}'
