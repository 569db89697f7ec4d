"""Programs, results and errors, as a Python user meets them."""

import json
import pickle
import threading
import time

import numpy as np
import pytest

import npu_emu
from npu_emu.engine import prints
from npu_emu.engine.machine import Machine
from npu_emu.launch import prepare
from npu_emu.program import load_binary
from npu_emu.run import run_launch
from support import PROGRAMS, run_source

ADD = PROGRAMS / "add.s"
X, Y = np.random.default_rng(1).random((2, 5000)).astype(np.float16)

UNWRITTEN = ".kernel k\n.out z, f32[8]\n halt\n.end"
INCREMENT = """
.kernel k
.inout t, s32[2]
    ldarg x5, t
    ld.s32 x6, x5
    print "{}", x6
    add x6, x6, 1
    st.s32 x6, x5
    halt
.end
"""


def test_a_result_has_the_json_keys_as_attributes(simd):
    result = npu_emu.load(ADD, defines={"TILE": 2048}).run({"x": X, "y": Y})
    assert np.array_equal(result.outputs["z"], X + Y)
    assert (result.status, result.kernel, result.chip, result.blocks) == ("ok", "add", "davinci", 3)
    assert result.time_us == result.cycles / 1000
    assert 0 < result.pipes["v"]["busy_cycles"] < result.cycles
    assert result.pipes["m"] == {"busy_cycles": 0, "instructions": 0}
    for key, value in json.loads(json.dumps(result.to_json())).items():
        assert getattr(result, key) == value


def test_a_split_chip_reports_only_the_pipes_of_the_cores_in_use():
    result = npu_emu.load(ADD).run({"x": X, "y": Y}, chip="910b")
    assert set(result.pipes) == {"s", "v", "mte2", "mte3"}
    assert result.calibrated


def test_a_saved_binary_and_a_disassembly_run_as_the_source_does(tmp_path):
    program = npu_emu.load(ADD)
    program.save(tmp_path / "add.s")  # known by its content, not its name
    others = npu_emu.load(tmp_path / "add.s"), npu_emu.assemble(program.disassemble())
    assert {p.run({"x": X, "y": Y}).cycles for p in others} == {
        program.run({"x": X, "y": Y}).cycles
    }
    with pytest.raises(npu_emu.AssemblyError, match="is a binary, so -D TILE"):
        npu_emu.load(tmp_path / "add.s", {"TILE": 16})


def test_a_damaged_binary_is_an_assembly_error(tmp_path):
    npu_emu.load(ADD).save(path := tmp_path / "add.elf")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(npu_emu.AssemblyError, match=r"cannot read .*add\.elf"):
        npu_emu.load(path)


def test_the_users_include_folders_come_before_the_library(tmp_path):
    (tmp_path / "sync.inc").write_text(".equ MINE, 7")
    text = '.include "sync.inc"\n.kernel k\n li x5, MINE\n print "{}", x5\n halt\n.end'
    assert npu_emu.assemble(text, include_dirs=[tmp_path]).run().prints == ["7"]


def test_an_inout_is_copied_and_an_input_is_not():
    given = np.array([41, 0], np.int32)
    assert run_source(INCREMENT, {"t": given}).outputs["t"].tolist() == [42, 0]
    assert given.tolist() == [41, 0]
    assert given.flags.writeable
    with Machine(prepare(load_binary(ADD), {"x": X, "y": Y})) as machine:
        assert np.shares_memory(machine.tensors["x"], X)


def test_a_check_raises_with_the_outputs_and_a_fault_without():
    with pytest.raises(npu_emu.KernelError, match=r"\.out z, f32\[8\]") as caught:
        npu_emu.assemble(UNWRITTEN).run()
    error = pickle.loads(pickle.dumps(caught.value))
    assert [finding.kind for finding in error.findings] == ["unwritten-output"]
    assert error.result.outputs["z"].tobytes() == b"\xff" * 32
    assert run_source(UNWRITTEN.replace("halt", "trap")).outputs == {}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"check": False}, "ok"),
        ({"allow": ["unwritten-output"]}, "ok"),
        ({"allow": "unwritten-output"}, "ok"),
        ({"allow": ["race"]}, "error"),
    ],
)
def test_checks_can_be_turned_off(options, status):
    assert run_source(UNWRITTEN, **options).status == status


def test_timing_only_needs_no_tensors_and_gives_the_same_cycles():
    program = npu_emu.load(ADD)
    result = program.run({"n": X.size}, timing_only=True)
    assert result.outputs == {}
    assert result.cycles == program.run({"x": X, "y": Y}).cycles
    with Machine(prepare(load_binary(ADD), timing_only=True, random=True)) as machine:
        assert machine.tensors == {}


def test_a_timing_only_load_sees_an_input_only_if_it_is_given():
    assert run_source(INCREMENT, {"t": np.array([5, 0], np.int32)}, timing_only=True).prints == [
        "5"
    ]
    assert run_source(INCREMENT, timing_only=True).status == "error"


def test_a_launch_survives_pickling_and_runs_twice():
    launch = prepare(load_binary(ADD), {"n": 100}, random=True)
    first, second = run_launch(launch), run_launch(pickle.loads(pickle.dumps(launch)))
    assert np.array_equal(first.outputs["z"], second.outputs["z"])


def test_a_bad_simd_path_is_named(monkeypatch):
    monkeypatch.setenv("NPU_EMU_SIMD", "neon")
    with pytest.raises(npu_emu.LaunchError, match="NPU_EMU_SIMD is neon"):
        run_source(UNWRITTEN)


def test_other_threads_run_while_the_core_does():
    binary = npu_emu.assemble(".kernel k\nspin: j spin\n.end")._binary
    turns = 0
    with Machine(prepare(binary, max_cycles=10**8)) as machine:
        runner = threading.Thread(target=machine.run, kwargs={"effort": 10**12})
        runner.start()
        while runner.is_alive():
            turns += 1
            time.sleep(0.001)
        assert machine.ended
    assert turns > 3


@pytest.mark.parametrize(
    ("load", "field", "text"),
    [
        ("li x5, -42", "{}", "-42"),
        ("li x5, 255", "{x}", "0xff"),
        ("li x5, -1", "{x}", "0xffffffffffffffff"),
        ("li.f16 x5, 0.1", "{f16}", "0.1"),
        ("li.f16 x5, 4096", "{f16}", "4096.0"),
        ("li.bf16 x5, -2.5", "{bf16}", "-2.5"),
        ("li.f32 x5, 3.4e38", "{f32}", "3.4e+38"),
        ("li.f32 x5, nan", "{f32}", "nan"),
    ],
)
def test_print_formats(load, field, text):
    source = f'.kernel k\n {load}\n li x6, 7\n print "<{field}> {{}}", x5, x6\n halt\n.end'
    assert run_source(source).prints == [f"<{text}> 7"]


def test_prints_past_the_limit_are_counted_not_kept(monkeypatch):
    monkeypatch.setattr(prints, "MAX_LINES", 3)
    source = '.kernel k\nagain: print "{}", x5\n add x5, x5, 1\n blt x5, 5000, again\n halt\n.end'
    assert run_source(source).prints == ["0", "1", "2", "... and 4997 more lines"]
