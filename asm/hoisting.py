"""Decides which values are computed once before a loop, instead of in each of its passes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..diag.location import Location
from .steps import Loop, Resolved
from .values import Affine, Range, Register, Scratch

PASSES = 8  # the guess at how often a loop runs, when values compete for registers


@dataclass(eq=False)
class Hoisted:
    """A value that stays in a register for the whole of a loop."""

    loop: Loop
    value: Affine
    register: Register = field(default_factory=Scratch)
    benefit: int = 0  # in proportion to the instructions that it saves


class Policy:
    """What earlier attempts have shown that there are no registers for."""

    def __init__(self) -> None:
        self.allowed: dict[Loop, set[Affine]] = {}  # a loop that is not here may hoist anything
        self.reuses_values = True  # within one statement
        self.hoists = True

    def economise(self) -> bool:
        """Gives up one more use of registers. False if none is left to give up."""
        if self.reuses_values:
            self.reuses_values = False
        elif self.hoists:
            self.hoists = False
        else:
            return False
        return True

    def allows(self, loop: Loop, value: Affine) -> bool:
        return self.hoists and (loop not in self.allowed or value in self.allowed[loop])

    def withdraw(self, hoisted: Sequence[Hoisted], evicted: Collection[Hoisted]) -> None:
        """From now on, a loop that lost a value hoists only those that it kept."""
        crowded = {each.loop for each in evicted}
        self.allowed |= {loop: set() for loop in crowded}
        for each in hoisted:
            if each.loop in crowded and each not in evicted:
                self.allowed[each.loop].add(each.value)


@dataclass
class OpenLoop:
    """A loop whose body is being lowered."""

    loop: Loop
    code: list[Resolved]  # what runs before its first pass
    written: Collection[Register]
    calls: bool  # a subroutine may write any register, and uses temporaries of its own
    is_conditional: bool  # it is in an arm of an `.if`, which the loop around it may seldom take
    branches_before: int = 0
    held: dict[Affine, Affine] = field(default_factory=dict)  # the register for each value
    hoisted: dict[Affine, Hoisted] = field(default_factory=dict)

    def changes(self, value: Affine) -> bool:
        return any(
            self.calls or register in self.written or isinstance(register, Scratch)
            for register in value.registers()
        )


class Preheader(NamedTuple):
    """The place before a loop's first pass, and what is in registers there."""

    code: list[Resolved]
    position: int
    location: Location
    hoister: "Hoister"
    held: Mapping[Affine, Affine]


class Hoister:
    """Follows the lowering of one kernel, and knows the loops around the present step."""

    def __init__(self, policy: Policy):
        self.loops: list[OpenLoop] = []
        self.hoisted: list[Hoisted] = []
        self.ranges: dict[Register, Range] = {}  # of the registers that only one line writes
        self.branches = 0  # since the entry point
        self.policy = policy

    def note_branch(self) -> None:
        self.branches += 1

    @property
    def may_be_skipped(self) -> bool:
        """Whether some run might not reach the present step."""
        return self.branches > 0

    def is_fixed(self, value: Affine) -> bool:
        """Whether the value is the same in every pass of the innermost loop."""
        return bool(self.loops) and not self.loops[-1].changes(value)

    def hoist(
        self,
        value: Affine,
        location: Location,
        compute: Callable[[Preheader, Affine, Affine], None],
    ) -> Affine | None:
        """The register that holds the value, before the outermost loop that does not change it."""
        loops = self.loops
        for depth in self._depths(value):
            outer = loops[depth]
            if value not in outer.held:
                if not self._is_worth_hoisting(depth, value):
                    continue
                if not (register := self.reserve(outer, value)):
                    continue
                # A division keeps its own line, where its fault belongs.
                place = location if value.may_fault else outer.loop.location
                preheader = Preheader(outer.code, outer.loop.scope.start, place, self, outer.held)
                self.loops, branches = loops[:depth], self.branches
                compute(preheader, register, value)
                self.loops, self.branches = loops, branches
                outer.held[value] = register
            if value in outer.hoisted:
                outer.hoisted[value].benefit += value.size * PASSES ** len(loops)
            return outer.held[value]
        return None

    def reserve(self, outer: OpenLoop, value: Affine, benefit: int = 0) -> Affine | None:
        """A register for the value during the loop, unless it is known that there is none."""
        if not self.policy.allows(outer.loop, value):
            return None
        outer.hoisted[value] = hoisted = Hoisted(outer.loop, value, benefit=benefit)
        self.hoisted.append(hoisted)
        return Affine.of(hoisted.register)

    def _depths(self, value: Affine) -> range:
        """The loops around the present step that leave the value alone, outermost first."""
        depth = len(self.loops)
        while depth and not self.loops[depth - 1].changes(value):
            depth -= 1
        return range(depth, len(self.loops))

    def _is_worth_hoisting(self, depth: int, value: Affine) -> bool:
        outer, *inner = self.loops[depth:]
        if outer.calls or any(loop.is_conditional for loop in inner):
            return False
        # A division that the loop might skip must not run before it, where it could fault.
        return not value.may_fault or self.branches == outer.branches_before
