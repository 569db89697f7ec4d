"""Happens-before without a run: which accesses each pipe may not yet know to have finished."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from enum import IntEnum, auto
from operator import attrgetter
from typing import NamedTuple, Self

from ...isa.encoding import Value
from ...isa.machine import Pipe
from ..dataflow import solve
from .dependences import Dependences
from .graph import Place
from .symbolic import Number

FlagKey = tuple[Pipe, Pipe, int]
# For each pipe, the fact of what it does not know to have finished; for each flag that may be up,
# what its set did not know; and for the scalar unit's cache, what no dcci has followed.
State = dict[Pipe | FlagKey | str, int]

CACHE = "cache"
RELAY = Pipe.MTE2  # every core has flags between this pipe and each other
_LOOP = attrgetter("loop")


class Action(IntEnum):  # a plain Enum is slow to hash
    SET = auto()
    WAIT = auto()
    BARRIER = auto()
    BARRIER_ALL = auto()
    SMALL_MMAD_BARRIER = auto()  # branches skip it if the next mmad is large
    FLUSH = auto()


class Cause(NamedTuple):
    """The two nodes that some new instructions put in order."""

    earlier: int
    later: int
    advice: str = ""  # what would have spared them, if they are only a precaution


class Sync(NamedTuple):
    """An instruction that orders others."""

    action: Action
    src: Pipe = Pipe.S
    dst: Pipe = Pipe.S
    id: Value = Value()
    cause: Cause | None = None
    rank: int = 0  # among those at one place


class Ordering:
    """Counts on the kernel's own flags and barriers, except at the nodes in `ignored`.

    `trusting` gives a hand-written kernel the benefit of the doubt: a wait that cannot be shown to
    follow its set is still taken to, and no loop is taken to be skipped.
    """

    def __init__(
        self, dependences: Dependences, ignored: Collection[int] = (), trusting: bool = False
    ) -> None:
        self._dependences, self._nodes = dependences, dependences.graph.nodes
        self._steps, self._shifts = dependences.steps, dependences.shifts
        self._shifted = {to for _, to in self._shifts}
        self._straight = dependences.straight
        self._of_others = {pipe: ~fact for pipe, fact in dependences.of_pipe.items()}
        self._trusting, self._contexts = trusting, dependences.contexts.at
        self._skipping: set[tuple[int, int]] = set()  # the edges that are not followed
        for loop in dependences.graph.loops if trusting else ():
            if (guard := dependences.values.guard_of(loop)) is not None:
                self._skipping.add((guard, max(self._nodes[guard].successors)))
        self.added: dict[Place, list[Sync]] = defaultdict(list)
        self.own = {at: sync for at, sync in own_syncs(dependences) if at not in ignored}
        self._events: dict[tuple[int, Value, bool], dict[int, int]] = {}
        self._start: State = dict.fromkeys(
            {Pipe.S, RELAY, *(s.pipe for s in self._steps.values())}, 0
        )
        for sync in self.own.values():
            self._start |= {sync.src: 0, sync.dst: 0}
        self._hears_of_others = set()
        if any(step.flushed for step in self._steps.values()):
            self._start[CACHE] = 0
            waits = (at for at, e in dependences.last.items() if e.row.name == "cross_wait_flag")
            self._hears_of_others = set(waits)
        self._active = {*self._steps, *self.own, *self._hears_of_others}
        self._leaving: list[State | None] = [None] * len(self._nodes)
        self.unordered: dict[int, int] = {}  # by node, the fact of what it should but may not await
        self.unflushed: dict[int, int] = {}

    def advance(self, at: int, looping: bool = False) -> None:
        """Works out one node from those before it; if `looping`, from those after it too."""
        state = self._leaving[at - 1] if at in self._straight else self._arriving(at, looping)
        if state is not None:
            self._pass(at, state)

    def settle(self, first: int, last: int) -> None:
        """Works out a range of nodes afresh, round its loops too."""
        if any(map(_LOOP, self._nodes[first : last + 1])):
            self._settle_loops(first, last)
        else:
            for at in range(first, last + 1):
                self.advance(at)

    def _settle_loops(self, first: int, last: int) -> None:
        for loop in self._dependences.graph.loops_around(first):
            first = loop.head if any(first <= p <= last for p in self._back_edges(loop)) else first
        self._leaving[first : last + 1] = [None] * (last + 1 - first)
        nodes, seeds = self._nodes, {}
        for at in range(first, last + 1):
            self.unordered.pop(at, None)
            self.unflushed.pop(at, None)
            is_entry = at == first or nodes[at].dominator < first
            if is_entry and (state := self._arriving(at)) is not None:
                seeds[at] = state

        def step(at: int, state: State) -> Iterator[tuple[int, State]]:
            state = self._pass(at, state)
            while at < last and nodes[at].successors == [at + 1]:
                if len(nodes[at + 1].predecessors) > 1:
                    break
                if at + 1 in self._shifted:
                    state = self._cross(at, at + 1, state)
                at += 1
                if at in self._active or nodes[at].place in self.added:
                    state = self._pass(at, state)
                else:
                    self._leaving[at] = state
            for to in nodes[at].successors:
                if first <= to <= last and self._is_followed(at, to):
                    yield to, self._cross(at, to, state)

        solve(seeds, step, _joined)

    def settle_all(self) -> Self:
        self.settle(0, len(self._nodes) - 1)
        return self

    def unordered_through(self, at: int) -> dict[int, int]:
        """Of what `settle_all` found, the part whose source runs before a node and sink after."""
        state, steps = self._leaving[at], self._steps
        if state is None:
            return {}
        self._steps = {each: replace(step, made=0) for each, step in steps.items()}
        self.unordered = {}

        def step(node: int, arriving: State) -> Iterator[tuple[int, State]]:
            leaving = self._pass(node, arriving)
            return ((to, self._cross(node, to, leaving)) for to in self._nodes[node].successors)

        solve({to: self._cross(at, to, state) for to in self._nodes[at].successors}, step, _joined)
        self._steps = steps
        return self.unordered

    def _is_followed(self, at: int, to: int) -> bool:
        return bool(self._contexts[to]) and (at, to) not in self._skipping

    def _back_edges(self, loop: tuple[int, int]) -> Iterator[int]:
        return (at for at in self._nodes[loop[0]].predecessors if at >= loop[0])

    def _arriving(self, at: int, looping: bool = False) -> State | None:
        merged = None if at else self._start
        for predecessor in self._nodes[at].predecessors:
            state = self._leaving[predecessor] if looping or predecessor < at else None
            if state is not None and self._is_followed(predecessor, at):
                state = self._cross(predecessor, at, state)
                merged = state if merged is None else _joined(merged, state)
        return merged

    def _cross(self, at: int, to: int, state: State) -> State:
        if to not in self._shifted or (shifts := self._shifts.get((at, to))) is None:
            return state
        carried = self._dependences.carried
        return {key: fact and carried(fact, shifts) for key, fact in state.items()}

    def _pass(self, at: int, state: State) -> State:
        place = self._nodes[at].place
        if place in self.added:
            state = state.copy()
            for sync in self.added[place]:
                self._apply(at, sync, state, is_own=False)
        if step := self._steps.get(at):
            if unordered := state[step.pipe] & step.awaited:
                self.unordered[at] = unordered
            else:
                self.unordered.pop(at, None)
            if step.flushed and (unflushed := state[CACHE] & step.flushed):
                self.unflushed[at] = unflushed
            elif step.flushed:
                self.unflushed.pop(at, None)
            if made := step.made:
                state = {key: fact | made for key, fact in state.items()}
        elif at in self.own:
            state = state.copy()
            self._apply(at, self.own[at], state, is_own=True)
        elif at in self._hears_of_others:
            state = state | {CACHE: state[CACHE] | self._dependences.spread(1)}
        self._leaving[at] = state
        return state

    def _apply(self, at: int, sync: Sync, state: State, is_own: bool) -> None:
        action, src, dst, event, _, _ = sync
        if action is Action.SET:
            unknown = state[src] & self._of_others[src]
            if not event.register:
                state[src, dst, event.offset] = unknown
                return
            for number, contexts in self._events_at(at, event, is_own).items():
                key = src, dst, number
                state[key] = state.get(key, 0) & ~contexts | unknown & contexts
        elif action is Action.WAIT:
            unset = 0 if self._trusting else -1
            if not event.register:
                unknown = state.pop((src, dst, event.offset), unset)
            else:
                unknown = -1
                for number, contexts in self._events_at(at, event, is_own).items():
                    unknown &= state.get((src, dst, number), unset) | ~contexts
            # What the scalar unit knows, it passes on with each instruction that it dispatches.
            for pipe in Pipe if dst is Pipe.S else (dst,):
                if pipe in state:
                    state[pipe] &= unknown
        elif action is Action.BARRIER:
            state[src] &= self._of_others[src]
        elif action is Action.BARRIER_ALL:
            state.update((pipe, 0) for pipe in Pipe if pipe in state)
        elif action is Action.FLUSH and CACHE in state:
            state[CACHE] = 0

    def _events_at(self, at: int, event: Value, is_own: bool) -> dict[int, int]:
        """For each id that a register may give, the contexts in which it does."""
        if (at, event, is_own) not in self._events:
            number = event_number(self._dependences, at, event, is_own)
            self._events[at, event, is_own] = self._dependences.by_value(at, number) or {}
        return self._events[at, event, is_own]


def _joined(first: State, second: State) -> State:
    if first is second:
        return first
    merged = second | first
    for key, fact in second.items():
        merged[key] |= fact
    return merged


def event_number(dependences: Dependences, at: int, event: Value, is_own: bool = True) -> Number:
    if is_own:
        return dependences.values.operand(at, event)
    return dependences.values.at_place(at, event.register) * event.scale + event.offset


def own_syncs(dependences: Dependences) -> Iterator[tuple[int, Sync]]:
    """The kernel's flags, barriers and whole-cache dccis, by node."""
    flow, nodes = dependences.graph.flow, dependences.graph.nodes
    if not (flow.flags or flow.barriers or flow.named("dcci")):
        return
    for at, (row, _, operands) in dependences.last.items():
        pc = nodes[at].code[-1]
        if flag := flow.flags.get(pc):
            action = Action.SET if flag.sets else Action.WAIT
            yield at, Sync(action, flag.src, flag.dst, operands["id"])
        elif pc in flow.barriers:
            pipe = flow.barriers[pc]
            yield at, Sync(Action.BARRIER_ALL) if pipe is None else Sync(Action.BARRIER, pipe, pipe)
        elif row.name == "dcci" and not operands:
            yield at, Sync(Action.FLUSH)
