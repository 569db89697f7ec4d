"""A binary is written in the oldest format that can hold it."""

import json

import pytest

from npu_emu.asm.assembler import assemble_text
from npu_emu.isa.elf import read_elf, write_elf
from npu_emu.isa.sections import pack_sections
from npu_emu.isa.table import ROWS
from npu_emu.program import load_binary
from support import ROOT

RELEASED = ROOT / "tests/compatibility"


def versions(binary):
    return {json.loads(section)["version"] for section in pack_sections(binary).values()}


def test_the_table_marks_exactly_what_format_1_lacks():
    pinned = json.loads((RELEASED / "version_1_encodings.json").read_text(encoding="utf-8"))
    assert {row.name for row in ROWS if not row.added} == set(pinned)
    # The release has more variants of cvt, and more operands of print, than are pinned.
    for row in (row for row in ROWS if not row.added and row.name not in ("cvt", "print")):
        _, variants, operands = pinned[row.name]
        assert len(row.variants) - row.added_variants == len(variants.split()), row.name
        old = [operand for operand in row.operands if not operand.added]
        for operand, described in zip(old, operands.split(), strict=True):
            name, _, _, *words = described.split(":")
            keywords = operand.keywords
            assert name == operand.name
            assert len(words) == (len(keywords.words) - keywords.added_words if keywords else 0)


def test_a_released_program_is_still_format_1():
    assert versions(load_binary(RELEASED / "version_1.s")) == {1}


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("vadd.f16 xs, xs, xs", 1),
        ("vadd.f16 xs, xs, xs, saturate=0", 2),
        ("vcsum.f32 xs", 2),
        ("vconv.f16.s4 xs, xs + 256", 2),
        ("getspr x5, cycle", 1),
        ("getspr x5, kept", 2),
        ("vgather.f32 xs, xs + 32, xs\nvgather.f32 xs, xs + x5, xs", 1),
        ("vgather.f32 xs, xs + 32, xs\nvgather.f32 xs, xs + 4, xs", 2),
        ("vgatherb.f32 xs, xs, xs, dst_rs=256", 2),
        ("copy_gm_to_ub.f32 xs, x + 4, 32", 1),
        ("copy_gm_to_ub.f32 xs, x + 1, 32", 2),
        ("load3d_a.f16 L0A_BASE, L1_BASE, 4, 4, 16, 16, 16, stride_h=0", 2),
        (".buffer words, fb, u64[16]", 2),
        (".buffer nibbles, ub, s4[64]", 2),
        ("vmuls.f32 xs, xs, 1.0 / sqrt(n)", 2),
    ],
)
def test_only_what_is_new_needs_format_2(line, version):
    binary = assemble_text(
        f".kernel k\n.dim n\n.in x, f32[n]\n.buffer xs, ub, u8[512]\n{line}\n.end"
    )
    assert versions(binary) == {version}
    assert read_elf(write_elf(binary)).kernels == binary.kernels
