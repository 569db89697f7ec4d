"""Findings about flags: deadlocks, and flags set twice or left set."""

from ..diag.findings import Finding, Related
from ..diag.spelling import counted
from ..engine.records import Activity, CoreView, FindingKind, RawFinding, Reason
from ..engine.waits import Wait, WaitGraph
from ..isa.machine import EVENT_IDS, Pipe, flag_name
from . import card_limits
from .context import Context

_IMBALANCES = (FindingKind.FLAG_DOUBLE_SET, FindingKind.FLAG_LEFT_SET, FindingKind.DEADLOCK)
_MOST_CORES = 4


def is_imbalance(raw: RawFinding) -> bool:
    """Whether a set or a wait too many or too few may have led to it."""
    return raw.kind in _IMBALANCES and raw.reason not in card_limits.WORDINGS


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _describe(wait: Wait, core: CoreView) -> str:
    src, dst, event = wait.flag
    if wait.is_on_flag:
        flag, name = core.flags[src][dst][event], f"flag {flag_name(src, dst, event)}"
        counts = f"{counted(flag.sets, 'set')} and {counted(flag.waits, 'wait')} so far"
        if wait.activity == Activity.WAITS_FOR_CLEAR:
            return f"{wait.pipe} cannot set {name}, which is still up ({counts})"
        return f"{wait.pipe} waits for {name} ({counts})"
    awaited = {
        Activity.WAITS_FOR_UNITS: f"{wait.partner} to hand over this part of L0C with unit_flag=3",
        Activity.WAITS_FOR_QUEUE: f"room in the queue of {wait.partner}",
        Activity.WAITS_FOR_DRAIN: f"{wait.partner} to finish",
        Activity.WAITS_FOR_CROSS: f"cross-core counter {event}, which is 0",
    }
    return f"{wait.pipe} waits for {awaited[wait.activity]}"


def deadlock(raw: RawFinding, context: Context) -> Finding:
    core = context.machine.view_core(raw.site.core)
    graph = WaitGraph(core)
    stuck = graph.stuck()
    start = next((wait.pipe for wait in stuck.values() if wait.site.pc == raw.site.pc), Pipe.S)
    pipes, circle = graph.stuck_chain(start)
    # In a circle, the first wait to be dispatched is the one that lacked its set.
    root = stuck[min(circle, key=lambda pipe: stuck[pipe].site.order) if circle else pipes[-1]]
    chain = graph.stuck_chain(root.pipe).pipes
    message, partner = _describe(root, core), root.partner
    if circle:
        message += f"; the pipes wait in a circle, {' for '.join(map(str, [*chain, root.pipe]))}"
    elif partner is not None and core.pipes[Pipe.S].activity == Activity.WAITS_FOR_QUEUE:
        message += f", but {partner} gets no more work while a full queue holds the scalar unit"
    elif partner is not None:
        message += f", but {partner} has nothing left to run"
    notes = [_note(stuck[pipe], core, context) for pipe in dict.fromkeys([*chain, *stuck])]
    if partner is None:
        notes += _other_cores(raw.site.core, context)
    message += context.aside(root.site)
    return context.finding(root.site, "deadlock", message, notes, fix=_cure(root, core, context))


def _note(wait: Wait, core: CoreView, context: Context) -> Related:
    return context.note(wait.site.pc, _describe(wait, core) + context.aside(wait.site))


def _other_cores(reported: int, context: Context) -> list[Related]:
    """One note for each place at which other cores wait, or have ended."""
    places: dict[tuple[int, str], list[int]] = {}
    for index in range(context.launch.cores):
        if index == reported:
            continue
        core = context.machine.view_core(index)
        waits = [(wait.site.pc, _describe(wait, core)) for wait in WaitGraph(core).stuck().values()]
        for place in waits or [(core.pc, "the block has ended")]:
            places.setdefault(place, []).append(index)
    notes = []
    for (pc, text), cores in places.items():
        names = ", ".join(map(str, cores[:_MOST_CORES]))
        if len(cores) > _MOST_CORES:
            names += f" and {len(cores) - _MOST_CORES} more"
        noun = "cores" if len(cores) > 1 else "core"
        notes.append(context.note(pc, f"on {noun} {names}, {text}"))
    return notes


def _cure(root: Wait, core: CoreView, context: Context) -> str:
    view = core.pipes[root.pipe]
    operands = f"{Pipe(view.src)}, {Pipe(view.dst)}, {view.id}"
    if view.activity == Activity.WAITS_FOR_CLEAR:
        return f"each set needs a `wait_flag {operands}` before the next one"
    if view.activity == Activity.WAITS_FOR_UNITS:
        return "the last mmad into a tile, and the last copy out of it, each need unit_flag=3"
    if view.activity == Activity.WAITS_FOR_CROSS:
        return f"each core taking part must run cross_set_flag with id {view.id} once for each wait"
    if view.activity != Activity.WAITS_FOR_FLAG:
        return ""
    awaited = _ever_awaited(context)
    raised = [
        (src, dst, event)
        for src, row in enumerate(core.flags)
        for dst, flags in enumerate(row)
        for event, flag in enumerate(flags)
        if flag.is_up
        and (view.src, view.dst) in ((src, dst), (dst, src))
        and (src, dst, event) not in awaited
    ]
    cure = f"add a `set_flag {operands}` before this wait"
    if context.index.in_loop(root.site.pc) and not core.flags[view.src][view.dst][view.id].sets:
        cure += "; if the loop sets it for its next pass, set it once before the loop as well"
    if raised:
        cure += f". Or was flag {flag_name(*raised[0])} meant? It is up, and nothing waits for it"
    return cure


def _ever_awaited(context: Context) -> set[tuple[int, int, int]]:
    """The flags that some wait_flag in the kernel may name."""
    waits = (e.operands for e in context.index.instructions.values() if e.row.name == "wait_flag")
    return {
        (wait["src"].offset, wait["dst"].offset, event)
        for wait in waits
        for event in (range(EVENT_IDS) if wait["id"].register else [wait["id"].offset])
    }


def double_set(raw: RawFinding, context: Context) -> Finding:
    src, dst, event = raw.flag.src, raw.flag.dst, raw.flag.id
    return context.describe(
        raw,
        f"flag {flag_name(src, dst, event)} is set again before the wait for its last set",
        context.note(raw.other.pc, f"the last set{context.aside(raw.other)}"),
        fix="a flag is one bit and cannot count: use another event id for this set and its wait, "
        f"or put the `wait_flag {Pipe(src)}, {Pipe(dst)}, {event}` before it",
    )


def left_set(raw: RawFinding, context: Context) -> Finding:
    if raw.reason == Reason.PLAIN:
        src, dst, event, sets, _ = raw.flag
        message = (
            f"flag {flag_name(src, dst, event)} is still up when the block ends: it was set "
            f"{_times(sets)}, with {counted(sets - 1, 'wait')}"
        )
        fix = f"add `wait_flag {Pipe(src)}, {Pipe(dst)}, {event}` before halt"
        return context.describe(raw, message, fix=f"{fix}, or it would fool the next kernel")
    event, count, core = raw.flag.id, raw.flag.sets, raw.flag.core
    if raw.reason == Reason.CROSS_COUNTER:
        message = f"cross-core counter {event} of core {core} is still {count} when its block ends"
        fix = f"give that core a `cross_wait_flag {event}` for each signal"
    else:
        message = f"{counted(count, 'signal')} on cross-core counter {event} found no partner"
        fix = "every core that takes part in this mode must signal equally often"
    return context.describe(raw, message, fix=fix)


def counter_overflow(raw: RawFinding, context: Context) -> Finding:
    event, signal = raw.flag.id, raw.flag.sets
    message = (
        f"cross-core counter {event} of core {raw.flag.core} counts to 15, but nothing orders its "
        f"signal {signal} after that core's wait {signal - 15}: it overflows if that core is late"
    )
    fix = (
        "let the receiver signal back on another id, and wait for that here, "
        "at least once in every 15 signals"
    )
    return context.describe(raw, message, fix=fix)
