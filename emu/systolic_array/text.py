"""The figures of each way to compute a product, and the table that compares them."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from ..diag.render import escape_controls
from ..diag.terminal import table
from ..isa.chip import Chip
from .counts import DATAFLOWS, FRACTAL, Counts, Problem, cube_counts

Figures = dict[str, Any]
WIDTH = 80
_ROWS = {
    "folds": "folds",
    "cycles": "cycles",
    "drain_cycles": "+ drain",
    "total_cycles": "= total",
    "total_utilisation": "utilisation",
    "a_reads": "reads of A",
    "b_reads": "reads of B",
    "c_writes": "writes of C",
}


def figures(problem: Problem, counts: Counts, multipliers: float) -> Figures:
    total, multiply_adds = counts.cycles + counts.drain_cycles, problem.m * problem.n * problem.k
    return counts._asdict() | {
        "total_cycles": total,
        "utilisation": multiply_adds / (multipliers * counts.cycles),
        "total_utilisation": multiply_adds / (multipliers * total),
    }


def cube_figures(problem: Problem, chip: Chip) -> Figures:
    return figures(problem, cube_counts(problem, chip), chip.cube.macs.f16)


def title_of(problem: Problem) -> str:
    m, n, k, rows, columns = problem
    return f"A[{m}, {k}] x B[{k}, {n}] on an array of {rows}x{columns}"


def comparison_rows(columns: Mapping[str, Figures]) -> list[list[str]]:
    """`columns` goes by dataflow, or "cube". The first row is the header."""
    rows = [["", *(DATAFLOWS.get(name, name).removesuffix("-stationary") for name in columns)]]
    for key, words in _ROWS.items():
        form = ".1%" if key == "total_utilisation" else ","
        rows.append([words, *(format(column[key], form) for column in columns.values())])
    # SCALE-Sim gives the index of the last cycle, and leaves the drain out.
    theirs = (f"{c['cycles'] - 1:,}" if name in DATAFLOWS else "" for name, c in columns.items())
    return [*rows, ["SCALE-Sim's cycles", *theirs]]


def cube_note(problem: Problem, chip: Chip) -> str:
    macs = chip.cube.macs.f16
    return (
        f"The cube is not such an array. On {escape_controls(chip.name)} it does {macs:,g} "
        f"multiply-adds a cycle, against this array's {problem.rows * problem.columns:,}. Its "
        f"column is one f16 mmad: a fold is a step of {FRACTAL}x{FRACTAL}x{FRACTAL}, and the drain "
        "is the instruction's latency."
    )


def report(problem: Problem, columns: Mapping[str, Figures], chip: Chip) -> Iterator[str]:
    yield title_of(problem)
    yield ""
    header, *rows = comparison_rows(columns)
    yield from table([["stationary:", *header[1:]], *rows], "<" + ">" * len(columns), indent=2)
    yield ""
    closed = [name for name, column in columns.items() if column.get("stepped") is False]
    if closed:
        which = (
            "" if len(closed) == len(columns.keys() & DATAFLOWS) else f" for {', '.join(closed)}"
        )
        yield f"This is too large to step through{which}, so the counts are in closed form."
    if "cube" in columns:
        yield from textwrap.wrap(cube_note(problem, chip), WIDTH)
