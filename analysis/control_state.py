"""Which registers decide where a piece of code goes next: a backward slice from its branches."""

from collections.abc import Collection

from ..isa.instruction import Kind
from .kernel import KernelIndex

_RA = 1


class ControlState:
    """For the instructions in `pcs`, among which a core is known to have stayed."""

    def __init__(self, index: KernelIndex, pcs: Collection[int]):
        self._index, flow = index, index.flow
        # By pc: the registers whose values before it can reach a branch.
        self.registers: dict[int, frozenset[int]] = dict.fromkeys(pcs, frozenset())
        self.feeders: set[int] = set()  # the instructions whose results can
        waiting = sorted(pcs)
        while waiting:
            pc = waiting.pop()
            after = frozenset[int]().union(
                *(self.registers.get(to, ()) for to in flow.successors[pc])
            )
            before = self._needed_before(pc, after)
            if before != self.registers[pc]:
                self.registers[pc] = before
                waiting += [source for source in flow.predecessors[pc] if source in self.registers]

    def _needed_before(self, pc: int, after: frozenset[int]) -> frozenset[int]:
        row, _, values = self._index.instructions[pc]
        if row.name in ("call", "ret"):
            return after - {_RA} if row.name == "call" else after | {_RA}
        written = {
            v.register for name, v in values.items() if row.operand(name).kind is Kind.RESULT
        }
        if written & after:
            self.feeders.add(pc)
        elif "label" not in values:
            return after
        return after.difference(written).union(self._index.registers_read(pc))
