"""From an address to the tensor or buffer that holds it, and to a name such as `xs[1, 0:64]`."""

import math
from collections.abc import Mapping, Sequence

from ..isa import layouts
from ..isa.binary import Buffer, Kernel, Tensor
from ..isa.elements import ElementType
from ..isa.machine import STACK_BYTES, Memory, memory_of, tensor_address, tensor_index

# A pointer that has left its tensor is still worth naming, but not any large number.
_FARTHEST_NAMED = 1 << 32


def memory_name(memory: Memory) -> str:
    return "the stack" if memory == Memory.STACK else memory.name


def indexed(name: str, index: Sequence[object]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


class AddressMap:
    """The tensors and buffers of one kernel, with the shapes that a launch gives its tensors."""

    def __init__(self, kernel: Kernel, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._kernel, self._shapes = kernel, shapes

    def shape(self, array: Tensor | Buffer) -> tuple[int, ...]:
        return array.shape if isinstance(array, Buffer) else self._shapes[array.name]

    def size(self, array: Tensor | Buffer) -> int:
        """In bytes. A buffer's includes its padding."""
        if isinstance(array, Buffer):
            return array.size
        return math.prod(self.shape(array)) * array.element.size

    def tensor_at(self, address: int) -> Tensor | None:
        """The tensor in whose window the address lies, even if that is past its end."""
        index = tensor_index(address)
        return self._kernel.tensors[index] if 0 <= index < len(self._kernel.tensors) else None

    def buffer_at(self, address: int, preferred: int | None = None) -> Buffer | None:
        """The buffer around an address. Of overlapping ones, that with the index `preferred`."""
        buffers = self._kernel.buffers
        if preferred is not None:
            buffers = [buffers[preferred], *buffers]
        return next((b for b in buffers if 0 <= address - b.address < b.size), None)

    def name_bytes(self, address: int, length: int, preferred: int | None = None) -> str:
        """The elements that these bytes hold, such as `xs[1, 0:64]`."""
        length = max(length, 1)
        if (tensor := self.tensor_at(address)) and self.size(tensor):
            first = address - tensor_address(tensor_index(address))
            return self._name_range(tensor, first, first + length - 1)
        if buffer := self.buffer_at(address, preferred):
            first = address - buffer.address
            return self._name_range(buffer, first, min(first + length, buffer.size) - 1)
        memory = memory_of(address)
        if memory is None or memory == Memory.GM:
            return f"address {address:#x}"
        first = address - memory.base
        return f"bytes {first}:{first + length} of {memory_name(memory)}"

    def locate(self, address: int) -> tuple[str, ElementType] | None:
        """The element that a pointer points to, such as `xs[1, 3]+1`, and its type."""
        if buffer := self.buffer_at(address):
            return self._name_byte(buffer, address - buffer.address), buffer.element
        if not (tensor := self.tensor_at(address)):
            return None
        offset = address - tensor_address(tensor_index(address))
        if 0 <= offset < self.size(tensor):
            return self._name_byte(tensor, offset), tensor.element
        if offset == self.size(tensor):
            return f"the end of {tensor.name}", tensor.element
        if abs(offset) < _FARTHEST_NAMED:
            return f"{tensor.name}{offset:+} bytes", tensor.element
        return None

    def name_pointer(self, value: int) -> str:
        """What a value points to, or "" if it does not look like an address."""
        if found := self.locate(value):
            return found[0]
        depth = Memory.STACK.base + STACK_BYTES - value
        if memory_of(value) != Memory.STACK or not 0 <= depth <= STACK_BYTES:
            return ""
        return f"stack top-{depth}" if depth else "stack top"

    def _index(
        self, array: Tensor | Buffer, offset: int, last_in_byte: bool = False
    ) -> Sequence[int]:
        """The index of the element at the byte `offset`. A byte of s4 has two."""
        bit = 8 * offset + 7 if last_in_byte else 8 * offset
        shape, count = self.shape(array), bit // array.element.bits
        if not shape or not math.prod(shape):
            return ()
        if isinstance(array, Buffer):
            return layouts.element_index(array.layout, array.element, shape, count, array.memory)
        return layouts.element_index("nd", array.element, shape, count)

    def _name_byte(self, array: Tensor | Buffer, offset: int) -> str:
        element = indexed(array.name, self._index(array, offset))
        extra = offset % array.element.size
        return f"{element}+{extra}" if extra else element

    def _name_range(self, array: Tensor | Buffer, first: int, last: int) -> str:
        low, high = self._index(array, first), self._index(array, last, last_in_byte=True)
        if low == high:
            return indexed(array.name, low)
        if low[:-1] == high[:-1]:
            return indexed(array.name, [*low[:-1], f"{low[-1]}:{high[-1] + 1}"])
        return f"{indexed(array.name, low)} to {indexed(array.name, high)}"
