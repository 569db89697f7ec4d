"""Where an element lies in a buffer: row-major (`nd`), or in fractals (`zz`, `zn`, `nz`).

A fractal layout applies to the last two dims, padded to whole fractals; any dims before them
count whole matrices. Offsets are in elements. Indices and offsets may be NumPy arrays.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeVar

from .binary import Layout
from .elements import ElementType
from .machine import Memory

LAYOUTS: tuple[Layout, ...] = ("nd", "zz", "zn", "nz")
DEFAULT_LAYOUTS: dict[Memory, Layout] = {Memory.L0A: "zz", Memory.L0B: "zn", Memory.L0C: "nz"}

Position = TypeVar("Position", bound=Any)  # an int, or an array of them


def fractal_shape(
    layout: Layout, element: ElementType, memory: Memory | None = None
) -> tuple[int, int]:
    """The rows and columns of one fractal."""
    if layout == "zn":
        return element.per_datablock, 16
    return 16, 16 if layout == "nz" and memory == Memory.L0C else element.per_datablock


def padded_shape(
    layout: Layout, element: ElementType, shape: Sequence[int], memory: Memory | None = None
) -> tuple[int, ...]:
    if layout == "nd":
        return tuple(shape)
    *outer, rows, columns = shape
    height, width = fractal_shape(layout, element, memory)
    return (*outer, rows + -rows % height, columns + -columns % width)


def padded_size(
    layout: Layout, element: ElementType, shape: Sequence[int], memory: Memory | None = None
) -> int:
    """In bytes."""
    return element.bytes_of(math.prod(padded_shape(layout, element, shape, memory)))


def buffer_size(layout: Layout, element: ElementType, shape: Sequence[int], memory: Memory) -> int:
    """The space that a buffer takes: whole 32-byte datablocks."""
    size = padded_size(layout, element, shape, memory)
    return size + -size % 32


def element_offset(
    layout: Layout,
    element: ElementType,
    shape: Sequence[int],
    index: Sequence[Position],
    memory: Memory | None = None,
) -> Position:
    """The offset of the element at `index`, which has one entry for each dim."""
    offset: Any = 0
    for axis, step, count in _digits(layout, element, shape, memory):
        offset = offset * count + index[axis] // step % count
    result: Position = offset
    return result


def element_index(
    layout: Layout,
    element: ElementType,
    shape: Sequence[int],
    offset: Position,
    memory: Memory | None = None,
) -> tuple[Position, ...]:
    """The inverse of `element_offset`. An offset in the padding gives an index past `shape`."""
    index: list[Any] = [0] * len(shape)
    outermost, *inner = _digits(layout, element, shape, memory)
    for axis, step, count in reversed(inner):
        index[axis] = index[axis] + offset % count * step
        offset = offset // count
    axis, step, _ = outermost
    index[axis] = index[axis] + offset * step
    return tuple(index)


@lru_cache(maxsize=256)
def axis_strides(
    layout: Layout, element: ElementType, shape: tuple[int, ...], memory: Memory | None = None
) -> list[tuple[int, int, int]]:
    """For each dim, (size, between, within): index i is `i // size * between + i % size * within`
    elements along. `size` is the fractal's, and 1 for a dim outside the fractals."""
    strides: dict[tuple[int, int], int] = {}
    stride = 1
    for axis, step, count in reversed(_digits(layout, element, shape, memory)):
        strides[axis, step] = stride
        stride *= count
    sizes = [max(step for own, step in strides if own == axis) for axis in range(len(shape))]
    return [(size, strides[axis, size], strides[axis, 1]) for axis, size in enumerate(sizes)]


def _digits(
    layout: Layout, element: ElementType, shape: Sequence[int], memory: Memory | None
) -> list[tuple[int, int, int]]:
    """An offset as a mixed-radix number, outermost digit first: (axis, step along it, radix)."""
    padded = padded_shape(layout, element, shape, memory)
    plain = [(axis, 1, size) for axis, size in enumerate(padded)]
    if layout == "nd":
        return plain
    row, column = len(shape) - 2, len(shape) - 1
    height, width = fractal_shape(layout, element, memory)
    between = [(row, height, padded[row] // height), (column, width, padded[column] // width)]
    within = [(row, 1, height), (column, 1, width)]
    # The first letter is the order between fractals and the second the order within one:
    # z goes along rows, and n down columns.
    if layout[0] == "n":
        between.reverse()
    if layout[1] == "n":
        within.reverse()
    return [*plain[:-2], *between, *within]
