"""buffer-overrun, undefined-data and unwritten-output."""

import numpy as np
import pytest
from snippets import check, run

from support import run_source

STORE = "pipe_barrier all\n copy_ub_to_gm py, zs, {}"
OVERRUNS = [
    "vdup.f32 xs, 0, count=257 ; finding: buffer-overrun it runs into ys",
    "vdup.f32 ys - 32, 0, count=8 ; finding: buffer-overrun before the start of ys",
    "li a, 256\n st.f32 a, xs[a] ; finding: buffer-overrun",
    "li a, ys + 992\n vdup.f32 a, 0, count=9 ; finding: buffer-overrun at least 1,028 bytes",
    "li a, xs + 1\nnext: st.u32 a, a ; finding: buffer-overrun\n add a, a, 4\n blt a, zs, next",
    "vdup.u32 zs, 1024\n vdup.f32 ys, 0\n vgather.f32 ys + 512, xs, zs ; finding: buffer-overrun",
    "li a, ys\n vdup.f32 a, 0, count=256",
    "li a, zs + 1024\n vdup.f32 a, 0, count=1000\n st.u64 a, a + 9000",
    "vdup.f32 xs + 992, 0, mask=8",
]
UNDEFINED = [
    "vdup.f32 zs, 0, count=63\n" + STORE.format("256 ; finding: undefined-data y[63]"),
    "vdup.f32 zs, 0, count=63\n" + STORE.format(252),
    "vabs.f32 ys, xs\n vcopy.f32 zs, ys\n"
    + STORE.format("4 ; finding: undefined-data first read by this vabs.f32"),
    "vabs.f32 zs, xs\n vdup.f32 zs, 0, mask=1\n" + STORE.format(4),
    "copy_gm_to_ub zs, px, 12\n" + STORE.format("16 ; finding: undefined-data pad_value"),
    "copy_gm_to_ub.f32 zs, px, 12, pad_value=0\n" + STORE.format(32),
    "copy_gm_to_ub zs, pw, 32\n" + STORE.format("32 ; finding: undefined-data copy_gm_to_ub"),
    """vabs.f32 ys, xs
        pipe_barrier all
        copy_ub_to_gm pw, ys, 32
        pipe_barrier all
        copy_gm_to_ub zs, pw, 32
"""
    + STORE.format("32 ; finding: undefined-data first read by this vabs.f32"),
    "st.u8 a, zs + 1\n ld.u8 a, zs + 1\n ld.u16 a, zs ; finding: undefined-data zs[0]",
    "ld.u64 a, sp - 8 ; finding: undefined-data the stack",
    "st.u32 a, zs\n st.u32 a, zs + 4\n" + STORE.format(8),
    """vdup.f32 zs, 1
        handoff v, mte3
        copy_ub_to_gm.f32 pw, zs, 32, atomic=add
        handoff mte3, s
        ld.f32 a, pw ; finding: undefined-data first read by this copy_ub_to_gm""",
    "vdup.f32 zs, 1\n handoff v, mte3\n copy_ub_to_gm.f32 py, zs, 32, atomic=add",
]


@pytest.mark.parametrize("body", OVERRUNS + UNDEFINED)
def test_check(body):
    assert "y" in check(body).outputs


def test_undefined_offsets_are_reported_before_they_fault():
    kinds = [finding.kind for finding in run("vgather.f32 zs, xs, ys").findings]
    assert kinds[0] == "undefined-data"


def test_allow_drops_one_kind():
    body = "vdup.f32 xs, 0, count=257\n" + STORE.format(4)
    assert [f.kind for f in run(body, allow=["buffer-overrun"]).findings] == ["undefined-data"]
    assert [f.kind for f in run(body, allow=["undefined-data"]).findings] == ["buffer-overrun"]
    assert run(body, check=False).findings == []


def test_a_repeated_mistake_is_one_finding_with_a_count():
    (finding,) = run(".rept 3\n vdup.f32 xs, 0, count=257\n.endr", blocks=2).findings
    assert finding.count == 6


@pytest.mark.parametrize("checked", [True, False])
def test_each_block_starts_with_fresh_memories(checked):
    body = """ld.u32 a, xs + 64
        ld.u8 b, sp - 1
        print "{x} {x}", a, b
        vdup.u32 xs, 0
        st.u8 x0, sp - 1"""
    result = run(body, blocks=70, check=checked, allow=["race"])
    assert {tuple(int(word, 16) for word in line.split()) for line in result.prints} == {
        (2**32 - 1, 255)
    }
    assert [finding.count for finding in result.findings] == [70, 70] * checked


@pytest.mark.parametrize(
    ("stores", "words"),
    [
        ("", "nothing was written to z"),
        ("copy_ub_to_gm x5, t, 30, bursts=2, dst_stride=30", "15 of the 45 elements of z"),
        ("copy_ub_to_gm x5 + 2, t, 88", "z[0, 0]"),
        ("copy_ub_to_gm x5, t, 28, bursts=3, dst_stride=30", "z[0, 14] and more"),
    ],
)
def test_unwritten_output(stores, words):
    result = run_source(f""".kernel k
.out z, u16[3, 15]
.buffer t, ub, u16[128]
        vdup.u16 t, 7
        pipe_barrier all
        ldarg x5, z
        {stores}
        halt
.end""")
    (finding,) = result.findings
    assert (finding.kind, finding.line) == ("unwritten-output", 2)
    assert words in finding.message
    assert set(np.unique(result.outputs["z"])) <= {7, 0xFFFF}
