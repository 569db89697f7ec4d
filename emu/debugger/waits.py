"""What each pipe is doing, and the chain of waits that holds one up."""

from collections.abc import Iterator

from .._core import lib
from ..diag.spelling import counted, listed
from ..isa.machine import Pipe
from ..isa.table import BY_NAME
from .view import View

Flag = tuple[int, int, int]
_FLAG_WAITS = (lib.NPU_WAITS_FOR_FLAG, lib.NPU_WAITS_FOR_CLEAR)


def flag_name(flag: Flag) -> str:
    return f"{Pipe(flag[0])}->{Pipe(flag[1])} {flag[2]}"


def pipe_status(view: View, pipe: Pipe) -> str:
    """Starts with "idle", "running", "waiting" or, for the scalar unit, "at"."""
    state = view.state.pipes[pipe]
    if state.activity == lib.NPU_IDLE:
        return "idle"
    line = view.source.line_name(state.site.pc)
    if state.activity != lib.NPU_RUNNING:
        return f"waiting at {line} {_awaited(view, pipe)}"
    if pipe == Pipe.S:
        return f"at {line}"
    first, *others = view.queues[pipe]
    until = f" until cycle {first.done}" if first.done else ""
    behind = f", {len(others)} behind it" if others else ""
    return f"running {view.source.mnemonic(first.pc)} of {line}{until}{behind}"


def _awaited(view: View, pipe: Pipe) -> str:
    state = view.state.pipes[pipe]
    flag = (state.src, state.dst, state.id)
    match state.activity:
        case lib.NPU_WAITS_FOR_FLAG:
            return f"for flag {flag_name(flag)}, {_release(view, pipe)[0]}"
        case lib.NPU_WAITS_FOR_CLEAR:
            return f"to set flag {flag_name(flag)}, which is still up"
        case lib.NPU_WAITS_FOR_UNITS:
            return f"for the unit flags that {_holder(view, pipe)} hands over"
        case lib.NPU_WAITS_FOR_QUEUE:
            return f"for room in the {Pipe(state.dst)} queue"
        case lib.NPU_WAITS_FOR_DRAIN:
            return f"for {Pipe(state.dst)} to finish"
    return f"for cross-core flag {state.id}"


def _release(view: View, pipe: Pipe) -> tuple[str, Pipe | None]:
    """What will release a pipe that waits on a flag, and the pipe that must get that far."""
    state, source = view.state.pipes[pipe], view.source
    flag = src, dst, event = state.src, state.dst, state.id
    needs_set = state.activity == lib.NPU_WAITS_FOR_FLAG
    known = view.state.flags[src][dst][event]
    if needs_set and known.sets != known.waits:
        # The set takes effect once the work before it has finished.
        is_behind_work = any(0 < queued.done <= known.up_at for queued in view.queues[Pipe(src)])
        arrival = f"from {source.line_name(known.set_pc)} at cycle {known.up_at}"
        return arrival, Pipe(src) if is_behind_work else None
    name, partner = ("set_flag", Pipe(src)) if needs_set else ("wait_flag", Pipe(dst))
    for queued in view.queues[partner]:
        if (queued.opcode, queued.flag) == (BY_NAME[name].opcode, flag) and not queued.done:
            return f"from {source.line_name(queued.pc)}", partner
    if lines := _lines_of(view, name, flag):
        # Once dispatched, it would still be behind whatever holds its pipe.
        return f"not yet dispatched ({lines})", partner if is_waiting(view, partner) else Pipe.S
    return f"which no {name} names", None


def _lines_of(view: View, mnemonic: str, flag: Flag) -> str:
    """The lines of the instructions that may name a flag."""
    lines = []
    for pc in view.source.pcs_of(mnemonic):
        operands = view.source.instructions[pc].operands.values()
        if all(v.register or v.offset == part for v, part in zip(operands, flag, strict=True)):
            lines.append(view.source.line_name(pc))
    distinct = list(dict.fromkeys(lines))
    return listed(distinct[:3] + ["others"] * (len(distinct) > 3)) if lines else ""


def _holder(view: View, pipe: Pipe) -> Pipe | None:
    state = view.state.pipes[pipe]
    if state.activity in _FLAG_WAITS:
        return _release(view, pipe)[1]
    if state.activity == lib.NPU_WAITS_FOR_UNITS:
        return Pipe.FIX if pipe == Pipe.M else Pipe.M
    if state.activity in (lib.NPU_WAITS_FOR_QUEUE, lib.NPU_WAITS_FOR_DRAIN):
        return Pipe(state.dst)
    return Pipe.S if state.activity == lib.NPU_IDLE and pipe != Pipe.S else None


def is_waiting(view: View, pipe: Pipe) -> bool:
    return view.state.pipes[pipe].activity not in (lib.NPU_IDLE, lib.NPU_RUNNING)


def explain(view: View, pipe: Pipe) -> Iterator[str]:
    """One sentence for each link, from the pipe to what it is waiting for in the end."""
    chain: list[Pipe] = []
    link: Pipe | None = pipe
    while link is not None and link not in chain:
        chain.append(link)
        yield from _link(view, link)
        link = _holder(view, link)
    if link is not None:
        ring = chain[chain.index(link) :]
        yield f"{listed(ring, 'and')} wait for each other: this is a deadlock"


def _link(view: View, pipe: Pipe) -> Iterator[str]:
    state = view.state.pipes[pipe]
    if state.activity == lib.NPU_IDLE:
        why = "the core is running no block" if pipe == Pipe.S else "its queue is empty"
        yield f"{pipe} is idle: {why}"
        return
    yield f"{pipe} is {pipe_status(view, pipe)}"
    if state.activity == lib.NPU_WAITS_FOR_CLEAR:
        yield f"  the wait that clears it: {_release(view, pipe)[0]}"
    if state.activity == lib.NPU_WAITS_FOR_CROSS:
        yield from _other_cores(view, state.id)


def _other_cores(view: View, counter: int) -> Iterator[str]:
    """Where the cores are that might still signal."""
    places: dict[str, list[int]] = {}
    for number, core in enumerate(view.all_cores()):
        scalar = core.pipes[Pipe.S]
        if (scalar.activity, scalar.id) != (lib.NPU_WAITS_FOR_CROSS, counter):
            place = f"at {view.source.line_name(core.pc)}" if core.active else "running no block"
            places.setdefault(place, []).append(number)
    for place, cores in places.items():
        which = f"core {cores[0]}" if len(cores) == 1 else counted(len(cores), "core")
        yield f"  {which} {'is' if len(cores) == 1 else 'are'} {place}"
    if not places:
        yield "  every core is waiting for that flag"
