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


def run(name, defines, arguments, **options):
    result = npu_emu.load(KERNELS / f"{name}.s", defines).run(arguments, chip="910b", **options)
    assert not result.findings
    return result.outputs


def test_the_probe_pokes_every_row():
    defines = {"ROWS": 7, "COLS": 64, "TILE": 32}
    assert run("probe", defines, {}, random=True, blocks=3)["flags"].tolist() == [1] * 7


@pytest.mark.parametrize(
    ("inputs", "reference"),
    [(1, lambda x: np.maximum(x[0], 0)), (2, lambda x: x[0] * x[1]), (4, sum)],
)
def test_the_elementwise_kernels_compute(inputs, reference):
    x = small_integers(inputs, 7, 8192)[0]
    outputs = run("elementwise", {"INPUTS": inputs, "TILES": 7, "SHARE": 4}, {"x": x})
    np.testing.assert_array_equal(outputs["z"], reference(x))


def test_the_norm_normalises():
    x = small_integers(7, 7200)[0]
    wide = x.astype(float)
    expected = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True)
    outputs = run("norm", {"ROWS": 7, "COLS": 7200}, {"x": x}, blocks=2)
    np.testing.assert_allclose(outputs["y"], expected, atol=2e-3)


def test_topk_finds_the_largest():
    x = np.random.default_rng(1).permutation(12 * 1280).reshape(12, 1280).astype(np.float32)
    outputs = run("topk", {"ROWS": 12}, {"x": x}, blocks=2)
    places = np.argsort(-x[:, :1024])[:, :1000]
    np.testing.assert_array_equal(outputs["places"], places)
    np.testing.assert_array_equal(outputs["best"], np.take_along_axis(x, places, 1))


def test_the_convolution_convolves():
    x, weights = small_integers(2, 8, 48, 16), small_integers(2, 9, 512, 16)[0]
    defines = {"IMAGES": 2, "PARTS": 1, "C": 32, "N": 512}
    padded = np.pad(x.astype("f4"), [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)])
    taps = np.stack([padded[:, :, i : i + 8, j : j + 48] for i in range(3) for j in range(3)], 2)
    sums = np.einsum("ipthwc,ptnc->inhw", taps, weights.astype("f4"), optimize=True)
    expected = sums.reshape(2, 32, 16, 384).swapaxes(2, 3)
    np.testing.assert_array_equal(run("conv", defines, {"x": x, "weights": weights})["y"], expected)
