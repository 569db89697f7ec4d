"""The quick parts of the oracle and mutation tests. compare_with_oracle.py runs thousands of random
programs, and benchmarks/mutations.py mutates every shipped kernel."""

import pytest
from compare_with_oracle import compare_all, compare_cut_short
from mutation import mutate

from npu_emu.programs import EXAMPLES


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_programs_get_the_oracles_verdicts(first):
    tally = compare_all(range(first, first + 50))
    assert tally["race"] and tally["missing-barrier"] and tally["clean"]
    assert tally["cured"] >= 0.9 * tally["edited"] > 0


def test_a_fault_invents_no_race_and_hides_none_on_any_core():
    assert compare_all(range(40), compare_cut_short)["cut_short_on_several_cores"] >= 5


@pytest.mark.parametrize(
    ("name", "chip"),
    [("add", "davinci"), ("matmul", "davinci"), ("matmul", "910b"), ("transpose", "910b")],
)
def test_every_deleted_flag_is_reported_and_cured(name, chip):
    assert set(mutate(EXAMPLES[name], chip)) == {"cured"}
