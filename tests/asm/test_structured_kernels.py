"""Kernels with loops, run-time expressions and launch values, as their authors see them."""

import numpy as np
import pytest

import npu_emu
from support import run_source

CHIPS = ["davinci", "910b"]

ADD = """
.include "sync.inc"
.default TILE, 4096
.kernel add
.dim    n, 65536
.in     x, f16[n]
.in     y, f16[n]
.out    z, f16[n]
.blocks min(CORES, ceil_div(n, TILE))
.buffer xs, ub, f16[2, TILE]
.buffer ys, ub, f16[2, TILE]
.reg    todo, slot
        prime_flags mte3, mte2
.for start, block_idx * TILE, n, BLOCKS * TILE
        mv      todo, min(n - start, TILE)
        wait_flag mte3, mte2, slot
        copy_gm_to_ub xs[slot], x[start], todo * 2
        copy_gm_to_ub ys[slot], y[start], todo * 2
        handoff mte2, v, slot
        vadd.f16 xs[slot], xs[slot], ys[slot], count=todo
        handoff v, mte3, slot
        copy_ub_to_gm z[start], xs[slot], todo * 2
        set_flag mte3, mte2, slot
        xor     slot, slot, 1
.endfor
        drain_flags mte3, mte2
        halt
.end
"""


def kernel(body):
    return npu_emu.assemble(f".kernel k\n{body}\nhalt\n.end")


def fault(body, arguments=None):
    with pytest.raises(npu_emu.KernelError) as caught:
        kernel(body).run(arguments, random=True)
    [finding] = caught.value.findings
    return finding


def names(count, stem="r"):
    return ", ".join(f"{stem}{i}" for i in range(count))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("n", [1, 4097, 1_000_003])
def test_a_tiled_add(n, chip):
    x, y = np.random.default_rng(0).standard_normal((2, n)).astype(np.float16)
    result = run_source(ADD, {"x": x, "y": y}, chip=chip)
    assert result.findings == []
    np.testing.assert_array_equal(result.outputs["z"], x + y)


@pytest.mark.parametrize(
    ("element", "operand", "expected"),
    [
        ("f32", "D", 128.0),
        ("f16", "1.0 / sqrt(D)", np.float16(128**-0.5)),
        ("f32", "alpha", np.float16(0.1)),
        ("f16", "alpha * D", np.float16(np.float16(0.1).item() * 128)),
        ("f32", "D / 3", 42.0),
        ("s16", "-D", -128),
        ("s32", "block_idx + D", 128),
    ],
)
def test_the_host_converts_a_launch_value_to_the_operands_type(element, operand, expected):
    program = kernel(f"""
.dim D, 128
.scalar alpha, f16, 0.1
.out z, {element}[16]
.buffer xs, ub, {element}[16]
vdup.{element} xs, {operand}, count=16
pipe_barrier all
copy_ub_to_gm z, xs, sizeof(z)""")
    for each in (program, npu_emu.assemble(program.disassemble())):
        result = each.run()
        assert result.findings == []
        assert (result.outputs["z"] == expected).all()


def test_an_integer_division_and_a_float_one_are_told_apart():
    body = (
        ".dim n, 3\n.for i, 0, 1\nli.f32 x5, n / 2\nst.f32 n / 2.0, sp - 4\nst.f32 n / 2, sp - 8\n"
    )
    body += '.endfor\nld.f32 x6, sp - 4\nld.f32 x7, sp - 8\nprint "{f32} {f32} {f32}", x5, x6, x7'
    assert kernel(body).run().prints == ["1.0 1.5 1.0"]


def test_a_launch_value_that_does_not_fit_its_operand_is_refused():
    with pytest.raises(npu_emu.LaunchError, match=r":4:.*70000 does not fit s16"):
        kernel(".dim n\n.buffer xs, ub, s16[16]\nvdup.s16 xs, n").run({"n": 70000})


@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
def test_following_the_advice_for_an_integer_in_a_float_operand(element):
    with pytest.raises(npu_emu.AssemblyError) as caught:
        kernel(f".reg i, rd\nst.{element} i + 3, sp - 4")
    advice = caught.value.findings[0].fix.partition("as in ")[2].partition(", and")[0]
    body = f'.reg i, rd\n{advice.replace("VALUE", "i + 3")}\nprint "{{{element}}}", rd'
    assert kernel(body).run().prints == ["3.0"]


@pytest.mark.parametrize("use", ["ld.s32 x6, {}", "copy_gm_to_ub xs, {}, 4"])
@pytest.mark.parametrize("address", ["x + x5", "x[x5]", "y - x5", "x[4 + block_idx]"])
def test_an_address_that_names_a_tensor_is_checked_against_it(use, address):
    head = ".in x, s32[4]\n.in y, s32[4]\n.buffer xs, ub, s32[8]\nmv x5, x\n"
    finding = fault(head + use.format(address))
    assert (finding.kind, finding.line) == ("out-of-bounds", 6)
    assert finding.related[0].message.startswith(f"{address[0]} is s32[4]")


@pytest.mark.parametrize("address", ["y + (x5 - x)", "x5 + (y - x)", "y[(x5 - x) / 4]"])
def test_a_pointer_can_be_moved_to_another_tensor(address):
    body = f'.in x, s32[4]\n.in y, s32[4]\nmv x5, x[2]\nld.s32 x6, {address}\nprint "{{}}", x6'
    tensors = {"x": np.int32([0, 1, 2, 3]), "y": np.int32([4, 5, 6, 7])}
    assert kernel(body).run(tensors).prints == ["6"]


@pytest.mark.parametrize("layout", ["zz", "zn", "nz"])
@pytest.mark.parametrize("element", ["s8", "f16", "f32"])
def test_run_time_indices_of_a_fractal_layout_agree_with_constant_ones(layout, element):
    points = [(i, j) for i in range(0, 40, 13) for j in range(0, 70, 9)]
    head = f".buffer t, l1, {element}[2, 40, 70], layout={layout}\n"
    loops = '.for i, 0, 40, 13\n.for j, 0, 70, 9\nprint "{}", t[1, i, j]\n.endfor\n.endfor'
    constants = "\n".join(f'print "{{}}", t[1, {i}, {j}]' for i, j in points)
    assert kernel(head + loops).run().prints == kernel(head + constants).run().prints


def test_a_step_that_is_not_positive_is_caught_as_early_as_it_is_known():
    with pytest.raises(npu_emu.LaunchError, match=r":3:.*the step of \.for must be positive"):
        kernel(".dim n\n.for i, 0, 4, n\n.endfor").run({"n": 0})
    finding = fault("li x5, -1\n.for i, 4, 0, x5\n.endfor")
    assert finding.line == 3
    assert "the step of .for must be positive" in finding.message


def test_the_bounds_of_a_loop_are_worked_out_once():
    body = 'li x5, 6\nli x6, 2\n.for i, 0, x5, x6\nprint "{}", i\nli x5, 0\nli x6, 1\n.endfor'
    assert kernel(body).run().prints == ["0", "2", "4"]


@pytest.mark.parametrize(
    "body",
    [
        '.if n\nprint "{}", 12 / n\n.endif',
        '.for i, block_idx, min(n, 1)\nprint "{}", 12 / n\n.endfor',
        'beq n, 0, done\nprint "{}", 12 / n\ndone:',
        'mv x5, n\n.for i, 0, 1\n.if x5 && 12 / x5\nprint "{}", 12 / x5\n.endif\n.endfor',
    ],
)
def test_a_division_that_a_branch_avoids_does_not_fault(body):
    program = kernel(f".dim n\n{body}")
    assert (program.run({"n": 0}).prints, program.run({"n": 3}).prints) == ([], ["4"])


def test_hoisted_values_give_way_when_registers_are_short():
    def run(count):
        body = f".dim n, 5\n.reg total, {names(count)}\n.for i, 0, n * 20\n"
        body += "".join(f"add total, total, i + n * {k}\n" for k in range(2, 8))
        return kernel(body + '.endfor\nprint "{}", total').run()

    roomy, tight, full = run(1), run(22), run(26)
    assert roomy.prints == tight.prints == full.prints == [str(6 * 4950 + 100 * 5 * 27)]
    assert roomy.cycles < tight.cycles < full.cycles


def test_running_out_of_registers_lists_who_holds_them():
    body = f".macro m\n.reg t\nadd t, t, r0 * r1 + 1\n.endm\n.reg {names(25)}\nli x31, 0\n"
    with pytest.raises(npu_emu.AssemblyError) as caught:
        kernel(body + ".for i, 0, r0\nli r0, 1\nm\n.endfor")
    [finding] = caught.value.findings
    assert finding.line == 10
    for part in ["r0, r1,", "r24, i and the stop of line 8", "in macro m, t", "by number, x31"]:
        assert part in finding.message


def test_each_entry_has_all_the_registers():
    def part(stem):
        sums = "".join(f"add {stem}{i}, {stem}{i}, {i}\n" for i in range(27))
        total = " + ".join(f"{stem}{i}" for i in range(27))
        return f'{sums}call both\nprint "{{}}", shared + {total}\nhalt\n'

    body = f".reg {names(27, 'c')}, {names(27, 'v')}, shared\n.entry cube\n{part('c')}"
    program = kernel(f"{body}.entry vector\n{part('v')}both: add shared, shared, 1000\nret")
    assert program.run(chip="910b").prints == ["1351"] * 3
    debugger = npu_emu.Debugger(program, chip="910b")
    assert "c3" in debugger.registers and "v3" not in debugger.registers


def test_the_users_own_names_come_first():
    body = '.reg block_idx\n.equ sqrt, 9\nli block_idx, 7\nprint "{}", block_idx + block_num + sqrt'
    assert kernel(body).run(blocks=2).prints == ["18", "18"]
