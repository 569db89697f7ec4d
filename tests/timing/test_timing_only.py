"""A timing-only run computes what the scalar unit reads, and nothing else."""

import numpy as np
import pytest

import npu_emu
from npu_emu.engine.machine import Machine
from npu_emu.isa.chip import parse_chip
from npu_emu.launch import prepare
from support import cli

# Each block spins for as long as its row says, after the row has been through `steps`.
SPIN = """
.kernel spin
.sync   auto
.in     x, f32[3, 64]
.in     other, f32[64]
.out    z, f32[3, 64]
.workspace w, f32[3, 64]
.const  backwards, u32[64], (63 - iota) * 4
.buffer xs, ub, f32[64]
.buffer ys, ub, f32[64]
.buffer offsets, ub, u32[64]
.buffer unread, ub, f32[64]
.blocks 3
.reg    count
        copy_gm_to_ub unread, other, 256
        vexp.f32 unread, unread
        copy_ub_to_gm z[block_idx], unread, 256
        copy_gm_to_ub xs, x[block_idx], 256
{steps}
        cvt.s32.f32 count, count
        print   "{{}}", count
.for i, 0, count
        nop
.endfor
        halt
.end
"""
STEPS = {
    "copied": "ld.f32 count, xs[5]",
    "summed": "vadd.f32 ys, xs, xs\n vcadd.f32 ys, ys\n ld.f32 count, ys",
    "gathered": """copy_gm_to_ub offsets, backwards, 256
        vgather.f32 ys, xs, offsets
        ld.f32 count, ys[2]""",
    "through GM": """copy_ub_to_gm w[block_idx], xs, 256
        copy_gm_to_ub ys, w[block_idx], 256
        ld.f32 count, ys[7]""",
    "from GM": "copy_ub_to_gm w[block_idx], xs, 256\n ld.f32 count, w[block_idx, 9]",
    "in a register": "vcsum.f32 xs\n getspr count, sum",
    "compressed": """vcmps.f32 offsets, xs, 30.0, gt
        vcompress.f32 ys, xs, bits=offsets
        ld.f32 count, ys""",
    "outside buffers": "vadds.f32 UB_BASE + 8192, xs, 1.0\n ld.f32 count, UB_BASE + 8196",
}
X = np.arange(192, dtype=np.float32).reshape(3, 64)
ARGUMENTS = {"x": X, "other": X[0] / 64}
ONE_CORE = 'extends = "davinci"\ngroups = 1\n'


def spin(steps):
    return npu_emu.assemble(SPIN.format(steps=STEPS[steps]))


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("chip", ["910b", parse_chip(ONE_CORE)], ids=["910b", "1"])
def test_it_takes_the_course_of_a_full_run(steps, chip):
    full = spin(steps).run(ARGUMENTS, chip=chip)
    quick = spin(steps).run(ARGUMENTS, chip=chip, timing_only=True)
    assert len(set(full.prints)) == 3
    assert (quick.cycles, quick.prints) == (full.cycles, full.prints)
    assert (quick.findings, quick.notes, quick.outputs) == ([], [], {})


def test_only_what_leads_to_the_load_is_computed():
    with Machine(prepare(spin("summed")._binary, ARGUMENTS, timing_only=True)) as machine:
        machine.run_to_end()
        needed = machine.launch.needed
    buffers = machine.launch.kernel.buffers
    assert [b.name for b in buffers if any(b.address in part for part in needed)] == ["xs", "ys"]


def test_random_values_stand_in_for_a_missing_input_with_a_note(tmp_path):
    path = tmp_path / "spin.s"
    path.write_text(SPIN.format(steps=STEPS["summed"]), encoding="utf-8")
    done = cli("run", path, "--timing-only")
    assert done.returncode == 0
    assert "note: the scalar unit reads data from x, which has none" in done.stdout
    assert "from other" not in done.stdout


def test_the_profiler_the_debugger_and_a_device_start_again_too():
    program, device = spin("through GM"), npu_emu.Device("910b")
    cold, warm = (program.run(ARGUMENTS, chip="910b", launch=k).cycles for k in ("cold", "warm"))
    assert program.profile(ARGUMENTS, chip="910b", timing_only=True).result.cycles == cold
    debugger = npu_emu.Debugger(program, ARGUMENTS, chip="910b", timing_only=True)
    assert debugger.result().cycles == cold
    prepared = device.prepare(program, ARGUMENTS, timing_only=True)
    assert [prepared.run().cycles for _ in range(2)] == [cold, warm]
