"""race and missing-barrier: what happened, why nothing prevented it, and the fix."""

from ...analysis.sync import near_misses
from ...analysis.sync.edits import Repair, combined, insertion
from ...analysis.sync.hazards import Access, Hazard
from ...analysis.sync.places import chain_of
from ...diag.findings import Finding, Related
from ...engine.records import RawFinding, Reason
from ...isa.machine import Pipe
from ...launch.placement import Placement
from .context import RaceContext, hazard_of

ACROSS = (Reason.ACROSS_CORES, Reason.ACROSS_BLOCKS)
_WHY_A_BARRIER = {
    Pipe.V: "a vector instruction can start before the last one has finished",
    Pipe.MTE2: "of two overlapping copies either can land last",
    Pipe.MTE3: "of two overlapping copies either can land last",
    Pipe.FIX: "a Fixpipe can read its scales before copy_l1_to_fb has written them",
    Pipe.M: "an mmad of fewer than {fractals} whole fractals of C does not wait for the last",
}


def describe_race(raws: list[RawFinding], within_core: Repair, races: RaceContext) -> Finding:
    local = [raw for raw in raws if raw.reason not in ACROSS]
    distant = [raw for raw in raws if raw.reason in ACROSS]
    raw = (local or distant)[0]
    notes = _other_access(raw, races)
    repairs = []
    if local:
        notes += _near_misses(raw, races) + _assumption(raw, races)
        repairs += [within_core]
    if distant:
        notes += _other_access(distant[0], races) if local else []
        notes += _near_misses(distant[0], races)
        repairs += [_cross_fix(distant[0], races)]
    return races.finding(raw, _message(raw, races), notes, combined(repairs))


def describe_barrier(raws: list[RawFinding], repair: Repair, races: RaceContext) -> Finding:
    raw, chip = raws[0], races.context.launch.chip
    notes = _other_access(raw, races) + _near_misses(raw, races) + _assumption(raw, races)
    if reason := _WHY_A_BARRIER.get(raw.pipe):
        why = reason.format(fractals=chip.mmad_ordered_fractals)
        repair = repair._replace(advice=f"{repair.advice}: on {chip.name}, {why}")
    return races.finding(raw, _message(raw, races), notes, repair)


def _assumption(raw: RawFinding, races: RaceContext) -> list[Related]:
    """What `.sync auto` takes on trust, and a race in such a kernel shows to be untrue."""
    kernel = races.context.kernel
    if not kernel.inserted:
        return []
    tensor = races.context.addresses.tensor_at(raw.address)
    if raw.pipe == raw.other_pipe and raw.writes and raw.other_writes and raw.pipe != Pipe.V:
        why = "does not order two copies unless it can see that they write the same place"
    elif tensor and tensor.name in kernel.disjoint:
        why = f"relied on `.disjoint {tensor.name}`, but these tiles overlap"
    else:
        why = "takes an access of unknown size to stay in its slot, and a pointer in its buffer"
    return [races.context.note(raw.site.pc, f"`.sync auto` {why}")]


def _message(raw: RawFinding, races: RaceContext) -> str:
    earlier, later = hazard = hazard_of(raw)
    verb, doing = "writes" if later.writes else "reads", "writing" if earlier.writes else "reading"
    action, rival = (
        f"{races.name(raw.site)} {verb} {races.shared_bytes(raw)}",
        races.name(raw.other),
    )
    if raw.reason in ACROSS:
        return f"{action} while {rival} may be {doing} it"
    if hazard.in_one_pipe:
        return f"{action} while {rival} may still be {doing} it"
    return f"{action} on {later.pipe!s} while {rival} may still be {doing} it on {earlier.pipe!s}"


def _other_access(raw: RawFinding, races: RaceContext) -> list[Related]:
    access = "write" if raw.other_writes else "read"
    return [races.other(raw, f"the other access is this {access}")]


def _near_misses(raw: RawFinding, races: RaceContext) -> list[Related]:
    if not races.may_explain() or (raw.reason in ACROSS and raw.site.pc == raw.other.pc):
        return []
    if raw.reason in ACROSS:
        across_blocks = raw.reason == Reason.ACROSS_BLOCKS
        misses = near_misses.across_cores(_intended(raw, races), races.flow, across_blocks)
    else:
        misses = near_misses.within_core(hazard_of(raw), races.flow)
    return [races.context.note(pc, message) for pc, message in misses]


# ---- Between cores and blocks, where dispatch gives no order to go by


def _intended(raw: RawFinding, races: RaceContext) -> Hazard:
    """The order that the author most likely meant: that of the code, or else write then read."""
    hazard = hazard_of(raw)
    first, second = sorted(hazard, key=lambda access: access.pc)
    in_one_program = races.on_vector_core(first.pc) == races.on_vector_core(second.pc)
    if not in_one_program and second.writes and not first.writes:
        first, second = second, first
    # A reader that is already a pass behind has been overrun by the next write.
    sites = {hazard.earlier: raw.other, hazard.later: raw.site}
    if first.writes != second.writes and sites[first].passes > sites[second].passes:
        first, second = second, first
    return Hazard(first, second)


def _cross_fix(raw: RawFinding, races: RaceContext) -> Repair:
    first, second = hazard = _intended(raw, races)
    across_blocks = raw.reason == Reason.ACROSS_BLOCKS
    who, index = ("block", "block_idx") if across_blocks else ("core", "sub_block_idx")
    own_part = f"give each {who} a part of its own, by indexing with `{index}`"
    if first.pc == second.pc:
        advice = f"{own_part}, and check the length of the last one"
        if any(o.name == "atomic" for o in races.flow.instructions[first.pc].row.operands):
            advice += "; or, to combine their values, use `atomic=add`, `max` or `min`"
        return Repair(advice)
    advice, edits = _block_barrier(hazard, races) if across_blocks else _group_flag(hazard, races)
    if all(races.context.index.is_atomic(access.pc) for access in hazard):
        return Repair(f"use one atomic operation and type for both; or {advice}", edits)
    return Repair(f"{advice}; or, if they should not share these bytes, {own_part}", edits)


def _signal(access: Access, mode: str, races: RaceContext) -> tuple[list[str], str]:
    """The lines that tell other cores that an access has finished, and the line that waits."""
    counter = races.repairer.free_counter
    pipe = Pipe.MTE3 if access.pipe == Pipe.S else access.pipe
    name = "ID" if counter is None else counter
    # Only a queued pipe can signal, so a store has to be published to one first.
    publish = ["pipe_barrier all"] if access.pipe == Pipe.S and access.writes else []
    flush = ["dcci"] if publish and not races.context.launch.chip.dcache.coherent else []
    return [*flush, *publish, f"cross_set_flag {pipe!s}, {mode}, {name}"], f"cross_wait_flag {name}"


def _block_barrier(hazard: Hazard, races: RaceContext) -> Repair:
    launch = races.context.launch
    signal, wait = _signal(hazard.earlier, "all", races)
    capacity = launch.placement.capacity(launch.chip)
    possible = launch.blocks <= capacity and races.repairer.free_counter is not None
    alike = launch.placement is not Placement.GROUP
    places = races.repairer.once_between(*hazard.pcs) if possible and alike else []
    advice, edits = insertion(places, *signal, wait)
    if launch.blocks > capacity:
        advice += f", and launch at most {capacity} blocks"
    return Repair(f"only a cross-core flag orders blocks: {advice}", edits)


def _own_line(access: Access, races: RaceContext) -> int:
    """The line nearest to an access, down its chain of macros, that is in the kernel's file."""
    chain = chain_of(races.context.index.location(access.pc))
    return next(line for file, line in reversed(chain) if file == chain[0][0])


def _group_flag(hazard: Hazard, races: RaceContext) -> Repair:
    first, second = hazard
    mode = "pair" if races.on_vector_core(first.pc) and races.on_vector_core(second.pc) else "group"
    signal, wait = _signal(first, mode, races)
    lines = [_own_line(access, races) for access in hazard]
    return Repair(
        f"only a cross-core flag orders cores: put `{'` and `'.join(signal)}` after line {lines[0]}"
        f" and `{wait}` before line {lines[1]}, so that each runs as often as the other"
    )
