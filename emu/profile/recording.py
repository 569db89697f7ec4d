"""A profiled run: the engine's records, beside the launch and the result."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..diag.location import Location
from ..engine.machine import Machine
from ..engine.profiler import ProfileRecords, Table
from ..engine.records import Status
from ..isa.instruction import Instruction
from ..isa.machine import Pipe
from ..launch.placement import Placement
from ..run import result_of
from .causes import PIPE_ORDER


class Core(NamedTuple):
    kind: str  # "cube", "vector" or "coupled"
    first_block: int
    sub_block: int
    name: str  # such as core0.veccore1
    active_cycles: int
    busy_cycles: dict[Pipe, int]  # of the pipes that it has
    load: float  # the work that it was given, in ideal cycles


class Recording:
    """A finished run, which outlives its machine. A `row` is an index into `insns`."""

    def __init__(self, machine: Machine, records: ProfileRecords):
        self.launch, self.chip = machine.launch, machine.launch.chip
        self.index = self.launch.index
        self.result = result_of(machine)
        self.cycles = self.result.cycles
        self.raw_findings = machine.raw_findings()
        self.finished = machine.status is Status.FINISHED
        self.cores = [_core(machine, n, load) for n, load in enumerate(records.core_loads)]
        self.insns, self.pipe_cycles, self.log = records.insns, records.pipe_cycles, records.log
        self.path_cycles, self.launch_cycles = records.path_cycles, records.launch_cycles
        self.blocks_on_path = records.blocks_on_path

    def cores_of(self, kind: str) -> list[Core]:
        return [core for core in self.cores if core.kind == kind]

    @cached_property
    def core_counts(self) -> Table:
        """For each row, how many cores there are of the kinds that ran it."""
        cubes = len(self.cores_of("cube"))
        counts = [len(self.cores), len(self.cores) - cubes, cubes, len(self.cores)]
        return np.asarray(np.take(counts, self.insns["core_kinds"].astype(int)))

    @cached_property
    def table_rows(self) -> list[Instruction | None]:
        """For each row of `insns`, its row of the instruction table."""
        decoded = map(self.index.decode, self.insns["pc"].tolist())
        return [encoded.row if encoded else None for encoded in decoded]

    @cached_property
    def on_cube_core(self) -> Table:
        """For each row, whether a cube core ran it. Such a core has no UB and no vector unit."""
        return np.asarray(self.insns["core_kinds"] & 2 != 0)

    @cached_property
    def mnemonics(self) -> Table:
        """For each row, without its type suffixes."""
        return np.array([row.name if row else "" for row in self.table_rows], dtype=str)

    def place(self, pc: int) -> Location:
        """The kernel's own line, for an instruction inside a macro too."""
        return self.index.location(int(pc)).outermost

    def line_name(self, file: str, line: int) -> str:
        return f"line {line}" if file == self.launch.kernel.location.file else f"{file}:{line}"


def _core(machine: Machine, number: int, load: float) -> Core:
    launch, view = machine.launch, machine.view_core(number)
    block, member = divmod(number, launch.placement.cores_per_block(launch.chip))
    if view.kind == "coupled":
        name = f"core{block}.aicore0"
    elif view.kind == "cube":
        name = f"core{block}.cubecore0"
    elif launch.placement is Placement.VECTOR:
        name = "core{}.veccore{}".format(*divmod(block, launch.chip.vector_cores))
    else:
        name = f"core{block}.veccore{member - 1}"
    busy = {pipe: view.pipes[pipe].busy_cycles for pipe in PIPE_ORDER if view.has(pipe)}
    # The core adds a block's time when the block ends, and a fault leaves one unfinished.
    active = max(machine.totals().cycles, *busy.values()) if view.active else view.active_cycles
    return Core(view.kind, block, view.sub_block, name, active, busy, load)
