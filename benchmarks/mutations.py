"""The race checker's mutation test over every shipped kernel: python benchmarks/mutations.py [NAME]

Each flag pair and barrier is deleted in turn. A deletion is *reported* if the checker finds a race,
and *cured* if the kernel then has no finding at all with the suggested edits. It is *redundant* if
the checker finds none at any of the kernel's sample sizes. The tests' oracle judges each deletion
too, at the largest size that it can bear, and any disagreement stops the run.
"""

import sys
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path += [str(TESTS), str(TESTS / "races")]

from mutation import mutate  # noqa: E402

from npu_emu.programs import EXAMPLES  # noqa: E402


def _row(kernel: str, chip: str, tally: Counter[str]) -> str:
    reported = tally["cured"] + tally["not cured"]
    figures = reported + tally["redundant"], tally["redundant"], reported, tally["cured"]
    return f"| {kernel} | {chip} | {' | '.join(map(str, figures))} |"


def main() -> None:
    print("| Kernel | Chip | Deletions | Redundant | Reported | Cured |")
    print("|---|---|--:|--:|--:|--:|")
    total: Counter[str] = Counter()
    for name in sys.argv[1:] or EXAMPLES:
        example = EXAMPLES[name]
        for chip in example.chips:
            tally = mutate(example, chip)
            print(_row(name, chip, tally), flush=True)
            total += tally
    print(_row("all", "", total))


if __name__ == "__main__":
    main()
