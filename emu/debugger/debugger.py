"""The debugger's public class."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from ..asm.disassembler import format_instruction
from ..diag.findings import Finding
from ..host.files import PathLike
from ..isa.machine import Memory, Pipe
from ..isa.table.sync import PIPES
from ..launch import Launch, prepare
from ..launch.limits import integer_in
from ..launch.trace import load_trace
from ..program import Program, load_binary
from ..result import Result
from ..run import result_of
from . import waits
from .breakpoints import Breakpoint, break_probes, watch_probe
from .cursor import Cursor, Stop
from .errors import DebuggerError, unknown
from .navigator import Event, Execution
from .scope import parse
from .search import END, START
from .source import FIXED_REGISTERS
from .view import View

HISTORY_MB = 512

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Site:
    """One execution of one instruction. `Debugger.goto` goes to just before it."""

    file: str
    line: int  # in the kernel: that of the outermost macro call
    instruction: str
    core: int
    block: int
    _execution: Execution = field(repr=False)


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
        self._cursor = Cursor(program, integer_in("history_mb", history_mb, 0, 1 << 30) << 20)
        self._last_number = 0

    @classmethod
    def from_trace(cls, path: PathLike, *, history_mb: int = HISTORY_MB) -> Self:
        """Opens a file that `npu-emu run --trace` wrote. Raises LaunchError."""
        launch, cycles = load_trace(path)
        debugger = cls(launch, history_mb=history_mb)
        debugger._cursor.recorded_cycles = cycles
        return debugger

    def __repr__(self) -> str:
        return f"<Debugger at {self.stop.file}:{self.stop.line}, cycle {self.stop.cycle}>"

    @property
    def stop(self) -> Stop:
        return self._cursor.stop

    # ---- Breakpoints

    @property
    def breakpoints(self) -> list[Breakpoint]:
        """The watchpoints too."""
        return list({probe.owner.number: probe.owner for probe in self._cursor.probes}.values())

    def break_at(self, place: int | str, condition: str = "") -> Breakpoint:
        """Stops any core at a LINE, FILE:LINE or LABEL."""
        location, pcs = self._cursor.source.find_code(str(place))
        target = f"{location.file}:{location.line}"
        point = Breakpoint(self._last_number + 1, "breakpoint", target, condition)
        self._cursor.probes += break_probes(point, pcs, self._cursor.view)
        self._last_number += 1
        return point

    def watch(self, target: str, condition: str = "") -> Breakpoint:
        """Stops after a register changes, or after a write to a slice of a buffer or tensor."""
        point = Breakpoint(self._last_number + 1, "watchpoint", target, condition)
        self._cursor.probes.append(watch_probe(point, self._cursor.view))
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
    def next(self, count: int = 1) -> Stop:
        """Like `step`, but a call or a macro counts as one."""
        prints = []
        for _ in range(_count(count)):
            stop = self._cursor.step_over()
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
        return self._cursor.run_to(self._cursor.source.find_code(str(place))[1])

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
    def reverse_continue(self) -> Stop:
        """Goes back to the previous breakpoint, watchpoint or finding, or to the start."""
        return self._cursor.backward()

    def tick(self, cycles: int = 1) -> Stop:
        """Moves by a number of cycles, which may be negative."""
        return self.goto(self.stop.cycle + operator.index(cycles))

    @_atomic
    def goto(self, target: int | Site | Finding) -> Stop:
        """Goes to the start of a cycle, to a site, or to the instruction of one of `findings`."""
        if isinstance(target, Finding):
            return self._cursor.go_to(self._event(target).execution)
        if isinstance(target, Site):
            return self._cursor.go_to(target._execution)
        return self._cursor.go_to_cycle(operator.index(target))

    @_atomic
    def select_core(self, core: int) -> Stop:
        """Looks at another core, at the same moment."""
        cores = self._cursor.view.launch.cores
        if not 0 <= core < cores:
            only = "only core 0" if cores == 1 else f"cores 0..{cores - 1}"
            raise DebuggerError(f"there is no core {core}: this run uses {only}")
        return self._cursor.select(core)

    # ---- Looking

    @property
    def registers(self) -> dict[str, int]:
        """The selected core's, as x0 to x31 and by the names that they have at this line."""
        view = self._cursor.view
        named = {name: r.register for name, r in view.source.registers_at(view.pc).items()}
        return {name: view.registers[number] for name, number in (named | FIXED_REGISTERS).items()}

    @property
    def pipes(self) -> dict[str, str]:
        """A line on what each pipe of the selected core is doing."""
        view = self._cursor.view
        return {str(pipe): waits.pipe_status(view, pipe) for pipe in view.pipes}

    def evaluate(self, expression: str) -> Any:
        """A number; for a buffer, a tensor or a slice, an array masked where it is undefined."""
        view, parsed = self._cursor.view, parse(expression)
        if not view.scope.is_array(parsed):
            return view.scope.number(view.scope.bind(parsed), view)
        contents = view.read(view.scope.selection(parsed, view))
        return np.ma.masked_array(contents.values, contents.undefined)[()]

    @_atomic
    def who(self, element: str, at_end: bool = False) -> Site | None:
        """The instruction that last wrote an element, by now or by the end of the run."""
        cursor, view = self._cursor, self._cursor.view
        selection = view.scope.selection(parse(element), view)
        if len(selection.span) != selection.element.size:
            index = ", ".join("0" * len(selection.axes))
            raise DebuggerError(f"who takes one element, as in {selection.name}[{index}]")
        if at_end and selection.memory != Memory.GM:
            raise DebuggerError(f"{selection.name} is a buffer, and does not outlast its block")
        if at_end:
            cursor.navigator.explore(END)
            view = View(cursor.navigator, cursor.source, END, view.core, settled=False)
        execution = view.last_writer(selection)
        return self._site(execution) if execution else None

    def why(self, pipe: str) -> list[str]:
        """The chain of waits that holds a pipe, as sentences."""
        view = self._cursor.view
        name = dict(PIPES.synonyms).get(pipe.lower(), pipe.lower())
        if name not in self.pipes:
            raise unknown("pipe", pipe, [], f"core {view.core} has {', '.join(self.pipes)}")
        return list(waits.explain(view, Pipe[name.upper()]))

    @property
    def findings(self) -> list[Finding]:
        """Those found so far, in the order of the run. The debugger looks a little ahead."""
        navigator = self._cursor.navigator
        with navigator.interrupts.held():
            events = sorted(navigator.events, key=lambda e: navigator.moment_of(e.execution))
        return [event.finding for event in events]

    def sites(self, finding: Finding) -> list[Site]:
        """A finding's instructions: for a race, the later access and then the other."""
        event = self._event(finding)
        return [self._site(each) for each in (event.execution, event.other) if each]

    @_atomic
    def result(self) -> Result:
        """What `Program.run` gives, without raising for findings. The debugger does not move."""
        timeline = self._cursor.navigator.full
        timeline.seek(END)
        result = result_of(timeline.machine)
        # Going back would change the machine's own tensors.
        result.outputs.update({name: array.copy() for name, array in result.outputs.items()})
        return result

    def _event(self, finding: Finding) -> Event:
        for event in (*self._cursor.navigator.events, *self._cursor.passed.values()):
            if replace(event.finding, count=finding.count) == finding:
                return event
        raise DebuggerError("that is not one of this debugger's findings")

    def _site(self, execution: Execution) -> Site:
        source = self._cursor.source
        file, line, *_ = source.location(execution.pc).outermost
        text = format_instruction(source.kernel, execution.pc)
        return Site(file, line, text, execution.core, execution.block, execution)


def _count(count: int) -> int:
    if operator.index(count) < 1:
        raise DebuggerError(f"the count is {count}, but must be at least 1")
    return int(count)
