"""Compares the race checker with the oracle on seeded random programs.

python tests/races/compare_with_oracle.py [COUNT [FIRST_SEED]]
"""

import sys
from collections import Counter
from pathlib import Path

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parent.parent))

from executed import record
from oracle import Oracle
from random_programs import generate
from verdicts import FLAG_TROUBLE, ORDERING, findings_after_edits, racing_pairs

from npu_emu.launch.options import WARNINGS
from support import run_source

_UNRELATED = ("undefined-data", "operand-overlap", "scalar-cache", *WARNINGS)


def compare(seed):
    """Asserts that the two agree on every pair of lines, and returns what the program showed."""
    source, options = generate(seed)
    expected = Oracle(record(source, **options)).races()
    options["allow"] = _UNRELATED
    findings = run_source(source, **options).findings
    assert {finding.kind for finding in findings} <= set(ORDERING), (seed, findings)
    found = racing_pairs(findings)
    assert found == expected, f"seed {seed}: missed {expected - found}, invented {found - expected}"
    tally = Counter(kind for kind, _ in found)
    tally.update(programs=1, clean=not found)
    if found and options["blocks"] == 1 and ".entry" not in source:
        left = findings_after_edits(source, findings, **options)
        assert not [each for each in left if each.kind in FLAG_TROUBLE], (seed, left)
        tally.update({"edited": 1, "cured": not left})
    return tally


def compare_all(seeds):
    return sum(map(compare, seeds), Counter())


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(5000, 0)[len(sys.argv) - 1 :])
    for what, number in compare_all(range(first, first + count)).items():
        print(f"{number:8,} {what}")
