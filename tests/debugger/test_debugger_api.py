"""The debugger's expressions, and the parts of its API that front ends rely on."""

import threading
import time

import numpy as np
import pytest
from debugging import KERNELS, X, debug_source, line_of, tiles

import npu_emu
from npu_emu import DebuggerError
from npu_emu.debugger import replay
from support import PROGRAMS

DECLARATIONS = """.equ TILE, 48
.kernel k
.dim    n, 7
.in     x, f32[n, 3]
.blocks 1
.buffer xs, ub, f16[10]
.buffer ys, ub, f16[2, 128]
.buffer a, l0a, f16[2, 20, 40]
.reg    value, row
        li      row, 1
"""
CONSTANTS = """
sizeof(xs); sizeof(ys[0]); sizeof(ys[row]); sizeof(ys[1, 2]); sizeof(a); sizeof(a[1]); sizeof(f16);
SIZEOF(s32[TILE, 2]); EVENT_ID1; event_id7; UB_BASE; L0C_BASE + 4; ys + 2; ys[1] - ys; a[1] + 0;
-7 / 2; -7 % 2; 1 << 63; ceil_div(TILE, 5); align_up(-TILE, 32); f16 == f16; "a" != "b";
0 && missing; TILE > 3 ? 5 : 1 / 0; 1.5 < inf; 0x7fffffffffffffff + 1
"""
AT_LAUNCH = "CORES; BLOCKS; sizeof(x); sizeof(x[0]); min(CORES, ceil_div(n, 2)); sizeof(f16[n])"


@pytest.mark.parametrize("chip", ["davinci", "910b"])
def test_an_expression_has_the_value_that_the_assembler_gives_it(chip):
    cases = [("li", text.strip()) for text in CONSTANTS.split(";")]
    cases += [("ldarg", text.strip()) for text in AT_LAUNCH.split(";")]
    lines = [f'{load} value, {text}\nprint "{{}}", value\n' for load, text in cases]
    source = DECLARATIONS + "".join(lines) + "halt\n.end"
    debugger = debug_source(source, random=True, chip=chip)
    in_kernel = dict(zip((text for _, text in cases), debugger.result().prints, strict=True))
    debugger.step()
    assert {text: str(debugger.evaluate(text)) for text in in_kernel} == in_kernel
    assert (in_kernel["sizeof(xs)"], in_kernel["sizeof(ys[0])"]) == ("20", "256")


@pytest.mark.parametrize("text", ["a b", "a, b", "a = 1", "xs[", '"s"', "f16", "-" * 500 + "1"])
def test_a_bad_expression_is_a_debugger_error(text):
    with pytest.raises(DebuggerError):
        tiles().evaluate(text)


def test_memory_is_read_as_bytes_up_to_its_end():
    debugger = tiles()
    assert debugger.read_memory(debugger.evaluate("x + 1020"), 64).tobytes() == X[-2:].tobytes()
    assert debugger.read_memory(debugger.evaluate("xs + 0"), 4).mask.tolist() == [True] * 4
    assert debugger.read_memory(0, 4).size == 0


def test_frames_name_macros_and_subroutines():
    debugger = npu_emu.Debugger(KERNELS / "calls.s")
    debugger.break_at(line_of("calls.s", "nop"))
    for _ in range(4):
        debugger.resume()
    frames = [(frame.name, frame.is_macro) for frame in debugger.frames]
    assert frames == [("twice", True), ("inner", False), ("outer", False), ("calls", False)]


def test_reverse_next_retraces_next_over_macros():
    debugger = npu_emu.Debugger(KERNELS / "calls.s")
    trail = [debugger.stop, debugger.next(), debugger.next()]
    assert debugger.next().line == line_of("calls.s", "call    outer")
    back = [debugger.reverse_next() for _ in trail]
    assert [(s.line, s.cycle) for s in back] == [(s.line, s.cycle) for s in trail[::-1]]


def test_next_moves_by_the_lines_of_a_frame():
    debugger = npu_emu.Debugger(KERNELS / "calls.s")
    debugger.until("again")
    assert debugger.next(frame=debugger.frames[0]).line == line_of("calls.s", "twice   r")
    assert debugger.next(frame=debugger.frames[-1]).line == line_of("calls.s", "call    outer")


def test_a_breakpoint_can_name_an_instruction():
    debugger = tiles()
    debugger.break_at(f"*{debugger.evaluate('tile')}")
    assert debugger.resume().line == line_of("tiles.s", "tile:")
    with pytest.raises(DebuggerError, match="no instruction starts"):
        debugger.break_at("*9999")


def test_another_thread_interrupts_an_endless_run():
    debugger = debug_source(".kernel k\nspin: add x5, x5, 1\nj spin\n.end")
    assert not debugger.interrupt()
    ends = []

    def run():
        with pytest.raises(KeyboardInterrupt):
            debugger.resume()
        ends.append(debugger.stop.cycle)

    worker = threading.Thread(target=run)
    worker.start()
    while not debugger.interrupt():
        time.sleep(0.001)
    worker.join()
    assert debugger.step(2).cycle > ends[0]


def test_a_closed_debugger_says_so():
    with tiles() as debugger:
        debugger.step()
    with pytest.raises(DebuggerError, match="closed"):
        debugger.step()
    assert not debugger.interrupt()


def test_many_findings_need_few_replays(monkeypatch):
    sought, find_site = [], replay.Replay.find_site
    monkeypatch.setattr(
        replay.Replay, "find_site", lambda self, site: sought.append(site) or find_site(self, site)
    )
    copy = "vdup.f16 xs[{0}], 1.0, count=16\ncopy_ub_to_gm x5 + {0} * 32, xs[{0}], 32\n"
    body = "".join(copy.format(row) for row in range(200))
    head = ".kernel k\n.out z, f16[200, 16]\n.buffer xs, ub, f16[200, 16]\nldarg x5, z\n"
    debugger = debug_source(f"{head}{body}halt\n.end", allow=["undefined-data"])
    assert [debugger.resume().line for _ in range(3)] == [6, 8, 10]
    assert debugger.reverse_continue().line == 8
    assert len(sought) < 20


def test_checkpoints_do_not_depend_on_the_host():
    def checkpoints(threads):
        dims = {"M": 512, "N": 512, "K": 512}
        debugger = npu_emu.Debugger(PROGRAMS / "matmul.s", dims, random=True, threads=threads)
        debugger.resume()
        debugger.goto(debugger.stop.cycle // 2)
        assert np.ma.count(debugger.evaluate("a")) == 512 * 512
        return [checkpoint.moment for checkpoint in debugger._cursor.navigator.full._checkpoints]

    assert checkpoints(1) == checkpoints(2) != []
