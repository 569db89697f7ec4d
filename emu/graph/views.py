"""Buffers in GM, and strided views of them. Reshaping or transposing a view moves no data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..launch.tensors import Array, Shape
from .network import DType


@dataclass(eq=False)
class Buffer:
    """A part of the arena, or a constant, which has `data` and an allocation of its own."""

    name: str
    dtype: DType
    size: int
    data: Array | None = None

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclass(frozen=True)
class View:
    """Strides and the offset count elements. No stride is negative."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def new(cls, name: str, dtype: DType, shape: Shape, order: Sequence[int] = ()) -> Self:
        """A view of all of a new buffer. `order` lists the axes from the outermost in memory."""
        strides, size = [0] * len(shape), 1
        for axis in reversed(order or range(len(shape))):
            strides[axis] = size
            size *= shape[axis]
        return cls(Buffer(name, dtype, size), shape, tuple(strides))

    @classmethod
    def of(cls, name: str, array: Array, order: Sequence[int] = ()) -> Self:
        """A constant."""
        view = cls.new(name, array.dtype, array.shape, order)
        view.buffer.data = np.ascontiguousarray(array.transpose(order) if order else array)
        view.buffer.data = view.buffer.data.reshape(-1)
        return view

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """The elements from its first to its last."""
        return 1 + sum((size - 1) * stride for size, stride in self._axes())

    @property
    def order(self) -> list[int]:
        """The axes from the outermost in memory."""
        return sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])

    @property
    def is_dense(self) -> bool:
        """Whether it is row-major, with no gaps."""
        flat = self.reshaped((self.size,))
        return flat is not None and flat.is_unit(0)

    def is_unit(self, axis: int) -> bool:
        """Whether the elements along this axis are neighbours in memory."""
        return self.shape[axis] == 1 or self.strides[axis] == 1

    def pick(self, span: Array) -> Array:
        """Its elements, out of the flat array that starts at its first."""
        strides = [stride * span.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(span, self.shape, strides, writeable=False)

    def transposed(self, axes: Sequence[int]) -> Self:
        shape, strides = (tuple(row[axis] for axis in axes) for row in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def swapped(self) -> Self:
        """With the last two axes exchanged."""
        return self.transposed([*range(len(self.shape) - 2), -1, -2])

    def sliced(self, axis: int, start: int, count: int, step: int = 1) -> Self:
        shape, strides = list(self.shape), list(self.strides)
        shape[axis], strides[axis] = count, strides[axis] * step
        offset = self.offset + start * self.strides[axis]
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=offset)

    def broadcast(self, shape: Shape, keep: int = 0) -> Self:
        """The last `keep` axes keep their strides, even if they have one element."""
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise ValueError(f"{list(self.shape)} does not broadcast to {list(shape)}")
        own = [stride if size > 1 else 0 for size, stride in self._axes()]
        own[len(own) - keep :] = self.strides[len(own) - keep :]
        return replace(self, shape=shape, strides=(*[0] * (len(shape) - len(own)), *own))

    def reshaped(self, shape: Shape) -> Self | None:
        """None if no strides can give that shape."""
        (merged,) = merge_axes([self])
        runs, strides = merged._axes(), []
        left, stride = 1, 1  # of the run that is being cut into the new axes
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return replace(self, shape=shape, strides=tuple(reversed(strides)))

    def without(self, axes: Sequence[int]) -> Self:
        """Only the first element along each of these axes."""
        return self.transposed([axis for axis in range(len(self.shape)) if axis not in axes])

    def with_rank(self, rank: int) -> Self:
        """With axes of size 1 in front."""
        added = rank - len(self.shape)
        return replace(self, shape=(1,) * added + self.shape, strides=(0,) * added + self.strides)

    def with_row_stride(self) -> Self:
        """A lone row may have any stride, but instructions want one that is at least its length."""
        if self.shape[-2] > 1:
            return self
        return replace(self, strides=(*self.strides[:-2], self.shape[-1], self.strides[-1]))

    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.strides, strict=True))


def merge_axes(views: Sequence[View], keep: int = 0) -> list[View]:
    """Views of one shape with as few axes as they all allow. The last `keep` axes stay as they are,
    and may differ between the views."""
    count = len(views[0].shape) - keep
    sizes: list[int] = []
    strides: list[list[int]] = []  # for each merged axis, the stride of each view
    for axis, size in enumerate(views[0].shape[:count]):
        inner = [view.strides[axis] for view in views]
        if size == 1:
            continue
        if strides and strides[-1] == [stride * size for stride in inner]:
            sizes[-1], strides[-1] = sizes[-1] * size, inner
        else:
            sizes.append(size)
            strides.append(inner)
    return [
        replace(
            view,
            shape=(*sizes, *view.shape[count:]),
            strides=(*(row[index] for row in strides), *view.strides[count:]),
        )
        for index, view in enumerate(views)
    ]
