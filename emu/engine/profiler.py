"""The core's profiler, and what it records as NumPy tables. npu_profile.h names the columns."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import ffi, lib
from ..host.resources import out_of_memory
from ..isa.machine import Pipe
from .machine import Machine, Progress

Table = NDArray[Any]
_PRIMITIVES = {"double": "f8", **{f"uint{8 * size}_t": f"u{size}" for size in (1, 2, 4, 8)}}


class Cause(IntEnum):
    """What a cycle was spent on."""

    WORK = lib.NPU_FOR_WORK
    LATENCY = lib.NPU_FOR_LATENCY
    BANKS = lib.NPU_FOR_BANKS
    GM = lib.NPU_FOR_GM
    ICACHE = lib.NPU_FOR_ICACHE
    DCACHE = lib.NPU_FOR_DCACHE
    FLAG = lib.NPU_FOR_FLAG
    CLEAR = lib.NPU_FOR_CLEAR
    UNITS = lib.NPU_FOR_UNITS
    CROSS = lib.NPU_FOR_CROSS
    QUEUE = lib.NPU_FOR_QUEUE
    BARRIER = lib.NPU_FOR_BARRIER
    DRAIN = lib.NPU_FOR_DRAIN
    NOTHING = lib.NPU_FOR_NOTHING
    SIGNAL = lib.NPU_FOR_SIGNAL
    SCALAR = lib.NPU_FOR_SCALAR


class EventLog(NamedTuple):
    """The timeline. An event refers to another by its index plus one, and to none by 0."""

    events: Table  # with the columns of NpuEvent
    last_critical: int
    dropped: int
    buckets: Table  # the busy cycles of dropped events, as [core, pipe, bucket]
    bucket_cycles: int


class ProfileRecords(NamedTuple):
    """Copies, which outlive the machine."""

    insns: Table  # with the columns of NpuInsnProfile: a row for each instruction that was reached
    pipe_cycles: Table  # as [is a cube core, pipe, cause, detail]
    core_loads: list[float]
    path_cycles: int
    launch_cycles: int  # on the critical path, in starting and ending blocks
    blocks_on_path: int
    log: EventLog


class Profiler:
    """Runs a new machine to its end, and keeps the records. An `event_limit` of 0 logs nothing."""

    def __init__(self, machine: Machine, event_limit: int, progress: Progress | None = None):
        self._machine = machine
        raw, cores = _record(machine, event_limit, progress), machine.launch.cores
        insns = _view(raw.insns, raw.insn_count)
        self._reached = np.flatnonzero(insns["count"] | insns["scalar"].any(axis=1))
        shape = (2, len(Pipe), len(Cause), lib.NPU_DETAILS)
        launch = insns[-1]  # the core books the launch to the end of the code
        self.records = ProfileRecords(
            insns=insns[self._reached],
            pipe_cycles=_view(raw.pipe_cycles, int(np.prod(shape))).reshape(shape).copy(),
            core_loads=ffi.unpack(raw.core_loads, cores),
            path_cycles=raw.path_cycles,
            launch_cycles=int(launch["path"][Cause.NOTHING]),
            blocks_on_path=int(launch["crossings"]),
            log=_event_log(raw, cores),
        )

    def conflict_cycles(self, row: int, moves: Sequence[int] = (0, 0, 0)) -> float:
        """What bank conflicts would cost `insns[row]`, with its operands moved by so many bytes.

        The machine must still be open.
        """
        index = int(self._reached[row])
        return float(lib.npu_profile_conflict(self._machine.handle, index, list(moves)))


def _record(machine: Machine, event_limit: int, progress: Progress | None) -> Any:
    def check(fits: bool) -> None:
        if not fits:
            raise out_of_memory("the profile does not fit")

    raw = ffi.new("NpuProfile *")
    machine.run_to_end(progress, lambda: check(lib.npu_profile_start(machine.handle, event_limit)))
    check(lib.npu_profile_finish(machine.handle, raw))
    return raw


def _dtype(ctype: Any) -> np.dtype[Any]:
    if ctype.kind == "array":
        return np.dtype((_dtype(ctype.item), ctype.length))
    if ctype.kind == "primitive":
        return np.dtype(_PRIMITIVES[ctype.cname])
    return np.dtype([(name, _dtype(field.type)) for name, field in ctype.fields], align=True)


def _view(pointer: Any, count: int) -> Table:
    """The core's own memory, as an array."""
    dtype = _dtype(ffi.typeof(pointer).item)
    return np.frombuffer(ffi.buffer(pointer, count * dtype.itemsize) if count else b"", dtype)


NO_EVENTS = _view(ffi.cast("NpuEvent *", 0), 0)


def _event_log(raw: Any, cores: int) -> EventLog:
    bucket_count = lib.NPU_BUCKETS if raw.dropped else 0
    buckets = _view(raw.buckets, cores * len(Pipe) * bucket_count)
    return EventLog(
        events=_view(raw.events, raw.event_count).copy(),
        last_critical=raw.last_critical,
        dropped=raw.dropped,
        buckets=buckets.reshape(cores, len(Pipe), bucket_count).copy(),
        bucket_cycles=1 << raw.bucket_shift,
    )
