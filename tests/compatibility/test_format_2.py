"""Binary format 2 and the chip keys that came with it. Never write these files again."""

import json
from pathlib import Path

import numpy as np
import pytest

import npu_emu
from npu_emu.isa import encoding
from npu_emu.isa.chip import load_chip
from npu_emu.isa.table import BY_NAME

HERE = Path(__file__).parent
ENCODINGS = json.loads((HERE / "version_2_encodings.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["version_2.s", "version_2.elf"])
def test_a_program(name):
    outputs = npu_emu.load(HERE / name).run().outputs
    assert np.array_equal(
        outputs["y"], np.tile(np.clip(np.arange(-7, 8, 2) * 16384, -65504, 65504), 8)
    )
    assert outputs["count"][0] == 64


def described(row):
    for operand, field in zip(row.operands, encoding.header_fields(row.opcode), strict=True):
        words = operand.keywords.words if operand.keywords else ()
        yield ":".join((operand.name, field.form[0], str(field.shift), *words, ""))


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_instructions_encoding(name):
    """A row may gain types, optional operands and keywords, but only at the end of each list."""
    row, (opcode, variants, operands) = BY_NAME[name], ENCODINGS[name]
    assert row.opcode == opcode
    assert f"{' '.join(map(row.spelled, row.variants))} ".startswith(f"{variants} ")
    now = list(described(row))
    assert all(now[at].startswith(f"{pinned}:") for at, pinned in enumerate(operands.split()))


def test_an_older_chip_file_gets_these_defaults():
    values = load_chip(HERE / "version_1.toml").values
    expected = {
        "memory.fb": 2048,
        "cube.s4_speedup": 2.0,
        "cube.hf32_speedup": 2.0,
        "paths.gm_to_l0.rate": 122.0,
        "paths.l1_to_fb.rate": 32.0,
        "vector.cycles.vcompress": (1.0, 1.0),
    }
    assert {key: values[key] for key in expected} == expected
