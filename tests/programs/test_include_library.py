"""The include library as a user meets it."""

import re

import numpy as np
import pytest

import npu_emu
from support import PROGRAMS, ROOT, run_source

INCLUDES = sorted((PROGRAMS / "include").glob("*.inc"))

PRODUCT = """
.include "sync.inc"
.include "cube.inc"
.default T, f16
.default S, f32
.default TRANSPOSED, 0
.kernel product
.dim    M
.dim    N
.dim    K
.in     a, T[M, K]
.in     b, T[K, N]
.in     bt, T[N, K]
.out    c, S[M, N]
.buffer a1, l1, T[2, 64, 96], layout=nz
.buffer b1, l1, T[2, 96, 96], layout=nz
.buffer a0, l0a, T[64, 96]
.buffer b0, l0b, T[96, 96]
.buffer sums, l0c, S[64, 96]
.reg    rows, cols, depth, slot, started
        ldarg   rows, M
        ldarg   cols, N
        ldarg   depth, K
        li      slot, 1
        load_tile T, a1[slot], a, 0, 0, rows, depth, K
.if TRANSPOSED
        load_tile T, b1[slot], bt, 0, 0, cols, depth, K
        handoff mte2, mte1
        feed_b_transposed T, b0, b1[slot], depth, cols
.else
        load_tile T, b1[slot], b, 0, 0, depth, cols, N
        handoff mte2, mte1
        feed_b  T, b0, b1[slot], depth, cols
.endif
        feed_a  T, a0, a1[slot], rows, depth
        handoff mte1, m
        accumulate T, sums, a0, b0, rows, depth, cols, started
        accumulate T, sums, a0, b0, rows, depth, cols, started
        handoff m, fix
        store_tile S, c, sums, 0, 0, rows, cols, N
        halt
.end
"""


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(
    ("element", "sums", "dtype"),
    [("f16", "f32", np.float16), ("f32", "f32", np.float32), ("s8", "s32", np.int8)],
)
def test_feeds_take_any_size(element, sums, dtype, transposed):
    program = npu_emu.assemble(PRODUCT, {"T": element, "S": sums, "TRANSPOSED": transposed})
    generator = np.random.default_rng(0)
    for m, k, n in [(1, 1, 1), (17, 65, 9), (33, 40, 47), (5, 96, 80), (64, 7, 96)]:
        a, b = generator.integers(-9, 10, (m, k)), generator.integers(-9, 10, (k, n))
        tensors = {"a": a.astype(dtype), "b": b.astype(dtype), "bt": b.T.astype(dtype)}
        result = program.run(tensors, chip="910b")
        assert result.findings == []
        np.testing.assert_array_equal(result.outputs["c"], 2 * a @ b)


LINEAR = """
.include "matmul.inc"
.default T, f16
.default B, f32
.default S, f32
.default TRANSPOSED, 0
.default SPLITS, 1
.macro add_to_c sums, row, col, rows, cols
        store_tile S, c, sums, row, col, rows, cols, N, atomic=add
.endm
.kernel linear
.dim    M
.dim    N
.dim    K
.in     a, T[M, K]
.in     b, T[TRANSPOSED ? N : K, TRANSPOSED ? K : N]
.in     bias, B[N]
.inout  c, S[M, N]
        tiled_matmul T, a, b, M, N, K, add_to_c, 32, 64, 32, splits=SPLITS,
                transpose_b=TRANSPOSED, bias=bias
        halt
.end
"""


@pytest.mark.parametrize("chip", ["davinci", "910b"])
@pytest.mark.parametrize(("transposed", "splits"), [(0, 1), (1, 1), (1, 3)])
@pytest.mark.parametrize("types", ["f16 f32 f32", "f16 f16 f32", "f32 f32 f32", "s8 s32 s32"])
def test_tiled_matmul_with_a_bias_and_either_shape_of_b(types, transposed, splits, chip):
    defines = dict(zip("TBS", types.split(), strict=True))
    program = npu_emu.assemble(LINEAR, defines | {"TRANSPOSED": transposed, "SPLITS": splits})
    dtypes = {"f16": np.float16, "f32": np.float32, "s8": np.int8, "s32": np.int32}
    inputs, biases, sums = (dtypes[name] for name in types.split())
    generator = np.random.default_rng(0)
    for m, k, n in [(1, 1, 1), (70, 9, 131), (33, 130, 75)]:
        a, b, bias = (generator.integers(-9, 10, shape) for shape in [(m, k), (k, n), n])
        tensors = {"a": a.astype(inputs), "b": (b.T if transposed else b).astype(inputs)}
        tensors |= {"bias": bias.astype(biases), "c": np.zeros((m, n), sums), "N": n}
        result = program.run(tensors, chip=chip, blocks=2)
        assert result.findings == []
        np.testing.assert_array_equal(result.outputs["c"], a @ b + bias)


def test_load_rows_pads_with_the_value_given():
    source = """
.include "sync.inc"
.include "tiles.inc"
.kernel padded
.in     x, f32[2, 5]
.out    y, f32[2, 8]
.buffer xs, ub, f32[2, 8]
        load_rows f32, xs, x, 0, 0, 2, 5, 5, 32, pad_value=-inf
        handoff mte2, mte3
        copy_ub_to_gm y, xs, sizeof(xs)
        halt
.end"""
    x = np.arange(10, dtype=np.float32).reshape(2, 5)
    expected = np.pad(x, ((0, 0), (0, 3)), constant_values=-np.inf)
    np.testing.assert_array_equal(run_source(source, {"x": x}).outputs["y"], expected)


BROADCASTS = """
.include "sync.inc"
.include "tiles.inc"
.include "vector.inc"
.kernel broadcasts
.dim    R
.dim    C
.in     x, f32[R, C]
.in     per_row, f32[R, 8]
.in     per_column, f32[C]
.out    y, f32[R, C]
.equ    PITCH, align_up(C * 4, 32)
.buffer xs, ub, f32[20000]
.buffer values, ub, f32[255, 8]
.buffer vector, ub, f32[2048]
        load_rows f32, xs, x, 0, 0, R, C, C, PITCH
        copy_gm_to_ub values, per_row, R * 32
        copy_gm_to_ub vector, per_column, C * 4
        handoff mte2, v
        apply_per_row vsub, xs, xs, values, R, C, PITCH
        apply_per_column vmul, xs, xs, vector, R, C, PITCH
        handoff v, mte3
        store_rows f32, y, xs, 0, 0, R, C, C, PITCH
        halt
.end"""


@pytest.mark.parametrize(
    ("rows", "cols", "instructions"), [(255, 64, 1), (40, 130, 3), (2, 1000, 2), (9, 2048, 9)]
)
def test_broadcasts_take_the_fewer_of_rows_and_repeats(rows, cols, instructions):
    generator = np.random.default_rng(0)
    x, per_row, per_column = (
        generator.standard_normal(shape, dtype=np.float32)
        for shape in [(rows, cols), (rows, 1), cols]
    )
    tensors = {"x": x, "per_row": per_row.repeat(8, axis=1), "per_column": per_column}
    result = run_source(BROADCASTS, tensors, chip="910b")
    assert result.findings == []
    assert result.pipes["v"]["instructions"] == 2 * (instructions + 1) + 2  # barriers and flags
    np.testing.assert_array_equal(result.outputs["y"], (x - per_row) * per_column)


def test_row_macros_take_slots_and_any_reduction():
    x = np.random.default_rng(0).standard_normal((11, 70), dtype=np.float32)
    source = """
.include "sync.inc"
.include "tiles.inc"
.include "vector.inc"
.kernel above_minimum
.in     x, f32[11, 70]
.out    y, f32[11, 70]
.buffer xs, ub, f32[2, 11, 72]
.buffer least, ub, f32[2, 16, 8]
.buffer scratch, ub, f32[2, 16, 64]
.reg    rows, slot
        li      rows, 11
        li      slot, 1
        load_rows f32, xs[slot], x, 0, 0, rows, 70, 70, 72 * 4
        handoff mte2, v
        reduce_rows vmin, vcmin, inf, least[slot], xs[slot], rows, 70, 72 * 4, scratch[slot]
        apply_per_row vsub, xs[slot], xs[slot], least[slot], rows, 70, 72 * 4
        handoff v, mte3
        store_rows f32, y, xs[slot], 0, 0, rows, 70, 70, 72 * 4
        halt
.end"""
    result = run_source(source, {"x": x}, chip="910b")
    assert result.findings == []
    np.testing.assert_array_equal(result.outputs["y"], x - x.min(axis=1, keepdims=True))


def test_mv_takes_what_a_pipe_operand_may_be():
    result = run_source("""
.kernel moves
.buffer xs, ub, f16[4, 64]
        li      x5, 3
        mv      x6, x5 * 2 - 1
        mv      x7, xs[x5, 8]
        sub     x7, x7, UB_BASE
        print   "{} {}", x6, x7
        halt
.end""")
    assert result.prints == ["5 400"]


@pytest.mark.parametrize("path", INCLUDES, ids=lambda path: path.name)
def test_each_file_stands_alone_and_may_be_included_twice(path):
    source = f'.include "{path.name}"\n' * 2 + ".kernel empty\nhalt\n.end\n"
    assert run_source(source).findings == []


def test_the_manual_lists_every_macro_and_kernel():
    manual = (ROOT / "docs" / "kernels.md").read_text()
    macros = [
        name for path in INCLUDES for name in re.findall(r"(?m)^\.macro (\w+)", path.read_text())
    ]
    wanted = [f"`{name} " for name in macros] + [f"`{p.name}`" for p in PROGRAMS.glob("*.s")]
    assert [text for text in wanted if text not in manual] == []


@pytest.mark.parametrize(
    "load", ["load_rows f16, xs, x, 0, 0, 16, 16, 16, 32", "load_tile f16, t, x, 0, 0, 16, 16, 16"]
)
def test_a_load_can_bypass_l2(load):
    def cycles(option):
        head = ".in x, f16[16, 16]\n.buffer xs, ub, f16[256]\n.buffer t, l1, f16[256]\n"
        twice = f"{load}{option}\npipe_barrier all\n" * 2
        source = f'.include "cube.inc"\n.kernel k\n{head}{twice}halt\n.end'
        return npu_emu.assemble(source).run(timing_only=True).cycles

    assert cycles(", l2=bypass") > cycles("") == cycles(", l2=on")
