"""What runs here but not on a card draws a warning on that card's chip, and nothing on davinci."""

import itertools

import numpy as np
import pytest

from npu_emu.isa.chip import parse_chip
from support import assert_findings_as_marked, run_source

VECTOR = """
.kernel k
.in     x, f32[4096]
.inout  z, f32[4096]
.buffer xs, ub, f32[1024]
.buffer ys, ub, f32[1024]
.buffer offsets, ub, u32[64]
.reg    px, pz, t
        ldarg   px, x
        ldarg   pz, z
        copy_gm_to_ub xs, px, 4096
        vdup.u32 offsets, 0
        pipe_barrier all
{}
        halt
.end
"""
CUBE = """
.kernel k
.in     x, f16[2_200_000]
.inout  z, f32[4096]
.buffer tile, l1, f16[4096]
.buffer a0, l0a, f16[32, 32]
.buffer b0, l0b, f16[64, 64]
.buffer c0, l0c, f32[32, 32]
.buffer biases, bt, f32[128]
.reg    px, pz
        ldarg   px, x
        ldarg   pz, z
        copy_gm_to_l1 tile, px, 8192
        pipe_barrier all
        load2d_a.f16 a0, tile, repeat=4
        load2d_b.f16 b0, tile, repeat=4
        pipe_barrier all
        mmad.f16 c0, a0, b0, 32, 32, 32
        pipe_barrier all
{}
        halt
.end
"""
MIXED = """
.kernel k
.entry cube
{}
        halt
.entry vector
{}
        halt
.end
"""
LIMIT = " ; finding: card-limit "
INPUTS = {VECTOR: np.ones(4096, np.float32), CUBE: np.ones(2_200_000, np.float16)}

# A template, what breaks a limit, and the nearest thing that does not.
CASES = [
    (VECTOR, "copy_gm_to_ub ys, px, 64, bursts=8, src_stride=0" + LIMIT + "its burst of 64",
     "copy_gm_to_ub ys, px, 64, bursts=1, src_stride=0"),
    (VECTOR, "copy_gm_to_ub ys, px, 64, bursts=8, src_stride=63" + LIMIT + "src_stride",
     "copy_gm_to_ub ys, px, 64, bursts=8, src_stride=65"),
    (VECTOR, "copy_gm_to_ub.f32 ys, px, 32, bursts=2, dst_stride=32, pad_left=1, pad_value=0.0"
     + LIMIT + "burst of 36",
     "copy_gm_to_ub.f32 ys, px, 28, bursts=2, dst_stride=32, pad_left=1, pad_value=0.0"),
    (VECTOR, "copy_ub_to_gm.f32 pz, xs, 32, bursts=8, dst_stride=0, atomic=add" + LIMIT + "is 0",
     "copy_ub_to_gm.f32 pz, xs, 32, bursts=8, atomic=add"),
    (VECTOR, "li t, 0\ncopy_ub_to_ub ys, xs, 64, bursts=2, src_stride=t" + LIMIT + "one copy",
     "li t, 64\ncopy_ub_to_ub ys, xs, 64, bursts=2, src_stride=t"),
    (CUBE, "copy_gm_to_l1 tile, px, 64, bursts=2, src_stride=100" + LIMIT + "leaves 36 bytes",
     "copy_gm_to_l1 tile, px + 2, 64, bursts=2, src_stride=96"),
    (CUBE, "copy_gm_to_l1 tile, px, 32, bursts=2, src_stride=65537 * 32" + LIMIT + "0 to 65,535",
     "copy_gm_to_l1 tile, px, 32, bursts=2, src_stride=65536 * 32"),
    (CUBE, "copy_l1_to_gm pz, tile, 64, bursts=2, dst_stride=100" + LIMIT + "pad the tensor's rows",
     "copy_l1_to_gm pz, tile, 64, bursts=2, dst_stride=128"),
    (CUBE, "copy_l0c_to_gm.f32.f32 pz, c0, 32, 32, dst_stride=31" + LIMIT + "at least n",
     "copy_l0c_to_gm.f32.f32 pz, c0, 1, 32, src_rows=32, dst_stride=31"),
    (CUBE, "copy_l0c_to_gm.f32.f32 pz, c0, 32, 32, layout=nz, dst_rows=16" + LIMIT + "twice",
     "copy_l0c_to_gm.f32.f32 pz, c0, 32, 16, layout=nz, dst_rows=16"),
    (CUBE, "copy_nd_to_nz.f16 tile, px, 32, 32, dst_rows=31" + LIMIT + "dst_rows",
     "copy_nd_to_nz.f16 tile, px, 32, 16, dst_rows=31"),
    (CUBE, "load2d_trans_b.s8 b0, tile, repeat=2, dst_stride=1" + LIMIT + "frac_stride",
     "load2d_trans_b.s8 b0, tile, repeat=2, dst_stride=1, frac_stride=2"),
    (VECTOR, "ld.u32 t, xs + 1" + LIMIT + "aligned to 4 bytes", "ld.u8 t, xs + 1"),
    (VECTOR, "li t, 0\nagain: st.u64 x0, xs + t" + LIMIT
     + "4 bytes past\nadd t, t, 4\nblt t, 8, again",
     "li t, 0\nagain: st.u64 x0, xs + t\nadd t, t, 8\nblt t, 16, again"),
    (VECTOR, "ld.u64 t, px + 61" + LIMIT + "x[15]", "ld.u64 t, px + 64"),
    (VECTOR, "vmrgsort.f32 ys + 8, xs, 4, xs + 40, 4" + LIMIT + "a multiple of 32",
     "vmrgsort.f32 ys + 32, xs + 8, 4, xs + 40, 4"),
    (VECTOR, "vtranspose.f16 ys, xs, repeat=2" + LIMIT + "vtranspose_rows",
     "vtranspose.f16 ys, xs, repeat=1"),
    (CUBE, "mmad.f16 c0, a0, b0, 32, 32, 32, acc=1, unit_flag=3 ; finding: flag-left-set outlasts\n"
     "copy_l0c_to_gm.f32.f32 pz, c0, 32, 16, unit_flag=3",
     "mmad.f16 c0, a0, b0, 32, 32, 32, acc=1, unit_flag=3\n"
     "copy_l0c_to_gm.f32.f32 pz, c0, 32, 32, unit_flag=3"),
    (CUBE, "copy_l1_to_bt.f32 biases, tile, 96" + LIMIT + "rounded up to 64",
     "copy_l1_to_bt.f32 biases, tile, 128"),
    (CUBE, "copy_l1_to_bt.f32 biases, tile, 64, bursts=2, dst_stride=96" + LIMIT + "dst_stride",
     "copy_l1_to_bt.f32 biases, tile, 64, bursts=2, src_stride=0"),
    (VECTOR, "copy_ub_to_ub xs + 32, xs, 128 ; finding: operand-overlap xs[8:32]",
     "copy_ub_to_ub xs, xs, 128\npipe_barrier v\n"
     "copy_ub_to_ub xs + 32, xs, 32, bursts=4, src_stride=64, dst_stride=64"),
    (VECTOR, "vgather.f32 xs, xs, offsets, count=1 ; finding: operand-overlap another buffer",
     "vgather.f32 xs + 32, xs, offsets, count=1"),
]  # fmt: skip


def run(template, lines, chip, **options):
    source = template.format(lines)
    arguments = {"x": INPUTS[template], "z": np.zeros(4096, np.float32)}
    return source, run_source(source, arguments, chip=chip, **options)


@pytest.mark.parametrize(
    ("template", "wrong", "legal"), CASES, ids=[case[1][:40] for case in CASES]
)
def test_a_limit_warns_only_where_it_is_broken(template, wrong, legal):
    source, result = run(template, wrong, "910b")
    assert_findings_as_marked(source, result.findings)
    (finding,) = result.findings
    assert (result.status, finding.severity, bool(finding.fix)) == ("ok", "warning", True)
    assert run(template, legal, "910b")[1].findings == []
    assert run(template, wrong, "910b", allow=[finding.kind])[1].findings == []
    unlimited = run(template, wrong, "davinci")[1]
    assert unlimited.findings == []
    assert np.array_equal(unlimited.outputs["z"], result.outputs["z"])


def test_each_missing_flag_pair_warns_and_its_advice_is_clean():
    def handoffs(*pipes):
        pairs = itertools.pairwise(pipes)
        return "\n".join(f"set_flag {a}, {b}, 0\nwait_flag {a}, {b}, 0" for a, b in pairs)

    warned = set()
    for pair in itertools.permutations(("s", "m", "mte1", "mte2", "mte3", "fix"), 2):
        for finding in run(CUBE, handoffs(*pair), "910b", timing_only=True)[1].findings:
            warned.add(pair)
            assert finding.related[0].line == finding.line + 1
            assert finding.fix == f"use {pair[0]} -> mte2, and then mte2 -> {pair[1]}"
            assert run(CUBE, handoffs(pair[0], "mte2", pair[1]), "910b")[1].findings == []
    assert warned == {
        ("m", "mte3"), ("mte3", "m"), ("s", "m"), ("s", "mte1"), ("mte1", "s"), ("s", "fix")
    }  # fmt: skip


GROUP, PAIR = "cross_set_flag fix, group, 0", "cross_set_flag mte3, pair, {}"
BACK, WAIT = "cross_set_flag mte3, group, {}", "cross_wait_flag {}"


@pytest.mark.parametrize("shuffle", [None, 1, 2, 3])
@pytest.mark.parametrize("delay", ["", ".rept 3000\nnop\n.endr\n"])
@pytest.mark.parametrize(
    ("cube", "vector", "is_legal"),
    [
        ([GROUP], [PAIR.format(0), WAIT.format(0), WAIT.format(0)], False),
        ([GROUP], [PAIR.format(1), WAIT.format(1), WAIT.format(0)], True),
        ([WAIT.format(0)], [BACK.format(0), PAIR.format(0), WAIT.format(0)], False),
        # Each mode is drained, and known to be, before the next one starts.
        ([WAIT.format(1), GROUP],
         [PAIR.format(0), WAIT.format(0), BACK.format(1), WAIT.format(0)], True),
        ([GROUP], [WAIT.format(0), PAIR.format(0), WAIT.format(0)], True),
        ([WAIT.format(0)], [PAIR.format(0), WAIT.format(0), BACK.format(0)], True),
        ([GROUP, WAIT.format(0)], [WAIT.format(0), BACK.format(0)], True),
    ],
)  # fmt: skip
def test_a_cross_core_id_is_drained_before_another_mode_uses_it(
    cube, vector, is_legal, delay, shuffle
):
    source = MIXED.format(delay + "\n".join(cube), "\n".join(vector))
    findings = run_source(source, chip="910b", shuffle=shuffle).findings
    assert {(f.kind, f.severity) for f in findings} == (
        set() if is_legal else {("card-limit", "warning")}
    )


def test_a_chip_file_gives_its_own_fields():
    chip = parse_chip('extends = "davinci"\nfields.vdup.repeat = { min = 2, max = 4 }')
    repeats = [1, 2, 4, 5]
    results = [run(VECTOR, f"vdup.f32 ys, 0.0, repeat={n}", chip)[1] for n in repeats]
    assert [len(result.findings) for result in results] == [1, 0, 0, 1]
    assert "is 5, but on chip it must be at least 2 and at most 4" in results[3].findings[0].message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("copy_gm_to_ub ys, px, 36", "no padded copy"),
        ("copy_gm_to_ub ys, px, 32, bursts=2, src_stride=36", "whole datablocks"),
        ("set_flag v, mte3, 4\nwait_flag v, mte3, 4", "the event ids 0 to 3"),
    ],
)
def test_the_older_chips_have_narrower_fields(line, words):
    (finding,) = run(VECTOR, line, "310")[1].findings
    assert words in finding.message + finding.fix
    assert run(VECTOR, line, "910b")[1].findings == []
