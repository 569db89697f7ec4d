"""The public names of the checks, comparisons and sweeps, with their defaults."""

import inspect
import json
import re

import pytest

import npu_emu
from support import PROGRAMS, cli

WARNINGS = (
    "non-finite layout-mismatch counter-overflow type-mismatch lost-result constant-range "
    "unsorted-input"
)
DEFAULTS = {
    npu_emu.Program.run: {"strict": False},
    npu_emu.tune: {"max_mismatch": 0.0},
    npu_emu.sweep: {
        **dict.fromkeys(["arguments", "defines", "reference", "expect"]),
        **dict.fromkeys(["jobs", "executor", "progress"]),
        **dict.fromkeys(["rtol", "atol", "max_mismatch"], 0.0),
        "include_dirs": (),
        "budget": 30.0,
    },
}
FLAGS = {
    "asm": "--strict",
    "run": "--strict --max-mismatch",
    "profile": "--strict",
    "tune": "--strict --max-mismatch",
    "sweep": "-D -I --seed --kernel --chip --blocks --max-cycles --allow --strict --shuffle "
    "--expect --rtol --atol --max-mismatch --budget --jobs --scheduler --json",
}
SWEEP_KEYS = {
    "schema": int,
    "status": str,
    "kernel": str,
    "chip": str,
    "runs": int,
    "complete": bool,
    "sizes": dict,
    "blocks": list,
    "findings": list,
    "command": str,
    "unreached": list,
    "failure": type(None),
}


@pytest.mark.parametrize("function", DEFAULTS, ids=lambda function: function.__name__)
def test_defaults(function):
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in DEFAULTS[function]} == DEFAULTS[function]


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    assert set(FLAGS[command].split()) <= set(
        re.findall(r"--?[\w-]+", cli(command, "--help").stdout)
    )


def test_each_warning_can_be_allowed():
    npu_emu.assemble(".kernel k\n halt\n.end").run(allow=WARNINGS.split())


def test_the_json_of_a_sweep():
    assert {"Sweep", "sweep"} <= set(npu_emu.__all__)
    result = json.loads(cli("sweep", PROGRAMS / "add.s", "n=64", "--blocks=1", "--json").stdout)
    assert {key: type(result[key]) for key in SWEEP_KEYS} == SWEEP_KEYS


def test_the_lines_that_never_ran():
    result = npu_emu.assemble(".kernel k\n halt\n nop\n.end", name="k.s").run().to_json()
    assert result["unreached"] == [{"file": "k.s", "first_line": 3, "last_line": 3}]


def test_the_debugger_goes_to_the_first_non_finite_value():
    assert callable(npu_emu.Debugger.goto_non_finite)
