"""Findings about what bytes hold: undefined, never written, or not computed."""

from ..diag.findings import Finding
from ..engine.records import RawFinding, Reason
from ..isa.integers import ceil_div
from ..isa.machine import tensor_address, tensor_index
from .context import Context

_PADDING_CURES = {
    "copy": "give that copy a type and pad_value=, or keep its padding out with count= or mask=",
    "compress": "use only the lanes that were kept; `getspr kept` counts them",
    "mmad": "copy out only the m rows and n columns that the mmad computed",
}


def undefined(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    mnemonic = context.index.mnemonic(pc)
    place = context.addresses.name_bytes(raw.address, raw.length)
    if raw.writes:
        message = f"{mnemonic} stores undefined data in {place}"
    elif raw.reason == Reason.GATHER_OFFSET:
        message = f"{mnemonic} takes an offset from {place}, which is undefined"
    else:
        message = f"{mnemonic} loads {place}, which is undefined"
    fix = (
        "write those bytes first, or keep them out of the result; check lengths, strides and "
        "the flag that should come between the write and the read"
    )
    if raw.reason == Reason.ORIGIN_UNKNOWN:
        return context.describe(raw, message, fix=fix)
    origin = raw.other.pc if raw.has_other else pc
    if raw.has_other and raw.other_writes:
        note = f"it comes from padding that this {context.index.mnemonic(origin)} leaves undefined"
        fix = _PADDING_CURES.get(context.index.instruction(origin).row.form, fix)
    elif origin == pc:
        if context.index.is_atomic(pc):
            fix += "; an atomic also reads its destination, so clear that first or make it .inout"
        return context.describe(raw, f"{message}: it reads bytes that nothing wrote", fix=fix)
    else:
        reader = context.index.mnemonic(origin)
        note = f"it comes from bytes that nothing wrote, first read by this {reader}"
    return context.describe(raw, message, context.note(origin, note), fix=fix)


def unwritten(raw: RawFinding, context: Context) -> Finding:
    index = tensor_index(raw.address)
    tensor = context.kernel.tensors[index]
    size, total = tensor.element.size, context.addresses.size(tensor)
    if raw.missing_bytes == total:
        message = f"nothing was written to {tensor.name}"
        fix = f"copy the result out to {tensor.name}, and check that the copy is reached"
    else:
        gap = context.addresses.name_bytes(raw.address, raw.length)
        missed = f"{ceil_div(raw.missing_bytes, size):,} of the {total // size:,} elements"
        message = f"{missed} of {tensor.name} were never written: {gap}"
        if raw.length < raw.missing_bytes:
            message += " and more"
        fix = "check the strides of the stores, and that the blocks' shares leave no gaps"
        if raw.address + raw.length == tensor_address(index) + total:
            fix = "the end is missing: round the number of tiles up, with ceil_div"
    return Finding.at(tensor.location, "unwritten-output", message, fix=fix)


def skipped(raw: RawFinding, context: Context) -> Finding:
    """A timing-only run computes all else that it needs, so this is an input without data."""
    place = context.addresses.name_bytes(raw.address, raw.length)
    tensor = context.addresses.tensor_at(raw.address)
    message = f"{context.index.mnemonic(raw.site.pc)} loads {place}, which was not given"
    fix = f"give {tensor.name}, or add --random" if tensor else "run without --timing-only"
    return context.finding(raw.site, "launch", message, fix=fix)
