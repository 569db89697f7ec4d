"""Checks that a kernel's own sets and waits alternate."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...isa.machine import EVENT_IDS
from ..dataflow import solve
from .dependences import Dependences
from .ordering import Action, FlagKey, event_number, own_syncs
from .symbolic import Number

# For each context, the flags that may be up and those that may be down, as bits.
_Flags = tuple[tuple[int, int], ...]


class Imbalance(NamedTuple):
    """A set of a flag that may be up, a wait for one that may be down, or a halt with one up."""

    at: int
    flag: FlagKey


class Balance:
    """Whether each of the kernel's own flags is set and waited for in turn, on every path."""

    def __init__(self, dependences: Dependences) -> None:
        self._dependences = dependences
        flags = (each for each in own_syncs(dependences) if each[1].src is not each[1].dst)
        self.syncs = {at: sync for at, sync in flags if dependences.contexts.at[at]}
        self.events: dict[int, dict[int, list[int]] | None] = {}  # by node and id, its contexts
        for at, sync in self.syncs.items():
            self.events[at] = self._contexts_by_event(at, event_number(dependences, at, sync.id))
        self.problems: set[Imbalance] = set()
        self._bits = {flag: 1 << index for index, flag in enumerate(self.used)}
        if self.syncs:
            self._check()

    def _contexts_by_event(self, at: int, number: Number) -> dict[int, list[int]] | None:
        contexts, found = self._dependences.contexts, defaultdict(list)
        for index, context in enumerate(contexts.at[at]):
            if (event := contexts.value(number, context)) is None:
                return None
            found[event].append(index)
        return found

    def flags_at(self, at: int) -> list[FlagKey]:
        """Those that a set or wait may name."""
        sync, events = self.syncs[at], self.events[at]
        return [(sync.src, sync.dst, event) for event in events or range(EVENT_IDS)]

    @property
    def used(self) -> set[FlagKey]:
        return {flag for at in self.syncs for flag in self.flags_at(at)}

    @property
    def unproven(self) -> set[int]:
        """The nodes of the sets and waits that cannot be counted on."""
        doubted = {each.flag for each in self.problems}
        doubted |= {f for at, ids in self.events.items() if not ids for f in self.flags_at(at)}
        found: set[int] = set()
        while more := {
            at for at in self.syncs.keys() - found if not doubted.isdisjoint(self.flags_at(at))
        }:
            found |= more
            doubted |= {flag for at in more for flag in self.flags_at(at)}
        return found

    def _check(self) -> None:
        dependences, everything = self._dependences, (1 << len(self._bits)) - 1
        nodes, contexts = dependences.graph.nodes, dependences.contexts

        def step(at: int, state: _Flags) -> Iterator[tuple[int, _Flags]]:
            if at in self.syncs:
                state = tuple(self._after(at, list(state)))
            elif at in dependences.steps and dependences.graph.last_name(at) == "halt":
                left = (f for f, bit in self._bits.items() if any(up & bit for up, _ in state))
                self.problems.update(Imbalance(at, flag) for flag in left)
            for to in nodes[at].successors:
                if (moves := contexts.moves.get((at, to))) is None:
                    yield to, state
                elif moves:
                    moved = [(0, 0)] * len(contexts.at[to])
                    for old, new in moves:
                        moved[new] = moved[new][0] | state[old][0], moved[new][1] | state[old][1]
                    yield to, tuple(moved)

        def join(first: _Flags, second: _Flags) -> _Flags:
            return tuple((a[0] | b[0], a[1] | b[1]) for a, b in zip(first, second, strict=True))

        solve({0: ((0, everything),) * len(contexts.at[0])}, step, join)

    def _after(self, at: int, state: list[tuple[int, int]]) -> list[tuple[int, int]]:
        sync = self.syncs[at]
        for event, indices in (self.events[at] or {}).items():
            bit = self._bits[flag := (sync.src, sync.dst, event)]
            for index in (each for each in indices if any(state[each])):
                up, down = state[index]
                if bit & (up if sync.action is Action.SET else down):
                    self.problems.add(Imbalance(at, flag))
                is_set = sync.action is Action.SET
                state[index] = (up | bit, down & ~bit) if is_set else (up & ~bit, down | bit)
        return state
