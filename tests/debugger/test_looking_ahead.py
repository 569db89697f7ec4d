"""preview, mmad and the pitch of a tile. Each is held to what the instruction then really does."""

import numpy as np
import pytest

import npu_emu
from support import PROGRAMS, cli

VECTORS = """.kernel k
.const  x, f16[8, 300], iota % 100 + 1
.const  offsets, u32[64], iota * 6
.buffer xs, ub, f16[8, 128]
.buffer ys, ub, f16[2048]
.buffer os, ub, u32[64]
.reg    step
        copy_gm_to_ub os, offsets, 256
        copy_gm_to_ub xs, x, 2048
        vdup.f16 ys, 0, count=2048
        pipe_barrier all
        li step, 2
here:   {statement}
        pipe_barrier all
done:   halt
.end"""
# Each buffer has room for far more than the 40 x 48 by 48 x 24 product that it holds.
SMALL_TILES = """.include "cube.inc"
.kernel k
.sync   auto
.in     a, {type}[40, 48]
.in     b, {type}[48, 24]
.out    c, {sums}[40, 24]
.buffer a1, l1, {type}[2, 64, 128], layout=nz
.buffer b1, l1, {type}[128, 64], layout=nz
.buffer a0, l0a, {type}[64, 128]
.buffer b0, l0b, {type}[128, 64]
.buffer c0, l0c, {sums}[64, 64]
        load_tile {type}, a1[0], a, 0, 0, 20, 48, 48
        load_tile {type}, a1[1], a, 0, 0, 40, 48, 48
        load_tile {type}, b1, b, 0, 0, 48, 24, 24
        feed_a  {type}, a0, a1[1], 40, 48
        feed_b  {type}, b0, b1, 48, 24
        mmad.{type} c0, a0, b0, 40, 48, 24
second: mmad.{type} c0, a0, b0, 40, 48, 24, acc=1
stop:   store_tile {sums}, c, c0, 0, 0, 40, 24, 24
        halt
.end"""
TYPES = {"f16": "f32", "f32": "f32", "s8": "s32"}


def stopped_at(statement):
    debugger = npu_emu.Debugger(npu_emu.assemble(VECTORS.format(statement=statement)), check=False)
    debugger.until("here")
    return debugger


def small_tiles(element):
    source = SMALL_TILES.format(type=element, sums=TYPES[element])
    return npu_emu.Debugger(npu_emu.assemble(source), random=True, check=element == "f16")


def console(tmp_path, source, *commands):
    (tmp_path / "k.s").write_text(source)
    words = [word for command in commands for word in ("-ex", command)]
    return cli("debug", "k.s", "--random", "--batch", *words, cwd=tmp_path)


@pytest.mark.parametrize(
    "statement",
    [
        "vadds.f16 ys, xs, 0.0, repeat=3, mask=40, dst_bs=step, dst_rs=step * 8",
        "vabs.f16 ys[step * 16], xs[1], mask_lo=0x5555, mask_hi=1 << 9, src_bs=step",
        "vrelu.f16 ys, xs[step], count=step * 100 + 1",
        "vgather.f16 ys[512], xs, os, count=20",
        "copy_ub_to_ub ys, xs[1, 16], 64, bursts=step + 1, src_stride=256, dst_stride=160",
        "copy_gm_to_ub ys, x[step, 20], 192, bursts=5, src_stride=600, dst_stride=256",
    ],
)
def test_a_preview_names_the_elements_that_then_move(statement):
    debugger = stopped_at(statement)
    stop, touched = debugger.stop, debugger.preview()
    assert debugger.stop is stop
    [source] = (part for part in touched if part.array in ("x", "xs"))
    [target] = (part for part in touched if part.use == "writes")
    read = debugger.evaluate(source.array)[source.indices]
    debugger.until("done")
    after = debugger.evaluate("ys")
    assert np.array_equal(np.flatnonzero(after), target.indices[0])
    assert after[target.indices].tolist() == read.tolist()
    assert not any(part.outside for part in touched)


def test_the_console_draws_masks_padding_and_overruns(tmp_path):
    def shown(statement):
        done = console(tmp_path, VECTORS.format(statement=statement), "until here", "preview")
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    text = shown("vabs.f16 ys, xs, repeat=3, mask_lo=0x5555, mask_hi=0")
    assert "src reads 24 elements of xs: xs[0:3, 0:15:2]" in text
    assert "[0, 0] r.r.r.r.r.r.r.r. ......" in text
    assert "2 more lines like it" in text
    assert "undefined 12 elements of ys: ys[100:112]" in shown("copy_gm_to_ub ys, x, 200")
    assert "16 elements of ys, and 224 bytes outside" in shown("vdup.f16 ys[2032], 0")
    assert "will fault" in shown("copy_gm_to_ub ys, x[7], step * 512")
    assert "out of its range" in shown("vdup.f16 ys, 0, repeat=step * 200")
    assert "dispatches no vector, copy or cube instruction" in shown("nop")
    assert "elements of UB: UB[32768:32896]" in shown("vdup.f16 UB_BASE + 65536, 0")


@pytest.mark.parametrize("element", TYPES)
def test_fractal_steps_add_up_to_the_instructions_own_bits(element):
    debugger = small_tiles(element)
    a, b = (np.asarray(debugger.evaluate(name), float) for name in "ab")
    debugger.until("second")
    steps, depth = debugger.fractal_steps(), {"f16": 16, "f32": 8, "s8": 32}[element]
    assert len(steps) == 3 * 2 * len(range(0, 48, depth))
    debugger.until("stop")
    result = debugger.evaluate("c0")
    for step in steps:
        part, end = np.ix_(step.rows, step.columns), step.depth.stop
        assert np.array_equal(step.a, a[np.ix_(step.rows, step.depth)])
        assert np.array_equal(step.b, b[np.ix_(step.depth, step.columns)])
        assert np.allclose(step.sums, (a @ b + a[:, :end] @ b[:end])[part], atol=1e-4)
        assert np.allclose(
            step.sums - step.before, step.a.data.astype(float) @ step.b.data, atol=1e-4
        )
        assert end < 48 or step.sums.data.tobytes() == result.data[part].tobytes()


@pytest.mark.parametrize("element", TYPES)
def test_a_small_tile_reads_by_the_pitch_that_it_was_written_with(element):
    debugger = small_tiles(element)
    a, b = (debugger.evaluate(name).data for name in "ab")
    debugger.until("stop")
    slots = debugger.evaluate("a1")
    assert slots.shape == (2, 64, 128)
    assert np.array_equal(slots[0, :20, :48], a[:20])
    assert np.array_equal(slots[1, :40, :48], a)
    assert slots.mask[0, 32:].all()
    assert np.array_equal(debugger.evaluate("a0[:40, :48]"), a)
    assert np.array_equal(debugger.evaluate("b0[:48, :24]"), b)
    assert np.allclose(debugger.evaluate("c0[:40, :24]"), 2 * a.astype(float) @ b, atol=1e-4)
    assert debugger.evaluate("a1[0, 19, 47] + 0") == a[19, 47]
    assert (debugger.who("a1[0, 19, 47]").line, debugger.who("a1[0, 40, 0]")) == (12, None)


def test_the_console_steps_through_an_mmad_that_is_still_to_come(tmp_path):
    source = SMALL_TILES.format(type="f16", sums="f32")
    commands = ["mmad", "mmad", "mmad/a 18", "mmad 19", "pr 1", "ti 0", "until stop", "p a1[0, 0]"]
    done = console(tmp_path, source, *commands)
    for words in (
        "mmad.f16 on line 17, coming in cycle",
        "Step 2 of 18: C[0:16, 0:16] += A[0:16, 16:32] x B[16:32, 0:16]",
        "C[0:16, 0:16], summed over k = 0:32",
        "B[32:48, 16:24]\n",
        "C[32:40, 16:24], complete",
        "packed with 32 rows a column group",
    ):
        assert words in done.stdout
    assert done.stderr == "error: this mmad has the steps 1..18, and no step 19\n"


@pytest.mark.parametrize("name", sorted(path.stem for path in PROGRAMS.glob("*.s")))
def test_looking_ahead_works_on_every_example_and_changes_nothing(name, tmp_path):
    program = npu_emu.load(PROGRAMS / f"{name}.s")
    options = {"random": True, "chip": "910b" if ".entry" in program.disassemble() else "davinci"}
    with npu_emu.Debugger(program, **options) as debugger:
        assert debugger.preview()
        if "mmad" in program.disassemble():
            debugger.save_tile(tmp_path / "t.html")
        assert debugger.result().cycles == program.run(**options).cycles
