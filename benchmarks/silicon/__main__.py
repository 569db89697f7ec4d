"""Prints the model against silicon. The exit status is 1 if it misses its accuracy targets."""

import argparse
import sys

from . import instructions
from .cases import CASES, CREDIT
from .compare import (
    MAX_LIMIT,
    MEAN_LIMIT,
    Outcome,
    mean_and_max,
    measure,
    misranked,
    ranked_pairs,
)


def _print_row(outcome: Outcome) -> None:
    case = outcome.case
    pipes = "  ".join(f"{p} {outcome.pipes[p] / time - 1:+.0%}" for p, time in case.pipes.items())
    figures = f"{case.silicon:>11.1f}{outcome.model:>11.1f}{outcome.error:>+8.1%}"
    print(f"{case.name:<20}{case.role:<9}{figures}   {pipes}".rstrip(), flush=True)


def _print_errors(title: str, errors: list[float]) -> None:
    if errors:
        mean, most = mean_and_max(errors)
        print(f"{title:<14}{len(errors):>3} cases: mean error {mean:5.1%}, largest {most:5.1%}")


def _report_kernels(names: list[str], chip: str) -> bool:
    print("Task time in microseconds; for bank-*, cycles per add.\n")
    print(f"{'case':<29}{'silicon':>11}{'model':>11}{'error':>8}   error of the pipes' busy time")
    outcomes = []
    for case in CASES:
        if case.name.startswith(tuple(names)):
            outcomes.append(measure(case, chip))
            _print_row(outcomes[-1])
    print()
    scored = [outcome for outcome in outcomes if outcome.case.role != "imitated"]
    for role in ("fitted", "held out", "imitated"):
        _print_errors(role, [outcome.error for outcome in outcomes if outcome.case.role == role])
    if not scored:
        return True
    errors = [outcome.error for outcome in scored]
    _print_errors("not imitated", errors)
    pairs, wrong = len(ranked_pairs(scored)), misranked(scored)
    print(f"ranking: {pairs - len(wrong)} of {pairs} pairs of variants over 5% apart are in order")
    for fast, slow in wrong:
        print(f"  on silicon {fast.case.name} is faster than {slow.case.name}")
    mean, most = mean_and_max(errors)
    return mean <= MEAN_LIMIT and most <= MAX_LIMIT and not wrong


def _report_instructions(chip: str) -> None:
    print("\nSingle instructions, in cycles; those more than 20% off are listed.\n")
    errors: dict[str, list[float]] = {}
    for rate in instructions.published():
        model = instructions.modelled(rate, chip)
        error = model / rate.silicon - 1
        errors.setdefault(rate.group, []).append(error)
        if abs(error) > MAX_LIMIT:
            print(f"{rate.instruction:<52}{rate.method:<13}{rate.silicon:>7.1f}{model:>8.1f}")
    print()
    for group, group_errors in errors.items():
        _print_errors(group, group_errors)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.silicon", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the kernels whose names start so")
    parser.add_argument("--chip", default="910b", help="a chip file to try instead")
    options = parser.parse_args()
    for name in options.names:
        if not any(case.name.startswith(name) for case in CASES):
            parser.error(f"no case starts with '{name}'")
    accurate = _report_kernels(options.names or [""], options.chip)
    if not options.names:
        _report_instructions(options.chip)
    print(f"\n{CREDIT}")
    return 0 if accurate else 1


if __name__ == "__main__":
    sys.exit(main())
