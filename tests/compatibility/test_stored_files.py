"""Files as format version 1 wrote them. They must keep opening, so never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest

import npu_emu
from npu_emu.isa import encoding
from npu_emu.isa.table import BY_NAME

HERE = Path(__file__).parent
X = np.linspace(-4, 4, 33, dtype=np.float32)
Y = 3 * X + np.arange(33)
ENCODINGS = json.loads((HERE / "version_1_encodings.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["version_1.s", "version_1.elf"])
def test_a_program(name):
    result = npu_emu.load(HERE / name).run({"x": X, "gain": 3.0})
    assert np.array_equal(result.outputs["y"], Y)


def test_a_chip_file():
    program, chip = npu_emu.load(HERE / "version_1.elf"), HERE / "version_1.toml"
    result = program.run({"x": X, "gain": 3.0}, chip=chip)
    assert np.array_equal(result.outputs["y"], Y)
    assert result.time_us == result.cycles / 1234


def test_a_trace():
    debugger = npu_emu.Debugger.from_trace(HERE / "version_1.trace")
    debugger.until("start")
    assert (debugger.stop.line, debugger.registers["lanes"]) == (21, 33)
    assert np.array_equal(debugger.result().outputs["y"], Y)


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_instructions_encoding(name):
    """A row may gain types, optional operands and keywords, but only at the end of each list."""
    row, (opcode, variants, operands) = BY_NAME[name], ENCODINGS[name]
    assert row.opcode == opcode
    assert [row.spelled(v) for v in row.variants[: len(variants.split())]] == variants.split()
    fields = encoding.header_fields(opcode)
    for operand, field, pinned in zip(row.operands, fields, operands.split(), strict=False):
        words = operand.keywords.words if operand.keywords else ()
        now = ":".join((operand.name, field.form[0], str(field.shift), *words))
        assert f"{now}:".startswith(f"{pinned}:")
    assert len(row.operands) >= len(operands.split())
