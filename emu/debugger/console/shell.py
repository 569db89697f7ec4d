"""Carries out lines of input on a debugger."""

import re
import sys
from collections.abc import Sequence

from ...diag.errors import FindingsError
from ..debugger import Debugger
from ..errors import DebuggerError
from .session import Session
from .table import find_command


class Shell(Session):
    def __init__(self, debugger: Debugger, files_read: Sequence[str]) -> None:
        super().__init__(debugger, files_read)
        self.had_mistake = False
        self._repeated = ""

    @property
    def saw_error(self) -> bool:
        """Whether the run has come to a finding that is an error."""
        return any(finding.severity == "error" for finding in self.debugger.findings_reached)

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
                # These two go on from where they were, so their argument is not repeated.
                goes_on = command.name in ("list", "mmad")
                letters = arguments.split()[0] if arguments.startswith("/") else ""
                self._repeated = command.name + letters if goes_on else line
        except DebuggerError as error:
            self._fail(str(error))
        except FindingsError as error:
            self._fail(error.findings[0].message)
        except MemoryError:
            self._fail("not enough memory")
        sys.stdout.flush()

    def repeat(self) -> None:
        self.execute(self._repeated)

    def _fail(self, message: str) -> None:
        self.had_mistake = True
        self.complain(message)
