"""Edits source text by line, and keeps all else as it was: line ends, comments and indents."""

import difflib
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..analysis.sync.edits import Addition

_LINE = re.compile(r"([^\r\n]*)(\r{0,2}\n|\r|\Z)")
_COMMENT = re.compile(r"[;#].*")  # a line that only synchronises has no string


class Deletion(NamedTuple):
    """Of one statement."""

    line: int
    column: int
    last_line: int


def split_lines(text: str) -> list[tuple[str, str]]:
    """Each line and its end, numbered as the assembler does."""
    return [(line, end) for line, end in _LINE.findall(text) if line or end]


def edited(text: str, additions: Iterable[Addition], deletions: Iterable[Deletion]) -> str:
    lines = split_lines(text)
    new = [[line] for line, _ in lines]
    for first, column, last in set(deletions):
        for number in range(first, last + 1):
            new[number - 1] = _remains(lines[number - 1][0], column - 1 if number == first else 0)
    for place, added in sorted(additions, key=lambda each: -each.place.label_ends):
        own, indented = new[place.before_line - 1], [place.indent + line for line in added]
        if place.label_ends:
            label, statement = own[0][: place.label_ends], own[0][place.label_ends :]
            own[:1] = [label.rstrip(), *indented, place.indent + statement]
        else:
            own[:0] = indented
    usual = lines[0][1] or "\n"
    return "".join(
        (end or usual).join(parts) + end
        for parts, (_, end) in zip(new, lines, strict=True)
        if parts
    )


def _remains(line: str, start: int) -> list[str]:
    """Its label and its comment."""
    comment = _COMMENT.search(line, start)
    left = line[:start] + comment[0] if comment else line[:start].rstrip()
    return [left] if left.strip() else []


def unified_diff(old: str, new: str, name: str) -> str:
    before, after = ([line + end for line, end in split_lines(text)] for text in (old, new))
    return "".join(
        line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(before, after, name, name)
    )
