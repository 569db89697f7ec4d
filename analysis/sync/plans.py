"""Chooses where new synchronisation goes, and proves on the control-flow graph that it works.

A plan is accepted only if, on every path, its sets and waits alternate, no flag is up at a halt,
and a set and then its wait lie between the earlier access and the later one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import Enum
from functools import lru_cache
from itertools import chain, islice, product
from typing import NamedTuple

from ..dataflow import Loop
from ..flow import START, Edge, Flow
from .places import Place, Places

# Proving a plan visits the whole kernel, so a huge one with many races gets simpler plans.
_MOST_VISITS = 500_000


class Step(Enum):
    PRIME = "prime"  # a set before the loop, for the first wait
    SET = "set"
    WAIT = "wait"
    CLOSE = "close"  # a wait after the loop, for the last set
    BOTH = "both"  # a set with its wait, or an instruction that needs no partner


class Progress(Enum):
    CLEAR = 0
    NEEDS_SET = 1
    NEEDS_WAIT = 2


class Insertion(NamedTuple):
    step: Step
    place: Place


Plan = tuple[Insertion, ...]


class Planner:
    def __init__(self, flow: Flow, places: Places):
        self._flow, self._places = flow, places
        self._visits = 0

    def apart(self, earlier: int, later: int) -> Plan | None:
        """A set soon after `earlier` and its wait just before `later`, so that both pipes keep
        all the overlap that they may have."""
        for plan in self._plans_apart(earlier, later):
            if self._visits > _MOST_VISITS:
                break
            if self._is_balanced(plan) and self.separates(plan, earlier, {later}):
                return plan
        return None

    def together(self, earlier: int, later: int) -> Plan | None:
        """One place between the two: just before `later` if a line can go there."""
        places: list[Place | None] = [*self._places_before(later, earlier)]
        places += self._places_after(earlier, later)
        for depth in self._places.depths(earlier, later):
            places += [self._places.before(later, depth), self._places.after(earlier, depth)]
        return self._first_between(places, earlier, {later})

    def before_halt(self, pc: int) -> Plan | None:
        """One place that runs between `pc` and the end of its block."""
        places = [*self._places_after(pc, START), self._places.after(pc, 1)]
        return self._first_between(places, pc, self._flow.named("halt"))

    def just_before(self, pc: int) -> Plan | None:
        """One place that runs before every run of `pc`."""
        places = (self._places.before(pc, depth) for depth in self._places.depths(pc))
        plans = ((Insertion(Step.BOTH, place),) for place in places if place)
        return next(
            (p for p in plans if all(self.separates(p, at, {pc}) for at in (START, pc))), None
        )

    def just_after(self, pc: int) -> Plan | None:
        """The place nearest behind `pc`, inside its macros if they may be edited."""
        places = (self._places.after(pc, depth) for depth in reversed(self._places.depths(pc)))
        return next(((Insertion(Step.BOTH, place),) for place in places if place), None)

    def once_between(self, earlier: int, later: int) -> Plan | None:
        """One place that every block passes exactly once, after all its runs of `earlier` and
        before all of `later`."""
        flow = self._flow
        places = [*self._places_before(later, earlier), *self._places_after(earlier, later)]
        nearby = islice((pc for pc in range(earlier + 1, later) if pc in flow.instructions), 64)
        for place in filter(None, chain(places, map(self._places.before, nearby))):
            if self._visits > _MOST_VISITS:
                break
            self._visits += len(flow.instructions)
            plan = (Insertion(Step.BOTH, place),)
            onward = set().union(*({to} | flow.after(to) for _, to in place.edges))
            repeats = any(pc in onward for pc in (earlier, *(start for start, _ in place.edges)))
            if not repeats and self.separates(plan, START, {later, *flow.named("halt")}):
                return plan
        return None

    def separates(self, plan: Plan, earlier: int, later: Collection[int]) -> bool:
        steps = _steps_by_edge(plan)
        ways_in = ((pc, to) for to in later for pc in self._flow.predecessors[to])
        if all(Step.BOTH in steps.get(edge, ()) for edge in ways_in):
            return True
        waiting = [(earlier, Progress.NEEDS_SET)]
        seen = set(waiting)
        while waiting:
            pc, progress = waiting.pop()
            self._visits += 1
            for to in self._flow.successors[pc]:
                state = to, _advance(progress, steps.get((pc, to), ()))
                if state[1] is Progress.CLEAR or (state in seen and to not in later):
                    continue
                if to in later:
                    return False
                seen.add(state)
                waiting.append(state)
        return True

    def _is_balanced(self, plan: Plan) -> bool:
        steps = _steps_by_edge(plan)
        up_at = {START: False}
        waiting = [START]
        while waiting:
            pc = waiting.pop()
            self._visits += 1
            for to in self._flow.successors[pc]:
                up = up_at[pc]
                for step in steps.get((pc, to), ()):
                    if up == (step in (Step.PRIME, Step.SET)):
                        return False
                    up = not up
                if to not in up_at:
                    waiting.append(to)
                if up_at.setdefault(to, up) != up and self._flow.name(to) != "trap":
                    return False
                if up and self._flow.name(to) == "halt":
                    return False
        return True

    def _first_between(
        self, places: Iterable[Place | None], earlier: int, later: Collection[int]
    ) -> Plan | None:
        plans = ((Insertion(Step.BOTH, place),) for place in dict.fromkeys(places) if place)
        return next((plan for plan in plans if self.separates(plan, earlier, later)), None)

    def _plans_apart(self, earlier: int, later: int) -> Iterator[Plan]:
        pairs = [
            (Insertion(Step.SET, first), Insertion(Step.WAIT, second))
            for first in self._places_after(earlier, later)
            for second in self._places_before(later, earlier)
        ]
        yield from pairs
        if later > earlier:
            return
        for loop in reversed(self._flow.loops):
            if loop.holds(earlier) and loop.holds(later):
                for pair, prime, closes in product(
                    pairs, self._places_into(loop), list(self._ways_out(loop))
                ):
                    closing = (Insertion(Step.CLOSE, place) for place in closes)
                    yield (Insertion(Step.PRIME, prime), *reversed(pair), *closing)

    def _own_loops(self, pc: int, other: int) -> list[Loop]:
        return [loop for loop in self._flow.loops if loop.holds(pc) and not loop.holds(other)]

    def _places_after(self, pc: int, other: int) -> list[Place]:
        """After the loops that `pc` has to itself, or else after `pc`."""
        loops = self._own_loops(pc, other)
        ways = (way for loop in loops for way in self._ways_out(loop) if len(way) == 1)
        places = [*(way[0] for way in ways), self._places.after(pc)]
        return [place for place in dict.fromkeys(places) if place]

    def _places_before(self, pc: int, other: int) -> list[Place]:
        loops = self._own_loops(pc, other)
        places = [*(p for loop in loops for p in self._places_into(loop)), self._places.before(pc)]
        return [place for place in dict.fromkeys(places) if place]

    def _places_into(self, loop: Loop) -> list[Place]:
        """Before a loop, where its own passes do not come."""
        last = self._flow.preceding[loop.head]
        places = self._places.before(loop.head), self._places.after(last), self._places.before(last)
        return [p for p in places if p and not any(loop.holds(start) for start, _ in p.edges)]

    def _ways_out(self, loop: Loop) -> Iterator[list[Place]]:
        """Sets of places that may catch every way out of a loop."""
        exits = [(pc, to) for pc, to in self._flow.exits(loop) if self._flow.name(to) != "trap"]
        for places in (
            [self._place_on(edge) for edge in exits],
            [self._places.after(to) for _, to in exits],
            [self._places.before(halt) for halt in self._flow.named("halt")],
        ):
            if places and all(places):
                yield [place for place in dict.fromkeys(places) if place]

    def _place_on(self, edge: Edge) -> Place | None:
        places = self._places.after(edge[0]), self._places.before(edge[1])
        return next((place for place in places if place and edge in place.edges), None)


@lru_cache(maxsize=32)
def _steps_by_edge(plan: Plan) -> dict[Edge, list[Step]]:
    steps = defaultdict(list)
    for step, place in sorted(plan, key=lambda insertion: insertion.place.rank):
        for edge in place.edges:
            steps[edge].append(step)
    return steps


def _advance(progress: Progress, steps: Collection[Step]) -> Progress:
    for step in steps:
        if step is Step.BOTH or (
            progress is Progress.NEEDS_WAIT and step in (Step.WAIT, Step.CLOSE)
        ):
            return Progress.CLEAR
        if step in (Step.PRIME, Step.SET):
            progress = Progress.NEEDS_WAIT
    return progress
