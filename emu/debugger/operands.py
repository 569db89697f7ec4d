"""From the addresses that an instruction touches to the elements of a buffer or tensor."""

import math

import numpy as np

from ..engine.resolved import NOWHERE, Resolved
from ..isa.elements import U8
from ..isa.instruction import Access, Cost
from ..isa.machine import Memory, memory_of
from ..launch import Array
from .arrays import Selection
from .errors import DebuggerError
from .pitches import packed, pitch_in
from .snapshot import Snapshot


def next_data_instruction(snapshot: Snapshot) -> Snapshot:
    costs = (Cost.PATH, Cost.VECTOR, Cost.MERGE, Cost.CUBE)
    return _next(snapshot, snapshot.pcs_costing(*costs), "vector, copy or cube instruction")


def next_mmad(snapshot: Snapshot) -> Snapshot:
    return _next(snapshot, snapshot.pcs_costing(Cost.CUBE), "mmad")


def _next(snapshot: Snapshot, pcs: list[int], what: str) -> Snapshot:
    found = next(snapshot.upcoming(pcs), None)
    if found is None:
        raise DebuggerError(f"core {snapshot.core} dispatches no {what} from here on")
    return found


def resolved_at(snapshot: Snapshot) -> Resolved:
    if snapshot.resolved is None:
        mnemonic, line = snapshot.index.mnemonic(snapshot.pc), snapshot.index.line_name(snapshot.pc)
        raise DebuggerError(f"an operand of {mnemonic} on {line} is out of its range")
    return snapshot.resolved


def array_of(snapshot: Snapshot, operand: str) -> Selection:
    """The whole buffer or tensor that an address operand points into, with the pitches that its
    matrices have when the instruction has run. Outside any, it is the memory itself."""
    instruction, addresses = resolved_at(snapshot), snapshot.launch.addresses
    address = instruction.values[operand]
    named = snapshot.index.named_buffer(snapshot.pc, instruction.positions[operand])
    array = addresses.tensor_at(address) or addresses.buffer_at(address, named)
    if array is None and named is not None:
        array = snapshot.launch.kernel.buffers[named]
    if array is None:
        memory = memory_of(address) or Memory.UB
        is_written = Access.WRITE in instruction.row.operand(operand).access
        element = instruction.suffixes[0 if is_written else -1] if instruction.suffixes else U8
        count = snapshot.extent(memory.base) * 8 // element.bits
        return Selection.row_major(memory.name, memory.base, element, [count])
    whole = snapshot.expressions.array(array.name)
    if instruction.row.cost is Cost.CUBE or Access.WRITE in instruction.row.operand(operand).access:
        return packed(whole, lambda start: pitch_in(instruction, start))
    return snapshot.as_written(whole)


def flat_indices(array: Selection, addresses: Array) -> Array:
    """For each address, the place of its element in the array's row-major order, or NOWHERE."""
    offsets, count = (addresses - array.address) * 8 // array.element.bits, math.prod(array.shape)
    if array.layout == "nd":
        return np.where((offsets >= 0) & (offsets < count), offsets, NOWHERE)
    held = np.flatnonzero(~array.absent())
    stored = array.offsets().ravel()[held]
    table = np.full(stored.max(initial=0) + 2, NOWHERE)
    table[stored] = held
    return np.asarray(table[np.where((offsets >= 0) & (offsets < len(table)), offsets, -1)])
