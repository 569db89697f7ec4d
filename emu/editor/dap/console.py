"""The debug console, which takes the command line's commands as well as expressions."""

import re
from collections.abc import Callable, Sequence

from ...debugger.console.shell import Shell
from ...debugger.console.table import COMMANDS, find_command
from ...debugger.debugger import Debugger, Stop
from ...debugger.errors import DebuggerError
from .wire import Json, RequestError


class Console(Shell):
    """Collects a command's output. It leaves a motion to the adapter, which tells the client."""

    def __init__(self, debugger: Debugger, files_read: Sequence[str]) -> None:
        super().__init__(debugger, files_read)
        self._lines: list[str] = []
        self._motion: Callable[[], Stop] | None = None

    @property
    def width(self) -> int:
        return 100

    @property
    def has_color(self) -> bool:
        return False

    def write(self, text: str) -> None:
        self._lines.append(text)

    def complain(self, message: str) -> None:
        raise RequestError(message)

    def move(self, motion: Callable[[], Stop]) -> None:
        self._motion = motion

    def run(self, line: str) -> tuple[str, Callable[[], Stop] | None]:
        """What a command says, and the motion that it asks for."""
        self._lines, self._motion = [], None
        self.execute(line)
        return "\n".join(self._lines), self._motion

    def is_command(self, line: str) -> bool:
        """An expression comes before an abbreviation: with a dim `n`, that is not `next`."""
        word = re.split(r"[\s/]", line.strip(), maxsplit=1)[0]
        if len(word) > 1 and word in COMMANDS:
            return True
        return _succeeds(find_command, word) and not _succeeds(
            self.snapshot.expressions.parse, line
        )

    def completions(self) -> list[Json]:
        commands = [{"label": name, "type": "keyword"} for name in COMMANDS]
        names = sorted(set(self.snapshot.expressions.names()))
        return commands + [{"label": name, "type": "variable"} for name in names]


def _succeeds(function: Callable[[str], object], text: str) -> bool:
    try:
        function(text)
    except DebuggerError:
        return False
    return True
