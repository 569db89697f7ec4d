"""Runs the .s files beside this one. Their expectations are comments.

language/    `; => a | b` gives the instructions that a line assembles to; alone on a line, it
             speaks of the last statement above it.
errors/      `; error: text` or `; error at token: text` gives part of a message and its fix.
             A message that is not expected fails the test.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from npu_emu.asm.assembler import assemble_text
from npu_emu.asm.disassembler import disassemble, format_instruction
from npu_emu.diag.errors import AssemblyError
from npu_emu.isa.elf import read_elf, write_elf
from npu_emu.program import load_binary

HERE = Path(__file__).parent


def each_file(folder):
    return pytest.mark.parametrize(
        "path", sorted((HERE / folder).glob("*.s")), ids=lambda p: p.stem
    )


def numbered_lines(path):
    return enumerate(path.read_text(encoding="utf-8").split("\n"), 1)


@each_file("language")
def test_lines_assemble_as_expected(path):
    found = defaultdict(list)
    for kernel in load_binary(path).kernels:
        for pc, location in kernel.locations.items():
            text = format_instruction(replace(kernel, registers=[]), pc)
            found[location.outermost.line].append(" ".join(text.split()))
    checked = 0
    for number, line in numbered_lines(path):
        code, _, expected = line.partition("; => ")
        if expected:
            statement = number if code.strip() else max(n for n in found if n < number)
            assert found[statement] == expected.split(" | "), f"line {number}"
            checked += 1
    assert checked


@each_file("language")
def test_the_file_and_the_disassembly_keep_everything(path):
    def without_lines(kernel):
        tables = (kernel.tensors, kernel.dims, kernel.scalars, kernel.buffers, kernel.requirements)
        items = (*(item for table in tables for item in table), *kernel.arguments, kernel.blocks)
        declared = [item and item._replace(location=None) for item in items]
        return kernel.name, kernel.code, kernel.entries, kernel.strings, declared

    binary = load_binary(path)
    assert read_elf(write_elf(binary)) == binary
    again = assemble_text(disassemble(binary))
    assert list(map(without_lines, again.kernels)) == list(map(without_lines, binary.kernels))


@each_file("errors")
def test_errors_are_exactly_those_expected(path):
    with pytest.raises(AssemblyError) as caught:
        load_binary(path)
    findings = list(caught.value.findings)
    for number, line in numbered_lines(path):
        for token, text in re.findall(r"; error(?: at (.+?))?: (.+?)(?= ; error|$)", line):
            here = [f for f in findings if f.line == number and text in f"{f.message}; {f.fix}"]
            assert here, f"line {number} lacks: {text}\n{caught.value}"
            findings.remove(finding := here[0])
            assert (finding.kind, finding.file) == ("assembly", str(path))
            if token:
                assert line[finding.column - 1 :][: finding.length] == token, f"line {number}"
    assert not findings, f"unexpected:\n{AssemblyError(findings, caught.value.sources)}"
