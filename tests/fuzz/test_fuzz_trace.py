"""A short, seeded run. For a long one: python tests/fuzz/fuzz_trace.py --seconds 600"""

import fuzz_trace
from fuzz_driver import run_case

CASES = 100


def test_a_short_run():
    accepted = sum(run_case(fuzz_trace.case, 0, number) for number in range(CASES))
    assert 0 < accepted < CASES
