"""Several launches as one profile."""

import csv
import json

import pytest

import npu_emu
from npu_emu.profile import SequenceProfile, Stage
from support import PROGRAMS

NAME = '=HYPERLINK("x"),\r\x1b[2J'


@pytest.fixture(scope="module")
def sequence():
    add, matmul = (
        npu_emu.load(PROGRAMS / f"{name}.s").profile(timing_only=True, chip="910b", blocks=2)
        for name in ("add", "matmul")
    )
    starts = [1000, 1100 + add.result.cycles, 1200 + add.result.cycles + matmul.result.cycles]
    stages = list(map(Stage, ["add", NAME, "add"], starts, [add, matmul, add]))
    return SequenceProfile("net", [*stages[:2], Stage("host", starts[2], None, "why"), stages[2]])


def test_the_report_and_the_json_cover_every_launch(sequence):
    busy = sum(stage.cycles for stage in sequence.stages)
    assert sequence.cycles == busy + 200
    text, data = str(sequence), json.loads(json.dumps(sequence.to_json()))
    assert "3 launches" in text
    assert "Between launches: 200 cycles" in text
    assert f"2  {2 * sequence.stages[0].cycles:,}" in text
    assert "\x1b" not in text
    assert [stage["start"] for stage in data["stages"]] == [s.start - 1000 for s in sequence.stages]
    assert data["stages"][2] | {"start": 0} == {
        "name": "host",
        "start": 0,
        "profile": None,
        "note": "why",
    }
    assert data["stages"][1]["profile"]["kernel"] == "matmul"


def test_names_stay_text_in_the_csv(sequence, tmp_path):
    sequence.save_csv(tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["stage"] for row in rows] == list("001133")
    assert rows[2]["name"].startswith('\'=HYPERLINK("x"),')


def test_each_launch_lies_in_its_own_time_in_the_trace(sequence, tmp_path):
    sequence.save_perfetto(tmp_path / "s.json")
    slices = [e for e in json.loads((tmp_path / "s.json").read_text())["traceEvents"] if "dur" in e]
    [matmul] = [event for event in slices if event["name"] == NAME]
    inside = {e["name"] for e in slices if matmul["ts"] < e["ts"] < matmul["ts"] + matmul["dur"]}
    assert "mmad.f16" in inside
    assert "vadd.f16" not in inside
    assert sum(event["name"] == "launch" for event in slices) == 6
