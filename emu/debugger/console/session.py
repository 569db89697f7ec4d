"""What the commands share: the debugger, what was last shown, and the output."""

import shutil
import sys
from collections.abc import Callable, Iterable, Sequence

from ...diag.findings import Finding
from ...diag.render import escape_controls, render_findings
from ...diag.terminal import paint, wants_color
from ..arrays import Selection
from ..debugger import Debugger, Snapshot, SourceSite, Stop
from ..errors import DebuggerError
from .display import Strong, stop_lines
from .values import value_lines

PLAIN_WIDTH = 80


class Session:
    """It writes to the terminal. A subclass may override the four members under "Output"."""

    def __init__(self, debugger: Debugger, files_read: Sequence[str]) -> None:
        self.debugger = debugger
        self.files_read = files_read  # which `dump` must not overwrite
        self.has_quit = False
        self.displays: list[str] = []
        self.writer: SourceSite | None = None  # the last answer of `who`
        self.finding: Finding | None = None  # the last that was shown
        self.fractal_step: tuple[object, int] = None, 0  # the mmad last shown, and its step
        self.listed: tuple[str, int] | None = None  # where `list` goes on
        self._first_registers = self.snapshot.registers
        self._registers: dict[int, list[int]] = {}  # by core, at its last stop

    @property
    def snapshot(self) -> Snapshot:
        return self.debugger.snapshot

    def quit(self) -> None:
        self.has_quit = True

    def integer(self, text: str) -> int:
        expressions = self.snapshot.expressions
        return expressions.integer(expressions.parse(text), self.snapshot)

    def selection(self, text: str, raw: bool = False) -> Selection:
        expressions = self.snapshot.expressions
        return expressions.selection(expressions.parse(text), self.snapshot, raw)

    # ---- Output

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns if sys.stdout.isatty() else PLAIN_WIDTH

    @property
    def has_color(self) -> bool:
        return wants_color(sys.stdout)

    def write(self, text: str) -> None:
        """One line or several, whose control characters are meant."""
        print(text)

    def complain(self, message: str) -> None:
        sys.stdout.flush()
        print(f"error: {escape_controls(message)}", file=sys.stderr, flush=True)

    # ---- Showing

    def say(self, line: str) -> None:
        text = escape_controls(line)
        self.write(paint(text, "bold") if isinstance(line, Strong) and self.has_color else text)

    def show(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.say(line)

    def move(self, motion: Callable[[], Stop]) -> None:
        before = self.debugger.stop
        try:
            motion()
        except KeyboardInterrupt:
            self.write("\nInterrupted")
            raise
        finally:
            # An interrupted motion stops somewhere too.
            if self.debugger.stop is not before:
                self.show_stop()

    def show_stop(self) -> None:
        stop, snapshot = self.debugger.stop, self.snapshot
        self.listed = None
        self.show([*stop.prints, *stop.messages])
        if stop.findings:
            self.finding = stop.findings[0]
            sources = snapshot.launch.binary.sources
            self.write(render_findings(stop.findings, sources, self.has_color))
            if len(self.debugger.sites(self.finding)) > 1:
                self.say("`goto other` goes to the other instruction, and `goto finding` back")
        before = self._registers.get(stop.core, self._first_registers)
        self.show(stop_lines(self.debugger, before, self.width))
        self._registers[stop.core] = snapshot.registers
        for text in self.displays:
            try:
                self.show(value_lines(snapshot, text, self.width))
            except DebuggerError as error:
                self.say(f"{text}: {error}")
