"""Why the flags and barriers near two accesses do not order them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ...isa.machine import Pipe
from ...isa.table.sync import CROSS_MODES
from ..flow import Flag, Flow
from .hazards import Hazard

_MOST = 2


class NearMiss(NamedTuple):
    pc: int
    message: str


def within_core(hazard: Hazard, flow: Flow) -> list[NearMiss]:
    """The likeliest causes first."""
    scene = _Scene(hazard, flow)
    causes = scene.in_one_pipe() if hazard.in_one_pipe else scene.in_two_pipes()
    return list(islice(causes, _MOST))


def across_cores(hazard: Hazard, flow: Flow, across_blocks: bool) -> list[NearMiss]:
    """`hazard.earlier` is the access that should come first."""
    return list(islice(_cross_misses(hazard, flow, across_blocks), 1))


def _cross_misses(hazard: Hazard, flow: Flow, across_blocks: bool) -> Iterator[NearMiss]:
    first, second = hazard
    sets, waits = flow.named("cross_set_flag"), flow.named("cross_wait_flag")
    useful_sets = _nearest(flow.after(first.pc).intersection(sets), first.pc)
    pipes = {pc: flow.constant(pc, "pipe") for pc in useful_sets}
    modes = {pc: CROSS_MODES.words[flow.constant(pc, "mode") or 0] for pc in useful_sets}
    early = [pc for pc in flow.before(first.pc).intersection(sets) if pc not in useful_sets]
    early = [pc for pc in early if flow.constant(pc, "pipe") == first.pipe]
    if early and first.pipe not in pipes.values():
        message = f"this signal is too early: it comes before the access on {first.pipe!s}"
        yield NearMiss(_nearest(early, first.pc)[0], message)
    if useful_sets and across_blocks and "all" not in modes.values():
        yield NearMiss(useful_sets[0], f"mode {modes[useful_sets[0]]} reaches only its own block")
    if useful_sets and first.pipe not in pipes.values():
        pipe = Pipe((pipes[useful_sets[0]] or 0) % len(Pipe))
        yield NearMiss(useful_sets[0], f"this signals that {pipe!s} is done, not {first.pipe!s}")
    late = flow.after(second.pc).intersection(waits)
    if late and flow.before(second.pc).isdisjoint(waits):
        message = f"this wait is too late: it comes after the access on {second.pipe!s}"
        yield NearMiss(_nearest(late, second.pc)[0], message)
    for pc in _nearest(flow.between(first.pc, second.pc).intersection(flow.barriers), second.pc):
        yield NearMiss(pc, "a barrier holds only its own core")


def _nearest(pcs: Iterable[int], to: int) -> list[int]:
    return sorted(pcs, key=lambda pc: (abs(pc - to), pc))


class _Scene:
    """The synchronisation between the two accesses of a hazard, and around them."""

    def __init__(self, hazard: Hazard, flow: Flow):
        self._flow = flow
        self._first, self._second = hazard.earlier.pc, hazard.later.pc
        self._src, self._dst = hazard.pipes
        self._between = flow.between(self._first, self._second)

    def in_two_pipes(self) -> Iterator[NearMiss]:
        src, dst = self._src, self._dst
        yield from self._right_pipes()
        yield from self._barriers()
        for flag in self._flags(dst, src, self._between, sets=False)[:1]:
            message = f"this flag points the wrong way: it makes {src!s} wait for {dst!s}"
            yield NearMiss(flag.pc, message)
        for flag in self._flags(src, None, self._between, sets=False):
            if flag.dst != dst:
                message = f"this flag holds {flag.dst!s}, not {dst!s}, and no flag carries it on"
                yield NearMiss(flag.pc, message)
                break
        for flag in self._flags(None, dst, self._between, sets=False):
            if flag.src != src:
                yield NearMiss(flag.pc, f"this waits for {flag.src!s}, not for {src!s}")
                break

    def in_one_pipe(self) -> Iterator[NearMiss]:
        pipe = self._src
        yield from self._barriers()
        for flag in self._flags(pipe, None, self._between, sets=True)[:1]:
            message = f"a set_flag does not hold {pipe!s} back; only a chain of flags that returns"
            yield NearMiss(flag.pc, f"{message} to {pipe!s} would")
        for flag in self._flags(None, pipe, self._between, sets=False)[:1]:
            yield NearMiss(flag.pc, f"this waits for {flag.src!s}, not for {pipe!s}'s own work")

    def _flags(
        self, src: Pipe | None, dst: Pipe | None, among: Iterable[int], sets: bool
    ) -> list[Flag]:
        flags = self._flow.flags
        pcs = _nearest((pc for pc in among if pc in flags), self._first if sets else self._second)
        return [
            flag
            for flag in map(flags.__getitem__, pcs)
            if flag.sets == sets and src in (None, flag.src) and dst in (None, flag.dst)
        ]

    def _right_pipes(self) -> Iterator[NearMiss]:
        src, dst, everywhere = self._src, self._dst, self._flow.flags
        sets, waits = (self._flags(src, dst, self._between, half) for half in (True, False))
        all_sets, all_waits = (self._flags(src, dst, everywhere, half) for half in (True, False))
        pairs = [(s, w) for s in sets[:8] for w in waits[:8] if _may_pair(s, w)]
        if pairs:
            yield self._useless_pair(*pairs[0], sets, waits)
            return
        early = [s for w in waits[:1] for s in all_sets if _may_pair(s, w)]
        late = [w for s in sets[:1] for w in all_waits if _may_pair(s, w)]
        if early:
            message = f"this set is too early: it covers only what {src!s} was given before it"
            yield NearMiss(early[0].pc, message)
        if late:
            message = f"this wait is too late: it holds only what {dst!s} is given after it"
            yield NearMiss(late[0].pc, message)
        if all_waits and not early and not late:
            message = f"this flag joins {src!s} to {dst!s}, but is not between the two accesses"
            yield NearMiss(all_waits[0].pc, message)

    def _useless_pair(
        self, set_: Flag, wait: Flag, sets: list[Flag], waits: list[Flag]
    ) -> NearMiss:
        for half, others in ((wait, waits), (set_, sets)):
            if skipped := self._skipped(half.pc, {flag.pc for flag in others}):
                return skipped
        if wait.id is None or set_.id is None:
            return NearMiss(
                wait.pc,
                "this wait takes its id from a register, and on this pass it ordered another"
                " slot's work, or an earlier pass's",
            )
        return NearMiss(
            wait.pc,
            "the k-th wait pairs with the k-th set, so this wait takes a set from before the"
            f" access on {self._src!s}",
        )

    def _skipped(self, pc: int, alike: set[int]) -> NearMiss | None:
        """The branch that leads from one access to the other past `pc` and its like."""
        flow, stops = self._flow, alike | {self._first, self._second}
        bypass = flow.after(self._first, stops) & flow.before(self._second, stops) - stops
        leading_there = flow.before(pc, {self._first, self._second}) | {pc}
        forks = (
            fork
            for fork in bypass
            if len(flow.successors[fork]) > 1
            and not leading_there.isdisjoint(flow.successors[fork])
        )
        for fork in _nearest(forks, pc)[:1]:
            return NearMiss(fork, f"this branch can skip the {flow.name(pc)} that would order them")
        return None

    def _barriers(self) -> Iterator[NearMiss]:
        barriers, src, dst = self._flow.barriers, self._src, self._dst
        between = _nearest(self._between.intersection(barriers), self._second)
        enough = [pc for pc in between if barriers[pc] is None or barriers[pc] == src == dst]
        if enough and (skipped := self._skipped(enough[0], set(enough))):
            yield skipped
        elif between and not enough:
            pipe = barriers[between[0]]
            only = (
                f"holds {pipe!s}, not {src!s}"
                if src == dst
                else f"orders {pipe!s} only with itself"
            )
            yield NearMiss(between[0], f"this barrier {only}")


def _may_pair(set_: Flag, wait: Flag) -> bool:
    return set_.id is None or wait.id is None or set_.id == wait.id
