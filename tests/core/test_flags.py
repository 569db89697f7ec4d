"""Flags, barriers, queues, unit flags and cross-core flags: what they order, and their misuse."""

import numpy as np
import pytest
from snippets import check, run

from support import assert_findings_as_marked, run_source

MISTAKES = [
    "wait_flag mte2, v, 0 ; finding: deadlock mte2 has nothing left to run",
    "wait_flag v, s, 1 ; finding: deadlock 0 sets and 0 waits",
    "set_flag mte2, v, 1\n wait_flag mte2, v, 0 ; finding: deadlock flag mte2 -> v 1 meant",
    "set_flag v, mte2, 0\n wait_flag mte2, v, 0 ; finding: deadlock flag v -> mte2 0 meant",
    # The scalar unit never stops, so only the circle itself can end this run early.
    """wait_flag mte2, v, 0 ; finding: deadlock v for mte2 for mte3 for v
        wait_flag v, mte3, 0
        wait_flag mte3, mte2, 0
spin:   j spin""",
    """wait_flag mte2, v, 0 ; finding: deadlock waits for room in the queue of v
.rept 200
        vdup.f32 xs, 0
.endr
        set_flag mte2, v, 0""",
    """wait_flag mte2, v, 0 ; finding: deadlock a full queue holds the scalar unit
.rept 200
        pipe_barrier v
.endr""",
    "cross_wait_flag 2 ; finding: deadlock cross-core counter 2",
    "set_flag mte3, s, 5 ; finding: flag-left-set wait_flag mte3, s, 5",
    "set_flag s, v, 0 ; finding: flag-left-set",
    "cross_set_flag v, all, 1 ; finding: flag-left-set counter 1",
    """set_flag v, mte3, 0
        set_flag v, mte3, 0 ; finding: flag-double-set
        wait_flag v, mte3, 0
        wait_flag v, mte3, 0""",
    # The first wait passes long before the second set, but only by luck of timing.
    """set_flag mte2, v, 0
        copy_gm_to_ub xs, px, 1024
        pipe_barrier mte2
        set_flag mte2, v, 0 ; finding: flag-double-set
        wait_flag mte2, v, 0
        wait_flag mte2, v, 0""",
]
CORRECT = [
    "wait_flag mte2, v, 0\n vdup.f32 xs, 0\n set_flag mte2, v, 0",
    "handoff v, mte3\n handoff v, mte3\n handoff s, v\n handoff s, v",
    # Dispatched early, but a flag from the waiting pipe orders the second set after the wait.
    """set_flag mte2, v, 0
        wait_flag v, mte2, 1
        set_flag mte2, v, 0
        wait_flag mte2, v, 0
        set_flag v, mte2, 1
        wait_flag mte2, v, 0""",
    "cross_set_flag mte3, all, 4\n cross_wait_flag 4",
]


@pytest.mark.parametrize("body", MISTAKES + CORRECT)
def test_flags(body):
    assert check(body).cycles < 10_000


def test_two_sets_with_no_wait_hang():
    result = run("set_flag v, mte3, 0\n set_flag v, mte3, 0")
    assert [f.kind for f in result.findings] == ["flag-double-set", "deadlock"]
    assert "still up" in result.findings[1].message


def test_a_set_waits_for_the_work_before_it():
    timed = "copy_gm_to_ub xs, px, 1024\n {}\n getspr a, cycle\n print '{{}}', a".replace("'", '"')
    free, flag, barrier = (
        int(run(timed.format(sync)).prints[0])
        for sync in ("", "handoff mte2, s", "pipe_barrier all")
    )
    assert min(flag, barrier) > free + 200


def test_a_full_queue_stalls_the_scalar_unit():
    def dispatch_time(count):
        body = f".rept {count}\n vexp.f32 xs, ys, repeat=255, dst_rs=0, src_rs=0\n.endr\n"
        return int(run(body + 'getspr a, cycle\n print "{}", a', check=False).prints[0])

    assert dispatch_time(16) < 2000 < dispatch_time(200) / 20


ROTATE = """
.kernel rotate
.out z, f32[BLOCKS, 8]
.workspace w, f32[BLOCKS, 8]
.buffer t, ub, f32[8]
.reg me, n, p, value
        getspr me, block_idx
        getspr n, block_num
        cvt.f32.s64 value, me
        vdup.f32 t, value, count=8
        set_flag v, mte3, 0
        wait_flag v, mte3, 0
        ldarg p, w
        madd p, me, 32, p
        copy_ub_to_gm p, t, 32
        cross_set_flag mte3, all, 0
        cross_wait_flag 0
        add value, me, 1
        rem value, value, n
        ldarg p, w
        madd p, value, 32, p
        copy_gm_to_ub t, p, 32
        pipe_barrier all
        ldarg p, z
        madd p, me, 32, p
        copy_ub_to_gm p, t, 32
        halt
.end"""


@pytest.mark.parametrize("shuffle", [None, 1, 2])
@pytest.mark.parametrize(("chip", "blocks"), [("davinci", 32), ("910b", 48), ("910b", 5)])
def test_mode_all_is_a_barrier_between_blocks(chip, blocks, shuffle):
    result = run_source(ROTATE, chip=chip, blocks=blocks, shuffle=shuffle)
    assert not result.findings
    assert result.outputs["z"][:, 0].tolist() == np.roll(np.arange(blocks), -1).tolist()


def mixed(cube, vector):
    return f".kernel k\n.entry cube\n {cube}\n halt\n.entry vector\n {vector}\n halt\n.end"


ONLY_FIRST = "getspr x5, sub_block_idx\n bnez x5, skip\n {}\nskip:"


@pytest.mark.parametrize(
    "text",
    [
        mixed("cross_set_flag fix, group, 0", "cross_wait_flag 0"),
        mixed("cross_wait_flag 1", "cross_set_flag mte3, group, 1"),
        mixed("", "cross_set_flag v, pair, 2\n cross_wait_flag 2"),
        mixed(*["cross_set_flag mte2, all, 3\n cross_wait_flag 3"] * 2),
        mixed(
            "cross_wait_flag 1 ; finding: deadlock", ONLY_FIRST.format("cross_set_flag v, group, 1")
        ),
        mixed(
            "cross_set_flag m, group, 0 ; finding: flag-left-set",
            ONLY_FIRST.format("cross_wait_flag 0"),
        ),
        mixed(
            "", ONLY_FIRST.format("cross_set_flag v, pair, 1 ; finding: flag-left-set no partner")
        ),
        mixed("li x5, UB_BASE\n ld.u8 x5, x5 ; finding: wrong-memory lacks", ""),
    ],
)
def test_modes_of_a_split_chip(text):
    blocks = 24 if " all," in text else 30
    assert_findings_as_marked(text, run_source(text, chip="910b", blocks=blocks).findings)


def test_falling_into_the_other_cores_code_faults():
    text = """.kernel k
.buffer t, ub, f32[64]
.entry cube
        nop
.entry vector
        vdup.f32 t, 0 ; finding: bad-instruction a cube core does not have vdup
        halt
.end"""
    assert_findings_as_marked(text, run_source(text, chip="910b").findings)


UNIT_FLAGS = """
.kernel k
.out z, f32[3, 64, 64]
.buffer one, l1, f16[64, 16]
.buffer a, l0a, f16[64, 16]
.buffer b, l0b, f16[16, 64]
.buffer c, l0c, f32[64, 64]
.reg p
        fill_l1.f16 one, 1, 2048
        set_flag mte2, mte1, 0
        wait_flag mte2, mte1, 0
        load2d_a.f16 a, one, repeat=4
        load2d_b.f16 b, one, repeat=4
        set_flag mte1, m, 0
        wait_flag mte1, m, 0
        ldarg p, z
.rept 3, i
        mmad.f16 c, a, b, 64, 16, 64, unit_flag=2
.rept i
        mmad.f16 c, a, b, 64, 16, 64, acc=1, unit_flag=2
.endr
        mmad.f16 c, a, b, 64, 16, 64, acc=1, unit_flag=3
        copy_l0c_to_gm.f32.f32 p + i * 64 * 64 * 4, c, 64, 64, unit_flag=3
.endr
        halt
.end"""


@pytest.mark.parametrize("shuffle", [None, 3, 4])
@pytest.mark.parametrize("chip", ["davinci", "910b"])
def test_unit_flags_order_mmad_and_fixpipe(chip, shuffle):
    result = run_source(UNIT_FLAGS, chip=chip, shuffle=shuffle)
    assert not result.findings
    assert [np.unique(tile).tolist() for tile in result.outputs["z"]] == [[32], [48], [64]]


def test_a_tile_never_handed_over_deadlocks():
    (finding,) = run_source(UNIT_FLAGS.replace("acc=1, unit_flag=3", "acc=1, unit_flag=2")).findings
    assert finding.kind == "deadlock"
    assert "unit_flag=3" in finding.fix


def test_a_race_is_listed_before_the_undefined_data_that_it_causes():
    tile = """ copy_gm_to_ub xs, px, 1024
 vabs.f32 xs, xs
 handoff v, mte3
 copy_ub_to_gm py, xs, 256
"""
    *races, last = run(tile).findings
    assert ({race.kind for race in races}, last.kind) == ({"race"}, "undefined-data")
    assert races[0].message.startswith("vabs")
