"""The systolic model, the debugger's look ahead, and the figures by kind of core, as released."""

import dataclasses
import inspect
import json

import pytest

import npu_emu
from support import PROGRAMS, cli

REQUIRED = inspect.Parameter.empty
SIGNATURES = {
    npu_emu.systolic: {"m": REQUIRED, "n": REQUIRED, "k": REQUIRED}
    | {"array": (16, 16), "dataflow": "os", "a": None, "b": None, "seed": 0},
    npu_emu.SystolicResult.save_html: {"self": REQUIRED, "path": REQUIRED, "chip": "davinci"},
    npu_emu.Debugger.preview: {"self": REQUIRED},
    npu_emu.Debugger.fractal_steps: {"self": REQUIRED},
    npu_emu.Debugger.save_tile: {"self": REQUIRED, "path": REQUIRED, "tile": ""},
}
COUNTS = dict.fromkeys(
    ["folds", "cycles", "drain_cycles", "total_cycles", "a_reads", "b_reads", "c_writes"], int
) | {"utilisation": float, "total_utilisation": float}
PROBLEM = dict.fromkeys(["m", "n", "k", "rows", "columns"], int) | {
    "dataflow": str,
    "stepped": bool,
}


def types_in(document):
    return {key: type(value) for key, value in document.items()}.items()


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__name__)
def test_signatures(function):
    found = [(p.name, p.default) for p in inspect.signature(function).parameters.values()]
    assert found[: len(SIGNATURES[function])] == list(SIGNATURES[function].items())


def test_the_flags_and_json_of_systolic():
    flags = ["--array=2x2", "--seed=1", "--chip=910b", "--json"]
    one = json.loads(cli("systolic", 3, 3, 3, "--dataflow=is", *flags).stdout)
    assert types_in(one) >= (COUNTS | PROBLEM | {"schema": int, "status": str}).items()
    every = json.loads(cli("systolic", 3, 3, 3, *flags).stdout)
    assert types_in(every["cube"]) >= COUNTS.items()
    assert all(types_in(every["dataflows"][n]) >= COUNTS.items() for n in ("os", "ws", "is"))
    assert "--html" in cli("systolic", "--help").stdout


def test_what_the_debugger_gives():
    debugger = npu_emu.Debugger(PROGRAMS / "matmul.s", {"M": 1, "N": 1, "K": 1}, random=True)
    touched, step = debugger.preview()[0], debugger.fractal_steps()[0]
    expected = {"operand": str, "use": str, "array": str, "shape": tuple, "indices": tuple}
    assert types_in(vars(touched)) >= (expected | {"outside": int}).items()
    names = {field.name for field in dataclasses.fields(step)}
    assert names >= {"rows", "columns", "depth", "a", "b", "before", "sums"}


def test_figures_by_kind_of_core():
    args = [PROGRAMS / "matmul_gelu.s", "--chip=910b", "--timing-only", "--json"]
    run, profile = (json.loads(cli(command, *args).stdout) for command in ("run", "profile"))
    for kind in ("cube", "vector"):
        pipe = run["pipes_by_core_kind"][kind]["mte2"]
        assert types_in(pipe) >= {"busy_cycles": int, "instructions": int}.items()
    assert types_in(profile["roofline"]["busy"]) >= {"hbm": float, "l2": float}.items()
    assert npu_emu.Variant({}, 1).to_json()["core_kind"] is None
