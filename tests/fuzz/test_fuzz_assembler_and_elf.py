"""A short, seeded run of each. For a long one: python tests/fuzz/fuzz_elf.py --seconds 600"""

import fuzz_assembler
import fuzz_elf
import pytest
from fuzz_driver import run_case

CASES = 150


@pytest.mark.parametrize("fuzzer", [fuzz_assembler, fuzz_elf], ids=lambda module: module.__name__)
def test_a_short_run(fuzzer):
    accepted = sum(run_case(fuzzer.case, 0, number) for number in range(CASES))
    assert 0 < accepted < CASES
