"""Worked examples, whose numbers follow from Huawei's descriptions of these instructions."""

import numpy as np
import pytest
from mte.cases import step
from mte.model import pack_s4
from mte.rig import Rig


def rig_of(*arrays):
    """GM and L1 hold each array at the next multiple of 2048 bytes."""
    raw = [np.ascontiguousarray(array).view("u1").ravel() for array in arrays]
    return Rig(np.concatenate([np.pad(part, (0, -len(part) % 2048)) for part in raw]), [])


def test_padded_copy():
    rig = rig_of(np.arange(1, 17, dtype="i2"))
    bursts = {"dst": 0, "src": 0, "len": 6, "bursts": 2, "src_stride": 8}
    ub = rig.check(step("copy_gm_to_ub.s16", **bursts))["ub"]
    assert ub.bytes.view("i2")[:32].tolist() == [1, 2, 3, *[1] * 13, 5, 6, 7, *[5] * 13]
    assert ub.undefined[:64].tolist() == ([False] * 6 + [True] * 26) * 2
    ub = rig.check(step("copy_gm_to_ub.s16", **bursts, pad_left=2, pad_right=1, pad_value=9))["ub"]
    assert ub.bytes.view("i2")[:16].tolist() == [9, 9, 1, 2, 3, *[9] * 11]
    assert not ub.undefined[:64].any()


def test_transposing_load_of_words():
    rig = rig_of(np.arange(256, dtype="u4"))
    dst = rig.check(step("load2d_trans_b.u32", dst=0, src=0))["l0b"].bytes.view("u4")
    assert dst[:8].tolist() == list(range(0, 64, 8))
    assert dst[[8, 64, 128, 255]].tolist() == [1, 128, 64, 255]


def test_transposing_load_of_bytes():
    rig = rig_of((np.arange(1024) % 251).astype("u1"))
    dst = rig.check(step("load2d_trans_a.u8", dst=0, src=0))["l0a"].bytes
    assert dst[[0, 1, 2, 8, 32, 512]].tolist() == [0, 32, 64, 5, 1, 16]


def test_img2col():
    pads = {f"pad_{edge}": 1 for edge in ("top", "bottom", "left", "right")}
    load = step("load3d_a.f16", dst=0, src=0, h=4, w=4, c=16, m=16, k=144, kh=3, kw=3, **pads)
    l0a = rig_of(np.arange(1, 257, dtype="f2")).check(load)["l0a"]
    assert np.flatnonzero(l0a.undefined)[0] == 9 * 512
    fractals = l0a.bytes.view("f2").reshape(-1, 16, 16)[:9]
    assert fractals[:, 0, 0].tolist() == [0, 0, 0, 0, 1, 17, 0, 65, 81]
    assert fractals[:, 5, 0].tolist() == [1, 17, 33, 65, 81, 97, 129, 145, 161]


def test_four_channels_are_packed_tightly():
    image = np.arange(4 * 16, dtype="u2").reshape(4, 16)
    load = step("load3d_a.u16", dst=0, src=0, h=2, w=2, c=4, m=1, k=16, kh=2, kw=2)
    row = rig_of(image).check(load)["l0a"].bytes.view("u2")[:16]
    assert row.tolist() == image[:, :4].ravel().tolist()


def test_ragged_product_from_gm_to_gm():
    a = np.subtract.outer(np.arange(18), np.arange(20)).astype("f2")
    b = (np.add.outer(np.arange(20), np.arange(24)) % 3).astype("f2")
    memories = rig_of(a, b).check(
        step("copy_nd_to_nz.f16", dst=0, src=0, rows=18, cols=20),
        step("copy_nd_to_nz.f16", dst=2048, src=2048, rows=20, cols=24),
        *(
            step(name, dst=1024 * i, src=src + 512 * i, repeat=2, src_stride=2)
            for name, src in (("load2d_a.f16", 0), ("load2d_trans_b.f16", 2048))
            for i in range(2)
        ),
        step("mmad.f16", c=0, a=0, b=0, m=18, k=20, n=24),
        step("copy_l0c_to_gm.f32.f32", dst=4096, src=0, m=18, n=24),
    )
    l1, l0a, l0b = (memories[name].bytes.view("f2") for name in ("l1", "l0a", "l0b"))
    assert l1[787:800].tolist() == [-2, *[0] * 12]
    assert (l1[272], l0a[787], l0a[528], l0b[563]) == (17, -2, 17, 1)
    assert memories["l0c"].bytes.view("f4")[[0, 272, 518]].tolist() == [-184, 139, -203]
    assert np.count_nonzero(~memories["gm"].undefined[4096:]) == 432 * 4
    out = memories["gm"].bytes[4096:].view("f4")[:432]
    assert (out[408], out[22]) == (139, -203)
    assert np.array_equal(out.reshape(18, 24), a.astype("f4") @ b.astype("f4"))


@pytest.mark.parametrize(
    ("relu", "expected"), [(0, [6, 7, 105, -95, 127, -128]), (1, [6, 7, 105, 5, 127, 5])]
)
def test_requantisation_drops_the_low_bits_of_the_scale(relu, expected):
    sums = np.array([15, 25, 1005, -1005, 5000, -5000], "i4")
    memories = rig_of(sums).check(
        step("copy_l1_to_bt.s32", dst=0, src=0, len=32),
        step("load2d_a.s8", dst=0, src=512),
        step("load2d_b.s8", dst=0, src=512),
        step("mmad.s8", c=0, a=0, b=0, m=1, k=1, n=6, bias=0),
        step(
            "copy_l0c_to_gm.s8.s32", dst=0, src=0, m=1, n=6, scale=0x3DCCCCCD, offset=5, relu=relu
        ),
    )
    assert memories["gm"].bytes[:6].view("i1").tolist() == expected


# ---- The operations of serving kernels


def sums_of(values, kind="s32"):
    """Steps that put `values`, which start L1, into each of 16 rows of L0C."""
    yield step("fill_l0a.u16", dst=0, value=0, len=512)
    yield step("fill_l0b.u16", dst=0, value=0, len=4096)
    yield step(f"copy_l1_to_bt.{kind}", dst=0, src=0, len=512)
    yield step(
        "mmad.s8" if kind == "s32" else "mmad.f16", c=0, a=0, b=0, m=16, k=16, n=len(values), bias=0
    )


def test_a_scale_for_each_column():
    sums = np.int32([30, -70, 100, 1000, -70])
    words = np.full(5, 0x0000_4000_4000_0000, np.uint64)
    words[3] |= np.uint64(1 << 36 | 3 << 32 | (-5 & 511) << 37)  # a shift of 4, and an offset
    words[4] ^= np.uint64(1 << 46)  # u8
    gm = rig_of(sums, words).check(
        *sums_of(sums),
        step("copy_l1_to_fb", dst=0, src=2048, len=128),
        step("copy_l0c_to_gm.s8.s32", dst=0, src=0, m=1, n=5, scales=0),
    )["gm"]
    assert gm.bytes.view("i1")[:5].tolist() == [60, -128, 127, 119, 0]


def test_a_batch_of_matrices_with_a_row_stride():
    batch = {"batch": 2, "src_batch_stride": 384, "dst_batch_stride": 320, "dst_row_stride": 2}
    copy = step("copy_nd_to_nz.u16", dst=4096, src=0, rows=8, cols=32, dst_rows=37, **batch)
    l1 = rig_of(np.arange(1024, dtype="u2")).check(copy)["l1"]
    assert l1.bytes[4096:].view("u2")[1009] == 497


def test_a_strided_fill():
    fill = step("fill_l1.u16", dst=4096, value=7, len=96, bursts=5, dst_stride=256)
    written = ~rig_of(np.zeros(1)).check(fill)["l1"].undefined[4096::32]
    assert np.flatnonzero(written).tolist() == [8 * i + j for i in range(5) for j in range(3)]


@pytest.mark.parametrize(
    ("mode", "bits", "rounded"),
    [
        ("even", 0x3F800800, 0x3F800000),
        ("even", 0x3F801800, 0x3F802000),
        ("even", 0x3F800801, 0x3F801000),
        ("even", 0x3FFFFFFF, 0x40000000),
        ("even", 0x7F7FFFFF, 0x7F800000),
        ("even", 0x007FFFFF, 0),
        ("near", 0xBF801800, 0xBF801000),
        ("near", 0x3F801801, 0x3F802000),
    ],
)
def test_hf32(mode, bits, rounded):
    l0c = rig_of(np.uint32([bits]), np.float32([1])).check(
        step("load2d_a.f32", dst=0, src=0),
        step("load2d_b.f32", dst=0, src=2048),
        step("mmad.f32", c=0, a=0, b=0, m=1, k=1, n=1, hf32=mode),
    )["l0c"]
    assert l0c.bytes.view("u4")[0] == rounded


@pytest.mark.parametrize(
    ("k", "k_align", "fractals"), [(36, 8, 5), (36, 16, 6), (44, 8, 6), (44, 16, 6)]
)
def test_k_align_sets_where_the_next_rows_start(k, k_align, fractals):
    numbered = np.arange(12, dtype="f4").repeat(128)
    first_of_k = np.zeros(6 * 128, "f4")
    first_of_k[0] = 1
    l0c = rig_of(numbered, first_of_k).check(
        step("load2d_a.f32", dst=0, src=0, repeat=12),
        step("load2d_b.f32", dst=0, src=6144, repeat=6),
        step("mmad.f32", c=0, a=0, b=0, m=32, k=k, n=1, k_align=k_align),
    )["l0c"]
    assert l0c.bytes.view("f4")[16 * 16] == fractals


def numbered_sums(fractals):
    """A rig in whose L0C each word holds its own index."""
    indices = np.arange(256 * fractals, dtype="f4").reshape(-1, 16, 2, 8).transpose(0, 2, 1, 3)
    identity = np.eye(16, dtype="f4").reshape(16, 2, 8).transpose(1, 0, 2)
    data = np.concatenate([identity.ravel(), indices.ravel()]).view("u1")
    setup = [
        step("load2d_b.f32", dst=0, src=0, repeat=2),
        step("load2d_a.f32", dst=0, src=1024, repeat=2 * fractals),
        step("mmad.f32", c=0, a=0, b=0, m=16 * fractals, k=16, n=16),
    ]
    return Rig(data, setup)


def test_a_batch_leaves_l0c():
    batch = {"batch": 2, "src_batch_stride": 16384, "dst_batch_stride": 4096}
    store = step(
        "copy_l0c_to_gm.f32.f32", dst=0, src=0, m=48, n=32, src_rows=64, dst_stride=64, **batch
    )
    assert numbered_sums(24).check(store)["gm"].bytes.view("f4")[4241] == 20612 / 4


@pytest.mark.parametrize(("n", "groups"), [(32, 4), (24, 3)])
def test_split_gives_fractals_of_eight_columns(n, groups):
    store = step("copy_l0c_to_gm.f32.f32", dst=16384, src=0, m=64, n=n, layout="nz", split=1)
    gm = numbered_sums(8).check(store)["gm"]
    assert np.count_nonzero(~gm.undefined[16384:]) == groups * 4 * 512
    i, j = np.mgrid[:64, :n]
    found = gm.bytes[16384:].view("f4")[8 * (j // 8 * 64 + i) + j % 8]
    assert np.array_equal(found, 16 * (j // 16 * 64 + i) + j % 16)


def test_an_s4_product_from_row_major_matrices():
    rng = np.random.default_rng(0)
    a, b = rng.integers(-8, 8, (16, 128), np.int8), rng.integers(-8, 8, (128, 64), np.int8)
    gm = rig_of(pack_s4(a), pack_s4(b)).check(
        step("copy_nd_to_nz.s4", dst=8192, src=0, rows=16, cols=128),
        step("copy_nd_to_nz.s4", dst=12288, src=2048, rows=128, cols=64),
        step("load3d_a.s4", dst=0, src=8192, h=1, w=16, c=128, m=16, k=128),
        step("load2d_trans_b.s4", dst=0, src=12288, repeat=2),
        step("mmad.s4", c=0, a=0, b=0, m=16, k=128, n=64),
        step("copy_l0c_to_gm.s32.s32", dst=0, src=0, m=16, n=64),
    )["gm"]
    assert np.array_equal(gm.bytes[:4096].view("i4").reshape(16, 64), a.astype(int) @ b)


def test_fractals_from_gm_in_reverse():
    rig = rig_of(np.arange(4, dtype="u1").repeat(512))
    load = step("load2d_gm_l1.u8", dst=4096, src=1025, repeat=3, src_stride=-1)
    assert rig.check(load)["l1"].bytes[4096:5632:512].tolist() == [2, 1, 0]
