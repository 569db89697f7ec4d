"""Adds the flag, barrier or dcci that makes one instruction wait for some before it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from operator import attrgetter

from ...isa.encoding import Value
from ...isa.machine import EVENT_IDS, Pipe
from ..dataflow import Loop
from .causes import cause_of, latest
from .channels import FAR, NEAR, Gate, Layout, Router
from .classes import COPYING_PIPES
from .dependences import Dependences
from .event_ids import EventIds
from .graph import Place
from .ordering import RELAY, Action, Cause, Ordering, Sync
from .rings import Rings

# The flags that some shipped chip's cube core lacks.
MISSING_FLAGS = {
    (Pipe.M, Pipe.MTE3), (Pipe.MTE3, Pipe.M), (Pipe.S, Pipe.M),
    (Pipe.S, Pipe.MTE1), (Pipe.MTE1, Pipe.S), (Pipe.S, Pipe.FIX),
}  # fmt: skip

# At one place, a set goes first, so that no wait holds it back.
_FLUSH, _LEADING_SET, _MIDDLE, _TRAILING_WAIT, _BARRIER = range(5)
_MOST_COMPANIONS = 8
_RANK = attrgetter("rank")
_IDS = [Value(event) for event in range(EVENT_IDS)]


class Remedies:
    """`order` and `flush` add to `ordering.added`, and give the first node that this changes."""

    def __init__(self, dependences: Dependences, ordering: Ordering, ids: EventIds) -> None:
        self._dependences, self.ordering, self._ids = dependences, ordering, ids
        self._graph, self._steps = dependences.graph, dependences.steps
        self._nodes = self._graph.nodes
        self._router = Router(dependences, ordering)
        self._rings = Rings(dependences, self._router)
        self._order = [at for at, step in self._steps.items() if step.touches]
        self._stage = dict(self._stages())
        self.start_afresh()

    def start_afresh(self) -> None:
        """Forgets all but the ids that have been handed out."""
        self.ordering.added = defaultdict(list)
        self._ringed: set[tuple[int, Pipe]] = set()
        self._handoffs: list[tuple[Gate, Pipe, Cause]] = []
        # By node, the fact that needs no more thought: a branch orders it, or no place can.
        self.settled: dict[int, int] = defaultdict(int)
        self.unflushable: set[int] = set()

    def order(self, at: int, fact: int, loop: Loop | None) -> int:
        """Makes a node wait for one pipe: the last to make any of `fact`, round `loop` too."""
        dependences, step = self._dependences, self._steps[at]
        cause, src = cause_of(self._dependences, at, fact, loop)
        of_src = dependences.of_pipe[src]
        if src is step.pipe:
            return self._barrier(at, step.awaited & of_src, cause)
        sinks = {at: step.awaited & of_src}
        for each in self._companions(at, src):
            sinks[each] = self._steps[each].awaited & of_src
        if loop and (at, src) not in self._ringed and (src, step.pipe) not in MISSING_FLAGS:
            self._ringed.add((at, src))
            if (first := self._ring(sinks, src, cause)) is not None:
                return first
        if not (gate := self._router.gate(sinks)):
            self.settled[at] |= of_src
            return at
        return self._flag(gate, at, src, cause)

    def flush(self, at: int, fact: int) -> int:
        gate = self._router.gate({at: self._steps[at].flushed})
        if not gate or fact & self._dependences.spread(1):  # from a cross_wait_flag, not a step
            gate = Gate({at: fact}) if self._nodes[at].place is not None else None
        if not gate:
            self.unflushable.add(at)
            return at
        sync = Sync(Action.FLUSH, cause=cause_of(self._dependences, at, fact, None)[0], rank=_FLUSH)
        return self._add({each: [sync] for each in gate.waits})

    def _barrier(self, at: int, fact: int, cause: Cause) -> int:
        pipe, gate = self._steps[at].pipe, self._router.gate({at: fact})
        action = Action.BARRIER
        if not gate or (pipe is Pipe.M and at in gate.waits):
            self.settled[at] |= self._dependences.of_pipe[pipe]
            action = Action.SMALL_MMAD_BARRIER
        sync = Sync(action, pipe, pipe, cause=cause, rank=_BARRIER)
        present = (each.action for each in self.ordering.added.get(self._nodes[at].place, ()))
        if not gate or (action is Action.SMALL_MMAD_BARRIER and action in present):
            return at
        return self._add({each: [sync] for each in gate.waits})

    def _ring(self, sinks: dict[int, int], src: Pipe, cause: Cause) -> int | None:
        at, gathered = min(sinks), self._dependences.gathered
        shared = 0
        for fact in sinks.values():
            shared |= gathered(fact)
        ring = self._rings.ring(at, src, shared)
        if not ring and shared != gathered(sinks[at]):
            ring = self._rings.ring(at, src, gathered(sinks[at]))
        pipes = src, self._steps[at].pipe
        if not ring:
            return None
        first = self._ids.take(pipes, self._places(*ring.up, *ring.actions), ring.slots)
        if first is None:
            return None
        syncs: dict[int, list[Sync]] = {each: [] for each in ring.actions}
        for each, moves in ring.actions.items():
            ranks = _ranks(*(action for action, _ in moves))
            for (action, event), rank in zip(moves, ranks, strict=True):
                syncs[each].append(Sync(action, *pipes, _from(first, event), cause, rank))
        return self._add(syncs)

    def _flag(self, gate: Gate, sink: int, src: Pipe, cause: Cause) -> int:
        dst = self._steps[sink].pipe
        if (src, dst) in MISSING_FLAGS:
            hops = [self._handoff(gate, pipes, cause) for pipes in ((src, RELAY), (RELAY, dst))]
            relayed = [sync._replace(rank=_TRAILING_WAIT) for hop in hops for sync in hop]
            return self._add(dict.fromkeys(gate.waits, relayed))
        for reach in (FAR, NEAR):
            layout = self._router.apart(gate, src, dst, reach)
            if not layout:
                break
            if (
                event := self._ids.take((src, dst), self._places(*layout.up, *layout.actions))
            ) is not None:
                return self._add_layout(layout, (src, dst), _IDS[event], cause)
        if self._nodes[gate.first].loop:
            self._handoffs.append((gate, src, cause))
        return self._add(dict.fromkeys(gate.waits, self._handoff(gate, (src, dst), cause)))

    def use_slot_ids(self) -> None:
        """With ids to spare, `src` may fill every slot before the first is waited for."""
        for gate, src, cause in self._handoffs:
            self._use_slot_ids(gate, src, cause)

    def _use_slot_ids(self, gate: Gate, src: Pipe, cause: Cause) -> None:
        node, pipes = self._nodes[gate.first], (src, self._steps[cause.later].pipe)
        slot = self._rings.slot_of(cause.later, self._dependences.classes.of_pipe[src])
        if not slot or len(gate.waits) > 1:
            return
        event = self._rings.id_at(gate.first, slot.number)
        taken = self._dependences.by_value(gate.first, slot.number) or {}
        syncs = self.ordering.added[node.place]
        own = [i for i, each in enumerate(syncs) if each.cause is cause and each.rank < _BARRIER]
        if event and own and all(0 <= number < slot.choices for number in taken):
            self._ids.give_back(pipes, node.place, syncs[own[0]].id.offset)
            first = self._ids.take(pipes, [node.place], slot.choices)
            for index in own if first is not None else ():
                syncs[index] = syncs[index]._replace(id=_from(first or 0, event))

    def _handoff(self, gate: Gate, pipes: tuple[Pipe, Pipe], cause: Cause) -> list[Sync]:
        event = self._ids.take_briefly(pipes, self._places(*gate.waits))
        if event is None:
            return [Sync(Action.BARRIER_ALL, *pipes, cause=cause, rank=_BARRIER)]
        src, dst = pipes
        return [
            Sync(Action.SET, src, dst, _IDS[event], cause, _LEADING_SET),
            Sync(Action.WAIT, src, dst, _IDS[event], cause, _TRAILING_WAIT),
        ]

    def _add_layout(
        self, layout: Layout, pipes: tuple[Pipe, Pipe], event: Value, cause: Cause
    ) -> int:
        syncs: dict[int, list[Sync]] = defaultdict(list)
        for at, actions in layout.actions.items():
            for action, rank in zip(actions, _ranks(*actions), strict=True):
                syncs[at].append(Sync(action, *pipes, event, cause, rank))
        return self._add(syncs)

    def _places(self, *nodes: int) -> set[Place]:
        return {place for at in nodes if (place := self._nodes[at].place) is not None}

    def _add(self, syncs: Mapping[int, list[Sync]]) -> int:
        places = {self._nodes[at].place: each for at, each in syncs.items()}
        first = len(self._nodes)
        for place, each in places.items():
            present = self.ordering.added[place]
            present += each
            present.sort(key=_RANK)
            first = min(first, self._graph.at_place[place][0])
        return first

    # ---- Buffers that travel together

    def _stages(self) -> Iterator[tuple[int, int]]:
        """A stage is a run of accesses on one pipe."""
        stage, pipe = 0, None
        for at in self._order:
            stage += self._steps[at].pipe is not pipe
            pipe = self._steps[at].pipe
            yield at, stage

    def _companions(self, at: int, src: Pipe) -> Iterator[int]:
        """The nodes later in a sink's stage that may as well wait with it."""
        start = bisect_left(self._order, at) + 1
        if start >= len(self._order) or self._stage[self._order[start]] != self._stage.get(at):
            return
        classes, pipe = self._dependences.classes.of_pipe[src], self._steps[at].pipe
        mine = self._awaited_classes(at) & classes
        for other in self._order[start : start + _MOST_COMPANIONS]:
            if self._stage[other] != self._stage.get(at):
                return
            theirs = self._awaited_classes(other) & classes
            if theirs == mine:
                if not self._graph.dominates(at, other):
                    yield other
            elif theirs and src in COPYING_PIPES and pipe in COPYING_PIPES:
                is_alike = self._rings.slot_of(at, mine) == self._rings.slot_of(other, theirs)
                if is_alike and self._stages_of(mine, at) == self._stages_of(theirs, at):
                    yield other

    def _awaited_classes(self, at: int) -> int:
        return self._dependences.gathered(self._steps[at].awaited)

    def _stages_of(self, classes: int, at: int) -> set[int]:
        return {self._stage[touch.at] for touch in latest(self._dependences, classes, at, None)}


def _from(first: int, event: Value) -> Value:
    return event._replace(offset=event.offset + first)


@cache
def _ranks(*actions: Action) -> list[int]:
    """For one flag's sets and waits at one place, ranks that keep them in this order."""
    return [
        _LEADING_SET if Action.WAIT not in actions[: index + 1]
        else _TRAILING_WAIT if Action.SET not in actions[index:]
        else _MIDDLE
        for index in range(len(actions))
    ]  # fmt: skip
