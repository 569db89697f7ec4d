"""No finding crowds another out, and a run says what it could not judge."""

from types import SimpleNamespace

import numpy as np
import pytest

import npu_emu
from npu_emu.cli import progress
from npu_emu.engine import machine
from support import PROGRAMS, assert_findings_as_marked, cli, run_source

WARNS = """\
        mmad.f16 c, a, b, 16, 16, 32
        pipe_barrier all
        copy_l0c_to_ub.f32.f32 result, c, 16, 32, src_rows=48
        pipe_barrier all
"""
RACE_AT_THE_END = """
.kernel k
.in     x, f32[64]
.buffer xs, ub, f32[64]
.buffer a, l0a, f16[16, 16]
.buffer b, l0b, f16[16, 32]
.buffer c, l0c, f32[48, 32]
.buffer result, ub, f32[16, 32]
{}
        copy_gm_to_ub xs, x, 256
        vadds.f32 xs, xs, 1.0
        halt
.end
"""


def test_a_warning_that_repeats_is_one_finding_and_hides_no_race():
    source = RACE_AT_THE_END.format(f".rept 4100\n{WARNS}.endr")
    findings = run_source(source, random=True).findings
    assert [(f.kind, f.count) for f in findings] == [("race", 1), ("layout-mismatch", 4100)]


def test_past_the_limit_of_a_kind_the_rest_are_counted():
    lines = " vdup.f32 xs, 0.0, count=65\n" * 4100
    source = f".kernel k\n.out z, u8[4]\n.buffer xs, ub, f32[64]\n{lines} halt\n.end"
    findings = run_source(source).findings
    assert [f.kind for f in findings].count("unwritten-output") == 1
    assert sum("4 more occurrences were left out" in f.message for f in findings) == 1
    report = str(npu_emu.AssemblyError(findings))
    assert "... and 4,087 more [buffer-overrun]" in report
    assert "[unwritten-output]" in report
    assert report.count("\n") < 150


@pytest.mark.parametrize("lines", [30, 300])
def test_a_report_grows_no_faster_than_the_source(lines):
    body = " vadds.f32 xs, xs, 1.0\n" * lines
    source = f".kernel k\n.buffer xs, ub, f32[64]\n vdup.f32 xs, 0.0\n{body} halt\n.end"
    findings = run_source(source, chip="910b").findings
    assert [(f.line, f.related[0].line) for f in findings] == [(n + 4, n + 3) for n in range(lines)]
    assert sum(len(f.edits) for f in findings) == lines


def test_a_gather_with_undefined_offsets_has_one_finding():
    source = """
.kernel k
.buffer xs, ub, f32[64]
.buffer offsets, ub, u32[64]
.buffer zs, ub, f32[64]
        vdup.f32 xs, 1.0
        vgather.f32 zs, xs, offsets     ; finding: undefined-data takes an offset
        halt
.end
"""
    assert_findings_as_marked(source, run_source(source).findings)


SCATTER = """
.kernel scatter
.dim    n
.in     idx, s32[n]
.inout  z, f16[n, 16]
.blocks 4
.buffer row, ub, f16[16]
.reg    at
.for i, block_idx, n, BLOCKS
        ld.s32  at, idx[i]
        copy_gm_to_ub row, z[at], 32
        pipe_barrier all
        copy_ub_to_gm z[at], row, 32
        pipe_barrier all
.endfor
        halt
.end
"""


@pytest.mark.parametrize("blocks", [4, 50])
@pytest.mark.parametrize(("first", "second"), [(0, 3999), (3001, 3998), (3997, 3998)])
def test_one_repeated_index_among_thousands_is_a_race(first, second, blocks):
    idx = np.random.default_rng(0).permutation(4000).astype(np.int32)
    assert run_source(SCATTER, {"idx": idx}, random=True, blocks=blocks).findings == []
    idx[second] = idx[first]
    findings = run_source(SCATTER, {"idx": idx}, random=True, blocks=blocks).findings
    assert {finding.kind for finding in findings} == {"race"}
    assert all(f"z[{idx[first]}" in finding.message for finding in findings)


def looping(body, **options):
    head = ".kernel k\n.in x, s32[8]\n.workspace w, s32[64]\n.buffer xs, ub, s32[64]\n"
    source = f"{head}.buffer ys, ub, s32[64]\n.reg i, n, t\n{body}\n halt\n.end"
    return source, run_source(source, {"x": np.zeros(8, np.int32)}, **options).findings


@pytest.fixture
def early_probes(monkeypatch):
    monkeypatch.setattr(machine, "FIRST_PROBE", 1)
    monkeypatch.setattr(machine, "_SAMPLES_PER_CALL", 300)


@pytest.mark.usefixtures("early_probes")
@pytest.mark.parametrize(
    "body",
    [
        "l: vdup.s32 xs, 1\n blt i, 7, l ; finding: timeout coming back with i = 0",
        "l: add n, n, 1\n blt i, 7, l ; finding: timeout never ends",
        "l: add i, i, 2\n and i, i, 15\n bne i, 7, l ; finding: timeout never ends",
        "l:\n.for j, 0, 100\n vdup.s32 xs, 1\n.endfor\n beqz i, l ; finding: timeout never ends",
        "l: ld.s32 t, x\n vdup.s32 xs, 1\n beqz t, l ; finding: timeout nothing writes",
        " st.s32 x0, ys\nl: ld.s32 t, ys\n vdup.s32 xs, 1\n beqz t, l ; finding: timeout never",
    ],
)
@pytest.mark.parametrize("blocks", [1, 3])
def test_a_loop_whose_control_state_repeats_is_reported(body, blocks):
    assert_findings_as_marked(*looping(body, blocks=blocks))


@pytest.mark.usefixtures("early_probes")
@pytest.mark.parametrize(
    "body",
    [
        ".for j, 0, 20_000_000\n nop\n.endfor",
        # The counter is in memory, so the registers repeat.
        " st.s32 x0, xs\nl: ld.s32 t, xs\n add t, t, 1\n st.s32 t, xs\n slt t, t, 9_000_000\n"
        " bnez t, l",
        "l: getspr t, cycle\n slt t, t, 60_000_000\n bnez t, l",
        # Block 0 polls until block 1 has finished counting.
        ".if block_idx == 1\n.for j, 0, 9_000_000\n nop\n.endfor\n st.s32 1, w\n.else\n"
        "l: ld.s32 t, w\n bne t, 1, l\n.endif",
    ],
)
def test_a_long_loop_that_ends_is_left_alone(body):
    _, findings = looping(body, blocks=2 if "block_idx" in body else 1, check=False)
    assert findings == []


def test_off_a_terminal_a_long_run_says_that_it_is_alive(monkeypatch, capsys):
    clock = iter([0, 1, 9, 11, 12, 21, 23])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    bar = progress.ProgressBar("add")
    for done in range(6):
        bar.update(done, 6, f"step {done}")
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["add: still running; step 2, 11 s", "add: still running; step 5, 23 s"]


BY_LENGTH = """\
.kernel k
.in     lengths, s32[4]
.reg    length
.macro  twice
        nop
        nop
.endm
.for i, 0, 4
        ld.s32  length, lengths[i]
.if length > 128
        twice
        nop
.endif
.if length < 0
        trap "negative"
.endif
.endfor
        halt
.end
"""


def test_a_report_names_the_lines_that_never_ran(tmp_path):
    (tmp_path / "k.s").write_text(BY_LENGTH)
    done = cli("run", "k.s", "--random", cwd=tmp_path)
    assert "never ran, so not checked: k.s:5-6, 11-12\n" in done.stdout
    assert "never ran" not in cli("run", "k.s", "lengths=random:100..4096", cwd=tmp_path).stdout
    assert run_source(BY_LENGTH, random=True).unreached[1] == {
        "file": "test.s",
        "first_line": 11,
        "last_line": 12,
    }


def test_a_mismatch_names_the_line_and_the_blocks_that_wrote_it(tmp_path):
    x = np.ones(4096, np.float16)
    golden = x + x
    golden[2048:3072] = 0
    np.savez(tmp_path / "data.npz", x=x, y=x, z=golden)
    flags = ["-D", "TILE=1024", "--blocks", "4", "--expect", "z=data.npz"]
    report = cli("run", PROGRAMS / "add.s", "data.npz", *flags, cwd=tmp_path).stderr
    assert "the differences are only in elements 2048 to 3071" in report
    assert "this copy_ub_to_gm wrote z[2048] (pass 1, block 2)" in report
    assert "of the 4 blocks, they come from block 2" in report
