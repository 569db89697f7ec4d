"""What --expect counts as a difference, and how it says where."""

import numpy as np
import pytest

import npu_emu
from npu_emu.isa.elements import TYPES
from npu_emu.launch import dtype_of, prepare
from npu_emu.report.compare import Expectations

NAN, INF = np.nan, np.inf


def mismatch(element, found, expected, rtol=0.0, atol=0.0):
    found, expected = (np.array(values, dtype_of(TYPES[element])) for values in (found, expected))
    source = f".kernel k\n.out z, {element}{list(found.shape)}\n halt\n.end"
    launch = prepare(npu_emu.assemble(source)._binary)
    expectations = Expectations(launch, {"z": expected}, rtol, atol)
    return expectations.compare(npu_emu.Result(outputs={"z": found}))["z"]


@pytest.mark.parametrize(
    ("element", "found", "expected", "rtol", "atol", "same"),
    [
        ("f32", NAN, -NAN, 0, 0, True),
        ("bf16", NAN, -NAN, 0, 0, True),
        ("f16", 0.0, -0.0, 0, 0, True),
        ("f16", INF, INF, 0.1, 0, True),
        ("f16", 1, INF, 0.1, 0, False),
        ("f16", -INF, INF, 0.1, 1, False),
        ("f32", NAN, 1, 1e9, 1e9, False),
        ("f32", 1, 1 + 2**-23, 0, 0, False),
        ("f32", 101, 100, 0.011, 0, True),
        ("f32", 101, 100, 0.005, 0.4, False),
        ("f32", 101, 100, 0.005, 0.6, True),
        ("s64", 2**62, 2**62 + 1, 0, 0, False),
        ("s8", -128, 127, 0, 254, False),
        ("s8", -128, 127, 0, 255, True),
        ("u8", 3, 4, 0, 1, True),
    ],
)
def test_what_matches(element, found, expected, rtol, atol, same):
    assert (mismatch(element, [found], [expected], rtol, atol) is None) == same


def test_a_mismatch_says_how_many_and_where():
    expected = np.zeros((600, 1000))
    found = expected.copy()
    found[3, 5:10], found[400, 1], found[599, 999] = 0.5, 9, 1
    finding = mismatch("f16", found, expected)
    assert (finding.kind, finding.line) == ("mismatch", 2)
    assert finding.message.startswith("z differs in 7 of 600000 elements, at [3, 5], [3, 6]")
    assert finding.message.endswith("... [599, 999]")
    assert finding.related[0].message == "z[3, 5] is 0.5, expected 0.0"
    assert finding.related[-1].message == "furthest off: z[400, 1] is 9.0, expected 0.0"
