"""The short cuts for lines of one form give what parsing and resolving each line would."""

import itertools
import random
import re
from pathlib import Path

import pytest

from npu_emu.asm.assembler import assemble_text
from npu_emu.asm.line_forms import LineForms
from npu_emu.diag.errors import AssemblyError
from npu_emu.isa.table import ROWS

HEAD = """\
.macro twice op, T, value
        op.T    xs, xs, value
        op.T    xs, xs, value
.endm
.kernel k
.dim    n
.in     x, f16[n, 64]
.buffer xs, ub, f16[8, 128]
.reg    i
top1: top2:
"""
LINES = [
    "add x{r}, x{r}, {n} + 0x{n}f",
    "li.f16 x{r}, {n}",
    "mv i, x{r} * {n} + n / {n}",
    "copy_gm_to_ub xs[{n}], x[i, {n}], {n}, bursts = {n}   ; then, {n}",
    "vadds.f16 xs + {n}, xs[{n}, min({n}, {n})], -{n}, count=({n})",
    "vadd.f16 src1=xs, src0=xs[{n}], dst=xs, repeat={n}, mask={n} # {n}, {n}",
    "set_flag mte2, v, {n}",
    "cross_set_flag mte3, {n}, {n}",
    "ldarg x{r}, n + {n}",
    'print "{n}, {{}};", {n}',
    "twice vmuls, f16, {n}",
    "li.f32 x{r}, 1e+{n}",
    "li.f32 x{r}, 2e{n}",
    "at{u}: add x5, x5, 1_{r}",
    "  at{u}:\tblt x{r}, {n}, top{n}",
    "at{u}: ; alone",
    "at{u}: again{u}: j label=top{n}",
    "vadd.f16 xs, xs, xs, src1_rs={n}, src0_bs={n}",
    'trap "\\\\x4{n}"',
    ".rept 2, j\nli x{r}, j + {n}\n.endr",
    ".if 0\nli x{r}, {n}\n.endif",
]
PLAIN = ["0", "1", "2", "3", "7", "0x2"]
ODD = [
    "64",
    "300",
    "70000",
    "2.5",
    "0.0000000001",
    "010",
    "00.5",
    "0x",
    "0b12",
    "9" * 19,
    "9" * 20,
    "999",
]


def outcome(text):
    try:
        return assemble_text(text)
    except AssemblyError as error:
        return error.findings


def agrees(text, monkeypatch):
    quick = outcome(text)
    with monkeypatch.context() as patch:
        patch.setattr(LineForms, "learn", lambda *_: None)
        assert quick == outcome(text)
    return quick


@pytest.mark.parametrize("numbers", [["1", "2"], PLAIN + ODD], ids=["valid", "invalid"])
def test_code_warnings_and_errors_are_the_same(numbers, monkeypatch):
    generator = random.Random(0)

    serial = itertools.count()

    def fill(match):
        if match[0] == "{u}":
            return str(next(serial))
        registers = ["5", "6", "17"] if len(numbers) == 2 else ["0", "5", "17", "31", "32", "05"]
        return generator.choice(numbers if match[0] == "{n}" else registers)

    lines = [re.sub(r"\{[nru]\}", fill, line).format() for line in LINES * 25]
    found = agrees(HEAD + "\n".join(lines) + "\n.end", monkeypatch)
    assert isinstance(found, list) == (len(numbers) > 2)


def test_a_warning_is_given_for_each_line(monkeypatch):
    binary = agrees(HEAD + "vdup.f16 xs, 70000\n" * 5 + ".end", monkeypatch)
    assert [warning.location.line for warning in binary.kernels[0].warnings] == [11, 12, 13, 14, 15]


def test_every_row_of_the_table(monkeypatch):
    agrees(".kernel k\ndone:\n" + "".join(f"{row.example}\n" * 4 for row in ROWS), monkeypatch)


@pytest.mark.parametrize("folder", ["language", "errors"])
def test_the_cases_with_each_instruction_repeated(folder, monkeypatch):
    for path in sorted((Path(__file__).parent / folder).glob("*.s")):
        text = re.sub(r"(?m)^ +\w.*\n", lambda line: line[0] * 4, path.read_text(encoding="utf-8"))
        if "recursion" not in path.name:
            agrees(text, monkeypatch)
