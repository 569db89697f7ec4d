"""The edits for a run's findings. Each finding's work alone, and together with all the others'."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, reduce

from ...isa.machine import CROSS_IDS, EVENT_IDS, Pipe
from ..dataflow import Loop, reachable
from .channels import Router
from .edits import Repair, insertion, repair_of
from .event_ids import EventIds
from .graph import Place
from .halves import find_halves
from .hazards import Hazard
from .ordering import Ordering, Sync
from .places import SourcePlace
from .remedies import Remedies
from .study import Pair, Plan, Study

# Comparing findings works out the whole kernel for each, so a huge one gets no such hints.
_MOST_VISITS = 60_000


class Repairer:
    def __init__(self, study: Study) -> None:
        self.study, self._graph = study, study.graph
        self._ordering = Ordering(study.dependences)
        ids = EventIds(study.balance.used, exclusive=True)
        self._remedies = Remedies(study.dependences, self._ordering, ids)
        self._router = Router(study.dependences, self._ordering)
        self._visits = 0

    # ---- Within one core

    def plan(self, hazards: Sequence[Hazard]) -> Plan:
        """For all the hazards between a pair of lines, and their reverse if a loop has it too."""
        study, remedies = self.study, self._remedies
        remedies.start_afresh()
        seen = [each.pcs for each in hazards]
        reverse = [(later, earlier) for earlier, later in seen if (later, earlier) not in seen]
        served: set[Hashable] = set()
        for earlier, later in sorted({*seen, *reverse}, key=lambda p: (p[1] <= p[0], p[1], -p[0])):
            for at in study.steps_at(later):
                step, made = study.dependences.steps[at], study.made_by(earlier)
                if (earlier, later) in seen and not study.unordered.get(at, 0) & made:
                    step.awaited |= made  # the run knows better than the planner's assumptions
                loop = self._loop_from(earlier, at)
                is_real = (earlier, later) in seen or (loop and study.unordered.get(at, 0) & made)
                if made and is_real and (key := self._remedy_key(earlier, at)) not in served:
                    served.add(key)
                    remedies.order(at, step.awaited & made, loop)
        return self._ordering.added

    def _loop_from(self, pc: int, at: int) -> Loop | None:
        """The loop that has to come round for an instruction to run before a node."""
        sources = self.study.steps_at(pc)
        loops = self._graph.loops_around(at)
        return next((o for o in loops if any(at <= each <= o.latch for each in sources)), None)

    def _remedy_key(self, pc: int, at: int) -> Hashable:
        """Nodes with one place, as in a `.rept`, share one remedy for each pair of pipes."""
        steps, gate = self.study.dependences.steps, self._router.places_before(at)
        place = self._graph.nodes[gate.first].place if gate else None
        return place, steps[self.study.steps_at(pc)[0]].pipe, steps[at].pipe

    def repair(self, plan: Plan, hazard: Hazard) -> Repair:
        if plan:
            return repair_of(self.study, plan)
        if hazard.in_one_pipe:
            return insertion([], f"pipe_barrier {hazard.later.pipe!s}")
        flag = "{!s}, {!s}, ".format(*hazard.pipes)
        free = (n for n in range(EVENT_IDS) if (*hazard.pipes, n) not in self.study.balance.used)
        event = next(free, 0)
        return insertion([], f"set_flag {flag}{event}", f"wait_flag {flag}{event}")

    def cured_by(self, plans: Iterable[Plan], groups: Sequence[Sequence[Hazard]]) -> list[bool]:
        """Whether some plans, together, order each group of hazards."""
        self._visits += len(self._graph.nodes)
        if self._visits > _MOST_VISITS:
            return [False] * len(groups)
        merged: dict[Place, list[Sync]] = defaultdict(list)
        for plan in plans:
            for place, syncs in plan.items():
                merged[place] += syncs
        before, after = self.study.unordered, self.study.ordering(merged).unordered

        def is_cured(hazard: Hazard) -> bool:
            facts = self.study.facts_of([hazard.pcs]).items()
            was_open = any(before.get(at, 0) & fact for at, fact in facts)
            return was_open and not any(after.get(at, 0) & fact for at, fact in facts)

        return [all(map(is_cured, hazards)) for hazards in groups]

    def missing_half(self, pipes: tuple[Pipe, Pipe], seen: Iterable[Pair]) -> Plan | None:
        """One set or wait with which the flags between two pipes alternate on every path."""
        if not any(each.flag[:2] == pipes for each in self.study.balance.problems()):
            return None
        halves = find_halves(self.study, pipes, self.study.facts_of(seen))
        trials = (half.trial for half in halves[:1] if not half.problems)
        return next(({each.place: [each.sync]} for each in trials if each.sync), None)

    # ---- Places for other lines

    def just_before(self, pc: int) -> list[SourcePlace]:
        gates = filter(None, map(self._router.places_before, self.study.nodes_at[pc]))
        return self._places(at for gate in gates for at in gate.waits)

    def just_after(self, pc: int) -> list[SourcePlace]:
        nodes = (to for at in self.study.nodes_at[pc] for to in self._router.places_after(at))
        return [self.study.places.raised(place) for place in self._places(nodes)]

    def before_halts(self, pc: int) -> list[SourcePlace]:
        """Those that an instruction can reach."""
        flow = self._graph.flow
        halts = sorted(flow.after(pc).intersection(flow.named("halt")))
        return [*dict.fromkeys(place for halt in halts for place in self.just_before(halt))]

    def once_between(self, earlier: int, later: int) -> list[SourcePlace]:
        """One place that every block passes exactly once, after all its runs of `earlier` and
        before all of `later`."""
        graph, nodes_at = self._graph, self.study.nodes_at
        ends = [at for pc in (later, *graph.flow.named("halt")) for at in nodes_at[pc]]
        top = reduce(graph.common_dominator, ends) if ends else 0
        while top and (graph.nodes[top].loop or not self._is_own_place(top)):
            top = graph.nodes[top].dominator
        onward = reachable([top], lambda at: graph.nodes[at].successors)
        return self._places([top]) if top and onward.isdisjoint(nodes_at[earlier]) else []

    def _is_own_place(self, at: int) -> bool:
        return self._graph.nodes[at].place is not None and self._graph.nodes[at].scope is None

    def _places(self, nodes: Iterable[int]) -> list[SourcePlace]:
        places = dict.fromkeys(self._graph.nodes[at].place for at in sorted(nodes))
        return [place for place in places if isinstance(place, SourcePlace)]

    @cached_property
    def free_counter(self) -> int | None:
        """A cross-core counter that the kernel does not use; the last, if some id is a register."""
        flow = self._graph.flow
        used = {flow.constant(pc, "id") for pc in flow.named("cross_set_flag", "cross_wait_flag")}
        free = [number for number in range(CROSS_IDS) if number not in used]
        return free[-1 if None in used else 0] if free else None
