"""race and missing-barrier: what happened, why nothing prevented it, and the fix."""

from collections.abc import Iterator
from dataclasses import replace

from ...analysis.sync import near_misses
from ...analysis.sync.fixes import Fix, combined, insert
from ...analysis.sync.hazards import Access, Hazard, covers, hidden_reverse
from ...analysis.sync.places import chain_of
from ...diag.findings import Finding, Related
from ...engine.records import FindingKind, RawFinding, Reason
from ...isa.machine import Pipe
from ...launch.placement import Placement
from .workshop import Workshop

_ACROSS = (Reason.ACROSS_CORES, Reason.ACROSS_BLOCKS)
_MOST_COMPARED = 24
_WHY_A_BARRIER = {
    Pipe.V: "a vector instruction can start before the last one has finished",
    Pipe.MTE2: "of two overlapping copies either can land last",
    Pipe.MTE3: "of two overlapping copies either can land last",
    Pipe.FIX: "a Fixpipe can read its scales before copy_l1_to_fb has written them",
    Pipe.M: "an mmad of fewer than {fractals} whole fractals of C does not wait for the last",
}


def describe_race(raws: list[RawFinding], shop: Workshop) -> Finding:
    local = [raw for raw in raws if raw.reason not in _ACROSS]
    distant = [raw for raw in raws if raw.reason in _ACROSS]
    raw = (local or distant)[0]
    notes = _other_access(raw, shop)
    fixes = []
    if local:
        notes += _near_misses(raw, shop)
        fixes += [shop.fixer.order(dict.fromkeys(_both_ways(local, shop)))]
    if distant:
        notes += _other_access(distant[0], shop) if local else []
        notes += _near_misses(distant[0], shop)
        fixes += [_cross_fix(distant[0], shop)]
    return shop.finding(raw, _message(raw, shop), notes, combined(fixes))


def point_to_roots(
    described: list[tuple[Finding, RawFinding]], shop: Workshop
) -> Iterator[Finding]:
    """One missing flag often gives several races. Tells the others which fix to try first."""
    local = {
        index: Hazard.of(raw)
        for index, (_, raw) in enumerate(described[:_MOST_COMPARED])
        if raw.kind == FindingKind.RACE and raw.reason not in _ACROSS
    }
    covering = {
        index: [i for i in local if local[i] != hazard and covers(local[i], hazard, shop.flow)]
        for index, hazard in local.items()
    }
    for index, (finding, _) in enumerate(described):
        roots = (described[i][0] for i in covering.get(index, ()) if not covering[i])
        if root := next(roots, None):
            lines = f"line {root.line} with line {root.related[0].line}"
            hint = f"Try the fix for the race of {lines} first: it should cure this one too"
            finding = replace(finding, fix=f"{finding.fix}\n{hint}")
        yield finding


def describe_barrier(raws: list[RawFinding], shop: Workshop) -> Finding:
    raw, chip = raws[0], shop.context.launch.chip
    hazard = Hazard.of(raw)
    notes = _other_access(raw, shop) + _near_misses(raw, shop)
    advice, edits = shop.fixer.order(map(Hazard.of, raws))
    why = _WHY_A_BARRIER[hazard.later.pipe].format(fractals=chip.mmad_ordered_fractals)
    fix = Fix(f"{advice}: on {chip.name}, {why}", edits)
    return shop.finding(raw, _message(raw, shop), notes, fix)


def _both_ways(raws: list[RawFinding], shop: Workshop) -> Iterator[Hazard]:
    for raw in raws:
        yield (hazard := Hazard.of(raw))
        if reverse := hidden_reverse(hazard, raw.reason == Reason.MAYBE_REVERSED, shop.flow):
            yield reverse


def _message(raw: RawFinding, shop: Workshop) -> str:
    earlier, later = hazard = Hazard.of(raw)
    verb, doing = "writes" if later.writes else "reads", "writing" if earlier.writes else "reading"
    action, rival = f"{shop.name(raw.site)} {verb} {shop.shared_bytes(raw)}", shop.name(raw.other)
    if raw.reason in _ACROSS:
        return f"{action} while {rival} may be {doing} it"
    if hazard.in_one_pipe:
        return f"{action} while {rival} may still be {doing} it"
    return f"{action} on {later.pipe!s} while {rival} may still be {doing} it on {earlier.pipe!s}"


def _other_access(raw: RawFinding, shop: Workshop) -> list[Related]:
    access = "write" if raw.other_writes else "read"
    return [shop.other(raw, f"the other access is this {access}")]


def _near_misses(raw: RawFinding, shop: Workshop) -> list[Related]:
    if not shop.may_explain() or (raw.reason in _ACROSS and raw.site.pc == raw.other.pc):
        return []
    if raw.reason in _ACROSS:
        across_blocks = raw.reason == Reason.ACROSS_BLOCKS
        misses = near_misses.across_cores(_intended(raw, shop), shop.flow, across_blocks)
    else:
        misses = near_misses.within_core(Hazard.of(raw), shop.flow)
    return [shop.context.note(pc, message) for pc, message in misses]


# ---- Between cores and blocks, where dispatch gives no order to go by


def _intended(raw: RawFinding, shop: Workshop) -> Hazard:
    """The order that the author most likely meant: that of the code, or else write then read."""
    hazard = Hazard.of(raw)
    first, second = sorted(hazard, key=lambda access: access.pc)
    in_one_program = shop.on_vector_core(first.pc) == shop.on_vector_core(second.pc)
    if not in_one_program and second.writes and not first.writes:
        first, second = second, first
    # A reader that is already a pass behind has been overrun by the next write.
    sites = {hazard.earlier: raw.other, hazard.later: raw.site}
    if first.writes != second.writes and sites[first].passes > sites[second].passes:
        first, second = second, first
    return Hazard(first, second)


def _is_atomic(access: Access, shop: Workshop) -> bool:
    return bool(shop.flow.constant(access.pc, "atomic"))


def _cross_fix(raw: RawFinding, shop: Workshop) -> Fix:
    first, second = hazard = _intended(raw, shop)
    across_blocks = raw.reason == Reason.ACROSS_BLOCKS
    who, index = ("block", "block_idx") if across_blocks else ("core", "sub_block_idx")
    own_part = f"give each {who} a part of its own, by adding an offset from `getspr {index}`"
    if first.pc == second.pc:
        combines = any(o.name == "atomic" for o in shop.flow.instructions[first.pc].row.operands)
        atomic = "; or, to combine their values, use `atomic=add`, `max` or `min`"
        return Fix(f"{own_part}, and check the length of the last one" + atomic * combines)
    advice, edits = _block_barrier(hazard, shop) if across_blocks else _group_flag(hazard, shop)
    if all(_is_atomic(access, shop) for access in hazard):
        return Fix(f"use one atomic operation and type for both; or {advice}", edits)
    return Fix(f"{advice}; or, if they should not share these bytes, {own_part}", edits)


def _signal(access: Access, mode: str, shop: Workshop) -> tuple[list[str], str]:
    """The lines that tell other cores that an access has finished, and the line that waits."""
    counter = shop.fixer.free_counter
    pipe = Pipe.MTE3 if access.pipe == Pipe.S else access.pipe
    name = "ID" if counter is None else counter
    # Only a queued pipe can signal, so a store has to be published to one first.
    publish = ["pipe_barrier all"] if access.pipe == Pipe.S and access.writes else []
    flush = ["dcci"] if publish and not shop.context.launch.chip.dcache.coherent else []
    return [*flush, *publish, f"cross_set_flag {pipe!s}, {mode}, {name}"], f"cross_wait_flag {name}"


def _block_barrier(hazard: Hazard, shop: Workshop) -> Fix:
    launch = shop.context.launch
    signal, wait = _signal(hazard.earlier, "all", shop)
    capacity = launch.placement.capacity(launch.chip)
    possible = launch.blocks <= capacity and shop.fixer.free_counter is not None
    alike = launch.placement is not Placement.GROUP
    plan = shop.planner.once_between(*(a.pc for a in hazard)) if possible and alike else None
    advice, edits = insert(plan, *signal, wait)
    limit = f", and launch at most {capacity} blocks" * (launch.blocks > capacity)
    return Fix(f"only a cross-core flag orders blocks: {advice}{limit}", edits)


def _own_line(access: Access, shop: Workshop) -> int:
    """The line nearest to an access, down its chain of macros, that is in the kernel's file."""
    chain = chain_of(shop.context.index.location(access.pc))
    return next(line for file, line in reversed(chain) if file == chain[0][0])


def _group_flag(hazard: Hazard, shop: Workshop) -> Fix:
    first, second = hazard
    mode = "pair" if shop.on_vector_core(first.pc) and shop.on_vector_core(second.pc) else "group"
    signal, wait = _signal(first, mode, shop)
    lines = [_own_line(access, shop) for access in hazard]
    return Fix(
        f"only a cross-core flag orders cores: put `{'` and `'.join(signal)}` after line {lines[0]}"
        f" and `{wait}` before line {lines[1]}, so that each runs as often as the other"
    )
