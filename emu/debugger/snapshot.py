"""The state of the machine at one moment, as one core sees it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from ..engine.inspection import Bytes, Queued
from ..engine.records import CoreView, Site
from ..engine.resolved import Resolved
from ..engine.search import ANY_CORE, END, Moment, Search, Trigger, TriggerKind
from ..engine.waits import WaitGraph
from ..host.resources import allocating
from ..isa.instruction import Cost
from ..isa.machine import Memory, Pipe, memory_of
from ..launch import Array
from .arrays import Contents, Pitch, Selection
from .errors import DebuggerError
from .expressions import Expressions
from .navigator import Navigator
from .pitches import packed, pitch_in
from .replay import Replay

# How many mmads are asked whether they read a matrix, before its pitch counts as unknown.
MOST_MMADS_ASKED = 4


class Snapshot:
    """Control state is read at once, and memory when it is asked for.

    `settled` drains the core's pipes first. `printed` is the number of lines already shown.
    """

    def __init__(
        self, navigator: Navigator, moment: Moment, core: int, settled: bool, printed: int = 0
    ) -> None:
        self._navigator, self.launch = navigator, navigator.launch
        self.index = self.launch.index
        self.moment, self.core, self.settled = moment, core, settled and moment != END
        self.cycle = (navigator.cycles or 0) if moment == END else moment.cycle
        navigator.without_data_at(moment, lambda replay: self._read_control(replay, printed))
        self.pc, self.registers = self.state.pc, self.state.registers
        self._pitches: dict[int, Pitch | None] = {}

    def _read_control(self, replay: Replay, printed: int) -> None:
        self._bring_here(replay)
        machine = replay.machine
        self.state: CoreView = machine.view_core(self.core)
        self.queues: dict[Pipe, list[Queued]] = {p: machine.queue(self.core, p) for p in Pipe}
        self.printed: int = len(machine.print_log.lines)
        self.new_prints: list[str] = machine.print_log.lines[printed:]

    def _bring_here(self, replay: Replay) -> None:
        if self.settled:
            replay.seek_settled(self.moment, self.core)
        else:
            replay.seek(self.moment)

    @cached_property
    def expressions(self) -> Expressions:
        return Expressions(self.launch, self.pc)

    @cached_property
    def wait_graph(self) -> WaitGraph:
        return WaitGraph(self.state, self.queues)

    @property
    def pipes(self) -> list[Pipe]:
        """Those that this core has."""
        return [pipe for pipe in Pipe if self.state.has(pipe)]

    def all_cores(self) -> list[CoreView]:
        """Each core's state in flight."""

        def read(replay: Replay) -> list[CoreView]:
            replay.seek(self.moment)
            return [replay.machine.view_core(core) for core in range(self.launch.cores)]

        with self._navigator.interrupts.held():
            return self._navigator.without_data_at(self.moment, read)

    def variable(self, name: str) -> int:
        special = {
            "block_idx": self.state.block,
            "sub_block_idx": self.state.sub_block,
            "core_id": self.core,
            "cycle": self.cycle,
        }
        return special[name] if name in special else self.registers[int(name[1:])]

    # ---- Memory

    def extent(self, address: int) -> int:
        """The bytes from an address to the end of its memory or tensor."""
        return self._navigator.full.machine.extent(self.core, address)

    def can_reach(self, selection: Selection) -> bool:
        span = selection.span
        return self.extent(span.start) >= len(span)

    def check_reachable(self, selection: Selection) -> None:
        if not self.can_reach(selection):
            memory = "memory" if selection.memory is None else selection.memory.name
            raise DebuggerError(
                f"core {self.core} has no {memory}, where {selection.name} is; see `info cores`"
            )

    def read(self, selection: Selection) -> Contents:
        self.check_reachable(selection)
        span = selection.span
        with allocating(selection.name, 2 * len(span)):
            return selection.contents(self.read_bytes(span))

    def read_bytes(self, span: range) -> Bytes:
        """The addresses must lie within one `extent`."""
        with self._navigator.interrupts.held():
            self._bring_here(self._navigator.full)
        return self._navigator.full.machine.read(self.core, span)

    def as_written(self, selection: Selection) -> Selection:
        """The selection, with each matrix in fractals at the pitch that it was written with."""
        return packed(selection, self._pitch_at) if self.can_reach(selection) else selection

    def _pitch_at(self, address: int) -> Pitch | None:
        if address not in self._pitches:
            writer = self.last_dispatched_write(np.array([address]))
            self._pitches[address] = writer._pitch_written(address) if writer else None
        return self._pitches[address]

    def _pitch_written(self, address: int) -> Pitch | None:
        if self.resolved is None:
            return None
        if self.resolved.row.form != "load2d" or memory_of(address) is Memory.L1:
            return pitch_in(self.resolved, address)
        # A copy of whole fractals has no pitch, so the mmad that reads them decides.
        for mmad in islice(self.upcoming(self.pcs_costing(Cost.CUBE)), MOST_MMADS_ASKED):
            if mmad.resolved and address in (mmad.resolved.values[side] for side in "ab"):
                return pitch_in(mmad.resolved, address)
        return None

    def result_registers(self) -> dict[str, int]:
        """The special registers that pipe v has given a value. They are data, like memory."""
        if not any(each.row.results for each in self.index.instructions.values()):
            return {}
        replay = self._navigator.full
        with self._navigator.interrupts.held():
            self._bring_here(replay)
        return replay.machine.view_core(self.core).results

    def last_writer(self, element: Selection) -> Site | None:
        self.check_reachable(element)
        in_gm = element.memory == Memory.GM
        search = Search(
            before=self._navigator.within_run(self.moment),
            written=element.span,
            writer_core=ANY_CORE if in_gm else self.core,
        )
        settled_core = self.core if self.settled else None
        site = self._navigator.without_data(lambda replay: replay.last_write(search, settled_core))
        # A core's memories start afresh with each block.
        return site if site and (in_gm or site.block == self.state.block) else None

    # ---- This core's data instructions, before and after this moment

    def pcs_costing(self, *costs: Cost) -> list[int]:
        return [pc for pc, each in self.index.instructions.items() if each.row.cost in costs]

    @cached_property
    def resolved(self) -> Resolved | None:
        """The instruction at pc, if it moves or computes data and its operands are in range."""
        encoded = self.index.decode(self.pc)
        if not encoded or not encoded.row.handler:
            return None
        return Resolved.at(lambda: self._navigator.full.machine, self.core, self.pc, self.registers)

    def upcoming(self, pcs: Sequence[int]) -> Iterator["Snapshot"]:
        """The settled state before each dispatch of one of these instructions, from now on."""
        moment = self.moment
        is_at_dispatch = moment.core == self.core or (moment == END and self.state.active)
        if is_at_dispatch and self.pc in pcs:
            yield self
        triggers = [Trigger(core=self.core, pcs=range(pc, pc + 1)) for pc in pcs]
        while triggers and moment != END:
            with self._navigator.interrupts.held():
                moment, hit = self._navigator.forward(Search(triggers, moment), list)
                found = Snapshot(self._navigator, moment, self.core, True) if hit else None
            if found:
                yield found

    def last_dispatched_write(self, addresses: Array) -> "Snapshot | None":
        """The state before this block last dispatched a write to any of these on-chip bytes."""
        assert memory_of(int(addresses.min())) is not Memory.GM
        first = int(addresses.min())
        watched = np.zeros(int(addresses.max()) - first + 1, np.uint8)
        watched[addresses - first] = 1
        trigger = Trigger(TriggerKind.AFTER_WRITE, self.core, address=first, length=len(watched))
        # The trigger fires at the instruction after the write, which may be this one.
        until = self.moment._replace(instructions=self.moment.instructions + 1)
        with self._navigator.interrupts.held():
            hit = self._navigator.last_hit(
                [trigger._replace(watched=watched.tobytes())],
                until if self.moment.core == self.core else self.moment,
            )
            writer = Snapshot(self._navigator, hit.previous, self.core, True) if hit else None
        return writer if writer and writer.state.block == self.state.block else None

    # ---- Calls

    @cached_property
    def calls(self) -> list[int]:
        """The pc of each call that has not returned, innermost first."""
        if not any(each.row.name == "call" for each in self.index.instructions.values()):
            return []
        now = self._navigator.within_run(self.moment)

        def follow_block(replay: Replay) -> list[int]:
            replay.seek(now)
            start = Moment(replay.machine.progress()[self.core].block_started)
            with replay.swept(Search((), start, now, followed_core=self.core)) as found:
                return found.calls

        with self._navigator.interrupts.held():
            return self._navigator.without_data(follow_block)
