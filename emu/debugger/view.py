"""The state of the machine at one moment, as one core sees it."""

from typing import Any, NamedTuple

import numpy as np

from .._core import ffi, lib
from ..host.resources import allocating
from ..isa.machine import Memory, Pipe
from .arrays import Contents, Selection
from .errors import DebuggerError
from .navigator import Execution, Navigator
from .scope import Scope
from .search import ANY_CORE, END, Moment, Search
from .source import SourceMap
from .timeline import Timeline


class Queued(NamedTuple):
    """An instruction that has been dispatched and has not finished."""

    pc: int
    opcode: int
    flag: tuple[int, int, int]  # of a set_flag or wait_flag
    done: int  # the cycle at which it will be, once it has started


class View:
    """Control state is read at once, and memory when it is asked for.

    `settled` drains the core's pipes first. `printed` is the number of lines already shown.
    """

    def __init__(
        self,
        navigator: Navigator,
        source: SourceMap,
        moment: Moment,
        core: int,
        settled: bool,
        printed: int = 0,
    ) -> None:
        self._navigator, self.source, self.launch = navigator, source, navigator.launch
        self.moment, self.core, self.settled = moment, core, settled and moment != END
        self.cycle = navigator.cycles or 0 if moment == END else moment.cycle
        navigator.at(moment, lambda line: self._look(line, printed))
        self.pc: int = self.state.pc
        self.registers: list[int] = list(self.state.registers)
        self.scope = Scope(self.launch, source, self.pc)

    def _look(self, line: Timeline, printed: int) -> None:
        self._bring(line)
        machine = line.machine
        self.state: Any = machine.view_core(self.core)
        self.queues = {pipe: _queue(machine.handle, self.core, pipe) for pipe in Pipe}
        self.printed = len(machine.print_log.lines)
        self.new_prints = machine.print_log.lines[printed:]

    def _bring(self, line: Timeline) -> None:
        line.seek(self.moment)
        handle = line.machine.handle
        if self.settled and any(lib.npu_queue(handle, self.core, p, ffi.NULL, 0) for p in Pipe):
            line.settle(self.core)

    @property
    def pipes(self) -> list[Pipe]:
        """Those that this core has."""
        return [pipe for pipe in Pipe if self.state.pipe_mask >> pipe & 1]

    def all_cores(self) -> list[Any]:
        """An NpuCoreView for each core. None is settled."""

        def look(line: Timeline) -> list[Any]:
            line.seek(self.moment)
            return [line.machine.view_core(core) for core in range(self.launch.cores)]

        with self._navigator.interrupts.held():
            return self._navigator.at(self.moment, look)

    def variable(self, name: str) -> int:
        special = {
            "block_idx": self.state.block,
            "sub_block_idx": self.state.sub_block,
            "core_id": self.core,
            "cycle": self.cycle,
        }
        return int(special[name]) if name in special else self.registers[int(name[1:])]

    # ---- Memory

    def extent(self, address: int) -> int:
        """The bytes from an address to the end of its memory or tensor."""
        return int(lib.npu_extent(self._navigator.full.machine.handle, self.core, address % 2**64))

    def check_reachable(self, selection: Selection) -> None:
        span = selection.span
        if span and self.extent(span.start) < len(span):
            raise DebuggerError(
                f"core {self.core} has no {selection.memory and selection.memory.name}, "
                f"where {selection.name} is; see `info cores`"
            )

    def read(self, selection: Selection) -> Contents:
        self.check_reachable(selection)
        line, span = self._navigator.full, selection.span
        with allocating(selection.name, 2 * len(span)):
            data, marks = np.empty((2, len(span)), np.uint8)
        if span:
            with self._navigator.interrupts.held():
                self._bring(line)
                arrays = (ffi.from_buffer("uint8_t[]", array) for array in (data, marks))
                lib.npu_read(line.machine.handle, self.core, span.start, len(span), *arrays)
        return selection.contents(data, marks, lib.NPU_UNDEFINED, lib.NPU_UNFINISHED)

    def last_writer(self, element: Selection) -> Execution | None:
        self.check_reachable(element)
        in_gm = element.memory == Memory.GM
        search = Search(
            before=self._navigator.timed(self.moment),
            written=element.span,
            writer_core=ANY_CORE if in_gm else self.core,
        )
        settle = self.core if self.settled else None
        site = self._navigator.quickly(lambda line: line.last_write(search, settle))
        # A core's memories start afresh with each block.
        return Execution.of(site) if site and (in_gm or site.block == self.state.block) else None

    # ---- Calls

    def calls(self) -> list[int]:
        """The pc of each call that has not returned, innermost first."""

        def replay(line: Timeline) -> list[int]:
            line.seek(before)
            start = Moment(line.progress()[self.core].block_started)
            with line.swept(Search((), start, before, followed_core=self.core)) as found:
                depths = range(found.depth)[::-1][: lib.NPU_MAX_CALLS]
                return [found.calls[depth % lib.NPU_MAX_CALLS] for depth in depths]

        before = self._navigator.timed(self.moment)
        with self._navigator.interrupts.held():
            return self._navigator.quickly(replay) if self.source.pcs_of("call") else []


def _queue(handle: Any, core: int, pipe: Pipe) -> list[Queued]:
    entries = ffi.new("NpuQueued[]", lib.npu_queue(handle, core, pipe, ffi.NULL, 0))
    lib.npu_queue(handle, core, pipe, entries, len(entries))
    return [Queued(e.site.pc, e.opcode, (e.src, e.dst, e.id), e.done) for e in entries]
