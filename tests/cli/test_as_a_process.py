"""The command in a real process, when its surroundings are unkind."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import COMMAND

pytestmark = pytest.mark.usefixtures("folder")
RUN = ["run", "add.s", "x=x.npy", "y=y.bin"]
SPIN = ["run", "spin.s", "--max-cycles", "1e13"]


def start(*args, limit=None, env=None, **streams):
    def set_up():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    environment = os.environ | (env or {})
    return subprocess.Popen([*COMMAND, *args], preexec_fn=set_up, env=environment, **streams)


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert b"Traceback" not in (err or b"")
    return process.returncode, out, err


def test_ctrl_c_stops_a_run_and_leaves_no_file(folder):
    before = set(folder.iterdir())
    process = start(*SPIN, "--out", "z=z.npy")
    assert process.stdout.readline() == b"started\n"
    process.send_signal(signal.SIGINT)
    status, _, err = finish(process)
    assert status == 130
    assert b"interrupted" in err
    assert set(folder.iterdir()) == before


def test_a_long_run_shows_progress_on_a_terminal_and_puts_the_cursor_back():
    screen, terminal = pty.openpty()
    process = start(*SPIN, "--json", stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"blocks, cycle" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    while b"\x1b[?25h" not in shown:
        shown += os.read(screen, 4096)
    status, out, _ = finish(process)
    os.close(screen)
    assert (status, json.loads(out)["status"]) == (130, "error")


def test_a_closed_pipe_is_left_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("isa", stdout=writer)
    os.close(writer)
    assert finish(process) == (141, None, b"")


def test_a_full_disk_leaves_none_of_the_files(folder):
    before = set(folder.iterdir())
    cap = (resource.RLIMIT_FSIZE, 7000)  # room for the output, but not for the trace
    status, _, err = finish(start(*RUN, "--out", "z=z.npy", "--trace", "run.trace", limit=cap))
    assert status == 2
    assert b"cannot write run.trace" in err
    assert set(folder.iterdir()) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_standard_output_is_reported():
    with Path("/dev/full").open("wb") as full:
        status, _, err = finish(start("examples", stdout=full))
    assert status == 2
    assert b"No space left" in err


def test_a_short_write_to_an_unbuffered_standard_output_is_reported():
    with Path("cut.s").open("wb") as file:
        cap, unbuffered = (resource.RLIMIT_FSIZE, 100), {"PYTHONUNBUFFERED": "1"}
        status, _, err = finish(start("disasm", "add.s", stdout=file, limit=cap, env=unbuffered))
    assert status == 2
    assert b"too large" in err


def test_tensors_can_come_from_and_go_to_pipes():
    reader, writer = os.pipe()
    os.write(writer, Path("x.npy").read_bytes())
    os.close(writer)
    process = start(
        "run", "add.s", "x=/dev/stdin", "y=y.bin", "--out", "z=/dev/stdout", stdin=reader
    )
    os.close(reader)
    status, out, err = finish(process)
    assert (status, out) == (0, np.load("golden.npy").tobytes())
    assert b"cycles" in err


@pytest.mark.parametrize("kernel", ["add.s", "unwritten.s"])
def test_odd_paths_in_an_ascii_locale(kernel):
    Path("核 é").mkdir()
    path = shutil.copy(kernel, "核 é/a=b \udcff.s")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    status, out, _ = finish(start("run", path, "--random", "--out", "z=核 é/z=1.npy", env=env))
    assert status == (kernel != "add.s")
    assert out.isascii()
    assert b"\\u" not in out
    assert Path("核 é/z=1.npy").exists()


def test_an_ascii_locale_keeps_the_letters_of_a_name():
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    _, _, err = finish(start("run", shutil.copy("unwritten.s", "核.s"), env=env))
    assert err.startswith("核.s:".encode())


@pytest.mark.parametrize("args", [["add.s", "--random", "n=1000000000"], ["big.s"]])
def test_too_much_for_a_memory_cap_is_refused(args):
    Path("big.s").write_text(".kernel k\n.out z, u8[3 << 30]\n halt\n.end")
    status, _, err = finish(start("run", *args, limit=(resource.RLIMIT_AS, 2 << 30)))
    assert status == 2
    assert b"not enough memory" in err


def test_a_plain_run_imports_nothing_heavy():
    script = f"import sys, npu_emu.cli; npu_emu.cli.main({RUN}); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    loaded = set(out.splitlines()[-1].split())
    assert "npu_emu.engine.machine" in loaded
    heavy = {"rich", "ml_dtypes", "prompt_toolkit", "multiprocessing", "distributed"}
    ours = {f"npu_emu.{name}" for name in ("debugger", "tuning", "profile", "programs")}
    assert loaded & (heavy | ours) == set()
