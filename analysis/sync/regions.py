"""Which bytes an address operand may touch in each context, and whether two such sets can meet."""

import math
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ...isa.binary import Buffer, Kernel
from ...isa.instruction import Operand
from ...isa.machine import (
    MAX_MEMORY_BYTES,
    TENSOR_SHIFT,
    Memory,
    memory_of,
    tensor_address,
    tensor_index,
)
from ..dataflow import Loop
from .contexts import Contexts
from .extents import Span
from .graph import Graph
from .symbolic import (
    Atom,
    Number,
    Op,
    atoms,
    bounds,
    constant_of,
    home_of,
    is_at_most,
    polynomial,
    terms_of,
)
from .values import Values

Range = tuple[int, int]
_TENSOR_REACH = 1 << (TENSOR_SHIFT - 1)
_ANYWHERE: Range = (0, 1 << 62)


class Doubt(Enum):
    """Why a region may be much larger than what is really touched."""

    NONE = auto()
    OFFSET = auto()  # somewhere in a buffer
    TENSOR = auto()  # somewhere in a tensor
    POINTER = auto()  # not even the buffer or tensor is known


class Region(NamedTuple):
    """With a period, only the first `width` bytes of each period from `low` are touched."""

    low: int
    high: int
    starts_at_low: bool = False
    is_bounded: bool = False  # `high` comes from the operands, and not from the buffer's end
    period: int = 0
    width: int = 0
    is_some_slot: bool = False  # it starts at one of a few places

    def meets(self, other: "Region") -> bool:
        if self.high <= other.low or other.high <= self.low:
            return False
        period = math.gcd(self.period, other.period)
        if not period or not (self.width and other.width):
            return True
        distance = (other.low - self.low) % period
        return not self.width <= distance <= period - other.width

    def surely_meets(self, other: "Region") -> bool:
        """For two that may meet: whether they visibly do, at least at their largest."""
        first, second = sorted((self, other))
        if first.starts_at_low and second.starts_at_low:
            return first.is_bounded or first.low == second.low
        if all(each.starts_at_low or each.is_some_slot for each in (self, other)):
            return True
        return any(
            whole.starts_at_low and whole.width >= whole.high - whole.low
            for whole, part in ((self, other), (other, self))
            if whole.low <= part.low and part.high <= whole.high
        )


class Footprint(NamedTuple):
    """Of one address operand. The address is a constant, plus `slot`, plus `rest`."""

    regions: list[list[Region]]  # for each context
    starts: list[int]  # for each context, all but `rest`
    slot: Number  # what the contexts give
    rest: Number
    span: Span | None
    doubt: Doubt


class Locator:
    def __init__(self, kernel: Kernel, graph: Graph, values: Values, contexts: Contexts) -> None:
        self._kernel, self._graph, self._values, self._contexts = kernel, graph, values, contexts
        self._origins: dict[Atom, frozenset[Range]] = {}

    def homes(self, operand: Operand, named: int | None, address: Number) -> list[Range]:
        """The buffers or tensors that an address was taken from, or else its whole memories."""
        if named is None and isinstance(address, int) and address >= tensor_address(0):
            return [_window_of(address)]
        found = self._origins_of(address) if named is None else {self._buffer_range(named)}
        if found and _ANYWHERE not in found:
            return sorted(found)
        if isinstance(address, int) and (memory := memory_of(address)):
            return [_window(memory)]
        return [_window(memory) for memory in operand.memories]

    def footprint(
        self, at: int, address: Number, span: Span | None, homes: list[Range], is_named: bool
    ) -> Footprint:
        if isinstance(address, int) and len(homes) == 1 and (size := _constant_size(span)):
            (first, end), (length, period, width) = homes[0], size
            if first <= address < address + length <= end:
                count = len(self._contexts.at[at])
                region = Region(address, address + length, True, True, period, width)
                return Footprint([[region]] * count, [address] * count, 0, 0, span, Doubt.NONE)
        starts, slot, rest = self._split(at, address)
        (least, most), reach = bounds(rest), reach_of(span)
        is_exact = least == most
        period, width = pattern_of(span) if is_exact else (0, 0)
        buffer = self._buffer_with(homes[0]) if len(homes) == 1 else None
        is_loose = not buffer or max(starts) + most + reach > homes[0][1] or least == -math.inf
        slots = {}
        is_certain = is_exact and _is_constant(span)
        if buffer and is_loose and not is_certain and not _varies_with(span, slot):
            slots = _slots(buffer, sorted(set(starts)), is_exact)
        is_visible = most - least < MAX_MEMORY_BYTES and all(len(m) == 1 for m in terms_of(rest))
        is_some_slot = not is_exact and self._contexts.crowded.issuperset(atoms(rest))
        if buffer and buffer.size and not is_exact and _counts_slots(buffer, rest):
            is_some_slot = True
        by_start = {}
        for start in set(starts):
            low, high = start + least, start + most + reach
            limits = [slots[start]] if slots else homes
            if is_visible and not (is_named or slots) and homes[0][0] < tensor_address(0) // 2:
                limits = [self._around(int(low), int(start + most), _is_constant(span))]
            by_start[start] = [
                Region(int(max(low, first)), int(min(high, end)), is_exact and low >= first,
                       reach < math.inf, period, width if low >= first else 0, is_some_slot)
                for first, end in limits
                if max(low, first) < min(high, end)
            ]  # fmt: skip
        doubt = self._doubt(homes, is_exact, reach < math.inf or bool(slots))
        return Footprint([by_start[start] for start in starts], starts, slot, rest, span, doubt)

    def _around(self, first: int, last: int, has_known_size: bool) -> Range:
        """For a pointer that is seen to move over these addresses, even from buffer to buffer."""
        ranges = map(self._buffer_range, range(len(self._kernel.buffers)))
        met = [(low, high) for low, high in ranges if low <= last and first < high]
        low, high = min((low for low, _ in met), default=0), max((h for _, h in met), default=0)
        if has_known_size or not low <= first <= last < high:
            return _window_of(first)[0], _window_of(last)[1]
        return low, high

    def _doubt(self, homes: list[Range], is_exact: bool, is_bounded: bool) -> Doubt:
        if is_exact and is_bounded:
            return Doubt.NONE
        if all(map(self._buffer_with, homes)):
            return Doubt.OFFSET
        in_one = all(
            tensor_index(first) >= 0 and tensor_index(first) == tensor_index(end - 1)
            for first, end in homes
        )
        return Doubt.TENSOR if in_one else Doubt.POINTER

    def _split(self, at: int, address: Number) -> tuple[list[int], Number, Number]:
        contexts, starts = (
            self._contexts.at[at],
            [constant_of(address)] * len(self._contexts.at[at]),
        )
        known, unknown = {}, {}
        for monomial, factor in terms_of(address).items():
            if any(atom.op is Op.BUFFER for atom in monomial):
                continue
            term = polynomial({monomial: factor})
            parts = [
                part for each in contexts if (part := self._contexts.value(term, each)) is not None
            ]
            if len(parts) < len(contexts):
                unknown[monomial] = factor
            else:
                known[monomial] = factor
                starts = [start + part for start, part in zip(starts, parts, strict=True)]
        return starts, polynomial(known), polynomial(unknown)

    def _buffer_range(self, index: int) -> Range:
        buffer = self._kernel.buffers[index]
        return buffer.address, buffer.address + buffer.size

    def _buffer_with(self, extent: Range) -> Buffer | None:
        buffers = self._kernel.buffers
        return next((b for b in buffers if (b.address, b.address + b.size) == extent), None)

    # ---- Where a pointer comes from

    def _origins_of(self, number: Number) -> frozenset[Range]:
        new = [atom for atom in atoms(number) if atom not in self._origins]
        if new:
            self._trace(new)
        return self._known_origins(number)

    def _known_origins(self, number: Number) -> frozenset[Range]:
        found = frozenset[Range]().union(*(self._origins[atom] for atom in atoms(number)))
        constant = constant_of(number)
        is_based = memory_of(constant) in (Memory.GM, Memory.STACK)
        if is_based and (constant < tensor_address(len(self._kernel.tensors) + 1)):
            return found | {_window_of(constant)}
        return found

    def _trace(self, waiting: list[Atom]) -> None:
        """A choice among pointers points where any does; with an unknown among them, anywhere."""
        choices: dict[Atom, list[Number]] = {}
        while waiting:
            atom = waiting.pop()
            if atom in self._origins:
                continue
            buffer = self._values.buffer_of.get(atom)
            self._origins[atom] = frozenset([] if buffer is None else [self._buffer_range(buffer)])
            if atom.op in (Op.MIN, Op.MAX):
                choices[atom] = list(atom.operands)
            elif atom.op is Op.MERGED:
                edges = self._graph.nodes[atom.home].predecessors
                choices[atom] = [self._values.incoming(atom, edge) for edge in edges]
            waiting += (each for choice in choices.get(atom, ()) for each in atoms(choice))
        for doubting in (False, True):
            changed = True
            while changed:
                changed = False
                for atom, numbers in choices.items():
                    each = [self._known_origins(number) for number in numbers if number != 0]
                    found = self._origins[atom].union(*each)
                    if doubting and found and not all(each):
                        found |= {_ANYWHERE}
                    changed |= found != self._origins[atom]
                    self._origins[atom] = found


def _counts_slots(buffer: Buffer, offset: Number) -> bool:
    """Whether an offset moves by whole slots, with the passes of loops that end within them."""
    count = slot_count(buffer)
    is_counted = all(atom.op is Op.PASSES and atom.bounds[1] < count for atom in atoms(offset))
    steps = terms_of(offset).values()
    return count > 1 and is_counted and all(step * count % buffer.size == 0 for step in steps)


def _window(memory: Memory) -> Range:
    if memory is Memory.GM:
        return tensor_address(0) - _TENSOR_REACH, _ANYWHERE[1]
    return memory.base, memory.base + MAX_MEMORY_BYTES


def _window_of(address: int) -> Range:
    """The tensor or the memory that holds an address."""
    if address < _TENSOR_REACH:
        memory = memory_of(address)
        return _window(memory) if memory else _ANYWHERE
    first = tensor_address(tensor_index(address))
    return first, first + _TENSOR_REACH


def _numbers(span: Span) -> Iterator[Number]:
    yield span.length
    for axis in span.axes:
        yield from axis


def _is_constant(span: Span | None) -> bool:
    return span is not None and all(isinstance(each, int) for each in _numbers(span))


@lru_cache(maxsize=256)
def _constant_size(span: Span | None) -> tuple[int, int, int] | None:
    """The reach, period and width, for the commonest case in long kernels."""
    return (int(reach_of(span)), *pattern_of(span)) if _is_constant(span) else None


def _varies_with(span: Span | None, slot: Number) -> bool:
    """Whether a length is made from the index, as in "from row i to the end"."""
    used = {atom for each in (_numbers(span) if span else ()) for atom in atoms(each)}
    return not used.isdisjoint(atoms(slot))


def reach_of(span: Span | None) -> float:
    """How far from the address the last byte can end. A negative operand would be a fault."""
    if span is None:
        return math.inf
    reach = bounds(span.length)[1]
    for count, stride in span.axes:
        more, step = bounds(count)[1] - 1, bounds(stride)[1]
        if more < 0 or reach <= 0:
            return 0
        if more and step > 0:
            reach += more * step
    return max(reach, 0)


def pattern_of(span: Span | None) -> tuple[int, int]:
    """A region's period and width. A period of 0 is one run, and a width of 0 is unknown."""
    if not span or not 0 < reach_of(span) < math.inf:
        return 0, 0
    width = int(bounds(span.length)[1])
    axes = [(count, stride) for count, stride in span.axes if bounds(count)[1] > 1 and stride != 0]
    for index, (count, _) in enumerate(axes):
        strides = [stride for _, stride in axes[index:] if isinstance(stride, int)]
        if len(strides) < len(axes) - index:
            return 0, int(reach_of(span))
        if math.gcd(*strides) > width:
            return math.gcd(*strides), width
        width += int(bounds(count)[1] - 1) * max(strides[0], 0)
    return 0, width


def _slots(buffer: Buffer, starts: list[int], is_exact: bool) -> dict[int, Range]:
    """The slot in which each of these addresses lies, if they take turns in a buffer's slots."""
    gap = math.gcd(*(start - starts[0] for start in starts))
    if 0 <= buffer.size - gap * len(starts) < 32 and starts[-1] - starts[0] < buffer.size and gap:
        numbers, size = list(range(len(starts))), gap
    elif gap and (count := slot_count(buffer)) > 1:
        size = buffer.size // count
        numbers = [(start - buffer.address) // size for start in starts]
        # With an unknown offset, the constant tells the slot only if none is left out.
        if not (is_exact or set(numbers) == set(range(count))):
            return {}
        size *= (stride := math.gcd(*(number - numbers[0] for number in numbers)))
        numbers = [number // stride for number in numbers if stride and numbers[0] % stride == 0]
    else:
        return {}
    firsts = (buffer.address + number * size for number in numbers)
    return {start: (first, first + size) for start, first in zip(starts, firsts, strict=False)}


def slot_count(buffer: Buffer) -> int:
    """The size of its first axis, unless that is all it has or is part of a fractal layout."""
    return buffer.shape[0] if len(buffer.shape) > (1 if buffer.layout == "nd" else 2) else 1


# ---- Addresses that move with each pass of a loop


class Motion(NamedTuple):
    """The address is `first`, plus `step` for each of the loop's `passes`."""

    passes: Atom
    first: Number
    step: Number
    span: Span

    @property
    def loop_head(self) -> int:
        return self.passes.home


def motion_of(footprint: Footprint, address: Number, loops: Iterable[Loop]) -> Motion | None:
    counters = [atom for atom in atoms(footprint.rest) if atom.op is Op.PASSES]
    passes = max(counters, key=lambda atom: atom.home, default=None)
    if not passes or not footprint.span or all(loop.head != passes.home for loop in loops):
        return None
    step: Number = 0
    for monomial, factor in terms_of(address).items():
        if passes in monomial:
            index = monomial.index(passes)
            others = monomial[:index] + monomial[index + 1 :]
            step += polynomial({others: factor}) if others else factor
    first = address - passes.number * step
    is_steady = max(home_of(first), home_of(step)) < passes.home
    return Motion(passes, first, step, footprint.span) if is_steady else None


def stay_apart(earlier: Motion, later: Motion, in_one_pass: bool) -> bool:
    """Whether `later` misses all that `earlier` touched in the passes before, and perhaps this."""
    if earlier.passes is not later.passes or earlier.step != later.step:
        return False
    ahead, step = later.first - earlier.first, later.step

    def widths_fit(first: Number, second: Number) -> bool:
        rises = is_at_most(0, step) and is_at_most(first, ahead + step)
        falls = is_at_most(step, 0) and is_at_most(second, -ahead - step)
        beside = not in_one_pass or is_at_most(first, ahead) or is_at_most(second, -ahead)
        return (rises or falls) and beside

    if widths_fit(_whole(earlier.span), _whole(later.span)):
        return True
    # Each pass may take some columns of every row.
    (pitch, width), (later_pitch, later_width) = _rows(earlier.span), _rows(later.span)
    if pitch != later_pitch or not isinstance(ahead, int) or not is_at_most(0, step):
        return False
    moved = earlier.passes.number * step
    ends = moved + max(-ahead, 0) + width, moved + max(ahead, 0) + later_width
    return widths_fit(width, later_width) and all(is_at_most(end, pitch) for end in ends)


def _whole(span: Span) -> Number:
    return span.length + sum((count - 1) * stride for count, stride in span.axes)


def _rows(span: Span) -> tuple[Number, Number]:
    """The pitch and the width of its rows."""
    if reach_of(span) < math.inf and all(isinstance(stride, int) for _, stride in span.axes):
        period, width = pattern_of(span)
        return period, span.length if width == bounds(span.length)[1] else width
    if not span.axes:
        return 0, span.length
    return span.axes[-1][1], _whole(span._replace(axes=span.axes[:-1]))
