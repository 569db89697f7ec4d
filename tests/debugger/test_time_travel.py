"""However the debugger gets to a moment, the state there is the same, and so is the end."""

import random
import weakref

import numpy as np
import pytest
from debugging import KERNELS

import npu_emu
from npu_emu.debugger import navigator, replay
from npu_emu.engine.search import END
from support import PROGRAMS

MATMUL = {"M": 200, "N": 300, "K": 160}
RUNS = {
    "tiles": (KERNELS / "tiles.s", {}, {}, {}),
    "racy": (KERNELS / "tiles.s", {"RACY": 1}, {}, {}),
    "calls": (KERNELS / "calls.s", {}, {}, {"blocks": 3}),
    "steered": (KERNELS / "steered.s", {}, {}, {}),
    "add": (PROGRAMS / "add.s", {"TILE": 256}, {"n": 20000}, {"blocks": 3}),
    "shuffled": (PROGRAMS / "add.s", {"TILE": 256}, {"n": 20000}, {"blocks": 35, "shuffle": 5}),
    "mixed": (PROGRAMS / "matmul_gelu.s", {}, MATMUL, {"chip": "910b"}),
    "matmul": (PROGRAMS / "matmul.s", {"TILE_M": 64, "TILE_N": 64}, MATMUL, {"chip": "910b"}),
}


@pytest.fixture(params=["as shipped", "timing replay", "dense checkpoints", "no history"])
def history_mb(request, monkeypatch):
    """Small runs take the paths that otherwise only long ones do."""
    if request.param == "timing replay":
        monkeypatch.setattr(navigator, "LONG_RUN", -1)
        monkeypatch.setattr(navigator, "TIMING_TRIAL", 1e18)
    if request.param in ("timing replay", "dense checkpoints"):
        monkeypatch.setattr(navigator, "LOOK_AHEAD_CORE_CYCLES", 3000)
        monkeypatch.setattr(replay, "EFFORT_PER_SAVED_BYTE", 0)
        monkeypatch.setattr(replay, "SHORTEST_SLICE", 20_000)
        monkeypatch.setattr(replay, "MOST_CHECKPOINTS", 6)
    return 0 if request.param == "no history" else 512


def opener(name):
    path, defines, arguments, options = RUNS[name]
    program = npu_emu.load(path, defines)
    try:
        result = program.run(arguments, random=True, **options)
    except npu_emu.KernelError as error:
        result = error.result
    return result, lambda **more: npu_emu.Debugger(
        program, arguments, random=True, **options, **more
    )


def state(debugger):
    snapshot, stop = debugger.snapshot, debugger.stop
    memory = {}
    for name in [
        *(buffer.name for buffer in snapshot.launch.kernel.buffers),
        *snapshot.launch.shapes,
    ]:
        if snapshot.extent((whole := snapshot.expressions.array(name)).address):
            memory[name] = [array.tobytes() for array in snapshot.read(whole)]
    cores = [(core.pc, core.instructions, list(core.registers)) for core in snapshot.all_cores()]
    place = (stop.line, stop.core, stop.block, stop.cycle, stop.settled, snapshot.printed)
    return place, debugger.registers, debugger.pipes, snapshot.queues, cores, memory


def straight_to(fresh, wanderer):
    """Takes a new debugger to the same moment in one forward motion."""
    snapshot = wanderer.snapshot
    moment = snapshot.moment
    if moment.core < 0:
        fresh.goto(moment.cycle)
    elif moment != fresh.snapshot.moment:
        fresh.select_core(moment.core)
        if not moment.instructions:
            fresh.reverse_step()
        while left := moment.instructions - fresh.snapshot.state.instructions:
            fresh.step(left)
    fresh.select_core(snapshot.core)
    return fresh


def wander(debugger, rng, cycles):
    motion = rng.choice(
        [
            lambda: debugger.step(rng.choice([1, 1, 7, 60])),
            lambda: debugger.next(rng.choice([1, 5])),
            lambda: debugger.reverse_step(rng.choice([1, 1, 9, 50])),
            lambda: debugger.tick(rng.choice([0, 1, -1, 200, -300])),
            lambda: debugger.goto(rng.randrange(cycles + 20)),
            lambda: debugger.select_core(rng.randrange(debugger.snapshot.launch.cores)),
            debugger.resume,
            debugger.reverse_continue,
        ]
    )
    motion()


@pytest.mark.parametrize("name", RUNS)
def test_any_route_gives_the_same_state_and_the_same_end(name, history_mb):
    expected, open_debugger = opener(name)
    rng, debugger = random.Random(f"{name} {history_mb}"), open_debugger(history_mb=history_mb)
    kernel = debugger.snapshot.index.kernel
    lines = sorted({location.outermost.line for location in kernel.locations.values()})
    debugger.break_at(rng.choice(list(kernel.labels) or lines), "core_id < 2")
    for _ in range(5):
        for _ in range(4):
            wander(debugger, rng, expected.cycles)
        assert state(debugger) == state(straight_to(open_debugger(), debugger))
    result = debugger.result()
    assert result.to_json() == expected.to_json()
    for output, array in expected.outputs.items():
        assert result.outputs[output].tobytes() == array.tobytes()


@pytest.mark.parametrize("name", ["calls", "add", "steered"])
def test_stepping_back_retraces_the_steps(name, history_mb):
    debugger = opener(name)[1](history_mb=history_mb)
    debugger.select_core(1)
    trail = [(debugger.step().cycle, debugger.registers) for _ in range(25)]
    assert [(debugger.reverse_step().cycle, debugger.registers) for _ in range(24)] == trail[-2::-1]


@pytest.mark.parametrize("watched", ["slot", "z[256:1500:3]", "xs[1, 7]"])
def test_reverse_continue_meets_the_stops_of_continue(watched, history_mb):
    path, defines, _, options = RUNS["add"]
    program = npu_emu.load(path, defines)
    debugger = npu_emu.Debugger(program, {"n": 4000}, random=True, history_mb=history_mb, **options)
    debugger.watch(watched)
    line = path.read_text().partition("mv      size")[0].count("\n") + 1
    debugger.break_at(line, "start / TILE % 4 == 1")
    stops = []
    while debugger.resume().reason != "finished":
        stops.append(debugger.stop)
    assert {stop.reason for stop in stops} == {"breakpoint", "watchpoint"}
    assert [debugger.reverse_continue() for _ in stops] == stops[::-1]
    assert debugger.reverse_continue().reason == "start"


def test_the_timing_replay_is_given_up_when_data_steers(monkeypatch):
    monkeypatch.setattr(navigator, "LONG_RUN", -1)
    monkeypatch.setattr(navigator, "TIMING_TRIAL", 1e18)
    for name, is_kept in (("add", True), ("steered", False)):
        debugger = opener(name)[1]()
        debugger.resume()
        assert bool(debugger._cursor.navigator.timing) == is_kept


def test_history_stays_inside_its_budget(monkeypatch):
    monkeypatch.setattr(replay, "EFFORT_PER_SAVED_BYTE", 0)
    monkeypatch.setattr(replay, "SHORTEST_SLICE", 20_000)
    program, sizes = npu_emu.load(PROGRAMS / "add.s", {"TILE": 1024}), {}
    for budget in (1, 512):
        debugger = npu_emu.Debugger(program, random=True, blocks=1, history_mb=budget)
        debugger.goto(END.cycle)
        sizes[budget] = debugger.history_bytes
        debugger.goto(2000)
        assert 0 < debugger.evaluate("z").count() < 1 << 16
    assert sizes[1] <= 1 << 20 < sizes[512]


def test_its_memory_is_freed_without_the_garbage_collector():
    debugger = opener("tiles")[1]()
    debugger.resume()
    machine = weakref.ref(debugger._cursor.navigator.full.machine)
    del debugger
    assert machine() is None


def test_a_result_is_not_changed_by_going_back():
    expected, open_debugger = opener("tiles")
    debugger = open_debugger()
    result = debugger.result()
    debugger.goto(500)
    assert debugger.evaluate("z").mask.all()
    np.testing.assert_array_equal(result.outputs["z"], expected.outputs["z"])
