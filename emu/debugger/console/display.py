"""What a stop shows, and the tables and listings that commands share."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from ...asm.disassembler import format_instruction
from ...diag.spelling import counted
from ...isa.machine import Pipe
from .. import waits
from ..cursor import Cursor, Stop
from ..source import SourceMap, callers_of
from ..view import View
from ..words import register_text

CONTEXT_LINES = 2


class Strong(str):
    """A line that a terminal shows in bold."""


def table(rows: Sequence[Sequence[object]], indent: str = "") -> Iterator[str]:
    """Left-aligned columns."""
    texts = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        yield (indent + "  ".join(map(str.ljust, row, widths))).rstrip()


def flowed(label: str, items: Iterable[str], width: int) -> Iterator[str]:
    """Items after a label, on as many lines as they need."""
    line = ""
    for item in items:
        if line and len(label) + len(line) + len(item) + 3 > width:
            yield f"{label}{line},"
            label, line = " " * len(label), ""
        line += ", " * bool(line) + item
    if line:
        yield label + line


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def listing(source: SourceMap, file: str, lines: range, stop: Stop, width: int) -> Iterator[str]:
    for number in range(max(lines.start, 1), min(lines.stop, len(source.files.get(file, [])) + 1)):
        is_here = (file, number) == (stop.file, stop.line)
        text = f"{'=>' if is_here else '':2}{number:4}  {source.text(file, number)}".rstrip()
        yield Strong(clipped(text, width)) if is_here else clipped(text, width)


def state_name(stop: Stop) -> str:
    if stop.reason in ("finished", "faulted"):
        return stop.reason
    return "settled" if stop.settled else "in-flight"


def stop_lines(cursor: Cursor, registers_before: Sequence[int], width: int) -> Iterator[str]:
    stop, view = cursor.stop, cursor.view
    if stop.reason == "finished":
        found = len(cursor.navigator.events)
        findings = counted(found, "finding") + " (see `info findings`)" if found else "no findings"
        yield Strong(f"{view.launch.kernel.name} finished in {stop.cycle} cycles, with {findings}")
        return
    yield Strong(_heading(stop, view))
    around = range(stop.line - CONTEXT_LINES, stop.line + CONTEXT_LINES + 1)
    yield from listing(cursor.source, stop.file, around, stop, width)
    if view.state.active:
        yield from _instruction(view, stop)
        yield from _registers(view, registers_before, width)
    yield from pipe_lines(view)


def _heading(stop: Stop, view: View) -> str:
    core = f"core {stop.core}, " * (view.launch.cores > 1)
    block = f"block {stop.block}, " * (view.launch.blocks > 1)
    # The library's folder is long, and of no interest.
    file = stop.file if stop.file == view.launch.kernel.location.file else PurePath(stop.file).name
    return f"{file}:{stop.line}, {core}{block}cycle {stop.cycle}, {state_name(stop)}"


def _instruction(view: View, stop: Stop) -> Iterator[str]:
    """The next instruction, where the source line does not show it."""
    location = view.source.location(view.pc)
    is_shown = (location.file, location.line) == (stop.file, stop.line)
    if is_shown and location.caller:
        calls = callers_of(location)
        yield f"  in       macro {calls[-2].macro}, from {view.source.line_name(view.pc)}"
    if not is_shown or location.caller or not view.source.text(stop.file, stop.line):
        yield f"  next     {format_instruction(view.launch.kernel, view.pc)}"


def _registers(view: View, before: Sequence[int], width: int) -> Iterator[str]:
    names = view.source.register_names(view.pc)

    def values(numbers: Iterable[int]) -> Iterator[str]:
        return (f"{names[n]} = {register_text(view.launch, view.registers[n])}" for n in numbers)

    # What a finished macro has left in its own registers is of no interest.
    spent = {
        r.register for r in view.launch.kernel.registers if names[r.register] == f"x{r.register}"
    }
    changed = [n for n, old in enumerate(before) if old != view.registers[n] and n not in spent]
    yield from flowed("  changed  ", values(changed), width)
    read = [n for n in view.source.registers_read(view.pc) if n not in changed]
    yield from flowed("  reads    ", values(read), width)


def pipe_lines(view: View) -> Iterator[str]:
    for pipe in view.pipes:
        # The listing shows where a running scalar unit is.
        if pipe != Pipe.S or waits.is_waiting(view, pipe) or not view.state.active:
            yield f"  {pipe!s:9}{waits.pipe_status(view, pipe)}"
