"""Shows findings as a compiler does: the place, the message, the line and a caret."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from .findings import Edit, Finding, Related

_WIDTH = 80
_TAB = 8
_MOST_NOTES = 12
_STYLES = {"error": "1;31", "warning": "1;35", "note": "1;36", "fix": "1;32", "place": "1"}
_WORD = re.compile(r"[\w.]+|.")


def wants_color(stream: IO[Any]) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    try:
        return stream.isatty()
    except (AttributeError, ValueError):
        return False


def render_findings(
    findings: Iterable[Finding], sources: Mapping[str, str], color: bool = False
) -> str:
    """The text has no final newline."""
    renderer = _Renderer(sources, color)
    return "\n".join(line for finding in findings for line in renderer.finding(finding))


def harmless(text: str) -> str:
    """Text from a file, without the characters that could steer a terminal."""
    # In an ASCII locale, a file's name holds the bytes of its other letters as surrogates.
    if text.isprintable() or _as_utf8(text).isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\t\u3000" else _visible(c) for c in text)


def _as_utf8(text: str) -> str:
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        return text


def _visible(character: str) -> str:
    return " " if unicodedata.category(character) == "Zs" else ascii(character)[1:-1]


def _cells(text: str) -> int:
    """The terminal columns that the text takes."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def _excerpt(line: str, start: int, end: int, room: int) -> tuple[str, int, int]:
    """At most `room` columns of a line around `line[start:end]`: the text, and that part's
    first column and width."""
    skipped = max(0, start - 4 * room)
    pieces, used = [], 0
    for character in line[skipped : start + 4 * room].rstrip():
        pieces.append(" " * (_TAB - used % _TAB) if character == "\t" else harmless(character))
        used += _cells(pieces[-1])
    start, end = start - skipped, end - skipped
    widths = [_cells(piece) for piece in pieces]
    first, last = 0, len(pieces)
    if used > room:
        # Keep the start of the line if the marked part still shows, and else some context.
        if sum(widths[: min(end, start + room // 2)]) > room - 3:
            first = max(0, start - room // 6)
        shown, last = 3 * bool(first), first
        limit = room if shown + sum(widths[first:]) <= room else room - 3
        while last < len(pieces) and shown + widths[last] <= limit:
            shown, last = shown + widths[last], last + 1
    before, after = "..." * bool(first), "..." * (last < len(pieces))
    text = before + "".join(pieces[first:last]) + after
    return text, len(before) + sum(widths[first:start]), max(1, sum(widths[start : min(end, last)]))


class _Renderer:
    def __init__(self, sources: Mapping[str, str], color: bool):
        self._sources, self._color = sources, color
        self._lines: dict[str, list[str]] = {}

    def finding(self, finding: Finding) -> Iterator[str]:
        tags = [] if finding.kind == "assembly" else [f"[{finding.kind}]"]
        tags += [f"({finding.count:,} times)"] if finding.count > 1 else []
        yield from self._entry(finding, finding.severity, " ".join([finding.message, *tags]))
        notes = finding.related
        # A runaway macro repeats one note many times.
        distinct = list(dict.fromkeys(notes)) if len(notes) > _MOST_NOTES else notes
        for note in distinct:
            repeats = notes.count(note) if len(distinct) < len(notes) else 1
            yield from self._entry(
                note, "note", note.message + f" ({repeats} times)" * (repeats > 1)
            )
        if finding.fix:
            yield from self._heading("", "fix", finding.fix)
        for edit in finding.edits:
            yield from self._edit(edit, finding.file)

    def _paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color and text else text

    def _heading(self, place: str, label: str, message: str) -> Iterator[str]:
        """Lines of the message after the first are indented. Only advice is wrapped, so that
        editors and grep see each message on one line."""
        lines = [harmless(line) for line in message.split("\n")]
        if label == "fix":
            lines = [
                part
                for line in lines
                for part in textwrap.wrap(
                    line, _WIDTH - 5, break_long_words=False, break_on_hyphens=False
                )
            ] or [""]
        yield f"{self._paint('place', place)}{self._paint(label, label + ':')} {lines[0]}"
        yield from (f"     {line}" for line in lines[1:])

    def _line(self, file: str, number: int) -> str | None:
        if file not in self._lines:
            self._lines[file] = self._sources[file].split("\n") if file in self._sources else []
        lines = self._lines[file]
        return lines[number - 1] if 0 < number <= len(lines) else None

    def _entry(self, entry: Finding | Related, label: str, message: str) -> Iterator[str]:
        parts = [harmless(entry.file), entry.line, entry.line and entry.column]
        place = ":".join(str(part) for part in parts if part) + ": " if entry.file else ""
        yield from self._heading(place, label, message)
        line = self._line(entry.file, entry.line)
        if line is None:
            return
        start = min(max(entry.column - 1, 0), len(line))
        word = _WORD.match(line, start)
        end = start + entry.length if entry.length > 0 or not word else word.end()
        gutter = f"{entry.line:5} | "
        text, column, width = _excerpt(line, start, end, _WIDTH - len(gutter))
        yield (gutter + text).rstrip()
        if entry.column:
            caret = self._paint(label, "^" + "~" * (width - 1))
            yield f"{'| ':>{len(gutter)}}{' ' * column}{caret}"

    def _edit(self, edit: Edit, file: str) -> Iterator[str]:
        if edit.file != file:
            yield f"      in {harmless(edit.file)}:"
        for text in edit.text.split("\n"):
            yield self._paint("fix", f"    + | {harmless(text).expandtabs(_TAB)}")
        if (line := self._line(edit.file, edit.before_line)) is not None:
            gutter = f"{edit.before_line:5} | "
            yield (gutter + _excerpt(line, 0, 0, _WIDTH - len(gutter))[0]).rstrip()
