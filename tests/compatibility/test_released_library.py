"""Source that the first release assembled keeps its meaning, whatever has been added since."""

import numpy as np
import pytest

import npu_emu

# Each call, with the most registers that the kernel could hold beside it in the first release.
MOST_REGISTERS = {
    "load_tile f16, l1s[r1], x, r2, r3 + 32, r4 * 32, r5, N / M": 23,
    "load_tile f16, l1s, x, r2, r3, 0, r5, N": 23,
    "feed_a f16, r0, l1s[r1], r2, r3 + 32": 27,
    "feed_b f16, r0, l1s[r1], r2, r3 + 32": 27,
    "feed_b s8, r0, l1s[r1], r2, r3 + 32": 22,
    "feed_b_transposed f16, r0, l1s[r1], r2, r3 + 32": 27,
    "accumulate f16, r0, r1, r2, r3, r4, r5 + 32, r6": 27,
    "store_tile f16, x + 64, r0, r1, r2, r3, r4, N * 2 + 1": 26,
    "next_slot r0, 3": 29,
    "next_span r0, r1, r2, N, N / M, done": 28,
    "next_tile r0, r1, r2, r3, r4, M, N, M, N / M, done": 27,
    "tile_extent r0, r1, N, N / M": 28,
    "address_of r0, f16, x, r1, r2, N": 28,
    "round_up r0, r1 * 32, 16": 29,
    "load_rows f16, ubs[r0], x, r1, r2, r3, r4, N, r5": 26,
    "store_rows f16, x, ubs[r0], r1, r2, r3, r4, N, r5": 26,
    "row_max r0, ubs[r1], r2, r3, r4, r5 + 512": 26,
    "apply_per_row vsub, r0, ubs[r1], r2 + 512, r3, r4, r5": 25,
    "apply_per_row vsub, r0, r1, r2, 320, r4, r5": 25,
    "apply_per_column vmul, r0, ubs[r1], r2 + 512, r3, r4, r5": 26,
    "apply_per_column vmul, r0, r1, r2, r3, r4, 8192": 26,
    "gelu r0, ubs[r1], r2 + 32": 29,
    "tiled_matmul f16, x, x, M, N, N / M, store": 12,
    "tiled_matmul s8, x, x, M, N, N / M, store": 11,
}
LIBRARY = """\
.include "matmul.inc"
.include "vector.inc"
.macro store sums, row, col, rows, cols
store_tile f32, z, sums, row, col, rows, cols, N
.endm
"""


def kernel(body, registers=1):
    names = ", ".join(f"r{number}" for number in range(registers))
    return npu_emu.assemble(f"{LIBRARY}.kernel k\n.reg {names}\n{body}\ndone: halt\n.end")


@pytest.mark.parametrize(("call", "registers"), MOST_REGISTERS.items())
def test_a_kernel_at_the_register_limit_assembles(call, registers):
    head = ".dim M\n.dim N\n.inout x, f16[M, N]\n.out z, f32[M, N]\n"
    head += ".buffer l1s, l1, f16[2, 512]\n.buffer ubs, ub, f32[2, 512]\n"
    kernel(head + call, registers)


@pytest.mark.parametrize(("macro", "limit"), [("apply_per_row", 25), ("apply_per_column", 26)])
@pytest.mark.parametrize(("rows", "step"), [(20, 1), (20, -1), (300, 1)])
def test_the_row_macros_at_the_limit_and_beyond_a_repeats_fields(macro, limit, rows, step):
    body = f"""
    .inout x, f32[{rows}, 72]
    .in y, f32[300, 8]
    .buffer xs, ub, f32[{rows}, 72]
    .buffer ys, ub, f32[300, 8]
    copy_gm_to_ub xs, x, sizeof(xs)
    copy_gm_to_ub ys, y, sizeof(ys)
    handoff mte2, v
    li r0, xs[{0 if step > 0 else rows - 1}]
    li r1, ys
    li r2, {rows}
    li r3, 72
    li r4, {288 * step}
    {macro} vsub, r0, r0, r1, r2, r3, r4
    handoff v, mte3
    copy_ub_to_gm x, xs, sizeof(xs)"""
    x = np.arange(rows * 72, dtype=np.float32).reshape(rows, 72)
    y = np.arange(300, dtype=np.float32).repeat(8).reshape(300, 8)
    expected = x - (y[:rows, :1][::step] if macro == "apply_per_row" else y.ravel()[:72])
    roomy, crowded = (kernel(body, count).run({"x": x, "y": y}) for count in (5, limit))
    assert np.array_equal(roomy.outputs["x"], expected)
    assert np.array_equal(crowded.outputs["x"], expected)
    uses_repeats = roomy.to_json()["pipes"]["v"]["instructions"] < rows
    assert uses_repeats == (rows == 20 and step > 0)


@pytest.mark.parametrize("name", ["block_idx", "block_num", "BLOCKS"])
def test_the_library_does_not_take_the_kernels_name_for_a_built_in_one(name):
    body = f"""
    .equ {name}, 9
    .equ N, 16
    .in x, f16[64, 16]
    .out z, f32[64, 16]
    tiled_matmul f16, x, x, 64, 16, 16, store, tile_m=16, tile_n=16
    li r0, 0
    next_span r0, r1, r2, 100, 8, done
    print "{{}}", r0"""
    result = kernel(body, 3).run({"x": np.ones((64, 16), np.float16)}, blocks=2)
    assert (result.outputs["z"] == 16).all()
    assert result.prints == ["2", "2"]


def test_store_tile_is_told_of_sums_of_another_type_than_their_buffer():
    body = """
    .out z, f16[16, 16]
    .in x, f16[16, 16]
    .buffer xs, l1, f16[16, 16]
    .buffer a0, l0a, f16[16, 16]
    .buffer b0, l0b, f16[16, 16]
    .buffer shared, l0c, s32[16, 16]
    load_tile f16, xs, x, 0, 0, 16, 16, 16
    handoff mte2, mte1
    feed_a f16, a0, xs, 16, 16
    feed_b f16, b0, xs, 16, 16
    handoff mte1, m
    accumulate f16, shared, a0, b0, 16, 16, 16, r0
    handoff m, fix
    store_tile f16, z, shared, 0, 0, 16, 16, 16, sum_type=f32"""
    assert (kernel(body).run({"x": np.ones((16, 16), np.float16)}).outputs["z"] == 16).all()


@pytest.mark.parametrize(
    ("outside", "inside"),
    [
        (".macro m vcompress\nvcompress x5, x0, 7\n.endm", "m add"),
        (".macro m vdeq\nvdeq.s32 x5, 7\n.endm", "m li"),
        (".macro vcompress a\nli x5, a\n.endm", "vcompress 7"),
        (".macro m s4\nli.s4 x5, 7\n.endm", "m s32"),
        (".equ s4, s32", "li.s4 x5, 7"),
        *((f".equ {name}, 7", f"li x5, {name}") for name in ("sqrt", "typeof", "fb", "s4", "sum")),
        (".macro locate kept\nli x5, kept\n.endm", "locate 7"),
    ],
)
def test_a_users_name_that_is_now_a_word_of_the_language(outside, inside):
    source = f'{LIBRARY}{outside}\n.kernel k\n{inside}\nprint "{{}}", x5\nhalt\n.end'
    assert npu_emu.assemble(source).run().prints == ["7"]


def test_a_users_include_comes_before_a_later_one_of_the_library(tmp_path):
    (tmp_path / "grid.inc").write_text(".equ OWN, 7")
    source = '.include "grid.inc"\n.kernel k\nprint "{}", OWN\nhalt\n.end'
    assert npu_emu.assemble(source, include_dirs=[tmp_path]).run().prints == ["7"]
