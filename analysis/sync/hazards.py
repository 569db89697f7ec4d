"""Pairs of accesses that nothing orders, as a run reports them."""

from typing import NamedTuple

from ...isa.machine import Pipe


class Access(NamedTuple):
    pc: int
    pipe: Pipe
    writes: bool


class Hazard(NamedTuple):
    earlier: Access
    later: Access

    @property
    def pcs(self) -> tuple[int, int]:
        return self.earlier.pc, self.later.pc

    @property
    def pipes(self) -> tuple[Pipe, Pipe]:
        return self.earlier.pipe, self.later.pipe

    @property
    def in_one_pipe(self) -> bool:
        return self.earlier.pipe == self.later.pipe
