"""Pairs of accesses that nothing orders, as the core reports them."""

from typing import Any, NamedTuple, Self

from ...isa.encoding import Value
from ...isa.instruction import Kind
from ...isa.machine import Pipe
from ...isa.table import form_fields
from ..flow import Flow


class Access(NamedTuple):
    pc: int
    pipe: Pipe
    slot: int  # of its address operand
    writes: bool

    def address(self, flow: Flow) -> Value:
        row, _, operands = flow.instructions[self.pc]
        field = form_fields(row.form)[self.slot] if row.form else "address"
        names = (o.name for o in row.operands if o.kind is Kind.ADDRESS and o.field == field)
        return operands.get(next(names, ""), Value())


class Hazard(NamedTuple):
    earlier: Access
    later: Access

    @classmethod
    def of(cls, raw: Any) -> Self:
        return cls(
            Access(raw.other.pc, raw.other_pipe, raw.other_operand, raw.other_writes),
            Access(raw.site.pc, raw.pipe, raw.operand, raw.writes),
        )

    @property
    def pipes(self) -> tuple[Pipe, Pipe]:
        return self.earlier.pipe, self.later.pipe

    @property
    def in_one_pipe(self) -> bool:
        return self.earlier.pipe == self.later.pipe


def hidden_reverse(hazard: Hazard, suspected: bool, flow: Flow) -> Hazard | None:
    """The same two accesses the other way round, if a loop leaves them unordered that way too.

    The core keeps only the newest pass over the same bytes, so when one pipe runs far ahead it may
    see just one direction. A fix has to cure both.
    """
    reverse = Hazard(hazard.later, hazard.earlier)
    fixed = not any(access.address(flow).register for access in hazard)
    unit_flags = any("unit_flag" in flow.instructions[access.pc].operands for access in hazard)
    if hazard.in_one_pipe or unit_flags or not (fixed or suspected):
        return None
    possible = flow.may_alternate(hazard.earlier.pc, hazard.later.pc)
    return reverse if possible and _has_unordered_path(reverse, flow) else None


def covers(hazard: Hazard, other: Hazard, flow: Flow) -> bool:
    """Whether ordering `hazard` would, through the flags that are there, order `other` too."""

    def leads_to(first: Access, second: Access) -> bool:
        if first.pipe == second.pipe:
            return first.pc <= second.pc
        return first.pc < second.pc and not _has_unordered_path(Hazard(first, second), flow)

    goes_back, other_goes_back = (h.later.pc <= h.earlier.pc for h in (hazard, other))
    alike = goes_back == other_goes_back
    return alike and leads_to(other.earlier, hazard.earlier) and leads_to(hazard.later, other.later)


# A pipe that knows the earlier access to be finished, or a flag that carries the news.
_Fact = Pipe | tuple[Pipe, Pipe]


def _has_unordered_path(hazard: Hazard, flow: Flow) -> bool:
    """Errs towards order: it takes any wait to pair with any set between the same pipes."""
    earlier, later = hazard
    if earlier.pipe == Pipe.S and not earlier.writes:
        return False
    known: dict[int, frozenset[_Fact]] = {}
    waiting = [(pc, frozenset[_Fact]()) for pc in flow.successors[earlier.pc]]
    while waiting:
        pc, facts = waiting.pop()
        if pc == later.pc:
            return True
        if pc in known and known[pc] <= facts:
            continue
        facts = known[pc] = facts & known.get(pc, facts)
        if flag := flow.flags.get(pc):
            if flag.sets and (flag.src == earlier.pipe or flag.src in facts):
                facts |= {(flag.src, flag.dst)}
            elif not flag.sets and (flag.src, flag.dst) in facts:
                facts |= {flag.dst}
        if flow.barriers.get(pc, Pipe.S) is not None and facts.isdisjoint((Pipe.S, later.pipe)):
            waiting += [(to, facts) for to in flow.successors[pc]]
    return False
