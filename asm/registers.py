"""Gives each name, loop bound, hoisted value and temporary its register.

Each holds its register over one stretch of the code. For a name that is its whole scope, so
expansions that follow one another share registers, and those that nest do not. In a mixed kernel,
a register is taken only on the kinds of core that can reach a use of it. What is held across a
`call` shares no register with anything in a subroutine.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Flag, auto

from ..analysis.dataflow import reachable
from ..diag.location import Location
from ..diag.spelling import counted, listed
from ..isa.machine import REGISTERS
from .diagnostics import SourceError
from .draft import Draft
from .hoisting import Hoisted
from .lowering import Lowered
from .steps import falls_through
from .symbols import Mark, Scope
from .values import Affine, Register, Temporary

FIRST_FREE = 3
NONE_LEFT = "no register is left"
_TEMPORARY = "a part of this line's expressions"


class Cores(Flag):
    """The entry points from which code can be reached."""

    NONE = 0
    CUBE = auto()
    VECTOR = auto()
    ALL = CUBE | VECTOR


@dataclass(eq=False)
class _Holder:
    """Instruction i reads at time 2 * i and writes at 2 * i + 1, so its result may take the
    register of one of its sources."""

    register: Register
    start: int
    end: int
    cores: Cores
    what: str
    location: Location
    length: int = 0
    depth: int = 0  # of its scope
    hoisted: Hoisted | None = None

    def covers_any(self, indices: Sequence[int]) -> bool:
        """`indices` are of instructions, in order."""
        first = bisect_left(indices, self.start // 2)
        return first < len(indices) and 2 * indices[first] < self.end


class Allocation:
    """Numbers the registers of lowered code. Raises SourceError if there are too few.

    A hoisted value gives up its register to anything else. If any are `evicted`, the numbers are
    not valid, and the kernel must be lowered again without them.
    """

    def __init__(self, draft: Draft, lowered: Lowered):
        self._draft, self._lowered = draft, lowered
        self.cores = _cores_by_instruction(draft, lowered)
        self.evicted: set[Hoisted] = set()
        self.users: dict[Register, Cores] = defaultdict(lambda: Cores.NONE)
        self._temporaries: dict[Register, _Holder] = {}
        self._find_uses()
        self._lasting = self._scopes_that_call_out()
        own = self._scoped_holders()
        self._numbered = self._numbered_registers({holder.register for holder in own})
        self._assign([*own, *self._temporaries.values()])

    def _find_uses(self) -> None:
        for index, instruction in enumerate(self._lowered.code):
            cores = self.cores[index] if self.cores else Cores.ALL
            for value in instruction.operands.values():
                if isinstance(value, Affine) and value.terms:
                    register = value.terms[0][0]
                    assert isinstance(register, Register)
                    if isinstance(register, Temporary):
                        time = 2 * index + 1
                        new = _Holder(register, time, time, cores, _TEMPORARY, instruction.location)
                        self._temporaries.setdefault(register, new).end = time
                    elif self.users[register] is not Cores.ALL:
                        self.users[register] |= cores

    def _scopes_that_call_out(self) -> set[Scope]:
        """The macros and `.rept` passes that call a subroutine keep their registers throughout."""
        scopes: set[Scope] = set()
        for caller, label in self._draft.calls:
            around = set(label.scope.outwards())
            scopes.update(set(caller.outwards()) - around)
        return {scope for scope in scopes if not scope.is_run_time}

    def _scoped_holders(self) -> list[_Holder]:
        holders = [
            self._in_scope(register, scope, name.text, scope.location(name), name.span.length)
            for name, scope, register, pinned in self._draft.registers
            if not pinned
        ]
        for loop, bound, register in self._lowered.bounds:
            what = f"the {bound} of line {loop.location.line}"
            holders.append(self._in_scope(register, loop.scope, what, loop.location))
        for hoisted in self._lowered.hoisted:
            loop = hoisted.loop
            holders.append(self._in_scope(hoisted.register, loop.scope, "", loop.location))
            holders[-1].hoisted = hoisted
        return holders

    def _in_scope(
        self, register: Register, scope: Scope, what: str, location: Location, length: int = 0
    ) -> _Holder:
        starts = self._lowered.starts
        if scope is self._draft.scope or scope in self._lasting:
            start, end, depth = 0, 2 * starts[-1] + 1, 0
        else:
            start, end = 2 * starts[scope.start], 2 * starts[scope.end]
            depth = sum(1 for _ in scope.outwards())
        cores = self.users[register] if self.cores else Cores.ALL
        return _Holder(register, start, end, cores, what, location, length, depth)

    def _numbered_registers(self, own: set[Register]) -> dict[Cores, set[int]]:
        """For each choice of cores, the registers that their code names by number."""
        pinned = {named.register for named in self._draft.registers if named.pinned}
        users = {
            register.number: self.users[register] if self.cores else Cores.ALL
            for register in {*self.users, *pinned} - own
            if register.number is not None and register.number >= FIRST_FREE
        }
        return {
            choice: {number for number, cores in users.items() if cores & choice}
            for choice in Cores.__members__.values()
        }

    def _assign(self, holders: list[_Holder]) -> None:
        code = self._lowered.code
        calls = {at: each.target for at, each in enumerate(code) if each.row.name == "call"}
        call_sites = list(calls)
        subroutines = sorted(_reachable(self._lowered, filter(None, calls.values())))
        active: list[_Holder] = []
        # For each register, one holder that lies in a subroutine, and one that spans a call.
        callees: dict[tuple[int, Cores], _Holder] = {}
        callers: dict[tuple[int, Cores], _Holder] = {}
        holders.sort(key=lambda h: (h.start, -h.end, h.depth, h.cores is not Cores.ALL))
        for holder in holders:
            active = [other for other in active if other.end > holder.start]
            is_caller, is_callee = holder.covers_any(call_sites), holder.covers_any(subroutines)
            rivals = [*active, *(callees.values() if is_caller else ())]
            rivals += callers.values() if is_callee else ()
            number = self._choose(holder, self._sharing_a_core(holder, rivals))
            holder.register.number = number
            active = [each for each in (*active, holder) if each.hoisted not in self.evicted]
            if number and is_caller:
                callers[number, holder.cores] = holder
            if number and is_callee:
                callees[number, holder.cores] = holder

    def _sharing_a_core(self, holder: _Holder, others: list[_Holder]) -> list[_Holder]:
        return [other for other in others if other.cores & holder.cores] if self.cores else others

    def _choose(self, holder: _Holder, rivals: list[_Holder]) -> int | None:
        """The lowest free register. None if the holder is a hoisted value that must give way."""
        numbered = self._numbered[holder.cores]
        while True:
            rivals = [other for other in rivals if other.hoisted not in self.evicted]
            taken = numbered | {other.register.number for other in rivals}
            if number := next((n for n in range(FIRST_FREE, REGISTERS) if n not in taken), None):
                return number
            optional = [each.hoisted for each in (*rivals, holder) if each.hoisted]
            if not optional:
                raise self._exhausted(holder, list(dict.fromkeys(rivals)), sorted(numbered))
            self.evicted.add(min(optional, key=lambda hoisted: hoisted.benefit))
            if holder.hoisted in self.evicted:
                return None

    @staticmethod
    def _exhausted(holder: _Holder, rivals: Sequence[_Holder], numbers: list[int]) -> SourceError:
        held = list(_describe_holders(rivals))
        if numbers:
            held.append(f"by number, {listed((f'x{number}' for number in numbers), 'and')}")
        message = (
            f"{NONE_LEFT} for {holder.what}: x{FIRST_FREE} to x{REGISTERS - 1} are all "
            "held here, by\n" + "\n".join(held)
        )
        fix = (
            "write an expression in place of a name, or declare names in the macro or loop that "
            "uses them: their registers are free after it"
        )
        return SourceError(holder.location, holder.length, message, fix)


def _describe_holders(holders: Sequence[_Holder]) -> Iterator[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    for holder in holders:
        if holder.what != _TEMPORARY:
            macro = holder.location.macro
            groups[f"in macro {macro}" if macro else "in the kernel"].append(holder.what)
    yield from (f"{place}, {listed(names, 'and')}" for place, names in groups.items())
    if temporaries := sum(holder.what == _TEMPORARY for holder in holders):
        yield f"on this line, {counted(temporaries, 'other part')} of its expressions"


def _cores_by_instruction(draft: Draft, lowered: Lowered) -> list[Cores]:
    """Empty unless the kernel is mixed. Code that nothing reaches counts as the code before it."""
    if len(draft.entries) < 2:
        return []
    cores = [Cores.NONE] * len(lowered.code)
    for name, entry in draft.entries.items():
        for index in _reachable(lowered, [entry]):
            cores[index] |= Cores[name.upper()]
    previous = Cores.ALL
    for index, reached in enumerate(cores):
        previous = cores[index] = reached or previous
    return cores


def _reachable(lowered: Lowered, starts: Iterable[Mark]) -> set[int]:
    """The instructions that can run after these marks, up to a `ret` or the end of the block."""
    code, end = lowered.code, len(lowered.code)

    def successors(index: int) -> Iterator[int]:
        if index < end and falls_through(code[index].row):
            yield index + 1
        if index < end and (target := code[index].target):
            yield lowered.index_of(target)

    return {index for index in reachable(map(lowered.index_of, starts), successors) if index < end}
