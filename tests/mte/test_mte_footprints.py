"""A footprint holds exactly the bytes that the model reads, writes and pads."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from mte import model
from mte.cases import SIZES, Dice, random_step, step
from mte.rig import base_of, blank_memories, each_variant

from npu_emu.isa import cgen, chip
from npu_emu.isa.elements import ALL_TYPES
from npu_emu.isa.machine import memory_of
from npu_emu.isa.operands import find_problems
from npu_emu.isa.table import BY_NAME, UNITS, form_fields
from support import ROOT, need_program

READ, WRITE, UNDEFINED = 1, 2, 4
PLANES = ("was_read", "was_written", "was_padded")


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    """The two units as a library of their own, because the core exports no handler."""
    folder, core = tmp_path_factory.mktemp("units"), ROOT / "emu/core"
    (folder / "isa_generated.h").write_text(cgen.header())
    (folder / "npu_generated.h").write_text(
        "#pragma once\n#include <stdbool.h>\n#include <stdint.h>\n"
        f"#define NPU_MAX_FORM_SIZE {cgen.MAX_FORM_SIZE}\n{chip.c_declarations()}\n"
    )
    # The vector unit takes long to compile, so its handlers are left empty.
    handlers = {row.handler for row in UNITS["vector"]}
    stubs = "".join(f"const Handler {name}_handler = {{0}};\n" for name in handlers)
    (folder / "rows.c").write_text(cgen.source() + stubs)
    sources = [
        folder / "rows.c",
        Path(__file__).with_name("footprints.c"),
        core / "memory/region.c",
    ]
    sources += [*core.glob("units/mte/*.c"), *core.glob("units/cube/*.c")]
    flags = ["-std=gnu11", "-shared", "-fPIC", f"-I{folder}", f"-I{core}", "-lm"]
    subprocess.run([need_program("cc"), *sources, *flags, "-o", folder / "units.so"], check=True)
    return ctypes.CDLL(str(folder / "units.so"))


def operand_values(case):
    row, places = BY_NAME[case.name], model.MODELS[case.name][1]
    for name, value in case.operands.items():
        if name in places:
            yield name, base_of(places[name]) + value
        elif keywords := row.operand(name).keywords:
            yield name, keywords.words.index(value)
        else:
            yield name, value


def accesses_of(units, case):
    row, known = BY_NAME[case.name], dict(operand_values(case))
    suffixes, fields = tuple(ALL_TYPES[name] for name in case.types), form_fields(row.form)
    assert not find_problems(row, suffixes, known, known), case
    given = sum(1 << fields.index(name) for name in known)
    header = (ctypes.c_int64 * 3)(row.opcode, row.variants.index(suffixes), given)
    operands = (ctypes.c_int64 * cgen.MAX_FORM_SIZE)(*(known.get(field, 0) for field in fields))
    accesses = np.zeros((1024, 8), np.int64)
    count = units.list_accesses(header, operands, accesses.ctypes, len(accesses))
    assert 0 <= count <= len(accesses)
    return accesses[:count].tolist()


def marked_memories(accesses):
    memories = blank_memories()
    for mode, _, base, length, inner, inner_stride, outer, outer_stride in accesses:
        memory = memories[str(memory_of(base))]
        starts = np.add.outer(np.arange(outer) * outer_stride, np.arange(inner) * inner_stride)
        at = base - base_of(memory.name) + np.add.outer(starts, np.arange(length))
        assert at.min() >= 0
        if mode & READ:
            memory.was_read[at] = True
        if mode & WRITE:
            (memory.was_padded if mode & UNDEFINED else memory.was_written)[at] = True
    return memories


@each_variant((*UNITS["mte"], *UNITS["cube"]))
def test_footprints_are_exact(units, name, types):
    dice = Dice("footprint", name, types)
    for _ in range(60 if name.startswith("load3d") else 8):
        case, expected = random_step(dice, name, types), blank_memories()
        model.execute(expected, case)
        accesses = accesses_of(units, case)
        found = marked_memories(accesses)
        for memory in SIZES:
            for plane in PLANES:
                wrong = getattr(found[memory], plane) != getattr(expected[memory], plane)
                assert not wrong.any(), (case, memory, plane, np.flatnonzero(wrong))
        atomic = case.operands.get("atomic", "none") != "none"
        assert all(bool(each[1]) == (atomic and each[0] != READ) for each in accesses), case


@pytest.mark.parametrize(
    ("case", "most"),
    [
        (step("mmad.f16", c=0, a=0, b=0, m=128, k=64, n=256, acc=1), 3),
        (step("copy_nd_to_nz.f16", dst=0, src=0, rows=128, cols=64, src_stride=2048), 2),
        (step("load3d_b.f16", dst=0, src=0, h=1, w=64, c=256, m=64, k=256), 2),
        (step("load3d_a.f16", dst=0, src=0, h=56, w=56, c=64, m=128, k=144, m_start=16, kh=3, kw=3,
              stride_h=2, stride_w=2, pad_top=1, pad_left=1), 4),
    ],
    ids=lambda value: getattr(value, "name", None),
)  # fmt: skip
def test_footprints_have_few_regions(units, case, most):
    assert 0 < len(accesses_of(units, case)) <= most
