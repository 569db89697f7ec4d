"""Worked examples, whose numbers follow from Huawei's descriptions of these instructions."""

import numpy as np
import pytest
from mte.cases import step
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
