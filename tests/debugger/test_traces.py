"""Trace files."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from debugging import KERNELS, X, Y, answer, batch

import npu_emu
from support import cli

SCALARS = """.kernel k
.scalar tiny, f32
.scalar odd, f16
.scalar big, u64
.in     none, bf16[0]
.inout  one, bf16[1]
        ldarg x5, tiny
        ldarg x6, odd
        ldarg x7, big
        halt
.end
"""


@pytest.fixture
def trace(tmp_path):
    path = tmp_path / "run.trace"
    assert cli("run", KERNELS / "tiles.s", "--random", "--trace", path).returncode == 0
    return path


def rewrite(path, compression=zipfile.ZIP_STORED, members=(), **keys):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents["trace.json"] = json.dumps(json.loads(contents["trace.json"]) | keys)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in (contents | dict(members)).items():
            if data is not None:
                archive.writestr(name, data)


def test_it_opens_without_the_source_the_inputs_or_the_chip_file(tmp_path):
    (work := tmp_path / "work").mkdir()
    shutil.copy(KERNELS / "tiles.s", work)
    np.savez(work / "in.npz", x=X, y=Y)
    (work / "slow.toml").write_text('extends = "davinci"\n[icache]\nmiss_cycles = 999\n')
    flags = ["--chip", "slow.toml", "--shuffle", "3", "--json", "--trace", "../sent"]
    recorded = json.loads(cli("run", "tiles.s", "in.npz", *flags, cwd=work).stdout)
    shutil.rmtree(work)
    result = npu_emu.Debugger.from_trace(tmp_path / "sent").result()
    assert result.to_json() == recorded
    np.testing.assert_array_equal(result.outputs["z"], X + Y)
    done = batch("until 22", "c", file=tmp_path / "sent", flags=())
    assert "vadd.f16  xs, xs, ys" in done.stdout
    assert "Warning" not in done.stdout


def test_a_run_that_faults_leaves_a_trace_that_stops_at_the_fault(tmp_path):
    path = tmp_path / "fault.trace"
    assert cli("run", KERNELS / "tiles.s", "--random", "n=300", "--trace", path).returncode == 1
    assert answer("c", "p left", file=path, flags=()) == ["left = 44"]
    assert "Warning" not in batch("c", "c", file=path, flags=()).stdout


def test_scalars_keep_their_bits(tmp_path):
    (tmp_path / "k.s").write_text(SCALARS)
    values = ["tiny=1e-45", "odd=-inf", f"big={2**64 - 1}"]
    cli("run", "k.s", "--random", *values, "--trace", "t", cwd=tmp_path)
    debugger = npu_emu.Debugger.from_trace(tmp_path / "t")
    debugger.step(3)
    assert [debugger.registers[name] for name in ("x5", "x6", "x7")] == [1, 0xFC00, -1]


def test_the_same_run_gives_the_same_bytes(trace):
    again = trace.with_name("again")
    cli("run", KERNELS / "tiles.s", "--random", "--threads", "1", "--trace", again)
    assert again.read_bytes() == trace.read_bytes()


def test_a_replay_with_other_cycles_says_so_once(trace):
    rewrite(trace, cycles=123)
    output = batch("s", "c", file=trace, flags=()).stdout
    assert output.count("Warning: the trace recorded 123 cycles, but this replay takes") == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "options": None}, "it has trace format 2"),
        ({"format": "other"}, "it is not a trace"),
        ({"cycles": "many"}, "'cycles' in trace.json"),
        ({"values": {"n": "64"}}, "x in the trace"),
        ({"values": {"x": "x.npy"}, "inputs": ["y"]}, "a value for the tensor x"),
        ({"members": {"inputs/y.bin": None}}, "inputs/y.bin is missing"),
        ({"members": {"program.elf": b"\x7fELF"}}, "cut short"),
        ({"members": {"chip.toml": b"groups = -1"}}, "chip.toml"),
        ({"members": {"trace.json": b"[" * 100000}}, "damaged"),
        ({"compression": zipfile.ZIP_DEFLATED}, "compressed"),
    ],
)
def test_a_bad_trace_is_refused_with_its_cause(trace, change, message):
    rewrite(trace, **change)
    done = batch(file=trace, flags=())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_cut_trace_and_further_options_are_refused(trace):
    assert "holds its own inputs" in batch(file=trace, flags=["--chip", "910b"]).stderr
    trace.write_bytes(trace.read_bytes()[:500])
    assert "damaged" in batch(file=trace, flags=()).stderr
