"""Properties of every row of the instruction table."""

import random
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from npu_emu.asm.assembler import assemble_text
from npu_emu.asm.disassembler import disassemble
from npu_emu.isa import reference
from npu_emu.isa.elements import to_bits
from npu_emu.isa.encoding import Encoded, Value, decode, encode
from npu_emu.isa.formula import evaluate
from npu_emu.isa.instruction import Kind
from npu_emu.isa.operands import find_problems, type_variables
from npu_emu.isa.table import ROWS

SURROUNDINGS = """\
.kernel k
.buffer xs, ub, f16[512]
.buffer ys, ub, f16[512]
.buffer zs, ub, f16[512]
.buffer ws, ub, f16[512]
.buffer tile, l1, f16[2048]
.buffer a0, l0a, f16[32, 32]
.buffer b0, l0b, f16[32, 32]
.buffer c0, l0c, f32[32, 32]
.buffer biases, bt, f32[32]
.buffer words, fb, u64[32]
{}
done: halt
.end
"""
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def example_of(row):
    return assemble_text(SURROUNDINGS.format(row.example))


def first_instruction(kernel):
    return decode(struct.unpack(f"<{len(kernel.code) // 4}I", kernel.code), 0)[0]


def any_integer(rng):
    bits = rng.choice([2, 5, 10, 23, 24, 32, 33, 64])
    return rng.choice([-(1 << bits - 1), (1 << bits - 1) - 1, rng.getrandbits(bits - 1)])


def any_value(operand, suffixes, rng):
    kind, register = operand.kind, rng.randrange(1, 32)
    if operand.keywords:
        return Value(rng.randrange(len(operand.keywords.words)))
    if kind in (Kind.LABEL, Kind.STRING, Kind.ARGUMENT):
        return Value(0)
    if kind in (Kind.RESULT, Kind.REGISTER) or rng.random() < 0.2:
        return Value(register=register)
    if kind is Kind.ELEMENT and suffixes:
        element = operand.element or suffixes[-1]
        numbers = [0.1, -0.0, 6e-8, -float("inf"), float("nan"), rng.uniform(-6e4, 6e4)]
        return Value(to_bits(rng.choice(numbers if element.kind == "float" else [-1, 7]), element))
    if kind in (Kind.VALUE, Kind.ELEMENT):
        return Value(any_integer(rng))
    buffer = rng.choice([None, 0, 8]) if kind is Kind.ADDRESS else None
    if rng.random() < 0.4:
        return Value(any_integer(rng), register, any_integer(rng) or 1, buffer)
    if operand.low is None:
        return Value(any_integer(rng), buffer=buffer)
    low, high, step = (
        evaluate(formula, type_variables(suffixes))
        for formula in (operand.low, operand.high, operand.multiple)
    )
    return Value(rng.choice([low, high, rng.randint(low, high)]) // step * step)


def any_legal_instruction(row, rng):
    while True:
        suffixes, share = rng.choice(row.variants), rng.random()
        given = [o for o in row.operands if not o.optional or rng.random() < share]
        values = {operand.name: any_value(operand, suffixes, rng) for operand in given}
        known = {name: value.offset for name, value in values.items() if not value.register}
        if not find_problems(row, suffixes, known, values):
            return Encoded(row, suffixes, values)


@each_row
def test_the_example_assembles_to_its_own_row(row):
    assert first_instruction(example_of(row).kernels[0]).row == row


@each_row
def test_any_legal_instruction_survives_disassembly(row):
    rng = random.Random(row.name)
    binary = example_of(row)
    [kernel] = binary.kernels
    instructions = [any_legal_instruction(row, rng) for _ in range(25)]
    if row.name == "print":  # the example's format takes one register
        instructions = [each for each in instructions if len(each.operands) == 2]
        instructions.append(first_instruction(kernel))
    words = [word for instruction in instructions for word in encode(instruction)]
    code = struct.pack(f"<{len(words)}I", *words)
    binary.kernels = [replace(kernel, code=code, labels={}, locations={})]
    assert assemble_text(disassemble(binary)).kernels[0].code == code


def test_words_that_are_no_instruction_disassemble_to_a_trap():
    binary = assemble_text(".kernel k\nnop\n.end")
    binary.kernels[0].code = bytes(4)
    assert 'trap "bad instruction: 0x00 is not an opcode"' in disassemble(binary)


@each_row
def test_the_terminal_reference_is_complete_and_fits(row):
    text = reference.describe(row)
    assert all(f"\n  {operand.name} " in text for operand in row.operands)
    assert row.example in text
    assert max(map(len, text.split("\n"))) <= 80
    assert f"\n  {row.name} " in reference.overview()


def test_the_reference_page_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "instructions.md"
    stale = page.read_text(encoding="utf-8") != reference.markdown()
    assert not stale, "run: python -m npu_emu.isa.reference > docs/instructions.md"
