"""npu-emu profile, and the files that it writes."""

import csv
import json
from collections import Counter, defaultdict

import pytest

import npu_emu
from support import PROGRAMS, cli

ADD, MATMUL, MIXED = (PROGRAMS / f"{name}.s" for name in ("add", "matmul", "matmul_gelu"))
TRACKS = {"SCALAR", "MTE1", "MTE2", "MTE3", "VECTOR", "CUBE", "FIXP"}
FILES = ["--html", "p.html", "--perfetto", "p.json", "--csv", "p.csv"]


def written(tmp_path, flag, *args):
    done = cli("profile", *args, "--timing-only", flag, tmp_path / "out")
    assert done.returncode == 0, done.stderr
    return (tmp_path / "out").read_text()


def test_the_report_has_every_part_and_ends_with_the_bottleneck():
    done = cli("profile", ADD, "--random", "--blocks", 2, "-D", "BUFFERS=1")
    assert (done.returncode, done.stderr) == (0, "")
    for words in ("stalled", "flag mte3, mte2, 0", "by source line", "Critical path", "GM -> UB"):
        assert words in done.stdout
    *_, roofline, conclusion = done.stdout.split("\n\n")
    assert roofline.startswith("Roofline")
    assert conclusion.startswith("The bottleneck is")
    assert "double-buffer" in conclusion


@pytest.mark.parametrize("chip", ["davinci", "910b"])
def test_json_is_that_of_run_with_more_keys_and_timing_only_changes_none(chip):
    run, full, quick = (
        json.loads(cli(command, MATMUL, "--chip", chip, "--json", flag).stdout)
        for command, flag in (
            ("run", "--random"),
            ("profile", "--random"),
            ("profile", "--timing-only"),
        )
    )
    assert full == quick
    for name, pipe in run.pop("pipes").items():
        assert full["pipes"][name].items() > pipe.items()
    for kind, pipes in run.pop("pipes_by_core_kind").items():
        assert all(full["pipes_by_core_kind"][kind][n].items() > pipes[n].items() for n in pipes)
    assert full.items() > run.items()


def test_a_binary_is_profiled_with_its_source(tmp_path):
    cli("asm", ADD, "-o", tmp_path / "add.elf")
    assert "copy_gm_to_ub xs[slot]" in cli("profile", tmp_path / "add.elf", "--random").stdout


def test_a_kernel_with_findings_is_still_profiled(tmp_path):
    (tmp_path / "k.s").write_text(ADD.read_text().replace("wait_flag v, mte3, slot", "nop"))
    done = cli("profile", "k.s", "--random", "n=1000", *FILES, cwd=tmp_path)
    assert done.returncode == 1
    assert "error" in done.stderr
    assert "The bottleneck" in done.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"k.s", *FILES[1::2]}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--random", "--csv", "p.csv", "--html", "none/p.html"], "there is no folder none"),
        (["--random", "--csv", "p", "--html", "p"], "two outputs name it"),
        (["--csv", "p.csv"], "--random"),
    ],
)
def test_nothing_is_written_if_it_cannot_start(tmp_path, args, words):
    done = cli("profile", ADD, *args, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


def test_control_characters_in_the_source_do_not_reach_the_terminal():
    source = '.kernel k\n print "\x1b[2J"\n halt\n.end'
    assert "\x1b" not in str(npu_emu.assemble(source).profile())


@pytest.mark.parametrize(
    ("args", "processes"),
    [
        ([MATMUL], {f"core{index}.aicore0" for index in range(8)}),
        (
            [ADD, "--chip=910b", "--blocks=3"],
            {"core0.veccore0", "core0.veccore1", "core1.veccore0"},
        ),
        (
            [MIXED, "--chip=910b", "--blocks=1"],
            {"core0.cubecore0", "core0.veccore0", "core0.veccore1"},
        ),
    ],
)
def test_perfetto_has_the_vendors_tracks_and_an_arrow_for_each_wait(tmp_path, args, processes):
    events = json.loads(written(tmp_path, "--perfetto", *args))["traceEvents"]
    assert {event["pid"] for event in events} == processes
    assert {event["tid"] for event in events} <= TRACKS
    assert_arrows_join_sets_to_waits(events)


def bound_slices(events):
    """The slice of each end of an arrow: on its track, the last to have begun that encloses it.

    Slices that begin together nest, the longest outermost, and the rest keeps the file's order.
    """
    latest, bound = {}, defaultdict(dict)
    for event in sorted(
        (e for e in events if "ts" in e), key=lambda e: (e["ts"], -e.get("dur", 0))
    ):
        track = event["pid"], event["tid"]
        if event["ph"] == "X":
            latest[track] = event
        else:
            assert event["ts"] <= round(latest[track]["ts"] + latest[track]["dur"], 3)
            assert (event["ph"] == "f") == (event["id"] in bound), "an arrow ends before it starts"
            bound[event["id"]][event["ph"]] = latest[track]
    return bound.values()


def assert_arrows_join_sets_to_waits(events):
    arrows = bound_slices(events)
    assert len(arrows) == sum("wait_flag" in e["name"] for e in events) > 0
    for arrow in arrows:
        assert "set_flag" in arrow["s"]["name"]
        assert arrow["s"]["ts"] <= arrow["f"]["ts"], "Perfetto would turn the arrow round"
        assert arrow["f"]["name"] == arrow["s"]["name"].replace("set_", "wait_")


def test_arrows_end_on_their_waits_even_if_flags_take_no_time(tmp_path):
    (tmp_path / "c.toml").write_text('extends = "910b"\nsync.flag_latency = 0')
    trace = written(tmp_path, "--perfetto", MATMUL, "--chip", tmp_path / "c.toml")
    assert_arrows_join_sets_to_waits(json.loads(trace)["traceEvents"])


def test_perfetto_and_csv_agree_on_busy_time(tmp_path):
    args = [MIXED, "--chip=910b", "--blocks=1"]
    busy = defaultdict(float)
    for event in json.loads(written(tmp_path, "--perfetto", *args))["traceEvents"]:
        busy[event["pid"], event["tid"]] += event["dur"] if event.get("cat") == "work" else 0
    cube, vector, _ = csv.DictReader(written(tmp_path, "--csv", *args).splitlines())
    for row, column, track in (
        (cube, "aic_cube", ("core0.cubecore0", "CUBE")),
        (cube, "aic_fixpipe", ("core0.cubecore0", "FIXP")),
        (vector, "aiv_mte3", ("core0.veccore0", "MTE3")),
    ):
        assert float(row[f"{column}_time(us)"]) == pytest.approx(busy[track], rel=1e-3)


def test_csv_has_the_vendors_columns_and_a_row_for_each_core(tmp_path):
    rows = list(csv.DictReader(written(tmp_path, "--csv", MIXED, "--chip=910b").splitlines()))
    pipes = "aiv_vec aiv_scalar aiv_mte2 aiv_mte3 aic_cube aic_scalar aic_mte1 aic_mte2 aic_fixpipe"
    columns = [f"{pipe}_{what}" for pipe in pipes.split() for what in ("time(us)", "ratio")]
    added = ["aic_time(us)", "aic_total_cycles", "aiv_total_cycles"]
    added += ["aic_mte3_time(us)", "aic_mte3_ratio"]
    assert list(rows[0]) == ["block_id", "sub_block_id", "aiv_time(us)", *columns, *added]
    assert Counter(row["sub_block_id"] for row in rows) == {
        "cube0": 16,
        "vector0": 16,
        "vector1": 16,
    }
    cube, vector = ({k: float(v) for k, v in row.items() if "id" not in k} for row in rows[:2])
    assert cube["aic_cube_ratio"] > 0 == cube["aiv_scalar_ratio"] == vector["aic_mte2_ratio"]
    assert cube["aiv_total_cycles"] == 0 == vector["aic_total_cycles"]
    assert cube["aic_total_cycles"] / cube["aic_time(us)"] == pytest.approx(1850, rel=1e-4)
    assert vector["aiv_total_cycles"] / vector["aiv_time(us)"] == pytest.approx(1850, rel=1e-4)
    share = vector["aiv_vec_time(us)"] / vector["aiv_time(us)"]
    assert vector["aiv_vec_ratio"] == pytest.approx(share, rel=1e-4)


def test_a_coupled_core_fills_both_halves_of_its_row(tmp_path):
    source = PROGRAMS / "matmul_bias_relu.s"
    row = next(csv.DictReader(written(tmp_path, "--csv", source).splitlines()))
    assert row["sub_block_id"] == "aicore0"
    assert min(float(row["aiv_vec_ratio"]), float(row["aic_cube_ratio"])) > 0


def test_a_limited_timeline_says_so_and_changes_no_figure(monkeypatch, tmp_path):
    program = npu_emu.load(MATMUL)
    whole = program.profile(timing_only=True)
    monkeypatch.setattr("npu_emu.profile.profile.EVENT_LIMIT", 300)
    limited = program.profile(timing_only=True)
    assert limited.to_json() == whole.to_json()
    assert "limited to its first 300 events" in str(limited)
    assert "limited" not in str(whole)
    events, _, _, buckets, _ = limited._run.log
    kept = events[events["cause"] < 6]
    busy = sum(sum(core.busy_cycles.values()) for core in whole._run.cores)
    assert (kept["end"] - kept["start"]).sum() + buckets.sum() == busy
    limited.save_perfetto(tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text())["otherData"]["dropped_events"] > 0
