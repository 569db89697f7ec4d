"""Adds flags, barriers and dccis until nothing that must be ordered is left unordered.

It walks the graph once, in the order of the code, and closes each loop as it comes to its end. So
the nearest dependences get their flags first, and those that a chain then covers get none.
"""

from collections import defaultdict
from collections.abc import Mapping

from ..dataflow import Loop
from .dependences import Dependences
from .event_ids import EventIds
from .graph import Place
from .ordering import Ordering, Sync
from .remedies import Remedies


class Planner:
    """With `wanted`, each node is made to wait only for that fact, and no dcci is added."""

    def __init__(
        self,
        dependences: Dependences,
        ordering: Ordering,
        ids: EventIds,
        wanted: Mapping[int, int] | None = None,
    ) -> None:
        self._dependences, self.ordering = dependences, ordering
        self._graph, self._steps = dependences.graph, dependences.steps
        self._remedies = Remedies(dependences, ordering, ids)
        for at in self._steps if wanted is not None else ():
            self._remedies.settled[at] = ~(wanted or {}).get(at, 0)
            self._remedies.unflushable.add(at)

    def plan(self) -> Mapping[Place, list[Sync]]:
        """What goes at each place, in order."""
        ordering, ending = self.ordering, defaultdict(list)
        for loop in reversed(self._graph.loops):
            ending[loop.latch].append(loop)
        for at in range(len(self._graph.nodes)):
            ordering.advance(at)
            while at in self._steps and self._needs(at):
                ordering.settle(self._mend(at, None), at)
            for loop in ending.get(at, ()):
                self._close(loop)
        self._remedies.use_slot_ids()
        return ordering.added

    def _needs(self, at: int) -> int:
        if at in self.ordering.unflushed and at not in self._remedies.unflushable:
            return self._unordered(at) | self.ordering.unflushed[at]
        return self._unordered(at)

    def _unordered(self, at: int) -> int:
        fact, settled = self.ordering.unordered.get(at, 0), self._remedies.settled
        return fact & ~settled[at] if at in settled else fact

    def _close(self, loop: Loop) -> None:
        """Orders each pass after those before. Flags go first, as they may spare barriers."""
        ordering, first = self.ordering, loop.head
        while True:
            ordering.settle(first, loop.latch)
            sinks = [*filter(self._needs, {*ordering.unordered, *ordering.unflushed})]
            if not sinks:
                return
            needs = (
                self._from_other_pipes if any(map(self._from_other_pipes, sinks)) else self._needs
            )
            # One sweep mends many. It errs towards order; the next round checks it.
            first, fresh = loop.head, loop.latch + 1
            for at in sorted(filter(needs, sinks)):
                for stale in range(fresh, at + 1):
                    ordering.advance(stale, looping=stale == loop.head)
                fresh = max(fresh, at + 1)
                if needs(at):
                    fresh = self._mend(at, loop)
                    first = min(first, fresh)

    def _from_other_pipes(self, at: int) -> int:
        return self._unordered(at) & ~self._dependences.of_pipe[self._steps[at].pipe]

    def _mend(self, at: int, loop: Loop | None) -> int:
        """Adds one thing that a node needs. Gives the first node that this changes."""
        if fact := self._from_other_pipes(at) or self._unordered(at):
            return self._remedies.order(at, fact, loop)
        return self._remedies.flush(at, self.ordering.unflushed[at])
