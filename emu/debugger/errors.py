"""The one error that the debugger's users see."""

from collections.abc import Iterable

from ..diag.spelling import did_you_mean


class DebuggerError(Exception):
    """A request that cannot be met. The debugger stays where it was."""


def unknown(what: str, word: str, known: Iterable[str], otherwise: str = "") -> DebuggerError:
    """The error for a word that is not known, with the nearest one that is."""
    hint = did_you_mean(word, known) or otherwise
    return DebuggerError(f"there is no {what} '{word}'" + (f"; {hint}" if hint else ""))
