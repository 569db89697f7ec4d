"""Buffers and tensors as logical arrays: which bytes a slice of one is, and what they hold."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.inspection import Bytes, is_undefined, is_unfinished
from ..isa import layouts
from ..isa.binary import Buffer, Layout
from ..isa.elements import S4, S8, ElementType
from ..isa.machine import Memory, memory_of
from ..launch import Array, dtype_of
from .errors import DebuggerError


class Axis(NamedTuple):
    """In every layout, an element's offset is a sum of one part for each of its indices."""

    indices: range
    stride: int = 0  # elements for each index, in a row-major array
    table: Array | None = None  # else the offset in elements, by index
    dropped: bool = False  # by an integer index

    def bounds(self) -> tuple[int, int]:
        ends = (self.indices[0], self.indices[-1])
        offsets = [i * self.stride if self.table is None else int(self.table[i]) for i in ends]
        return min(offsets), max(offsets)

    def offsets(self) -> Array:
        indices = np.arange(self.indices.start, self.indices.stop, self.indices.step)
        return indices * self.stride if self.table is None else self.table[indices]


class Contents(NamedTuple):
    """Arrays of one shape."""

    values: Array
    undefined: Array
    unfinished: Array  # an instruction that has been dispatched is still to write it

    def masked(self) -> Any:
        return np.ma.masked_array(self.values, self.undefined)


class Pitch(NamedTuple):
    size: int
    pc: int  # of the instruction that says so


class Packing(NamedTuple):
    """Where a buffer's elements lie when its matrices are packed more tightly than declared."""

    offsets: Array  # in elements, with the buffer's whole shape
    absent: Array  # where a matrix has no such row or column at its pitch
    pitches: tuple[Pitch, ...]


class Selection(NamedTuple):
    """A buffer or tensor, or part of one."""

    name: str
    address: int
    element: ElementType
    axes: tuple[Axis, ...]
    layout: str = "nd"
    packing: Packing | None = None

    @classmethod
    def row_major(
        cls, name: str, address: int, element: ElementType, shape: Sequence[int]
    ) -> "Selection":
        strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
        return cls(name, address, element, tuple(map(Axis, map(range, shape), strides)))

    @classmethod
    def of_buffer(cls, buffer: Buffer, raw: bool = False) -> "Selection":
        """`raw` gives a fractal layout as it is stored: [..., fractal, line, element]."""
        name, memory, element, shape, layout = buffer[:5]
        if layout == "nd":
            return cls.row_major(name, buffer.address, element, shape)
        if raw:
            rows, columns = layouts.fractal_shape(layout, element, memory)
            fractal = (columns, rows) if layout == "zn" else (rows, columns)
            padded = layouts.padded_shape(layout, element, shape, memory)
            stored = (*shape[:-2], math.prod(padded[-2:]) // math.prod(fractal), *fractal)
            return cls.row_major(name, buffer.address, element, stored)._replace(layout="raw")
        return cls.in_fractals(name, buffer.address, element, shape, layout)

    @classmethod
    def in_fractals(
        cls, name: str, address: int, element: ElementType, shape: Sequence[int], layout: Layout
    ) -> "Selection":
        axes, memory = [], memory_of(address)
        for axis, size in enumerate(shape):
            index: list[Any] = [np.arange(size) if i == axis else 0 for i in range(len(shape))]
            table = layouts.element_offset(layout, element, shape, index, memory)
            axes.append(Axis(range(size), table=table))
        return cls(name, address, element, tuple(axes), layout)

    @property
    def memory(self) -> Memory | None:
        return memory_of(self.address)

    @property
    def kept(self) -> list[Axis]:
        return [axis for axis in self.axes if not axis.dropped]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.indices) for axis in self.kept)

    @property
    def span(self) -> range:
        """The addresses from its first byte to its last."""
        if 0 in self.shape:
            return range(self.address, self.address)
        if self.packing:
            offsets = self.offsets()
            first, last = int(offsets.min()), int(offsets.max())
        else:
            bounds = [axis.bounds() for axis in self.axes]
            first, last = (sum(pair[end] for pair in bounds) for end in (0, 1))
        start = first * self.element.bits // 8
        return range(self.address + start, self.address + self.element.bytes_of(last + 1))

    def offsets(self) -> Array:
        """Of each element from the start of the array, in elements."""
        if self.packing:
            return self._selected(self.packing.offsets)
        offsets = sum(np.ix_(*(axis.offsets() for axis in self.axes)), np.array(0))
        return np.reshape(offsets, self.shape)

    def addresses(self) -> Array:
        """Of each element's first byte."""
        return np.asarray(self.address + self.offsets() * self.element.bits // 8)

    def absent(self) -> Array:
        """Where the buffer declares an element that the tile in it does not have."""
        return self._selected(self.packing.absent) if self.packing else np.zeros(self.shape, bool)

    def _selected(self, whole: Array) -> Array:
        return np.reshape(whole[np.ix_(*(axis.indices for axis in self.axes))], self.shape)

    def sliced(self, items: Sequence[int | slice]) -> "Selection":
        """Indexes it as NumPy would."""
        if len(items) > len(self.shape):
            raise DebuggerError(f"too many indices: {self.name} has the shape {list(self.shape)}")
        axes = list(self.axes)
        free = [number for number, axis in enumerate(axes) if not axis.dropped]
        for number, item in zip(free, items, strict=False):
            indices = axes[number].indices
            if isinstance(item, slice):
                if item.step == 0:
                    raise DebuggerError("the step of a slice cannot be zero")
                axes[number] = axes[number]._replace(indices=indices[item])
            elif -len(indices) <= item < len(indices):
                chosen = range(indices[item], indices[item] + 1)
                axes[number] = axes[number]._replace(indices=chosen, dropped=True)
            else:
                raise DebuggerError(
                    f"index {item} is outside axis {number} of {self.name}, "
                    f"which has {len(indices)} elements"
                )
        return self._replace(axes=tuple(axes))

    def contents(self, span: Bytes) -> Contents:
        """The selected elements, from the bytes of the whole span."""
        data, marks, element = span.data, span.marks, self.element
        if element == S4:
            nibbles = np.stack([data << 4, data], axis=-1).view(np.int8) >> 4
            data, marks, element = nibbles.ravel(), np.repeat(marks, 2), S8
        values = np.ascontiguousarray(self._bytes_in(data)).view(dtype_of(element))
        marks = np.bitwise_or.reduce(self._bytes_in(marks), axis=-1)
        undefined = is_undefined(marks) | self.absent() if self.packing else is_undefined(marks)
        return Contents(values.reshape(self.shape), undefined, is_unfinished(marks))

    def mask(self) -> bytes | None:
        """For each byte of the span, whether it is selected; None if all are."""
        if self._fills_span():
            return None
        mask = np.zeros(len(self.span), np.uint8)
        mask.reshape(-1, self.element.size)[self._positions() // self.element.per_byte] = 1
        return mask.tobytes()

    def _fills_span(self) -> bool:
        return not self.packing and math.prod(self.shape) * self.element.bits == 8 * len(self.span)

    def _positions(self) -> Array:
        """Of each element within the span."""
        before = 8 * (self.span.start - self.address) // self.element.bits
        return np.asarray(self.offsets() - before)

    def _bytes_in(self, span: Array) -> Array:
        """The selected part of the span's bytes, with one more axis for those of an element."""
        in_order = self.layout in ("nd", "raw") and all(a.indices.step > 0 for a in self.axes)
        if 0 in self.shape or (in_order and self._fills_span()):
            return span.reshape(*self.shape, self.element.size)
        return span.reshape(-1, self.element.size)[self._positions()]
