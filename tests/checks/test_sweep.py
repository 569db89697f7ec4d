"""Bugs that the default size hides are found, shrunk, and shown by the command that is printed."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import npu_emu
from support import PROGRAMS, cli

KERNELS = Path(__file__).parent / "sweeps"
ADD = PROGRAMS / "add.s"


@pytest.mark.parametrize(
    ("name", "kind", "dims", "blocks"),
    [
        ("zero_trips", "out-of-bounds", {"n": 1}, 1),
        ("spins_at_zero", "timeout", {"steps": 0}, 8),
        ("rounded_tail", "out-of-bounds", {"R": 1, "C": 4}, 1),
        ("second_tile", "race", {"n": 1001}, 1),
    ],
)
def test_a_bug_at_another_size_is_found_and_shrunk(name, kind, dims, blocks):
    path = KERNELS / f"{name}.s"
    assert cli("run", path, "--random").returncode == 0
    done = cli("sweep", path, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["status"]) == (1, "error")
    assert report["failure"] == {"dims": dims, "blocks": blocks, "shuffle": None}
    assert report["findings"][0]["kind"] == kind
    again = cli(*shlex.split(report["command"])[1:], "--json")
    assert json.loads(again.stdout)["findings"] == report["findings"]


def test_the_command_repeats_what_was_given_and_given_values_stay():
    path = KERNELS / "second_tile.s"
    given = "-D TILE=64 --chip 910b --blocks 3 --seed 5 --encoding gbk"
    done = cli("sweep", path, *given.split())
    flags = "n=193 -D TILE=64 --chip 910b --random --seed 5 --encoding gbk --blocks 3"
    assert done.stdout.endswith(f"  npu-emu run {path} {flags}\n")
    assert npu_emu.sweep(path, {"n": 999}).status == "ok"
    assert npu_emu.sweep(path, {"x": np.zeros(999, np.float16)}).sizes == {}


def test_a_right_kernel_is_silent_and_its_dead_line_is_named():
    result = npu_emu.sweep(KERNELS / "embedding.s", jobs=1)
    assert (result.findings, result.complete) == ([], True)
    assert 1 in result.sizes["V"]
    assert [lines["first_line"] for lines in result.unreached] == [14]


def test_a_reference_is_compared_at_every_size():
    options = {"defines": {"TILE": 256}, "arguments": {}, "blocks": 2}

    def wrong_in_long_inputs(x, y, n):
        return x + y + (np.arange(n) == 300)

    with ThreadPoolExecutor(2) as executor:
        result = npu_emu.sweep(ADD, reference=wrong_in_long_inputs, executor=executor, **options)
    assert (result.findings[0].kind, result.failure["dims"]) == ("mismatch", {"n": 301})
    result = npu_emu.sweep(ADD, {"n": 700}, reference=lambda x, y: {"z": x + y})
    assert (result.status, result.blocks[:3]) == ("ok", [1, 2, 3])


def test_the_budget_ends_a_sweep_after_the_default_run():
    result = npu_emu.sweep(ADD, budget=1e-9)
    assert (result.status, result.complete) == ("ok", False)
    assert result.runs <= 2


def test_what_cannot_start_is_status_2():
    done = cli("sweep", KERNELS / "rounded_tail.s", "C=3")
    assert (done.returncode, "C = 3" in done.stderr) == (2, True)


def test_a_run_that_shuffling_makes_slow_is_no_failure():
    source = PROGRAMS / "top_k.s"
    assert npu_emu.sweep(source, {"R": 64, "C": 5000, "k": 8}).findings == []
