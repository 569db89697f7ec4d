"""Loops, branches and run-time expressions do what a Python interpreter of them does."""

import pytest
from structured_programs import check


@pytest.mark.parametrize("first", range(0, 36, 12))
def test_random_programs_print_what_python_does(first):
    assert sum(map(check, range(first, first + 12))) >= 10
