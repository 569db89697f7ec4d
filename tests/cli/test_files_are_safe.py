"""No command destroys a file that it reads, and what it writes is what the name says."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from support import cli

RUN = "run add.s x=x.npy y=y.bin"
STAGED = """
.include "its.inc"
.kernel k
.inout     x, f16[3000]
.workspace w, s32[2, 2]
    ldarg x5, w
    li x6, SEVEN
    st.s32 x6, x5
    st.s32 x6, x5 + 12
    dcci x5
    halt
.end
"""


@pytest.fixture(autouse=True)
def files(folder):
    x = np.load("x.npy")
    np.savez("data.npz", x=x, y=x)
    save_file({"x": x, "y": x}, "data.safetensors")
    Path("its.inc").write_text(".equ SEVEN, 7\n")
    Path("staged.s").write_text(STAGED)
    Path("chip.toml").write_text('format = 1\nextends = "davinci"\nname = "a\\u001b[2Jb"\n')
    Path("soft.npy").symlink_to("golden.npy")
    os.link("x.npy", "hard.npy")


def command(line):
    return cli(*line.split())


@pytest.mark.parametrize(
    "line",
    [
        "run add.s data.npz --out z=data.npz",
        "run add.s x=data.npz:x y=y.bin --out z=./data.npz",
        "run add.s data.safetensors --out z=data.safetensors",
        f"{RUN} --expect z=golden.npy --out z=golden.npy",
        f"{RUN} --expect z=golden.npy --out z=soft.npy",
        f"{RUN} --expect z=soft.npy --trace golden.npy",
        f"{RUN} --out z=x.npy",
        f"{RUN} --out z=hard.npy",
        f"{RUN} --chip chip.toml --out z=chip.toml",
        "run staged.s data.npz --out x=data.npz",
        "run staged.s x=data.npz --out x=data.npz",
        "run staged.s x=x.npy --out w=x.npy",
        "run staged.s x=x.npy --expect x=x.npy --out x=x.npy",
        "run staged.s x=x.npy --trace its.inc",
        "profile add.s x=x.npy y=y.bin --csv y.bin",
        "asm staged.s -o its.inc",
        "disasm staged.s -o its.inc",
    ],
)
def test_a_file_that_is_read_is_never_written(line, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = command(line)
    assert done.returncode == 2
    assert "this command reads it" in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_inout_tensor_may_replace_its_own_file():
    np.savez("alone.npz", x=np.load("x.npy"))
    assert command("run staged.s x=x.npy --out x=x.npy").returncode == 0
    assert command("run staged.s alone.npz --out x=alone.npz").returncode == 0


def test_the_source_of_a_binary_is_not_a_file_that_is_read():
    assert command("asm add.s").returncode == 0
    assert command("disasm add.elf -o add.s").returncode == 0


def test_an_archive_that_supplies_nothing_lists_its_keys():
    np.savez("unnamed.npz", np.load("x.npy"), np.load("x.npy"))
    done = command("run add.s unnamed.npz --random")
    assert done.returncode == 2
    assert "unnamed.npz supplies nothing: it holds arr_0, arr_1" in done.stderr


def test_outputs_and_workspaces_share_a_safetensors_file():
    line = "run staged.s data.safetensors --out x=o.safetensors --out w=o.safetensors"
    assert command(line).returncode == 0
    saved = load_file("o.safetensors")
    assert np.array_equal(saved["x"], np.load("x.npy"))
    assert saved["w"].diagonal().tolist() == [7, 7]


def test_a_csv_file_holds_text_that_gives_every_bit_back():
    assert command(f"{RUN} --out z=z.csv").returncode == 0
    assert np.array_equal(np.loadtxt("z.csv", np.float16, delimiter=","), np.load("golden.npy"))


def test_a_name_that_promises_another_format_is_a_warning_that_strict_fails():
    done = command(f"{RUN} --out z=z.pt")
    assert (done.returncode, "z.pt gets raw bytes" in done.stderr) == (0, True)
    done = command(f"{RUN} --out z=z.pt --strict --json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "error")


@pytest.mark.parametrize("name", ["run", "profile", "tune", "sweep", "debug"])
def test_a_chips_name_stays_text(name):
    done = command(f"{name} add.s x=x.npy y=y.bin --chip chip.toml")
    assert "\x1b" not in done.stdout + done.stderr
