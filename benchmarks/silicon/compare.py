"""Runs the cases on a chip, and scores the model against silicon."""

from collections.abc import Iterable
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import npu_emu
from npu_emu.isa.chip import Chip, load_chip, parse_chip, to_toml

from .case import Case, Figures

KERNELS = Path(__file__).parent / "kernels"
DISTINCT = 1.05  # silicon ranks two variants only if their times differ by more than this
_BANK_LOOPS = 1000


class Outcome(NamedTuple):
    case: Case
    model: float
    pipes: dict[str, float]

    @property
    def error(self) -> float:
        return self.model / self.case.silicon - 1


@cache
def _chip_with(name: str, figures: tuple[tuple[str, float], ...]) -> Chip:
    chip = load_chip(name)
    return parse_chip(to_toml(Chip(**vars(chip) | {"values": chip.values | dict(figures)})))


@cache
def _program(kernel: str, defines: tuple[tuple[str, int], ...]) -> npu_emu.Program:
    return npu_emu.load(KERNELS / f"{kernel}.s", dict(defines))


def _run(case: Case, chip: Chip, **more: int) -> npu_emu.Result:
    program = _program(case.kernel, (*case.defines.items(), *more.items()))
    options = {"blocks": case.blocks, "launch": case.launch, "check": False, "threads": 1}
    return program.run(chip=chip, timing_only=True, **options)


def measure(case: Case, chip: str = "910b", figures: Figures | None = None) -> Outcome:
    """`figures` replace those of the chip, but not those of the card that was measured."""
    card = _chip_with(chip, tuple({**(figures or {}), **case.card}.items()))
    if case.kernel == "banks":  # silicon timed the loop alone
        once, more = (_run(case, card, LOOPS=n).cycles for n in (1, 1 + _BANK_LOOPS))
        return Outcome(case, (more - once) / _BANK_LOOPS, {})
    result = _run(case, card)
    cycle_us = case.scale * result.time_us / result.cycles
    pipes = {pipe: result.pipes[pipe]["busy_cycles"] * cycle_us for pipe in case.pipes}
    return Outcome(case, result.cycles * cycle_us, pipes)


def mean_and_max(errors: Iterable[float]) -> tuple[float, float]:
    sizes = [abs(error) for error in errors]
    return sum(sizes) / len(sizes), max(sizes)


def print_errors(title: str, errors: list[float]) -> None:
    if errors:
        mean, most = mean_and_max(errors)
        print(f"{title:<16}{len(errors):>3} cases: mean error {mean:5.1%}, largest {most:5.1%}")


def print_outcome(outcome: Outcome) -> None:
    case = outcome.case
    pipes = "  ".join(f"{p} {outcome.pipes[p] / time - 1:+.0%}" for p, time in case.pipes.items())
    figures = f"{case.silicon:>12.2f}{outcome.model:>12.2f}{outcome.error:>+8.1%}"
    print(f"{case.name:<20}{case.launch:<6}{figures}   {pipes}".rstrip(), flush=True)


def ranked_pairs(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """The pairs of variants that silicon tells apart, the faster first."""
    on_ladders = [outcome for outcome in outcomes if outcome.case.ladder]
    pairs = combinations(sorted(on_ladders, key=lambda outcome: outcome.case.silicon), 2)
    return [
        (fast, slow)
        for fast, slow in pairs
        if fast.case.ladder == slow.case.ladder and slow.case.silicon > DISTINCT * fast.case.silicon
    ]


def misranked(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    return [(fast, slow) for fast, slow in ranked_pairs(outcomes) if fast.model >= slow.model]
