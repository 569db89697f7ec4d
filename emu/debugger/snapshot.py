"""The state of the machine at one moment, as one core sees it."""

from functools import cached_property

from ..engine.inspection import Queued
from ..engine.records import CoreView, Site
from ..engine.search import ANY_CORE, END, Moment, Search
from ..engine.waits import WaitGraph
from ..host.resources import allocating
from ..isa.machine import Memory, Pipe
from .arrays import Contents, Selection
from .errors import DebuggerError
from .expressions import Expressions
from .navigator import Navigator
from .replay import Replay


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
        replay, span = self._navigator.full, selection.span
        with self._navigator.interrupts.held():
            self._bring_here(replay)
        with allocating(selection.name, 2 * len(span)):
            return selection.contents(replay.machine.read(self.core, span))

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
