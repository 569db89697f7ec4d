"""A hand-synchronised kernel as the planner sees it, with places that are lines of its source."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from ...isa.binary import Binary
from ...isa.chip import Chip
from ...isa.machine import Pipe
from ..kernel import KernelIndex
from .balance import Balance
from .causes import bits
from .classes import COPYING_PIPES, Touch
from .dependences import Assumptions, Dependences
from .graph import Graph, Place
from .ordering import Ordering, Sync
from .places import SourcePlaces, Statement
from .regions import Doubt, Region
from .symbolic import Number, Op, atoms

Plan = Mapping[Place, list[Sync]]
Pair = tuple[int, int]  # the pcs of an earlier and a later access


class Study:
    def __init__(self, binary: Binary, index: KernelIndex, chip: Chip, may_break: bool = False):
        self.index, self.chip = index, chip
        others = (kernel for kernel in binary.kernels if kernel is not index.kernel)
        self.places = SourcePlaces(index, others, may_break)
        self.graph = Graph(index.flow, self.places)
        assumptions = Assumptions(index.kernel.disjoint, writes_may_meet=True)
        self.dependences = Dependences(index.kernel, self.graph, assumptions)
        self.nodes_at: dict[int, list[int]] = defaultdict(list)  # by the pc that ends them
        for at in self.dependences.last:
            self.nodes_at[self.graph.nodes[at].code[-1]].append(at)

    @cached_property
    def balance(self) -> Balance:
        return Balance(self.dependences)

    def ordering(self, plan: Plan | None = None, removed: Collection[int] = ()) -> Ordering:
        """Worked out in full, with a plan carried out and some nodes' instructions removed."""
        ordering = Ordering(self.dependences, removed, trusting=True)
        ordering.added.update(plan or {})
        return ordering.settle_all()

    @cached_property
    def unordered(self) -> Mapping[int, int]:
        return self.ordering().unordered

    # ---- Which dependences are real

    def steps_at(self, pc: int) -> list[int]:
        return [at for at in self.nodes_at.get(pc, ()) if at in self.dependences.steps]

    def made_by(self, pc: int) -> int:
        """The fact of an instruction's classes, from any run of their loops."""
        classes, made = self.dependences.classes, 0
        for at in self.steps_at(pc):
            for touch in self.dependences.steps[at].touches:
                made |= touch.any_made
        aging = (made & mask for mask in classes.aged_at.values())
        return self.dependences.spread(made | sum(aging) << 1)

    def facts_of(self, pairs: Iterable[Pair]) -> dict[int, int]:
        """For each node, what of these pairs it must wait for."""
        facts: dict[int, int] = defaultdict(int)
        for earlier, later in pairs:
            for at in self.steps_at(later):
                facts[at] |= self.dependences.steps[at].awaited & self.made_by(earlier)
        return facts

    def witnessed(self, seen: Iterable[Pair], suspected: Iterable[Pair]) -> dict[int, int]:
        """Random data may make two copies meet that the real data keeps apart."""
        likely = (pair for pair in suspected if not self._is_scattered(*pair))
        return self.facts_of([*seen, *likely])

    def _is_scattered(self, earlier: int, later: int) -> bool:
        steps = (self.dependences.steps[at] for pc in (earlier, later) for at in self.steps_at(pc))
        touches = [touch for step in steps for touch in step.touches if touch.writes]
        pipes = {touch.pipe for touch in touches}
        is_copies = len(pipes) == 1 and pipes != {Pipe.V} and pipes != {Pipe.M}
        return is_copies and any(self._depends_on_data(touch.address) for touch in touches)

    def _depends_on_data(self, number: Number) -> bool:
        return any(
            (atom.op is Op.UNKNOWN and atom.home > 0)
            or any(map(self._depends_on_data, atom.operands))
            for atom in atoms(number)
        )

    def firm(self, unordered: Mapping[int, int]) -> dict[int, int]:
        """The part of some unordered dependences that needs no run to be believed."""
        dependences, found = self.dependences, {}
        for at, fact in unordered.items():
            classes = sum(
                1 << bit for bit in bits(dependences.gathered(fact)) if self._is_firm(at, bit)
            )
            if classes:
                found[at] = fact & dependences.spread(classes)
        return found

    def _is_firm(self, at: int, bit: int) -> bool:
        classes, step = self.dependences.classes, self.dependences.steps[at]
        source = classes.members[bit][0]
        if source.pipe is step.pipe and (self.chip.in_order_pipes or not self._overlaps(at)):
            return False
        sinks = (touch for touch in step.touches if touch.any_awaited >> bit & 1)
        return any(self._visibly_meet(source, classes.regions[bit], sink) for sink in sinks)

    def _overlaps(self, at: int) -> bool:
        """Whether an instruction may overlap the one before, on a chip that lets it."""
        pipe = self.dependences.steps[at].pipe
        if pipe is Pipe.M:
            # A barrier of the author's may stand behind a test of the sizes, which only runs show.
            is_fixed = all(isinstance(self.dependences.mmad_size(at, name), int) for name in "mn")
            return is_fixed or Pipe.M not in self.index.flow.barriers.values()
        return pipe in (Pipe.V, Pipe.MTE2, Pipe.MTE3)

    def _visibly_meet(self, source: Touch, region: Region, sink: Touch) -> bool:
        doubts = {source.footprint.doubt, sink.footprint.doubt}
        if doubts & {Doubt.TENSOR, Doubt.POINTER}:
            return source.address == sink.address and source.at < sink.at
        nodes = self.graph.nodes
        if source.pipe is sink.pipe and doubts != {Doubt.NONE}:
            is_in_one_loop = nodes[source.at].loop == nodes[sink.at].loop
            if sink.pipe in COPYING_PIPES or (is_in_one_loop and sink.footprint.rest != 0):
                return False
        elif source.footprint.slot != 0 and sink.footprint.slot != 0:
            return True
        regions = {each for regions in sink.footprint.regions for each in regions}
        met = (each for each in regions if region.meets(each))
        return any(region.low == each.low or region.surely_meets(each) for each in met)

    # ---- The kernel's own flags and barriers, as statements

    @cached_property
    def sync_statements(self) -> dict[int, Statement]:
        """By node, the outermost statement around it that only synchronises and may be deleted."""
        flow = self.index.flow
        found: dict[int, Statement] = {}
        syncs = {*flow.flags, *flow.barriers} - self.index.kernel.inserted.keys()
        taken: set[int] = set()
        for statement in self._statements_of(syncs):
            pcs = [
                pc for pc in range(statement.first, statement.last + 1) if pc in flow.instructions
            ]
            is_foreign = any(
                at.macro in self.places.foreign_macros for at in statement.location.chain
            )
            if not is_foreign and taken.isdisjoint(pcs) and self._only_synchronises(pcs, syncs):
                taken.update(pcs)
                found |= {at: statement for pc in pcs if pc in syncs for at in self.nodes_at[pc]}
        return found

    def _statements_of(self, syncs: set[int]) -> Iterator[Statement]:
        for pc in self.index.flow.instructions:
            yield from (each for each in self.places.statements_at(pc) if each.last in syncs)

    def _only_synchronises(self, pcs: list[int], syncs: set[int]) -> bool:
        """A flag's own line may compute its id first."""
        continued = self.index.kernel.continuations
        return all(pc in syncs or self.index.flow.following.get(pc) in continued for pc in pcs)

    def nodes_of(self, statement: Statement) -> frozenset[int]:
        """All that go if its line does."""
        same = (at for at, each in self.sync_statements.items() if each.line == statement.line)
        return frozenset(same)
