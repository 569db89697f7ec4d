"""Figures and advice that must tell the cube cores from the vector cores."""

import json

import pytest

import npu_emu
from support import PROGRAMS, cli

# As in attention, each step goes from the cube to the vector cores, and back.
PING_PONG = """
.default AHEAD, 0
.default STEPS, 8
.kernel k
.blocks CORES
.workspace box, f32[BLOCKS, 2, 64, 64]
.buffer a0, l0a, f16[128, 128]
.buffer b0, l0b, f16[128, 128]
.buffer c0, l0c, f32[128, 128]
.buffer xs, ub, f32[32, 64]
.macro produce step
        mmad.f16 c0, a0, b0, 128, 128, 128
        mmad.f16 c0, a0, b0, 128, 128, 128, acc=1
        set_flag m, fix, 0
        wait_flag m, fix, 0
        copy_l0c_to_gm.f32.f32 box[block_idx, step % 2], c0, 64, 64
        cross_set_flag fix, group, 0
.endm
.entry cube
.if AHEAD
        produce 0
.endif
.for step, 0, STEPS
.if step + AHEAD < STEPS
        produce step + AHEAD
.endif
        cross_wait_flag 1
.endfor
        halt
.entry vector
.for step, 0, STEPS
        cross_wait_flag 0
        copy_gm_to_ub xs, box[block_idx, step % 2, sub_block_idx * 32], 8192
        set_flag mte2, v, 0
        wait_flag mte2, v, 0
.rept 8
        vexp.f32 xs, xs, repeat=32
.endr
        cross_set_flag v, group, 1
.endfor
        halt
.end
"""
PAGE_TABLE = """
.default PITCH, 16
.kernel k
.const  table, s32[64 * PITCH], 1
.in     pages, f16[16, 256]
.buffer k1, l1, f16[64, 256]
.reg    page
.for i, 0, 64
        ld.s32  page, table[i * PITCH]
        copy_gm_to_l1 k1[i], pages[page], 512
.endfor
        halt
.end
"""


def profile_of(source, **defines):
    return npu_emu.assemble(source, defines).profile(chip="910b", timing_only=True, check=False)


@pytest.mark.parametrize("steps", [4, 16])
def test_cores_that_take_turns_are_told_to_run_a_step_apart(steps):
    before, after = (profile_of(PING_PONG, AHEAD=ahead, STEPS=steps) for ahead in (0, 1))
    tip, saved = before.advice[0], before.result.cycles - after.result.cycles
    assert "take turns" in before.bottleneck
    assert tip["kind"] == "cores-take-turns"
    assert PING_PONG.split("\n")[tip["line"] - 1].strip() == "cross_wait_flag 1"
    assert saved > 0.1 * before.result.cycles
    assert tip["cycles"] / 2 < saved < tip["cycles"] * 1.5


def test_a_kernel_whose_cube_core_runs_ahead_is_not_told_so():
    program = npu_emu.load(PROGRAMS / "matmul_gelu.s")
    for size in (512, 2048):
        profile = program.profile({"M": size, "N": size}, chip="910b", timing_only=True)
        assert "cores-take-turns" not in [tip["kind"] for tip in profile.advice]


def test_a_cube_core_gets_advice_that_it_can_follow():
    before, after = (profile_of(PAGE_TABLE, PITCH=pitch) for pitch in (16, 1))
    tip = before.advice[0]
    assert (tip["kind"], "side by side" in tip["message"]) == ("dcache", True)
    assert "copy_gm_to_ub" not in str(before)
    assert before.result.cycles - after.result.cycles == pytest.approx(tip["cycles"], rel=0.25)


def test_run_and_tune_keep_the_kinds_of_core_apart():
    args = [PROGRAMS / "matmul_gelu.s", "--timing-only", "--chip=910b", "M=1024", "N=1024"]
    result = json.loads(cli("run", *args, "--json").stdout)
    cube, vector = (result["pipes_by_core_kind"][kind]["mte2"] for kind in ("cube", "vector"))
    assert vector["busy_cycles"] < result["pipes"]["mte2"]["busy_cycles"] < cube["busy_cycles"]
    text = cli("run", *args).stdout
    assert text.index("cube cores") < text.index("vector cores")
    assert text.count("mte2  load") == 2
    share = cube["busy_cycles"] / result["cycles"]
    assert f"mte2 of the cube cores, {share:.0%} busy" in cli("tune", *args, "--jobs=1").stdout
