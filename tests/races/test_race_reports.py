"""Each file in cases/ holds kernels whose findings are marked in comments.

A `; options:` line in a kernel gives the options of its run. Unless it has a `; no edits` line, the
edits of its findings must cure it.
"""

import ast
import re
from pathlib import Path

import pytest
from verdicts import edited

from support import assert_findings_as_marked, run_source

HEAD = """\
.macro handoff src, dst, id=0
        set_flag  src, dst, id
        wait_flag src, dst, id
.endm
.kernel case
.in     x, f32[4096]
.workspace w, f32[4096]
.buffer xs, ub, f32[2, 64]
.buffer ys, ub, f32[2, 64]
.buffer tile, l1, f16[4096]
.buffer a0, l0a, f16[64, 16]
.buffer b0, l0b, f16[16, 64]
.buffer c0, l0c, f32[64, 64]
.reg    px, pw, i, j, slot, t
        ldarg   px, x
        ldarg   pw, w
"""


def _cases():
    for path in sorted(Path(__file__).with_name("cases").glob("*.s")):
        _, *parts = re.split(r"(?m)^; case: (.*)\n", path.read_text(encoding="utf-8"))
        for name, body in zip(parts[::2], parts[1::2], strict=True):
            yield pytest.param(body, id=f"{path.stem}: {name}")


def kernel(body):
    return f"{HEAD}{body}\n        halt\n.end\n"


def run(source, **options):
    allow = ("undefined-data", *options.pop("allow", ()))
    return run_source(source, random=True, allow=allow, **options).findings


@pytest.mark.parametrize("body", list(_cases()))
def test_findings_are_as_marked_and_their_edits_cure_them(body):
    written = re.search(r"(?m)^; options: (.*)", body)
    source, options = kernel(body), ast.literal_eval(written[1]) if written else {}
    findings = run(source, **options)
    assert_findings_as_marked(source, findings)
    assert all(finding.fix for finding in findings)
    if "; no edits" in body:
        assert not any(finding.edits for finding in findings)
    elif findings:
        assert run(edited(source, findings), **options) == []


NO_FLAGS = kernel("""\
again:
        copy_gm_to_ub xs, px, 256
        copy_gm_to_ub ys, px, 256
        vadd.f32 xs, xs, ys
        copy_ub_to_gm pw, xs, 256
        add     pw, pw, 256
        add     i, i, 1
        blt     i, 5, again""")


def test_each_findings_edits_also_work_alone():
    findings = run(NO_FLAGS)
    assert len(findings) == 4
    for finding in findings:
        left = run(edited(NO_FLAGS, [finding]))
        assert {each.kind for each in left} == {"race"} and len(left) < len(findings)


def test_races_with_one_cause_point_to_the_fix_that_cures_all():
    source = NO_FLAGS.replace("vadd", "handoff mte2, v\nvadd")
    source = source.replace("copy_ub_to_gm", "handoff v, mte3\ncopy_ub_to_gm")
    findings = run(source)
    (root,) = (finding for finding in findings if "should cure this one too" not in finding.fix)
    assert len(findings) == 4 and "mte3, mte2" in root.fix
    assert run(edited(source, [root])) == []


def test_the_race_whose_fix_cures_the_rest_comes_first():
    source = kernel("""\
        copy_gm_to_ub xs, px, 256
        handoff mte2, v
        vabs.f32 xs, xs
        vrelu.f32 xs, xs
        copy_ub_to_gm pw, xs, 256""")
    first, *others = run(source)
    assert len(others) == 2 and run(edited(source, [first])) == []


def test_a_report_gives_both_passes_the_elements_and_a_count():
    source = kernel("""\
again:  copy_gm_to_ub xs[1], px, 64
        handoff mte2, v
        vabs.f32 ys, xs[1, 8], count=16
        add     i, i, 1
        blt     i, 2, again""")
    (finding,) = run(source)
    assert finding.message == (
        "copy_gm_to_ub (pass 2) writes xs[1, 8:16] on mte2"
        " while vabs (pass 1) may still be reading it on v"
    )
    assert (finding.line, finding.related[0].line, finding.count) == (17, 19, 1)
    assert finding.related[0].message == "the other access is this read (pass 1)"


@pytest.mark.parametrize("slots", [1, 2])
def test_a_pipe_that_runs_ahead_is_reported_at_its_first_pass(slots):
    source = kernel(f"""\
again:  copy_gm_to_ub xs[slot], px, 256
        vabs.f32 ys, xs[slot]
        xor     slot, slot, {slots - 1}
        add     i, i, 1
        blt     i, 12, again""")
    (finding,) = run(source)
    assert re.findall(r"\(pass (\d+)\)", finding.message) == ["1", "1"]


@pytest.mark.parametrize(
    "effect",
    [
        "ld.s32 t, xs\n add t, t, pw\n ld.s32 t, t",  # xs still holds -1
        "vgather.u32 ys[1], ys[0], xs",
        "vabs.f32 ys, xs\n trap",
    ],
)
@pytest.mark.parametrize("queued", ["", "copy_gm_to_l1 tile, px, 32\n handoff mte2, mte3\n" * 3])
def test_a_fault_does_not_hide_the_race_that_caused_it(effect, queued):
    source = kernel(f"{queued}copy_gm_to_ub xs, px, 256\n{effect}")
    race, fault = run(source)
    assert race.kind == "race" and race.edits and "copy_gm_to_ub" in race.message
    assert fault.kind in ("out-of-bounds", "misaligned", "trap")


@pytest.mark.parametrize(("unit_flag", "kinds"), [(3, ["trap"]), (0, ["race", "trap"])])
def test_unit_flags_order_what_a_fault_leaves_queued(unit_flag, kinds):
    step = f"""\
        mmad.f16 c0, a0, b0, 16, 16, 16, unit_flag=3
        copy_l0c_to_gm.f32.f32 pw, c0, 16, 16, unit_flag={unit_flag}
"""
    source = kernel(f"fill_l1.f16 tile, 0, 8192\nhandoff mte2, m\n{step * 2}trap")
    assert sorted({finding.kind for finding in run(source)}) == kinds


def test_a_fault_does_not_hide_a_race_with_another_core():
    source = kernel("copy_ub_to_gm pw, xs, 64\ngetspr i, block_idx\nbeqz i, done\ntrap\ndone:")
    assert [finding.kind for finding in run(source, blocks=2)] == ["race", "trap"]


def test_what_a_fault_leaves_queued_is_still_ordered_by_its_flags():
    source = kernel("""\
        copy_gm_to_ub xs, px, 256
        handoff mte2, v
        vabs.f32 ys, xs
        handoff v, mte3
        copy_ub_to_gm pw, ys, 256
        handoff mte3, mte2
        copy_gm_to_ub ys, pw, 256
        wait_flag m, v, 0
        vdup.f32 ys, 0
        trap""")
    result = run_source(source, random=True)
    assert [finding.kind for finding in result.findings] == ["trap"]
    assert all(pipe["busy_cycles"] <= result.cycles for pipe in result.pipes.values())


def test_allow_drops_one_kind_and_keeps_the_other():
    source = kernel("vdup.f32 xs, 0\nvdup.f32 xs, 1\ncopy_ub_to_gm pw, ys, 32\nvdup.f32 ys, 0")
    source = re.sub(r"(?m)^\.buffer .*, l[01].*$", "", source)
    for allowed, kept in (("race", "missing-barrier"), ("missing-barrier", "race")):
        assert [each.kind for each in run(source, chip="910b", allow=[allowed])] == [kept]


def test_a_library_macro_is_never_edited(tmp_path):
    (tmp_path / "lib.inc").write_text(
        ".macro both\ncopy_gm_to_ub xs, px, 32\nvabs.f32 ys, xs\n.endm"
    )
    (finding,) = run(kernel(f'.include "{tmp_path / "lib.inc"}"\nboth'))
    assert finding.edits == [] and "set_flag mte2, v, 0" in finding.fix
