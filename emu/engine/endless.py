"""Proves that a long run will never end, by finding a core whose control state repeats.

The control state is the pc and the registers that can reach a branch. If it comes back, and nothing
else that the branches depend on can change, the core takes the same path for ever.
"""

import random
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from .._core import ffi, lib
from ..analysis.control_state import ControlState
from ..isa.machine import Memory, Pipe, memory_of
from ..launch import Launch
from .records import Activity, CoreView, EndlessLoop

_SAMPLE_EFFORT = (50, 1000)  # for each core; it varies, so that it cannot keep step with a loop
_CONSTANT_SPECIALS = ("block_idx", "block_num", "sub_block_idx", "core_id", "para_base")


class _Probe:
    def __init__(
        self, launch: Launch, samples: dict[int, list[CoreView]], pcs: set[int], reaches: Any
    ):
        self._launch, self._index, self._samples = launch, launch.index, samples
        self._pcs, self._reaches = pcs, reaches
        self._state = ControlState(self._index, pcs)

    def endless_loop(self) -> EndlessLoop | None:
        loops = {core: self._repetition(core) for core in self._samples}
        all_stuck = all(loop or self._is_idle(core) for core, loop in loops.items())
        for loop in filter(None, loops.values()):
            # Another core may yet write the GM that this one is polling.
            if all_stuck or not any(map(self._loads_shared_memory, loop.loads)):
                return loop
        return None

    def _repetition(self, core: int) -> EndlessLoop | None:
        seen = set()
        for view in self._samples[core]:
            needed = sorted(self._state.registers.get(view.pc, ()))
            registers = {number: view.registers[number] for number in needed}
            state = (view.block, view.pc, *registers.values())
            if state in seen and view.pc in self._pcs:
                return self._loop_at(core, view, registers)
            seen.add(state)
        return None

    def _loop_at(self, core: int, view: CoreView, registers: dict[int, int]) -> EndlessLoop | None:
        flow = self._index.flow
        outside = flow.instructions.keys() - self._pcs
        pcs = (flow.after(view.pc, outside) & flow.before(view.pc, outside)) & self._pcs
        feeders = sorted(pcs & self._state.feeders)
        loads = tuple(pc for pc in feeders if flow.name(pc) == "ld")
        if not pcs or any(map(self._may_change, feeders)) or (loads and self._has_old_work(core)):
            return None
        return EndlessLoop(core, view.block, view.pc, registers, frozenset(pcs), loads)

    def _may_change(self, pc: int) -> bool:
        """Whether an instruction can give another result from the same registers."""
        row, _, values = self._index.instructions[pc]
        if row.name == "getspr":
            keywords = row.operand("name").keywords
            return not keywords or keywords.words[values["name"].offset] not in _CONSTANT_SPECIALS
        if row.name != "ld":
            return False
        read = self._reaches[pc]
        writes = (
            self._reaches[other] for other in self._pcs if self._index.flow.name(other) != "ld"
        )
        return any(read.low < write.high and write.low < read.high for write in writes)

    def _loads_shared_memory(self, pc: int) -> bool:
        low, last = self._reaches[pc].low, self._reaches[pc].high - 1
        if memory_of(last) != Memory.GM:
            return False
        tensor = self._launch.addresses.tensor_at(low)
        is_one_tensor = tensor is self._launch.addresses.tensor_at(last)
        return not (tensor and is_one_tensor and tensor.role in ("in", "const"))

    def _has_old_work(self, core: int) -> bool:
        """Whether a pipe still holds an instruction from before the probe, which may yet write."""
        first, last = self._samples[core][0].pipes[1:], self._samples[core][-1].pipes[1:]
        return any(
            now.queued + now.in_flight > 0
            and now.instructions - then.instructions < 2 * (then.queued + then.in_flight)
            for then, now in zip(first, last, strict=True)
        )

    def _is_idle(self, core: int) -> bool:
        view = self._samples[core][-1]
        is_waiting = view.pipes[Pipe.S].activity is Activity.WAITS_FOR_CROSS
        is_drained = not any(pipe.queued + pipe.in_flight for pipe in view.pipes[1:])
        return not view.active or (is_waiting and is_drained)


def find_endless_loop(
    launch: Launch,
    handle: Any,
    advance: Callable[[int], bool],
    view_core: Callable[[int], CoreView],
    sample_count: int,
) -> EndlessLoop | None:
    """Runs on for a moment in small steps. `advance(effort)` says whether the run has ended."""
    words = len(launch.index.words)
    reaches = ffi.new("NpuReach[]", words + 1)
    samples: dict[int, list[CoreView]] = defaultdict(list)
    efforts = random.Random(sample_count)
    lib.npu_note_reaches(handle, reaches)
    try:
        for _ in range(max(sample_count // launch.cores, 2)):
            for core in range(launch.cores):
                view, earlier = view_core(core), samples[core]
                if earlier and earlier[-1].instructions == view.instructions:
                    earlier.pop()
                earlier.append(view)
            if advance(efforts.randint(*_SAMPLE_EFFORT) * launch.cores):
                return None
    finally:
        lib.npu_note_reaches(handle, ffi.NULL)
    reached = ffi.buffer(lib.npu_reached(handle), words)[:]
    pcs = {pc for pc in launch.index.instructions if reached[pc] & lib.NPU_RECENTLY}
    return _Probe(launch, samples, pcs, reaches).endless_loop()
