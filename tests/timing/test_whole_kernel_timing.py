"""Whole kernels: pipes overlap on davinci, 910b agrees with silicon, and any chip runs."""

import pytest

import npu_emu
from npu_emu.isa.chip import ChipError, parse_chip
from npu_emu.isa.chip_schema import KEYS
from support import PROGRAMS, ROOT, run_source


def test_double_buffering_keeps_the_cube_busy():
    sizes = dict.fromkeys("MNK", 1024)
    result = npu_emu.load(PROGRAMS / "matmul.s").run(sizes, blocks=1, timing_only=True)
    assert result.pipes["m"]["busy_cycles"] > 0.85 * result.cycles


def test_double_buffering_speeds_up_an_add():
    single, double = (
        npu_emu.load(PROGRAMS / "add.s", {"BUFFERS": n}).run(blocks=1, timing_only=True).cycles
        for n in (1, 2)
    )
    assert double < 0.75 * single


@pytest.mark.parametrize("chip", ["davinci", "910b"])
def test_an_add_that_does_not_wait_finishes_before_its_load(chip):
    source = """
    .kernel early
    .const  ramp, s16[16], iota
    .buffer xs, ub, s16[16]
    .buffer zs, ub, s16[16]
            ldarg x5, ramp
            copy_gm_to_ub xs, x5, 32
            vadd.s16 zs, xs, xs, count=16
            pipe_barrier all
            ld.s16 x6, xs[3]
            ld.s16 x7, zs[3]
            print "{} {}", x6, x7
            halt
    .end
    """
    assert run_source(source, chip=chip, check=False).prints[0].endswith("3 -2")


def test_the_910b_chip_agrees_with_silicon(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.silicon import compare, long_kernels, short_kernels

    for cases, mean_limit, limit in (
        (long_kernels.LONG, 0.03, 0.06),
        (short_kernels.SHORT, 0.06, 0.15),
    ):
        outcomes = [compare.measure(case) for case in cases]
        mean, most = compare.mean_and_max(outcome.error for outcome in outcomes)
        assert mean <= mean_limit
        assert most <= limit
        assert not compare.misranked(outcomes)


EVERY_PIPE = """
.kernel every_pipe
.workspace w, f16[BLOCKS, 4096]
.reg    gm, block
        ldarg   gm, w
        getspr  block, block_idx
        madd    gm, block, 8192, gm
        copy_gm_to_ub UB_BASE, gm + 2, 100, bursts=4, src_stride=700
        copy_nd_to_nz.f16 L1_BASE, gm, 16, 16, src_stride=200
        load2d_a.f16 L0A_BASE, L1_BASE
        mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, 16, 16, 16
        vmla.f16 UB_BASE + 32, UB_BASE, UB_BASE + 512, repeat=2, src0_bs=2, src0_rs=1
        copy_l0c_to_gm.f16.f32 gm, L0C_BASE, 16, 16
        copy_ub_to_gm.f16 gm, UB_BASE, 1024, atomic=add
        halt
.end
"""


def test_every_value_that_a_chip_file_may_hold_runs():
    program = npu_emu.assemble(EVERY_PIPE)
    for key in KEYS:
        for value in (key.low, key.high) if key.kind in (int, float) else ():
            try:
                chip = parse_chip(f'extends = "davinci"\n{key.path} = {value}')
            except ChipError as error:
                assert "must be in" not in str(error)
                continue
            assert program.run(chip=chip, blocks=3, check=False).cycles > 0, key.path
