"""`npu-emu chips`, the shipped chips' names, and the tables `lacks`, `fields` and `limits`."""

import json
import tomllib
from pathlib import Path

import pytest

import npu_emu
from npu_emu.isa.chip import load_chip
from support import cli

HERE = Path(__file__).parent
NARROW = HERE / "version_1_limits.toml"
SHIPPED = {"davinci", "310", "310b", "310p", "910", "910b", "910b2", "910b3", "910b4"}
TYPES = {"name": str, "description": str, "lacks": dict, "fields": dict, "clock_mhz": float}
TYPES |= {"calibrated": bool, "split": bool, "groups": int, "vector_cores": int, "memory.ub": int}
TYPES |= {"vector.cycles.vadd": list}
# What a chip file that lacks them means.
NO_LIMITS = {
    "limits.strides_are_gaps": False,
    "limits.l1_gap": 0,
    "limits.ub_gap": 0,
    "limits.distinct_writes": False,
    "limits.exact_in_place": False,
    "limits.aligned_scalars": False,
    "limits.drained_unit_flags": False,
    "limits.one_cross_mode": False,
}


def described(*chips):
    document = json.loads(cli("chips", *chips, "--json").stdout)
    assert document["schema"] == 1
    return document["chips"]


def test_the_shipped_chips_and_their_json():
    chips = described()
    assert {chip["name"] for chip in chips} >= SHIPPED
    keys = load_chip(HERE / "version_1.toml").values.keys()
    for chip in chips:
        assert {key: type(chip[key]) for key in TYPES} == TYPES
        assert chip.keys() >= keys
        assert chip["lacks"].keys() >= {"instructions", "operands", "types", "paths", "flags"}


def test_an_older_chip_file_lacks_nothing_and_has_no_limits():
    [chip] = described(HERE / "version_1.toml")
    assert chip.items() >= NO_LIMITS.items()
    assert not any(chip["lacks"].values()) and not chip["fields"]


def test_every_entry_of_a_chip_file_is_kept():
    written, [chip] = tomllib.loads(NARROW.read_text()), described(NARROW)
    assert chip.items() >= {(f"limits.{key}", value) for key, value in written["limits"].items()}
    for table, entries in written["lacks"].items():
        assert {key: chip["lacks"][table].get(key, False) for key in entries} == entries
    for mnemonic, operands in written["fields"].items():
        for operand, limit in operands.items():
            assert chip["fields"].get(f"{mnemonic}.{operand}", False) == limit


def test_the_toml_flag_writes_the_whole_chip(tmp_path):
    path = tmp_path / "whole.toml"
    path.write_text(cli("chips", NARROW, "--toml").stdout)
    assert "extends" not in tomllib.loads(path.read_text())
    assert described(path) == described(NARROW)


def run_on_narrow(body):
    source = f".kernel k\n.buffer xs, ub, f32[64]\n{body}\nhalt\n.end"
    return npu_emu.assemble(source).run(chip=NARROW)


def test_what_a_chip_lacks_stops_the_launch():
    with pytest.raises(npu_emu.LaunchError, match="ld, and then vdup"):
        run_on_narrow("vbrcb.f32 xs, xs")


def test_a_value_outside_its_field_is_a_warning():
    [finding] = run_on_narrow("set_flag mte2, v, 4\nwait_flag mte2, v, 4").findings
    assert (finding.kind, finding.severity) == ("card-limit", "warning")
