"""Findings about a `getspr` of a register that pipe v writes."""

from ..diag.findings import Finding
from ..diag.spelling import listed
from ..engine.records import FindingKind, RawFinding, Reason
from ..isa.table import ROWS
from ..isa.table.scalar import MERGE_COUNTS, SPECIAL_REGISTERS
from .context import Context

REASONS = (Reason.RESULT_REGISTER, Reason.SPOILT_RESULT)


def register_read(pc: int, context: Context) -> str:
    """The special register that the `getspr` at `pc` reads."""
    return SPECIAL_REGISTERS.words[context.index.instruction(pc).operands["name"].offset]


def describe(raw: RawFinding, context: Context) -> Finding:
    name = register_read(raw.site.pc, context)
    start = f"getspr reads {name}"
    if not raw.has_other:
        writers = listed([row.name for row in ROWS if name in row.results], "or")
        message = f"{start}, which nothing has written in this block"
        return context.describe(raw, message, fix=f"put {writers} before it")
    writer = context.index.mnemonic(raw.other.pc)
    note = context.note(raw.other.pc, f"this {writer} writes it")
    if raw.kind == FindingKind.RACE:
        message = f"{start}, but nothing makes it wait for the {writer} that writes it on pipe v"
        fix = "put `set_flag v, s, ID` and `wait_flag v, s, ID` between the two, with a free ID"
    elif raw.reason == Reason.SPOILT_RESULT:
        message = f"{start}, which {writer} computed from undefined data"
        fix = "write those bytes first, or keep them out with a shorter length or a mask"
    elif name in MERGE_COUNTS:
        message, fix = f"{start}, which has a meaning only after stop=1", "give the merge stop=1"
    else:
        message = f"{start}, which has a meaning only for at least one lane of a dense source"
        fix = "use repeat= and mask= instead of count=, and leave src_bs and src_rs as they are"
    return context.describe(raw, message, note, fix=fix)
