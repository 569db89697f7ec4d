"""Each fault stops the run at its line, says why, and leaves no outputs."""

import dataclasses

import pytest
from snippets import check, kernel, run

import npu_emu
from npu_emu.asm.assembler import assemble_text
from npu_emu.engine.machine import Machine
from npu_emu.launch import prepare
from npu_emu.run import result_of, run_launch
from support import assert_findings_as_marked, run_source

FAULTS = [
    "copy_gm_to_ub xs, px + 4, 1024 ; finding: out-of-bounds 4 bytes past the end of x",
    "copy_gm_to_ub xs, px - 32, 64 ; finding: out-of-bounds 32 bytes before the start of x",
    "copy_ub_to_gm py, xs, 4, bursts=2, dst_stride=1 << 31 ; finding: out-of-bounds end of y",
    "vdup.f32 xs - 32, 0 ; finding: out-of-bounds before the start of UB",
    "vdup.f32 xs, 0, count=1 << 30 ; finding: out-of-bounds past the end of UB",
    "st.u16 a, py + 1023 ; finding: out-of-bounds 1 byte past the end of y",
    "st.u8 a, sp ; finding: out-of-bounds the stack",
    "again: ld.f32 a, px ; finding: out-of-bounds pass 257\n add px, px, 4\n j again",
    "copy_gm_to_ub xs, a, 32 ; finding: wrong-memory a holds no address",
    "copy_gm_to_ub px, xs, 32 ; finding: wrong-memory must be in UB, but is in GM (x)",
    "vdup.f32 a + L1_BASE, 0 ; finding: wrong-memory is in L1",
    "ld.u8 a, b + L0C_BASE ; finding: wrong-memory is in L0C",
    "ld.u8 a, pw + (5 << 40) ; finding: wrong-memory in no memory",
    "copy_ub_to_gm sp - 64, xs, 32 ; finding: wrong-memory the stack",
    "dcci a ; finding: wrong-memory",
    "dcci xs ; finding: wrong-memory only GM is cached",
    "vdup.f32 py, 0 ; finding: wrong-memory use a buffer in UB",
    "copy_gm_to_ub px, xs, 32 ; finding: wrong-memory the destination comes first",
    "li a, L1_BASE - UB_BASE\n vdup.f32 xs + a, 0 ; finding: wrong-memory from xs leads out of UB",
    "ld.u8 a, px - 1 ; finding: out-of-bounds ld.u8 reads 1 byte before",
    "li a, 8\n vabs.f32 xs, ys + a ; finding: misaligned 8 bytes past a boundary",
    "copy_gm_to_l1.f32 L1_BASE, px + 2, 32 ; finding: misaligned aligned to 4 bytes",
    "li a, 65\n vdup.f32 xs, 0, mask=a ; finding: bad-operand mask is 65, but must be in 0..64",
    "li a, -1\n copy_gm_to_ub xs, px, a ; finding: bad-operand len is -1",
    "li a, 1 << 32\n vdup.f32 xs, 0, repeat=a + 1 ; finding: bad-operand 4294967297",
    "li a, 48\n copy_ub_to_ub xs, ys, a ; finding: bad-operand multiple of 32",
    "li a, 8\n set_flag v, mte3, a ; finding: bad-operand id is 8",
    "li a, 8\n wait_flag v, s, a ; finding: bad-operand id is 8",
    "remu a, b, c ; finding: bad-operand c is 0",
    ".rept 16\n cross_set_flag v, all, 3 ; finding: bad-operand counter 3\n.endr",
    "st.f32 a, px ; finding: read-only declared .in",
    "getspr a, para_base\n st.u8 a, a ; finding: read-only argument area",
    "ret ; finding: bad-instruction no return address",
    "li ra, 1 << 50\n ret ; finding: bad-instruction",
    'trap "too wide" ; finding: trap too wide',
    "trap ; finding: trap",
    "vdup.u32 ys, 2\n vgather.f32 zs, xs, ys ; finding: misaligned offsets count bytes",
    "vdup.u32 ys, 1 << 30\n vgather.f32 zs, xs, ys ; finding: out-of-bounds an offset",
]


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("body", FAULTS)
def test_fault(body, checked):
    assert check(body, check=checked).outputs == {}


def test_zero_sizes_do_nothing_even_at_a_tensors_end():
    check("copy_gm_to_ub xs, px + 1024, 0\n vdup.f32 xs, 0, repeat=0")


def test_running_off_the_end():
    text = ".kernel k\n nop\n nop ; finding: bad-instruction halt\n.end"
    assert_findings_as_marked(text, run_source(text).findings)


def test_an_undecodable_word_faults_only_when_reached():
    def findings(body):
        binary = assemble_text(f".kernel k\n {body}\n nop\nend: halt\n.end")
        (whole,) = binary.kernels
        damaged = dataclasses.replace(whole, code=whole.code[:4] + b"\xff" * 4 + whole.code[8:])
        binary = dataclasses.replace(binary, kernels=[damaged])
        return [(f.kind, f.line) for f in run_launch(prepare(binary)).findings]

    assert findings("j end") == []
    assert findings("nop") == [("bad-instruction", 3)]


def test_an_endless_loop_times_out_where_it_spins():
    check("nop\nspin: j spin ; finding: timeout 5,000 cycles", max_cycles=5000, blocks=3)


def test_a_run_that_just_fits_max_cycles_finishes():
    assert not run("vdup.f32 xs, 0", max_cycles=run("vdup.f32 xs, 0").cycles).findings


def test_the_earliest_fault_in_simulated_time_wins():
    body = """getspr a, block_idx
        beqz a, slow
        trap "early" ; finding: trap early
slow:   add b, b, 1
        blt b, 5000, slow
        vdup.f32 xs, 0, count=300
        trap "late" """
    check(body, blocks=2)


def test_faults_cannot_be_allowed():
    with pytest.raises(npu_emu.LaunchError, match="fault"):
        npu_emu.assemble(kernel("")).run(random=True, allow=["trap"])


def test_timing_only_loads_see_the_scalar_units_own_stores():
    own_store = 'st.u32 px, xs\n ld.u32 a, xs\n ld.f32 b, px\n print "{}", a'
    assert check(own_store, timing_only=True).prints == ["0"]


@pytest.mark.parametrize("table", ["buffers", "arguments"])
def test_reports_step_over_the_same_words_as_the_core(table):
    first = {"buffers": "vdup.f32 xs, 0", "arguments": "ldarg x5, BLOCKS"}[table]
    binary = assemble_text(f".kernel k\n.buffer xs, ub, f32[64]\n{first}\nhalt\n.end")
    getattr(binary.kernels[0], table).clear()
    with Machine(prepare(binary)) as machine:
        machine.run_to_end()
        assert [finding.kind for finding in result_of(machine).findings] == ["bad-instruction"]
        assert 0 not in machine.launch.index.instructions
