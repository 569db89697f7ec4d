"""The search over variants, on local executors."""

import json
import os
import signal
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest

import npu_emu
from npu_emu.tuning import search, variant
from support import PROGRAMS, cli

ADD = PROGRAMS / "add.s"
X, Y = np.random.default_rng(1).random((2, 40_000)).astype(np.float16)
# MODE 0 is right, 1 is right but slow, 2 writes the wrong value, 3 writes nothing, 4 never ends.
MODES = """
.default MODE, 0
.kernel k
.out z, s32[1]
    ldarg x5, z
    li x6, 7 + (MODE == 2)
.rept MODE == 1 ? 100 : 0
    nop
.endr
.if MODE != 3
    st.s32 x6, x5
.endif
spin: bgt x0, 3 - MODE, spin
    halt
.end
"""


@pytest.fixture
def modes(tmp_path):
    (tmp_path / "modes.s").write_text(MODES)
    return tmp_path / "modes.s"


def test_variants_are_ranked_by_the_cycles_of_a_plain_run():
    arguments, calls = {"x": X, "y": Y}, []
    variants = npu_emu.tune(
        ADD,
        arguments,
        defines={"TILE": np.array([256, 4096]), "BUFFERS": 2},
        blocks=range(1, 3),
        expect={"z": X + Y},
        progress=lambda *counts: calls.append(counts),
    )
    assert [v.rank for v in variants] == [1, 2, 3, 4]
    assert [v.cycles for v in variants] == sorted(v.cycles for v in variants)
    for v in variants:
        result = npu_emu.load(ADD, v.defines).run(arguments, blocks=v.blocks)
        busiest = max(pipe["busy_cycles"] for pipe in result.pipes.values())
        assert (v.cycles, result.pipes[v.bottleneck]["busy_cycles"]) == (result.cycles, busiest)
    assert (calls[0], calls[-1]) == ((0, 4), (4, 4))


def test_variants_that_fail_are_listed_with_the_reason(modes):
    expect = {"z": np.array([7], np.int32)}
    variants = npu_emu.tune(
        modes, defines={"MODE": [4, 3, 2, 1, 0]}, expect=expect, max_cycles=9999
    )
    assert [(v.defines["MODE"], v.rank, v.reason.partition(":")[0]) for v in variants] == [
        (0, 1, ""),
        (1, 2, ""),
        (4, None, "timeout"),
        (3, None, "unwritten-output"),
        (2, None, "mismatch"),
    ]


def test_any_executor_gives_the_same_variants():
    options = {"defines": {"TILE": [7, 1024, 2048, 1 << 20]}, "random": True}
    with ThreadPoolExecutor(2) as threads:
        threaded = npu_emu.tune(ADD, {"n": 9000}, executor=threads, **options)
        assert threads.submit(int).result() == 0  # it is the caller's to shut down
    assert threaded == npu_emu.tune(ADD, {"n": 9000}, jobs=2, **options)


def test_one_failure_of_all_variants_is_raised():
    with pytest.raises(npu_emu.LaunchError, match="no data for inputs x, y"):
        npu_emu.tune(ADD, defines={"TILE": [256, 512]})
    with pytest.raises(npu_emu.AssemblyError, match="did you mean TILE"):
        npu_emu.tune(ADD, defines={"TIEL": [256, 512]})


@pytest.mark.parametrize(
    ("defines", "words"),
    [({"TILE": []}, "no values"), ({"TILE": range(10**12)}, "may have 100000")],
)
def test_an_empty_or_endless_grid_is_refused(defines, words):
    with pytest.raises(npu_emu.LaunchError, match=words):
        npu_emu.tune(ADD, defines=defines)


def die_once(workload, binary, point):
    try:
        os.close(os.open(os.environ["DEATH_NOTE"], os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return variant.try_variant(workload, binary, point)
    return os.kill(os.getpid(), signal.SIGKILL)


def test_no_variant_is_lost_with_a_local_worker(modes, monkeypatch, tmp_path):
    monkeypatch.setenv("DEATH_NOTE", str(tmp_path / "died"))
    monkeypatch.setattr(search, "try_variant", die_once)
    assert [v.rank for v in npu_emu.tune(modes, defines={"MODE": [0, 1, 2]})] == [1, 2, 3]
    assert (tmp_path / "died").exists()


def test_an_executor_that_always_fails_is_given_up(modes):
    class Failing(ThreadPoolExecutor):
        def submit(self, *_):
            (future := Future()).set_exception(ConnectionError("gone"))
            return future

    with pytest.raises(npu_emu.LaunchError, match="failed 3 times: ConnectionError: gone"):
        npu_emu.tune(modes, executor=Failing())


def test_an_interruption_stops_the_workers(modes):
    calls = iter(range(4))

    def interrupt(*_):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        npu_emu.tune(modes, defines={"MODE": [4, 5, 6]}, max_cycles=10**14, progress=interrupt)


def test_a_repeated_define_adds_to_the_grid():
    done = cli("tune", ADD, "--timing-only", "--jobs=1", "-DTILE=64", "-DTILE=256,512", "--json")
    tiles = [variant["defines"]["TILE"] for variant in json.loads(done.stdout)["variants"]]
    assert sorted(tiles) == [64, 256, 512]


def test_the_command_prints_a_table_or_json():
    args = (
        "tune",
        ADD,
        "--random",
        "n=9000",
        "-D",
        "TILE=7,256,min(4096,8192),1<<20",
        "--blocks=1,2",
    )
    done, result = cli(*args), json.loads(cli(*args, "--json").stdout)
    assert (done.returncode, result["status"]) == (0, "ok")
    assert [v["reason"].partition(":")[0] for v in result["variants"]] == (
        [""] * 4 + ["assembly"] * 2 + ["launch"] * 2
    )
    best = result["variants"][0]
    assert (best["defines"], best["blocks"]) == ({"TILE": "min(4096,8192)"}, 2)
    assert done.stdout.splitlines()[1].split()[:4] == [
        "1",
        "min(4096,8192)",
        "2",
        f"{best['cycles']:,}",
    ]
    assert "does not fit" in done.stdout
    assert "4 of 8 variants ranked" in done.stdout


@pytest.mark.parametrize(("values", "status"), [("0,3", 0), ("3,4", 1), ("x,1+", 2)])
def test_exit_statuses(modes, values, status):
    assert cli("tune", modes, "-D", f"MODE={values}", "--max-cycles", 9999).returncode == status


def test_commas_in_nested_calls_do_not_split_a_value():
    nested = "max(1024,min(2048,4096))"
    done = cli("tune", ADD, "n=64", "--random", "-D", f"TILE={nested},512", "--json")
    variants = json.loads(done.stdout)["variants"]
    assert {(v["defines"]["TILE"], v["status"]) for v in variants} == {(nested, "ok"), (512, "ok")}
