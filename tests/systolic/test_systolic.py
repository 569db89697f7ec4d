"""The systolic model, against SCALE-Sim, its own closed forms, NumPy and the emulator's cube.

scalesim.csv is the output of SCALE-Sim 3.0.0 (MIT licence) for 14 shapes, 3 arrays and 3 dataflows.
"""

import csv
import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import npu_emu
from npu_emu.systolic_array.counts import DATAFLOWS, Counts, Problem, array_counts
from support import cli, run_source

SCALESIM = list(csv.DictReader(Path(__file__).with_name("scalesim.csv").read_text().splitlines()))


def json_of(*args, **options):
    done = cli("systolic", *args, "--json", **options)
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def test_every_row_of_scalesim():
    assert len(SCALESIM) == 126
    for row in SCALESIM:
        m, n, k, rows, columns = (int(row[key]) for key in ("M", "N", "K", "rows", "cols"))
        result = npu_emu.systolic(m, n, k, array=(rows, columns), dataflow=row["dataflow"])
        assert result.stepped, row
        assert np.array_equal(result.product, result.a @ result.b), row
        assert result.cycles == int(row["compute_cycles"]) + 1, row
        assert result.a_reads == int(row["ifmap_sram_reads"]), row
        assert result.b_reads == int(row["filter_sram_reads"]), row
        # For each output-stationary fold, SCALE-Sim counts rows + columns writes too many.
        surplus = result.folds * (rows + columns) if row["dataflow"] == "os" else 0
        assert result.c_writes + surplus == int(row["ofmap_sram_writes"]), row


@pytest.mark.parametrize("dataflow", DATAFLOWS)
def test_the_closed_forms_equal_the_stepped_counts(dataflow):
    generator = np.random.default_rng(19)
    for _ in range(150):
        problem = Problem(*generator.integers(1, [24, 24, 24, 9, 9]).tolist())
        m, n, k = problem[:3]
        a, b = generator.integers(-99, 99, (m, k)), generator.integers(-99, 99, (k, n))
        result = npu_emu.systolic(m, n, k, array=problem[3:], dataflow=dataflow, a=a, b=b)
        stepped = Counts(*(getattr(result, key) for key in Counts._fields))
        assert result.stepped
        assert stepped == array_counts(problem, dataflow), problem
        assert np.array_equal(result.product, a @ b), problem
        assert 0 < result.total_utilisation <= result.utilisation <= 1


@pytest.mark.parametrize("dataflow", DATAFLOWS)
def test_padding_and_bubbles_do_not_spread_an_infinity(dataflow):
    a, b = np.ones((3, 5), ml_dtypes.bfloat16), np.ones((5, 3), np.float16)
    a[1, 4] = b[0, 2] = np.inf
    product = npu_emu.systolic(3, 3, 5, array="2x2", dataflow=dataflow, a=a, b=b).product
    assert product.tolist() == [[5, 5, np.inf], [np.inf] * 3, [5, 5, np.inf]]


def test_with_the_drain_the_three_tie_on_a_square():
    found = json_of(64, 64, 64, "--chip", "910b")
    flows = found["dataflows"]
    assert [flows[name]["cycles"] for name in ("os", "ws", "is")] == [1504, 1760, 1760]
    assert {flow["total_cycles"] for flow in flows.values()} == {1760}
    assert (found["cube"]["cycles"], found["cube"]["total_cycles"]) == (66, 124)
    text = cli("systolic", 64, 64, 64).stdout
    for words in ("cube", "1,504", "1,503", "equals NumPy's"):
        assert words in text


@pytest.mark.parametrize("chip", ["davinci", "910b"])
def test_the_cubes_column_is_what_the_emulator_charges(chip):
    body = "mmad.f16 L0C_BASE, L0A_BASE, L0B_BASE, 40, 70, 20"
    busy = run_source(f".kernel k\n{body}\nhalt\n.end", chip=chip, check=False).pipes["m"]
    assert json_of(40, 20, 70, "--chip", chip)["cube"]["total_cycles"] == busy["busy_cycles"]


def test_a_size_too_large_to_step_gets_its_counts():
    found = json_of(10**9, 10**9, 10**9, "--dataflow", "ws", "--array", "128x128")
    assert (found["stepped"], found["b_reads"]) == (False, 10**18)
    assert found["cycles"] == 7_812_500**2 * (10**9 + 382)
    assert "closed form" in cli("systolic", 1, 1, 10**6, "--array=1x1").stdout


def test_matrices_come_from_files_which_the_page_never_replaces(tmp_path):
    np.savez(tmp_path / "m.npz", a=np.eye(2, 3) / 3, b=np.ones((3, 4), np.int8))
    files = ["a=m.npz", "b=m.npz"]
    assert cli("systolic", 2, 4, 3, *files, "--html", "p.html", cwd=tmp_path).returncode == 0
    assert (tmp_path / "p.html").read_text().startswith("<!doctype html>")
    assert cli("systolic", 2, 4, 3, *files, "--html", "m.npz", cwd=tmp_path).returncode == 2
    assert np.load(tmp_path / "m.npz")["b"].shape == (3, 4)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("0 4 4", "M is 0"),
        ("4 4 1e30", "K is far out of range"),
        ("4 4 2.5", "not a whole number"),
        ("4 4 4 --array 0x4", "is 0"),
        ("4 4 4 --array 100000x100000", "must be in 1..4,096"),
        ("4 4 4 --array 16", "ROWSxCOLS"),
        ("4 4 4 --dataflow rs", "os"),
        ("4 4 4 --seed -1", "seed"),
        ("4096 4096 4096 --html p.html", "too large to play"),
        ("4 4 4 c=a.npy", "no matrix c"),
        ("4 4 5 a=a.npy", "a must be [M, K] = [4, 5]"),
        ("4 4 4 b=complex.npy", "real numbers"),
        ("4 4 4 a=a.npy b=a.npy", "64 bits"),
    ],
)
def test_what_is_absurd_is_refused(tmp_path, args, words):
    np.save(tmp_path / "a.npy", np.full((4, 4), 1 << 40))
    np.save(tmp_path / "complex.npy", np.ones((4, 4), complex))
    done = cli("systolic", *args.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert not (tmp_path / "p.html").exists()
