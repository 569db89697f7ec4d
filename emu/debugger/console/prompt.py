"""The interactive prompt: history, completion, Enter to repeat and Ctrl-C."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.shortcuts import CompleteStyle

from ..errors import DebuggerError
from .display import state_name
from .info import TOPICS
from .moving import GOTO_WORDS
from .shell import Shell
from .table import COMMANDS, find_command


class Completions(Completer):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor.lstrip()
        word, *arguments = re.split(r"[\s/]", line, maxsplit=1)
        begun = re.split(r"\W", line)[-1] if arguments else word
        for choice in sorted(set(self._choices(word, line) if arguments else COMMANDS)):
            if choice.startswith(begun):
                yield Completion(choice, -len(begun))

    def _choices(self, word: str, line: str) -> Iterable[str]:
        snapshot = self._shell.snapshot
        try:
            kind = "names" if " if " in line else find_command(word).completes
        except DebuggerError:
            return ()
        choices: dict[str, Iterable[str]] = {
            "names": snapshot.expressions.names(),
            "places": snapshot.launch.kernel.labels,
            "pipes": map(str, snapshot.pipes),
            "goto": GOTO_WORDS,
            "topics": TOPICS,
            "commands": COMMANDS,
        }
        return choices.get(kind, ())


class _History(FileHistory):
    """A full disk is no reason to stop debugging."""

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            super().store_string(string)


def _history() -> History:
    try:
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "npu-emu"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "history").touch()
    except (OSError, RuntimeError):
        return InMemoryHistory()
    return _History(folder / "history")


def converse(shell: Shell) -> None:
    """Reads and runs commands until `quit` or Ctrl-D."""
    session: PromptSession[str] = PromptSession(
        history=_history(),
        completer=Completions(shell),
        complete_style=CompleteStyle.READLINE_LIKE,
        complete_while_typing=False,
    )
    while not shell.has_quit:
        try:
            text = session.prompt([("bold", f"({state_name(shell.debugger.stop)}) ")])
            if not text.strip():
                shell.repeat()
            for line in text.splitlines():
                shell.execute(line)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
