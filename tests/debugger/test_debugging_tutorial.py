"""The tutorial's transcript is what the debugger says."""

import contextlib
import io
import re
import runpy
import shlex
from pathlib import Path

from npu_emu.cli import debug
from npu_emu.debugger.console.display import state_name
from npu_emu.debugger.console.shell import Shell
from support import ROOT, cli

PAGE = (ROOT / "docs/debugging-tutorial.md").read_text()
INPUT_LINE = re.compile(r"^(\$|\([a-z-]+\)) (.*)\n", re.MULTILINE)


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def matches(shown, output):
    """Three dots stand for any text, or alone for any lines; a count of cycles for any other."""
    parts = [re.escape(part).replace(r"\.\.\.", ".*") for part in re.split(r"(?m)^\.{3}\n", shown)]
    pattern = re.sub(r"(?<=cycle\\ )\d+|\d+(?=\\ cycles)", r"\\d+", "(?:.*\n)*".join(parts))
    return re.fullmatch(pattern, output)


def replay(monkeypatch):
    """Yields what the page shows for each command, and what the command says."""
    for source in blocks("asm"):
        Path(source.split()[1]).write_text(source)
    Path("inputs.py").write_text("".join(blocks("python")))
    runpy.run_path("inputs.py")
    shells = []
    monkeypatch.setattr(debug, "Shell", lambda *args: shells.append(Shell(*args)) or shells[-1])
    pieces = INPUT_LINE.split("".join(blocks("text")))[1:]
    for prompt, command, shown in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if prompt == "$":
            done = cli(*shlex.split(command)[1:])
            yield shown, done.stderr + done.stdout
            continue
        assert prompt == f"({state_name(shells[-1].debugger.stop)})"
        with contextlib.redirect_stdout(output := io.StringIO()):
            shells[-1].execute(command)
        assert not shells[-1].had_mistake
        yield shown, output.getvalue()


def test_the_transcript(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exchanges = list(replay(monkeypatch))
    assert len(exchanges) > 15
    for shown, output in exchanges:
        assert matches(shown, output), f"the page has\n{shown}\nbut the output is\n{output}"

    cured = (tmp_path / "crop2.s").read_text().replace("src_stride=32", "src_stride=128")
    (tmp_path / "cured.s").write_text(cured)
    assert cli("run", "cured.s", "x=x.npy", "--expect", "z=golden.npy").returncode == 0
