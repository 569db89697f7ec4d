"""What a stop shows, and the tables and listings that commands share."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from ...analysis.kernel import KernelIndex
from ...diag import terminal
from ...diag.spelling import counted
from ...isa.machine import Pipe
from .. import waits
from ..debugger import Debugger, Snapshot, Stop
from ..words import instruction_text, register_text

CONTEXT_LINES = 2


class Strong(str):
    """A line that a terminal shows in bold."""


def table(rows: Sequence[Sequence[object]], indent: int = 0) -> list[str]:
    """Left-aligned columns."""
    return terminal.table(rows, "<" * len(rows[0]), indent) if rows else []


def flowed(label: str, items: Iterable[str], width: int) -> Iterator[str]:
    """Items after a label, on as many lines as they need."""
    line = ""
    for item in items:
        if line and len(label) + len(line) + len(item) + 3 > width:
            yield f"{label}{line},"
            label, line = " " * len(label), ""
        line = f"{line}, {item}" if line else item
    if line:
        yield label + line


def clipped(text: str, width: int) -> str:
    if terminal.width_of(text) <= width:
        return text
    text = text[: width - 3]
    while text and terminal.width_of(text) > width - 3:
        text = text[:-1]
    return text + "..."


def listing(index: KernelIndex, file: str, lines: range, stop: Stop, width: int) -> Iterator[str]:
    for number in range(max(lines.start, 1), min(lines.stop, len(index.files.get(file, [])) + 1)):
        is_here = (file, number) == (stop.file, stop.line)
        text = f"{'=>' if is_here else '':2}{number:4}  {index.text(file, number)}".rstrip()
        yield Strong(clipped(text, width)) if is_here else clipped(text, width)


def state_name(stop: Stop) -> str:
    if stop.reason in ("finished", "faulted"):
        return stop.reason
    return "settled" if stop.settled else "in-flight"


def stop_lines(debugger: Debugger, registers_before: Sequence[int], width: int) -> Iterator[str]:
    stop, snapshot = debugger.stop, debugger.snapshot
    if stop.reason == "finished":
        found = len(debugger.findings)
        findings = counted(found, "finding") + " (see `info findings`)" if found else "no findings"
        yield Strong(
            f"{snapshot.launch.kernel.name} finished in {stop.cycle} cycles, with {findings}"
        )
        return
    yield Strong(_heading(stop, snapshot))
    around = range(stop.line - CONTEXT_LINES, stop.line + CONTEXT_LINES + 1)
    yield from listing(snapshot.index, stop.file, around, stop, width)
    if snapshot.state.active:
        yield from _instruction(snapshot, stop)
        yield from _registers(snapshot, registers_before, width)
    yield from pipe_lines(snapshot)


def _heading(stop: Stop, snapshot: Snapshot) -> str:
    core = f"core {stop.core}, " if snapshot.launch.cores > 1 else ""
    block = f"block {stop.block}, " if snapshot.launch.blocks > 1 else ""
    # The library's folder is long, and of no interest.
    file = (
        stop.file if stop.file == snapshot.launch.kernel.location.file else PurePath(stop.file).name
    )
    return f"{file}:{stop.line}, {core}{block}cycle {stop.cycle}, {state_name(stop)}"


def _instruction(snapshot: Snapshot, stop: Stop) -> Iterator[str]:
    """The next instruction, where the source line does not show it."""
    location = snapshot.index.location(snapshot.pc)
    if location.origin:
        yield f"  from     {location.origin}"
    is_shown = (location.file, location.line) == (stop.file, stop.line)
    if is_shown and location.caller:
        outermost_macro = location.chain[1].macro
        yield f"  in       macro {outermost_macro}, from {snapshot.index.line_name(snapshot.pc)}"
    has_others = len(snapshot.index.expansion(snapshot.pc, location)) > 1
    has_text = is_shown and snapshot.index.text(stop.file, stop.line)
    if location.caller or has_others or not has_text:
        yield f"  next     {instruction_text(snapshot.index, snapshot.pc)}"


def _registers(snapshot: Snapshot, before: Sequence[int], width: int) -> Iterator[str]:
    names = snapshot.index.register_names(snapshot.pc)

    def values(numbers: Iterable[int]) -> Iterator[str]:
        return (
            f"{names[n]} = {register_text(snapshot.launch, snapshot.registers[n])}" for n in numbers
        )

    # What a finished macro has left in its own registers is of no interest.
    spent = {
        r.register
        for r in snapshot.launch.kernel.registers
        if names[r.register] == f"x{r.register}"
    }
    changed = [n for n, old in enumerate(before) if old != snapshot.registers[n] and n not in spent]
    yield from flowed("  changed  ", values(changed), width)
    read = [n for n in snapshot.index.registers_read(snapshot.pc) if n not in changed]
    yield from flowed("  reads    ", values(read), width)


def pipe_lines(snapshot: Snapshot) -> Iterator[str]:
    for pipe in snapshot.pipes:
        # The listing shows where a running scalar unit is.
        if pipe != Pipe.S or pipe in snapshot.wait_graph.waits or not snapshot.state.active:
            yield f"  {pipe!s:9}{waits.pipe_status(snapshot, pipe)}"
