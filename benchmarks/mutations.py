"""The race checker's mutation test over the shipped kernels: python -m benchmarks.mutations [NAME]

Each flag pair and barrier is deleted in turn. A deletion is *reported* if the checker finds a race,
and *cured* if the kernel then has no finding at all with the suggested edits. It is *redundant* if
the checker finds none at any of the kernel's sample sizes. The tests' oracle judges each deletion
too, at the largest size that it can bear, and any disagreement stops the run.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path += [str(TESTS), str(TESTS / "races")]

from mutation import mutate  # noqa: E402

from npu_emu.programs import EXAMPLES  # noqa: E402

from .measure import print_table  # noqa: E402


def _row(kernel: str, chip: str, tally: Counter[str]) -> list[str]:
    reported = tally["cured"] + tally["not cured"]
    figures = reported + tally["redundant"], tally["redundant"], reported, tally["cured"]
    return [kernel, chip, *map(str, figures)]


def rows(names: list[str]) -> Iterator[list[str]]:
    total: Counter[str] = Counter()
    for name in names:
        for chip in EXAMPLES[name].chips:
            tally = mutate(EXAMPLES[name], chip)
            yield _row(name, chip, tally)
            total += tally
    yield _row("all", "", total)


if __name__ == "__main__":
    headings = ["Kernel", "Chip", "Deletions", "Redundant", "Reported", "Cured"]
    print_table(headings, rows(sys.argv[1:] or list(EXAMPLES)))
