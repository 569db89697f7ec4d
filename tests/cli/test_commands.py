"""The commands: their output, their files and their exit statuses."""

import json
from pathlib import Path

import numpy as np
import pytest

import npu_emu
from support import PROGRAMS, cli

pytestmark = pytest.mark.usefixtures("folder")
RUN = "run add.s x=x.npy y=y.bin"


def command(line):
    return cli(*line.split())


def test_run_shows_the_outputs_the_cycles_and_the_pipes(folder):
    before = set(folder.iterdir())
    done, result = command(RUN), json.loads(command(f"{RUN} --json").stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"z: f16[3000]\n  [{np.load('golden.npy')[0]:.4g} " in done.stdout
    assert f"{result['cycles']:,} cycles" in done.stdout
    assert f"{result['pipes']['mte2']['busy_cycles'] / result['cycles']:.1%}" in done.stdout
    assert "nominal" in done.stdout
    assert "nominal" not in command(f"{RUN} --chip 910b").stdout
    assert set(folder.iterdir()) == before


def test_arguments_may_stand_anywhere_among_the_flags():
    done = command("run --out z=z.npy add.s -D TILE=1024 x=x.npy --blocks 2 y=y.bin --json n=3000")
    assert json.loads(done.stdout)["blocks"] == 2
    assert np.array_equal(np.load("z.npy"), np.load("golden.npy"))


def test_an_archive_alone_gives_all_that_the_kernel_takes():
    x = np.load("x.npy")
    np.savez("case.npz", x=x, y=x, n=3000, z=x + x)
    assert "as expected" in command("run add.s case.npz --expect z=case.npz").stdout
    assert command("run add.s case.npz y=y.bin --expect z=golden.npy").returncode == 0


@pytest.mark.parametrize(("fraction", "status"), [(0.001, 0), (0.0009, 1)])
def test_some_elements_may_differ_and_are_always_counted(fraction, status):
    golden = np.load("golden.npy")
    golden[[5, 6, 2000]] += 1
    np.save("wrong.npy", golden)
    line = f"{RUN} --expect z=wrong.npy --max-mismatch {fraction}"
    done = command(line)
    assert (done.returncode, "3 of 3000 elements differ" in done.stdout) == (status, True)
    assert json.loads(command(f"{line} --json").stdout)["mismatches"] == {"z": 3}


def test_a_mismatch_is_status_1_and_the_output_is_still_saved():
    golden = np.load("golden.npy")
    golden[17] += 1
    golden.tofile("wrong.bin")
    done = command(f"{RUN} --expect z=wrong.bin --out z=z.bin")
    assert done.returncode == 1
    assert "z differs in 1 of 3000 elements, at [17]" in done.stderr
    assert Path("z.bin").stat().st_size == 6000
    assert command(f"{RUN} --expect z=wrong.bin --atol 1.01").returncode == 0


@pytest.mark.parametrize(("kernel", "saved"), [("trap.s", False), ("unwritten.s", True)])
def test_a_fault_saves_no_output_but_a_check_does(kernel, saved):
    done = command(f"run {kernel} --out z=z.npy --trace run.trace")
    assert done.returncode == 1
    assert done.stderr.startswith(f"{kernel}:")
    assert Path("z.npy").exists() == saved
    assert Path("run.trace").exists()


def test_an_endless_loop_times_out_after_its_prints():
    done = command("run spin.s --max-cycles 1e5")
    assert done.returncode == 1
    assert done.stdout.startswith("started\n")
    assert "spin.s:4" in done.stderr


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("rnu add.s", "launch", "did you mean run?"),
        ("add.s", "launch", "npu-emu run add.s"),
        ("run", "launch", "FILE"),
        ("run add.s --radnom", "launch", "did you mean --random?"),
        ("run add.s --rand", "launch", "--rand"),
        ("run add.s --random --blocks many", "launch", "not a whole number"),
        ("run add.s x.npy", "launch", "expected NAME=VALUE"),
        ("run add.s n=1 n=2", "launch", "given twice"),
        ("run add.s --random TILE=16", "launch", "-D TILE=VALUE"),
        ("run add.s x=x.npy", "launch", "no data for input y"),
        ("run add.s x=x.npy y=absent.npy", "launch", "cannot read absent.npy"),
        (f"{RUN} --out z.npy", "launch", "expected --out NAME=FILE"),
        (f"{RUN} --out x=z.npy", "launch", "has no output x"),
        (f"{RUN} --out z=add.s", "launch", "this command reads it"),
        (f"{RUN} --out z=z.npy --timing-only", "launch", "does not compute z"),
        (f"{RUN} --expect z=golden.npy --rtol -1", "launch", "rtol is -1"),
        ("run add.s --random --expect z=golden.npy", "launch", "golden.npy is f16[3000]"),
        ("run spin.s --out z=absent/z.npy", "launch", "no folder absent"),
        ("run bad.s", "assembly", "did you mean halt?"),
        ("run add.s --random -D TIEL=1", "assembly", "did you mean TILE?"),
        ("run matmul.s --random", "assembly", "npu-emu examples matmul"),
        ("run x.npy", "assembly", "not source text"),
        ("asm bad.s", "assembly", "hlat"),
        ("asm add.s -o add.s", "launch", "this command reads it"),
        ("tune add.s --random --jobs 0", "launch", "jobs is 0"),
        ("tune add.s --random --jobs 1 --scheduler x", "launch", "not allowed with"),
    ],
)
def test_what_cannot_start_is_status_2_as_text_and_as_json(line, kind, words, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = command(line)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    done = command(f"{line} --json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["findings"][0]["kind"]) == (2, "error", kind)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_asm_and_disasm_go_round():
    assert command("asm add.s -D TILE=512").returncode == 0
    assert command("disasm add.elf -o again.s").returncode == 0
    assert Path("again.s").read_text() == command("disasm add.elf").stdout
    for program in ("add.elf", "again.s"):
        done = command(f"run {program} x=x.npy y=y.bin --expect z=golden.npy --json")
        assert (done.returncode, json.loads(done.stdout)["blocks"]) == (0, 6)


def test_a_listing_alone_writes_no_binary():
    assert "vadd.f16" in command("asm add.s --listing").stdout
    assert not Path("add.elf").exists()


def test_isa_lists_and_describes():
    assert "copy_nd_to_nz" in command("isa").stdout
    assert "src1_rs" in command("isa VADD.f16").stdout
    done = command("isa mmda")
    assert done.returncode == 2
    assert "did you mean mmad?" in done.stderr


def test_examples_lists_every_kernel_with_its_summary():
    lines = command("examples").stdout.partition("\n\n")[0].splitlines()
    summaries = dict(line.split(maxsplit=1) for line in lines)
    assert summaries.keys() == {path.stem for path in PROGRAMS.glob("*.s")}
    assert summaries["add"].startswith("z = x + y")


def test_a_copied_example_runs_and_an_edited_one_is_kept():
    assert command("examples transpose").returncode == 0
    assert command("run transpose.s --random").returncode == 0
    Path("transpose.s").write_text("; mine")
    assert command("examples transpose").returncode == 2
    assert Path("transpose.s").read_text() == "; mine"
    assert command("examples transpose --force").returncode == 0
    assert Path("transpose.s").read_bytes() == (PROGRAMS / "transpose.s").read_bytes()


def test_help_and_version():
    assert command("--version").stdout == f"npu-emu {npu_emu.__version__}\n"
    assert (command("--help").returncode, command("").returncode) == (0, 2)
    assert "--timing-only" in command("run --help").stdout
