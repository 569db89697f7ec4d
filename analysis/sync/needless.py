"""Finds the flags and barriers of a kernel that order nothing on any path."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from ...isa.machine import Memory, Pipe, memory_of
from ...isa.table.scalar import SPECIAL_REGISTERS
from ..dataflow import reachable
from .ordering import Action, Ordering, Sync
from .places import Statement
from .study import Plan, Study


class Pruner:
    """It assumes nothing about a run: a barrier that some chip or size may need is needed."""

    def __init__(self, study: Study, plan: Plan | None = None) -> None:
        self._study, self._dependences, self._plan = study, study.dependences, plan or {}
        self._doubted = study.balance.unproven
        self._own = Ordering(study.dependences, self._doubted).own
        self._await_before_signals()

    def needless(self, among: Collection[tuple[Pipe, Pipe]] | None = None) -> list[list[Statement]]:
        """Groups of statements that can all go. With `among`, only flags between those pipes."""
        removed, found = set(self._doubted), []
        baseline = self._unordered(removed)
        for nodes in sorted(self._groups(), key=self._coarsest_first):
            syncs = [self._own[at] for at in nodes]
            if among is not None and not all(sync[1:3] in among for sync in syncs):
                continue
            if self._unordered(removed | nodes) == baseline and not any(
                self._may_help(at, removed | nodes, baseline) for at in nodes
            ):
                removed |= nodes
                found.append([self._study.sync_statements[at] for at in sorted(nodes)])
        return found

    def _await_before_signals(self) -> None:
        """Another core may count on whatever has finished in GM when a signal goes out."""
        dependences = self._dependences
        regions = dependences.classes.regions.items()
        in_gm = sum(1 << bit for bit, region in regions if memory_of(region.high - 1) is Memory.GM)
        for at, step in dependences.steps.items():
            if dependences.graph.last_name(at) == "cross_set_flag":
                step.awaited |= dependences.spread(in_gm) & ~dependences.of_pipe[step.pipe]

    def _unordered(self, removed: Collection[int]) -> dict[int, int]:
        ordering = Ordering(self._dependences, removed)
        ordering.added.update(self._plan)
        return ordering.settle_all().unordered

    def _groups(self) -> Iterator[set[int]]:
        """What has to go together: each set with its waits, and all that one line makes."""
        study, links = self._study, defaultdict(set)
        for at, sync in self._own.items():
            others = study.balance.partners(at) if sync.action is Action.SET else set()
            if statement := study.sync_statements.get(at):
                others |= study.nodes_of(statement)
            for other in others:
                links[at].add(other)
                links[other].add(at)
        seen: set[int] = set()
        for at in self._own:
            if at not in seen:
                seen |= (group := reachable([at], links.__getitem__))
                if all(each in study.sync_statements and each in self._own for each in group):
                    yield group

    def _coarsest_first(self, nodes: set[int]) -> tuple[bool, int]:
        """Of two that do the same job, the one that holds less back stays."""
        return all(self._own[at].action is not Action.BARRIER_ALL for at in nodes), -min(nodes)

    def _may_help(self, at: int, removed: set[int], baseline: dict[int, int]) -> bool:
        """Whether it lies between two accesses that nothing orders on some other path."""
        sync = self._own[at]
        if sync.action is Action.BARRIER_ALL and self._reads_the_clock():
            return True
        if sync.action is Action.WAIT or not baseline:
            return False
        ordering = Ordering(self._dependences, removed)
        ordering.added.update(self._plan)
        through = ordering.settle_all().unordered_through(at)
        return any(fact & self._could_order(sync, sink) for sink, fact in through.items())

    def _could_order(self, sync: Sync, sink: int) -> int:
        """The fact of the sources that it could put before a sink."""
        dependences, pipe = self._dependences, self._dependences.steps[sink].pipe
        own = dependences.of_pipe[pipe]
        if sync.action is Action.BARRIER:
            return own if sync.src is pipe else 0
        if dependences.graph.last_name(sink) == "cross_set_flag" and sync.dst not in (pipe, Pipe.S):
            return 0
        overlaps = pipe not in (Pipe.MTE1, Pipe.FIX)
        return -1 if sync.action is Action.BARRIER_ALL and overlaps else ~own

    def _reads_the_clock(self) -> bool:
        """Then a barrier may be there to time what comes before it."""
        flow, cycle = self._study.index.flow, SPECIAL_REGISTERS.words.index("cycle")
        return any(flow.constant(pc, "name") == cycle for pc in flow.named("getspr"))
