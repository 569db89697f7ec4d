"""Cycles by source line, and the critical path by line, pipe and cause."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..diag.location import Location, Origin
from ..engine.profiler import Cause, Table
from ..isa.instruction import Cost
from ..isa.machine import Pipe
from .causes import BUSY, PIPE_ORDER, STALLED, name_of
from .pipes import Json
from .recording import Recording

# On the critical path, these are the scalar unit's whichever pipe the instruction is for.
SCALAR_CAUSES = [Cause.SCALAR, Cause.ICACHE, Cause.DCACHE]
_FIGURES = ("instructions", "busy_cycles", "stalled_cycles", "critical_cycles")


def line_totals(run: Recording) -> list[Json]:
    """A row for each pipe that a line of the kernel uses, in source order."""
    totals = _totals_by_line(run, lambda location: [location.outermost])
    origins = {at.outermost[:2]: at.origin for at in reversed(run.launch.kernel.locations.values())}
    return [
        row | {"origin": _json(origins.get((row["file"], row["line"])))} for row in _rows(totals)
    ]


def origin_totals(run: Recording) -> list[Json]:
    """The same for the lines that `.loc` names."""
    return _rows(_totals_by_line(run, lambda at: [at.origin] if at.origin else []))


def inserted_totals(run: Recording) -> list[Json]:
    """A row for each instruction that `.sync auto` added and that ran."""
    inserted, rows = run.launch.kernel.inserted, []
    for row, pc in enumerate(run.insns["pc"].tolist()):
        if pc in inserted and run.index.instruction(pc).row.cost is not Cost.BRANCH:
            place = run.place(pc)
            what = {"instruction": run.index.mnemonic(pc), "why": run.index.why_inserted(pc)}
            stall = {
                "stalled_cycles": round(stalled_cycles(run, row)),
                "advice": inserted[pc].advice,
            }
            rows.append({"file": place.file, "line": place.line} | what | stall)
    return rows


def stalled_cycles(run: Recording, row: int) -> float:
    """For which one instruction held its pipe, on each core."""
    insn = run.insns[row]
    cycles = insn["scalar" if insn["pipe"] == Pipe.S else "piped"]
    return float(cycles[STALLED].sum() / run.core_counts[row])


def _json(origin: Origin | None) -> Json | None:
    return asdict(origin) if origin else None


def _rows(totals: dict[tuple[str, int, int], Table]) -> list[Json]:
    return [
        {"file": file, "line": line, "pipe": str(PIPE_ORDER[pipe])}
        | dict(zip(_FIGURES, map(round, sums.tolist()), strict=True))
        for (file, line, pipe), sums in sorted(totals.items())
    ]


def line_costs(run: Recording) -> list[tuple[str, int, int, int, int]]:
    """For the lines inside macros too: the file, the line, and its busy, stalled and critical
    cycles. Pipes work side by side, so a line has those of its busiest and its most stalled."""
    rows = defaultdict(list)
    for (file, line, _), sums in _totals_by_line(run, lambda location: location.chain).items():
        rows[file, line].append(sums)
    costs = []
    for (file, line), pipes in rows.items():
        _, busy, stalled, critical = np.transpose(pipes)
        costs.append((file, line, round(busy.max()), round(stalled.max()), round(critical.sum())))
    return costs


def _totals_by_line(
    run: Recording, places_of: Callable[[Location], Sequence[Location | Origin]]
) -> dict[tuple[str, int, int], Table]:
    """The _FIGURES by file, line and position in PIPE_ORDER. Cycles are means over the cores of
    the kinds that ran the instruction, and the scalar unit's include dispatch."""
    insns, path = run.insns, run.insns["path"]
    scalar_path = path[:, SCALAR_CAUSES].sum(axis=1)

    def figures(cycles: Table, critical: Table) -> Table:
        mean = cycles / run.core_counts[:, None]
        busy, stalled = mean[:, BUSY].sum(axis=1), mean[:, STALLED].sum(axis=1)
        return np.column_stack([insns["count"], busy, stalled, critical])

    is_scalar = insns["pipe"] == Pipe.S
    scalar = figures(insns["scalar"], np.where(is_scalar, path.sum(axis=1), scalar_path))
    piped = figures(insns["piped"], path.sum(axis=1) - scalar_path)
    totals: dict[tuple[str, int, int], Any] = defaultdict(int)
    for row, (pc, pipe) in enumerate(insns[["pc", "pipe"]].tolist()):
        for file, line in {(place.file, place.line) for place in places_of(run.index.location(pc))}:
            totals[file, line, 0] += scalar[row]
            if pipe:
                totals[file, line, PIPE_ORDER.index(pipe)] += piped[row]
    return totals


def critical_path(run: Recording) -> Json:
    """Its cycles add up to `cycles` by pipe, by cause, and with the launch by line."""
    pipes, causes = Counter({"launch": run.launch_cycles}), Counter({"launch": run.launch_cycles})
    lines: Counter[tuple[str, int, str]] = Counter()
    path = run.insns["path"]
    for row, cause in np.argwhere(path).tolist():
        insn, cycles = run.insns[row], int(path[row, cause])
        place, pipe = run.place(insn["pc"]), _owner(int(insn["pipe"]), cause)
        pipes[pipe] += cycles
        causes[name_of(cause)] += cycles
        lines[place.file, place.line, pipe] += cycles
    return {
        "cycles": run.path_cycles,
        "pipes": dict((+pipes).most_common()),
        "causes": dict((+causes).most_common()),
        "lines": [
            {"file": file, "line": line, "pipe": pipe, "cycles": cycles}
            for (file, line, pipe), cycles in lines.most_common()
        ],
    }


def _owner(pipe: int, cause: int) -> str:
    if cause == Cause.SIGNAL:
        return "flags"
    return str(Pipe.S if cause in SCALAR_CAUSES else Pipe(pipe))
