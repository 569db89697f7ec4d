"""What a product costs on an array and on the cube, in closed form."""

import math
from typing import NamedTuple

from ..isa.chip import Chip
from ..isa.integers import ceil_div

DATAFLOWS = {"os": "output-stationary", "ws": "weight-stationary", "is": "input-stationary"}
FRACTAL = 16  # each side of the cube's step, in f16


class Problem(NamedTuple):
    """A[m, k] x B[k, n] on an array of `rows` x `columns` processing elements."""

    m: int
    n: int
    k: int
    rows: int
    columns: int

    def mapping(self, dataflow: str) -> tuple[int, int, int]:
        """The axes that lie along the array's rows, along its columns, and in time."""
        m, n, k = self[:3]
        return {"os": (m, n, k), "ws": (k, n, m), "is": (k, m, n)}[dataflow]


class Counts(NamedTuple):
    folds: int
    cycles: int  # of every fold, until its last multiply-add
    drain_cycles: int
    a_reads: int
    b_reads: int
    c_writes: int


def array_counts(problem: Problem, dataflow: str) -> Counts:
    """A ragged fold takes as long as a whole one, and folds do not overlap."""
    m, n, k, rows, columns = problem
    along_rows, along_columns, in_time = problem.mapping(dataflow)
    row_folds, column_folds = ceil_div(along_rows, rows), ceil_div(along_columns, columns)
    folds, compute = row_folds * column_folds, rows + columns + in_time - 2
    if dataflow == "os":
        reads = m * k * column_folds, k * n * row_folds
        return Counts(folds, folds * compute, folds * rows, *reads, m * n)
    reads = (m * k * column_folds, k * n) if dataflow == "ws" else (m * k, k * n * column_folds)
    return Counts(folds, folds * (rows + compute), 0, *reads, m * n * row_folds)


def cube_counts(problem: Problem, chip: Chip) -> Counts:
    """As one f16 `mmad`. A fold is a fractal step, and the drain is the instruction's latency."""
    m, n, k = problem[:3]
    down, across, deep = (ceil_div(size, FRACTAL) for size in (m, n, k))
    steps = down * across * deep
    cycles = math.ceil(chip.cube.setup + steps * FRACTAL**3 / chip.cube.macs.f16)
    return Counts(steps, cycles, chip.cube.latency, m * k * across, k * n * down, m * n * deep)
