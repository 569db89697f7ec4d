"""Looking for NaN and inf in the debugger."""

import pytest
from debugging import debug_source

import npu_emu

SOURCE = """\
.kernel k
.blocks 2
.buffer xs, ub, f16[256]
.reg    r
        vdup.f16 xs, 10.0
.for i, 0, 6 * block_idx
        vmuls.f16 xs, xs, 10.0, count=3
.endfor
        vsub.f16 xs, xs, xs, count=2
        li.f32  r, -1.0
        fsqrt.f32 r, r
        halt
.end
"""


def test_it_stops_before_the_first_inf_is_made():
    debugger = debug_source(SOURCE.replace("-1.0", "1.0"))
    stop = debugger.goto_non_finite()
    assert (stop.line, stop.block, debugger.evaluate("i")) == (7, 1, 3)
    assert stop.messages[0].startswith("vmuls.f16 makes inf from finite values")
    assert debugger.evaluate("isinf(xs)") == 0
    debugger.step()
    assert [debugger.evaluate(f"isinf({each})") for each in ("xs", "xs[2]", "xs[3:]")] == [3, 1, 0]


def test_a_condition_counts_only_defined_elements():
    debugger = debug_source(SOURCE)
    debugger.break_at(10, "isnan(xs)")
    assert (debugger.resume().block, debugger.evaluate("isnan(xs)")) == (1, 2)


def test_in_the_scalar_unit():
    debugger = debug_source(SOURCE, blocks=1)
    assert debugger.goto_non_finite().line == 11
    assert debugger.evaluate("isnan(r)") == 0
    debugger.step()
    assert debugger.evaluate("isnan(r) && isinf(1 / 0.0)") == 1


def test_a_run_without_any_says_so():
    with pytest.raises(npu_emu.DebuggerError, match="no instruction"):
        debug_source(SOURCE.replace("-1.0", "1.0"), blocks=1).goto_non_finite()
