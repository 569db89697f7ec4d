"""Warnings for what runs here but not on the chip's card, each with the legal way to write it."""

from collections.abc import Callable
from dataclasses import replace

from ..diag.findings import Finding
from ..diag.spelling import counted
from ..engine.records import RawFinding, Reason
from ..isa.chip_schema import flag_pair
from ..isa.instruction import Kind
from ..isa.machine import Memory, Pipe
from ..isa.operands import with_defaults
from ..isa.table.sync import CROSS_MODES
from .context import Context

# What keeps the pieces of each form of instruction apart.
_SPACING = {
    "nd_to_nz": "dst_rows must hold all the rows, and a batch's matrices must lie apart",
    "fixpipe": "dst_stride must be at least n, dst_rows at least m, and a batch's results apart",
    "load2d": "dst_stride and frac_stride must give each fractal a place of its own",
}


def _operands(raw: RawFinding, context: Context) -> dict[str, int]:
    row, suffixes, _ = context.index.instruction(raw.site.pc)
    given = context.operand_values(raw)
    return with_defaults(row, suffixes, given, given)


def _outside_field(raw: RawFinding, context: Context) -> Finding:
    pc, chip = raw.site.pc, context.launch.chip
    row, operand = context.index.instruction(pc).row, context.index.operand(pc, raw.operand)
    limit, value = chip.fields[f"{row.name}.{operand.name}"], _operands(raw, context)[operand.name]
    found = str(value)
    if operand.kind is Kind.ADDRESS:
        found = context.addresses.name_bytes(value, 1, context.named_buffer(raw))
    message = f"{operand.name} of {row.name} is {found}, but on {chip.name} it must be {limit}"
    return context.describe(raw, message, fix=f"use {limit.instead}" if limit.instead else "")


def _short_stride(raw: RawFinding, context: Context) -> Finding:
    pc, values = raw.site.pc, _operands(raw, context)
    name = context.index.operand(pc, raw.operand).name
    burst = values["len"]
    if name == "dst_stride":
        burst += (values.get("pad_left", 0) + values.get("pad_right", 0)) * values["src_size"]
    message = (
        f"{name} of {context.index.mnemonic(pc)} is {values[name]}, less than its burst of "
        f"{counted(burst, 'byte')}; {context.launch.chip.name} holds the gap between bursts, "
        "which cannot be negative"
    )
    return context.describe(raw, message, fix="use one copy for each burst")


def _gap_outside_field(raw: RawFinding, context: Context) -> Finding:
    pc, values, chip = raw.site.pc, _operands(raw, context), context.launch.chip
    name, path = context.index.operand(pc, raw.operand).name, context.index.instruction(pc).row.path
    in_l1 = path is not None and Memory.L1 in (path.src, path.dst)
    most, gap = chip.limits.l1_gap if in_l1 else chip.limits.ub_gap, values[name] - values["len"]
    message = (
        f"{name} of {context.index.mnemonic(pc)} leaves {counted(gap, 'byte')} between bursts, but "
        f"on {chip.name} that gap is 0 to {most // 32:,} whole datablocks of 32 bytes"
    )
    fix = "use one copy for each burst"
    if gap <= most:
        fix += ", or pad the tensor's rows to a multiple of 32 bytes"
    return context.describe(raw, message, fix=fix)


def _writes_twice(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    message = (
        f"{context.index.mnemonic(pc)} writes some bytes of dst twice, and on "
        f"{context.launch.chip.name} either value may stay"
    )
    rule = _SPACING.get(context.index.instruction(pc).row.form, "dst_stride must span one burst")
    return context.describe(raw, message, fix=f"check the destination's strides: {rule}")


def _unaligned_scalar(raw: RawFinding, context: Context) -> Finding:
    place = context.addresses.name_bytes(raw.address, 1, context.named_buffer(raw))
    message = (
        f"the address of {context.index.mnemonic(raw.site.pc)} is {place}, "
        f"{counted(raw.address % raw.length, 'byte')} past a boundary, but on "
        f"{context.launch.chip.name} it must be aligned to {raw.length} bytes"
    )
    fix = "addresses count bytes, so multiply an index by the element's size; or use narrower types"
    return context.describe(raw, message, fix=fix)


def _no_such_flag(raw: RawFinding, context: Context) -> Finding:
    values, chip = _operands(raw, context), context.launch.chip
    pipes = Pipe(values["src"]), Pipe(values["dst"])
    flags = context.index.flow.flags.values()
    waits = [flag.pc for flag in flags if not flag.sets and (flag.src, flag.dst) == pipes]
    notes = [context.note(pc, "this waits on the same two pipes") for pc in waits[:2]]
    instead = chip.lacks.flags[flag_pair(*pipes)]
    message = f"{chip.name} has no flags from {pipes[0]} to {pipes[1]}"
    return context.describe(raw, message, *notes, fix=f"use {instead}" if instead else "")


def _two_modes(raw: RawFinding, context: Context) -> Finding:
    now, before = (
        CROSS_MODES.words[context.index.instruction(site.pc).operands["mode"].offset]
        for site in (raw.site, raw.other)
    )
    message = (
        f"this signals in mode {now} on a cross-core id that may still be in use in mode {before}, "
        f"which {context.launch.chip.name} forbids"
    )
    note = context.note(raw.other.pc, f"the signal in mode {before}{context.aside(raw.other)}")
    return context.describe(raw, message, note, fix="give each mode an id of its own")


def _units_full(raw: RawFinding, context: Context) -> Finding:
    message = (
        f"this mmad handed {context.addresses.name_bytes(raw.address, raw.length)} over with "
        f"unit_flag=3, and no Fixpipe took it back before the block ended; on "
        f"{context.launch.chip.name} the flag outlasts the block"
    )
    fix = "copy all of the result out with unit_flag=3, or use flags between m and fix instead"
    return context.describe(raw, message, fix=fix)


def _overlap(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    message = (
        f"dst and src of {context.index.mnemonic(pc)} overlap in {context.bytes_at_fault(raw)}, "
        f"which {context.launch.chip.name} forbids"
    )
    return context.describe(raw, message, fix="write to another buffer")


WORDINGS: dict[Reason, Callable[[RawFinding, Context], Finding]] = {
    Reason.OUTSIDE_FIELD: _outside_field,
    Reason.SHORT_STRIDE: _short_stride,
    Reason.GAP_OUTSIDE_FIELD: _gap_outside_field,
    Reason.WRITES_TWICE: _writes_twice,
    Reason.UNALIGNED_SCALAR: _unaligned_scalar,
    Reason.NO_SUCH_FLAG: _no_such_flag,
    Reason.TWO_MODES: _two_modes,
    Reason.UNITS_FULL: _units_full,
    Reason.OVERLAP_ON_CARD: _overlap,
}


def describe(raw: RawFinding, context: Context) -> Finding:
    return replace(WORDINGS[raw.reason](raw, context), severity="warning")
