"""Breakpoints, watchpoints, stepping, findings, `who` and `why`, through the Python class."""

import random
import signal

import numpy as np
import pytest
from debugging import KERNELS, X, Y, debug_source, line_of, tiles

import npu_emu
from npu_emu import Debugger, DebuggerError
from npu_emu.debugger import navigator
from npu_emu.engine.machine import Machine
from support import PROGRAMS

VADD, STORE = line_of("tiles.s", "vadd"), line_of("tiles.s", "copy_ub_to_gm")


def test_it_opens_at_the_first_instruction():
    stop = tiles().stop
    assert (stop.reason, stop.line, stop.settled) == ("start", line_of("tiles.s", "ldarg"), True)


def test_a_stop_is_settled_and_its_line_is_not_dispatched():
    debugger = tiles()
    debugger.break_at(VADD, "left == 256")
    assert debugger.resume().line == VADD
    np.testing.assert_array_equal(debugger.evaluate("xs"), X[256:384])
    assert debugger.evaluate("z").count() == 256
    assert debugger.pipes["mte2"] == "idle"
    assert not debugger.tick(0).settled
    assert debugger.evaluate("xs").mask.all()
    assert debugger.pipes["mte2"].startswith("running copy_gm_to_ub")


def test_a_breakpoint_moves_on_to_code_and_counts_its_hits():
    debugger = tiles()
    point = debugger.break_at(f"tiles.s:{VADD + 1}")
    assert point.target.endswith(f":{VADD + 2}")
    lefts = []
    while debugger.resume().reason == "breakpoint":
        lefts.append(debugger.registers["left"])
    assert (lefts, point.hits) == ([512, 384, 256, 128], 4)
    assert debugger.run().reason == "breakpoint"
    point.enabled = False
    assert debugger.run().reason == "finished"


def test_a_breakpoint_set_on_a_waiting_instruction_does_not_stop_its_retry():
    debugger = tiles()
    debugger.goto(600)
    assert debugger.pipes["s"].startswith("waiting")
    debugger.break_at(debugger.stop.line)
    assert debugger.resume().reason == "finished"


def test_the_core_and_python_agree_on_conditions():
    rng = random.Random(1)
    operators = "+ - * / % & | ^ < <= > >= == != && || >> <<".split()  # noqa: SIM905

    def term(depth):
        if not depth:
            return rng.choice(["i", "i", "j", str(rng.randrange(-4, 5))])
        a, b = term(depth - 1), term(depth - 1)
        call = f"{rng.choice(['min', 'max', 'ceil_div', 'align_up'])}({a}, {b})"
        binary = f"({a} {rng.choice(operators)} {b})"
        return rng.choice([call, binary, binary, f"{rng.choice('-~!')}{a}", f"({a} ? {b} : j)"])

    debugger = debug_source(
        ".kernel k\n.reg i, j\nli i, -3\nloop: xor j, i, 2\nadd i, i, 1\nblt i, 4, loop\nhalt\n.end"
    )  # fmt: skip
    guarded = [f"i {order} {value}" for order in operators[8:14] for value in (-1, 2)]
    for condition in [*guarded, "i > 0 && j", *(f"{term(2)} & 1" for _ in range(50))]:
        expected = []
        point = debugger.break_at(5)
        debugger.restart()
        while debugger.resume().reason == "breakpoint":
            try:
                holds = debugger.evaluate(condition)
            except DebuggerError:
                holds = True
            expected += [debugger.registers["i"]] * bool(holds)
        debugger.delete(point)
        point, found = debugger.break_at(5, condition), []
        debugger.restart()
        while debugger.resume().reason == "breakpoint":
            found.append(debugger.registers["i"])
        debugger.delete(point)
        assert found == expected, condition


def test_conditions_take_no_trip_to_python_for_each_pass(monkeypatch):
    debugger = debug_source(".kernel k\n.reg i\nloop: add i, i, 1\nj loop\n.end")
    debugger.break_at("loop", "i == 300000")
    debugger.watch("i", "i == 200000")
    calls, run = [], Machine.run
    monkeypatch.setattr(Machine, "run", lambda *args: calls.append(1) or run(*args))
    assert debugger.resume().messages == ["Watchpoint 2: line 3 changed i from 199999 to 200000"]
    assert debugger.resume().reason == "breakpoint"
    assert debugger.registers["i"] == 300000
    assert len(calls) < 5000


def test_a_condition_may_read_memory():
    debugger = tiles()
    debugger.break_at(STORE, "left < 512 && xs[1] > 200.25")
    debugger.resume()
    assert debugger.evaluate("xs[1]") == 257.5


def test_a_watchpoint_stops_after_the_write_of_its_slice():
    debugger = tiles()
    debugger.watch("z[300:302]")
    stop = debugger.resume()
    assert stop.messages == [
        f"Watchpoint 1: line {STORE} writes z[300:302]",
        "  z[300] went from undefined to 300.5, and 1 more changed",
    ]
    assert (stop.line, debugger.registers["left"]) == (STORE + 1, 256)
    assert debugger.resume().reason == "finished"


def test_a_watched_column_ignores_the_bytes_between_and_sees_stores():
    source = (
        ".kernel k\n.buffer m, ub, s32[4, 8]\nst.s32 x0, m[1, 2]\nst.u8 x0, m[2, 3] + 1\nhalt\n.end"
    )
    debugger = debug_source(source)
    debugger.watch("m[:, 3]")
    assert debugger.resume().messages[0] == "Watchpoint 1: line 4 writes m[:, 3]"


def test_every_core_that_writes_a_watched_tensor_stops():
    debugger = Debugger(PROGRAMS / "add.s", {"n": 8 * 16384}, random=True)
    debugger.watch("z")
    assert sorted(debugger.resume().core for _ in range(8)) == list(range(8))
    assert debugger.resume().reason == "finished"


class TestCallsAndMacros:
    def line(self, text):
        return line_of("calls.s", text)

    def test_next_steps_over_both(self):
        debugger = Debugger(KERNELS / "calls.s")
        first = self.line("again:")
        assert [debugger.next().line for _ in range(5)][1:] == list(range(first, first + 4))
        assert debugger.stop.prints == ["value 14"]

    def test_step_goes_in_and_finish_comes_out_one_level_at_a_time(self):
        debugger = Debugger(KERNELS / "calls.s")
        assert debugger.step(3).line == self.line("twice   r")
        assert debugger.registers["spare"] == 3
        assert debugger.step().line == self.line("nop")
        assert debugger.finish().line == self.line("mul")
        assert debugger.finish().line == self.line("call    outer")
        with pytest.raises(DebuggerError, match="only inside its macro"):
            debugger.evaluate("spare")
        debugger.until("inner")
        assert debugger.finish().line == self.line("mv      ra")
        assert debugger.finish().line == self.line("print")
        with pytest.raises(DebuggerError, match="no call or macro"):
            debugger.finish()

    def test_next_stops_at_a_breakpoint_inside_only_if_it_holds(self):
        debugger = Debugger(KERNELS / "calls.s")
        debugger.break_at("inner", "value * 1.0 > 50")
        assert [debugger.next().reason for _ in range(9)] == ["step"] * 8 + ["breakpoint"]

    def test_a_line_of_a_macro_stops_every_expansion(self):
        debugger = Debugger(KERNELS / "calls.s")
        point = debugger.break_at(self.line("nop"))
        while debugger.resume().reason == "breakpoint":
            pass
        assert point.hits == 6


class TestFindings:
    def test_a_finding_stops_at_its_instruction_and_a_race_leads_to_either_access(self):
        debugger = tiles(RACY=1)
        stop = debugger.resume()
        assert (stop.reason, stop.line, debugger.registers["left"]) == ("finding", STORE, 512)
        race = next(f for f in debugger.findings if f.line == STORE and "vadd" in f.message)
        assert debugger.goto(debugger.sites(race)[1]).line == VADD
        assert debugger.goto(race).line == STORE

    def test_a_fault_stops_on_its_pass_of_the_loop(self):
        debugger = Debugger(KERNELS / "tiles.s", {"n": 300}, random=True)
        stop = debugger.step(1000)
        assert [finding.kind for finding in stop.findings] == ["out-of-bounds"]
        assert (stop.line, debugger.registers["left"]) == (line_of("tiles.s", "tile:"), 44)
        assert debugger.evaluate("z").count() == 256
        assert debugger.resume().reason == debugger.resume().reason == "faulted"
        assert debugger.reverse_step().line == line_of("tiles.s", "bgt")

    def test_a_scalar_fault_and_an_undefined_load_stop_on_their_passes(self):
        debugger = debug_source(""".kernel k
            .buffer b, ub, s32[8]
            .reg i, q
                li i, 6
            fill: st.s32 i, b[i]
                sub i, i, 1
                bgt i, 2, fill
                li i, 6
            loop: ld.s32 q, b[i]
                div q, i, i
                sub i, i, 1
                j loop
            .end""")
        for kind, line, i in (("undefined-data", 9, 2), ("bad-operand", 10, 0)):
            stop = debugger.resume()
            assert (stop.findings[0].kind, stop.line, debugger.registers["i"]) == (kind, line, i)

    def test_a_fault_in_the_data_is_a_wall_for_the_timing_replay_too(self, monkeypatch):
        monkeypatch.setattr(navigator, "LONG_RUN", -1)
        monkeypatch.setattr(navigator, "TIMING_TRIAL", 1e18)
        debugger = debug_source(""".kernel k
            .buffer b, ub, s32[3, 64]
                vdup.s32 b[1], 0
                vdup.s32 b[2], 1 << 24
                vgather.s32 b[0], b[1], b[2]
            spin: add x5, x5, 1
                blt x5, 9999, spin
                halt
            .end""")
        stop = debugger.resume()
        assert (stop.findings[0].kind, stop.line) == ("out-of-bounds", 5)
        assert debugger.evaluate("b[2, 0]") == 1 << 24
        assert debugger.step(9999).reason == debugger.goto(9999).reason == "faulted"

    def test_an_endless_loop_ends_where_it_spins(self):
        debugger = debug_source(".kernel k\nl: add x5, x5, 1\nj l\n.end", max_cycles=5000, blocks=2)
        stop = debugger.resume()
        assert (stop.reason, stop.findings[0].kind, stop.cycle) == ("faulted", "timeout", 5000)
        count = debugger.registers["x5"]
        debugger.reverse_step(20)
        assert debugger.registers["x5"] == count - 10

    def test_why_names_the_core_that_never_signals(self):
        source = (
            "getspr x5, block_idx\nbeq x5, 2, end\ncross_set_flag mte3, all, 0\ncross_wait_flag 0"
        )
        debugger = debug_source(f".kernel k\n{source}\nend: halt\n.end", blocks=4)
        assert debugger.resume().reason == "faulted"
        assert debugger.why("s") == [
            "s is waiting at line 5 for cross-core flag 0",
            "  core 2 is running no block",
        ]

    def test_running_off_the_end_of_a_macro_can_be_looked_into(self):
        debugger = debug_source(".macro m\nnop\nnop\n.endm\n.kernel k\nm\n.end")
        assert debugger.resume().findings[0].kind == "bad-instruction"
        assert debugger.finish().reason == "faulted"

    def test_one_at_the_first_instruction_stops_too(self):
        stop = debug_source(".kernel k\nset_flag v, m, 0\nnop\nhalt\n.end").resume()
        assert (stop.findings[0].kind, stop.line) == ("flag-left-set", 2)

    def test_one_that_is_found_late_is_gone_back_to_once(self, monkeypatch):
        monkeypatch.setattr(navigator, "LOOK_AHEAD_CORE_CYCLES", 10)
        source = ".kernel k\nnop\nset_flag v, m, 0\nl: add x5, x5, 1\nblt x5, 9999, l\nhalt\n.end"
        debugger = debug_source(source)
        debugger.step(10)
        assert debugger.resume().line == 3
        assert debugger.resume().reason == "finished"

    def test_one_that_recurs_stops_only_at_its_first_time(self, monkeypatch):
        monkeypatch.setattr(navigator, "LOOK_AHEAD_CORE_CYCLES", 100)
        debugger = debug_source(""".kernel k
            .buffer b, ub, s32[8]
            loop: ld.s32 x6, b
                add x5, x5, 1
                blt x5, 500, loop
                halt
            .end""")
        assert [debugger.resume().reason for _ in range(2)] == ["finding", "finished"]
        assert debugger.findings[0].count == 500

    def test_settling_reports_nothing(self):
        source = ".kernel k\nwait_flag v, m, 0\nnop\nset_flag v, m, 0\nhalt\n.end"
        debugger = debug_source(source)
        assert not debugger.step().findings
        assert (
            debugger.pipes["m"]
            == "waiting at line 2 for flag v -> m 0, not yet dispatched (line 4)"
        )
        assert debugger.resume().reason == "finished"
        assert not debugger.findings

    def test_why_follows_a_deadlock_round(self):
        source = "wait_flag v, m, 0\nset_flag m, v, 1\nwait_flag m, v, 1\nset_flag v, m, 0\nhalt"
        debugger = debug_source(f".kernel k\n{source}\n.end")
        assert debugger.resume().findings[0].kind == "deadlock"
        assert debugger.why("PIPE_M") == [
            "m is waiting at line 2 for flag v -> m 0, not yet dispatched (line 5)",
            "v is waiting at line 4 for flag m -> v 1, from line 3",
            "m and v wait for each other: this is a deadlock",
        ]


class TestWho:
    def test_it_names_the_last_writer_and_goes_there(self):
        debugger = tiles()
        assert debugger.who("z[300]") is None
        site = debugger.who("z[300]", at_end=True)
        assert (site.line, site.instruction) == (STORE, "copy_ub_to_gm pz, xs, 256")
        debugger.goto(site)
        assert debugger.registers["left"] == 256
        assert debugger.who("xs[44]").line == VADD
        debugger.goto(debugger.who("xs[44]"))
        assert debugger.who("xs[44]").line == line_of("tiles.s", "tile:")
        assert debugger.evaluate("xs[44] + ys[44]") == X[300] + Y[300]

    def test_in_flight_only_finished_writes_count(self):
        debugger = tiles()
        debugger.until(VADD)
        assert debugger.who("xs[0]")
        debugger.tick(0)
        assert debugger.who("xs[0]") is None

    def test_it_finds_the_core_and_block(self):
        program = npu_emu.load(PROGRAMS / "add.s", {"TILE": 16})
        debugger = Debugger(program, {"n": 16 * 50}, random=True, blocks=50)
        debugger.resume()
        site = debugger.who("z[16 * 45 + 3]")
        assert (site.block, debugger.goto(site).block, debugger.registers["start"]) == (45, 45, 720)
        assert debugger.who("xs[1, 0]") is None


def test_ctrl_c_leaves_it_where_it_had_got_to(monkeypatch):
    debugger = debug_source(".kernel k\n.reg i\nloop: add i, i, 1\nj loop\n.end")
    calls, run = [], Machine.run

    def run_and_interrupt(*args):
        calls.append(1)
        if len(calls) == 6:
            signal.raise_signal(signal.SIGINT)
        return run(*args)

    monkeypatch.setattr(Machine, "run", run_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        debugger.resume()
    count = debugger.registers["i"]
    assert (debugger.stop.reason, count > 0) == ("interrupt", True)
    debugger.reverse_step(2)
    assert debugger.registers["i"] == count - 1


def test_a_binary_may_put_an_instruction_on_the_line_of_the_call_before_it():
    program = npu_emu.assemble(".macro m\nnop\n.endm\n.kernel k\nm\nhalt\n.end")
    locations = program._binary.kernels[0].locations
    locations[1] = locations[0].caller
    debugger = npu_emu.Debugger(program)
    debugger.break_at("5")
    assert debugger.step().line == 5
