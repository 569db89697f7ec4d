"""Runs every kernel, command and Python example that the README and the manual show.

An `asm` block is a whole file, saved under the name on its first line; its findings must be those
marked with `; finding: KIND`. In a `console` block, `...` stands for any output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import npu_emu
from support import PROGRAMS, ROOT, assert_findings_as_marked

READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = READMES + MANUAL
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The debugger's transcripts have a test of their own, and the README's set-up commands are CI's.
NOT_RUN = {"text", "sh", "json", "c", "debug"}


def check_kernel(text):
    named = re.match(r"; (\S+\.(?:s|inc))\b", text)
    path = Path(named[1] if named else "unnamed.s")
    path.write_text(text, encoding="utf-8")
    if path.suffix == ".inc":
        return
    chip = re.search(r"; chip: (\w+)", text)
    try:
        findings = npu_emu.load(path).run(random=True, chip=chip[1] if chip else "davinci").findings
    except (npu_emu.KernelError, npu_emu.AssemblyError) as error:
        findings = error.findings
    assert_findings_as_marked(text, findings)


def check_commands(text):
    folder = str(Path(sys.executable).parent)
    environment = os.environ | {"PATH": folder + os.pathsep + os.environ["PATH"], "COLUMNS": "80"}
    for command, shown in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
    ):
        done = subprocess.run(
            ["bash", "-c", command.removeprefix("./")],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        output = re.sub(r" +\n", "\n", done.stdout).strip()
        first, *rest = map(re.escape, re.split(r"\s*\.\.\.\s*", shown.strip()))
        # Each middle piece takes its first match. Backtracking would make a failure take hours.
        pattern = first + "".join(f"(?>.*?{piece})" for piece in rest[:-1])
        pattern += f".*{rest[-1]}" if rest else ""
        assert re.fullmatch(pattern, output, re.DOTALL), f"$ {command}\n{output}"
        assert done.returncode == 0 or re.search("error|warning", shown), f"$ {command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_on_the_page(page, tmp_path, monkeypatch):
    shutil.copytree(PROGRAMS, tmp_path / "programs")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "asm":
            check_kernel(text)
        elif language == "console":
            check_commands(text)
        elif language == "python":
            exec(compile(text, str(page), "exec"), names)
        elif language == "toml":
            named = re.match(r"# (\S+\.toml)", text)
            Path(named[1] if named else "unnamed.toml").write_text(text, encoding="utf-8")
        else:
            assert language in NOT_RUN


def anchors(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`.*?`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = READMES[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_both_readmes_start_with_the_same_commands():
    def commands(page):
        language, text = BLOCK.findall(page.read_text(encoding="utf-8"))[0]
        return language, [line.partition("#")[0].strip() for line in text.splitlines()]

    assert commands(READMES[0]) == commands(READMES[1])
