"""The command line, in batch mode."""

import numpy as np
import pytest
from debugging import KERNELS, X, Y, answer, batch, debug_source, line_of

from npu_emu.debugger.console.table import COMMANDS, find_command
from support import PROGRAMS, cli

VADD = line_of("tiles.s", "vadd")
LAYOUTS = """.kernel layouts
.in     a, f16[20, 40]
.buffer a1, l1, f16[20, 40], layout=nz
.buffer cube, ub, s32[3, 20, 20]
        ldarg   x5, a
        copy_nd_to_nz.f16 a1, x5, 20, 40
        st.s32  x5, cube[2, 19, 19]
        halt
.end
"""
PRODUCT = """.kernel product
.in     data, {element}[64 * 48]
.buffer staged, l1, {element}[64 * 48]
.buffer a, l0a, {element}[32, 64]
.buffer b, l0b, {element}[64, 48]
.buffer c, l0c, {sum}[32, 48]
        ldarg   x5, data
        copy_gm_to_l1 staged, x5, sizeof(staged)
        pipe_barrier all
        load2d_a.{element} a, staged, repeat=sizeof(a) / 512
        load2d_b.{element} b, staged, repeat=sizeof(b) / 512
        pipe_barrier all
        mmad.{element} c, a, b, 32, 64, 48
done:   halt
.end
"""
MATRIX = np.arange(800, dtype=np.float16).reshape(20, 40)


@pytest.fixture
def counting(tmp_path):
    """Options that run tiles.s on x = 0, 1, 2... and y = 0.5."""
    np.savez(tmp_path / "in.npz", x=X, y=Y)
    return {"flags": [tmp_path / "in.npz"]}


@pytest.fixture
def fractal(tmp_path):
    (tmp_path / "k.s").write_text(LAYOUTS)
    np.save(tmp_path / "a.npy", MATRIX)
    return {"file": tmp_path / "k.s", "flags": [f"a={tmp_path / 'a.npy'}"]}


def test_a_stop_shows_source_registers_and_pipes():
    lines = answer("step 3", "step")
    assert lines[0].endswith(", settled")
    assert lines[3].split()[:4] == ["=>", "18", "tile:", "copy_gm_to_ub"]
    assert lines[6:8] == ["  changed  left = 512", "  reads    px = <x[0]>"]
    assert [line.split() for line in lines[8:]] == [
        [pipe, "idle"] for pipe in ("v", "m", "mte1", "mte2", "mte3", "fix")
    ]


def test_in_flight_a_stop_says_who_waits_for_whom():
    lines = answer(f"until {VADD}", "tick 5")
    assert lines[0].endswith(", in-flight")
    assert (
        f"  v        waiting at line {VADD - 1} for flag mte2 -> v 0, from line {VADD - 2}" in lines
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("print left", ["left = 384"]),
        ("p $X6 / TILE + n", ["$X6 / TILE + n = 515"]),
        ("p/x left", ["left = 0x180"]),
        ("p/f16 0x3e00", ["0x3e00 = 1.5"]),
        ("p sizeof(xs)", ["sizeof(xs) = 256"]),
        ("p xs[-1]", ["xs[-1] = 255.0"]),
        ("p xs[left / TILE] * 2", ["xs[left / TILE] * 2 = 262.0"]),
        ("p z[128]", ["z[128] = undefined"]),
        ("p xs[3::-2]", ["xs[3::-2] = f16[2] in UB", "  [3] 131.0  129.0"]),
        (
            "p z[127:129]",
            ["z[127:129] = f16[2] in GM", "  [127] 127.5      ?", "  ? undefined: 1 of 2"],
        ),
        ("p ys[5:5]", ["ys[5:5] = f16[0] in UB", "  no elements"]),
        ("x/2 px", ["2 f16 in GM, from x[128]", "  0x10000000100: 128.0  129.0"]),
        ("x/2u16 ys[1]", ["2 u16 in UB, from ys[1]", "  0x10000102: 14336  14336"]),
        ("x/1xw ys", ["1 u32 in UB, from ys[0]", "  0x10000100: 38003800"]),
        ("x/1 sp - 1", ["1 u8 in STACK", "  0x70003fff: ??", "  ? undefined: 1 of 1"]),
        ("why", ["No pipe is waiting once all has settled; `tick 0` shows what is in flight"]),
    ],
)
def test_values(command, expected, counting):
    assert answer(f"b {VADD} if left == 384", "c", command, **counting) == expected


def test_writes_in_flight_are_marked():
    lines = answer(f"until {VADD}", "tick 0", "p xs[0:2]")
    assert lines[1:] == ["  [0] ?* ?*", "  ? undefined: 2 of 2", "  * a write is in flight: 2 of 2"]


def test_a_fractal_buffer_shows_as_its_matrix_or_as_stored(fractal):
    assert answer("s 2", "p a1[18:, 15:17]", **fractal) == [
        "a1[18:, 15:17] = f16[2, 2] in L1, layout nz",
        "        [15]   [16]",
        "  [18] 735.0  736.0",
        "  [19] 775.0  776.0",
    ]
    assert answer("s 2", "p/r a1[2, 1, 0]", **fractal) == ["a1[2, 1, 0] = 56.0"]


def test_big_arrays_are_summarised_and_everything_fits_80_columns(fractal):
    summary, whole = (answer("s 3", f"{command} a1", **fractal) for command in ("p", "p/a"))
    assert len(summary) < 14
    assert "min 0.0, max 799.0" in summary[-1]
    assert {f"{value}.0" for value in range(800)} <= set(" ".join(whole).split())
    cube = answer("s 3", "p cube", **fractal)
    assert cube[-2] == "  ? undefined: 1199 of 1200"
    assert max(map(len, summary + whole + cube + answer("help"))) <= 80


def test_dump_spares_the_program(tmp_path):
    path = tmp_path / "layouts.s"
    path.write_text(LAYOUTS)
    assert "this command reads it" in batch(f"dump a1 {path}", file=path).stderr
    assert path.read_text() == LAYOUTS


def test_dump_spares_the_inputs(fractal, tmp_path):
    assert "this command reads it" in batch(f"dump a1 {tmp_path / 'a.npy'}", **fractal).stderr


def test_dump_writes_the_logical_matrix(fractal, tmp_path):
    files = [tmp_path / name for name in ("all of it.npy", "part.npy", "raw.npy")]
    dumps = [f"dump a1 {files[0]}", f"dump a1[::2, 3] {files[1]}", f"dump/r a1 {files[2]}"]
    assert batch("s 2", *dumps, **fractal).returncode == 0
    np.testing.assert_array_equal(np.load(files[0]), MATRIX, strict=True)
    np.testing.assert_array_equal(np.load(files[1]), MATRIX[::2, 3])
    np.testing.assert_array_equal(np.load(files[2])[2], MATRIX[:16, 16:32])


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "s8"])
def test_the_matrices_shown_are_those_that_the_cube_multiplies(element):
    source = PRODUCT.format(element=element, sum="s32" if element == "s8" else "f32")
    debugger = debug_source(source, random=True)
    debugger.until("done")
    a, b, c = (debugger.evaluate(name).data.astype(np.float64) for name in "abc")
    assert (a.shape, b.shape) == ((32, 64), (64, 48))
    np.testing.assert_allclose(c, a @ b, atol=1e-4, equal_nan=False)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("info registers", "left x6 512"),
        ("i p", "queued line 20 set_flag mte2, v, 0"),
        ("i flags", "mte2 -> v 0 down 0 0 v waits at line 21"),
        ("i buffers", "ys f16[128] UB nd 0x10000100 256"),
        ("i cores", "* 0 coupled 0"),
        ("i icache", "1 misses"),
        ("i b", "1 breakpoint yes 1"),
        ("i arguments", "TILE = 128"),
        ("i history", "of 512 MB"),
        ("list 5", "5 .kernel tiles"),
        ("disas tile", "line 18 tile: copy_gm_to_ub xs, px, 256"),
        ("why v", "mte2 is running copy_gm_to_ub of line 18"),
        ("who z[7]", "is not written yet; in the end it is written by"),
        ("help rs", "reverse-step [N]"),
    ],
)
def test_information(command, expected):
    assert expected in " ".join(" ".join(answer(f"b {VADD}", "c", "tick 2", command)).split())


def test_backtrace_goes_through_macros_and_calls():
    nop = line_of("calls.s", "nop")
    lines = answer(f"b {nop}", "c", "c", "c", "c", "bt", file=KERNELS / "calls.s")
    assert [line.split("calls.s:")[1].split(None, 1) for line in lines] == [
        [str(nop), "in macro twice"],
        [str(line_of("calls.s", "twice   value")), "in inner"],
        [str(line_of("calls.s", "call    inner")), "in outer"],
        [str(line_of("calls.s", "call    outer")), "in calls"],
    ]


def test_prints_show_as_they_are_passed():
    output = batch("c", "goto start", "until 20", file=KERNELS / "calls.s").stdout.splitlines()
    values = [line for line in output if line.startswith("value")]
    assert values == ["value 14", "value 170", "value 2042", "value 14"]


def test_display_prints_at_every_stop():
    assert answer("display left", "s 4")[-1] == "left = 512"
    assert "left = 512" not in answer("display left", "undisplay", "s 4")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stpe", "there is no command 'stpe'; did you mean step?"),
        ("re", "'re' could be reverse-step, reverse-next or reverse-continue"),
        ("/x", "there is no command"),
        ("p lfet", "did you mean left?"),
        ("p", "usage: print EXPR"),
        ("p 1 +", "cannot read '1 +'"),
        ("p 1 / 0", "division by zero"),
        ("p __import__(1)", "__import__"),
        ("p xs[128]", "index 128 is outside axis 0 of xs"),
        ("p xs[1, 2]", "too many indices"),
        ("p xs[::0]", "cannot be zero"),
        ("p xs[0.5]", "an integer is needed"),
        ("p xs[0:2] + 1", "one element"),
        ("p left[0]", "needs a buffer or a tensor"),
        ("p/q left", "/q is not a format"),
        ("x 0", "in no memory"),
        ("x x + 1024", "the end of x"),
        ("x x - 2", "x-2 bytes"),
        ("x/0 xs", "the count must be"),
        ("core -1", "there is no core -1"),
        ("dump xs", "dump takes"),
        ("dump xs /no/such/folder/xs.npy", "there is no folder"),
        ("b 999", "no line 999"),
        ("b 36", "no instruction at or after"),
        ("b tiel", "did you mean tile?"),
        ("b tile.s:3", "did you mean tiles.s?"),
        ("b tile if", "a condition is missing"),
        ("b tile if lfet", "did you mean left?"),
        ("watch TILE", "watch takes a register"),
        ("watch x0", "never changes"),
        ("delete 3", "there is no breakpoint 3"),
        ("step 0", "at least 1"),
        ("continue 3", "takes no arguments"),
        ("finish", "no call or macro"),
        ("core 1", "only core 0"),
        ("goto -1", "there is no cycle -1"),
        ("goto writer", "ask first"),
        ("goto other", "no findings"),
        ("who xs", "one element"),
        ("why q", "core 0 has s, v"),
        ("info nothing", "there is no topic"),
    ],
)
def test_a_mistake_gets_one_line_and_debugging_goes_on(command, message):
    done = batch(command, "p n")
    [line] = done.stderr.splitlines()
    assert message in line
    assert (done.returncode, done.stdout.splitlines()[-1]) == (2, "n = 512")


def test_gdb_abbreviations():
    words = "b c d disas fin i l n p q r s si bt wa rs rc"
    names = "break continue delete disassemble finish info list next print quit run step step"
    expected = [*names.split(), "backtrace", "watch", "reverse-step", "reverse-continue"]
    assert [find_command(word).name for word in words.split()] == expected


def test_the_manual_has_every_command():
    manual = (PROGRAMS.parent / "docs/debugger.md").read_text()
    assert [name for name in COMMANDS if f"`{name}" not in manual] == []


def test_scripts_and_piped_input_run_in_order(tmp_path):
    (tmp_path / "script").write_text("# a comment\np 2\n\np 3 # another\n")
    words = ["debug", KERNELS / "tiles.s", "--random", "-ex", "p 1", "-x", tmp_path / "script"]
    done = cli(*words, "-ex", "p 4", input="p 5\nquit\np 6\n")
    assert done.stdout.splitlines()[-5:] == [f"{n} = {n}" for n in range(1, 6)]
    assert (done.returncode, "\x1b" in done.stdout) == (0, False)
    assert cli(*words, "--batch", input="p 5\n").stdout.endswith("3 = 3\n")
    assert cli(*words, input="oops\n").returncode == 2
    assert "cannot read" in cli(*words, "-x", tmp_path / "missing").stderr


def test_the_status_is_1_once_an_error_finding_is_reached():
    racy = ("--random", "-D", "RACY=1")
    assert [batch(command, flags=racy).returncode for command in ("step", "c")] == [0, 1]


def test_it_opens_a_binary_without_its_source(tmp_path):
    cli("asm", KERNELS / "tiles.s", "-o", tmp_path / "k.elf")
    assert answer("s 4", file=tmp_path / "k.elf") == answer("s 4")
