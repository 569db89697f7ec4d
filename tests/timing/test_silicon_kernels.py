"""The kernels that are timed against silicon are right, so their times mean something."""

import numpy as np
import pytest

import npu_emu
from support import ROOT

KERNELS = ROOT / "benchmarks/silicon/kernels"


def small_integers(*shape):
    return np.random.default_rng(1).integers(-2, 3, (2, *shape)).astype(np.float16)


@pytest.mark.parametrize(
    "defines",
    [{}, {"SCALAR_LOOP": 1}, {"TILE": 16384, "SETS": 2}, {"TILE": 16256, "SETS": 2, "SKEWED": 1}],
    ids=str,
)
def test_the_add_ladder_adds(defines):
    x, y = small_integers(20, 8192)
    program = npu_emu.load(KERNELS / "add.s", defines | {"ROWS": 20})
    result = program.run({"x": x, "y": y}, chip="910b", blocks=3)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["z"], x + y)


@pytest.mark.parametrize(
    "defines",
    [{}, {"A_DEPTH": 64, "B_DEPTH": 64, "BUFFERS": 1}, {"UNIT_FLAGS": 0, "ROUNDS": 2}],
    ids=str,
)
def test_the_matmul_multiplies(defines):
    a, b = small_integers(1024, 1024)
    sizes = {"SIZE": 1024, "BLOCK_M": 256, "BLOCK_N": 768}
    result = npu_emu.load(KERNELS / "matmul.s", defines | sizes).run({"a": a, "b": b}, chip="910b")
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], a.astype("f4") @ b.astype("f4").T)
