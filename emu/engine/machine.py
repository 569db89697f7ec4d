"""One run of a launch on the C core."""

import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from .._core import ffi, lib
from ..errors import LaunchError
from ..host.resources import allocating, out_of_memory
from ..isa.binary import Tensor
from ..isa.chip import to_c
from ..isa.machine import Pipe
from ..launch import Array, Launch, dtype_of
from ..launch.tensors import size_of
from .prints import PrintLog
from .records import CoreView, FindingKind, RawFinding, Status, Totals

NEVER = 2**64 - 1
SIMD_PATHS = tuple(
    name.removeprefix("NPU_SIMD_").lower()
    for _, name in sorted(ffi.typeof("NpuSimd").elements.items())
)
# Python sees Ctrl-C and draws progress only between calls of the core.
SLICE_SECONDS = 0.05
EFFORT = 25_000_000
_PRINT_BATCH = 1024
_HUGE_PAGE = 2 << 20

Progress = Callable[["Machine"], None]


class Usage(NamedTuple):
    """Over all cores, with the keys of `Result`."""

    icache: dict[str, int]
    pipes: dict[str, dict[str, int]]


class Machine:
    """Owns a C machine and the tensors that it works on. Use it in `with`, or call `close`."""

    def __init__(self, launch: Launch):
        self.launch = launch
        self.status = Status.PAUSED
        self.print_log = PrintLog(launch.index)
        self._print_batch = ffi.new("NpuPrint[]", _PRINT_BATCH)
        options = _c_options(launch)
        self.tensors = _allocate_tensors(launch)
        handle = _create(launch, self.tensors, options)
        if handle == ffi.NULL:
            raise out_of_memory(f"the state of {launch.cores} cores and the checks does not fit")
        self.handle: Any = ffi.gc(handle, lib.npu_destroy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the core's memory now. The outputs in a result stay valid."""
        if self.handle is not None:
            ffi.release(self.handle)
            self.handle, self.tensors = None, {}

    @property
    def prints(self) -> list[str]:
        return self.print_log.with_ending()

    @property
    def ended(self) -> bool:
        return self.status in (Status.FINISHED, Status.FAULTED)

    def run(self, until: int = NEVER, effort: int = EFFORT) -> Status:
        """One call of the core, without the GIL."""
        self.status = Status(lib.npu_run(self.handle, until, effort))
        if self.status is Status.OUT_OF_MEMORY:
            raise out_of_memory(f"it ran out at cycle {self.totals().cycles}")
        self._take_prints()
        return self.status

    def run_to_end(self, progress: Progress | None = None) -> None:
        """Runs until the kernel finishes or faults, calling `progress` now and then."""
        due = time.monotonic() + SLICE_SECONDS
        while True:
            self.run()
            if self.ended:
                return
            if progress and time.monotonic() >= due:
                progress(self)
                due = time.monotonic() + SLICE_SECONDS

    def totals(self) -> Totals:
        totals = ffi.new("NpuTotals *")
        lib.npu_totals(self.handle, totals)
        return Totals.of(totals)

    def view_core(self, index: int) -> CoreView:
        return CoreView(self._view_core(index))

    def raw_findings(self) -> list[RawFinding]:
        found = ffi.new("NpuFinding[]", self.totals().findings)
        count = lib.npu_findings(self.handle, found, len(found))
        return [RawFinding.of(found[index]) for index in range(count)]

    def usage(self) -> Usage:
        cores = [self._view_core(index) for index in range(self.launch.cores)]
        icache = {
            "hits": sum(core.icache_hits for core in cores),
            "misses": sum(core.icache_misses for core in cores),
        }
        return Usage(icache, _pipe_totals(cores))

    def _view_core(self, index: int) -> Any:
        view = ffi.new("NpuCoreView *")
        lib.npu_view_core(self.handle, index, view)
        return view

    def _take_prints(self) -> None:
        log, batch = self.print_log, self._print_batch
        while count := lib.npu_take_prints(self.handle, batch, len(batch)):
            for index in range(count):
                if log.is_full:
                    log.dropped += count - index
                    break
                log.add(batch[index].site.pc, batch[index].values)


def available_simd() -> tuple[str, ...]:
    return SIMD_PATHS[: lib.npu_best_simd() + 1]


def _chosen_simd() -> int:
    name = os.environ.get("NPU_EMU_SIMD") or SIMD_PATHS[-1]
    if name not in SIMD_PATHS:
        raise LaunchError.saying(f"NPU_EMU_SIMD is {name}, but must be {' or '.join(SIMD_PATHS)}")
    return min(SIMD_PATHS.index(name), len(available_simd()) - 1)


def _pipe_totals(cores: list[Any]) -> dict[str, dict[str, int]]:
    totals = {}
    for pipe in Pipe:
        if views := [core.pipes[pipe] for core in cores if core.pipe_mask >> pipe & 1]:
            totals[str(pipe)] = {
                "busy_cycles": round(sum(view.busy_cycles for view in views) / len(views)),
                "instructions": sum(view.instructions for view in views),
            }
    return totals


def _allocate_tensors(launch: Launch) -> dict[str, Array]:
    tensors = [t for t in launch.kernel.tensors if _has_data(launch, t)]
    written = (t for t in tensors if t.role not in ("in", "const"))
    with allocating("the outputs", sum(size_of(t, launch.shapes[t.name]) for t in written)):
        return {tensor.name: _allocate(launch, tensor) for tensor in tensors}


def _has_data(launch: Launch, tensor: Tensor) -> bool:
    return not launch.options.timing_only or tensor.name in launch.inputs or tensor.role == "const"


def _allocate(launch: Launch, tensor: Tensor) -> Array:
    if tensor.role == "in":
        return launch.inputs[tensor.name]
    if tensor.role == "inout":
        return launch.inputs[tensor.name].copy()
    shape, dtype = launch.shapes[tensor.name], dtype_of(tensor.element)
    if tensor.role == "const":
        return np.frombuffer(tensor.data, dtype).reshape(shape)
    size = size_of(tensor, shape)
    if size < 4 * _HUGE_PAGE:
        return np.empty(shape, dtype)
    # Otherwise the two ends lie on small pages, each of which costs a fault.
    room = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size].view(dtype).reshape(shape)


def _c_options(launch: Launch) -> Any:
    options = launch.options
    fields = {
        "checks": sum(1 << FindingKind.named(kind) for kind in options.checks),
        "timing_only": options.timing_only,
        "shuffle": options.shuffle is not None,
        "shuffle_seed": options.shuffle or 0,
        "max_cycles": options.max_cycles,
        "threads": options.threads,
        "simd": _chosen_simd(),
    }
    return ffi.new("NpuOptions *", fields)


def _create(launch: Launch, arrays: dict[str, Array], options: Any) -> Any:
    kernel = launch.kernel
    tensors = [
        {
            "bytes": _address(arrays[tensor.name]) if tensor.name in arrays else ffi.NULL,
            "size": size_of(tensor, launch.shapes[tensor.name]),
            "role": getattr(lib, f"NPU_{tensor.role.upper()}"),
        }
        for tensor in kernel.tensors
    ]
    # This dict keeps the C arrays alive until the core has copied them.
    fields = {
        "code": ffi.from_buffer("uint32_t[]", kernel.code),
        "code_words": len(kernel.code) // 4,
        "cube_entry": kernel.entries.get("cube", 0),
        "vector_entry": kernel.entries.get("vector", 0),
        "buffers": ffi.new("NpuBuffer[]", [(b.address, b.size) for b in kernel.buffers]),
        "buffer_count": len(kernel.buffers),
        "tensors": ffi.new("NpuTensor[]", tensors),
        "tensor_count": len(tensors),
        "arguments": ffi.new("int64_t[]", launch.arguments),
        "argument_count": len(launch.arguments),
        "placement": launch.placement,
        "blocks": launch.blocks,
        "concurrent_blocks": launch.slots,
    }
    chip = ffi.new("NpuChip *", to_c(launch.chip))
    return lib.npu_create(chip, ffi.new("NpuLaunch *", fields), options)


def _address(array: Array) -> Any:
    return ffi.cast("uint8_t *", array.__array_interface__["data"][0])
