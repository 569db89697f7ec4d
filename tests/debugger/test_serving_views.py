"""The debugger shows s4 elements, FB and the result registers."""

import pytest
from debugging import KERNELS, answer


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("p packed[1, 3]", "-5"),
        ("p packed[1, 3:8]", "-5 -4 -3 ? ?"),
        ("x/4s4 packed + 3", "-2 -1 0 1"),
        ("x/4s4x packed + 3", "e f 0 1"),
        ("who packed[1, 5]", "nibbles.s:11"),
        ("p words[2:5]", "2 3 4"),
        ("info registers", "kept getspr 64"),
    ],
)
def test_a_view(command, shown):
    lines = answer("b done", "c", command, file=KERNELS / "nibbles.s")
    assert shown in " ".join(" ".join(lines).split())
