"""Warnings about the cube's matrices: how they are laid out, and results that are lost."""

from ..diag.findings import Finding
from ..engine.records import Fractal, RawFinding, Reason
from .context import Context


def layout_mismatch(raw: RawFinding, context: Context) -> Finding:
    if raw.reason in (Reason.ALONG_DEPTH, Reason.ALONG_LINES):
        return _misplaced_fractal(raw, context)
    written, used = raw.pitch
    message = (
        f"{context.index.mnemonic(raw.site.pc)} takes the column groups of "
        f"{_buffer_name(raw, context, 'L0C')} to be {used} rows apart, but they were written "
        f"{written} rows apart"
    )
    why = "the pitch is this mmad's m, rounded up to 16, whatever the size of the buffer"
    fix = f"read it with src_rows={written}"
    if raw.writes:
        fix = f"accumulate with an m of {written - 15} to {written}, or start again with acc=0"
    note = context.note(raw.other.pc, why + context.aside(raw.other))
    return context.describe(raw, message, note, fix=fix)


def _misplaced_fractal(raw: RawFinding, context: Context) -> Finding:
    index, (before, found, expected, load_pc) = context.index, raw.misplaced
    operand = index.operand(raw.site.pc, raw.operand).name.upper()
    axis = "k" if raw.reason == Reason.ALONG_DEPTH else {"A": "m", "B": "n"}[operand]
    message = (
        f"{index.mnemonic(raw.site.pc)} finds the fractals of {operand}, in "
        f"{_buffer_name(raw, context, f'L0{operand}')}, out of place: along {axis}, the one from "
        f"{_corner(before)} of their source is followed by {_corner(found)}, "
        f"not {_corner(expected)}"
    )
    notes = [
        context.note(
            raw.other.pc, "both came from this copy, which puts column groups dst_rows apart"
        ),
        context.note(load_pc, f"this {index.mnemonic(load_pc)} placed the second"),
    ]
    order = "along k first (zz)" if operand == "A" else "along n first (zn)"
    fix = (
        "give the copy dst_rows= the rows of the whole tile in L1, and step the loads by that many "
        f"rows; the mmad takes the fractals of {operand} {order}, packed by its own m, k and n"
    )
    return context.describe(raw, message, *notes, fix=fix)


def lost_result(raw: RawFinding, context: Context) -> Finding:
    message = (
        f"{context.index.mnemonic(raw.site.pc)} starts {_buffer_name(raw, context, 'L0C')} "
        "afresh, and overwrites a product that nothing has read"
    )
    note = context.note(raw.other.pc, f"that product was made here{context.aside(raw.other)}")
    fix = "give acc=1 on every step of a sum but the very first, or copy the earlier result out"
    return context.describe(raw, message, note, fix=fix)


def _buffer_name(raw: RawFinding, context: Context, otherwise: str) -> str:
    buffer = context.addresses.buffer_at(raw.address, context.named_buffer(raw))
    return buffer.name if buffer else otherwise


def _corner(fractal: Fractal) -> str:
    return f"[{fractal.row}, {fractal.column}]"
