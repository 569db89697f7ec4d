"""Which earlier accesses each instruction must wait for.

Accesses that are alike, in pipe, direction and region, form a *class*. A set of classes is an
integer with a bit for each, and a *fact* holds one such set for each context, side by side.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ...isa.binary import Kernel
from ...isa.encoding import Encoded, Value
from ...isa.instruction import Access, Kind
from ...isa.machine import Memory, Pipe, memory_of, tensor_index
from ...isa.table import ROWS
from ...isa.table.scalar import SPECIAL_REGISTERS
from .classes import Classes, Touch
from .contexts import Contexts
from .extents import Span, lead_of, spans_of
from .graph import Graph
from .regions import Doubt, Footprint, Locator, Range, Region, motion_of
from .symbolic import Number, atoms, bounds
from .values import Values

# The cube orders an mmad after the one before from this many fractals of C up, on shipped chips.
ORDERED_FRACTALS = 10
# The least m and n that make so many, the flattest first.
ORDERED_SHAPES = ((16, 160), (32, 80), (48, 64), (64, 48), (80, 32), (160, 16))

_RESULT_PIPES = {name: row.pipe for row in ROWS for name in row.results}
_SIZING = {
    row.opcode: {o.name for o in row.operands if o.kind in (Kind.INTEGER, Kind.KEYWORD)}
    for row in ROWS
}
_ADDRESSES = {row.opcode: [o.name for o in row.addresses if o.access] for row in ROWS}


@dataclass(slots=True)
class Step:
    """An instruction that touches memory, or that must come after some that do."""

    pipe: Pipe
    touches: list[Touch] = field(default_factory=list)
    made: int = 0  # a fact: the classes that it belongs to
    awaited: int = 0  # a fact: the classes that must have finished
    flushed: int = 0  # a fact: the classes that a dcci must have followed


class Assumptions(NamedTuple):
    disjoint: Collection[str] = ()  # the tensors whose tiles never overlap
    raw_memories: Collection[Memory] = ()  # those whose addresses need not belong to a buffer
    writes_may_meet: bool = False  # two copies on one pipe conflict unless they are shown apart


class Shift(NamedTuple):
    """Along an edge, the bits of `mask` move up by `distance`."""

    mask: int
    distance: int


class Dependences:
    def __init__(self, kernel: Kernel, graph: Graph, assumptions: Assumptions) -> None:
        self.kernel, self.graph = kernel, graph
        self.values = Values(graph, kernel, assumptions.raw_memories)
        instructions = graph.flow.instructions
        self.last = {at: instructions[n.code[-1]] for at, n in enumerate(graph.nodes) if n.code}
        self._read_only = {i for i, t in enumerate(kernel.tensors) if t.role in ("in", "const")}
        self._assumptions = assumptions
        self._disjoint = {i for i, t in enumerate(kernel.tensors) if t.name in assumptions.disjoint}
        self.contexts = self._find_contexts()
        self._locator = Locator(kernel, graph, self.values, self.contexts)
        self._spans: dict[Hashable, dict[str, Span | None]] = {}
        self._models: dict[Hashable, Touch | None] = {}
        self.steps: dict[int, Step] = {}
        for at, encoded in self.last.items():
            if self.contexts.at[at] and (step := self._step(at, encoded)):
                self.steps[at] = step
        touches = [touch for step in self.steps.values() for touch in step.touches]
        self.classes = Classes(graph, touches, kernel.buffers, assumptions.writes_may_meet)
        self.width = max(self.classes.count, 1)
        most = max(map(len, self.contexts.at))
        self._everywhere = sum(1 << index * self.width for index in range(most))
        self.of_pipe = {pipe: self.spread(mask) for pipe, mask in self.classes.of_pipe.items()}
        for at, step in self.steps.items():
            self._fill(at, step)
        self.shifts = dict(self._shifts())
        # The nodes that get their facts unchanged from the one before, which leads nowhere else.
        self.straight = {
            at
            for at, (before, node) in enumerate(pairwise(graph.nodes), 1)
            if before.successors == [at] and len(node.predecessors) == 1 and self.contexts.at[at]
        } - {to for _, to in self.shifts}

    # ---- Facts

    def spread(self, classes: int) -> int:
        """The fact that has these classes in every context."""
        return classes * self._everywhere

    def _fact_of(self, classes: Sequence[int]) -> int:
        """From the classes of each context."""
        if len(classes) == 1:
            return classes[0]
        return sum(each << index * self.width for index, each in enumerate(classes))

    def in_context(self, fact: int, index: int) -> int:
        return fact >> index * self.width & (1 << self.width) - 1

    def gathered(self, fact: int) -> int:
        """The classes that a fact has in any context."""
        if fact.bit_length() <= self.width:
            return fact
        classes = 0
        while fact:
            classes |= self.in_context(fact, 0)
            fact >>= self.width
        return classes

    def of_contexts(self, indices: Iterable[int]) -> int:
        """The fact that has every class in these contexts."""
        return sum((1 << self.width) - 1 << index * self.width for index in indices)

    def by_value(self, at: int, number: Number) -> dict[int, int] | None:
        """For each value that a number has at a node, the contexts in which it does."""
        found: dict[int, int] = defaultdict(int)
        for index, context in enumerate(self.contexts.at[at]):
            if (value := self.contexts.value(number, context)) is None:
                return None
            found[value] |= self.of_contexts([index])
        return found

    def carried(self, fact: int, shifts: list[Shift]) -> int:
        moved = 0
        for mask, distance in shifts:
            moved |= (fact & mask) << distance if distance >= 0 else (fact & mask) >> -distance
        return moved

    def carried_back(self, fact: int, shifts: list[Shift]) -> int:
        moved = 0
        for mask, distance in shifts:
            moved |= (fact >> distance if distance >= 0 else fact << -distance) & mask
        return moved

    def _shifts(self) -> Iterator[tuple[tuple[int, int], list[Shift]]]:
        nodes, aged, ended = self.graph.nodes, self.classes.aged_at, self.classes.ended_at
        edges = {(at, to) for to in {*aged, *ended} for at in nodes[to].predecessors}
        for at, to in edges | self.contexts.moves.keys():
            same = [(index, index) for index in range(len(self.contexts.at[at]))]
            aging = aged.get(to, 0) if at < to else 0
            staying = (1 << self.width) - 1 & ~aging & ~ended.get(to, 0)
            masks: dict[int, int] = defaultdict(int)
            for old, new in self.contexts.moves.get((at, to), same):
                masks[(new - old) * self.width] |= staying << old * self.width
                masks[(new - old) * self.width + 1] |= aging << old * self.width
            yield (at, to), [Shift(mask, distance) for distance, mask in masks.items() if mask]

    # ---- What each instruction touches

    def _find_contexts(self) -> Contexts:
        uses, pipes, counted = [], defaultdict(set), set()
        for at, (row, _, operands) in self.last.items():
            names = ["id"] if row.form == "flag" else _ADDRESSES[row.opcode]
            for name in names:
                if (value := operands.get(name)) and value.register:
                    number = self.values.operand(at, value)
                    if row.form == "flag":
                        counted |= {atom.home for atom in atoms(number)}
                    if not self._is_read_only(number):
                        uses.append((at, number))
            for loop in self.graph.loops_around(at) if names else ():
                pipes[loop.head].add(row.pipe)
        counted |= {head for head, used in pipes.items() if len(used) > 1}
        return Contexts(self.graph, self.values, uses, counted, self._branches_over_flags())

    def _branches_over_flags(self) -> list[int]:
        flags = [at for at, encoded in self.last.items() if encoded.row.form == "flag"]
        forks = enumerate(node.successors for node in self.graph.nodes if flags)
        return [
            at
            for at, onward in forks
            if len(onward) == 2 and bisect_left(flags, at) < bisect_left(flags, max(onward))
        ]

    def _is_read_only(self, address: Number) -> bool:
        constant = address if isinstance(address, int) else address.constant
        return constant > 0 and tensor_index(constant) in self._read_only

    def _step(self, at: int, encoded: Encoded) -> Step | None:
        row, _, operands = encoded
        if row.name == "cross_set_flag" and operands["pipe"].offset < len(Pipe):
            return Step(Pipe(operands["pipe"].offset))
        if row.name == "halt":
            return Step(Pipe.S)
        touches = [self._special(at, name, row.pipe) for name in row.results]
        if row.name == "getspr":
            names = SPECIAL_REGISTERS.words[operands["name"].offset :][:1]
            touches += [self._special(at, name, Pipe.S) for name in names if name in _RESULT_PIPES]
        if _ADDRESSES[row.opcode]:
            return Step(row.pipe, [*touches, *self._touches(at, encoded)])
        return Step(row.pipe, touches) if touches else None

    def _special(self, at: int, name: str, pipe: Pipe) -> Touch:
        """A special register counts as a byte below all memories."""
        address, count = -1 - SPECIAL_REGISTERS.words.index(name), len(self.contexts.at[at])
        region = Region(address, address + 1, starts_at_low=True, is_bounded=True)
        footprint = Footprint([[region]] * count, [address] * count, 0, 0, None, Doubt.NONE)
        return Touch(at, pipe, pipe is not Pipe.S, footprint, address)

    def _touches(self, at: int, encoded: Encoded) -> Iterator[Touch]:
        """Unrolled code does the same things over and over, so each is worked out once."""
        row, suffixes, operands = encoded
        operand_at, sizing = self.values.operand, _SIZING[row.opcode]
        sizes = {name: operand_at(at, value) for name, value in operands.items() if name in sizing}
        key = row.opcode, suffixes, *operands, *sizes.values()
        if (spans := self._spans.get(key)) is None:
            spans = self._spans[key] = spans_of(encoded, sizes)
        setting = id(spans), id(self.contexts.at[at]), self.graph.nodes[at].loop
        for name, span in spans.items():
            address = operand_at(at, operands[name])
            if isinstance(address, int) and self._is_read_only(address):
                continue
            alike = setting, name, address, operands[name].buffer
            if alike not in self._models:
                self._models[alike] = self._touch(at, name, address, span, sizes)
            if model := self._models[alike]:
                yield model.moved_to(at)

    def _touch(
        self, at: int, name: str, address: Number, span: Span | None, sizes: dict[str, Number]
    ) -> Touch | None:
        row, suffixes, operands = encoded = self.last[at]
        operand, named = row.operand(name), operands[name].buffer
        homes = [*filter(self._is_shared, self._locator.homes(operand, named, address))]
        if not homes:
            return None
        address += lead_of(encoded, name, sizes)
        footprint = self._locator.footprint(at, address, span, homes, named is not None)
        touch = Touch(at, row.pipe, Access.WRITE in operand.access, footprint, address)
        touch.home, touch.mnemonic = homes[0], (row.name, name)
        if operand.memories == (Memory.L0C,):
            touch.has_unit_flag = bounds(sizes.get("unit_flag", 0))[0] > 0
        first, last = tensor_index(homes[0][0]), tensor_index(homes[-1][1] - 1)
        if last >= 0 and row.pipe is Pipe.S:
            touch.footprint = self._whole_tensors(footprint, homes)
        elif first == last and first in self._disjoint:
            touch.is_tile = True
        elif last < 0 or self._assumptions.writes_may_meet:
            touch.motion = motion_of(footprint, address, self.graph.loops_around(at))
        if sizes.get("atomic"):
            touch.atomic = sizes["atomic"], suffixes[:1]
        return touch

    def _is_shared(self, home: Range) -> bool:
        """Whether it is more than the stack, or a tensor that nothing writes."""
        first, last = tensor_index(home[0]), tensor_index(home[1] - 1)
        is_input = first == last and first in self._read_only
        return not is_input and (first >= 0 or memory_of(home[0]) is not Memory.STACK)

    def _whole_tensors(self, footprint: Footprint, homes: list[Range]) -> Footprint:
        """The scalar unit's cache works in lines, so even bytes nearby matter."""
        regions = [Region(*home) for home in homes]
        doubt = Doubt.POINTER if footprint.doubt is Doubt.POINTER else Doubt.OFFSET
        return footprint._replace(regions=[regions] * len(footprint.starts), doubt=doubt)

    def _fill(self, at: int, step: Step) -> None:
        classes, name = self.classes, self.last[at].row.name
        for touch in step.touches:
            step.made |= self._fact_of(touch.made)
            step.awaited |= self._fact_of(touch.awaited)
            if touch.flushed:
                step.flushed |= self.spread(touch.flushed)
        if name in ("halt", "cross_set_flag"):
            step.flushed = self.spread(classes.scalar_stores)
        if name == "cross_set_flag":  # only a queued pipe can signal, so it has to hear of them
            step.awaited = self.spread(classes.scalar_stores)
        if step.pipe is Pipe.M and not self._may_overtake(at):
            step.awaited &= ~self.of_pipe[Pipe.M]

    def mmad_size(self, at: int, name: str) -> Number:
        return self.values.operand(at, self.last[at].operands.get(name, Value()))

    def _may_overtake(self, at: int) -> bool:
        """Whether an mmad adds to a result so small that the cube does not order the two."""
        least = (max(0, bounds(self.mmad_size(at, name))[0]) // 16 for name in "mn")
        return self.mmad_size(at, "acc") != 0 and math.prod(least) < ORDERED_FRACTALS
