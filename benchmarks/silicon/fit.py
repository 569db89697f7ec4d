"""Fits the figures of 910b.toml that no manual gives, and tests the fit on unseen families.

It minimises the squared errors of all cases, each over its uncertainty, plus the squared distance
of each figure from a starting value that owes nothing to these cases. So a figure on which the
cases say nothing goes back to its start, as happens when its only family is left out.
"""

import argparse
import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_emu.isa.chip import load_chip
from npu_emu.isa.chip_schema import BY_PATH

from .case import Case
from .compare import Outcome, measure, print_errors, print_outcome
from .long_kernels import LONG
from .short_kernels import FIRST, SHORT

Vector = NDArray[np.float64]


class Figure(NamedTuple):
    key: str
    start: float
    spread: float  # how far from its start it may plausibly lie

    @property
    def step(self) -> float:
        """For its slopes, in spreads. A whole number moves by at least one."""
        return max(0.1, 1 / self.spread) if BY_PATH[self.key].kind is int else 0.1

    def value_at(self, distance: float) -> Any:
        """As a chip file holds it, at so many spreads from its start."""
        key = BY_PATH[self.key]
        value = float(f"{np.clip(self.start + distance * self.spread, key.low, key.high):.3g}")
        if key.kind is tuple:
            return value, value
        return round(value) if key.kind is int else round(value, 2)


# A start is the vendor's figure where it gives one, and else the nominal figure of `davinci` or
# the value that turns the mechanism off.
FIGURES = (
    Figure("launch.start_cycles", 1000, 1000),  # a guess of half a microsecond
    Figure("launch.core_cycles", 50, 50),  # a guess of as much again for twenty cores
    Figure("launch.finish_cycles", 0, 50),
    Figure("launch.first_cycles", 8000, 10000),
    Figure("scalar.ub_load", 8, 5),
    Figure("vector.setup", 24, 5),  # the vendor's latency of one instruction
    Figure("vector.cycles.vmrgsort", 16, 30),  # the manual
    Figure("banks.read_write_cycles", 1, 0.5),
    Figure("banks.l1_contention", 0.1, 0.2),
    Figure("banks.ub_contention", 0, 1),
    Figure("load3d.filter_cost", 1, 1),
    Figure("gm.same_line_cost", 1.25, 0.5),
    Figure("gm.line_handover_cycles", 0, 100),
    Figure("hbm.rate", 973, 100),  # the manual's 1.8 TB/s
    Figure("hbm.access_bytes", 0, 100),
    Figure("hbm.write_cost", 1, 0.5),
    Figure("hbm.latency", 300, 300),
    Figure("hbm.queue_cycles", 100, 400),
    Figure("hbm.tail_cycles", 100, 400),
    Figure("hbm.store_wait", 0, 1),
    Figure("l2.rate", 2810, 300),  # the manual's 5.2 TB/s
    Figure("l2.miss_cost", 2, 1),
    Figure("l2.write_cost", 1, 1),
)
CASES = (*LONG, *SHORT, *FIRST)
PIPE_NOISE = 0.25  # a pipe's time is less well defined than a task's
STALE = 0.3  # a slope is measured again once its figure has moved by so many spreads
MOST_ROUNDS = 12


def figures_at(point: Vector) -> dict[str, Any]:
    """A point gives each figure's distance from its start, in spreads."""
    return {f.key: f.value_at(distance) for f, distance in zip(FIGURES, point, strict=True)}


def point_of(figures: dict[str, Any]) -> Vector:
    return np.array([(np.mean(figures[f.key]) - f.start) / f.spread for f in FIGURES])


def residuals(case: Case, point: Vector) -> Vector:
    outcome = measure(case, figures=figures_at(point))
    pipes = [math.log(outcome.pipes[pipe] / time) / PIPE_NOISE for pipe, time in case.pipes.items()]
    return np.array([math.log(outcome.model / case.silicon) / case.noise, *pipes])


class Slopes:
    """How each case's residuals change with each figure. Most are zero, and stay so."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], tuple[float, Vector]] = {}

    def of(self, case: Case, point: Vector, here: Vector) -> Vector:
        columns = []
        for index, distance in enumerate(point):
            taken_at, column = self._known.get((case.name, index), (math.inf, here))
            if taken_at == math.inf or (column.any() and abs(distance - taken_at) > STALE):
                moved = point.copy()
                moved[index] += FIGURES[index].step
                length = point_of(figures_at(moved))[index] - distance  # after rounding
                column = (residuals(case, moved) - here) / length
                self._known[case.name, index] = distance, column
            columns.append(column)
        return np.column_stack(columns)


def fit(cases: Sequence[Case], point: Vector, slopes: Slopes) -> Vector:
    """Gauss-Newton steps from `point`, shortened until they help."""
    lowest = point_of({figure.key: BY_PATH[figure.key].low for figure in FIGURES})
    errors = [residuals(case, point) for case in cases]
    for _ in range(MOST_ROUNDS):
        rows = [slopes.of(case, point, here) for case, here in zip(cases, errors, strict=True)]
        jacobian, all_errors = np.vstack([*rows, np.eye(len(point))]), np.hstack([*errors, point])
        # A figure stays at its lower limit while the errors push it further down.
        free = (point > lowest) | (jacobian.T @ all_errors < 0)
        step = np.zeros_like(point)
        step[free] = np.linalg.lstsq(jacobian[:, free], -all_errors, rcond=None)[0]
        for share in (1, 0.5, 0.25):
            tried = point_of(figures_at(point + share * step))
            tried_errors = [residuals(case, tried) for case in cases]
            gain = np.sum(all_errors**2) - np.sum(np.hstack([*tried_errors, tried]) ** 2)
            if gain > 0:
                point, errors = tried, tried_errors
                break
        if gain < 0.1:
            break
    return point


def leave_out(family: str, whole_fit: Vector, slopes: Slopes) -> list[Outcome]:
    """The family's scored cases, with figures that were fitted without it."""
    point = fit([case for case in CASES if case.family != family], whole_fit, copy.deepcopy(slopes))
    figures = figures_at(point)
    return [measure(case, figures=figures) for case in LONG + SHORT if case.family == family]


def main() -> None:
    families = list(dict.fromkeys(case.family for case in CASES))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.silicon.fit", description=__doc__)
    parser.add_argument(
        "--leave-out",
        nargs="*",
        default=families,
        choices=families,
        metavar="FAMILY",
        help=f"by default each in turn: {' '.join(families)}",
    )
    options = parser.parse_args()
    shipped, slopes = load_chip("910b").values, Slopes()
    point = fit(CASES, point_of(shipped), slopes)
    print(f"{'figure':<28}{'start':>8}{'shipped':>14}{'fitted':>14}")
    for figure, value in zip(FIGURES, figures_at(point).values(), strict=True):
        print(f"{figure.key:<28}{figure.start:>8}{shipped[figure.key]!s:>14}{value!s:>14}")
    print()
    for title, cases in (("fitted, long", LONG), ("fitted, short", SHORT)):
        print_errors(title, [measure(case, figures=figures_at(point)).error for case in cases])
    unseen = []
    for family in options.leave_out:
        print(f"\nFitted without {family}:")
        outcomes = leave_out(family, point, slopes)
        for outcome in outcomes:
            print_outcome(outcome)
        print_errors(family, [outcome.error for outcome in outcomes])
        unseen += outcomes
    print()
    print_errors("left out", [outcome.error for outcome in unseen])


if __name__ == "__main__":
    main()
