"""`.sync auto`, `.disjoint` and `fix`, as released."""

import dataclasses
import inspect
import json

import npu_emu
from support import cli

SOURCE = """\
.kernel k
.sync auto
.inout z, f32[64]
.disjoint z
.buffer zs, ub, f32[64]
copy_gm_to_ub zs, z, 256
copy_ub_to_gm z, zs, 256
halt
.end
"""
FIELDS = {"text", "diff", "findings", "cycles", "cycles_saved", "encoding"}


def types_in(document):
    return {key: type(value) for key, value in document.items()}


def test_the_function_and_its_result():
    defaults = {name: p.default for name, p in inspect.signature(npu_emu.fix).parameters.items()}
    assert list(defaults)[:2] == ["path", "arguments"]
    expected = {"prune": False, "text": None, "defines": None, "include_dirs": (), "encoding": None}
    assert defaults.items() >= expected.items()
    assert {field.name for field in dataclasses.fields(npu_emu.Fix)} >= FIELDS
    assert {"is_clean", "save", "to_json"} <= set(dir(npu_emu.Fix))


def test_the_commands_flags_and_json(tmp_path):
    (tmp_path / "k.s").write_text(SOURCE.replace(".sync auto", ""))
    done = cli("fix", "k.s", "--random", "--prune", "-o", "out.s", "--json", cwd=tmp_path)
    expected = {"status": str, "findings": list, "diff": str, "cycles": int, "cycles_saved": int}
    assert types_in(json.loads(done.stdout)).items() >= expected.items()
    assert done.returncode == 0 and "wait_flag" in (tmp_path / "out.s").read_text()


def test_the_profiles_key():
    row = npu_emu.assemble(SOURCE).profile(random=True).to_json()["inserted"][0]
    texts = dict.fromkeys(["file", "instruction", "why", "advice"], str)
    assert types_in(row).items() >= (texts | {"line": int, "stalled_cycles": int}).items()
