"""A flag for each slot of a multi-buffer, which says that the slot is free.

All are up throughout a loop. A pass takes its slot's flag down before it fills the slot, and raises
it again after the last use, so it is right in whatever order the slots come.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...isa.encoding import Value
from ...isa.machine import REGISTERS, Pipe
from ..dataflow import Loop, reachable
from .channels import FAR, Gate, Router, Scope
from .dependences import Dependences
from .ordering import Action
from .symbolic import Number, polynomial, terms_of


class Slot(NamedTuple):
    """A slot's number, from 0."""

    number: Number
    choices: int


class Ring(NamedTuple):
    slots: int
    up: set[int]
    actions: dict[int, list[tuple[Action, Value]]]  # with ids from 0


class Rings:
    def __init__(self, dependences: Dependences, router: Router) -> None:
        self._dependences, self._router = dependences, router
        self._graph, self._steps = dependences.graph, dependences.steps
        self._nodes = self._graph.nodes

    def slot_of(self, at: int, classes: int) -> Slot | None:
        """The slot that an instruction picks, in those operands that concern these classes."""
        touches = self._steps[at].touches
        picked = {
            _lowest_terms(touch.footprint.slot)
            for touch in touches
            if (touch.any_made | touch.any_awaited) & classes
        }
        if len(picked) != 1 or (number := picked.pop()) == 0:
            return None
        taken = self._dependences.by_value(at, number) or [0]
        return Slot(number - min(taken), max(taken) - min(taken) + 1) if len(taken) > 1 else None

    def id_at(self, at: int, slot: Number) -> Value | None:
        """A slot's number as an operand at a node's place."""
        dependences = self._dependences
        if self._nodes[at].scope is not None or dependences.by_value(at, slot) is None:
            return None
        node = self._nodes[at]
        named = [v.register for v in dependences.last[at].operands.values()] if node.code else []
        for register in dict.fromkeys([*named, *range(REGISTERS)]):
            held = dependences.values.at_place(at, register)
            for sign in (1, -1):
                offset = slot - held * sign
                if isinstance(offset, int) and self._graph.places.register_name(node.pc, register):
                    return Value(offset, register, sign)
        return None

    def ring(self, sink: int, src: Pipe, classes: int) -> Ring | None:
        """For the outermost loop around `sink` in which these classes are only used by slot."""
        if self._nodes[sink].scope is not None or not self.slot_of(sink, classes):
            return None
        loops = reversed([*self._graph.loops_around(sink)])
        return next(filter(None, (self._ring_in(loop, sink, src, classes) for loop in loops)), None)

    def _ring_in(self, loop: Loop, sink: int, src: Pipe, classes: int) -> Ring | None:
        dependences, dst = self._dependences, self._steps[sink].pipe
        fact = dependences.spread(classes)
        users: dict[Slot | None, list[int]] = defaultdict(list)
        for at in range(loop.head, loop.latch + 1):
            step = self._steps.get(at)
            if step and (step.made | (step.awaited if step.pipe is dst else 0)) & fact:
                users[self.slot_of(at, classes)].append(at)
        slots = {slot: nodes for slot, nodes in users.items() if slot}
        has_source = any(self._steps[at].pipe is src for nodes in users.values() for at in nodes)
        if None in users or not has_source or not self._slots_are_apart(slots, src, classes):
            return None
        scope = Scope(dependences, sink)
        actions: dict[int, list[tuple[Action, Value]]] = defaultdict(list)
        held: set[int] = set()
        for slot, nodes in slots.items():
            turn = self._turn(nodes, src, scope)
            if turn is None or not turn.isdisjoint(held) or not all(map(loop.holds, turn)):
                return None
            held |= turn
            for at, enters in self._borders(turn, scope):
                if (event := self.id_at(at, slot.number)) is None:
                    return None
                actions[at].append((Action.WAIT if enters else Action.SET, event))
        if (up := self._up_around(loop, src, dst, fact, scope)) is None:
            return None
        outside = (at for at in up if at in self._steps and not loop.holds(at))
        if any(self._steps[at].made & fact for at in outside):
            return None
        count = max(slot.choices for slot in slots)
        for at, enters in self._borders(up, scope):
            actions[at] += [(Action.SET if enters else Action.WAIT, Value(n)) for n in range(count)]
        for each in actions.values():
            each.sort(key=lambda action: action[0] is Action.WAIT)
        return Ring(count, up, actions)

    def _slots_are_apart(self, slots: dict[Slot, list[int]], src: Pipe, classes: int) -> bool:
        """Whether only accesses with the same slot number conflict."""
        dependences = self._dependences
        made: dict[int, int] = defaultdict(int)
        awaited: dict[int, int] = defaultdict(int)
        for slot, nodes in slots.items():
            for at in nodes:
                step = self._steps[at]
                table, fact = (made, step.made) if step.pipe is src else (awaited, step.awaited)
                for number, contexts in (dependences.by_value(at, slot.number) or {}).items():
                    table[number] |= dependences.gathered(fact & contexts) & classes
        return not any(
            made[one] & awaited[other] for one in made for other in awaited if one != other
        )

    def _turn(self, users: list[int], src: Pipe, scope: Scope) -> set[int] | None:
        """The nodes from the first use of one slot number to the last."""
        graph, nodes = self._graph, self._nodes
        sources = [at for at in users if self._steps[at].pipe is src]
        sinks = [at for at in users if self._steps[at].pipe is not src]
        top = users[0]
        for at in users:
            top = graph.common_dominator(top, at)
        while (loop := nodes[top].loop) and not loop.holds(users[-1]):
            top = nodes[loop.head].dominator
        while top and not scope.has_place(top):
            top = nodes[top].dominator
        if not top or (sources and sinks and sources[0] < sinks[-1]):
            return None
        turn = scope.closed(
            reachable(users, lambda at: () if at == top else nodes[at].predecessors)
        )
        around = nodes[top].loop
        # The slot's number holds only until the loop around the turn comes round.
        return None if turn is None or (around and around.head in turn) else turn

    def _up_around(
        self, loop: Loop, src: Pipe, dst: Pipe, fact: int, scope: Scope
    ) -> set[int] | None:
        """The loop, with the work before and after it that the primes and drains need not await."""
        up = scope.closed(set(range(loop.head, loop.latch + 1)))
        if up is None or self._graph.outer[loop]:
            return up
        borders = [*self._borders(up, scope)]
        gate = Gate({at: fact for at, enters in borders if enters})
        clear = self._router.clear_before(gate, scope, FAR)
        before = self._router.ahead_of(gate, src, scope, clear, is_priming=True)
        if any(self._nodes[at].loop for at in before):
            before = set()
        leaks = [at for at, enters in borders if not enters]
        return scope.closed(up | before | self._router.lingering(leaks, up, dst, 0, scope)) or up

    def _borders(self, inside: set[int], scope: Scope) -> Iterator[tuple[int, bool]]:
        """Each place on a way into or out of a closed set of nodes, and whether it leads in."""
        for at in sorted(inside):
            if scope.has_place(at) and self._nodes[at].predecessors[0] not in inside:
                yield at, True
            for to in self._nodes[at].successors:
                if to not in inside and not self._graph.is_about_to_trap(to):
                    yield to, False


def _lowest_terms(number: Number) -> Number:
    divisor = math.gcd(*terms_of(number).values())
    return polynomial({term: factor // divisor for term, factor in terms_of(number).items()})
