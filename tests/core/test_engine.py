"""The machine as a whole: overlap, the I-cache, the scheduler, and results that never vary."""

import ctypes
import ctypes.util
import platform

import numpy as np
import pytest
from snippets import kernel, run

from npu_emu.asm.assembler import assemble_text
from npu_emu.engine.machine import Machine
from npu_emu.launch import prepare
from npu_emu.program import load_binary
from npu_emu.run import result_of
from support import PROGRAMS, run_source

SINGLE_BUFFERED = """
.kernel add
.dim    n
.in     x, f16[n]
.in     y, f16[n]
.out    z, f16[n]
.buffer xs, ub, f16[4096]
.buffer ys, ub, f16[4096]
.reg    at, from, size
more:   ldarg   size, n * 2
        sub     size, size, at
        min     size, size, sizeof(xs)
        ldarg   from, x
        add     from, from, at
        copy_gm_to_ub xs, from, size
        ldarg   from, y
        add     from, from, at
        copy_gm_to_ub ys, from, size
        set_flag  mte2, v, 0
        wait_flag mte2, v, 0
        srl     from, size, 1
        vadd.f16 xs, xs, ys, count=from
        pipe_barrier all
        ldarg   from, z
        add     from, from, at
        copy_ub_to_gm from, xs, size
        pipe_barrier all
        add     at, at, size
        ldarg   size, n * 2
        blt     at, size, more
        halt
.end"""


def halves(n):
    return dict(zip("xy", np.random.default_rng(n).normal(size=(2, n)).astype("f2"), strict=True))


@pytest.mark.parametrize("n", [1, 4097, 1_000_003])
def test_add_is_exact(n, simd):
    inputs = halves(n)
    result = run_source(SINGLE_BUFFERED, inputs)
    assert not result.findings
    assert result.outputs["z"].tobytes() == (inputs["x"] + inputs["y"]).tobytes()


def test_without_its_flag_the_add_really_computes_with_stale_data():
    inputs = halves(20_000)
    text = "\n".join(line for line in SINGLE_BUFFERED.split("\n") if "_flag" not in line)
    z = run_source(text, inputs, check=False).outputs["z"]
    assert np.mean(z == inputs["x"] + inputs["y"]) < 0.5


def misses(instructions, passes):
    body = f"again:\n.rept {instructions}\n nop\n.endr\n add a, a, 1\n blt a, {passes}, again"
    result = run(body)
    assert result.icache["hits"] + result.icache["misses"] == result.instructions
    return result.icache["misses"], result.cycles - instructions * passes


def test_a_small_loop_misses_only_on_its_first_pass():
    assert 1 < misses(4000, 1)[0] == misses(4000, 20)[0]


def test_a_loop_bigger_than_the_icache_misses_on_every_pass_and_pays():
    (once, stalled_once), (ten_times, stalled) = misses(20_000, 1), misses(20_000, 10)
    assert ten_times >= 9 * once
    assert stalled > 5 * stalled_once


def test_blocks_queue_for_free_cores():
    body = "again: add a, a, 1\n blt a, 10000, again"
    one, full, more = (run(body, blocks=blocks).cycles for blocks in (1, 32, 33))
    assert full < 1.1 * one
    assert 1.9 * one < more < 2.1 * one


# Blocks read, add to and overwrite each other's parts of y with no order at all.
RACY = kernel("""
        getspr  a, block_idx
again:  madd    b, c, 5, a
        rem     b, b, 7
        madd    pw, b, 96, py
        copy_gm_to_ub xs, pw, 400
        handoff mte2, v
        vadds.f32 ys, xs, 1, repeat=255, dst_rs=0, src_rs=0
        vexp.f32 zs, xs, count=60000, dst_rs=0, src_rs=0
        handoff v, mte3
        copy_ub_to_gm pw + 36, ys, 200
        rem     b, c, 16
        bnez    b, next
        ld.u32  b, pw
        st.u32  b, py + 1000
next:   add     c, c, 1
        blt     c, 20, again""")


def outcome(launch, **slices):
    with Machine(launch) as machine:
        step = slices.pop("cycles", None)
        while not machine.ended:
            machine.run(**slices, **({"until": machine.totals().cycles + step} if step else {}))
        result = result_of(machine)
    outputs = {name: array.tobytes() for name, array in result.outputs.items()}
    return outputs, result.cycles, result.pipes, result.findings


def launches(**options):
    library = [PROGRAMS / "include"]
    matmul = load_binary(PROGRAMS / "matmul.s", include_dirs=library)
    yield prepare(assemble_text(RACY), random=True, blocks=40, **options)
    yield prepare(matmul, {"M": 700, "N": 601, "K": 130}, random=True, **options)


def test_results_are_the_same_on_any_number_of_threads():
    for one, two, many in zip(*(launches(threads=n) for n in (1, 2, 7)), strict=True):
        assert outcome(one) == outcome(two) == outcome(many)


@pytest.mark.parametrize("slices", [{"effort": 1}, {"effort": 7777}, {"cycles": 13}])
def test_pauses_change_neither_outputs_nor_cycles(slices):
    for launch in launches():
        assert outcome(launch, **slices)[:3] == outcome(launch)[:3]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the constant is x86's")
def test_the_callers_rounding_mode_does_not_matter_and_is_kept():
    libm, upward = ctypes.CDLL(ctypes.util.find_library("m")), 0x800
    launch = prepare(
        assemble_text(kernel('li.f32 a, 1\n fadd.f32 a, a, 1e-9\n print "{}", a')), random=True
    )
    with Machine(launch) as machine:
        libm.fesetround(upward)
        try:
            machine.run_to_end()
            kept = libm.fegetround()
        finally:
            libm.fesetround(0)
        assert (machine.prints, kept) == ([str(0x3F800000)], upward)
