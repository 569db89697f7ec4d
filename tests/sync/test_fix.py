"""`npu-emu fix`, and the edits of findings that share its planner."""

import json
import sys
from pathlib import Path

import pytest
from shipped import deletions, source_of

import npu_emu
from npu_emu.programs import EXAMPLES
from support import cli, run_source

sys.path.append(str(Path(__file__).parent.with_name("races")))

from verdicts import edited

WAIT = "        wait_flag mte3, mte2, slot\n"
RIGHT = f"""\
.include "sync.inc"
.kernel k
.dim    n, 6
.in     x, f32[n, 64]
.out    z, f32[n, 64]
.buffer xs, ub, f32[2, 64]
.reg    slot
        prime_flags mte3, mte2
.for i, 0, n
{WAIT}\
        copy_gm_to_ub xs[slot], x[i], 256       ; 读入
        handoff mte2, mte3, slot
        copy_ub_to_gm z[i], xs[slot], 256
        set_flag  mte3, mte2, slot
        next_slot slot
.endfor
        drain_flags mte3, mte2
        halt
.end
"""
LOST_WAIT = RIGHT.replace(WAIT, "")


def fix(text, arguments=None, **options):
    return npu_emu.fix("test.s", arguments, text=text, random=True, **{"chip": "910b"} | options)


def changes(result):
    lines = result.diff.splitlines()[2:]
    return [f"{line[0]}{' '.join(line[1:].split())}" for line in lines if line[0] in "+-"]


def body(text):
    head = ".kernel k\n.in x, f32[64, 64]\n.buffer xs, ub, f32[8, 64]\n.buffer ys, ub, f32[8, 64]"
    return f"{head}\n.reg i, j\n{text}\nhalt\n.end\n"


@pytest.mark.parametrize("n", [1, 6])
def test_a_lost_wait_comes_back_whatever_size_shows_it(n):
    assert fix(LOST_WAIT, {"n": n}).text == RIGHT


def test_the_findings_of_a_lost_wait_have_that_one_edit():
    assert edited(LOST_WAIT, run_source(LOST_WAIT, random=True, chip="910b").findings) == RIGHT


def test_a_barrier_that_a_flag_makes_needless_gets_no_edit():
    source = body(""".for step, 0, 8
    .for page, 0, 8
        copy_gm_to_ub xs[page], x[step * 8 + page], 256
    .endfor
        set_flag mte2, v, 0
        wait_flag mte2, v, 0
        vabs.f32 ys, xs, count=512
        pipe_barrier v
    .endfor""")
    findings = run_source(source, random=True, chip="910b").findings
    assert {each.kind: bool(each.edits) for each in findings} == {
        "race": True,
        "missing-barrier": False,
    }
    assert run_source(edited(source, findings), random=True, chip="910b").findings == []


def test_both_priming_sets_come_back():
    result = fix(RIGHT.replace("        prime_flags mte3, mte2\n", ""))
    assert result.is_clean and sorted(changes(result)) == [
        "+set_flag mte3, mte2, 0",
        "+set_flag mte3, mte2, 1",
    ]


def test_a_race_that_only_other_sizes_show_is_mended():
    source = RIGHT.replace(WAIT, "").replace("set_flag  mte3", "; ").replace("prime_", "; ")
    source = source.replace("drain_", "; ")
    assert run_source(source, {"n": 2}, random=True).findings == []
    mended = fix(source, {"n": 2}).text
    assert run_source(mended, {"n": 9}, random=True, chip="910b").findings == []


def test_a_set_too_many_goes():
    source = body(
        "copy_gm_to_ub xs, x, 32\n" + "set_flag mte2, v, 0\n" * 3 + "wait_flag mte2, v, 0"
    )
    result = fix(source, chip="davinci")
    assert result.is_clean and len(changes(result)) == 2


def test_a_set_that_is_too_early_moves():
    source = body("""set_flag mte2, v, 3
        copy_gm_to_ub xs, x, 256
        wait_flag mte2, v, 3
        vabs.f32 ys, xs""")
    assert changes(fix(source)) == ["-set_flag mte2, v, 3", "+set_flag mte2, v, 3"]


def test_a_line_is_broken_after_its_label_if_need_be():
    source = body("""vdup.f32 xs, 0
again:  vadds.f32 xs, xs, 1
        add i, i, 1
        blt i, 3, again""")
    assert "again:\n        pipe_barrier v\n        vadds" in fix(source).text


@pytest.mark.parametrize(
    "layout",
    [
        "copy_gm_to_ub xs, x,\u200b\n256\nbeqz i, last\nlast: vabs.f32 ys, xs",
        "copy_gm_to_ub xs, x, 256\nj last\n\u200blast:\u200b\nvabs.f32 ys, xs",
        ".macro set_flag a\nnop\n.endm\ncopy_gm_to_ub xs, x, 256\nvabs.f32 ys, xs",
    ],
    ids=["a zero-width space after a comma", "one before a label", "a macro named set_flag"],
)
def test_edits_fit_any_source_that_assembles(layout):
    source = body(layout)
    findings = run_source(source, random=True).findings
    assert findings and run_source(edited(source, findings), random=True).findings == []


@pytest.mark.parametrize("taken", [0, 27])
def test_a_small_mmads_barrier_spares_large_ones_even_with_no_register_free(taken):
    names = "".join(f"li x{5 + number}, 0\n" for number in range(taken))
    buffers = (
        ".buffer a, l0a, f16[64, 16]\n.buffer b, l0b, f16[16, 64]\n.buffer c, l0c, f32[64, 64]"
    )
    mmads = "".join(f"mmad.f16 c, a, b, x3, 16, x4, acc={acc}\n" for acc in (0, 1))
    source = f".kernel k\n.dim m, 64\n{buffers}\n{names}ldarg x3, m\nldarg x4, m\n{mmads}halt\n.end"
    mended = fix(source, allow=["lost-result"]).text
    assert ".if (x3" in mended
    assert run_source(mended, {"m": 16}, chip="910b", allow=["lost-result"]).findings == []


def test_a_binary_of_the_first_release_gets_advice_without_edits():
    program = npu_emu.assemble(body("copy_gm_to_ub xs, x, 256\nvabs.f32 ys, xs"))
    program._binary.kernels[0].extents = None
    (race,) = program.profile(random=True).result.findings
    assert race.edits == [] and "`set_flag mte2, v, 0`" in race.fix


def test_pruning_takes_only_what_orders_nothing():
    extra = "        pipe_barrier all\n        handoff mte2, mte3, 2\n        copy_ub"
    result = fix(RIGHT.replace("        copy_ub", extra), prune=True)
    assert result.text == RIGHT and result.cycles_saved > 0


@pytest.mark.parametrize(
    "needed",
    [
        "vdup.f32 xs, 0\npipe_barrier v\nvabs.f32 ys, xs",  # on another chip
        "vdup.f32 xs, 0\n.if block_idx < 99\npipe_barrier v\n.endif\nvabs.f32 ys, xs",
        "copy_gm_to_ub xs, x, 32\npipe_barrier all\n.if block_idx == 99\nvabs.f32 ys, xs\n.endif",
        "vdup.f32 xs, 0\npipe_barrier all\ngetspr i, cycle",
    ],
)
def test_pruning_keeps_what_this_run_does_not_need(needed):
    assert fix(body(needed), prune=True, chip="davinci").diff == ""


@pytest.mark.parametrize("name", ["matmul", "softmax", "top_k", "flash_attention"])
def test_a_right_kernel_is_left_alone(name):
    example = EXAMPLES[name]
    chip = "910b" if "910b" in example.chips else "davinci"
    assert fix(source_of(example), example.samples[0], chip=chip).diff == ""


@pytest.mark.parametrize(("name", "every"), [("add", 3), ("matmul", 6)])
def test_deleted_lines_of_shipped_kernels_are_cured(name, every):
    assert {each.verdict for each in deletions(EXAMPLES[name], "910b", every)} == {"cured"}


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("gbk", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_the_file_keeps_its_encoding_line_ends_and_indents(tmp_path, encoding, end):
    def saved(text):
        return text.replace("        ", "\t").removesuffix("\n").replace("\n", end).encode(encoding)

    (tmp_path / "k.s").write_bytes(saved(LOST_WAIT))
    done = cli("fix", "k.s", "--random", "-o", "k.s", cwd=tmp_path)
    assert done.returncode == 0 and "+\twait_flag mte3, mte2, slot" in done.stdout
    assert (tmp_path / "k.s").read_bytes() == saved(RIGHT)


def test_findings_that_no_flag_cures_give_status_1(tmp_path):
    (tmp_path / "k.s").write_text(body("copy_gm_to_ub xs, x + 99999, 32"))
    done = cli("fix", "k.s", "--random", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["diff"]) == (1, "")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["k.elf"], "it is a binary"),
        (["k.s", "--no-check"], "cannot be off"),
        (["k.s", "-o", "own.inc"], "this command reads it"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, words, reason):
    (tmp_path / "own.inc").write_text("; mine\n")
    (tmp_path / "k.s").write_text('.include "own.inc"\n' + LOST_WAIT, encoding="utf-8")
    npu_emu.load(tmp_path / "k.s").save(tmp_path / "k.elf")
    done = cli("fix", *words, "--random", cwd=tmp_path)
    assert done.returncode == 2 and reason in done.stderr
    assert (tmp_path / "own.inc").read_text() == "; mine\n"
