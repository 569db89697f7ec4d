"""Findings, the debugger and the profile follow source lines through generated code and `.loc`."""

import json
import shutil
import subprocess

import pytest

import npu_emu
from npu_emu.diag.location import Origin
from support import cli, missing

LOOP = """\
.kernel sums
.dim    n, 3
.reg    total, scale
        li      scale, 7
.for i, 0, n
        add     total, total, i * scale + i * i + 100 / scale
.rept 2
        mv      total, total * scale + i * 5 + 1
.endr
.endfor
        halt
.end
"""

GENERATED = """\
.macro double buffer
        vmuls.f32 buffer, buffer, 2.0, count=64
.endm
.kernel generated
.in     x, f32[4, 64]
.buffer xs, ub, f32[64]
.loc    "源/model.py", 10
.for i, 0, 4
.loc    "源/model.py", 11, 9
        copy_gm_to_ub xs, x[3 - i], 256
.loc    "源/model.py", 12, 5
        double  xs
.loc    "源/model.py", 12, 20
        pipe_barrier all
.loc    "源/model.py", 10
.endfor
.loc    "", 0
        halt
.end
"""


def test_next_takes_one_step_for_each_line():
    debugger = npu_emu.Debugger(npu_emu.assemble(LOOP.replace(" + 100 / scale", "")))
    lines = [debugger.next().line for _ in range(9)]
    assert lines == [5, 6, 8, 8, 10, 6, 8, 8, 10]
    assert debugger.evaluate("i") == 1


@pytest.mark.parametrize(("line", "hits"), [(5, 1), (6, 3), (8, 6), (10, 3)])
def test_a_breakpoint_stops_once_each_time_its_line_runs(line, hits, tmp_path):
    npu_emu.assemble(LOOP).save(tmp_path / "k.elf")
    debugger = npu_emu.Debugger(tmp_path / "k.elf")
    point = debugger.break_at(line)
    while debugger.resume().reason != "finished":
        assert debugger.stop.line == line
    assert point.hits == hits


def test_a_hoisted_division_faults_on_its_own_line():
    with pytest.raises(npu_emu.KernelError) as caught:
        npu_emu.assemble(LOOP.replace("scale, 7", "scale, 0")).run()
    assert [finding.line for finding in caught.value.findings] == [6]


@pytest.fixture
def generated(tmp_path):
    path = tmp_path / "generated.s"
    path.write_text(GENERATED, encoding="utf-8")
    npu_emu.load(path).save(tmp_path / "generated.elf")
    return path


@pytest.mark.parametrize("suffix", [".s", ".elf"])
def test_a_finding_names_both_origins_and_edits_the_assembly(generated, suffix):
    path = generated.with_suffix(suffix)
    findings = json.loads(cli("run", path, "--random", "--json").stdout)["findings"]
    race = next(finding for finding in findings if finding["kind"] == "race")
    assert (race["line"], race["origin"]) == (12, {"file": "源/model.py", "line": 12, "column": 5})
    assert race["related"][0]["origin"]["line"] == 11
    assert {edit["file"] for edit in race["edits"]} == {str(generated)}
    assert "源/model.py:12:5: note:" in cli("run", path, "--random").stderr


def test_an_assembly_error_has_its_origin():
    text = GENERATED.replace("double  xs", "doubel  xs").replace("256", "-1").replace("halt", "hlt")
    with pytest.raises(npu_emu.AssemblyError) as caught:
        npu_emu.assemble(text)
    origins = [finding.origin for finding in caught.value.findings]
    assert origins == [Origin("源/model.py", 11, 9), Origin("源/model.py", 12, 5), None]


def test_the_profile_sums_by_origin(generated):
    profile = npu_emu.load(generated).profile(random=True, check=False)
    load = next(row for row in profile.lines if row["pipe"] == "mte2" and row["line"] == 10)
    assert load["origin"]["line"] == 11
    [total] = [row for row in profile.origins if row["pipe"] == "mte2" and row["line"] == 11]
    assert total["busy_cycles"] == load["busy_cycles"] > 0
    assert "[model.py:11] copy_gm_to_ub" in str(profile)
    assert "Cycles by origin" in str(profile)


def test_a_breakpoint_on_an_origin(generated):
    debugger = npu_emu.Debugger(generated, random=True, check=False)
    assert debugger.break_at("model.py:12").target == "源/model.py:12"
    stops = [(debugger.resume().line, debugger.evaluate("i")) for _ in range(4)]
    assert stops == [(12, 0), (12, 1), (12, 2), (12, 3)]
    assert debugger.resume().reason == "finished"


def test_disassembly_keeps_the_origins(generated):
    def origins(program):
        return [location.origin for location in program._binary.kernels[0].locations.values()]

    program = npu_emu.load(generated)
    assert origins(npu_emu.assemble(program.disassemble())) == origins(program)


def test_dwarf_has_the_origin(generated):
    if not shutil.which("addr2line"):
        missing("addr2line")
    kernel = npu_emu.load(generated)._binary.kernels[0]
    pc = next(pc for pc, location in kernel.locations.items() if location.macro)
    command = ["addr2line", "-e", generated.with_suffix(".elf"), hex(4 * pc)]
    assert subprocess.check_output(command).decode().strip().endswith("源/model.py:12")
