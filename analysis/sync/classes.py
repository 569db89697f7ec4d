"""Sorts accesses into classes, and works out which classes conflict."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from ...isa.binary import Buffer
from ...isa.integers import ceil_div
from ...isa.machine import MAX_MEMORY_BYTES, Memory, Pipe, tensor_address
from ..dataflow import Loop
from .graph import Graph
from .regions import (
    Doubt,
    Footprint,
    Motion,
    Range,
    Region,
    pattern_of,
    reach_of,
    slot_count,
    stay_apart,
)
from .symbolic import Number, atoms, home_of

COPYING_PIPES = (Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX)

_FIRST_GM = tensor_address(0) // 2
# Facts grow with the number of classes, so a huge unrolled kernel gets coarser ones.
_MOST_REGIONS, _FEW_REGIONS = 4096, 256
_MOST_FOLLOWED = 200  # accesses with a class of their own


@dataclass(slots=True)
class Touch:
    """One operand's access. `Classes` fills in the sets of classes."""

    at: int
    pipe: Pipe
    writes: bool
    footprint: Footprint
    address: Number
    home: Range = (0, 0)
    mnemonic: tuple[str, str] = ("", "")  # with the operand's name
    atomic: Hashable = None
    has_unit_flag: bool = False
    motion: Motion | None = None
    is_tile: bool = False  # of a tensor whose tiles are declared to be disjoint
    made: Sequence[int] = ()  # for each context
    awaited: Sequence[int] = ()
    flushed: int = 0
    any_made: int = 0
    any_awaited: int = 0

    def moved_to(self, at: int) -> "Touch":
        """The same access at another node. `replace` would take five times as long."""
        return Touch(
            at, self.pipe, self.writes, self.footprint, self.address, self.home, self.mnemonic,
            self.atomic, self.has_unit_flag, self.motion, self.is_tile,
        )  # fmt: skip


@dataclass(slots=True)
class _Class:
    """One with a `loop` has two bits: for the loop's present run, and for those before."""

    bit: int
    region: Region
    touch: Touch  # the first
    loop: Loop | None = None
    awaited: int = 0


class Classes:
    def __init__(
        self,
        graph: Graph,
        touches: Sequence[Touch],
        buffers: Sequence[Buffer],
        writes_may_meet: bool,
    ) -> None:
        self._graph, self._writes_may_meet = graph, writes_may_meet
        self.count = 1  # bit 0 is a write by another core, which the scalar cache does not see
        self.of_pipe = dict.fromkeys(Pipe, 0)
        self.aged_at: dict[int, int] = defaultdict(int)  # on entering the loop with this head
        self.ended_at: dict[int, int] = defaultdict(int)  # on reaching this node
        self.scalar_stores = 0  # to GM
        self.members: dict[int, list[Touch]] = defaultdict(list)  # by the number of a bit
        self.regions: dict[int, Region] = {}
        self._classes: dict[Hashable, _Class] = {}
        self._alike: dict[Hashable, list[list[_Class]]] = {}  # by footprint
        self._spaces: dict[Number, list[_Class]] = defaultdict(list)
        self._apart: dict[tuple[int, int], bool] = {}
        _confine_constant_slots(touches, buffers)
        _coarsen(touches)
        self._followed = 0
        own = [self._classify(touch) for touch in touches]
        for base, classes in self._spaces.items():
            self._find_conflicts(classes, is_relative=base != 0)
        models: dict[int, Touch] = {}  # accesses that are alike share one list of classes
        for touch, contexts in zip(touches, own, strict=True):
            if (model := models.setdefault(id(contexts), touch)) is touch:
                self._fill(touch, contexts)
            else:
                touch.made, touch.awaited, touch.flushed = model.made, model.awaited, model.flushed
                touch.any_made, touch.any_awaited = model.any_made, model.any_awaited

    def _classify(self, touch: Touch) -> list[list[_Class]]:
        footprint = touch.footprint
        loop = self._own_loop(touch) if touch.motion or touch.is_tile else None
        is_alone = (loop or touch.is_tile) and self._followed < _MOST_FOLLOWED
        if is_alone:
            self._followed += 1
        else:
            touch.motion, touch.is_tile, loop = None, False, None
        kind = touch.pipe, touch.writes, touch.atomic, touch.has_unit_flag
        key = (kind, id(touch)) if is_alone else kind
        if found := self._alike.get((key, id(footprint)), []):
            for each in chain(*found):
                self._join(each, touch)
            return found
        self._alike[key, id(footprint)] = found
        for regions, start in zip(footprint.regions, footprint.starts, strict=True):
            found.append([self._class(key, 0, region, touch, loop) for region in regions])
            if touch.writes and touch.pipe in COPYING_PIPES and footprint.rest != 0:
                # Two writes at the same unknown offset visibly meet, until that offset changes.
                reach = reach_of(footprint.span)
                end = start + (int(reach) if reach < MAX_MEMORY_BYTES else 1)
                relative = Region(start, end, True, True, *pattern_of(footprint.span))
                found[-1].append(self._class(kind, footprint.rest, relative, touch, None))
        return found

    def _own_loop(self, touch: Touch) -> Loop | None:
        """The loop whose passes each touch a place of their own."""
        found = None
        homes = {atom.home for atom in atoms(touch.address)}
        for loop in self._graph.loops_around(touch.at):
            if touch.motion and loop.head == touch.motion.loop_head:
                return loop
            if touch.is_tile and any(map(loop.holds, homes)):
                found, homes = loop, {home for home in homes if not loop.holds(home)}
        return found

    def _class(
        self, key: Hashable, base: Number, region: Region, touch: Touch, loop: Loop | None
    ) -> _Class:
        if not (found := self._classes.get((key, base, region))):
            found = self._classes[key, base, region] = _Class(self.count, region, touch, loop)
            self._spaces[base].append(found)
            bits = (3 if loop else 1) << self.count
            self.count = bits.bit_length()
            self.of_pipe[touch.pipe] |= bits
            self.regions |= {found.bit: region, self.count - 1: region}
            if loop:
                self.aged_at[loop.head] |= 1 << found.bit
                self.members[found.bit + 1] = self.members[found.bit]
            if home_of(base):
                self.ended_at[home_of(base)] |= bits
            if touch.pipe is Pipe.S and touch.writes and region.low >= _FIRST_GM:
                self.scalar_stores |= bits
        self._join(found, touch)
        return found

    def _join(self, kind: _Class, touch: Touch) -> None:
        members = self.members[kind.bit]
        if not members or members[-1] is not touch:
            members.append(touch)

    def _find_conflicts(self, classes: list[_Class], is_relative: bool) -> None:
        open_classes: list[_Class] = []
        for each in sorted(classes, key=lambda each: each.region.low):
            open_classes = [*(c for c in open_classes if c.region.high > each.region.low), each]
            for other in open_classes:
                if (each.touch.writes or other.touch.writes) and each.region.meets(other.region):
                    for earlier, later in ((each, other), (other, each)):
                        if not is_relative or earlier.touch.pipe is later.touch.pipe:
                            later.awaited |= self._awaited_bits(earlier, later)

    def _awaited_bits(self, earlier: _Class, later: _Class) -> int:
        if not _needs_order(earlier, later, self._writes_may_meet):
            return 0
        if not earlier.loop:
            return 1 << earlier.bit if not self._are_apart(earlier, later) else 0
        return (2 if self._are_apart(earlier, later) else 3) << earlier.bit

    def _are_apart(self, earlier: _Class, later: _Class) -> bool:
        """Within one run of their loop."""
        first, second, nodes = earlier.touch, later.touch, self._graph.nodes
        if earlier.loop != later.loop:
            return False
        if first.is_tile and second.is_tile:
            inner = nodes[second.at].loop
            if first.address == second.address:
                is_steady = inner is not None and home_of(second.address) < inner.head
                return first.at >= second.at and not is_steady
            return first.at >= second.at or nodes[first.at].loop == inner
        if not (first.motion and second.motion):
            return False
        if (id(first), id(second)) not in self._apart:
            shared = next(
                loop for loop in self._graph.loops_around(first.at) if loop.holds(second.at)
            )
            in_one_pass = first.at < second.at or shared != earlier.loop
            self._apart[id(first), id(second)] = stay_apart(
                first.motion, second.motion, in_one_pass
            )
        return self._apart[id(first), id(second)]

    def _fill(self, touch: Touch, contexts: list[list[_Class]]) -> None:
        # Dispatch orders a scalar load before all that follows, so nothing waits for one.
        is_awaitable = touch.writes or touch.pipe is not Pipe.S
        all_made, all_awaited = [], []
        for classes in contexts:
            made = awaited = 0
            for each in classes:
                made |= 1 << each.bit if is_awaitable else 0
                awaited |= each.awaited
            all_made.append(made)
            all_awaited.append(awaited)
            touch.any_made |= made
            touch.any_awaited |= awaited
        touch.made, touch.awaited = all_made, all_awaited
        if touch.pipe is not Pipe.S:
            touch.flushed = touch.any_awaited & self.scalar_stores
        elif in_gm := [c for c in chain(*contexts) if c.region.low >= _FIRST_GM]:
            touch.flushed = 1
            for each in self._spaces[0]:
                is_copy = each.touch.writes and each.touch.pipe is not Pipe.S
                if is_copy and any(each.region.meets(mine.region) for mine in in_gm):
                    touch.flushed |= (3 if each.loop else 1) << each.bit


def _needs_order(earlier: _Class, later: _Class, writes_may_meet: bool) -> bool:
    """For two that may meet, of which one writes."""
    first, second = earlier.touch, later.touch
    if later.region.low < 0:  # a special register: only reading it has to wait
        return first.writes and not second.writes
    if first.pipe is Pipe.S and not first.writes:
        return False
    if first.pipe is not second.pipe:
        return not (first.has_unit_flag and second.has_unit_flag)
    if first.pipe not in COPYING_PIPES:
        return first.pipe is not Pipe.S
    if not (first.writes and second.writes):
        return True
    if first.atomic and first.atomic == second.atomic:
        return False
    return writes_may_meet or earlier.region.surely_meets(later.region)


def _confine_constant_slots(touches: Iterable[Touch], buffers: Sequence[Buffer]) -> None:
    """In unrolled code, a mnemonic that is used on every slot of a buffer stays within each."""
    uses: dict[Hashable, list[Touch]] = defaultdict(list)
    for touch in touches:
        if touch.footprint.doubt is Doubt.OFFSET and touch.footprint.slot == 0:
            uses[touch.home, touch.mnemonic].append(touch)
    rings = {(each.address, each.address + each.size): slot_count(each) for each in buffers}
    for alike in uses.values():
        (first, end), slots = alike[0].home, rings.get(alike[0].home, 1)
        size = (end - first) // slots
        if slots > 1 and {(t.footprint.starts[0] - first) // size for t in alike} == {
            *range(slots)
        }:
            for touch in alike:
                low = touch.footprint.starts[0] - (touch.footprint.starts[0] - first) % size
                regions = [[*_within(each, low, low + size)] for each in touch.footprint.regions]
                touch.footprint = touch.footprint._replace(regions=regions)


def _within(regions: list[Region], low: int, high: int) -> Iterator[Region]:
    return (r._replace(low=max(r.low, low), high=min(r.high, high)) for r in regions)


def _coarsen(touches: Sequence[Touch]) -> None:
    """Joins neighbouring regions, if there are too many."""
    distinct = {r for touch in touches for each in touch.footprint.regions for r in each}
    if len(distinct) <= _MOST_REGIONS:
        return
    most = ceil_div(len(distinct), _MOST_REGIONS)
    joined: dict[Region, Region] = {}
    for _, alike in groupby(sorted(distinct), key=lambda region: region.low // Memory.UB.base):
        regions = list(alike)
        size = most if len(regions) > _FEW_REGIONS else 1
        for group in (regions[index : index + size] for index in range(0, len(regions), size)):
            hull = Region(group[0].low, max(each.high for each in group), True, True)
            joined |= dict.fromkeys(group, hull if len(group) > 1 else group[0])
    for touch in touches:
        coarser = [[joined[region] for region in each] for each in touch.footprint.regions]
        touch.footprint = touch.footprint._replace(regions=coarser)
