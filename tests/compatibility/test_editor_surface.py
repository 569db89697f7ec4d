"""What editors and their users' settings rely on, and the debugger's members for front ends."""

import inspect
import json

import pytest

import npu_emu
from support import ROOT, cli

SIGNATURES = {
    "next": {"count": 1, "frame": None},
    "reverse_next": {"count": 1, "frame": None},
    "read_memory": {"address": inspect.Parameter.empty, "length": inspect.Parameter.empty},
    "interrupt": {},
    "close": {},
}
SETTINGS = {
    "path": ("string", "npu-emu"),
    "args": ("array", []),
    "runOnSave": ("boolean", True),
    "runSeconds": ("number", 10),
    "showCycles": ("boolean", True),
    "detectLanguage": ("boolean", True),
}
LAUNCH_KEYS = {"program": "string", "args": "array", "cwd": "string", "stopOnEntry": "boolean"}


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_debuggers_methods(name):
    _, *parameters = inspect.signature(getattr(npu_emu.Debugger, name)).parameters.values()
    wanted = list(SIGNATURES[name].items())
    assert [(each.name, each.default) for each in parameters][: len(wanted)] == wanted


def test_the_debuggers_properties():
    program = npu_emu.assemble(".kernel k\nhalt\n.end", name="k.s")
    with npu_emu.Debugger(program, history_mb=3) as debugger:
        [f] = debugger.frames
        assert (f.name, f.is_macro, f.file, f.line, f.pc) == ("k", False, "k.s", 2, 0)
        assert (debugger.findings_reached, debugger.history_mb) == ([], 3)
        assert isinstance(debugger.history_bytes, int)
        assert debugger.break_at("*0").target == "k.s:2"


@pytest.mark.parametrize("command", ["lsp", "dap"])
def test_the_commands(command):
    assert cli(command, "--help").returncode == 0


def test_the_extension():
    manifest = json.loads((ROOT / "editors/vscode/package.json").read_text())["contributes"]
    settings = manifest["configuration"]["properties"]
    for name, pinned in SETTINGS.items():
        assert (
            settings[f"npu-emu.{name}"]["type"],
            settings[f"npu-emu.{name}"]["default"],
        ) == pinned
    [debugger] = manifest["debuggers"]
    keys = debugger["configurationAttributes"]["launch"]["properties"]
    assert {name: keys[name]["type"] for name in LAUNCH_KEYS} == LAUNCH_KEYS
    assert (debugger["type"], manifest["languages"][0]["id"]) == ("npu-emu", "npu-asm")
    assert {"npu-emu.showTimeline", "npu-emu.restart"} <= {
        c["command"] for c in manifest["commands"]
    }
