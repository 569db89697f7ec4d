"""Prints the model against silicon. `python -m benchmarks.silicon.fit` fits it."""

import argparse

from . import instructions
from .compare import measure, misranked, print_errors, print_outcome, ranked_pairs
from .long_kernels import LIBRARY, LONG
from .short_kernels import FIRST, SHORT

GROUPS = {"long": LONG, "short": SHORT, "first launches": FIRST, "library guesses": LIBRARY}
CREDIT = "The sources of the measurements are in docs/timing.md."
_LISTED = 0.20


def _report_kernels(names: tuple[str, ...], chip: str) -> None:
    print("Task time in microseconds; for bank-*, cycles per add.\n")
    print(f"{'case':<26}{'silicon':>12}{'model':>12}{'error':>8}   error of the pipes' busy time")
    outcomes = []
    for case in (case for cases in GROUPS.values() for case in cases):
        if case.name.startswith(names):
            outcomes.append(measure(case, chip))
            print_outcome(outcomes[-1])
    print()
    for title, cases in ({"long and short": LONG + SHORT} | GROUPS).items():
        print_errors(title, [outcome.error for outcome in outcomes if outcome.case in cases])
    pairs, wrong = len(ranked_pairs(outcomes)), misranked(outcomes)
    print(f"ranking: {pairs - len(wrong)} of {pairs} pairs of variants over 5% apart are in order")
    for fast, slow in wrong:
        print(f"  on silicon {fast.case.name} is faster than {slow.case.name}")


def _report_instructions(chip: str) -> None:
    print("\nSingle instructions, in cycles; those more than 20% off are listed.\n")
    errors: dict[str, list[float]] = {}
    for rate in instructions.published():
        model = instructions.modelled(rate, chip)
        error = model / rate.silicon - 1
        errors.setdefault(rate.group, []).append(error)
        if abs(error) > _LISTED:
            print(f"{rate.instruction:<52}{rate.method:<13}{rate.silicon:>7.1f}{model:>8.1f}")
    print()
    for group, group_errors in errors.items():
        print_errors(group, group_errors)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.silicon", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the kernels whose names start so")
    parser.add_argument("--chip", default="910b", help="a chip file to try instead")
    options = parser.parse_args()
    for name in options.names:
        if not any(case.name.startswith(name) for cases in GROUPS.values() for case in cases):
            parser.error(f"no case starts with '{name}'")
    _report_kernels(tuple(options.names) or ("",), options.chip)
    if not options.names:
        _report_instructions(options.chip)
    print(f"\n{CREDIT}")


if __name__ == "__main__":
    main()
