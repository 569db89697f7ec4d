"""A short, seeded run. For a long one: tools/sanitized tests/fuzz/fuzz_core.py --seconds 600"""

import fuzz_core
from fuzz_driver import run_case

CASES = 150


def test_a_short_run():
    finished = sum(run_case(fuzz_core.case, 0, number) for number in range(CASES))
    assert 0 < finished < CASES
