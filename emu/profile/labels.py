"""What the timeline's events are called, in the page and in the Perfetto trace alike."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..analysis.kernel import KernelIndex
from ..diag.location import Location
from ..engine.profiler import Cause, Table
from ..isa.instruction import Cost
from ..isa.machine import Pipe
from .causes import phrase_of
from .recording import Recording

_UNITS = {Cost.PATH: "bytes", Cost.CUBE: "multiply-adds"}  # the vector unit counts lanes


class LaunchPart(IntEnum):
    """The `detail` of an event in which a core waits for the launch."""

    START = 0
    NEXT_BLOCK = 1
    END = 2


_LAUNCH_WORDS = {
    LaunchPart.START: ("launch", "the chip starts its cores one after another"),
    LaunchPart.NEXT_BLOCK: ("next block", "the core waits to be given its next block"),
    LaunchPart.END: ("end of launch", "every block has ended, and the chip closes the launch"),
}


class Label(NamedTuple):
    name: str
    kind: str  # "work", "stall", "wait" (a stall that an arrow ends at), "set" or "launch"
    location: Location  # of the instruction itself, with the macro calls that led to it
    last_line: int  # in the kernel itself, where a run of scalar instructions ends
    unit: str = ""  # what the event's `detail` counts, if anything
    notes: tuple[tuple[str, str], ...] = ()  # further facts about it, as (heading, text)


def label_events(run: Recording, events: Table) -> tuple[list[Label], Table]:
    """The distinct labels, and each event's index among them."""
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
    if cause is Cause.NOTHING:
        (name, why), kernel = _LAUNCH_WORDS[LaunchPart(detail)], run.launch.kernel.location
        return Label(name, "launch", kernel, kernel.line, notes=(("why", why),))
    first = run.place(pc)
    if cause is Cause.WORK and pipe is Pipe.S:
        last = run.place(detail)
        return Label("scalar", "work", first, last.line if last.file == first.file else first.line)
    name, kind, unit = _words(run.index, pc, detail, cause, pipe)
    location = run.index.location(pc)
    notes: tuple[tuple[str, str], ...] = ()
    if location.origin:
        notes += (("origin", str(location.origin)),)
    if why := run.index.why_inserted(pc):
        notes += ((".sync auto", why),)
    return Label(name, kind, location, first.line, unit, notes)


def _words(
    index: KernelIndex, pc: int, detail: int, cause: Cause, pipe: Pipe
) -> tuple[str, str, str]:
    """The name, kind and unit of an event of one instruction."""
    mnemonic = index.mnemonic(pc)
    if cause is Cause.WORK:
        return mnemonic, "work", _UNITS.get(index.instruction(pc).row.cost, "lanes")
    if cause is Cause.ICACHE:
        return "I-cache miss", "work", ""
    if cause is Cause.SIGNAL and mnemonic == "cross_set_flag":
        return f"cross_set_flag {detail}", "set", ""
    if cause is Cause.SIGNAL:
        return f"set_{phrase_of(Cause.CLEAR, pipe, detail).removesuffix(' still set')}", "set", ""
    if cause is Cause.FLAG:
        return f"wait_{phrase_of(cause, pipe, detail)}", "wait", ""
    if cause is Cause.CROSS:
        return f"cross_wait_flag {detail}", "wait", ""
    return phrase_of(cause, pipe, detail), "stall", ""
