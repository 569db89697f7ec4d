import json
import zipfile

import numpy as np
import pytest
from device_kernels import INCREMENT, SCALAR_SWAP, increment

import npu_emu
from npu_emu import Device, KernelError, LaunchError
from npu_emu.isa.chip import load_chip
from support import PROGRAMS, cli

X = np.arange(1000, dtype=np.float32)


def findings_of(device, program, arguments, **options):
    with pytest.raises(KernelError) as caught:
        device.launch(program, arguments, **options)
    return caught.value.findings, str(caught.value)


@pytest.mark.parametrize("chip", ["davinci", "910b"])
@pytest.mark.parametrize("name", ["add", "softmax", "matmul"])
def test_the_first_launch_is_a_cold_run_and_the_second_a_warm_one(name, chip):
    program = npu_emu.load(PROGRAMS / f"{name}.s")
    cold, warm = (program.run(random=True, chip=chip, launch=kind) for kind in ("cold", "warm"))
    device = Device(chip)
    prepared = device.prepare(program, random=True)
    first, second = prepared.run(), prepared.run()
    assert (first.cycles, second.cycles) == (cold.cycles, warm.cycles)
    assert warm.cycles < cold.cycles
    assert (cold.launch, warm.launch, first.launch) == ("cold", "warm", "device")
    assert second.start == first.cycles + load_chip(chip).launch.gap_cycles
    assert (device.cycles, device.launches) == (second.start + second.cycles, 2)
    for output, array in cold.outputs.items():
        np.testing.assert_array_equal(second.outputs[output], array)
        np.testing.assert_array_equal(warm.outputs[output], array)
    device.reset()
    assert (prepared.run().cycles, device.cycles) == (cold.cycles, cold.cycles)


def test_an_output_stays_in_l2_until_the_host_writes_it():
    device = Device("910b")
    y = device.launch(INCREMENT, {"x": X}).outputs["z"]
    cached = device.launch(INCREMENT, {"x": y}).cycles
    y.write(X)
    assert device.launch(INCREMENT, {"x": y}).cycles > cached + 200


@pytest.mark.parametrize("offset", [0, 1, 131])
def test_one_view_can_be_both_input_and_output(offset):
    device = Device("910b")
    whole = device.put(X)
    part = whole[offset:900]
    for _ in range(3):
        assert not device.launch(INCREMENT, {"x": part, "z": part}, threads=2).findings
    expected = X.copy()
    expected[offset:900] += 3
    np.testing.assert_array_equal(whole.numpy(), expected)


@pytest.mark.parametrize(("x", "z"), [(np.s_[:512], np.s_[8:520]), (np.s_[8:520], np.s_[:512])])
def test_shifted_aliases_race_between_blocks(x, z):
    device = Device()
    whole = device.put(X)
    findings, report = findings_of(device, INCREMENT, {"x": whole[x], "z": whole[z]})
    assert {finding.kind for finding in findings} == {"race"}
    mine, other = ("z[248:256]", "x[256:264]") if z.start else ("z[256:264]", "x[248:256]")
    assert mine in report
    assert f"those bytes are also {other}: the two arguments overlap" in report
    assert not device.launch(INCREMENT, {"x": whole[:500], "z": whole[500:]}).findings


@pytest.mark.parametrize("chip", ["davinci", "910b"])
def test_the_scalar_unit_sees_views_and_aliases(chip):
    device = Device(chip)
    whole = device.empty(8, "s32")
    whole[3:5].write(np.int32([1, 2]))
    device.launch(SCALAR_SWAP, {"x": whole[3:5], "z": whole[4:6]})
    assert whole[3:6].numpy().tolist() == [1, 2, 1]
    _, report = findings_of(device, SCALAR_SWAP, {"x": whole[5:7]})
    assert "neither a launch nor the host has written x[1]" in report


def test_a_read_of_what_no_launch_wrote():
    device = Device()
    y = device.empty(1001, "f32")[1:]
    device.launch(INCREMENT, {"x": X[:900], "z": y[:900]})
    assert not device.launch(INCREMENT, {"x": y[:900]}).findings
    (finding,), report = findings_of(device, INCREMENT, {"x": y})
    assert finding.kind == "undefined-data"
    assert "neither a launch nor the host has written x[900:1000]" in report


def test_a_workspace_holds_stale_data_that_counts_as_undefined():
    device = Device()
    left = device.empty(5000, "u8")
    device.launch(increment(target="workspace"), {"x": X, "z": left})
    np.testing.assert_array_equal(left.view("f32", 1000), X + 1)
    z = device.empty(1000, "f32")
    (finding,), report = findings_of(device, increment(source="workspace"), {"x": left, "z": z})
    assert finding.kind == "undefined-data"
    assert "workspace x starts undefined, whatever an earlier launch left in it" in report
    np.testing.assert_array_equal(z, X + 2)
    with pytest.raises(LaunchError, match="workspace z needs 4,000 bytes"):
        device.launch(increment(target="workspace"), {"x": X, "z": left[:100]})


def test_stale_data_does_not_hide_an_unwritten_output():
    device = Device()
    z = device.put(-X)[1:]
    (finding,), _ = findings_of(device, increment(skip=3), {"x": X[1:], "z": z})
    assert "3 of the 999 elements of z were never written: z[996:999]" in finding.message
    assert z.numpy()[-4:].tolist() == [997, -997, -998, -999]


def test_what_an_unchecked_or_timing_only_launch_leaves():
    device = Device()
    z = device.launch(INCREMENT, {"x": X}, check=False).outputs["z"]
    np.testing.assert_array_equal(z, X + 1)
    device.launch(INCREMENT, {"x": device.empty(1000, "f32"), "z": z}, timing_only=True)
    with pytest.raises(LaunchError, match="are undefined"):
        z.numpy()


@pytest.fixture
def traced(tmp_path):
    """The second launch on a device: warm, with aliases and a partly undefined input."""
    device, path = Device("910b"), tmp_path / "second.trace"
    arena = device.empty(1 << 20, "f32")
    device.launch(INCREMENT, {"x": X, "z": arena[5001:6001]})
    arguments = {"x": arena[5001:6011], "z": arena[4993:6003]}
    with pytest.raises(KernelError) as caught:
        device.launch(INCREMENT, arguments, trace=path)
    return path, caught.value.result


def test_a_trace_replays_one_launch_with_what_it_found(traced):
    path, result = traced
    assert path.stat().st_size < 100_000
    debugger = npu_emu.Debugger.from_trace(path)
    for _ in range(2):
        debugger.goto(result.cycles)
        assert debugger.stop.cycle == result.cycles
        np.testing.assert_array_equal(debugger.evaluate("z"), result.outputs["z"].numpy())
        debugger.goto(0)
        np.testing.assert_array_equal(debugger.evaluate("x[:1000]"), X + 1)
    assert {finding.kind for finding in result.findings} == {"race", "undefined-data"}
    assert debugger.result().findings == result.findings


@pytest.mark.parametrize(
    "damage",
    [
        lambda device: device["tensors"]["x"].update(offset=1 << 20),
        lambda device: device["tensors"]["x"].update(allocation="9"),
        lambda device: device["tensors"].pop("z"),
        lambda device: device["allocations"]["0"].update(size=1 << 20),
        lambda device: device["allocations"]["0"].update(size=-5),
        lambda device: device.update(l2_fills=-1),
    ],
)
def test_a_damaged_device_in_a_trace_is_refused(traced, damage):
    path = traced[0]
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["trace.json"])
    damage(manifest["device"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"trace.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    with pytest.raises(LaunchError, match="cannot open"):
        npu_emu.Debugger.from_trace(path)


def test_the_commands_take_and_report_the_kind_of_launch(tmp_path):
    add, cycles = [PROGRAMS / "add.s", "--random", "--chip", "910b"], {}
    for kind in ("warm", "cold", "first"):
        trace = tmp_path / f"{kind}.trace"
        run = json.loads(cli("run", *add, "--launch", kind, "--json", "--trace", trace).stdout)
        assert run["launch"] == kind
        assert npu_emu.Debugger.from_trace(trace).result().cycles == run["cycles"]
        report = cli("profile", *add, "--launch", kind).stdout
        assert f"{kind} launch" in report
        assert f"{run['cycles']:,} cycles" in report
        cycles[kind] = run["cycles"]
    assert (
        cycles["warm"] < cycles["cold"] == cycles["first"] - load_chip("910b").launch.first_cycles
    )
    with pytest.raises(LaunchError, match="there is no kind of launch 'hot'"):
        INCREMENT.run({"x": X}, launch="hot")


def test_a_sequence_has_one_profile(tmp_path):
    device = Device("910b")
    y = device.launch(INCREMENT, {"x": X}).outputs["z"]
    device.start_profile()
    results = [device.launch(INCREMENT, {"x": y, "z": y}, name=name) for name in ("one", "two")]
    device.mark("host work")
    profile = device.stop_profile("title")
    assert [stage.name for stage in profile.stages] == ["one", "two", "host work"]
    assert profile.cycles == device.cycles - results[0].start
    assert results[1].cycles == device.launch(INCREMENT, {"x": y, "z": y}).cycles
    profile.save_html(tmp_path / "page.html")
    assert "host work" in str(profile.to_json())
