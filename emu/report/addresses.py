"""Findings about where an access lies."""

from ..analysis.addresses import memory_name
from ..diag.findings import Finding, Related
from ..diag.spelling import counted
from ..engine.records import RawFinding, Reason
from ..isa.elements import to_signed
from ..isa.formula import evaluate
from ..isa.machine import STACK_BYTES, Memory, memory_of, tensor_address, tensor_index
from ..isa.operands import with_defaults
from .context import Context

_HOW_TO_FILL = {
    Memory.UB: "bring the data into a UB buffer with copy_gm_to_ub, and use that buffer",
    Memory.L1: "bring the data into an L1 buffer with copy_nd_to_nz or copy_gm_to_l1",
    Memory.L0A: "load the matrix from L1 into an L0A buffer with load2d_a or load3d_a",
    Memory.L0B: "load the matrix from L1 into an L0B buffer with load2d_b or load3d_b",
    Memory.BT: "copy the bias from L1 into a BT buffer with copy_l1_to_bt",
    Memory.FB: "copy the scales from L1 into an FB buffer with copy_l1_to_fb",
}


def _subject(raw: RawFinding, context: Context) -> str:
    pc = raw.site.pc
    if raw.reason == Reason.GATHER_OFFSET:
        return f"an offset of {context.index.mnemonic(pc)}"
    name = context.index.operand(pc, raw.operand).name
    return f"{'the address' if name == 'address' else name} of {context.index.mnemonic(pc)}"


def _reach(raw: RawFinding, context: Context, start: int, size: int, name: str) -> str:
    """How the access leaves the `size` bytes at `start`."""
    low = raw.address - start
    high = low + raw.length
    side = (
        f"{counted(-low, 'byte')} before the start"
        if low < 0
        else f"{counted(high - size, 'byte')} past the end"
    )
    verb = "writes" if raw.writes else "reads"
    subject = _subject(raw, context).removeprefix("the address of ")
    return f"{subject} {verb} {side} of {name}: bytes {low}:{high} of {size}"


def _registers(raw: RawFinding, context: Context) -> str:
    """The register in the address at fault, for advice."""
    pc = raw.site.pc
    value = context.index.instruction(pc).operands.get(context.index.operand(pc, raw.operand).name)
    return context.index.register_names(pc)[value.register] if value and value.register else ""


def _left_its_tensor(raw: RawFinding, context: Context, pointer: int) -> Finding | None:
    """The finding, if an operand that names a tensor has a value outside that tensor's window."""
    pc = raw.site.pc
    value = context.index.instruction(pc).operands.get(context.index.operand(pc, raw.operand).name)
    tensor = context.addresses.tensor_at(value.offset) if value else None
    if not value or not tensor or tensor_index(pointer) == tensor_index(value.offset):
        return None
    distance = to_signed(pointer - tensor_address(tensor_index(value.offset)))
    message = f"{_subject(raw, context)} names {tensor.name}, but lies {distance:,} bytes from it"
    fix = f"{tensor.name} is already an address, so add only an index or an offset to it"
    return context.describe(raw, message, context.declaration(tensor), fix=fix)


def out_of_bounds(raw: RawFinding, context: Context) -> Finding:
    # The operand picks the memory; strides and offsets may lead far out of its window.
    pointer = raw.operands.get(raw.operand, raw.address)
    if finding := _left_its_tensor(raw, context, pointer):
        return finding
    memory, notes = memory_of(pointer), []
    if tensor := context.addresses.tensor_at(pointer):
        name, size = tensor.name, context.addresses.size(tensor)
        start, notes = tensor_address(tensor_index(pointer)), [context.declaration(tensor)]
    elif memory in (Memory.GM, None):
        name, size = "the argument area", 8 * len(context.launch.arguments)
        start = tensor_address(tensor_index(pointer))
    else:
        chip = context.launch.chip
        size = STACK_BYTES if memory == Memory.STACK else getattr(chip.memory, str(memory))
        name, start = memory_name(memory), memory.base
    if raw.reason == Reason.GATHER_OFFSET:
        origin = context.index.operand(raw.site.pc, raw.operand).name
        fix = (
            f"offsets are unsigned byte counts from {origin}, not addresses; check what fills them"
        )
    elif memory == Memory.STACK:
        fix = "sp starts at the top of the stack, so lower it before using the bytes above it"
    elif raw.address < start:
        fix = "check the address on the first pass, and any constant subtracted from it"
    else:
        fix = "shorten the last tile to what is left, and check the units of lengths and strides"
    return context.describe(raw, _reach(raw, context, start, size, name), *notes, fix=fix)


def wrong_memory(raw: RawFinding, context: Context) -> Finding:
    pc, address = raw.site.pc, raw.address
    allowed = context.index.operand(pc, raw.operand).memories
    if context.index.instruction(pc).row.name == "dcci":
        allowed = (Memory.GM,)
    memory, tensor = memory_of(address), context.addresses.tensor_at(address)
    register = _registers(raw, context)
    if memory is None or (memory == Memory.GM and not tensor):
        found = f"is {address:#x}, which is in no memory"
        fix = "name a buffer or a tensor in the operand, as in x[i]"
        if register and address < 1 << 24:
            fix = f"{register} holds no address: add it to the name of a buffer or a tensor"
    elif memory in allowed:
        found = f"is in {memory_name(memory)}, which this kind of core lacks"
        allowed = tuple(other for other in allowed if other != memory) or allowed
        fix = "cube and vector cores meet only in GM"
    else:
        owner = tensor or context.addresses.buffer_at(address)
        found = f"is in {memory_name(memory)}" + (f" ({owner.name})" if owner else "")
        fix = _other_memory_advice(raw, context, memory, allowed[0])
    wanted = " or ".join(map(memory_name, allowed))
    message = f"{_subject(raw, context)} must be in {wanted}, but {found}"
    return context.describe(raw, message, fix=fix)


def _other_memory_advice(raw: RawFinding, context: Context, found: Memory, wanted: Memory) -> str:
    pc = raw.site.pc
    row, _, operands = context.index.instruction(pc)
    own = context.index.operand(pc, raw.operand)
    named = operands[own.name].buffer if own.name in operands else None
    if named is not None and (buffer := context.kernel.buffers[named]).memory != found:
        return f"the offset from {buffer.name} leads out of {memory_name(buffer.memory)}"
    if raw.operand and wanted in _HOW_TO_FILL and found in (Memory.GM, Memory.L1):
        return _HOW_TO_FILL[wanted]
    if any(found in other.memories for other in row.operands if other is not own):
        return "check the order of the operands: the destination comes first"
    if row.name == "dcci":
        return "only GM is cached, so other memories need no dcci"
    if wanted == Memory.GM:
        return "use a tensor, as in x[i]"
    return f"use a buffer in {memory_name(wanted)}: only copies move data between memories"


def misaligned(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    row, suffixes, _ = context.index.instruction(pc)
    known = context.operand_values(raw)
    values = with_defaults(row, suffixes, known, known)
    alignment = evaluate(context.index.operand(pc, raw.operand).multiple, values, known)
    fix = "start on a multiple of it; only GM may be addressed by the element"
    if raw.reason == Reason.GATHER_OFFSET:
        fix = "offsets count bytes, not elements"
    elif memory_of(raw.address) == Memory.GM:
        fix = "addresses count bytes: multiply an element's index by its size"
    place = context.addresses.name_bytes(raw.address, 1, context.named_buffer(raw))
    message = (
        f"{_subject(raw, context)} must be aligned to {alignment} bytes, but is {place}, "
        f"{counted(raw.address % alignment, 'byte')} past a boundary"
    )
    return context.describe(raw, message, fix=fix)


def read_only(raw: RawFinding, context: Context) -> Finding:
    pointer = raw.operands.get(raw.operand, raw.address)
    start = f"{context.index.mnemonic(raw.site.pc)} writes to"
    tensor = context.addresses.tensor_at(pointer)
    if not tensor:
        return context.describe(raw, f"{start} the argument area, which is read-only")
    register = _registers(raw, context) or "the address"
    fix = f"point {register} at an output"
    if tensor.role == "in":
        fix += f", or declare {tensor.name} with .inout to change it"
    message = f"{start} {tensor.name}, which is declared .{tensor.role} and so is read-only"
    return context.describe(raw, message, context.declaration(tensor), fix=fix)


def buffer_overrun(raw: RawFinding, context: Context) -> Finding:
    buffer = context.kernel.buffers[raw.buffer]
    notes: list[Related] = [context.declaration(buffer)]
    end = buffer.address + buffer.size
    before = raw.address < buffer.address
    if victim := context.addresses.buffer_at(raw.address if before else max(end, raw.address)):
        place = victim.location
        notes.append(Related(place.file, place.line, f"it runs into {victim.name}", place.column))
    needed = raw.address + raw.length - buffer.address
    fix = f"check the index or offset into {buffer.name}"
    if not before and raw.address < end:
        fix = f"make {buffer.name} at least {counted(needed, 'byte')}, or shorten the access"
    message = _reach(raw, context, buffer.address, buffer.size, buffer.name)
    return context.describe(raw, message, *notes, fix=fix)


def operand_overlap(raw: RawFinding, context: Context) -> Finding:
    pc = raw.site.pc
    source = context.index.operand(pc, raw.operand).name
    shared = context.bytes_at_fault(raw)
    mnemonic = context.index.mnemonic(pc)
    fix = "write to another buffer, or make source and destination coincide exactly in each repeat"
    if raw.reason == Reason.ACROSS_REPEATS:
        message = f"a repeat of {mnemonic} reads {shared} through {source} after an earlier one"
        message += " wrote it"
    elif raw.reason == Reason.WITHIN_REPEAT:
        message = f"dst and {source} of {mnemonic} overlap in {shared}, but do not coincide"
    else:
        message = f"dst and {source} of {mnemonic} overlap in {shared}"
        fix = f"write to another buffer: {mnemonic} cannot work in place"
    return context.describe(raw, message, fix=fix)
