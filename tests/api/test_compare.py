"""What --expect counts as a difference, and how it says where."""

import numpy as np
import pytest

import npu_emu
from npu_emu.isa.elements import TYPES
from npu_emu.launch import dtype_of, prepare
from npu_emu.report.compare import Expectations, Tolerance
from npu_emu.report.patterns import describe_pattern

NAN, INF = np.nan, np.inf


def mismatch(element, found, expected, rtol=0.0, atol=0.0):
    found, expected = (np.array(values, dtype_of(TYPES[element])) for values in (found, expected))
    source = f".kernel k\n.out z, {element}{list(found.shape)}\n halt\n.end"
    launch = prepare(npu_emu.assemble(source)._binary)
    expectations = Expectations(launch, {"z": expected}, Tolerance(rtol, atol))
    findings = expectations.compare(npu_emu.Result(outputs={"z": found})).findings
    return findings[0] if findings else None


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
    assert finding.related[5].message == "furthest off: z[400, 1] is 9.0, expected 0.0"


@pytest.mark.parametrize(
    ("shape", "places", "words"),
    [
        (4096, np.s_[:], "everywhere"),
        (4100, np.s_[4096:], "only in the tail: the last 4 elements, from 4096"),
        (4096, np.s_[1024:2048], "only in elements 1024 to 2047"),
        (4096, np.s_[3::8], "in every 8th element, from 3 to 4091"),
        (4096, np.arange(4096) % 128 >= 64, "in 64 of every 128 elements, from 64 to 4095"),
        (4096, np.r_[0:256, 512:768, 3072:3328], "elements 0 to 255, 512 to 767 and 3072 to 3327"),
        (4096, np.random.default_rng(0).random(4096) < 0.1, "scattered"),
        ((64, 48), np.s_[17], "only in row 17"),
        ((64, 50), np.s_[:, 48:], "only in the tail: the last 2 columns, from 48"),
        ((64, 48), np.s_[1::2], "in every 2nd row, from 1 to 63"),
        ((64, 48), np.s_[16:32, :16], "only in rows 16 to 31, and only in columns 0 to 15"),
        (
            (64, 64),
            np.kron(np.eye(2), np.ones((32, 32))) > 0,
            "2 whole tiles of 32 x 32, at [0, 0]",
        ),
        ((4, 8, 8), np.s_[2], "only in axis-0 index 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_pattern_of_the_differences(shape, places, words):
    wrong = np.zeros(shape, bool)
    wrong[places] = True
    assert words in describe_pattern(wrong)


def test_a_pattern_survives_matches_by_chance():
    wrong = np.arange(4096) % 128 >= 64
    wrong[[70, 1000, 3001]] = False
    assert "in 64 of every 128 elements" in describe_pattern(wrong)
