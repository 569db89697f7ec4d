"""The quick part of compare_with_sequence.py, which runs thousands."""

import pytest
from compare_with_sequence import compare


# In 11842, a short loop of copies fills the slots of a buffer, and others write them again.
@pytest.mark.parametrize("seed", [*range(40), 11842])
def test_nothing_races_and_the_outputs_are_those_of_a_run_in_sequence(seed):
    assert compare(seed, with_oracle=seed % 2)["inserted"]
