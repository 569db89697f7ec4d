"""The figures that the rules share. A `row` is an index into the recording's instructions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...diag.location import Location
from ...engine.profiler import Cause, Profiler, Table
from ...isa.binary import Tensor
from ...isa.machine import Pipe, memory_of
from ..lines import SCALAR_CAUSES
from ..recording import Recording
from ..traffic import memory_loads, routes


class Tip(NamedTuple):
    kind: str
    row: int | None
    message: str
    gain: float  # an estimate of the most cycles that following it could save


Tips = Iterator[Tip]


class Evidence:
    def __init__(self, run: Recording, profiler: Profiler):
        self.run, self.chip, self.insns = run, run.chip, run.insns
        self.conflict_cycles = profiler.conflict_cycles
        self.routes = routes(run)
        self.path: Table = self.insns["path"].astype(float)
        self.scalar_path: Table = self.path[:, SCALAR_CAUSES].sum(axis=1)
        self.piped_path: Table = self.path[:, : Cause.ICACHE].sum(axis=1)
        self.working = run.cycles - run.launch_cycles
        # The instructions that a block runs more than once.
        once = run.core_counts * run.launch.blocks / run.launch.concurrent_blocks
        self.repeated: Table = self.insns["count"] > once
        self.loads = memory_loads(run)
        # No change on a core can make the run shorter than the shared memories need.
        self.headroom = max(self.working - max(self.loads.values()), 0)

    def rows(self, chosen: Table) -> list[int]:
        return [int(row) for row in np.flatnonzero(chosen)]

    def named(self, mnemonic: str) -> Table:
        return np.asarray(self.run.mnemonics == mnemonic)

    def place(self, row: int) -> Location:
        return self.run.place(self.insns["pc"][row])

    def line(self, row: int) -> str:
        return self.run.index.line_name(int(self.insns["pc"][row]))

    def path_by_pipe(self) -> dict[Pipe, float]:
        """The critical path's cycles in each pipe but the scalar unit."""
        pipes = self.insns["pipe"]
        return {pipe: float(self.piped_path[pipes == pipe].sum()) for pipe in Pipe if pipe}

    def overlap_gain(self) -> float:
        """What the run would save if all pipes worked while the busiest does."""
        busiest = max(cycles for core in self.run.cores for cycles in core.busy_cycles.values())
        return min(self.working - busiest, self.headroom)

    def tensor(self, row: int) -> Tensor | None:
        """The one that a copy reads or writes."""
        found = (
            self.run.launch.addresses.tensor_at(at)
            for at in self.insns["addresses"][row, :2].tolist()
        )
        return next(filter(None, found), None)

    def buffer_name(self, row: int, operand: int) -> str:
        insn = self.insns[row]
        if memory_of(int(insn["addresses"][operand])) is None:
            return ""
        named = self.run.index.named_buffer(int(insn["pc"]), operand)
        buffer = self.run.launch.addresses.buffer_at(int(insn["addresses"][operand]), named)
        return buffer.name if buffer else ""
