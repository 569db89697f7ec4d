"""Runs a kernel with the core's profiler attached, and reads what it recorded."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import ffi, lib
from ..diag.location import Location
from ..engine.machine import Machine, Progress
from ..host.resources import out_of_memory
from ..isa.machine import Pipe
from ..launch.placement import Placement
from ..run import result_of
from .causes import PIPE_ORDER, Cause

Table = NDArray[Any]
_SCALARS = {"double": "f8", **{f"uint{8 * size}_t": f"u{size}" for size in (1, 2, 4, 8)}}


class Core(NamedTuple):
    kind: str  # "cube", "vector" or "coupled"
    first_block: int
    sub_block: int
    name: str  # such as core0.veccore1
    active_cycles: int
    busy_cycles: dict[Pipe, int]  # of the pipes that it has
    load: float  # the work that it was given, in ideal cycles


class Timeline(NamedTuple):
    events: Table  # of NpuEvent
    last_critical: int
    dropped: int
    buckets: Table  # the busy cycles of dropped events, as [core, pipe, bucket]
    bucket_cycles: int


class Recording:
    """A finished run. Everything but `conflict_cycles` outlives the machine."""

    def __init__(self, machine: Machine, event_limit: int, progress: Progress | None = None):
        raw = _record(machine, event_limit, progress)
        self._machine = machine
        self.launch, self.chip = machine.launch, machine.launch.chip
        self.result = result_of(machine)
        self.cycles = self.result.cycles
        self.finished: bool = machine.status == lib.NPU_FINISHED
        self.path_cycles: int = raw.path_cycles
        self.cores = [
            _core(machine, index, raw.core_loads[index]) for index in range(self.launch.cores)
        ]
        insns = _view(raw.insns, raw.insn_count)
        self._indices = np.flatnonzero(insns["count"] | insns["scalar"].any(axis=1))
        self.insns: Table = insns[self._indices]  # NpuInsnProfiles of those that were reached
        self.launch_cycles = int(insns[-1]["path"][Cause.NOTHING])
        self.blocks_on_path = int(insns[-1]["crossings"])
        shape = (2, len(Pipe), len(Cause), lib.NPU_DETAILS)
        self.pipe_cycles = _view(raw.pipe_cycles, int(np.prod(shape))).reshape(shape).copy()
        self.timeline = _timeline(raw, len(self.cores))

    def cores_of(self, kind: str) -> list[Core]:
        return [core for core in self.cores if core.kind == kind]

    @cached_property
    def core_counts(self) -> Table:
        """For each instruction, how many cores there are of the kinds that ran it."""
        cubes = len(self.cores_of("cube"))
        counts = [len(self.cores), len(self.cores) - cubes, cubes, len(self.cores)]
        return np.asarray(np.take(counts, self.insns["core_kinds"].astype(int)))

    @cached_property
    def mnemonics(self) -> Table:
        """For each instruction, without its type suffixes."""
        from ..isa.table import BY_OPCODE

        code = self.launch.kernel.code + bytes(4)
        rows = (BY_OPCODE.get(code[4 * pc]) for pc in self.insns["pc"].tolist())
        return np.array([row.name if row else "" for row in rows], dtype=str)

    def place(self, pc: int) -> Location:
        """The kernel's own line, for an instruction inside a macro too."""
        return self.launch.index.location(int(pc)).outermost

    def line_name(self, file: str, line: int) -> str:
        return f"line {line}" if file == self.launch.kernel.location.file else f"{file}:{line}"

    def source(self, file: str, line: int) -> str:
        lines = self.source_lines.get(file, [])
        return lines[line - 1] if 0 < line <= len(lines) else ""

    @cached_property
    def source_lines(self) -> dict[str, list[str]]:
        return {file: text.split("\n") for file, text in self.launch.binary.sources.items()}

    def conflict_cycles(self, row: int, moves: Sequence[int] = (0, 0, 0)) -> float:
        """What banks would cost the vector instruction `insns[row]`, with its operands moved."""
        index = int(self._indices[row])
        return float(lib.npu_profile_conflict(self._machine.handle, index, list(moves)))


def _record(machine: Machine, event_limit: int, progress: Progress | None) -> Any:
    raw = ffi.new("NpuProfile *")
    if lib.npu_profile_start(machine.handle, event_limit):
        machine.run_to_end(progress)
        if lib.npu_profile_finish(machine.handle, raw):
            return raw
    raise out_of_memory("the profile does not fit")


def _dtype(ctype: Any) -> np.dtype[Any]:
    if ctype.kind == "array":
        return np.dtype((_dtype(ctype.item), ctype.length))
    if ctype.kind == "primitive":
        return np.dtype(_SCALARS[ctype.cname])
    return np.dtype([(name, _dtype(field.type)) for name, field in ctype.fields], align=True)


def _view(pointer: Any, count: int) -> Table:
    """The core's own memory, as an array."""
    dtype = _dtype(ffi.typeof(pointer).item)
    return np.frombuffer(ffi.buffer(pointer, count * dtype.itemsize) if count else b"", dtype)


def _timeline(raw: Any, cores: int) -> Timeline:
    size = cores * len(Pipe) * lib.NPU_BUCKETS if raw.dropped else 0
    buckets = _view(raw.buckets, size).reshape(cores, len(Pipe), size and lib.NPU_BUCKETS)
    events = _view(raw.events, raw.event_count).copy()
    return Timeline(events, raw.last_critical, raw.dropped, buckets.copy(), 1 << raw.bucket_shift)


def _core(machine: Machine, index: int, load: float) -> Core:
    launch, view = machine.launch, machine.view_core(index)
    block, member = divmod(index, launch.placement.cores_per_block(launch.chip))
    if launch.placement is Placement.COUPLED:
        kind, name = "coupled", f"core{block}.aicore0"
    elif launch.placement is Placement.VECTOR:
        kind, name = "vector", "core{}.veccore{}".format(*divmod(block, launch.chip.vector_cores))
    elif member:
        kind, name = "vector", f"core{block}.veccore{member - 1}"
    else:
        kind, name = "cube", f"core{block}.cubecore0"
    busy = {pipe: view.pipes[pipe].busy_cycles for pipe in PIPE_ORDER if view.pipe_mask >> pipe & 1}
    # A fault leaves a block unfinished.
    active = max(machine.totals().cycles, *busy.values()) if view.active else view.active_cycles
    return Core(kind, block, view.sub_block, name, active, busy, load)
