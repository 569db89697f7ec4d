"""Carries out lines of input on a debugger, and shows what comes of them."""

import re
import shutil
import sys
from collections.abc import Callable, Iterable

from ...diag.errors import FindingsError
from ...diag.findings import Finding
from ...diag.render import escape_controls, render_findings
from ...diag.terminal import wants_color
from ..cursor import Stop
from ..debugger import Debugger, Site
from ..errors import DebuggerError
from ..scope import parse
from ..view import View
from .display import Strong, stop_lines
from .looking import value_lines
from .table import find_command

PLAIN_WIDTH = 80


class Shell:
    def __init__(self, debugger: Debugger, file: str) -> None:
        self.file = file  # the one that was opened
        self.debugger, self.cursor = debugger, debugger._cursor
        self.has_quit = self.had_mistake = False
        self.displays: list[str] = []
        self.writer: Site | None = None  # the last answer of `who`
        self.finding: Finding | None = None  # the last that was shown
        self.listed: tuple[str, int] | None = None  # where `list` goes on
        self._repeated = ""
        self._first_registers = self.view.registers
        self._registers: dict[int, list[int]] = {}  # by core, at its last stop

    @property
    def view(self) -> View:
        return self.cursor.view

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns if sys.stdout.isatty() else PLAIN_WIDTH

    @property
    def saw_error(self) -> bool:
        """Whether the run has come to a finding that is an error."""
        return any(event.finding.severity == "error" for event in self.cursor.passed.values())

    # ---- Input

    def execute(self, line: str) -> None:
        """Runs one command. A mistake is reported in one line, and noted."""
        line = re.sub(r"^\s*[#;].*|\s#\s.*", "", line).strip()
        if not line:
            return
        self._repeated = ""
        word, arguments = re.split(r"(?=/)|\s+|$", line, maxsplit=1)
        try:
            command = find_command(word or line)
            command.check(arguments)
            command.run(self, arguments)
            if command.repeats:
                self._repeated = command.name if command.name == "list" else line
        except DebuggerError as error:
            self._complain(str(error))
        except FindingsError as error:
            self._complain(error.findings[0].message)
        except MemoryError:
            self._complain("not enough memory")
        sys.stdout.flush()

    def repeat(self) -> None:
        self.execute(self._repeated)

    def quit(self) -> None:
        self.has_quit = True

    def integer(self, text: str) -> int:
        scope = self.view.scope
        return scope.integer(scope.bind(parse(text)), self.view)

    # ---- Output

    def say(self, line: str) -> None:
        is_bold = isinstance(line, Strong) and wants_color(sys.stdout)
        print(f"\x1b[1m{escape_controls(line)}\x1b[0m" if is_bold else escape_controls(line))

    def show(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.say(line)

    def _complain(self, message: str) -> None:
        self.had_mistake = True
        sys.stdout.flush()
        print(f"error: {escape_controls(message)}", file=sys.stderr, flush=True)

    def move(self, motion: Callable[[], Stop]) -> None:
        before = self.debugger.stop
        try:
            motion()
        except KeyboardInterrupt:
            print("\nInterrupted")
            raise
        finally:
            # An interrupted motion stops somewhere too.
            if self.debugger.stop is not before:
                self.show_stop()

    def show_stop(self) -> None:
        stop, view = self.debugger.stop, self.view
        self.listed = None
        self.show([*stop.prints, *stop.messages])
        if stop.findings:
            self.finding = stop.findings[0]
            sources = view.launch.binary.sources
            print(render_findings(stop.findings, sources, wants_color(sys.stdout)))
            if len(self.debugger.sites(self.finding)) > 1:
                self.say("`goto other` goes to the other instruction, and `goto finding` back")
        before = self._registers.get(stop.core, self._first_registers)
        self.show(stop_lines(self.cursor, before, self.width))
        self._registers[stop.core] = view.registers
        for text in self.displays:
            try:
                self.show(value_lines(self, text))
            except DebuggerError as error:
                self.say(f"{text}: {error}")
