"""Devices and kinds of launch. Later releases may add to these lists, but never take from them."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import npu_emu
from npu_emu import Device, DeviceTensor
from npu_emu.isa.chip import load_chip
from support import PROGRAMS, cli

HERE = Path(__file__).parent
REQUIRED = inspect.Parameter.empty
PARAMETERS = {
    Device: {"chip": "davinci", "memory": None},
    Device.put: {"array": REQUIRED, "copy": True},
    Device.empty: {"shape": REQUIRED, "dtype": REQUIRED},
    Device.launch: {"program": REQUIRED, "arguments": None, "name": None, "trace": None},
    Device.prepare: {"program": REQUIRED, "arguments": None},
    Device.reset: {},
    Device.start_profile: {},
    Device.mark: {"name": REQUIRED, "note": ""},
    Device.stop_profile: {"title": "sequence"},
    DeviceTensor.view: {"dtype": REQUIRED, "shape": None, "offset": 0},
    DeviceTensor.reshape: {"shape": REQUIRED},
    DeviceTensor.numpy: {"check": True},
    DeviceTensor.write: {"array": REQUIRED},
    DeviceTensor.discard: {},
    DeviceTensor.free: {},
}
# What a chip file that lacks them means.
CHIP_DEFAULTS = {
    "launch.gap_cycles": 0,
    "launch.first_cycles": 0,
    "dcache.warm_miss_cycles": 0,
    "banks.ub_contention": 0,
    "load3d.filter_cost": 1,
    "gm.line_handover_cycles": 0,
    "hbm.size_mib": 65536,
    "hbm.bypass_latency": 0,
    "hbm.store_wait": 0,
    "l2.write_cost": 1,
}


@pytest.mark.parametrize("function", PARAMETERS, ids=lambda function: function.__qualname__)
def test_parameters_keep_their_order_and_defaults(function):
    found = inspect.signature(function).parameters
    pinned = list(PARAMETERS[function].items())
    assert [(n, p.default) for n, p in found.items() if n != "self"][: len(pinned)] == pinned


def test_attributes_and_json_keys_keep_their_types():
    device = Device()
    x = device.put(np.ones(32, np.float16))
    prepared = device.prepare(npu_emu.load(PROGRAMS / "add.s"), {"x": x, "y": x})
    result = prepared.run(name="add", trace=None)
    for owner, types in (
        (device, {"chip": str, "cycles": int, "time_us": float, "launches": int}),
        (device, {"memory": int, "memory_used": int}),
        (result.outputs["z"], {"shape": tuple, "dtype": np.dtype, "nbytes": int}),
    ):
        assert all(isinstance(getattr(owner, name), kind) for name, kind in types.items())
    keys = result.to_json()
    assert (keys["launch"], keys["notes"], keys["start"]) == ("device", [], 0)


@pytest.mark.parametrize("command", ["run", "profile", "debug", "tune"])
def test_the_launch_flag(command):
    assert "--launch {cold,warm,first}" in cli(command, "--help").stdout
    assert inspect.signature(npu_emu.Program.run).parameters["launch"].default == "cold"


def test_an_older_chip_file_has_none_of_the_later_mechanisms():
    values = load_chip(HERE / "version_1.toml").values
    assert {key: values[key] for key in CHIP_DEFAULTS} == CHIP_DEFAULTS


def test_the_trace_of_a_launch_on_a_device_opens():
    """It is the second of two launches of z = x + 1 in place, on a view of 100 elements."""
    result = npu_emu.Debugger.from_trace(HERE / "version_1_device.trace").result()
    assert (result.launch, result.findings, result.icache["misses"]) == ("device", [], 0)
    assert result.outputs["z"].tolist() == list(range(5, 105))
