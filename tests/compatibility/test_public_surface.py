"""What users may rely on. Later releases may add to these lists, but never take from them."""

import inspect
import json
import re

import pytest

import npu_emu
from support import PROGRAMS, cli

RUN_OPTIONS = "kernel chip blocks check allow timing_only random seed shuffle max_cycles threads"
SIGNATURES = {
    npu_emu.load: "path defines include_dirs *",
    npu_emu.assemble: "text defines include_dirs * name",
    npu_emu.Program.run: f"self arguments * {RUN_OPTIONS}",
    npu_emu.Program.profile: "self arguments *",
    npu_emu.Debugger.from_trace: "path * history_mb",
    npu_emu.Debugger.break_at: "self place condition *",
    npu_emu.Debugger.watch: "self target condition *",
    npu_emu.Debugger.who: "self element * at_end",
    npu_emu.Program.save: "self path *",
    npu_emu.Program.disassemble: "self *",
    npu_emu.tune: "path arguments * defines blocks include_dirs expect rtol atol "
    "jobs executor progress",
}
LAUNCH = (
    "-D -I --random --seed --kernel --chip --blocks --max-cycles --no-check --allow --timing-only "
    "--shuffle --threads"
)
FLAGS = {
    "asm": "-D -I -o --listing --json",
    "disasm": "-D -I -o",
    "run": f"{LAUNCH} --expect --rtol --atol --out --trace --json",
    "debug": f"{LAUNCH} -ex -x --batch --history-mb",
    "profile": f"{LAUNCH} --html --perfetto --csv --json",
    "tune": f"{LAUNCH} --expect --rtol --atol --jobs --scheduler --json",
    "examples": "-o --force",
}
RACE = """
.kernel k
.in x, u8[32]
.out z, u8[32]
    ldarg x5, x
    ldarg x6, z
    copy_gm_to_ub UB_BASE, x5, 32
    copy_ub_to_gm x6, UB_BASE, 32
    halt
.end
"""
RESULT_KEYS = (
    "schema status kernel chip calibrated blocks cycles time_us instructions icache prints pipes "
    "findings"
)


def lacking(words, found):
    return set(words.split()) - set(found)


def test_names():
    names = "AssemblyError Debugger DebuggerError Finding KernelError LaunchError Program Result"
    assert not lacking(f"{names} Profile Variant __version__ assemble load tune", npu_emu.__all__)
    assert all(hasattr(npu_emu, name) for name in npu_emu.__all__)


def test_members():
    moves = "step next finish until resume run restart reverse_step reverse_continue tick goto"
    looks = "stop registers pipes evaluate who why findings sites result"
    assert not lacking(f"{moves} {looks} breakpoints delete select_core", dir(npu_emu.Debugger))
    assert not lacking("save_csv save_html save_perfetto to_json", dir(npu_emu.Profile))


@pytest.mark.parametrize("function", SIGNATURES, ids=lambda function: function.__name__)
def test_signatures(function):
    positional, keywords = SIGNATURES[function].split("*")
    parameters = list(inspect.signature(function).parameters)
    assert parameters[: len(positional.split())] == positional.split()
    assert not lacking(keywords, parameters)


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    usage = cli(command, "--help").stdout.partition("\n\n")[0]
    assert not lacking(FLAGS[command], re.findall(r"--?[\w-]+", usage))


def test_the_json_of_a_run(tmp_path):
    (tmp_path / "race.s").write_text(RACE)
    result = json.loads(cli("run", tmp_path / "race.s", "--random", "--json").stdout)
    race = next(finding for finding in result["findings"] if finding["kind"] == "race")
    assert result["schema"] == 1
    assert not lacking(RESULT_KEYS, result)
    assert not lacking(RESULT_KEYS, json.loads(cli("run", "--json").stdout))
    assert not lacking("hits misses", result["icache"])
    assert not lacking("s v m mte1 mte2 mte3 fix", result["pipes"])
    assert not lacking("busy_cycles instructions", result["pipes"]["v"])
    assert not lacking("kind severity message file line column length count related fix", race)
    assert not lacking("file line message", race["related"][0])
    assert not lacking("file before_line text", race["edits"][0])


def test_the_json_of_a_search():
    result = json.loads(cli("tune", PROGRAMS / "add.s", "n=64", "--random", "--json").stdout)
    assert not lacking("schema status chip calibrated variants findings", result)
    keys = "defines blocks status rank reason cycles time_us bottleneck busy findings"
    assert not lacking(keys, result["variants"][0])


def test_the_json_of_a_profile():
    result = json.loads(cli("profile", PROGRAMS / "add.s", "n=64", "--random", "--json").stdout)
    keys = "pipes_by_core_kind lines critical_path bytes roofline bottleneck advice"
    assert not lacking(f"{RESULT_KEYS} {keys}", result)
    pipe = result["pipes"]["v"]
    assert not lacking("busy_cycles stalled_cycles idle_cycles stalls busy_stalls", pipe)
    assert not lacking("cause detail cycles", pipe["stalls"][0])
    keys = "file line pipe instructions busy_cycles stalled_cycles critical_cycles"
    assert not lacking(keys, result["lines"][0])
    assert not lacking("cycles pipes causes lines", result["critical_path"])
    keys = "cube_operations vector_operations gm_bytes floors bound fraction"
    assert not lacking(keys, result["roofline"])
