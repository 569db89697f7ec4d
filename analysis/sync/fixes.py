"""Turns plans into edits and advice, with event ids that nothing else uses.

Each finding's edits work alone, and also together with those of all the others.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from ...diag.findings import Edit
from ...diag.spelling import listed
from ...isa.binary import Kernel
from ...isa.encoding import Value
from ...isa.machine import CROSS_IDS, EVENT_IDS, Pipe
from ..flow import Flow
from .hazards import Hazard
from .places import Place
from .plans import Insertion, Plan, Planner, Step

Pipes = tuple[Pipe, Pipe]


class Fix(NamedTuple):
    advice: str
    edits: Sequence[Edit] = ()


class Slots(NamedTuple):
    """A register that picks one of `size` equal parts of a buffer."""

    name: str
    size: int


class Cure(NamedTuple):
    fix: Fix
    plan: Plan | None  # None if no line of the user's file lies between the accesses
    slots: Slots | None = None


def combined(fixes: Iterable[Fix]) -> Fix:
    fixes = list(fixes)
    advice = list(dict.fromkeys(fix.advice for fix in fixes))
    edits = dict.fromkeys(edit for fix in fixes for edit in fix.edits)
    return Fix("\nand ".join(advice), sorted(edits, key=lambda edit: edit.before_line))


def insert(plan: Plan | None, *lines: str) -> Fix:
    """A fix that puts lines in the plan's one place, or without a plan only names them."""
    what = " and then ".join(f"`{' '.join(line.split())}`" for line in lines)
    if plan is None:
        return Fix(f"put {what} between the two")
    return Fix(f"put {what} {_spot(plan[0].place)}", [_edit(plan[0].place, lines)])


class Fixer:
    def __init__(
        self, kernel: Kernel, flow: Flow, planner: Planner, seen: Callable[[Pipe, Pipe], set[int]]
    ):
        self._kernel, self._flow, self._planner, self._seen = kernel, flow, planner, seen
        self._free: dict[Pipes, list[int]] = {}
        self._shared: dict[Pipes, int] = {}

    def order(self, hazards: Iterable[Hazard]) -> Fix:
        """One fix for all the hazards between a pair of lines."""
        cures: dict[Pipes, list[Cure]] = defaultdict(list)
        for hazard in sorted(hazards, key=_tightest_first):
            if not any(self._cures(cure, hazard) for cure in cures[hazard.pipes]):
                cures[hazard.pipes].append(self._cure(hazard))
        return combined(cure.fix for each in cures.values() for cure in each)

    @cached_property
    def free_counter(self) -> int | None:
        """A cross-core counter that the kernel does not use."""
        pcs = self._flow.named("cross_set_flag", "cross_wait_flag")
        return next(iter(self._unused(pcs, CROSS_IDS)), None)

    def _cures(self, cure: Cure, hazard: Hazard) -> bool:
        if cure.plan is None or (cure.slots and cure.slots != self._slots(hazard, cure.plan)):
            return False
        return self._planner.separates(cure.plan, hazard.earlier.pc, {hazard.later.pc})

    def _cure(self, hazard: Hazard) -> Cure:
        earlier, later, pipes = hazard.earlier.pc, hazard.later.pc, hazard.pipes
        together = self._planner.together(earlier, later)
        if hazard.in_one_pipe:
            return Cure(insert(together, f"pipe_barrier {pipes[0]!s}"), together)
        free = self._free_ids(pipes)
        # The last free id is kept for pairs that stand together, which can all share it.
        spare = len(free) - (pipes not in self._shared)
        plan = self._planner.apart(earlier, later) if spare > 0 else None
        if plan and not self._is_tight(plan, pipes[0]):
            slots = self._slots(hazard, plan)
            first = _first_of_run(free, slots.size) if slots and slots.size <= spare else None
            if first is None:
                slots, first = None, free[0]
            for taken in range(first, first + (slots.size if slots else 1)):
                free.remove(taken)
            return Cure(_spell_apart(plan, pipes, first, slots), plan, slots)
        if free and pipes not in self._shared:
            self._shared[pipes] = free.pop(0)
        if pipes not in self._shared:
            advice, edits = insert(together, "pipe_barrier all")
            advice += f", as no event id from {pipes[0]!s} to {pipes[1]!s} is free"
            return Cure(Fix(advice, edits), together)
        flag = _flag(pipes, self._shared[pipes])
        return Cure(insert(together, f"set_flag  {flag}", f"wait_flag {flag}"), together)

    def _is_tight(self, plan: Plan, src: Pipe) -> bool:
        """Whether the set could move down to the wait without making it wait for more."""
        if len(plan) > 2:
            return False
        (start, first), (_, second) = min(plan[0].place.edges), max(plan[1].place.edges)
        if len(plan[0].place.edges) > 1 or not start < first <= second:
            return plan[0].place.edges == plan[1].place.edges
        flow = self._flow
        passed = (
            flow.instructions[pc].row for pc in range(first, second) if pc in flow.instructions
        )
        return not any(row.pipe == src != Pipe.S for row in passed)

    def _slots(self, hazard: Hazard, plan: Plan) -> Slots | None:
        """The slots of a ring, if a loop hands both accesses the same one on each pass."""
        first, second = (access.address(self._flow) for access in hazard)
        count = self._slot_count(first)
        alike = first._replace(offset=0) == second._replace(offset=0)
        if plan[0].step is not Step.PRIME or count < 2 or not alike or not self._slot_count(second):
            return None
        start, end = min(plan[1].place.edges)[1], max(plan[2].place.edges)[0]
        results = (
            encoded.operands.get("rd") or encoded.operands.get("reg")
            for pc, encoded in self._flow.instructions.items()
            if start <= pc <= end and encoded.row.name != "st"
        )
        if any(result and result.register == first.register for result in results):
            return None
        whole = first.register, 0, len(self._kernel.code) // 4
        names = (each.name for each in self._kernel.registers if each[1:] == whole)
        return next((Slots(name, count) for name in names), None)

    def _slot_count(self, address: Value) -> int:
        """For an address like `buffer[register]`, the size of that axis; else zero."""
        buffers = self._kernel.buffers
        if not address.register or address.buffer is None or address.buffer >= len(buffers):
            return 0
        buffer = buffers[address.buffer]
        in_first = 0 <= address.offset - buffer.address < address.scale
        fits = len(buffer.shape) > 1 and buffer.shape[0] * address.scale == buffer.size
        return buffer.shape[0] if in_first and fits else 0

    def _free_ids(self, pipes: Pipes) -> list[int]:
        if pipes not in self._free:
            pcs = [flag.pc for flag in self._flow.flags.values() if (flag.src, flag.dst) == pipes]
            seen = self._seen(*pipes)
            self._free[pipes] = [id for id in self._unused(pcs, EVENT_IDS) if id not in seen]
        return self._free[pipes]

    def _unused(self, pcs: list[int], limit: int) -> list[int]:
        """The ids that these instructions leave free, the safest first."""
        ids = {self._flow.instructions[pc].operands["id"] for pc in pcs}
        used = {
            value.offset + value.scale * index
            for value in ids
            for index in range(self._ring_size(value.register) if value.register else 1)
        }
        free = [number for number in range(limit) if number not in used]
        return free[::-1] if any(value.register for value in ids) else free

    def _ring_size(self, register: int) -> int:
        """How many values a register that holds an id takes, judged by what it indexes."""
        counts = (
            self._slot_count(value)
            for encoded in self._flow.instructions.values()
            for value in encoded.operands.values()
            if value.register == register
        )
        return max(2, min(EVENT_IDS, max(counts, default=0)))


def _tightest_first(hazard: Hazard) -> tuple[bool, int, int]:
    """What orders the closest pair of accesses tends to order the others."""
    return hazard.later.pc <= hazard.earlier.pc, hazard.later.pc, -hazard.earlier.pc


def _first_of_run(free: list[int], count: int) -> int | None:
    return next((n for n in free if all(n + more in free for more in range(count))), None)


def _flag(pipes: Pipes, event: int | str) -> str:
    return f"{pipes[0]!s}, {pipes[1]!s}, {event}"


def _spot(place: Place) -> str:
    return f"{'after' if place.after else 'before'} line {place.line}"


def _edit(place: Place, lines: Iterable[str]) -> Edit:
    return Edit(place.file, place.before_line, "\n".join(place.indent + line for line in lines))


def _spell_apart(plan: Plan, pipes: Pipes, first: int, slots: Slots | None) -> Fix:
    event = (slots.name + f" + {first}" * bool(first)) if slots else str(first)
    every = range(first, first + (slots.size if slots else 1))

    def lines(insertion: Insertion) -> Iterator[str]:
        verb = "set_flag " if insertion.step in (Step.PRIME, Step.SET) else "wait_flag"
        for each in [event] if insertion.step in (Step.SET, Step.WAIT) else every:
            yield f"{verb} {_flag(pipes, each)}"

    def spots(step: Step) -> str:
        return listed((_spot(each.place) for each in plan if each.step is step), "and")

    flag = _flag(pipes, event)
    advice = f"put `set_flag {flag}` {spots(Step.SET)} and `wait_flag {flag}` {spots(Step.WAIT)}"
    if plan[0].step is Step.PRIME:
        which = "each slot's flag" if slots else "the flag"
        advice += (
            f". The first pass has no set to wait for, so prime {which} with a set"
            f" {spots(Step.PRIME)}, and take the last one down with a wait {spots(Step.CLOSE)}"
        )
    # Lines for one place are one edit, so they stay in order however the edits are applied.
    ordered = sorted(plan, key=lambda each: (each.place.before_line, each.place.rank))
    groups = (list(group) for _, group in groupby(ordered, lambda each: each.place.before_line))
    edits = [_edit(g[0].place, (line for each in g for line in lines(each))) for g in groups]
    return Fix(advice, edits)
