"""What a launch finds on a device and leaves there: allocations, their defined bytes, and L2."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..host.resources import allocating
from ..isa.chip import Chip
from ..isa.integers import ceil_div
from .tensors import Array

_SPARE_BYTES = 8  # the core reads `defined` two bytes at a time
_UNWRITTEN = 0xFF


class Allocation:
    """A stretch of GM. The core updates its arrays in place; NpuAllocation describes them."""

    def __init__(self, size: int, line: int):
        self.size, self.line = size, line
        with allocating("the state of a tensor", size // 8):
            self.defined: Array = np.zeros(size // 8 + _SPARE_BYTES, np.uint8)
            self.l2_stamps: Array = np.zeros(size // line + 1, np.uint64)

    @cached_property
    def data(self) -> Array:
        """It is made at its first use, which timing-only launches never come to."""
        with allocating("a tensor", self.size):
            return np.full(self.size, _UNWRITTEN, np.uint8)

    @property
    def has_data(self) -> bool:
        return "data" in vars(self)

    def cropped(self, start: int, stop: int) -> "Allocation":
        """A copy of some bytes. `start` is a multiple of the line."""
        part = Allocation(stop - start, self.line)
        part.defined[:] = self.defined[start // 8 :][: len(part.defined)]
        part.l2_stamps[:] = self.l2_stamps[start // self.line :][: len(part.l2_stamps)]
        if self.has_data:
            part.data[:] = self.data[start:stop]
        return part


class Extent(NamedTuple):
    """The bytes of one tensor in its allocation."""

    allocation: Allocation
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def data(self) -> Array:
        return self.allocation.data[self.start : self.stop]

    @property
    def marks(self) -> Array:
        """The bytes of `defined` that hold its bits. The two at the ends may hold others too."""
        return self.allocation.defined[self.start // 8 : (self.stop + 7) // 8]

    def meets(self, other: "Extent") -> bool:
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return self.allocation is other.allocation and shared > 0

    def without(self, other: "Extent") -> list["Extent"]:
        if not self.meets(other):
            return [self]
        parts = self._replace(stop=other.start), self._replace(start=other.stop)
        return [part for part in parts if part.size > 0]

    def set_defined(self, defined: bool) -> None:
        if not self.size:
            return
        marks = self.marks
        before, after = self._foreign_bits()
        first, last = int(marks[0]) & before, int(marks[-1]) & after
        marks[:] = 0xFF if defined else 0
        marks[0] = int(marks[0]) & ~before | first
        marks[-1] = int(marks[-1]) & ~after | last

    def first_gap(self) -> range | None:
        """The first run of undefined bytes, counted from `start`."""
        if not self.size:
            return None
        marks = self.marks.copy()
        before, after = self._foreign_bits()
        marks[0] |= before
        marks[-1] |= after
        if marks.min() == 0xFF:
            return None
        skipped = int(np.argmax(marks != 0xFF))
        marks = marks[skipped:]
        # The gap ends in or before the next byte that has a bit set.
        length = int(np.argmax(np.append(marks[1:], 1) != 0)) + 2
        bits = np.append(np.unpackbits(marks[:length], bitorder="little"), 1)
        low = int(np.argmin(bits))
        high = low + int(np.argmax(bits[low:]))
        origin = 8 * skipped - self.start % 8
        return range(origin + low, origin + high)

    def evict(self) -> None:
        """Takes its lines out of L2, as a copy from the host to HBM does."""
        line = self.allocation.line
        self.allocation.l2_stamps[self.start // line : ceil_div(self.stop, line)] = 0

    def _foreign_bits(self) -> tuple[int, int]:
        """The bits of the first and of the last byte of `marks` that belong to its neighbours."""
        return (1 << self.start % 8) - 1, 0xFF00 >> -self.stop % 8 & 0xFF


class L2:
    """The part of L2's state that belongs to no allocation; see NpuL2."""

    def __init__(self, chip: Chip):
        self.fills = 0
        self.dirty: Array = np.zeros(chip.l2.size // chip.l2.line, np.uint8)

    def clear(self) -> None:
        self.fills += len(self.dirty)  # which makes every stamp too old
        self.dirty[:] = 0


@dataclass
class DeviceState:
    """All that one launch can see of its device."""

    l2: L2
    extents: Mapping[str, Extent]  # of every tensor of the kernel
    code_cached: bool  # the I-caches still hold the kernel

    @classmethod
    def empty(cls, chip: Chip, sizes: Mapping[str, int]) -> Self:
        extents = {
            name: Extent(Allocation(size, chip.l2.line), 0, size) for name, size in sizes.items()
        }
        return cls(L2(chip), extents, code_cached=False)

    def snapshot(self) -> "DeviceState":
        """A copy that holds just the lines of its tensors, however large their allocations are."""
        extents = {}
        for whole, names in self._clusters():
            part = whole.allocation.cropped(whole.start, whole.stop)
            for name in names:
                _, start, stop = self.extents[name]
                extents[name] = Extent(part, start - whole.start, stop - whole.start)
        return DeviceState(copy.deepcopy(self.l2), extents, self.code_cached)

    def l2_restorer(self) -> Callable[[], None]:
        """A function that puts L2 back as it is now. `fills` changes only when a machine closes."""
        arrays = [self.l2.dirty, *(e.allocation.l2_stamps for e in self.extents.values())]
        saved = [(array, array.copy()) for array in {id(a): a for a in arrays}.values()]

        def restore() -> None:
            for array, before in saved:
                array[:] = before

        return restore

    def _clusters(self) -> Iterator[tuple[Extent, list[str]]]:
        """The tensors in groups that share no line, each with the extent that covers it."""
        for allocation in dict.fromkeys(extent.allocation for extent in self.extents.values()):
            inside = [n for n, extent in self.extents.items() if extent.allocation is allocation]
            clusters: list[tuple[Extent, list[str]]] = []
            for name in sorted(inside, key=lambda name: self.extents[name].start):
                _, start, stop = self.extents[name]
                start -= start % allocation.line
                names = [name]
                if clusters and start < clusters[-1][0].stop:
                    last, earlier = clusters.pop()
                    start, stop, names = last.start, max(stop, last.stop), [*earlier, name]
                clusters.append((Extent(allocation, start, stop), names))
            yield from clusters
