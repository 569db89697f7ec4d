"""The quick parts of the oracle and mutation tests. compare_with_oracle.py runs thousands of random
programs, and benchmarks/mutations.py mutates every shipped kernel."""

import pytest
from compare_with_oracle import compare_all
from mutation import mutate
from random_programs import generate
from verdicts import racing_pairs

from npu_emu.programs import EXAMPLES
from support import run_source


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_programs_get_the_oracles_verdicts(first):
    tally = compare_all(range(first, first + 50))
    assert tally["race"] and tally["missing-barrier"] and tally["clean"]
    assert tally["cured"] >= 0.9 * tally["edited"] > 0


@pytest.mark.parametrize("seed", range(40))
def test_a_fault_at_the_end_invents_no_race_and_hides_none_of_its_core(seed):
    source, options = generate(seed)
    whole, cut = (
        racing_pairs(run_source(text, **options).findings)
        for text in (source, source.replace("halt", 'trap "stop"'))
    )
    assert cut <= whole
    assert cut == whole or options["blocks"] > 1 or ".entry" in source


@pytest.mark.parametrize(
    ("name", "chip"),
    [("add", "davinci"), ("matmul", "davinci"), ("matmul", "910b"), ("transpose", "910b")],
)
def test_every_deleted_flag_is_reported_and_cured(name, chip):
    assert set(mutate(EXAMPLES[name], chip)) == {"cured"}
