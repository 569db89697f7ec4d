"""What the manual says about the kernels' simulated speed."""

import pytest

import npu_emu
from npu_emu.programs import EXAMPLES

CHIPS = ("davinci", "910b")


def on_one_core(name, dims, chip="davinci", **defines):
    program = npu_emu.load(EXAMPLES[name].path, defines)
    return program.run(dims, chip=chip, blocks=1, timing_only=True, check=False)


def cubed(size):
    return dict.fromkeys("MNK", size)


def test_matmul_keeps_the_cube_busy():
    result = on_one_core("matmul", cubed(2048))
    assert result.pipes["m"]["busy_cycles"] >= 0.85 * result.cycles
    assert result.cycles <= 2048**3 / 4096 / 0.85  # and busy with useful work


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("name", "dims"), [("add", {}), ("matmul", cubed(1024))])
def test_double_buffering_saves_a_quarter(name, dims, chip):
    double = on_one_core(name, dims, chip)
    single = on_one_core(name, dims, chip, BUFFERS=1)
    assert double.cycles <= 0.75 * single.cycles


def test_the_fused_epilogue_overlaps_the_cube():
    fused = on_one_core("matmul_bias_relu", cubed(512))
    assert fused.cycles < on_one_core("matmul_bias_relu", cubed(512), FUSED=0).cycles
    others = sum(fused.pipes[pipe]["busy_cycles"] for pipe in ("m", "v", "mte3"))
    assert fused.cycles < others


def test_split_k_spreads_one_tile_over_the_cores():
    dims = {"M": 64, "N": 64, "K": 16384}
    split = npu_emu.load(EXAMPLES["matmul_split_k"].path).run(dims, timing_only=True)
    assert split.cycles * 4 < on_one_core("matmul", dims).cycles
