"""What each pipe is doing, and the chain of waits that holds one up, in words."""

from collections.abc import Iterator

from ..asm.disassembler import format_instruction
from ..diag.spelling import counted, listed
from ..engine.inspection import Queued
from ..engine.records import Activity
from ..engine.waits import Wait, follow
from ..isa.machine import Pipe, flag_name
from ..isa.table import BY_OPCODE
from .snapshot import Snapshot

_MOST_LINES = 3


def pipe_status(snapshot: Snapshot, pipe: Pipe) -> str:
    """Starts with "idle", "running", "waiting" or, for the scalar unit, "at"."""
    state = snapshot.state.pipes[pipe]
    if state.activity == Activity.IDLE:
        return "idle"
    line = snapshot.index.line_name(state.site.pc)
    if wait := snapshot.wait_graph.waits.get(pipe):
        return f"waiting at {line} {_awaited(snapshot, wait)}"
    if pipe == Pipe.S:
        return f"at {line}"
    first, *others = snapshot.queues[pipe]
    until = f" until cycle {first.done}" if first.done else ""
    behind = f", {len(others)} behind it" if others else ""
    return f"running {snapshot.index.mnemonic(first.site.pc)} of {line}{until}{behind}"


def queued_text(snapshot: Snapshot, entry: Queued) -> str:
    """A flag is given as it was resolved, since its register may have changed."""
    row = BY_OPCODE[entry.opcode]
    if row.form == "flag":
        return f"{row.name} {Pipe(entry.flag[0])}, {Pipe(entry.flag[1])}, {entry.flag[2]}"
    return format_instruction(snapshot.launch.kernel, entry.site.pc)


def _awaited(snapshot: Snapshot, wait: Wait) -> str:
    match wait.activity:
        case Activity.WAITS_FOR_FLAG:
            return f"for flag {flag_name(*wait.flag)}, {_how_it_ends(snapshot, wait)}"
        case Activity.WAITS_FOR_CLEAR:
            return f"to set flag {flag_name(*wait.flag)}, which is still up"
        case Activity.WAITS_FOR_UNITS:
            return f"for the unit flags that {wait.partner} hands over"
        case Activity.WAITS_FOR_QUEUE:
            return f"for room in the {wait.partner} queue"
        case Activity.WAITS_FOR_DRAIN:
            return f"for {wait.partner} to finish"
    return f"for cross-core flag {wait.flag[-1]}"


def _how_it_ends(snapshot: Snapshot, wait: Wait) -> str:
    """Where the instruction is that will end a wait on a flag."""
    graph, index = snapshot.wait_graph, snapshot.index
    if graph.is_set_under_way(wait):
        src, dst, event = wait.flag
        flag = snapshot.state.flags[src][dst][event]
        return f"from {index.line_name(flag.set_pc)} at cycle {flag.up_at}"
    if queued := graph.queued_end(wait):
        return f"from {index.line_name(queued.site.pc)}"
    lines = _lines_that_may_end(snapshot, wait)
    if not lines:
        return f"which no {wait.ended_by} names"
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], "others"]
    return f"not yet dispatched ({listed(lines)})"


def _lines_that_may_end(snapshot: Snapshot, wait: Wait) -> list[str]:
    lines = []
    for pc, (row, _, operands) in snapshot.index.instructions.items():
        if row.name == wait.ended_by:
            pairs = zip(operands.values(), wait.flag, strict=True)
            if all(value.register or value.offset == part for value, part in pairs):
                lines.append(snapshot.index.line_name(pc))
    return list(dict.fromkeys(lines))


def explain(snapshot: Snapshot, pipe: Pipe) -> Iterator[str]:
    """One sentence for each link, from the pipe to what it is waiting for in the end."""
    graph = snapshot.wait_graph

    def holder(link: Pipe) -> Pipe | None:
        wait = graph.waits.get(link)
        never_ends = wait and wait.is_on_flag and not _lines_that_may_end(snapshot, wait)
        return None if never_ends else graph.holder(link)

    pipes, circle = follow(pipe, holder)
    for link in pipes:
        yield from _link(snapshot, link)
    if circle:
        yield f"{listed(circle, 'and')} wait for each other: this is a deadlock"


def _link(snapshot: Snapshot, pipe: Pipe) -> Iterator[str]:
    if snapshot.state.pipes[pipe].activity == Activity.IDLE:
        why = "the core is running no block" if pipe == Pipe.S else "its queue is empty"
        yield f"{pipe} is idle: {why}"
        return
    yield f"{pipe} is {pipe_status(snapshot, pipe)}"
    wait = snapshot.wait_graph.waits.get(pipe)
    if wait and (reason := snapshot.index.why_inserted(wait.site.pc)):
        yield f"  .sync auto inserted that wait: it {reason}"
    if wait and wait.activity == Activity.WAITS_FOR_CLEAR:
        yield f"  the wait that clears it: {_how_it_ends(snapshot, wait)}"
    if wait and wait.activity == Activity.WAITS_FOR_CROSS:
        yield from _other_cores(snapshot, wait.flag[-1])


def _other_cores(snapshot: Snapshot, counter: int) -> Iterator[str]:
    """Where the cores are that might still signal."""
    places: dict[str, list[int]] = {}
    for number, core in enumerate(snapshot.all_cores()):
        scalar = core.pipes[Pipe.S]
        if (scalar.activity, scalar.id) != (Activity.WAITS_FOR_CROSS, counter):
            place = f"at {snapshot.index.line_name(core.pc)}" if core.active else "running no block"
            places.setdefault(place, []).append(number)
    for place, cores in places.items():
        who = f"core {cores[0]} is" if len(cores) == 1 else f"{counted(len(cores), 'core')} are"
        yield f"  {who} {place}"
    if not places:
        yield "  every core is waiting for that flag"
