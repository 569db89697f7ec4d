"""One run of a launch on the C core."""

import itertools
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self

from .._core import ffi, lib
from ..errors import LaunchError
from ..host.resources import out_of_memory
from ..isa.machine import Pipe
from ..isa.operands import TYPE_CODES
from ..launch import Launch, Options
from ..launch.gm import DeviceState
from ..launch.needed_data import with_data_at
from ..launch.on_device import arrays_on, undefine_outputs
from .arguments import CLaunch, c_chip, private_tensors
from .prints import PrintLog
from .records import CoreView, EndlessLoop, FindingKind, RawFinding, Status, Totals, core_kind

NEVER = 2**64 - 1
SIMD_PATHS = tuple(
    name.removeprefix("NPU_SIMD_").lower()
    for _, name in sorted(ffi.typeof("NpuSimd").elements.items())
)
# Python sees Ctrl-C and draws progress only between calls of the core.
SLICE_SECONDS = 0.05
EFFORT = 25_000_000
_PRINT_BATCH = 1024
_PIPE_NAMES = tuple(map(str, Pipe))
_new_uncleared = ffi.new_allocator(should_clear_after_alloc=False)
# A run is probed for an endless loop after so many calls, and again whenever they have doubled.
FIRST_PROBE = 32
_SAMPLES_PER_CALL, _MOST_PROBED_CALLS = 40, 128

Progress = Callable[["Machine"], None]


class Usage(NamedTuple):
    """Over all cores, with the keys of `Result`."""

    icache: dict[str, int]
    pipes: dict[str, dict[str, int]]
    pipes_by_core_kind: dict[str, dict[str, dict[str, int]]]


class Machine:
    """Owns a C machine and the tensors that it works on. Use it in `with`, or call `close`."""

    def __init__(self, launch: Launch, device: DeviceState | None = None):
        """The launch changes `device`: its caches, and unless it is timing-only its tensors."""
        self.device = device or (launch.device and launch.device.snapshot())
        self.launch_kind = "device" if self.device else launch.options.launch
        self._caches = _warmed_caches(launch) if self.launch_kind == "warm" else self.device
        self._shares_data = bool(self.device and not launch.options.timing_only)
        self._start(launch)

    def _start(self, launch: Launch) -> None:
        self.launch = launch
        self.status = Status.PAUSED
        self.print_log = PrintLog(launch.index)
        self._print_batch = _new_uncleared("NpuPrint[]", _PRINT_BATCH)
        options = _c_options(launch.options, _chosen_simd())
        if self.device and self._shares_data:
            undefine_outputs(launch, self.device)
            self.tensors = arrays_on(launch, self.device)
        else:
            self.tensors = private_tensors(launch)
        self._c_launch = CLaunch(launch, self.tensors, self._caches, self._shares_data)
        handle = lib.npu_create(c_chip(launch.chip), self._c_launch.struct, options)
        if handle == ffi.NULL:
            raise out_of_memory(f"the state of {launch.cores} cores and the checks does not fit")
        self.handle: Any = ffi.gc(handle, lib.npu_destroy)
        self.endless_loop: EndlessLoop | None = None  # why `run_to_end` gave up, if it did
        self._lines = ffi.from_buffer("uint32_t[]", launch.index.line_numbers)
        types = bytes(TYPE_CODES[element.name] for element in launch.index.argument_types)
        lib.npu_describe_source(handle, self._lines, types)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the core's memory now. The outputs in a result stay valid."""
        if self.handle is not None:
            if self._caches:
                self._caches.l2.fills = self.totals().l2_fills
            ffi.release(self.handle)
            self.handle, self.tensors = None, {}
            self.device = self._caches = None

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

    def run_to_end(
        self, progress: Progress | None = None, on_start: Callable[[], object] = lambda: None
    ) -> None:
        """Runs until the kernel finishes or faults, calling `progress` now and then.

        A timing-only run starts again, with a new `launch` and `handle`, whenever the scalar unit
        reads data that it has skipped. `on_start` is called before each attempt.
        """
        may_restart = self.launch.options.timing_only and self.launch.scalar_unit_reads_data
        restore_l2 = self._caches.l2_restorer() if self._caches and may_restart else None
        while True:
            on_start()
            self._run_attempt(progress)
            if not (may_restart and (widened := self._with_skipped_data())):
                return
            ffi.release(self.handle)
            self.handle = None
            if restore_l2:
                restore_l2()
            self._start(widened)

    def _with_skipped_data(self) -> Launch | None:
        for raw in self.raw_findings() if self.status is Status.FAULTED else ():
            if raw.kind is FindingKind.SKIPPED_DATA:
                return with_data_at(self.launch, raw.site.pc, raw.address, raw.length)
        return None

    def _run_attempt(self, progress: Progress | None) -> None:
        due = time.monotonic() + SLICE_SECONDS
        next_probe = FIRST_PROBE
        for calls in itertools.count(1):
            self.run()
            if calls == next_probe and not self.ended:
                self._end_if_endless(_SAMPLES_PER_CALL * min(calls, _MOST_PROBED_CALLS))
                next_probe *= 2
            if self.ended:
                return
            if progress and time.monotonic() >= due:
                progress(self)
                due = time.monotonic() + SLICE_SECONDS

    def _end_if_endless(self, samples: int) -> None:
        from .endless import find_endless_loop

        def advance(effort: int) -> bool:
            self.run(effort=effort)
            return self.ended

        self.endless_loop = find_endless_loop(
            self.launch, self.handle, advance, self.view_core, samples
        )
        if self.endless_loop:
            lib.npu_time_out(self.handle)

    def reached(self) -> bytes:
        """For each pc, whether some core has come to it."""
        return bytes(ffi.buffer(lib.npu_reached(self.handle), len(self.launch.index.words)))

    def totals(self) -> Totals:
        totals = ffi.new("NpuTotals *")
        lib.npu_totals(self.handle, totals)
        return Totals.of(totals)

    def view_core(self, index: int) -> CoreView:
        view = ffi.new("NpuCoreView *")
        lib.npu_view_core(self.handle, index, view)
        return CoreView(view)

    def raw_findings(self) -> list[RawFinding]:
        found = ffi.new("NpuFinding[]", self.totals().findings)
        count = lib.npu_findings(self.handle, found, len(found))
        return [RawFinding.of(found[index]) for index in range(count)]

    def usage(self) -> Usage:
        raw = ffi.new("NpuUsage[2]")
        lib.npu_usage(self.handle, raw)
        kinds = [kind for kind in raw if kind.cores]
        icache = {
            "hits": sum(kind.icache_hits for kind in kinds),
            "misses": sum(kind.icache_misses for kind in kinds),
        }
        pipes = _pipe_totals(kinds)
        by_kind = {
            core_kind(kind.pipe_mask): pipes if len(kinds) == 1 else _pipe_totals([kind])
            for kind in kinds
        }
        return Usage(icache, pipes, by_kind)

    def _take_prints(self) -> None:
        log, batch = self.print_log, self._print_batch
        while count := lib.npu_take_prints(self.handle, batch, len(batch)):
            for index in range(count):
                if log.is_full:
                    log.dropped += count - index
                    break
                log.add(batch[index].site.pc, batch[index].values)


def with_needed_data(launch: Launch) -> Launch:
    """A launch that needs no second attempt, for those who run a machine in steps."""
    if not (launch.options.timing_only and launch.scalar_unit_reads_data):
        return launch
    with Machine(launch) as machine:
        machine.run_to_end()
        return machine.launch


@cache
def available_simd() -> tuple[str, ...]:
    return tuple(name for simd, name in enumerate(SIMD_PATHS) if lib.npu_has_simd(simd))


def _chosen_simd() -> int:
    name = os.environ.get("NPU_EMU_SIMD") or SIMD_PATHS[-1]
    if name not in SIMD_PATHS:
        raise LaunchError.saying(f"NPU_EMU_SIMD is {name}, but must be {' or '.join(SIMD_PATHS)}")
    return SIMD_PATHS.index(name)


def _warmed_caches(launch: Launch) -> DeviceState:
    """L2 and the I-caches as the same launch leaves them."""
    caches = DeviceState.empty(launch.chip, launch.sizes)
    options = replace(launch.options, check=False, timing_only=True)
    with Machine(replace(launch, options=options), caches) as machine:
        machine.run_to_end()
    caches.code_cached = True
    return caches


def _pipe_totals(kinds: list[Any]) -> dict[str, dict[str, int]]:
    totals = {}
    for pipe, name in enumerate(_PIPE_NAMES):
        cores = busy = instructions = 0
        for kind in kinds:
            if kind.pipe_mask >> pipe & 1:
                cores += kind.cores
                busy += kind.busy_cycles[pipe]
                instructions += kind.instructions[pipe]
        if cores:
            totals[name] = {"busy_cycles": round(busy / cores), "instructions": instructions}
    return totals


@lru_cache
def _c_options(options: Options, simd: int) -> Any:
    checks = options.checks
    fields = {
        "checks": sum(1 << kind for kind in FindingKind if str(kind) in checks),
        "timing_only": options.timing_only,
        "shuffle": options.shuffle is not None,
        "shuffle_seed": options.shuffle or 0,
        "max_cycles": options.max_cycles,
        "threads": options.threads,
        "simd": simd,
    }
    return ffi.new("NpuOptions *", fields)
