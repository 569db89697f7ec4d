"""The state of a core's flags and cross-core counters, in words."""

from itertools import product
from typing import NamedTuple

from ..engine.records import Activity, FlagView
from ..isa.machine import EVENT_IDS, Pipe, flag_name
from .snapshot import Snapshot


class FlagRow(NamedTuple):
    name: str
    state: str
    sets: str = ""
    waits: str = ""
    notes: str = ""


def flag_rows(snapshot: Snapshot) -> list[FlagRow]:
    """The flags that this block has set or waits for, and the counters that are not 0."""
    index, waits = snapshot.index, snapshot.wait_graph.waits.values()
    waiters = {wait.flag: wait for wait in waits if wait.activity == Activity.WAITS_FOR_FLAG}
    rows = []
    for src, dst, event in product(Pipe, Pipe, range(EVENT_IDS)):
        flag, waiter = snapshot.state.flags[src][dst][event], waiters.get((src, dst, event))
        if not (flag.sets or waiter):
            continue
        notes = [f"set by {index.line_name(flag.set_pc)}"] if flag.is_up else []
        if waiter:
            notes.append(f"{dst} waits at {index.line_name(waiter.site.pc)}")
        name, level = flag_name(src, dst, event), _level(flag, snapshot)
        rows.append(FlagRow(name, level, str(flag.sets), str(flag.waits), "; ".join(notes)))
    counters = enumerate(snapshot.state.cross_counters)
    return rows + [FlagRow(f"cross {number}", str(count)) for number, count in counters if count]


def _level(flag: FlagView, snapshot: Snapshot) -> str:
    if not flag.is_up:
        return "down"
    is_rising = flag.up_at >= snapshot.cycle and not snapshot.settled
    return f"up at {flag.up_at}" if is_rising else "up"
