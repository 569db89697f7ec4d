"""Runs the cases on a chip, and scores the model against silicon."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

import npu_emu

from .cases import Case

KERNELS = Path(__file__).parent / "kernels"
MEAN_LIMIT, MAX_LIMIT = 0.08, 0.20
DISTINCT = 1.05  # silicon ranks two variants only if their times differ by more than this
_BANK_LOOPS = 1000


class Outcome(NamedTuple):
    case: Case
    model: float
    pipes: dict[str, float]

    @property
    def error(self) -> float:
        return self.model / self.case.silicon - 1


def _run(case: Case, chip: str, **more: int) -> npu_emu.Result:
    program = npu_emu.load(KERNELS / f"{case.kernel}.s", defines=case.defines | more)
    if not case.defines.get("SCALAR_LOOP"):
        return program.run(chip=chip, blocks=case.blocks, check=False, timing_only=True)
    zeros = np.zeros((case.defines["ROWS"], 8192), np.float16)
    return program.run({"x": zeros, "y": zeros}, chip=chip, blocks=case.blocks, check=False)


def measure(case: Case, chip: str = "910b") -> Outcome:
    if case.kernel == "banks":  # silicon timed the loop alone
        once, more = (_run(case, chip, LOOPS=n).cycles for n in (1, 1 + _BANK_LOOPS))
        return Outcome(case, (more - once) / _BANK_LOOPS, {})
    result = _run(case, chip)
    cycle_us = case.scale * result.time_us / result.cycles
    pipes = {pipe: result.pipes[pipe]["busy_cycles"] * cycle_us for pipe in case.pipes}
    return Outcome(case, result.cycles * cycle_us, pipes)


def mean_and_max(errors: list[float]) -> tuple[float, float]:
    return sum(map(abs, errors)) / len(errors), max(map(abs, errors))


def ranked_pairs(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """The pairs of variants that silicon tells apart, the faster first."""
    pairs = combinations(sorted(outcomes, key=lambda outcome: outcome.case.silicon), 2)
    return [
        (fast, slow)
        for fast, slow in pairs
        if fast.case.family == slow.case.family and slow.case.silicon > DISTINCT * fast.case.silicon
    ]


def misranked(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    return [(fast, slow) for fast, slow in ranked_pairs(outcomes) if fast.model >= slow.model]
