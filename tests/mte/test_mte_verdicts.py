"""What users are told about bad operands, edges of memories and undefined data."""

import pytest

import npu_emu
from support import run_source

IMAGE = "load3d_a.f16 L0A_BASE, L1_BASE, h=5, w=5"
STORE = "x5, L0C_BASE, 16, 16"


def kernel(*lines, declarations=""):
    body = "\npipe_barrier all\n".join(lines)
    return f".kernel k\n{declarations}\n{body}\nhalt\n.end\n"


def kinds(*lines, declarations=""):
    result = run_source(kernel(*lines, declarations=declarations), random=True)
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{IMAGE}, c=3, m=16, k=3", "c is 3"),
        (f"{IMAGE}, c=28, m=16, k=16", "c is 28"),
        ("load3d_a.f32 L0A_BASE, L1_BASE, 5, 5, 10, 16, 8", "c is 10"),
        (f"{IMAGE}, c=16, m=16, k=16, kh=4, dilation_h=2, pad_top=1", "taller than the padded"),
        (f"{IMAGE}, c=16, m=16, k=16, kw=6", "wider than the padded"),
        (f"{IMAGE}, c=16, m=16, k=16, m_start=10", "a row for each position"),
        (f"{IMAGE}, c=16, m=16, k=16, k_start=16", "has 1 x 1 x 16 columns"),
        (f"{IMAGE}, c=16, m=24, k=16", "multiple of 16"),
        (f"{IMAGE}, c=32, m=16, k=24", "whole 32-byte datablocks"),
        (f"{IMAGE}, c=32, m=16, k=16, k_start=8", "multiple of 16"),
        ("load3d_a.s8 L0A_BASE, L1_BASE, 4, 4, 32, 16, 32, transpose=1", "cannot be transposed"),
        ("load2d_b.f32 L0B_BASE, L1_BASE, transpose=1", "use load2d_trans_b"),
        (f"copy_l0c_to_gm.f16.f32 {STORE}, scale=2.0", "take a scale"),
        (f"copy_l0c_to_gm.s32.s32 {STORE}, scale=2.0", "take a scale"),
        (f"copy_l0c_to_gm.f16.s32 {STORE}, offset=1", "take an offset"),
        *(
            (f"copy_l0c_to_gm.s8.s32 {STORE}, scale={scale}", "inf, NaN or subnormal")
            for scale in ("inf", "-inf", "nan", "1e-40", "-1e-40")
        ),
        (f"copy_l0c_to_gm.u8.s32 {STORE}, atomic=add", "an atomic needs"),
        ("copy_l0c_to_l1.f16.f32 L1_BASE, L0C_BASE, 16, 24", "multiple of 16"),
        ("copy_gm_to_ub UB_BASE, x5, 6, pad_left=1", "needs a type suffix"),
        ("mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, 2, 16, 16, gemv=1", "needs m=1"),
        ("mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, 16, 16, 16, acc=1, bias=BT_BASE", "not both"),
        ("mmad.s4 L0C_BASE, L0A_BASE, L0B_BASE, 16, 64, 16, bias=BT_BASE", "takes no bias"),
        ("copy_nd_to_nz.s4 L1_BASE, x5, 16, 63", "must be even for s4"),
        ("load3d_a.s4 L0A_BASE, L1_BASE, 4, 4, 68, 16, 64", "c is 68"),
        ("fill_l0a.f16 L0A_BASE, 0.0, 1024, bursts=2, dst_stride=512", "at least len"),
        (f"copy_l0c_to_gm.f16.f32 {STORE}, scales=FB_BASE", "take scales"),
        (f"copy_l0c_to_gm.s8.s32 {STORE}, scales=FB_BASE, offset=1", "scales replaces"),
        (f"copy_l0c_to_gm.s8.f32 {STORE}, shift=1", "takes a shift"),
        (f"copy_l0c_to_gm.f32.f32 {STORE}, split=1", "split needs"),
        (f"copy_l0c_to_gm.f32.f32 {STORE}, layout=nz, batch=2", "only nd output"),
    ],
)
def test_a_broken_rule_is_an_assembly_error(line, words):
    with pytest.raises(npu_emu.AssemblyError) as raised:
        npu_emu.assemble(kernel(line))
    assert [words in finding.message for finding in raised.value.findings] == [True]


@pytest.mark.parametrize(
    ("value", "line"),
    [
        (26, f"{IMAGE}, c=16, m=x7, k=16"),
        (6, f"{IMAGE}, c=16, m=16, k=16, kh=x7"),
        (17, f"{IMAGE}, c=x7, m=16, k=16"),
        (-1, "copy_l0c_to_l1.f16.s32 L1_BASE, L0C_BASE, 16, 16, scale=x7"),
    ],
)
def test_a_rule_broken_by_a_register_is_a_fault(value, line):
    assert kinds(f"li x7, {value}", line) == ["bad-operand"]


@pytest.mark.parametrize(
    ("line", "last_legal"),
    [
        # The window ends at pixel 15, though the image goes on.
        (f"{IMAGE}, c=16, m=16, k=16".replace("L1_BASE", "L1_BASE + x7 * 32"), 32768 - 16),
        ("copy_l0c_to_ub.f32.f32 UB_BASE, L0C_BASE + x7 * 64, 3, 32", 4096 - 16 - 3),
        ("mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, 1, 1, x7, bias=BT_BASE", 256),
        ("mmad.s8 L0C_BASE, L0A_BASE + 65024, L0B_BASE, 1, x7, 1, gemv=1", 512),
        ("mmad.f16 L0C_BASE + 261120, L0A_BASE, L0B_BASE, x7, 16, 16", 16),
        ("copy_l1_to_bt.f16 BT_BASE, L1_BASE, x7 * 32", 16),
    ],
)
def test_an_instruction_may_reach_the_end_of_a_memory(line, last_legal):
    assert kinds(f"li x7, {last_legal}", line) == []
    assert kinds(f"li x7, {last_legal + 1}", line) == ["out-of-bounds"]


def test_the_largest_window_faults():
    line = (
        "load3d_a.f32 L0A_BASE, L1_BASE, 32767, 32767, 8, 65535, 65528, kh=511, kw=511,"
        " stride_h=63, stride_w=63, dilation_h=2, dilation_w=2"
    )
    assert kinds(line) == ["out-of-bounds"]


def product_verdict(out, rows=16, depth=16, columns=16, mmad="16, 16, 16", store=""):
    """Only the given rows of A, k of B and columns of B are ever written."""
    return kinds(
        "ldarg x5, x\nldarg x6, z",
        f"copy_nd_to_nz.f16 L1_BASE, x5, {rows}, 16",
        f"copy_gm_to_ub UB_BASE, x5, {2 * depth}, bursts={columns}",
        "copy_ub_to_l1 L1_BASE + 512, UB_BASE, 512",
        "load2d_a.f16 L0A_BASE, L1_BASE\nload2d_b.f16 L0B_BASE, L1_BASE + 512",
        f"mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, {mmad}",
        f"copy_l0c_to_gm.f16.f32 x6, L0C_BASE, {out}{store}",
        declarations=f".in x, f16[256]\n.out z, f16[{out}]",
    )


@pytest.mark.parametrize(
    "case",
    [
        {"out": "5, 16", "rows": 5},
        {"out": "16, 7", "columns": 7},
        {"out": "16, 16", "depth": 9, "mmad": "16, 9, 16"},
        {"out": "5, 7", "mmad": "5, 16, 7"},
    ],
)
def test_undefined_data_that_reaches_no_output_is_silent(case):
    assert product_verdict(**case) == []


@pytest.mark.parametrize(
    "case",
    [
        {"out": "6, 16", "rows": 5},
        {"out": "16, 8", "columns": 7},
        {"out": "1, 1", "depth": 9, "mmad": "16, 10, 16"},
        {"out": "6, 7", "mmad": "5, 16, 7"},
        {"out": "5, 8", "mmad": "5, 16, 7"},
        {"out": "1, 1", "mmad": "16, 16, 16, acc=1"},
        {"out": "1, 1", "mmad": "16, 16, 16, bias=BT_BASE"},
        {"out": "1, 1", "store": ", atomic=add"},
    ],
)
def test_undefined_data_that_reaches_an_output_is_reported(case):
    assert product_verdict(**case) == ["undefined-data"]


@pytest.mark.parametrize(("padding", "found"), [("", ["undefined-data"]), (", pad_value=0", [])])
def test_filler_is_defined_only_by_a_pad_value(padding, found):
    lines = f"copy_gm_to_ub.f16 UB_BASE, x5, 6{padding}", "copy_ub_to_gm x6, UB_BASE, 8"
    declarations = ".in x, f16[3]\n.out z, f16[4]"
    assert kinds("ldarg x5, x\nldarg x6, z", *lines, declarations=declarations) == found


@pytest.mark.parametrize(
    ("between", "n", "expected"),
    [
        ("pipe_barrier fix", 256, []),
        ("nop", 256, ["missing-barrier"]),
        ("pipe_barrier fix", 272, ["out-of-bounds"]),
    ],
)
def test_fixpipe_reads_fb_after_a_barrier_and_within_it(between, n, expected):
    use = f"copy_l0c_to_l1.f16.s32 L1_BASE + 4096, L0C_BASE, 16, {n}, scales=FB_BASE"
    source = kernel(f"copy_l1_to_fb FB_BASE, L1_BASE, 2048\n{between}\n{use}")
    assert [finding.kind for finding in run_source(source, chip="910b").findings] == expected


def test_a_batch_drains_the_unit_flags_of_all_its_matrices():
    products = [
        f"mmad.f16 L0C_BASE + {at}, L0A_BASE, L0B_BASE, 16, 16, 16, unit_flag=3" for at in (0, 2048)
    ]
    store = (
        "copy_l0c_to_gm.f32.f32 w, L0C_BASE, 16, 16, batch=2, src_batch_stride=2048, unit_flag=3"
    )
    lines = "\n".join([*products, store, "pipe_barrier all"] * 2)
    assert kinds(lines, declarations=".workspace w, f32[512]") == []
