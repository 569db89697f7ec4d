"""Warnings about what an instruction is given: a value's type, and the order of a list."""

from ..diag.findings import Finding
from ..engine.prints import format_float
from ..engine.records import RawFinding, Reason
from ..isa.elements import from_bits
from .context import Context


def _scale_word(raw: RawFinding, context: Context) -> Finding:
    wanted = context.index.instruction(raw.site.pc).suffixes[0]
    bit, chosen = (0, "u8") if wanted.kind == "signed" else (1, "s8")
    message = (
        f"{context.index.mnemonic(raw.site.pc)} should give {wanted}, but bit 46 of the word at "
        f"{context.bytes_at_fault(raw)} is {bit}, which makes its results {chosen}"
    )
    return context.describe(raw, message, fix=f"make bit 46 of every word {1 - bit}")


def type_mismatch(raw: RawFinding, context: Context) -> Finding:
    if raw.reason == Reason.SCALE_WORD:
        return _scale_word(raw, context)
    value, register, given, used = raw.typed
    assert given and used
    name = context.index.register_names(raw.site.pc)[register]
    is_float = given.kind == "float"
    holds = (
        f"the {given} {format_float(from_bits(value, given), given)}"
        if is_float
        else f"the integer {value}"
    )
    message = (
        f"{context.index.mnemonic(raw.site.pc)} takes {name} as {used}, but it holds {holds}, "
        f"whose bits give {format_float(from_bits(value, used), used)}"
    )
    source = given.name if is_float else "s64"
    fix = f"convert it first, with `cvt.{used}.{source} {name}, {name}`"
    writer = context.index.mnemonic(raw.other.pc)
    if writer == "ldarg":
        fix += f", or load it with `li.{used}` in place of ldarg"
    note = context.note(raw.other.pc, f"this {writer} gave {name} its value")
    return context.describe(raw, message, note, fix=fix)


def unsorted_input(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    record, score, previous = raw.order
    element = context.index.instruction(pc).suffixes[-1]
    message = (
        f"{context.index.mnemonic(pc)} needs sorted lists, but in "
        f"{context.index.operand(pc, raw.operand).name} record {record}, at "
        f"{context.bytes_at_fault(raw)}, has the score {format_float(score, element)} after "
        f"{format_float(previous, element)}"
    )
    fix = (
        "each list must descend, as vsort32 leaves each 32 records; "
        "give each sorted run as a list of its own, and merge the results again"
    )
    return context.describe(raw, message, fix=fix)
