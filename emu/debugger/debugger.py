"""The debugger's public class."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ..analysis.kernel import FIXED_REGISTERS
from ..asm.disassembler import format_instruction
from ..diag.findings import Finding
from ..diag.location import Location
from ..engine.machine import with_needed_data
from ..engine.records import Site
from ..engine.replays import first_non_finite
from ..engine.search import END, START
from ..host.files import PathLike, write_whole
from ..isa.elements import U8
from ..isa.machine import Memory, Pipe
from ..isa.table.sync import PIPES
from ..launch import Launch, prepare
from ..launch.limits import integer_in
from ..launch.trace import load_trace
from ..program import Program, load_binary
from ..report.non_finite import what_it_makes
from ..result import Result
from ..run import result_of
from . import waits
from .arrays import Selection
from .breakpoints import Breakpoint, break_probes, watch_probe
from .cursor import Cursor, Stop
from .errors import DebuggerError, unknown
from .expressions import is_array
from .findings import PlacedFinding
from .fractal_steps import FractalStep, Product
from .frames import Frame, frames_of
from .operands import next_data_instruction, next_mmad
from .places import find_code
from .preview import Touched, touched_elements
from .snapshot import Snapshot
from .tile import write_tile_page

__all__ = [
    "HISTORY_MB",
    "Breakpoint",
    "Debugger",
    "FractalStep",
    "Frame",
    "Snapshot",
    "SourceSite",
    "Stop",
    "Touched",
]

HISTORY_MB = 512

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class SourceSite:
    """One execution of one instruction. `Debugger.goto` goes to just before it."""

    file: str
    line: int  # in the kernel: that of the outermost macro call
    instruction: str
    core: int
    block: int
    _site: Site = field(repr=False)


def _atomic(
    method: Callable[Concatenate["Debugger", P], T],
) -> Callable[Concatenate["Debugger", P], T]:
    """Ctrl-C leaves the debugger usable."""

    @wraps(method)
    def guarded(self: "Debugger", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._cursor.navigator.interrupts.held():
            return method(self, *args, **kwargs)

    return guarded


class Debugger:
    """Steps forwards and backwards through one run of a kernel.

    It takes a program or its path, and the arguments and options of `Program.run`, and opens
    stopped at the first instruction. Every motion returns the new `stop`. A request that cannot
    be met raises DebuggerError. `history_mb` bounds the memory used for going back.
    """

    def __init__(
        self,
        program: Program | PathLike | Launch,
        arguments: Mapping[str, object] | None = None,
        *,
        history_mb: int = HISTORY_MB,
        **options: Any,
    ) -> None:
        if not isinstance(program, Launch):
            binary = program._binary if isinstance(program, Program) else load_binary(program)
            program = prepare(binary, arguments, **options)
        budget = integer_in("history_mb", history_mb, 0, 1 << 30) << 20
        self._open_cursor: Cursor | None = Cursor(with_needed_data(program), budget)
        self._last_number = 0

    @classmethod
    def from_trace(cls, path: PathLike, *, history_mb: int = HISTORY_MB) -> Self:
        """Opens a file that `npu-emu run --trace` wrote. Raises LaunchError."""
        launch, cycles = load_trace(path)
        debugger = cls(launch, history_mb=history_mb)
        debugger._cursor.recorded_cycles = cycles
        return debugger

    def __repr__(self) -> str:
        if self._open_cursor is None:
            return "<Debugger, closed>"
        return f"<Debugger at {self.stop.file}:{self.stop.line}, cycle {self.stop.cycle}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the machine and its checkpoints now. Any later request raises DebuggerError."""
        if self._open_cursor:
            self._open_cursor.navigator.close()
            self._open_cursor = None

    def interrupt(self) -> bool:
        """Acts like Ctrl-C on the request under way, and returns whether there is one.

        This is the only method that may be called while another thread uses the debugger.
        """
        cursor = self._open_cursor
        return cursor is not None and cursor.navigator.interrupts.request()

    @property
    def _cursor(self) -> Cursor:
        if self._open_cursor is None:
            raise DebuggerError("the debugger is closed")
        return self._open_cursor

    @property
    def stop(self) -> Stop:
        return self._cursor.stop

    @property
    def snapshot(self) -> Snapshot:
        """The whole state at this stop, for the console and the debug adapter.

        Unlike the debugger's, a snapshot's members may change from one release to the next.
        """
        return self._cursor.snapshot

    # ---- Breakpoints

    @property
    def breakpoints(self) -> list[Breakpoint]:
        """The watchpoints too."""
        return list({probe.owner.number: probe.owner for probe in self._cursor.probes}.values())

    def break_at(self, place: int | str, condition: str = "") -> Breakpoint:
        """Stops any core at a LINE, FILE:LINE, LABEL or *PC."""
        location, pcs = find_code(self._cursor.index, str(place))
        target = f"{location.file}:{location.line}"
        point = Breakpoint(self._last_number + 1, "breakpoint", target, condition)
        self._cursor.probes += break_probes(point, pcs, self.snapshot)
        self._last_number += 1
        return point

    def watch(self, target: str, condition: str = "") -> Breakpoint:
        """Stops after a register changes, or after a write to a slice of a buffer or tensor."""
        point = Breakpoint(self._last_number + 1, "watchpoint", target, condition)
        self._cursor.probes.append(watch_probe(point, self.snapshot))
        self._last_number += 1
        return point

    def delete(self, point: Breakpoint) -> None:
        self._cursor.probes = [probe for probe in self._cursor.probes if probe.owner is not point]

    # ---- Moving

    @_atomic
    def step(self, count: int = 1) -> Stop:
        """Runs instructions of the selected core."""
        return self._cursor.step(_count(count))

    @_atomic
    def next(self, count: int = 1, *, frame: Frame | None = None) -> Stop:
        """Runs lines of the selected core, with the calls and macros in them.

        `frame` says which of the macros around the instruction the first line is in.
        """
        prints = []
        for number in range(_count(count)):
            stop = self._cursor.step_over(self._line_of(frame) if number == 0 else None)
            prints += stop.prints
            if stop.reason != "step":
                break
        stop.prints[:] = prints
        return stop

    @_atomic
    def finish(self) -> Stop:
        """Runs to the end of the macro or subroutine."""
        return self._cursor.step_out()

    @_atomic
    def until(self, place: int | str) -> Stop:
        """Runs until the selected core comes to a LINE, FILE:LINE or LABEL."""
        return self._cursor.run_to(find_code(self._cursor.index, str(place))[1])

    @_atomic
    def resume(self) -> Stop:
        """The command `continue`: runs to the next breakpoint, watchpoint or finding."""
        return self._cursor.forward()

    @_atomic
    def restart(self) -> Stop:
        """Goes back to the first instruction."""
        return self._cursor.go_to_start()

    @_atomic
    def run(self) -> Stop:
        """Starts again, and runs to the first breakpoint, watchpoint or finding."""
        self._cursor.go_to_start()
        return self._cursor.forward(after=START)

    @_atomic
    def reverse_step(self, count: int = 1) -> Stop:
        return self._cursor.step_back(_count(count))

    @_atomic
    def reverse_next(self, count: int = 1, *, frame: Frame | None = None) -> Stop:
        """Like `next`, backwards. It steps over macros, but into a subroutine that has returned."""
        for number in range(_count(count)):
            stop = self._cursor.step_back_over(self._line_of(frame) if number == 0 else None)
            if stop.reason != "step":
                break
        return stop

    @_atomic
    def reverse_continue(self) -> Stop:
        """Goes back to the previous breakpoint, watchpoint or finding, or to the start."""
        return self._cursor.backward()

    def tick(self, cycles: int = 1) -> Stop:
        """Moves by a number of cycles, which may be negative."""
        return self.goto(self.stop.cycle + operator.index(cycles))

    @_atomic
    def goto(self, target: int | SourceSite | Finding) -> Stop:
        """Goes to the start of a cycle, to a site, or to the instruction of one of `findings`."""
        if isinstance(target, Finding):
            return self._cursor.go_to(self._placed(target).site)
        if isinstance(target, SourceSite):
            return self._cursor.go_to(target._site)
        return self._cursor.go_to_cycle(operator.index(target))

    @_atomic
    def goto_non_finite(self) -> Stop:
        """Goes to the first instruction of the whole run that makes NaN or inf."""
        launch = self.snapshot.launch
        if launch.options.timing_only:
            raise DebuggerError("a timing-only run computes no values")
        if not (found := first_non_finite(launch)):
            raise DebuggerError("no instruction of this run makes NaN or inf from other values")
        site, maker = found
        return self._cursor.go_to(site, [what_it_makes(maker, launch.index)])

    @_atomic
    def select_core(self, core: int) -> Stop:
        """Looks at another core, at the same moment."""
        cores = self.snapshot.launch.cores
        if not 0 <= core < cores:
            only = "only core 0" if cores == 1 else f"cores 0..{cores - 1}"
            raise DebuggerError(f"there is no core {core}: this run uses {only}")
        return self._cursor.select(core)

    # ---- Looking

    @property
    def registers(self) -> dict[str, int]:
        """The selected core's, as x0 to x31 and by the names that they have at this line."""
        snapshot = self.snapshot
        named = {name: r.register for name, r in snapshot.index.registers_at(snapshot.pc).items()}
        return {name: snapshot.registers[n] for name, n in (named | FIXED_REGISTERS).items()}

    @property
    def pipes(self) -> dict[str, str]:
        """A line on what each pipe of the selected core is doing."""
        return {str(pipe): waits.pipe_status(self.snapshot, pipe) for pipe in self.snapshot.pipes}

    @property
    def frames(self) -> list[Frame]:
        """The macros and calls that led the selected core here, innermost first."""
        return frames_of(self.snapshot)

    def evaluate(self, expression: str) -> Any:
        """A number; for a buffer, a tensor or a slice, an array masked where it is undefined."""
        snapshot = self.snapshot
        parsed = snapshot.expressions.parse(expression)
        if not is_array(parsed):
            return snapshot.expressions.number(parsed, snapshot)
        return snapshot.read(snapshot.expressions.selection(parsed, snapshot)).masked()[()]

    def read_memory(self, address: int, length: int) -> Any:
        """Bytes as the selected core sees them, masked where they are undefined.

        There are fewer than `length` if the memory or tensor ends first.
        """
        address, length = operator.index(address) % 2**64, operator.index(length)
        if length < 0:
            raise DebuggerError(f"the length is {length}, but cannot be negative")
        count = min(length, self.snapshot.extent(address))
        return self.snapshot.read(Selection.row_major("memory", address, U8, [count])).masked()

    @_atomic
    def who(self, element: str, at_end: bool = False) -> SourceSite | None:
        """The instruction that last wrote an element, by now or by the end of the run."""
        snapshot, navigator = self.snapshot, self._cursor.navigator
        selection = snapshot.expressions.selection(snapshot.expressions.parse(element), snapshot)
        if len(selection.span) != selection.element.size:
            index = ", ".join(["0"] * len(selection.axes))
            raise DebuggerError(f"who takes one element, as in {selection.name}[{index}]")
        if at_end and selection.memory != Memory.GM:
            raise DebuggerError(f"{selection.name} is a buffer, and does not outlast its block")
        if at_end:
            navigator.explore(END)
            snapshot = Snapshot(navigator, END, snapshot.core, settled=False)
        site = None if selection.absent().any() else snapshot.last_writer(selection)
        return self._source_site(site) if site else None

    def why(self, pipe: str) -> list[str]:
        """The chain of waits that holds a pipe, as sentences."""
        name = dict(PIPES.synonyms).get(pipe.lower(), pipe.lower())
        if name not in self.pipes:
            raise unknown("pipe", pipe, [], f"core {self.stop.core} has {', '.join(self.pipes)}")
        return list(waits.explain(self.snapshot, Pipe[name.upper()]))

    # ---- Looking ahead, without moving

    @_atomic
    def preview(self) -> list[Touched]:
        """What this core's next vector, copy or cube instruction will read and write."""
        return list(touched_elements(next_data_instruction(self.snapshot)))

    @_atomic
    def fractal_steps(self) -> list[FractalStep]:
        """This core's next mmad, a fractal at a time."""
        return list(Product(next_mmad(self.snapshot)).steps())

    @_atomic
    def save_tile(self, path: PathLike, tile: str = "") -> None:
        """Writes a page that follows a tile, or the next mmad's three, through the memories."""
        snapshot, expressions = self.snapshot, self.snapshot.expressions
        selection = expressions.selection(expressions.parse(tile), snapshot) if tile else None
        with write_whole(path) as file:
            write_tile_page(file, snapshot, selection, tile)

    # ---- The run as a whole

    @property
    def findings(self) -> list[Finding]:
        """Those found so far, in the order of the run. The debugger looks a little ahead."""
        placed = sorted(self._cursor.navigator.findings, key=lambda each: each.dispatch_order)
        return [each.finding for each in placed]

    @property
    def findings_reached(self) -> list[Finding]:
        """Those that some stop has been at or beyond."""
        return [each.finding for each in self._cursor.passed.values()]

    def sites(self, finding: Finding) -> list[SourceSite]:
        """A finding's instructions: for a race, the later access and then the other."""
        placed = self._placed(finding)
        return [self._source_site(site) for site in (placed.site, placed.other) if site]

    @property
    def history_bytes(self) -> int:
        """The memory that checkpoints take now."""
        return self._cursor.navigator.history_bytes

    @property
    def history_mb(self) -> int:
        return self._cursor.navigator.budget >> 20

    @_atomic
    def result(self) -> Result:
        """What `Program.run` gives, without raising for findings. The debugger does not move."""
        navigator = self._cursor.navigator
        navigator.explore(END)
        navigator.full.seek(END)
        result = result_of(navigator.full.machine)
        # Going back would change the machine's own tensors.
        result.outputs.update({name: array.copy() for name, array in result.outputs.items()})
        return result

    def _line_of(self, frame: Frame | None) -> Location | None:
        if frame and frame.pc != self.snapshot.pc:
            raise DebuggerError("that is not a frame of this instruction; `finish` leaves a call")
        return frame.location if frame else None

    def _placed(self, finding: Finding) -> PlacedFinding:
        for placed in (*self._cursor.navigator.findings, *self._cursor.passed.values()):
            if replace(placed.finding, count=finding.count) == finding:
                return placed
        raise DebuggerError("that is not one of this debugger's findings")

    def _source_site(self, site: Site) -> SourceSite:
        index = self._cursor.index
        location, text = (
            index.location(site.pc).outermost,
            format_instruction(index.kernel, site.pc),
        )
        return SourceSite(location.file, location.line, text, site.core, site.block, site)


def _count(count: int) -> int:
    if operator.index(count) < 1:
        raise DebuggerError(f"the count is {count}, but must be at least 1")
    return int(count)
