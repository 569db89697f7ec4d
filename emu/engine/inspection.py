"""A machine that can be stopped, looked into, saved and restored: npu_debug.h, with types."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from .._core import ffi, lib
from ..isa.machine import Pipe
from ..launch import Array, Launch
from .machine import EFFORT, NEVER, Machine
from .records import Site, Status
from .search import Found, Search

Flag = tuple[int, int, int]  # the source pipe, the destination pipe and the event id


class CoreProgress(NamedTuple):
    instructions: int
    block_started: int  # this and the next are cycles
    last_dispatch: int
    running: bool  # the scalar unit is neither off nor waiting


class Queued(NamedTuple):
    """An instruction that has been dispatched and has not finished."""

    site: Site
    opcode: int
    flag: Flag  # of a set_flag or wait_flag
    done: int  # the cycle at which it will finish; 0 until it has started


class Bytes(NamedTuple):
    data: Array
    marks: Array  # one for each byte; see is_undefined and is_unfinished


def is_undefined(marks: Array) -> Array:
    return np.asarray(marks & lib.NPU_UNDEFINED != 0)


def is_unfinished(marks: Array) -> Array:
    """Where a dispatched instruction has yet to write."""
    return np.asarray(marks & lib.NPU_UNFINISHED != 0)


class DebugMachine(Machine):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.effort_spent = 0  # by all calls of `run`; restoring a checkpoint does not undo it

    # ---- Running

    def run(self, until: int = NEVER, effort: int = EFFORT) -> Status:
        status = super().run(until, effort)
        self.effort_spent += effort - lib.npu_effort_left(self.handle)
        return status

    def set_lockstep(self, lockstep: bool) -> None:
        """A run in lockstep is slower, but wherever it stops, all cores are at the same moment."""
        lib.npu_set_lockstep(self.handle, lockstep)

    def searching(self, search: Search) -> AbstractContextManager[Found]:
        """Inside, `run` tests the search's triggers."""
        return search.armed(self.handle)

    def settle(self, core: int) -> None:
        """Lets a core's pipes finish all that they can. Restore a checkpoint before running on."""
        lib.npu_settle(self.handle, core)

    # ---- Checkpoints, numbered from 0 for the oldest that is kept

    def save_checkpoint(self) -> None:
        if not lib.npu_checkpoint(self.handle):
            raise MemoryError

    def restore_checkpoint(self, number: int) -> bool:
        """Forgets the later ones. False if memory ran out while this one was being kept."""
        if not lib.npu_restore(self.handle, number):
            return False
        self.print_log.truncate(self.totals().prints)
        return True

    def forget_checkpoint(self, number: int) -> None:
        lib.npu_forget(self.handle, number)

    @property
    def history_bytes(self) -> int:
        return int(lib.npu_history_bytes(self.handle).total)

    @property
    def next_checkpoint_bytes(self) -> int:
        return int(lib.npu_history_bytes(self.handle).next)

    # ---- Looking

    def progress(self) -> list[CoreProgress]:
        cores = ffi.new("NpuProgress[]", self.launch.cores)
        lib.npu_progress(self.handle, cores)
        return [
            CoreProgress(core.instructions, core.block_started, core.last_dispatch, core.running)
            for core in cores
        ]

    def is_drained(self, core: int) -> bool:
        return not any(lib.npu_queue(self.handle, core, pipe, ffi.NULL, 0) for pipe in Pipe)

    def queue(self, core: int, pipe: Pipe) -> list[Queued]:
        """Oldest first."""
        entries = ffi.new("NpuQueued[]", lib.npu_queue(self.handle, core, pipe, ffi.NULL, 0))
        lib.npu_queue(self.handle, core, pipe, entries, len(entries))
        return [Queued(Site.of(e.site), e.opcode, (e.src, e.dst, e.id), e.done) for e in entries]

    def extent(self, core: int, address: int) -> int:
        """The bytes from an address to the end of its memory or tensor; 0 if it is in none."""
        return int(lib.npu_extent(self.handle, core, address % 2**64))

    def read(self, core: int, span: range) -> Bytes:
        """The addresses must lie within one `extent`."""
        result = Bytes(*np.empty((2, len(span)), np.uint8))
        if span:
            arrays = (ffi.from_buffer("uint8_t[]", array) for array in result)
            lib.npu_read(self.handle, core, span.start, len(span), *arrays)
        return result
