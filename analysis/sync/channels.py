"""Where the sets and waits of one flag go.

A flag is up on a chosen set of nodes, with a set on each way in and a wait on each way out. So its
sets and waits alternate on every path by construction, and a loop is primed and drained as needed.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

from ...isa.machine import Pipe
from ..dataflow import Loop, reachable, solve
from .dependences import Dependences
from .ordering import Action, Ordering

# How many nodes a set may stand ahead of its wait. Queues are short, so farther gains nothing.
FAR, NEAR = 100, 24


class Gate(NamedTuple):
    """The nodes whose places hold a pipe back, each with the fact of what must be over by then."""

    waits: dict[int, int]

    @property
    def first(self) -> int:
        return min(self.waits)


class Layout(NamedTuple):
    up: set[int]  # the nodes at which the flag is up
    actions: dict[int, list[Action]]  # by the node whose place gets them


class Router:
    def __init__(self, dependences: Dependences, ordering: Ordering) -> None:
        self._dependences, self._ordering = dependences, ordering
        self._graph, self._steps = dependences.graph, dependences.steps
        self._nodes = self._graph.nodes
        # A loop is rarely skipped, so places are chosen as if it never were.
        self._guard = cache(dependences.values.guard_of)

    # ---- Waits

    def gate(self, sinks: dict[int, int]) -> Gate | None:
        """Just before the first sink; or before them all, and before loops that they do not need.

        `sinks` gives the fact that each must wait for. None if no place lies after the sources.
        """
        first, nodes = min(sinks), self._nodes
        gate: Gate | None = Gate({first: sinks[first]})
        if nodes[first].place is None:
            gate = self._walk_to({first: sinks[first]}, lambda at: nodes[at].place is not None)
        elif len(sinks) == 1 and self._enclosing_head(first) is None:
            return gate
        if gate is None:
            return None
        if len(gate.waits) > 1:
            needed = {at: fact for at, fact in gate.waits.items() if self._follows_any(at, fact)}
            gate = Gate(needed) if needed else gate
        kept = {first: sinks[first]}
        for sink in sorted(sinks)[1:]:
            top = self._graph.common_dominator(self._top(gate), sink)
            if not (wider := self._hoisted(kept | {sink: sinks[sink]}, top)):
                break
            gate, kept[sink] = wider, sinks[sink]
        while (head := self._enclosing_head(self._top(gate))) is not None:
            if not (wider := self._hoisted(kept, nodes[head].dominator)):
                break
            loop = nodes[head].loop
            guard = self._guard(loop) if loop and loop.head == head else None
            gate = (guard is not None and self._hoisted(kept, guard)) or wider
        return gate

    def _follows_any(self, at: int, danger: int) -> bool:
        last = max((loop.latch for loop in self._graph.loops_around(at)), default=at - 1)
        anywhere = self._dependences.spread(self._dependences.gathered(danger))
        anywhere |= anywhere >> 1  # a class from an earlier run of its loop
        return any(self._is_source(each, anywhere) for each in self._steps if each <= last)

    def _top(self, gate: Gate) -> int:
        top = gate.first
        for at in gate.waits:
            top = self._graph.common_dominator(top, at)
        return top

    def _enclosing_head(self, at: int) -> int | None:
        """Of the innermost loop, or subroutine that several calls share."""
        node = self._nodes[at]
        heads = [node.loop.head] if node.loop else []
        if node.scope == node.frame:
            heads.append(self._graph.frame_heads[node.frame])
        return max(heads) if heads else None

    def place_above(self, top: int, sink: int) -> int | None:
        """The nearest node from `top` up with a place, in no loop or call that `sink` is not in."""
        frame = self._nodes[sink].frame
        while top:
            node = self._nodes[top]
            is_around = not node.loop or node.loop.holds(sink)
            in_scope = node.scope is None or frame[: len(node.frame)] == node.frame
            if node.place is not None and is_around and in_scope:
                return top
            top = node.dominator
        return None

    def _hoisted(self, sinks: dict[int, int], top: int) -> Gate | None:
        place = self.place_above(top, min(sinks))
        return None if place is None else self._walk_to(sinks, place.__eq__)

    def _walk_to(self, sinks: dict[int, int], is_end: Callable[[int], bool]) -> Gate | None:
        """Carries what the sinks await backwards. None if that meets a source, or the start."""
        failed = False

        def step(at: int, danger: int) -> Iterator[tuple[int, int]]:
            nonlocal failed
            failed |= not at
            for before, earlier in () if failed or is_end(at) else self._behind(at, danger):
                failed |= self._is_source(before, earlier)
                yield before, earlier

        dangers = solve(sinks, step, int.__or__, backward=True)
        return None if failed else Gate({at: fact for at, fact in dangers.items() if is_end(at)})

    def _behind(self, at: int, danger: int) -> Iterator[tuple[int, int]]:
        dependences = self._dependences
        for before in self._nodes[at].predecessors:
            shifts = dependences.shifts.get((before, at))
            yield before, danger if shifts is None else dependences.carried_back(danger, shifts)

    def _is_source(self, at: int, danger: int) -> bool:
        return at in self._steps and self._steps[at].made & danger != 0

    def places_before(self, at: int) -> Gate | None:
        """The nearest on each way into a node."""
        return self._walk_to({at: 0}, lambda each: self._nodes[each].place is not None)

    def places_after(self, at: int) -> list[int]:
        """The nearest on each way out of a node."""
        nodes = self._nodes
        onward = reachable(
            nodes[at].successors, lambda to: nodes[to].successors if nodes[to].place is None else ()
        )
        return sorted(to for to in onward if nodes[to].place is not None)

    # ---- Sets

    def apart(self, gate: Gate, src: Pipe, dst: Pipe, reach: int) -> Layout | None:
        """With the sets ahead of all of `src`'s work that the gate need not wait for."""
        if (run := self._straight_run(gate, reach)) is not None:
            for at in run:
                if self._is_work(at, src):
                    actions = {at: [Action.SET], run.stop: [Action.WAIT]}
                    return Layout(set(range(at, run.stop)), actions)
            return None
        return self._apart_on_all_paths(gate, src, dst, reach)

    def _straight_run(self, gate: Gate, reach: int) -> range | None:
        """What `clear_before` would give, if it is one line of nodes that all have places.

        That is the usual case in long kernels, and it needs no search.
        """
        if len(gate.waits) > 1:
            return None
        [(end, danger)] = gate.waits.items()
        for at in range(end, end - reach - 1, -1):
            node = self._nodes[at]
            if at not in self._dependences.straight or node.place is None or node.scope is not None:
                return None
            if self._is_source(at - 1, danger):
                break
        return range(at, end)

    def _apart_on_all_paths(self, gate: Gate, src: Pipe, dst: Pipe, reach: int) -> Layout | None:
        behind = (each for at, fact in gate.waits.items() for each in self._behind(at, fact))
        if all(self._is_source(*each) for each in behind):
            return None
        scope = Scope(self._dependences, gate.first)
        if not all(map(scope.has_place, gate.waits)):
            return None
        clear = self.clear_before(gate, scope, reach)
        fresh = self.ahead_of(gate, src, scope, clear)
        if not fresh:
            return None
        leaks = {to for at in fresh for to in self._nodes[at].successors} - fresh - {*gate.waits}
        danger = self._dependences.spread(self._dependences.gathered(gate.waits[gate.first]))
        stale = self.lingering(leaks, fresh | {*gate.waits}, dst, danger, scope)
        up = scope.closed(fresh | stale)
        if up is None:
            return None
        actions: dict[int, list[Action]] = {}
        beyond = {to for at in up for to in self._nodes[at].successors}
        for at in sorted({*up, *gate.waits, *beyond}):
            if scope.has_place(at) and not self._graph.is_about_to_trap(at):
                before = self._nodes[at].predecessors[0]
                moves = _moves(
                    before in up, before in fresh, at in gate.waits, at in up, at in fresh
                )
                actions |= {at: moves} if moves else {}
        return Layout(up, actions)

    def ahead_of(
        self, gate: Gate, src: Pipe, scope: "Scope", clear: set[int], is_priming: bool = False
    ) -> set[int]:
        """Those of the clear nodes over which it pays to have the flag up."""
        nodes = self._nodes

        def onward(at: int) -> Iterator[int]:
            yield from (to for to in nodes[at].successors if to in clear and to not in gate.waits)
            yield from scope.tied_before(at)

        fresh = reachable((at for at in clear if self._is_work(at, src)), onward)
        around = [*self._graph.loops_around(gate.first)]
        if not (is_priming or (around and around[-1].head in fresh)):
            return fresh
        # A priming set goes to the top, ahead of waits that are yet to be added.
        head = gate.first if is_priming else around[-1].head
        top = max((loop.latch for loop in self._graph.loops if loop.latch < head), default=0)
        return reachable(fresh | {at for at in clear if top < at < head}, onward)

    def clear_before(self, gate: Gate, scope: "Scope", reach: int) -> set[int]:
        """The nodes from which the gate is reached without passing a source."""
        dangers: dict[int, int] = {}
        blocked = set()
        waiting = deque(each for at, fact in gate.waits.items() for each in self._behind(at, fact))
        while waiting:
            at, danger = waiting.popleft()
            is_new = at not in dangers
            if self._is_source(at, danger) or (is_new and len(dangers) >= reach):
                blocked.add(at)
            elif scope.may_hold(at) and (is_new or danger & ~dangers[at]):
                dangers[at] = danger | dangers.get(at, 0)
                waiting += () if at in gate.waits else self._behind(at, dangers[at])
        # A set belongs after a loop, and not in each of its passes.
        loops = {loop for at in blocked for loop in self._foreign_loops(at, gate.first)}
        clear = dangers.keys() - blocked
        for head, latch in loops:
            clear = {at for at in clear if not head <= at <= latch}

        def backward(at: int) -> Iterator[int]:
            return (before for before in self._nodes[at].predecessors if before in clear)

        starts = (before for at in gate.waits for before in backward(at))
        clear = reachable(starts, lambda at: () if at in gate.waits else backward(at))
        torn = (at for at in clear if not clear.issuperset(scope.tied_before(at)))
        return clear - reachable(torn, lambda at: (t for t in scope.tied_after(at) if t in clear))

    def _foreign_loops(self, at: int, other: int) -> list[Loop]:
        """Those around one node but not the other, each with its guard."""
        loops = (loop for loop in self._graph.loops_around(at) if not loop.holds(other))
        return [Loop(self._guard(loop) or loop.head, loop.latch) for loop in loops]

    def _is_work(self, at: int, pipe: Pipe) -> bool:
        """Whether a set on `pipe` would come later for standing after this node."""
        if pipe is Pipe.S:
            return False
        if at in self._steps and self._steps[at].pipe is pipe:
            return True
        syncs = self._ordering.added.get(self._nodes[at].place, [])
        if at in self._ordering.own:
            syncs = [*syncs, self._ordering.own[at]]
        return bool(syncs) and any(
            sync.action is Action.WAIT and sync.dst is pipe for sync in syncs
        )

    def lingering(
        self, leaks: Collection[int], ends: Collection[int], dst: Pipe, danger: int, scope: "Scope"
    ) -> set[int]:
        """Where a flag that nothing needs stays up, so that taking it down holds no work back."""
        nodes, around = self._nodes, [*self._graph.loops_around(scope.anchor)][-1:]
        seen: set[int] = set()
        waiting = deque(leaks)
        while waiting and len(seen) < FAR:
            at = waiting.popleft()
            in_reach = not nodes[at].loop or any(loop.holds(at) for loop in around)
            if at in seen or at in ends or not in_reach or not scope.may_hold(at):
                continue
            seen.add(at)
            waiting += () if self._is_source(at, danger) else nodes[at].successors
        steps = self._steps
        held = (at for at in seen if at in steps and dst in (Pipe.S, steps[at].pipe))
        return reachable(held, lambda at: (p for p in nodes[at].predecessors if p in seen))


def _moves(
    was_up: bool, was_fresh: bool, is_gate: bool, is_up: bool, is_fresh: bool
) -> list[Action]:
    """What one place needs. A flag is *fresh* if no source has run since it was set."""
    moves = []
    if was_up and not was_fresh and (is_gate or is_fresh):
        moves.append(Action.WAIT)
        was_up = False
    if is_gate:
        moves += [Action.WAIT] if was_up else [Action.SET, Action.WAIT]
        was_up = False
    if was_up != is_up:
        moves.append(Action.SET if is_up else Action.WAIT)
    return moves


class Scope:
    """The places that can share a flag with that of the node `anchor`."""

    def __init__(self, dependences: Dependences, anchor: int) -> None:
        self._graph, self._nodes = dependences.graph, dependences.graph.nodes
        self.anchor, self._scope = anchor, self._nodes[anchor].scope
        self._frame = self._nodes[anchor].frame if self._scope is not None else ()

    def has_place(self, at: int) -> bool:
        node = self._nodes[at]
        return node.place is not None and node.scope == self._scope

    def may_hold(self, at: int) -> bool:
        """Whether the flag may be up at a node: not as its kernel or subroutine starts or ends."""
        if at in self._graph.ends:
            return False
        return not self._frame or self._nodes[at].frame[: len(self._frame)] == self._frame

    def tied_before(self, at: int) -> list[int]:
        """The predecessors from which no place parts a node."""
        return [] if self.has_place(at) else self._nodes[at].predecessors

    def tied_after(self, at: int) -> Iterator[int]:
        """In a subroutine, a return ties its node to the caller."""
        return (to for to in self._nodes[at].successors if not self.has_place(to))

    def closed(self, nodes: set[int]) -> set[int] | None:
        """With all that is tied to them. None if the flag may not be up on all of that."""

        def tied(at: int) -> Iterator[int]:
            if self.may_hold(at):
                yield from self.tied_before(at)
                yield from self.tied_after(at)

        whole = reachable(nodes, tied)
        return whole if all(map(self.may_hold, whole)) else None
