"""Picks the words for each kind of finding, and puts the findings in order."""

from collections.abc import Callable
from dataclasses import replace

from ..diag.findings import Finding
from ..engine.machine import Machine
from ..engine.records import FindingKind, RawFinding, Reason
from . import addresses, card_limits, control, cube, data, device, flags, result_registers, values
from .context import Context
from .selection import select

_DESCRIBERS: dict[FindingKind, Callable[[RawFinding, Context], Finding]] = {
    FindingKind.OUT_OF_BOUNDS: addresses.out_of_bounds,
    FindingKind.WRONG_MEMORY: addresses.wrong_memory,
    FindingKind.MISALIGNED: addresses.misaligned,
    FindingKind.READ_ONLY: addresses.read_only,
    FindingKind.BUFFER_OVERRUN: addresses.buffer_overrun,
    FindingKind.OPERAND_OVERLAP: addresses.operand_overlap,
    FindingKind.BAD_OPERAND: control.bad_operand,
    FindingKind.BAD_INSTRUCTION: control.bad_instruction,
    FindingKind.TRAP: control.trap,
    FindingKind.TIMEOUT: control.timeout,
    FindingKind.DEADLOCK: flags.deadlock,
    FindingKind.FLAG_DOUBLE_SET: flags.double_set,
    FindingKind.FLAG_LEFT_SET: flags.left_set,
    FindingKind.UNDEFINED_DATA: data.undefined,
    FindingKind.UNWRITTEN_OUTPUT: data.unwritten,
    FindingKind.SKIPPED_DATA: data.skipped,
    FindingKind.LAYOUT_MISMATCH: cube.layout_mismatch,
    FindingKind.LOST_RESULT: cube.lost_result,
    FindingKind.COUNTER_OVERFLOW: flags.counter_overflow,
    FindingKind.TYPE_MISMATCH: values.type_mismatch,
    FindingKind.UNSORTED_INPUT: values.unsorted_input,
}


def _describer(raw: RawFinding) -> Callable[[RawFinding, Context], Finding] | None:
    """None for the races between two accesses to memory, which are worded all together."""
    if raw.reason in result_registers.REASONS:
        return result_registers.describe
    if raw.reason in card_limits.WORDINGS:  # a warning, also where its kind is otherwise an error
        return card_limits.describe
    return _DESCRIBERS.get(raw.kind)


def describe_findings(machine: Machine, raws: list[RawFinding]) -> list[tuple[Finding, RawFinding]]:
    context, state = Context(machine), machine.device
    left_out = [(_left_out(raw, context), raw) for raw in raws if raw.reason == Reason.LEFT_OUT]
    raws = select([raw for raw in raws if raw.reason != Reason.LEFT_OUT], context.index)
    if state:
        raws = [device.in_own_tensor(raw, context, state) for raw in raws]
    described = [(describe(raw, context), raw) for raw in raws if (describe := _describer(raw))]
    paired = [raw for raw in raws if not _describer(raw)]
    if paired or any(map(flags.is_imbalance, raws)):
        from .races import describe_all

        described = describe_all(paired, described, context)
    if state:
        described = [(device.with_notes(f, raw, context, state), raw) for f, raw in described]
    return _one_for_each_line(sorted([*described, *left_out], key=lambda each: _order(each[1])))


def _left_out(raw: RawFinding, context: Context) -> Finding:
    message = f"too many findings of this kind: {raw.occurrences:,} more occurrences were left out"
    finding = context.finding(raw.site, str(raw.kind), f"{message}, such as one on this line")
    return replace(finding, fix="mend those above, and run again", count=raw.occurrences)


def _order(raw: RawFinding) -> tuple[object, ...]:
    is_fault, at_the_end = raw.kind.is_fault, raw.kind == FindingKind.UNWRITTEN_OUTPUT
    site, other = raw.site, raw.other
    return is_fault, at_the_end, max(site.cycle, other.cycle), site.pc, other.pc, str(raw.kind)


def _one_for_each_line(
    described: list[tuple[Finding, RawFinding]],
) -> list[tuple[Finding, RawFinding]]:
    """A line in a `.rept` is many instructions, but one mistake."""
    merged: dict[object, tuple[Finding, RawFinding]] = {}
    for index, (finding, raw) in enumerate(described):
        places = (finding.file, finding.line, *((n.file, n.line) for n in finding.related))
        key = (finding.kind, raw.reason, places) if _describer(raw) else index
        count = raw.occurrences if _describer(raw) else finding.count
        first, first_raw = merged.get(key, (replace(finding, count=0), raw))
        merged[key] = replace(first, count=first.count + count), first_raw
    return list(merged.values())
