"""Checks that a kernel's own sets and waits alternate, as it is and with trial changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...isa.machine import EVENT_IDS, Pipe
from ..dataflow import reachable, solve
from .causes import bits
from .dependences import Dependences
from .graph import Place
from .ordering import Action, FlagKey, Sync, event_number, own_syncs

# For each context, the flags that may be up and those that may be down. Each flag has a bit for
# the kernel as it is and one for each trial, so that a single pass judges them all.
_Flags = tuple[tuple[int, int], ...]
_Events = dict[int, list[int]]  # by id, the contexts in which a set or wait has it


class Trial(NamedTuple):
    """One set or wait more, or some fewer."""

    place: Place | None = None
    sync: Sync | None = None
    removed: frozenset[int] = frozenset()  # nodes


class Imbalance(NamedTuple):
    """A set of a flag that may be up, a wait for one that may be down, or a halt with one up."""

    at: int
    flag: FlagKey
    is_added: bool = False


class Balance:
    def __init__(self, dependences: Dependences, trials: Sequence[Trial] = ()) -> None:
        self._dependences, self._lanes = dependences, len(trials) + 1
        flags = (each for each in own_syncs(dependences) if each[1].src is not each[1].dst)
        self.syncs = {at: sync for at, sync in flags if dependences.contexts.at[at]}
        self._events = {at: self.events_of(at, sync, True) for at, sync in self.syncs.items()}
        self.used = {flag for at in self.syncs for flag in self.flags_at(at)}
        self._shifts = {flag: index * self._lanes for index, flag in enumerate(self.used)}
        self._removed: dict[int, int] = defaultdict(int)
        self._added: dict[int, list[tuple[Sync, _Events, int]]] = defaultdict(list)
        for lane, (place, sync, removed) in enumerate(trials, 1):
            for at in removed:
                self._removed[at] |= 1 << lane
            for at in dependences.graph.at_place[place] if sync else ():
                assert sync
                self._added[at].append((sync, self.events_of(at, sync, False) or {}, 1 << lane))
        self._faults: dict[Imbalance, int] = defaultdict(int)  # the lanes that have each
        if self.syncs:
            self._check()

    def problems(self) -> list[Imbalance]:
        """Of the kernel as it is."""
        return [fault for fault, lanes in self._faults.items() if lanes & 1]

    def counts(self, pipes: tuple[Pipe, Pipe]) -> list[int]:
        """How many problems each trial leaves between two pipes."""
        common, counts = 0, [0] * self._lanes
        for fault, lanes in self._faults.items():
            if fault.flag[:2] == pipes:
                # Most trials change nothing here, so only those that do are visited.
                common += lanes & 1
                for lane in bits(lanes ^ (1 << self._lanes) - 1 if lanes & 1 else lanes):
                    counts[lane] += -1 if lanes & 1 else 1
        return [common + count for count in counts[1:]]

    def events_of(self, at: int, sync: Sync, is_own: bool) -> _Events | None:
        contexts, found = self._dependences.contexts, defaultdict(list)
        number = event_number(self._dependences, at, sync.id, is_own)
        for index, context in enumerate(contexts.at[at]):
            if (event := contexts.value(number, context)) is None:
                return None
            found[event].append(index)
        return found

    def flags_at(self, at: int) -> list[FlagKey]:
        """Those that a set or wait may name."""
        sync, events = self.syncs[at], self._events[at]
        return [(sync.src, sync.dst, event) for event in events or range(EVENT_IDS)]

    @property
    def unproven(self) -> set[int]:
        """The nodes of the sets and waits that cannot be counted on."""
        doubted = {each.flag for each in self.problems()}
        doubted |= {f for at, ids in self._events.items() if not ids for f in self.flags_at(at)}
        found: set[int] = set()
        while more := {
            at for at in self.syncs.keys() - found if not doubted.isdisjoint(self.flags_at(at))
        }:
            found |= more
            doubted |= {flag for at in more for flag in self.flags_at(at)}
        return found

    def partners(self, at: int) -> set[int]:
        """The waits that may take a set down."""
        nodes, contexts = self._dependences.graph.nodes, self._dependences.contexts
        sync, found = self.syncs[at], set()
        width = max(map(len, contexts.at))

        def onward(point: int, event: int, is_start: bool = False) -> Iterator[int]:
            node, context = divmod(point, width)
            other = None if is_start else self.syncs.get(node)
            is_alike = other and (other.src, other.dst) == (sync.src, sync.dst)
            if is_alike and context in (self._events[node] or {}).get(event, ()):
                found.add(node)
                return
            for to in nodes[node].successors:
                moves = contexts.moves.get((node, to), [(context, context)])
                yield from (to * width + new for old, new in moves if old == context)

        for event, indices in (self._events[at] or {}).items():
            starts = [to for index in indices for to in onward(at * width + index, event, True)]
            reachable(starts, lambda point: onward(point, event))  # noqa: B023
        return found

    def _check(self) -> None:
        dependences = self._dependences
        nodes, contexts = dependences.graph.nodes, dependences.contexts
        every_lane = (1 << self._lanes) - 1

        def step(at: int, state: _Flags) -> Iterator[tuple[int, _Flags]]:
            for sync, events, lanes in self._added.get(at, ()):
                state = self._after(at, sync, events, lanes, state)
            if at in self.syncs:
                lanes = every_lane & ~self._removed.get(at, 0)
                state = self._after(at, self.syncs[at], self._events[at] or {}, lanes, state)
            elif at in dependences.steps and dependences.graph.last_name(at) == "halt":
                for flag, shift in self._shifts.items():
                    for up, _ in state:
                        self._faults[Imbalance(at, flag)] |= up >> shift & every_lane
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

        all_down = 0, (1 << len(self._shifts) * self._lanes) - 1
        solve({0: (all_down,) * len(contexts.at[0])}, step, join)

    def _after(self, at: int, sync: Sync, events: _Events, lanes: int, state: _Flags) -> _Flags:
        changed, is_set = list(state), sync.action is Action.SET
        for event, indices in events.items():
            flag = sync.src, sync.dst, event
            fault = Imbalance(at, flag, sync is not self.syncs.get(at))
            if (shift := self._shifts.get(flag)) is None:
                self._faults[fault] |= lanes
                continue
            mask = lanes << shift
            for index in (each for each in indices if any(state[each])):
                up, down = state[index]
                self._faults[fault] |= ((up if is_set else down) & mask) >> shift
                changed[index] = (up | mask, down & ~mask) if is_set else (up & ~mask, down | mask)
        return tuple(changed)
