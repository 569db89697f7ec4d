"""`npu_emu.systolic`, and what it returns."""

from collections import deque
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import LaunchError, choices_hint
from ..host.files import PathLike, write_whole
from ..launch.prepare import open_chip
from .counts import DATAFLOWS, Counts, Problem, array_counts
from .inputs import can_step, given_matrices, operands, problem_of
from .page import write_animation
from .registers import Array, SystolicArray
from .text import figures


@dataclass(frozen=True, eq=False)
class SystolicResult:
    """One product on one array. The attributes are the JSON keys, and the three matrices.

    If it was too large to step, `stepped` is false, the counts come from their closed forms, and
    `a`, `b` and `product` are None.
    """

    m: int
    n: int
    k: int
    rows: int
    columns: int
    dataflow: str
    stepped: bool
    folds: int
    cycles: int
    drain_cycles: int
    a_reads: int
    b_reads: int
    c_writes: int
    total_cycles: int
    utilisation: float
    total_utilisation: float
    a: Array | None = field(repr=False)
    b: Array | None = field(repr=False)
    product: Array | None = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("a", "b", "product")}

    def save_html(self, path: PathLike, *, chip: PathLike = "davinci") -> None:
        """Writes a page that plays this dataflow, the other two, and the cube of `chip`."""
        problem = Problem(self.m, self.n, self.k, self.rows, self.columns)
        with write_whole(path) as file:
            write_animation(file, problem, self.dataflow, self.a, self.b, open_chip(chip))


def systolic(
    m: int,
    n: int,
    k: int,
    *,
    array: str | tuple[int, int] = (16, 16),
    dataflow: str = "os",
    a: object = None,
    b: object = None,
    seed: int = 0,
) -> SystolicResult:
    """Computes A[m, k] x B[k, n] on a systolic array of (rows, columns). Raises LaunchError.

    `dataflow` says what stays in the elements: "os" the output, "ws" the weights B, or "is" the
    inputs A. `a` and `b` are arrays or files; one that is not given is random, from `seed`.
    """
    problem = problem_of(m, n, k, array)
    if dataflow not in tuple(DATAFLOWS):
        fix = choices_hint("", DATAFLOWS, "the dataflows are")
        raise LaunchError.saying(f"there is no dataflow {dataflow}", fix=fix)
    if not isinstance(seed, Integral) or seed < 0:
        raise LaunchError.saying(f"the seed must be a whole number, 0 or more, not {seed}")
    given = given_matrices(problem, a, b)
    if not can_step(problem, dataflow):
        return _result(problem, dataflow, array_counts(problem, dataflow), None)
    left, right = operands(problem, given, seed)
    machine = SystolicArray(left, right, problem.rows, problem.columns, dataflow)
    with np.errstate(all="ignore"):
        deque(machine.steps(), maxlen=0)
    return _result(problem, dataflow, machine.counts, (left, right, machine.product))


def _result(
    problem: Problem, dataflow: str, counts: Counts, matrices: tuple[Array, Array, Array] | None
) -> SystolicResult:
    a, b, product = matrices or (None, None, None)
    return SystolicResult(
        *problem,
        dataflow=dataflow,
        stepped=matrices is not None,
        **figures(problem, counts, problem.rows * problem.columns),
        a=a,
        b=b,
        product=product,
    )
