"""Inlay hints: what `.sync auto` inserted, and each line's cycles in the last run."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lsprotocol import types

from ...analysis.kernel import KernelIndex
from ...asm.disassembler import format_instruction
from .project import Project, Unit
from .runs import Run, run_arguments

_MOST_SHOWN = 2  # of the instructions on one side of a line; the tooltip has more
_MOST_IN_TOOLTIP = 16


def _hint(
    project: Project, unit: Unit, file: str, line: int, label: str, tooltip: str
) -> types.InlayHint:
    """At the end of a line. Padding alone leaves too small a gap after the code."""
    position = project.position(unit, file, line, len(unit.line(file, line)) + 1)
    return types.InlayHint(position, f" {label}", tooltip=tooltip, padding_left=True)


def inserted_hints(
    project: Project, unit: Unit, file: str, lines: range
) -> Iterator[types.InlayHint]:
    for kernel in unit.analysis.binary.kernels if unit.analysis.binary else ():
        index = KernelIndex(kernel)
        for (line, side), pcs in _inserted_by_line(index, file).items():
            if line not in lines:
                continue
            texts = {
                " ".join(format_instruction(kernel, pc).split()): pc
                for pc in pcs[:_MOST_IN_TOOLTIP]
            }
            label = f"{side}: {'; '.join(list(texts)[:_MOST_SHOWN])}"
            if len(texts) > _MOST_SHOWN:
                label += "; ..."
            reasons = (f"{text} {index.why_inserted(pc)}" for text, pc in texts.items())
            tooltip = "\n".join(["Inserted by .sync auto:", *reasons])
            yield _hint(project, unit, file, line, label, tooltip)


def _inserted_by_line(index: KernelIndex, file: str) -> dict[tuple[int, str], list[int]]:
    """By the innermost line in this file, and by where they stand among its own instructions."""
    found = defaultdict(list)
    inserted = index.kernel.inserted
    for line, group in groupby(index.pcs if inserted else (), lambda pc: _line_in(index, pc, file)):
        pcs = list(group)
        own = [pc for pc in pcs if pc not in inserted] or [pcs[-1] + 1]
        for pc in pcs:
            if line and pc in inserted:
                side = "before" if pc < own[0] else "after" if pc > own[-1] else "within"
                found[line, side].append(pc)
    return found


def _line_in(index: KernelIndex, pc: int, file: str) -> int:
    return next((at.line for at in reversed(index.location(pc).chain) if at.file == file), 0)


def cycle_hints(project: Project, unit: Unit, file: str, run: Run) -> Iterator[types.InlayHint]:
    rows_of: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for kernel in unit.analysis.binary.kernels if unit.analysis.binary else ():
        profile = run.profiles.get(kernel.name, {})
        for row in profile.get("lines") or ():
            if row["file"] == file:
                rows_of[row["line"]].append(row)
        if kernel.location.file == file and profile.get("lines"):
            label = f"{profile['cycles']:,} cycles on {profile['chip']}"
            tooltip = f"With {' '.join(run_arguments(unit, kernel))}"
            yield _hint(project, unit, file, kernel.location.line, label, tooltip)
    for line, rows in rows_of.items():
        yield _hint(project, unit, file, line, _cycles_label(rows), "\n".join(map(_row_text, rows)))


def _cycles_label(rows: list[dict[str, Any]]) -> str:
    """Pipes work side by side, so a line has the cycles of its busiest and of its most stalled."""
    busy, stalled = (max(row[key] for row in rows) for key in ("busy_cycles", "stalled_cycles"))
    label = "1 cycle" if busy == 1 else f"{busy:,} cycles"
    return f"{label}, stalled {stalled:,}" if stalled else label


def _row_text(row: dict[str, Any]) -> str:
    return (
        f"{row['pipe']}: {row['instructions']:,} run, {row['busy_cycles']:,} cycles busy, "
        f"{row['stalled_cycles']:,} stalled, {row['critical_cycles']:,} on the critical path"
    )
