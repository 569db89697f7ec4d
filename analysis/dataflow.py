"""The one worklist algorithm, and the walks and loops that every graph here shares.

Nodes are integers in the order in which they first run, so that a loop is a range of them.
"""

from collections.abc import Callable, Iterable, Mapping
from heapq import heapify, heappop, heappush
from typing import NamedTuple, TypeVar

State = TypeVar("State")


class Loop(NamedTuple):
    """The nodes from the target of a backward edge to the last one that can return there."""

    head: int
    latch: int

    def holds(self, node: int) -> bool:
        return self.head <= node <= self.latch


def find_loops(edges: Iterable[tuple[int, int]]) -> list[Loop]:
    """In the order of their heads. Two loops are either nested or apart."""
    latches: dict[int, int] = {}
    for start, end in edges:
        if end <= start:
            latches[end] = max(start, latches.get(end, start))
    found: list[Loop] = []
    outermost: list[Loop] = []  # of those found so far, the first on top
    for head in sorted(latches, reverse=True):
        latch = latches[head]
        while outermost and outermost[-1].head <= latch:
            latch = max(latch, outermost.pop().latch)
        outermost.append(Loop(head, latch))
        found.append(outermost[-1])
    return found[::-1]


def solve(
    seeds: Mapping[int, State],
    step: Callable[[int, State], Iterable[tuple[int, State]]],
    join: Callable[[State, State], State],
    backward: bool = False,
) -> dict[int, State]:
    """The least fixed point: the state with which each node is reached.

    `step` gives the states that a node passes to its neighbours, and `join` merges two states.
    """
    sign = -1 if backward else 1
    states = dict(seeds)
    waiting = [sign * node for node in states]
    heapify(waiting)
    queued = set(states)
    while waiting:
        node = sign * heappop(waiting)
        queued.remove(node)
        for neighbour, state in step(node, states[node]):
            if neighbour in states:
                state = join(states[neighbour], state)
                if state == states[neighbour]:
                    continue
            states[neighbour] = state
            if neighbour not in queued:
                queued.add(neighbour)
                heappush(waiting, sign * neighbour)
    return states


def reachable(starts: Iterable[int], step: Callable[[int], Iterable[int]]) -> set[int]:
    """The starts, and all that any number of steps leads to."""
    seen = set(starts)
    waiting = list(seen)
    while waiting:
        for node in step(waiting.pop()):
            if node not in seen:
                seen.add(node)
                waiting.append(node)
    return seen
