"""What the timeline's events are called, in the page and in the Perfetto trace alike."""

from typing import NamedTuple

import numpy as np

from ..engine.profiler import Cause, Table
from ..isa.instruction import Cost
from ..isa.machine import Pipe
from .causes import phrase_of
from .recording import Recording

_UNITS = {Cost.PATH: "bytes", Cost.CUBE: "multiply-adds", Cost.VECTOR: "lanes", Cost.MERGE: "lanes"}


class Label(NamedTuple):
    name: str
    kind: str  # "work", "stall", "wait" (a stall that an arrow ends at) or "set"
    file: str
    line: int
    last_line: int  # of a run of scalar instructions
    unit: str  # what the event's `detail` counts, if anything


def label_events(run: Recording) -> tuple[list[Label], Table]:
    """The distinct labels, and each event's index among them."""
    events = run.log.events
    counts_work = (events["cause"] == Cause.WORK) & (events["pipe"] != Pipe.S)
    details = np.where(counts_work, 0, events["detail"])
    # One integer key sorts far faster than four columns.
    keys = events["pc"].astype(np.uint64) << np.uint64(32) | details
    keys = keys << np.uint64(8) | events["cause"] << 3 | events["pipe"]
    distinct, indices = np.unique(keys, return_inverse=True)
    labels = [
        _label(run, key >> 40, key >> 8 & 0xFFFFFFFF, Cause(key >> 3 & 31), Pipe(key & 7))
        for key in distinct.tolist()
    ]
    return labels, indices


def _label(run: Recording, pc: int, detail: int, cause: Cause, pipe: Pipe) -> Label:
    file, line = run.place(pc)[:2]
    label = Label("", "work", file, line, line, "")
    if cause is Cause.WORK and pipe is Pipe.S:
        last = run.place(detail)
        return label._replace(name="scalar", last_line=last.line if last.file == file else line)
    if cause is Cause.WORK:
        mnemonic = run.index.mnemonic(pc)
        unit = _UNITS[run.index.instruction(pc).row.cost]
        return label._replace(name=mnemonic, unit=unit)
    if cause is Cause.ICACHE:
        return label._replace(name="I-cache miss")
    if cause is Cause.SIGNAL:
        if run.index.mnemonic(pc) == "cross_set_flag":
            return label._replace(name=f"cross_set_flag {detail}", kind="set")
        flag = phrase_of(Cause.CLEAR, pipe, detail).removesuffix(" still set")
        return label._replace(name=f"set_{flag}", kind="set")
    if cause is Cause.FLAG:
        return label._replace(name=f"wait_{phrase_of(cause, pipe, detail)}", kind="wait")
    if cause is Cause.CROSS:
        return label._replace(name=f"cross_wait_flag {detail}", kind="wait")
    return label._replace(name=phrase_of(cause, pipe, detail), kind="stall")
