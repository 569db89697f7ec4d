"""Answers the client's requests. A request that moves leaves its motion for the server to run."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ...debugger.debugger import Debugger, Snapshot, Stop
from ...debugger.errors import DebuggerError
from ...debugger.expressions import is_array
from ...diag.errors import FindingsError
from ...diag.render import render_findings
from . import code
from .breakpoints import Breakpoints, data_id
from .console import Console
from .sources import Sources
from .stack import Stack
from .stops import EXCEPTION_FILTERS, Stops, thread_id
from .variables import Page, Variables
from .wire import Arguments, Json, RequestError, Wire


class Opened(NamedTuple):
    debugger: Debugger
    files_read: Sequence[str]
    notes: Sequence[str]  # for the user


Opener = Callable[[list[str]], Opened]  # it takes FILE and the other arguments of `npu-emu run`
Handler = Callable[[Arguments], Json | None]

_SUPPORTED = (
    "ConfigurationDoneRequest ConditionalBreakpoints FunctionBreakpoints DataBreakpoints "
    "InstructionBreakpoints StepBack SteppingGranularity EvaluateForHovers ExceptionInfoRequest "
    "ReadMemoryRequest DisassembleRequest CompletionsRequest ValueFormattingOptions"
)


class Motion(NamedTuple):
    """A "run" may be interrupted and taken up again. After a "jump" the session never ends."""

    kind: Literal["run", "reverse", "step", "jump", "pause"]
    move: Callable[[], Stop]


class _Target(NamedTuple):
    debugger: Debugger
    sources: Sources
    stack: Stack
    console: Console


class Adapter:
    def __init__(self, wire: Wire, opener: Opener) -> None:
        self.motion: Motion | None = None  # what to do once the request has been answered
        self.is_done = False
        self._wire, self._opener = wire, opener
        self._launched: _Target | None = None
        self._breakpoints = Breakpoints()
        self._stops = Stops(wire, self._breakpoints)
        self._variables = Variables()
        self._frames: list[tuple[int, int]] = []  # the core and the pc; an id is a position + 1
        self._origin = (1, 1)  # the client's first line and column
        self._is_configured = self._stops_on_entry = self._is_debugging = False
        self.handlers: dict[str, Handler] = {
            "initialize": self._initialize,
            "launch": self._launch,
            "configurationDone": self._configuration_done,
            "disconnect": self._disconnect,
            "setBreakpoints": self._breakpoints.set_lines,
            "setFunctionBreakpoints": self._breakpoints.set_labels,
            "setInstructionBreakpoints": self._breakpoints.set_instructions,
            "setDataBreakpoints": self._breakpoints.set_data,
            "dataBreakpointInfo": self._data_breakpoint_info,
            "setExceptionBreakpoints": self._set_exception_breakpoints,
            "continue": self._continue,
            "reverseContinue": self._reverse_continue,
            "next": partial(self._step, Stack.step_over, Debugger.step),
            "stepIn": partial(self._step, Stack.step_in, Debugger.step),
            "stepOut": partial(self._step, Stack.step_out, None),
            "stepBack": partial(self._step, Stack.step_back, Debugger.reverse_step),
            "pause": self._pause,
            "threads": self._threads,
            "stackTrace": self._stack_trace,
            "scopes": self._scopes,
            "variables": self._children,
            "evaluate": self._evaluate,
            "completions": lambda _: {"targets": self._target.console.completions()},
            "exceptionInfo": lambda _: self._stops.exception_info(),
            "source": self._source,
            "readMemory": lambda arguments: code.read_memory(self._target.debugger, arguments),
            "disassemble": lambda arguments: code.disassemble(*self._target[:2], arguments),
        }

    @property
    def debugger(self) -> Debugger | None:
        return self._launched.debugger if self._launched else None

    @property
    def _target(self) -> _Target:
        if self._launched is None:
            raise RequestError("no kernel has been launched")
        return self._launched

    # ---- The session

    def _initialize(self, arguments: Arguments) -> Json:
        if arguments.get("pathFormat", "path") != "path":
            raise RequestError("the only pathFormat is 'path'")
        line, column = (
            int(arguments.get(f"{what}StartAt1", True)) for what in ("lines", "columns")
        )
        self._origin = line, column
        supported: Json = {f"supports{feature}": True for feature in _SUPPORTED.split()}
        return supported | {"exceptionBreakpointFilters": EXCEPTION_FILTERS}

    def _launch(self, arguments: Arguments) -> None:
        if self._launched:
            raise RequestError("a kernel has been launched already")
        words = [arguments.need("program", str), *arguments.strings("args")]
        self._stops_on_entry = arguments.get("stopOnEntry", False)
        self._is_debugging = not arguments.get("noDebug", False)
        folder = arguments.get("cwd", "") or "."
        try:
            os.chdir(folder)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise RequestError(f"cannot work in the folder {folder}: {reason}") from None
        try:
            debugger, files_read, notes = self._opener(words)
        except FindingsError as error:
            self._wire.output(render_findings(error.findings, error.sources), "stderr")
            raise
        for note in notes:
            self._wire.output(note)
        sources = Sources(debugger.snapshot.index, *self._origin)
        self._launched = _Target(debugger, sources, Stack(debugger), Console(debugger, files_read))
        if self._is_debugging:
            for described in self._breakpoints.attach(debugger, sources):
                self._wire.event("breakpoint", reason="changed", breakpoint=described)
        self._start_if_ready()

    def _configuration_done(self, _: Arguments) -> None:
        if not self._is_configured:
            self._is_configured = True
            self._start_if_ready()

    def _start_if_ready(self) -> None:
        if not (self._launched and self._is_configured):
            return
        debugger = self._launched.debugger
        if self._stops_on_entry and self._is_debugging:
            self.motion = Motion("jump", debugger.restart)
        else:
            self.motion = Motion("run", debugger.run)

    def _disconnect(self, _: Arguments) -> None:
        self.is_done, self.motion = True, None

    def _source(self, arguments: Arguments) -> Json:
        reference = arguments.object("source").get("sourceReference", 0)
        text = self._target.sources.text(reference or arguments.need("sourceReference", int))
        return {"content": text}

    # ---- Breakpoints

    def _set_exception_breakpoints(self, arguments: Arguments) -> None:
        self._stops.severities = set(arguments.strings("filters"))

    def _data_breakpoint_info(self, arguments: Arguments) -> Json:
        name, core = arguments.need("name", str), self._target.debugger.stop.core
        try:
            if reference := arguments.get("variablesReference", 0):
                core, _, watchable, _ = self._variables.container(reference)
                if watchable is None:
                    raise DebuggerError("only registers, buffers and tensors can be watched")
                name = watchable(name)
            expressions = self._select(core).expressions
            if not (expressions.register(name) or is_array(expressions.parse(name))):
                raise DebuggerError("only registers, buffers and tensors can be watched")
        except DebuggerError as error:
            return {"dataId": None, "description": str(error)}
        return {"dataId": data_id(core, name), "description": name, "accessTypes": ["write"]}

    # ---- Moving

    def _continue(self, _: Arguments) -> Json:
        self.motion = Motion("run", self._target.debugger.resume)
        return {"allThreadsContinued": True}

    def _reverse_continue(self, _: Arguments) -> None:
        self.motion = Motion("reverse", self._target.debugger.reverse_continue)

    def _step(
        self,
        by_line: Callable[[Stack], Stop],
        by_instruction: Callable[[Debugger], Stop] | None,
        arguments: Arguments,
    ) -> None:
        debugger, _, stack, _ = self._target
        self._select_thread(arguments)
        if by_instruction and arguments.get("granularity", "") == "instruction":
            self.motion = Motion("step", partial(by_instruction, debugger))
        else:
            self.motion = Motion("step", partial(by_line, stack))

    def _pause(self, _: Arguments) -> None:
        """The server has interrupted the motion under way, if there was one."""
        if self.motion:
            debugger = self._target.debugger
            self.motion = Motion("pause", lambda: debugger.stop)

    def finish_motion(self, motion: Motion, before: Stop, was_interrupted: bool) -> None:
        """Tells the client of the new stop, or sets `motion` again if the run should go on."""
        debugger, _, stack, _ = self._target
        stop = debugger.stop
        has_moved = stop is not before
        self._variables, self._frames = Variables(), []
        if has_moved:
            stack.arrive()
            self._stops.print(debugger, stop)
        if was_interrupted and (not has_moved or stop.reason in ("start", "interrupt")):
            goes_on = motion.kind == "run" and stop.reason == "interrupt"
            self.motion = Motion("run", debugger.resume) if goes_on else motion
            return
        self.motion = None
        shows_finding = self._is_debugging and self._stops.stopping_findings(stop)
        if not has_moved:
            self._stops.announce_unmoved(stop, "pause" if motion.kind == "pause" else "step")
        elif stop.reason in ("finished", "faulted") and motion.kind != "jump":
            # A step or a finding stops at the end once, so that the user can look and go back.
            if (shows_finding or motion.kind == "step") and before.reason != stop.reason:
                self._stops.announce(stop, [])
            else:
                self._stops.announce_end(debugger)
        elif stop.reason == "finding" and not shows_finding and motion.kind == "run":
            self.motion = Motion("run", debugger.resume)
        elif stop.reason == "finding" and not shows_finding and motion.kind == "reverse":
            self.motion = motion
        else:
            hit = self._stops.newly_hit()
            stack.enter_lines([each.point.target for each in hit if each.point])
            self._stops.announce(stop, hit)

    # ---- Looking

    def _select(self, core: int) -> Snapshot:
        debugger = self._target.debugger
        if core != debugger.stop.core:
            debugger.select_core(core)
        return debugger.snapshot

    def _select_thread(self, arguments: Arguments) -> Snapshot:
        return self._select(arguments.need("threadId", int) - thread_id(0))

    def _select_frame(self, frame_id: int) -> tuple[Snapshot, int]:
        """The state of the frame's core, and the frame's pc."""
        if not 0 < frame_id <= len(self._frames):
            raise RequestError(f"there is no frame {frame_id} at this stop")
        core, pc = self._frames[frame_id - 1]
        return self._select(core), pc

    def _threads(self, _: Arguments) -> Json:
        if self._launched is None:
            return {"threads": []}
        threads = []
        for number, core in enumerate(self._launched.debugger.snapshot.all_cores()):
            work = f"block {core.block}" if core.active else "idle"
            name = f"core {number} ({core.kind}): {work}"
            threads.append({"id": thread_id(number), "name": name})
        return {"threads": threads}

    def _stack_trace(self, arguments: Arguments) -> Json:
        _, sources, stack, _ = self._target
        core, frames = self._select_thread(arguments).core, stack.described(sources)
        wanted = frames[arguments.get("startFrame", 0) :][: arguments.get("levels", 0) or None]
        first_id = len(self._frames) + 1
        self._frames += [(core, pc) for pc, _ in wanted]
        described = [frame | {"id": number} for number, (_, frame) in enumerate(wanted, first_id)]
        return {"stackFrames": described, "totalFrames": len(frames)}

    def _scopes(self, arguments: Arguments) -> Json:
        snapshot, pc = self._select_frame(arguments.need("frameId", int))
        return {"scopes": self._variables.scopes(snapshot, pc)}

    def _children(self, arguments: Arguments) -> Json:
        container = self._variables.container(arguments.need("variablesReference", int))
        page = Page(arguments.get("start", 0), arguments.get("count", 0), _wants_hex(arguments))
        if arguments.get("filter", "") == ("named" if container.is_indexed else "indexed"):
            return {"variables": []}
        return {"variables": list(container.children(self._select(container.core), page))}

    def _evaluate(self, arguments: Arguments) -> Json:
        debugger, _, _, console = self._target
        text, frame_id = arguments.need("expression", str), arguments.get("frameId", 0)
        snapshot, pc = debugger.snapshot, debugger.snapshot.pc
        if frame_id:
            snapshot, pc = self._select_frame(frame_id)
        if arguments.get("context", "") == "repl" and console.is_command(text):
            said, move = console.run(text)
            if move:
                self.motion = Motion("jump", move)
            if console.has_quit:
                self._wire.event("terminated")
            return {"result": said, "variablesReference": 0}
        variable = self._variables.evaluate(snapshot, pc, text, _wants_hex(arguments))
        kept = ("type", "variablesReference", "indexedVariables", "memoryReference")
        return {"result": variable["value"], **{k: v for k, v in variable.items() if k in kept}}


def _wants_hex(arguments: Arguments) -> bool:
    return arguments.object("format").get("hex", False)
