"""Shows findings as a compiler does: the place, the message, the line and a caret."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from .findings import Edit, Finding, Related
from .terminal import paint, width_of

_WIDTH = 80
_TAB = 8
_MOST_NOTES = 12
_STYLES = {
    "error": "bold red",
    "warning": "bold magenta",
    "note": "bold cyan",
    "fix": "bold green",
    "place": "bold",
}
_WORD = re.compile(r"[\w.]+|.")
_MOST_OF_A_KIND = 10
_CUT = "..."


def render_findings(
    findings: Iterable[Finding], sources: Mapping[str, str], color: bool = False
) -> str:
    """Only the first few of each kind of check are shown. The text has no final newline."""
    renderer = _Renderer(sources, color)
    lines: list[str] = []
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= _MOST_OF_A_KIND or finding.kind == "assembly":
            lines += renderer.finding(finding)
    for kind, count in counts.items():
        if count > _MOST_OF_A_KIND and kind != "assembly":
            lines.append(f"... and {count - _MOST_OF_A_KIND:,} more [{kind}]; --json has them all")
    return "\n".join(lines)


def escape_controls(text: str) -> str:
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


def _excerpt(line: str, start: int, end: int, room: int) -> tuple[str, int, int]:
    """At most `room` columns of a line around `line[start:end]`: the text, and that part's
    first column and width."""
    skipped = max(0, start - 4 * room)
    pieces, widths, used = [], [], 0
    for character in line[skipped : start + 4 * room].rstrip():
        piece = " " * (_TAB - used % _TAB) if character == "\t" else escape_controls(character)
        pieces.append(piece)
        widths.append(width_of(piece))
        used += widths[-1]
    start, end = start - skipped, end - skipped
    first, last = 0, len(pieces)
    # The start of the line is kept if the marked part still shows. Else some context is kept.
    if used > room and sum(widths[: min(end, start + room // 2)]) > room - len(_CUT):
        first = max(0, start - room // 6)
    before, after = _CUT if first else "", ""
    while len(before) + sum(widths[first:last]) + len(after) > room:
        last, after = last - 1, _CUT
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
            message = f"{note.message} ({repeats} times)" if repeats > 1 else note.message
            yield from self._entry(note, "note", message)
        if finding.fix:
            yield from self._heading("", "fix", finding.fix)
        for edit in finding.edits:
            yield from self._edit(edit, finding.file)

    def _paint(self, style: str, text: str) -> str:
        return paint(text, _STYLES[style]) if self._color and text else text

    def _heading(self, place: str, label: str, message: str) -> Iterator[str]:
        """Lines of the message after the first are indented. Only advice is wrapped, so that
        editors and grep see each message on one line."""
        lines = [escape_controls(line) for line in message.split("\n")]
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
        parts = [escape_controls(entry.file), entry.line, entry.line and entry.column]
        place = ":".join(str(part) for part in parts if part) + ": " if entry.file else ""
        yield from self._heading(place, label, message)
        yield from self._source(entry, label)
        if entry.origin:
            place = escape_controls(str(entry.origin))
            yield from self._heading(f"{place}: ", "note", "that line was generated from here")

    def _source(self, entry: Finding | Related, label: str) -> Iterator[str]:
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
            yield f"      in {escape_controls(edit.file)}:"
        for text in edit.text.split("\n"):
            yield self._paint("fix", f"    + | {escape_controls(text).expandtabs(_TAB)}")
        if (line := self._line(edit.file, edit.before_line)) is not None:
            gutter = f"{edit.before_line:5} | "
            yield (gutter + _excerpt(line, 0, 0, _WIDTH - len(gutter))[0]).rstrip()
