"""A kernel's control-flow graph. It takes every branch to go both ways."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..isa.encoding import Encoded
from ..isa.machine import Pipe
from .dataflow import Loop, find_loops, reachable

START = -1  # the node before each entry point


class Flag(NamedTuple):
    """A set_flag or a wait_flag."""

    pc: int
    sets: bool
    src: Pipe
    dst: Pipe
    id: int | None  # None if it comes from a register


class Flow:
    def __init__(self, instructions: Mapping[int, Encoded], entries: Iterable[int]):
        self.instructions = instructions
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self.targets: dict[int, int] = {}  # of each instruction with a label
        for pc, (row, _, operands) in instructions.items():
            self._by_name[row.name].append(pc)
            if "label" in operands and (distance := self.constant(pc, "label")) is not None:
                self.targets[pc] = pc + distance
        order = [START, *sorted(instructions)]
        self.following = dict(pairwise(order))
        self.preceding = {pc: before for before, pc in self.following.items()}
        self.successors = {START: [pc for pc in sorted(set(entries)) or [0] if pc in instructions]}
        self.successors |= {pc: self._jumps(pc) for pc in instructions}
        for call in self.named("call"):
            self._link_returns(call)

    def name(self, pc: int) -> str:
        return self.instructions[pc].row.name if pc != START else ""

    def named(self, *names: str) -> list[int]:
        return [pc for name in names for pc in self._by_name[name]]

    def constant(self, pc: int, operand: str) -> int | None:
        """The value of an operand, if it is given and uses no register."""
        value = self.instructions[pc].operands.get(operand)
        return None if value is None or value.register else value.offset

    def target(self, pc: int) -> int | None:
        return self.targets.get(pc)

    def _jumps(self, pc: int) -> list[int]:
        falls = self.name(pc) not in ("j", "call", "ret", "halt", "trap")
        onward = [self.following[pc]] if falls and pc in self.following else []
        target = self.targets.get(pc)
        if target is not None and target in self.instructions and target not in onward:
            onward.append(target)
        return onward

    def _link_returns(self, call: int) -> None:
        def within_routine(pc: int) -> list[int]:
            if self.name(pc) == "call":
                return [self.following[pc]] if pc in self.following else []
            return self._jumps(pc)

        if call in self.following:
            for pc in reachable(self.successors[call], within_routine):
                if self.name(pc) == "ret":
                    self.successors[pc].append(self.following[call])

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {pc: [] for pc in self.successors}
        for pc, targets in self.successors.items():
            for target in targets:
                found[target].append(pc)
        return found

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer loops first."""
        branches = (pc for pc in self.instructions if self.name(pc) != "call")
        edges = ((pc, to) for pc in branches if (to := self.target(pc)) in self.instructions)
        return find_loops((pc, to) for pc, to in edges if to is not None)

    @cached_property
    def flags(self) -> dict[int, Flag]:
        flags = {}
        for pc in self.named("set_flag", "wait_flag"):
            src, dst = (self.instructions[pc].operands[end].offset for end in ("src", "dst"))
            if max(src, dst) < len(Pipe):
                sets = self.name(pc) == "set_flag"
                flags[pc] = Flag(pc, sets, Pipe(src), Pipe(dst), self.constant(pc, "id"))
        return flags

    @cached_property
    def barriers(self) -> dict[int, Pipe | None]:
        """The pipe of each pipe_barrier; None for all."""
        pipes = {pc: self.instructions[pc].operands["pipe"] for pc in self.named("pipe_barrier")}
        return {pc: Pipe(p.offset) if p.offset < len(Pipe) else None for pc, p in pipes.items()}

    def after(self, pc: int, stops: Collection[int] = ()) -> set[int]:
        """What can run after `pc`, going no further than any of `stops`."""
        return reachable(self.successors[pc], lambda at: () if at in stops else self.successors[at])

    def before(self, pc: int, stops: Collection[int] = ()) -> set[int]:
        steps = self.predecessors
        return reachable(steps[pc], lambda at: () if at in stops else steps[at])

    def between(self, first: int, second: int) -> set[int]:
        """What can run after `first` and before `second`, with neither running again."""
        ends = {first, second}
        return (self.after(first, ends) & self.before(second, ends)) - ends
