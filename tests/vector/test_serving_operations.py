"""The vector operations of serving kernels: the vendor's printed results, and worked examples."""

import numpy as np
import pytest
from vector_examples import kinds, results, run

import npu_emu

INF, NAN, LARGEST = np.inf, np.nan, 65504


def saving(*registers):
    """Lines that store result registers in the last bytes of d."""
    saves = [
        f"getspr x6, {name}\nst.u64 x6, d + {2048 - 8 * (len(registers) - index)}"
        for index, name in enumerate(registers)
    ]
    return "\n".join(["", "set_flag v, s, 0", "wait_flag v, s, 0", *saves])


def records(*scores):
    return np.array([(score, 0) for score in scores], np.float32)


# ---- vcompress


def test_compress_odd_lanes_in_place(simd):
    body = "vcompress.u32 d, d, pattern=odd, repeat=4" + saving("kept")
    d = results(body, np.uint32, d=np.arange(1, 257, dtype=np.uint32))
    assert list(d[:128]) == list(range(2, 257, 2))
    assert d[-2] == 128


def test_compress_by_bits_with_long_repeats(simd):
    a, bits = np.arange(400, dtype=np.uint16), np.zeros((2, 256), bool)
    bits[0, [0, 129, 149, 150]] = bits[1, 3:16] = True  # lane 150 lies past the repeat
    body = "vcompress.u16 d, a, bits=b, lanes=150, repeat=2, src_rs=10, bits_rs=1"
    d = results(body + saving("kept"), np.uint16, a=a, b=np.packbits(bits, bitorder="little"))
    assert list(d[:16]) == [0, 129, 149, *range(163, 176)]
    assert d[-4] == 16


def test_what_follows_the_kept_lanes_is_undefined():
    assert kinds("vcompress.f32 d, a, pattern=first, lanes=12") == ["undefined-data"]


def test_dst_needs_room_only_for_what_is_kept():
    body = "vcompress.f32 d + 2016, a, bits=b"
    assert kinds(body, b=np.uint8([0xFF])) == []
    assert "buffer-overrun" in kinds(body, b=np.uint8([0xFF, 1]))


# ---- s4 and the scaled conversions


def test_f16_to_s4(simd):
    a = np.float16([LARGEST, INF, -LARGEST, -INF, NAN, 0.0, -0.0, 0.0, 1.0, -2.0])
    d = results("vconv.s4.f16 d, a, count=10", np.uint8, a=a)
    assert list(d[:6]) == [0x77, 0x88, 0, 0, 0xE1, 0]


def test_s4_to_f16(simd):
    d = results("vconv.f16.s4 d, a, count=4", np.float16, a=np.uint8([0xE1, 0x78]))
    assert list(d[:4]) == [1, -2, -8, 7]


@pytest.mark.parametrize(("saturate", "largest"), [(0, INF), (1, LARGEST)])
def test_scaled_s32_to_f16(saturate, largest, simd):
    body = f"vconv.f16.s32 d, a, scale=1.0, count=2, saturate={saturate}"
    d = results(body, np.float16, a=np.int32([LARGEST, 2**31 - 1]), allow=["non-finite"])
    assert list(d[:2]) == [LARGEST, largest]


def test_a_scaled_conversion_rounds_once_and_does_not_overflow_early(simd):
    a = np.int32([2**30, 2**30 + 2**19 + 1, 2**30 + 2**19])
    d = results(f"vconv.f16.s32 d, a, scale={2.0**-20:.20f}, count=3", np.float16, a=a)
    assert list(d[:3]) == [1024, 1025, 1024]


def test_vdeq_fills_half_of_each_datablock(simd):
    a = np.zeros(32, np.int16)
    a[:4], a[16] = (20, 53, 26, 12), 22
    d = results("vdeq.u8.s16 d, a, half=1", np.uint8, a=a, d=np.full(64, 9, np.uint8))
    assert list(d[12:20]) == [9, 9, 9, 9, 20, 53, 26, 12]
    assert list(d[47:49]) == [9, 22]


def test_a_word_and_not_the_suffix_chooses_the_signedness():
    words = np.full(16, 0x4000_3F80_0000, np.uint64)
    words[1] = 0x3F80_0000
    result = run("vdeq.s8.s16 d, a, scales=b", a=np.int16([-5, -5]), b=words)
    assert list(result.outputs["result"][:2].view(np.int8)) == [-5, 0]
    (finding,) = result.findings
    assert (
        finding.kind == "type-mismatch" and "bit 46 of the word at b[8:16] is 0" in finding.message
    )


def test_wrap_keeps_the_low_bits(simd):
    a = np.float16([300, -129, INF, NAN])
    assert list(results("vconv.s8.f16 d, a, count=4, wrap=1", np.int8, a=a)[:4]) == [
        44,
        127,
        127,
        0,
    ]


# ---- Saturation


@pytest.mark.parametrize(
    ("line", "a", "b", "expected"),
    [
        ("vexp.f16 d, a", LARGEST, 0, LARGEST),
        ("vln.f16 d, a", 0, 0, -LARGEST),
        ("vadd.f16 d, a, b", -LARGEST, INF, LARGEST),
        ("vsub.f16 d, a, b", INF, INF, 0),
        ("vabs.f16 d, a", NAN, 0, 0),
        ("vmla.f16 d, a, b", 1000, 1000, LARGEST - 1024),  # the product saturates first
        ("vcgadd.f16 d, a", [*[1] * 15, NAN], 0, 14),
        ("vcadd.f16 d, a", [-INF, *[1] * 127], 0, -65376),
    ],
)
def test_saturating_f16(line, a, b, expected, simd):
    inputs = {"a": np.float16(a), "b": np.float16(b), "d": np.float16(-1024)}
    d = results(f"{line}, saturate=1", np.uint16, **inputs)
    assert d[0] == np.float16(expected).view(np.uint16)


def test_f32_never_saturates(simd):
    a = np.float32([INF])
    assert results("vadd.f32 d, a, a, saturate=1", np.float32, a=a)[0] == INF


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_saturating_integers(dtype, simd):
    low, high, suffix = np.iinfo(dtype).min, np.iinfo(dtype).max, f"s{np.iinfo(dtype).bits}"
    a, b = dtype([high, low, low, high]), dtype([1, -1, 1, -1])
    for name, expected in {
        "vadd": [high, low, low + 1, high - 1],
        "vsub": [high - 1, low + 1, low, high],
        "vmul": [high, high, low, -high],
    }.items():
        assert (
            list(results(f"{name}.{suffix} d, a, b, saturate=1", dtype, a=a, b=b)[:4]) == expected
        )


# ---- Totals and merges


def test_the_sum_of_all_repeats(simd):
    body = "vcsum.f32 a, count=300" + saving("sum")
    assert results(body, np.float32, a=np.arange(512, dtype=np.float32))[-2] == 299 * 150


def test_the_extreme_of_all_repeats(simd):
    a = np.ones(384, np.float16)
    a[[200, 300]] = 7
    d = results("vcmax.f16 d, a, repeat=3" + saving("extreme", "extreme_index"), np.uint64, a=a)
    assert list(d[-2:]) == [np.float16(7).view(np.uint16), 200]


def test_a_merge_stops_when_a_list_ends(simd):
    body = "vmrgsort.f32 d, a, 2, b, 3, stop=1" + saving("merged0", "merged1")
    d = results(body, np.uint8, a=records(9, 7), b=records(8, 3, 1), d=records(*[5] * 5))
    assert list(d.view(np.float32)[:10:2]) == [9, 8, 7, 5, 5]
    assert list(d.view(np.uint64)[-2:]) == [2, 1]


def test_a_merge_repeats(simd):
    body = "vmrgsort.f32 d, a, 1, a + 8, 1, src2=a + 16, len2=1, src3=a + 24, len3=1, repeat=2"
    d = results(body, np.float32, a=records(1, 4, 2, 3, 8, 5, 7, 6))
    assert list(d[:16:2]) == [4, 3, 2, 1, 8, 7, 6, 5]


def test_no_lanes_give_zero():
    body = "vcompress.f32 d, a, pattern=all\nvcompress.f32 d, a, pattern=all, repeat=0"
    assert results(body + saving("kept"), np.uint64)[-1] == 0


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("vcsum.f32 a\ngetspr x6, sum", "race", "nothing makes it wait for the vcsum.f32"),
        (saving("kept"), "undefined-data", "which nothing has written"),
        ("vcsum.f32 junk" + saving("sum"), "undefined-data", "computed from undefined data"),
        ("vcompress.f32 b, a, bits=junk" + saving("kept"), "undefined-data", "undefined data"),
        ("vcmax.f32 d, a, count=64" + saving("extreme"), "undefined-data", "a dense source"),
        ("vmrgsort.f32 d, a, 1, b, 1" + saving("merged0"), "undefined-data", "only after stop=1"),
    ],
)
def test_a_register_that_cannot_be_trusted(body, kind, words):
    (finding,) = run(body).findings
    assert finding.kind == kind and words in finding.message


def test_an_f16_total_that_overflows_is_traced():
    body = "vcsum.f16 a, repeat=2\npipe_barrier all\ngetspr x6, sum\nvdup.f16 d, x6"
    (finding,) = run(body, a=np.full(256, 300, np.float16)).findings
    assert finding.kind == "non-finite" and "vcsum.f16" in finding.message


# ---- The 16-address transpose


def test_transposed_rows_of_halves(simd):
    d = results("vtranspose_rows.f16 d, a", np.float16, a=np.arange(256, dtype=np.float16))
    assert list(d[:16]) == list(range(0, 256, 16))
    assert list(d[240:256]) == list(range(15, 256, 16))


def test_transposed_rows_of_words(simd):
    d = results("vtranspose_rows.s32 d, a", np.int32, a=np.arange(128, dtype=np.int32))
    assert list(d[:16]) == list(range(0, 128, 8))


def test_nchw_to_nc1hwc0(simd):
    planes = np.arange(16 * 48, dtype=np.uint16).reshape(16, 48)
    body = "vtranspose_rows.u16 d, a, repeat=3, src_stride=3, src_rs=1, dst_rs=16"
    assert np.array_equal(results(body, np.uint16, a=planes)[: planes.size], planes.T.ravel())


def test_transposed_rows_from_lists(simd):
    rng = np.random.default_rng(0)
    a, (to, source) = (
        rng.integers(0, 999, (64, 16), np.uint16),
        (rng.permutation(32)[:16] for _ in "ab"),
    )
    body = "vtranspose_rows.u16 d, a, dst_list=b, src_list=b + 128, repeat=2, dst_rs=32, src_rs=5"
    d = results(body, np.uint16, a=a, b=np.uint64([*to, *source]) * 32).reshape(64, 16)
    expected = np.zeros_like(a)
    expected[to], expected[to + 32] = a[source].T, a[source + 5].T
    assert np.array_equal(d, expected)


@pytest.mark.parametrize(
    ("offset", "kind"),
    [
        (16, "misaligned"),
        (2**20, "out-of-bounds"),
        (2**64 - 32, "out-of-bounds"),
        (2048, "buffer-overrun"),
    ],
)
def test_a_bad_offset_in_a_list(offset, kind):
    offsets = np.uint64([*range(0, 480, 32), offset])
    assert kinds("vtranspose_rows.u16 d, a, dst_list=b", b=offsets) == [kind]


# ---- The compare mask


def test_a_masked_compare(simd):
    a = [86.72287, 9.413112, 17.033222, -64.10005, -66.2691, -65.57659, 15.898049, 94.61241]
    b = [2.2989323, 51.8879, -81.49718, 41.189415, 6.4081917, 92.566666, 53.205498, -94.47063]
    inputs = {"a": np.float32(a), "b": np.float32(b), "d": np.full(16, 0xFF, np.uint8)}
    assert results("vcmp_masked.f32 d, a, b, lt", np.uint8, **inputs)[0] == 122
    d = results("vcmp_masked.f32 d, a, b, lt, mask=10", np.uint8, **inputs)
    assert list(d[:3]) == [122, 0xFC, 0xFF]


def test_a_select_that_reuses_its_bits(simd):
    body = "vsels.f32 d, b, a, 0.0, repeat=2, reuse=1"
    d = results(body, np.float32, a=np.ones(128, np.float32), b=np.uint8([5]))
    assert list(np.flatnonzero(d)) == [0, 2, 64, 66]


def test_a_gather_from_any_element(simd):
    a, b = np.arange(16, dtype=np.float32), np.uint32([0, 8])
    assert list(results("vgather.f32 d, a + 4, b, count=2", np.float32, a=a, b=b)[:2]) == [1, 3]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("vcompress.f32 d, a", "one of pattern and bits"),
        ("vconv.s4.f16 d, a, count=3", "must be even for s4"),
        ("vconv.f16.s4 d, a, mask_lo=6", "equal mask bits"),
        ("vconv.f16.f32 d, a, scale=2.0", "only vconv.f16.s32 takes a scale"),
        ("vconv.f16.s32 d, a, round=floor", "only to nearest even"),
        ("vdeq.s8.s16 d, a, scales=b, offset=1", "scales replaces"),
        ("vmrgsort.f32 d, a, 4, a + 32, 4, repeat=2", "four lists of equal length"),
        ("vmrgsort.f32 d, a, 1, b, 1, src2=a, len2=1, src3=b, len3=1, repeat=2", "back to back"),
        ("vmrgsort.f32 d, a, 4, b, 4, repeat=2, stop=1", "cannot stop early"),
        ("vtranspose_rows.f16 d, a, dst_half=1", "only 8-bit types"),
    ],
)
def test_a_broken_rule_is_an_assembly_error(line, words):
    with pytest.raises(npu_emu.AssemblyError, match=words):
        run(line)
