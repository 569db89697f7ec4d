"""The figures: every cycle is counted once, and for the right cause."""

import os
import runpy
from unittest.mock import ANY

import numpy as np
import pytest

import npu_emu
from npu_emu.isa.chip import load_chip, parse_chip
from npu_emu.profile.causes import BUSY
from support import PROGRAMS, ROOT, run_source

CHIP = load_chip("davinci")
EXAMPLES = sorted(path.stem for path in PROGRAMS.glob("*.s"))
# A wait takes no time on the path: any that it seems to take was not traced to its cause.
UNTRACED = {"flag", "flag-still-set", "unit-flag", "cross-flag", "queue-full", "drain"}


def profile_of(body, **options):
    source = f".kernel k\n.buffer xs, ub, f16[32768]\n.in x, f16[32768]\n.reg p, n\n{body}\n.end"
    return npu_emu.assemble(source, name="k.s").profile(random=True, **options)


def stalls(profile, pipe, key="stalls"):
    return {stall["detail"]: stall["cycles"] for stall in profile.pipes[pipe][key]}


def assert_adds_up(profile):
    total = profile.result.cycles
    for pipes in (profile.pipes, *profile.pipes_by_core_kind.values()):
        for pipe in pipes.values():
            parts = [pipe[f"{state}_cycles"] for state in ("busy", "stalled", "idle")]
            assert sum(parts) == total
            assert min(parts) >= 0
            assert sum(stall["cycles"] for stall in pipe["stalls"]) == pipe["stalled_cycles"]
            assert sum(stall["cycles"] for stall in pipe["busy_stalls"]) <= pipe["busy_cycles"]


def assert_exact(profile):
    """The core counts idle cycles as it goes, apart from the engine's own count of busy ones."""
    run, path = profile._run, profile.critical_path
    for pipe, cycles in enumerate(run.pipe_cycles.sum(axis=(0, 3))):
        busy = [core.busy_cycles[pipe] for core in run.cores if pipe in core.busy_cycles]
        assert (cycles.sum(), cycles[BUSY].sum()) == (len(busy) * run.cycles, sum(busy))
    assert path["cycles"] == sum(path["pipes"].values()) == sum(path["causes"].values())
    assert path["cycles"] == run.cycles
    assert sum(line["critical_cycles"] for line in profile.lines) == run.cycles - run.launch_cycles
    assert not UNTRACED & set(path["causes"])
    events = run.log.events
    events = events[events["end"] > events["start"]]
    events = events[np.lexsort((events["start"], events["pipe"], events["core"]))]
    same_track = events[["core", "pipe"]][1:] == events[["core", "pipe"]][:-1]
    assert (events["start"][1:] >= events["end"][:-1])[same_track].all()
    assert_adds_up(profile)


@pytest.mark.parametrize("chip", ["davinci", "910b"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_adds_up_and_runs_as_without_the_profiler(name, chip):
    program = npu_emu.load(PROGRAMS / f"{name}.s")
    try:
        result = program.run(random=True, chip=chip, check=False)
    except npu_emu.LaunchError:
        with pytest.raises(npu_emu.LaunchError):
            program.profile(random=True, chip=chip)
        return
    profile = program.profile(random=True, chip=chip, check=False)
    assert_exact(profile)
    assert profile.result.to_json() == result.to_json()
    for key, output in result.outputs.items():
        assert profile.result.outputs[key].tobytes() == output.tobytes()
    for key, pipe in result.pipes.items():
        assert profile.pipes[key].items() >= pipe.items()
    assert max(map(len, str(profile).splitlines())) <= 80


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_runs_with_several_blocks_a_core_add_up(seed):
    program = npu_emu.load(PROGRAMS / "matmul_gelu.s")
    assert_exact(
        program.profile({"M": 2048}, timing_only=True, chip="910b", blocks=60, shuffle=seed)
    )


ODD_CHIPS = [
    "",
    "sync = { flag_latency = 0, barrier_cycles = 0, cross_latency = 1 }",
    "queue_depth = { v = 1, mte2 = 1, m = 2, fix = 1 }\nin_flight = { v = 1, mte2 = 2, m = 1 }",
    "scalar.dispatch = 7\nsync.barrier_cycles = 40\nlaunch.block_cycles = 1\nl2.size = 0",
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROFILE_SEEDS", 60))))
def test_random_programs_on_odd_chips_add_up(seed):
    source, options = runpy.run_path(str(ROOT / "tests/races/random_programs.py"))["generate"](seed)
    base = "910b" if options["chip"].split else "davinci"
    options["chip"] = parse_chip(f'extends = "{base}"\ngroups = 2\n{ODD_CHIPS[seed % 4]}')
    profile = npu_emu.assemble(source, name="test.s").profile(**options, check=False)
    result = run_source(source, **options, check=False)
    assert profile.result.to_json() == result.to_json() | {"findings": ANY}
    (assert_adds_up if result.findings else assert_exact)(profile)


def test_unit_flags_are_followed():
    program = npu_emu.load(ROOT / "benchmarks/silicon/kernels/matmul.s")
    profile = program.profile(timing_only=True, chip="910b", check=False, blocks=1)
    assert_exact(profile)
    assert "unit flag" in stalls(profile, "fix")


def test_a_wait_is_charged_to_its_flag_and_the_path_goes_through_the_set():
    profile = profile_of("""
        ldarg p, x
        copy_gm_to_ub xs, p, 32768
        vdup.f16 xs[16384], 0, repeat=4
        set_flag mte2, v, 5
        wait_flag mte2, v, 5
        vabs.f16 xs, xs, repeat=128
        halt""")
    assert_exact(profile)
    assert list(stalls(profile, "v")) == ["flag mte2, v, 5"]
    on_path = {
        (line["line"], line["pipe"]): line["cycles"] for line in profile.critical_path["lines"]
    }
    assert on_path[7, "mte2"] == profile.pipes["mte2"]["busy_cycles"]
    assert on_path[9, "flags"] == CHIP.sync.flag_latency
    assert on_path[11, "v"] == CHIP.vector.setup + 128 + CHIP.vector.latency
    assert (8, "v") not in on_path
    assert profile.bytes == {"gm_to_ub": 32768, "hbm_read": 32768}


def test_a_full_queue_stalls_the_scalar_unit_and_the_path_goes_through_it():
    profile = profile_of("""
        .rept 50
        vdup.f16 xs, 0, repeat=100
        .endr
        li n, 10000
spin:   sub n, n, 1
        bnez n, spin
        halt""")
    assert_exact(profile)
    # The last is queued when the 18th starts, and the others hide behind the loop.
    assert profile.critical_path["pipes"]["v"] == (50 - 32 - 1) * (CHIP.vector.setup + 100)
    assert set(stalls(profile, "s")) == {"full v queue"}
    assert stalls(profile, "s", "busy_stalls") == {"I-cache misses": CHIP.icache.miss_cycles}


def test_a_second_set_stalls_on_the_raised_flag():
    profile = profile_of("""
        vdup.f16 xs, 0, repeat=200
        pipe_barrier v
        set_flag mte2, v, 1
        set_flag mte2, v, 1
        wait_flag mte2, v, 1
        wait_flag mte2, v, 1
        halt""")
    assert_exact(profile)
    assert stalls(profile, "mte2")["flag mte2, v, 1 still set"] > 200
    assert stalls(profile, "v")["pipe_barrier"] == CHIP.sync.barrier_cycles


def test_the_scalar_unit_sets_and_waits():
    profile = profile_of("""
        vdup.f16 xs, 0, repeat=200
        pipe_barrier v
        set_flag s, v, 2
        wait_flag s, v, 2
        set_flag s, v, 2
        wait_flag s, v, 2
        vdup.f16 xs, 0, repeat=100
        set_flag v, s, 3
        wait_flag v, s, 3
        halt""")
    assert_exact(profile)
    assert set(stalls(profile, "s")) == {"flag s, v, 2 still set", "flag v, s, 3"}


def test_bank_conflicts_are_part_of_busy():
    apart, clashing = (
        profile_of(f"vadd.f16 UB_BASE + 65536, xs, xs[{at}], repeat=64\nhalt")
        for at in (8192 + 128, 8192)
    )
    assert "bank conflicts" not in stalls(apart, "v", "busy_stalls")
    assert stalls(clashing, "v", "busy_stalls")["bank conflicts"] == 64
    assert clashing.result.cycles - apart.result.cycles == 64


def test_the_path_crosses_to_the_core_that_is_late():
    profile = profile_of(
        """
        getspr n, block_idx
        bne n, 2, meet
        vdup.f16 xs, 0, repeat=250
meet:   cross_set_flag v, all, 3
        cross_wait_flag 3
        bnez n, done
        vabs.f16 xs, xs, repeat=100
done:   halt""",
        blocks=4,
    )
    assert_exact(profile)
    assert {8, 12} <= {
        line["line"] for line in profile.critical_path["lines"] if line["pipe"] == "v"
    }
    assert "cross-core flag 3" in stalls(profile, "s")


def test_a_macro_counts_for_the_line_that_calls_it():
    source = """.macro twice
        mul x5, x5, x5
        mul x5, x5, x5
.endm
.kernel k
        nop
        twice
        halt
.end"""
    lines = npu_emu.assemble(source).profile().lines
    assert [line["line"] for line in lines] == [6, 7, 8]
    assert (lines[1]["instructions"], lines[1]["busy_cycles"]) == (2, 2 * CHIP.scalar.mul)


def test_a_long_path_is_folded_without_losing_a_cycle():
    passes = 100_000
    profile = profile_of(f"""
        li n, {passes}
again:  vdup.f16 xs, 0, repeat=3
        set_flag v, s, 0
        wait_flag v, s, 0
        div p, n, 3
        sub n, n, 1
        bnez n, again
        halt""")
    assert_exact(profile)
    on_path = {
        (line["line"], line["pipe"]): line["cycles"] for line in profile.critical_path["lines"]
    }
    assert on_path[7, "v"] == passes * (CHIP.vector.setup + 3 + CHIP.vector.latency)
    assert on_path[10, "s"] == passes * CHIP.scalar.div


def test_a_matmul_has_its_bytes_and_operations():
    profile = npu_emu.load(PROGRAMS / "matmul.s").profile(timing_only=True)
    a = b = 512 * 512 * 2
    assert profile.bytes == {
        "gm_to_l1": 2 * a + 4 * b,
        "l1_to_l0a": 2 * a,
        "l1_to_l0b": 4 * b,
        "l0c_to_gm": 512 * 512 * 4,
        "hbm_read": a + b,
    }
    assert profile.roofline["cube_operations"] == 2 * 512**3
    assert profile.roofline["floors"]["cube"] == 512**3 / CHIP.cube.macs.f16 / CHIP.groups


@pytest.mark.parametrize(
    "body",
    [
        'trap "at once"',
        "nop",
        "wait_flag mte2, v, 0\nvdup.f16 xs, 0\nhalt",
        "wait_flag v, s, 0\nhalt",
        "cross_wait_flag 0\nhalt",
        "again: vdup.f16 xs, 0, repeat=200\nj again",
        "getspr n, block_idx\nagain: bnez n, again\nld.u8 n, 0 + n\nhalt",
    ],
)
def test_a_run_that_faults_is_profiled_up_to_there(body):
    profile = profile_of(body, max_cycles=5000, blocks=3)
    assert profile.result.status == "error"
    assert_adds_up(profile)
    assert "stopped at a " in profile.bottleneck
    assert profile.result.findings[-1].kind in profile.bottleneck
    assert profile.advice == []


def test_an_empty_kernel():
    profile = profile_of("halt")
    assert_exact(profile)
    assert profile.result.cycles == run_source(".kernel k\nhalt\n.end").cycles
    assert (profile.roofline["bound"], profile.advice) == (None, [])
