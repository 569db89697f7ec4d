"""Values and addresses as the debugger writes them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.prints import format_float
from ..isa import layouts
from ..isa.elements import ElementType
from ..isa.machine import STACK_BYTES, Memory, memory_of, tensor_address, tensor_index
from ..launch import Launch
from .arrays import Contents, Selection


def element_text(value: Any, element: ElementType) -> str:
    return format_float(float(value), element) if element.kind == "float" else str(int(value))


def marked_element(contents: Contents, element: ElementType, at: tuple[int, ...] = ()) -> str:
    text = "undefined" if contents.undefined[at] else element_text(contents.values[at], element)
    return text + " (a write is in flight)" * bool(contents.unfinished[at])


def indexed(name: str, index: Sequence[object]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def element_name(selection: Selection, at: Sequence[int] = ()) -> str:
    """The element at a position in the selection, by its index in the whole array."""
    positions = iter(at)
    index = [axis.indices[0 if axis.dropped else next(positions)] for axis in selection.axes]
    return indexed(selection.name, index)


def locate(launch: Launch, address: int) -> tuple[str, ElementType] | None:
    """The element of a buffer or tensor that lies at an address, and its type."""
    for name, memory, element, shape, layout, offset, size, _ in launch.kernel.buffers:
        count, extra = divmod(address - memory.base - offset, element.size)
        if 0 <= count * element.size < size:
            index = layouts.element_index(layout, element, shape, count, memory)
            return indexed(name, index) + f"+{extra}" * bool(extra), element
    if not 0 <= (number := tensor_index(address)) < len(launch.kernel.tensors):
        return None
    name, _, element, *_ = launch.kernel.tensors[number]
    shape = launch.shapes[name]
    count, extra = divmod(address - tensor_address(number), element.size)
    if 0 <= count < math.prod(shape):
        return indexed(name, np.unravel_index(count, shape)) + f"+{extra}" * bool(extra), element
    if (count, extra) == (math.prod(shape), 0):
        return f"the end of {name}", element
    distance = address - tensor_address(number)
    # A pointer that has left its tensor is still worth naming, but not any large number.
    return (f"{name}{distance:+} bytes", element) if abs(distance) < 1 << 32 else None


def address_name(launch: Launch, value: int) -> str:
    """What a value points to, or "" if it does not look like an address."""
    if found := locate(launch, value):
        return found[0]
    below_top = Memory.STACK.base + STACK_BYTES - value
    is_in_stack = memory_of(value) == Memory.STACK and 0 <= below_top <= STACK_BYTES
    return f"stack top-{below_top}".removesuffix("-0") if is_in_stack else ""


def register_text(launch: Launch, value: int) -> str:
    """Short: an address is given only by what it points to."""
    name = address_name(launch, value)
    return f"<{name}>" if name else str(value)
