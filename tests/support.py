"""What tests in every folder share."""

import contextlib
import importlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import npu_emu

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "programs"
# The command as a real process. -P keeps the working folder off the import path.
COMMAND = [sys.executable, "-P", "-m", "npu_emu"]


def run_source(text, arguments=None, *, defines=None, **options):
    """Assembles and runs `text`, and returns the Result whether or not it has findings."""
    program = npu_emu.assemble(text, defines=defines, name="test.s")
    try:
        return program.run(arguments, **options)
    except npu_emu.KernelError as error:
        return error.result


def cli(*args, cwd=None, input=""):
    """Runs `npu-emu ARGS` in this process, and returns its returncode, stdout and stderr."""
    from npu_emu.cli import main

    words, out, err = [str(arg) for arg in args], io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd or "."),
        mock.patch.multiple(sys, stdin=io.StringIO(input), stdout=out, stderr=err),
    ):
        status = main(words)
    return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())


def missing(what):
    """Skips a test that needs something absent. CI installs everything, so there it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed", allow_module_level=True)


def need_program(*names):
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(name)


def marked_findings(text):
    """The (line, kind, words of the report) of each `; finding: KIND words` comment."""
    mark = re.compile(r"; finding: ([\w-]+) ?(.*?)(?= *; finding: |$)")
    lines = enumerate(text.splitlines(), 1)
    return [(number, *found) for number, line in lines for found in mark.findall(line)]


def assert_findings_as_marked(text, findings):
    """Each mark must be found on its line, and nothing else."""
    marks = marked_findings(text)
    report = str(npu_emu.AssemblyError(findings))
    assert {(f.line, f.kind) for f in findings} == {mark[:2] for mark in marks}, report
    for line, kind, words in marks:
        said = [f for f in findings if (f.line, f.kind) == (line, kind)]
        texts = [part for f in said for part in (f.message, f.fix, *(r.message for r in f.related))]
        assert words in "\n".join(texts), report
