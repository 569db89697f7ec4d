"""Every MTE instruction leaves the bytes, and the undefined bytes, that the model does."""

import numpy as np
import pytest
from mte.cases import SIZES, Dice, step
from mte.model import MODELS
from mte.rig import Rig, check_random_steps, each_variant

from npu_emu.isa.table import UNITS

ROOMY = SIZES | {"gm": 70_000, "l1": 70_000, "l0a": 65536, "l0b": 65536}


def test_every_row_has_a_model():
    assert set(MODELS) == {row.name for row in (*UNITS["mte"], *UNITS["cube"])}


@each_variant(UNITS["mte"])
def test_random_operands(name, types):
    intricate = name.startswith(("load3d", "copy_l0c", "copy_gm_to_ub", "copy_ub_to_gm"))
    check_random_steps(name, types, rigs=2, steps_each=5 if intricate else 2)


@pytest.mark.parametrize("mnemonic", ["load3d_a.f16", "load3d_b.bf16", "load3d_b.f32"])
@pytest.mark.parametrize("filter_size", [1, 3])
def test_load3d_of_a_tall_window(mnemonic, filter_size):
    pads = {f"pad_{edge}": filter_size // 2 for edge in ("top", "bottom", "left", "right")}
    window = {"h": 25, "w": 41, "c": 16, "m": 1020, "k": 16, "m_start": 5}
    rig = Rig(Dice(mnemonic).values("u8", 66048), [], ROOMY)
    rig.check(step(mnemonic, dst=0, src=32, kh=filter_size, kw=filter_size, **window, **pads))


@pytest.mark.parametrize("to", ["f32", "f16", "bf16", "s8"])
@pytest.mark.parametrize(
    "shape",
    [
        {"m": 3, "n": 4095, "src_rows": 0, "atomic": "add"},
        {"m": 300, "n": 17, "src_rows": 16, "dst_stride": 19},
        {"m": 300, "n": 48, "src_rows": 32, "layout": "nz", "atomic": "max"},
    ],
    ids=["wide", "tall", "nz"],
)
def test_fixpipe_of_long_rows_and_columns(to, shape):
    setup = [
        step("load2d_a.f16", dst=0, src=0, repeat=24),
        step("load2d_b.f16", dst=0, src=1024),
        step("mmad.f16", c=0, a=0, b=0, m=384, k=16, n=16),
    ]
    data = np.random.default_rng(1).normal(size=32768).astype("f2").view("u1")
    Rig(data, setup, ROOMY).check(step(f"copy_l0c_to_gm.{to}.f32", dst=32, src=0, **shape))


@pytest.mark.parametrize("kind", ["f16", "bf16", "f32"])
@pytest.mark.parametrize("atomic", ["add", "max", "min"])
def test_atomics_on_every_pair_of_special_values(kind, atomic):
    size, infinity = {"f16": (2, 0x7C00), "bf16": (2, 0x7F80), "f32": (4, 0x7F800000)}[kind]
    positive = np.array([0, 1, 2, infinity // 2, infinity - 1, infinity, infinity + 1, 77])
    specials = np.concatenate([positive, positive + 128 * 256 ** (size - 1)]).astype(f"u{size}")
    data = np.concatenate([np.repeat(specials, 16), np.tile(specials, 16)]).view("u1")
    Rig(data, []).check(
        step("copy_gm_to_ub", dst=0, src=256 * size, len=256 * size),
        step(f"copy_ub_to_gm.{kind}", dst=0, src=0, len=256 * size, atomic=atomic),
    )
