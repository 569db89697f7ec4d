"""Picks the words for each kind of finding, and puts the findings in order."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._core import lib
from ..diag.findings import Finding
from . import addresses, control, data, flags
from .context import Context, kind_of

if TYPE_CHECKING:
    from ..engine.machine import Machine

_DESCRIBERS: dict[int, Callable[[Any, Context], Finding]] = {
    lib.NPU_OUT_OF_BOUNDS: addresses.out_of_bounds,
    lib.NPU_WRONG_MEMORY: addresses.wrong_memory,
    lib.NPU_MISALIGNED: addresses.misaligned,
    lib.NPU_READ_ONLY: addresses.read_only,
    lib.NPU_BUFFER_OVERRUN: addresses.buffer_overrun,
    lib.NPU_OPERAND_OVERLAP: addresses.operand_overlap,
    lib.NPU_BAD_OPERAND: control.bad_operand,
    lib.NPU_BAD_INSTRUCTION: control.bad_instruction,
    lib.NPU_TRAP: control.trap,
    lib.NPU_TIMEOUT: control.timeout,
    lib.NPU_DEADLOCK: flags.deadlock,
    lib.NPU_FLAG_DOUBLE_SET: flags.double_set,
    lib.NPU_FLAG_LEFT_SET: flags.left_set,
    lib.NPU_UNDEFINED_DATA: data.undefined,
    lib.NPU_UNWRITTEN_OUTPUT: data.unwritten,
    lib.NPU_SKIPPED_DATA: data.skipped,
}


def describe_findings(machine: "Machine", raws: list[Any]) -> list[tuple[Finding, Any]]:
    context = Context(machine)
    described = [
        (_DESCRIBERS[raw.kind](raw, context), raw) for raw in raws if raw.kind in _DESCRIBERS
    ]
    if paired := [raw for raw in raws if raw.kind not in _DESCRIBERS]:
        from .races import describe_all

        described += describe_all(paired, context)
    return _one_for_each_line(sorted(described, key=lambda each: _order(each[1])))


def _order(raw: Any) -> tuple[object, ...]:
    is_fault, at_the_end = raw.kind < lib.NPU_RACE, raw.kind == lib.NPU_UNWRITTEN_OUTPUT
    site, other = raw.site, raw.other
    return is_fault, at_the_end, max(site.cycle, other.cycle), site.pc, other.pc, kind_of(raw)


def _one_for_each_line(described: list[tuple[Finding, Any]]) -> list[tuple[Finding, Any]]:
    """A line in a `.rept` is many instructions, but one mistake."""
    merged: dict[object, tuple[Finding, Any]] = {}
    for index, (finding, raw) in enumerate(described):
        places = (finding.file, finding.line, *((n.file, n.line) for n in finding.related))
        key = (finding.kind, raw.reason, places) if raw.kind in _DESCRIBERS else index
        count = raw.count if raw.kind in _DESCRIBERS else finding.count
        first, first_raw = merged.get(key, (replace(finding, count=0), raw))
        merged[key] = replace(first, count=first.count + count), first_raw
    return list(merged.values())
