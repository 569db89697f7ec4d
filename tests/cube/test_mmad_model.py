"""mmad gives the model's bits on every SIMD path."""

import numpy as np
import pytest
from mte.cases import SIZES, Dice, step
from mte.model import DTYPES, size_of
from mte.rig import Rig, check_random_steps, each_variant

from npu_emu.isa.table import UNITS


@each_variant(UNITS["cube"])
def test_random_operands(name, types):
    check_random_steps(name, types, rigs=8, steps_each=4)


@pytest.mark.parametrize("kind", ["f16", "bf16", "f32", "s8", "s4"])
def test_the_longest_k_on_a_chip_with_large_buffers(tmp_path, kind):
    """Neither A nor four column groups of B fit the host's scratch area."""
    size, chip = 1 << 21, tmp_path / "roomy.toml"
    chip.write_text(
        f'format = 1\nextends = "davinci"\nname = "roomy"\n'
        f"[memory]\nl1 = {size}\nl0a = {size}\nl0b = {size}\n"
    )
    values = Dice(kind).rng.normal(size=255 * 512 // size_of(kind)) * 30
    fractals = 5 * 4096 * size_of(kind) // 32
    setup = [
        step(f"load2d_{side}.s8", dst=512 * first, src=0, repeat=255)
        for side in "ab"
        for first in range(0, fractals, 255)
    ]
    sizes = SIZES | dict.fromkeys(("gm", "l1", "l0a", "l0b"), 512 * (fractals + 255))
    rig = Rig(values.astype(DTYPES[kind]).view("u1"), setup, sizes, chip)
    rig.check(
        step(f"mmad.{kind}", c=0, a=0, b=0, m=67 if kind in ("s8", "s4") else 33, k=4095, n=65)
    )


def dot(kind, start, a, b):
    """start + a . b, where the model and the core agree."""
    sums = np.dtype("i4" if kind == "s8" else "f4")
    data = np.zeros((3, 512), np.uint8)
    for part, values, dtype in zip(data, (a, b, [start]), (*[DTYPES[kind]] * 2, sums), strict=True):
        part.view(dtype)[: len(values)] = values
    memories = Rig(data.ravel(), []).check(
        step("load2d_a.s8", dst=0, src=0),
        step("load2d_b.s8", dst=0, src=512),
        step("copy_l1_to_bt.f32", dst=0, src=1024, len=64),
        step(f"mmad.{kind}", c=0, a=0, b=0, m=1, k=len(a), n=1, bias=0),
    )
    return memories["l0c"].bytes.view(sums)[0]


def test_a_step_is_fused():
    assert dot("f32", -1, [1 + 2**-12], [1 + 2**-12]) == 2**-11 + 2**-24


@pytest.mark.parametrize("sign", [1, -1])
def test_a_step_is_not_rounded_twice(sign):
    """The product lies just short of a tie, which a sum in f64 would round it to."""
    start = sign * (1 + 2**-23)
    assert dot("f32", start, [sign * (1 + 2**-23)], [2**-24 * (1 - 2**-23)]) == start


def test_a_bf16_product_may_overflow_if_the_sum_does_not():
    assert dot("bf16", -(2.0**127), [2.0**64], [2.0**64]) == 2.0**127


def test_k_ascends():
    assert dot("f16", 0, [4096, 1, 1], [4096, 1, 1]) == 2**24
    assert dot("f16", 0, [1, 1, 4096], [1, 1, 4096]) == 2**24 + 2


def test_subnormals_are_kept():
    assert dot("f32", 0, [2.0**-100], [2.0**-49]).view("u4") == 1


def test_there_is_one_nan():
    assert dot("f16", 0, [np.inf], [0]).view("u4") == 0x7FC00000


def test_s8_saturates_once():
    top = 2**31 - 1
    assert dot("s8", top - 5, [100, 0, -100], [100, 0, 100]) == top - 5
    assert dot("s8", top - 5, [100], [100]) == top
    assert dot("s8", -top, [-128], [127]) == -top - 1
