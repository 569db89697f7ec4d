"""A row of the instruction table that the core cannot run or time fails the build."""

import subprocess

import pytest

from npu_emu.isa import cgen, chip_c
from npu_emu.isa.instruction import Cost, Path
from npu_emu.isa.machine import Memory
from npu_emu.isa.table import BY_NAME, ROWS, check_rows
from support import ROOT, need_program


def new_row(like, name, **changes):
    return BY_NAME[like]._replace(name=name, opcode=0xFE, aliases=(), **changes)


@pytest.mark.parametrize(
    "row, problem",
    [
        (new_row("copy_ub_to_l1", "copy_l1_to_ub", path=None), "must have a path"),
        (new_row("copy_ub_to_l1", "copy_l1_to_ub", cost=Cost.ALU), "has the cost ALU"),
        (new_row("vabs", "vneg", handler=""), "must have a handler"),
        (new_row("vabs", "vneg", shape=None), "must have a shape"),
        (new_row("vabs", "vneg", operation=""), "names no operation"),
        (new_row("vabs", "vadd"), "share an opcode or a name"),
    ],
)
def test_an_incomplete_row_is_refused(row, problem):
    with pytest.raises(ValueError, match=problem):
        check_rows([*ROWS, row])


@pytest.mark.parametrize(
    "row, source, undefined",
    [
        (new_row("vabs", "vneg", operation="neg"), "units/vector/kernels/portable.c", "float_neg"),
        (new_row("add", "clz", operation="clz"), "control/scalar.c", "clz"),
        (
            new_row("copy_ub_to_l1", "copy_l1_to_ub", path=Path(Memory.L1, Memory.UB)),
            "",
            "l1_to_ub",
        ),
    ],
)
def test_a_row_without_code_or_a_rate_does_not_compile(row, source, undefined, tmp_path):
    rows = [*ROWS, row]
    public = f"#define NPU_MAX_FORM_SIZE {cgen.MAX_FORM_SIZE}\n{chip_c.c_declarations()}\n"
    (tmp_path / "npu_generated.h").write_text(f'#pragma once\n#include "base.h"\n{public}')
    (tmp_path / "isa_generated.h").write_text(cgen.header(rows))
    (tmp_path / "rows.c").write_text(cgen.source(rows))
    core = ROOT / "emu/core"
    command = ["cc", "-fsyntax-only", "-Werror=implicit-function-declaration"]
    command += ["-I", core, "-I", tmp_path, core / source if source else tmp_path / "rows.c"]
    need_program("cc")
    compiled = subprocess.run(command, capture_output=True, text=True)
    assert compiled.returncode and undefined in compiled.stderr
