"""Worked examples, most with outputs that the vendor prints, and verdicts spelled out by hand."""

import numpy as np
import pytest
from vector_examples import BYTES, kinds, results


@pytest.mark.parametrize(("suffix", "dtype"), [("s16", np.int16), ("f16", np.float16)])
def test_strided_add(suffix, dtype, simd):
    a, b = np.arange(1, 513).astype(dtype), np.arange(513, 1025).astype(dtype)
    d = results(f"vadd.{suffix} d, a, b, repeat=2, src0_bs=2, src0_rs=16", dtype, a=a, b=b)
    assert list(d[[0, 15, 16, 127, 128, 255]]) == [514, 544, 562, 880, 898, 1264]


def test_madd_is_not_fused(simd):
    a, d, b = np.float16(
        [(21.015625, 61.40625, 94.375), (4.73828125, 14.921875, -70.625), (70.25, 61.1875, 43.4375)]
    ).T
    assert list(results("vmadd.f16 d, a, b", np.float16, a=a, b=b, d=d)[:3]) == [1384, 0.0625, 4344]


def test_the_reciprocal_is_an_estimate(simd):
    a = np.float16([-7.15234375, -7.23828125, 1.771484375, -1.3388671875, 4.47265625])
    d = results("vrec.f16 d, a", np.uint16, a=a)
    assert list(d[:5]) == [0xB078, 0xB06C, 0x3884, 0xB9FC, 0x3324]


@pytest.mark.parametrize(
    ("mode", "half", "whole"),
    [
        ("rint", 0x3800, -2),
        ("floor", 0x3800, -2),
        ("ceil", 0x3801, -1),
        ("away", 0x3801, -2),
        ("trunc", 0x3800, -1),
        ("odd", 0x3801, None),
    ],
)
def test_rounding_modes(mode, half, whole, simd):
    def convert(types, value, dtype):
        return results(f"vconv.{types} d, a, round={mode}", dtype, a=[value])[0]

    assert convert("f16.f32", np.float32(0.5 + 2**-12), np.uint16) == half
    if mode != "odd":
        assert convert("s32.f16", np.float16(-1.5), np.int32) == whole
        assert convert("s8.f16", np.float16(127.5), np.int8) == 127


PRIMES, EVENS = np.float32([2, 3, 5, 7, 11, 13, 17, 19]), np.float32(range(2, 18, 2))


def test_compare(simd):
    expected = {"gt": 0xF0, "ge": 0xF1, "le": 0x0F, "eq": 0x01, "ne": 0xFE}
    for cond, byte in expected.items():
        assert results(f"vcmp.f32 d, a, b, {cond}", np.uint8, a=PRIMES, b=EVENS)[0] == byte
    with_nan = np.float32([2, np.nan, *PRIMES[2:]])
    assert results("vcmp.f32 d, a, b, ne", np.uint8, a=with_nan, b=EVENS)[0] == 0xFC


def test_select(simd):
    d = results("vcmp.f32 junk, a, b, gt\nvsel.f32 d, junk, a, b", np.float32, a=PRIMES, b=EVENS)
    assert list(d[:8]) == [2, 4, 6, 8, 11, 13, 17, 19]


def test_maximum_with_its_lane(simd):
    a = np.float16([1, 2]).repeat(128)
    a[52], a[128 + 100] = 11, 12
    pairs = results("vcmax.f16 d, a, repeat=2, order=value_index", np.uint16, a=a)
    assert list(pairs[:4]) == [0x4980, 0x0034, 0x4A00, 0x0064]
    assert list(results("vcmax.f16 d, a, repeat=2, order=index", np.uint32, a=a)[:2]) == [52, 100]


def test_sums_round_at_every_node_of_a_tree(simd):
    assert results("vcgadd.f16 d, a", np.float16, a=np.float16([2048] + [1] * 15))[0] == 2062


def test_src1_accumulates_across_repeats(simd):
    a = np.float32([1, 2, 3, 4]).repeat(64)
    assert set(
        results("vadd.f32 d, a, d, repeat=4, dst_rs=0, src1_rs=0", np.float32, a=a)[:64]
    ) == {10}


@pytest.mark.parametrize(
    "body",
    [
        "vadd.f32 d, d, d, count=500",
        "vadd.f32 d, d, d + 32, mask=8",
        "vmax.f32 d, d, d + 256, repeat=4, dst_rs=16, src0_rs=16, src1_rs=16",
        "vadds.f32 d, d + 256, 1, repeat=4",
        "vconv.f16.f32 d, d, repeat=8",
        "vcmps.f32 d, d, 0, lt, repeat=8",
        "vcadd.f32 d, d, repeat=8",
        "vgather.f32 d, d, b, mask=1",
        "vcpadd.f16 d, d, repeat=8",
        "vtranspose.f16 d, d, repeat=4",
    ],
)
def test_allowed_overlaps(body):
    assert kinds(body) == []


@pytest.mark.parametrize(
    "body",
    [
        "vadd.f32 d, d, d + 32",
        "vadd.f32 d, d, d + 32, mask=9",
        "vadds.f32 d + 256, d, 1, repeat=2",
        "vadd.f32 d, d, a, repeat=4, dst_rs=0, src0_rs=0",
        "vadd.s16 d, a, d, repeat=4, dst_rs=0, src1_rs=0",
        "vmla.f32 d, a, b, repeat=2, dst_rs=0",
        "vconv.f32.f16 d, d",
        "vcadd.f32 d + 256, d, repeat=2",
        "vbrcb.f32 d, d",
        "vgather.f32 d, d, b",
        "vmrgsort.f32 d, a, 4, d + 56, 4",
    ],
)
def test_forbidden_overlaps(body):
    assert kinds(body) == ["operand-overlap"]


# Lanes 0..2 of `junk` are defined, so only bits 0..2 of `b` are.
THREE_BITS = "vdup.f32 junk, 1, mask=3\nvcmps.f32 b, junk, 0, gt\n"


@pytest.mark.parametrize(
    ("body", "is_defined"),
    [
        (THREE_BITS + "vsel.f32 d, b, a, junk, mask=3", True),
        (THREE_BITS + "vsel.f32 d, b, a, a, mask=4", False),
        (THREE_BITS + "vnot.u16 b, b\nvsels.f32 d, b, a, 0, mask=3", True),
        (THREE_BITS + "vor.u16 b, b, a\nvsels.f32 d, b, a, 0, mask=4", False),
        (THREE_BITS + "vdup.u16 a, 7\nvand.u16 d, b, a, mask=1", True),
        (THREE_BITS + "vdup.u16 a, 15\nvand.u16 d, b, a, mask=1", False),
        (THREE_BITS + "vadds.s16 b, b, 0\nvsels.f32 d, b, a, 0, mask=1", False),
        (THREE_BITS + "vcadd.f32 d, junk, mask=3", True),
        (THREE_BITS + "vcadd.f32 d, junk, mask=4", False),
        ("vmuls.f32 d, junk, 0", False),
    ],
)
def test_undefined_data_verdicts(body, is_defined):
    assert kinds(body) == ([] if is_defined else ["undefined-data"])


@pytest.mark.parametrize(
    ("body", "offset", "kind"),
    [
        ("vgather.f32 d, a, b", 6, "misaligned"),
        ("vgatherb.f32 d, a, b", 16, "misaligned"),
        ("vgather.f16 d, a, b", 1 << 20, "out-of-bounds"),
        ("vgather.f32 d, a, b", 0xFFFF_FFFC, "out-of-bounds"),
        ("vgather.f32 d, a, b", BYTES, "buffer-overrun"),
    ],
)
def test_bad_gather_offsets(body, offset, kind):
    offsets = np.uint32([0, offset])
    assert kinds(body, b=offsets) == [kind]
    if body.startswith("vgather."):
        assert kinds(f"{body}, mask_lo=0b101", b=offsets) == []


def test_a_gather_that_overwrites_its_offsets_stays_inside_memory(simd):
    body = "vgather.u32 b + 256, a, b, repeat=4"
    assert kinds(body, a=np.uint32([0x7FFF_FFF0])) == ["operand-overlap"]


def test_disabled_blocks_may_lie_outside_memory(simd):
    body = "vabs.f32 d, a, mask=8, src_bs=65535, dst_bs=65535\nvcadd.f32 d, d, mask=8, src_bs=65535"
    assert list(results(body, np.float32, a=-PRIMES)[:9]) == [77, *PRIMES[1:], 0]


def test_the_index_of_an_extreme(simd):
    def lane(name, *values):
        body = f"{name}.f32 d, a, mask_lo=0b11110, order=index"
        return results(body, np.uint32, a=np.float32(values))[0]

    assert lane("vcmax", 9, 1, 5, 5, 2) == 2
    assert lane("vcmax", 0, -0.0, -0.0, 0, 0) == 3
    assert lane("vcmin", -0.0, 0, -0.0, 0, -0.0) == 2
    assert lane("vcmin", np.nan, -np.inf, 1, -np.nan, np.nan) == 3
    assert lane("vcmax", *[-np.inf] * 5) == 1


def test_disabled_lanes_leave_a_sum_of_negative_zeros_negative(simd):
    assert results("vcadd.f16 d, a, mask=3", np.uint16, a=np.float16([-0.0] * 3))[0] == 0x8000


def test_sorting_puts_nan_first_and_keeps_ties_in_order():
    scores = np.float16([-0.0, 1, np.inf, 0, -np.nan, 1, np.nan] + [-np.inf] * 25)
    records = results("vsort32.f16 d, a, b", np.uint32, a=scores, b=np.uint32(range(32)))
    assert list(records[1:64:2]) == [4, 6, 2, 1, 5, 0, 3, *range(7, 32)]


def test_rounding_toward_zero_never_overflows(simd):
    def convert(mode):
        body = f"vconv.f16.f32 d, a, round={mode}"
        return list(results(body, np.float16, a=np.float32([1e6, -1e6, np.inf]))[:3])

    assert convert("rint") == [np.inf, -np.inf, np.inf]
    assert convert("floor") == [65504, -np.inf, np.inf]
    assert convert("trunc") == [65504, -65504, np.inf]
