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


def compare_cut_short(seed):
    """The same for a run that the first core to finish ends with a trap, while others are at work.

    The oracle is given what each core had come to by then. Another core's last instruction may not
    have been dispatched yet, so the truth lies between the verdicts with and without it.
    """
    source, options = generate(seed)
    source = source.replace("halt", 'trap "stop"')
    streams = record(source, **options, check=True, allow=_UNRELATED)
    cores = streams.by_core.items()
    surely = streams._replace(by_core={c: s if c in streams.trapped else s[:-1] for c, s in cores})
    least, most = (Oracle(each).races(may_hang=True) for each in (surely, streams))
    found = streams.races
    assert least <= found <= most, f"seed {seed}: missed {least - found}, invented {found - most}"
    return Counter(cut_short_on_several_cores=len(streams.by_core) > 1 and bool(least))


def compare_all(seeds, comparison=compare):
    return sum(map(comparison, seeds), Counter())


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(5000, 0)[len(sys.argv) - 1 :])
    seeds = range(first, first + count)
    for what, number in (compare_all(seeds) + compare_all(seeds, compare_cut_short)).items():
        print(f"{number:8,} {what}")
