"""The frames that the client is shown, and the steps that move by their lines.

At a macro's first instruction the user stands on the macro's call, and the frames inside it are
hidden. A step into the macro shows one of them, and runs nothing.
"""

from collections.abc import Callable

from ...debugger.debugger import Debugger, Frame, Stop
from ...diag.location import Location
from .code import code_reference
from .sources import Sources
from .wire import Json


class Stack:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._entered: dict[int, int] = {}  # by core, the hidden frames that it has stepped into
        self._back_within: Location | None = None  # the macro call that a step back started in

    def arrive(self) -> None:
        """After a motion. A step back to a macro's first line stays inside the macro."""
        self._entered.clear()
        if call := self._back_within:
            self._enter_until(lambda frame: frame.location.caller == call)
        self._back_within = None

    def enter_lines(self, places: list[str]) -> None:
        """Shows the frame at one of these FILE:LINEs, for a breakpoint on a macro's first line."""
        if places:
            self._enter_until(lambda frame: f"{frame.file}:{frame.line}" in places)

    def _hidden(self, frames: list[Frame]) -> int:
        snapshot = self._debugger.snapshot
        statement = snapshot.index.statement(snapshot.pc)
        unentered = [frame.location for frame in frames].index(statement)
        return max(0, unentered - self._entered.get(snapshot.core, 0))

    def frames(self) -> list[Frame]:
        """Those of the selected core, innermost first."""
        frames = self._debugger.frames
        return frames[self._hidden(frames) :]

    def described(self, sources: Sources) -> list[tuple[int, Json]]:
        """Each with its pc. Where a `.loc` gives an origin, that follows as a frame of its own."""
        index, described = self._debugger.snapshot.index, []
        for frame in self.frames():
            name = f"macro {frame.name}" if frame.is_macro else frame.name
            places = [(name, frame.file, frame.line, 1)]
            if not frame.is_macro and (origin := index.location(frame.pc).origin):
                places.append((f"origin of {name}", origin.file, origin.line, origin.column or 1))
            for title, file, line, column in places:
                where = {"source": sources.source(file), **sources.position(line, column)}
                code = {"instructionPointerReference": code_reference(frame.pc)}
                described.append((frame.pc, {"name": title, **where, **code}))
        return described

    def _enter(self) -> bool:
        """Shows one more frame, if there is a hidden one."""
        if not self._hidden(self._debugger.frames):
            return False
        core = self._debugger.stop.core
        self._entered[core] = self._entered.get(core, 0) + 1
        return True

    def _enter_until(self, is_shown: Callable[[Frame], bool]) -> None:
        """Makes such a frame the innermost, if one is hidden."""
        frames = self._debugger.frames
        if any(map(is_shown, frames[: self._hidden(frames)])):
            while not is_shown(self.frames()[0]):
                self._enter()

    # ---- Motions

    def step_in(self) -> Stop:
        debugger, snapshot = self._debugger, self._debugger.snapshot
        if self._enter():
            return debugger.stop
        if snapshot.index.mnemonic(snapshot.pc) == "call":
            return debugger.step()
        return self.step_over()

    def step_over(self) -> Stop:
        return self._debugger.next(frame=self.frames()[0])

    def step_back(self) -> Stop:
        frame = self.frames()[0]
        self._back_within = frame.location.caller
        return self._debugger.reverse_next(frame=frame)

    def step_out(self) -> Stop:
        innermost, *callers = self.frames()
        if innermost.is_macro:
            return self._debugger.next(frame=callers[0])
        return self._debugger.finish() if callers else self._debugger.resume()
