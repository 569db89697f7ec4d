import io

import pytest

from npu_emu.diag.findings import Edit, Finding, Related
from npu_emu.diag.render import render_findings
from npu_emu.diag.spelling import did_you_mean
from npu_emu.diag.terminal import wants_color


def excerpt(line, token):
    finding = Finding("assembly", "wrong", "k.s", 1, line.index(token) + 1, length=len(token))
    return render_findings([finding], {"k.s": line}).split("\n")[1:]


def test_every_part_of_a_finding():
    finding = Finding(
        "race", "vabs reads xs too early", "k.s", 2, 3, count=1200,
        related=[Related("k.s", 1, "the write"), Related("gone.inc", 7, "in macro m")],
        fix="add a flag", edits=[Edit("k.s", 2, "  wait_flag mte2, v, 0")],
    )  # fmt: skip
    assert render_findings([finding], {"k.s": "  copy xs\n  vabs.f16 xs, xs"}).split("\n") == [
        "k.s:2:3: error: vabs reads xs too early [race] (1,200 times)",
        "    2 |   vabs.f16 xs, xs",
        "      |   ^~~~~~~~",
        "k.s:1: note: the write",
        "    1 |   copy xs",
        "gone.inc:7: note: in macro m",
        "fix: add a flag",
        "    + |   wait_flag mte2, v, 0",
        "    2 |   vabs.f16 xs, xs",
    ]


def test_a_finding_without_a_line():
    assert (
        render_findings([Finding("launch", "x is missing")], {}) == "error: x is missing [launch]"
    )


def test_carets_follow_tabs_and_wide_characters():
    assert excerpt("a:\tli\t值值, 数", "数") == [
        "    1 | a:      li      值值, 数",
        "      |                       ^~",
    ]


@pytest.mark.parametrize("before", [0, 30, 66, 70, 200, 5000])
@pytest.mark.parametrize("after", [0, 5000])
def test_a_long_line_is_cut_around_the_caret(before, after):
    line, carets = excerpt("a" * before + " BAD " + "b" * after, "BAD")
    assert len(line) <= 80
    assert carets[line.index("BAD") :] == "^~~"


def test_control_characters_never_reach_the_terminal():
    finding = Finding("trap", "\x1b[2J", "k\a.s", 1, 7, fix="\u202e")
    text = render_findings([finding], {"k\a.s": "\x1b[31m x5"})
    assert all(line.isprintable() for line in text.split("\n"))
    _, line, carets, _ = text.split("\n")
    assert carets.index("^") == line.index("x5")


def test_color_only_for_a_terminal_that_wants_it(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert wants_color(terminal)
    assert not wants_color(io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert not wants_color(terminal)
    assert "\x1b[1;31merror:" in render_findings([Finding("launch", "no")], {}, color=True)


@pytest.mark.parametrize(
    ("typed", "meant"), [("tiel", "TILE"), ("sx", "xs"), ("byts", "bytes"), ("elephant", None)]
)
def test_did_you_mean(typed, meant):
    expected = f"did you mean {meant}?" if meant else ""
    assert did_you_mean(typed, ["TILE", "xs", "bytes"]) == expected
