"""Expressions, loops, `.loc` and `--encoding`, with what they added to binaries and to JSON."""

import inspect
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import npu_emu
from support import PROGRAMS, cli

HERE = Path(__file__).parent
X = np.int32([[1, -5, 2], [3, 101, 9], [0, 0, 4], [1, 1, 1]])
ORIGIN = {"file": "model.py", "line": 7, "column": 3}
MACROS = {
    "locate": "tile row col rows cols HEIGHT WIDTH TILE_ROWS TILE_COLS",
    "load_rows": "type dst tensor row col rows cols WIDTH pitch l2 pad_value",
    "tiled_matmul": "type a b M N K epilogue tile_m tile_n tile_k buffers reader splits"
    " transpose_b bias",
}


@pytest.mark.parametrize("name", ["structured.s", "structured.elf"])
def test_the_source_and_its_binary_run(name):
    profile = npu_emu.load(HERE / name).profile({"x": X, "gain": 3.0})
    assert profile.result.prints == ["33"]
    assert (profile.result.outputs["y"] == 1.5).all()
    document = profile.to_json()
    assert all(row["origin"] == ORIGIN for row in document["lines"])
    keys = {"file", "line", "pipe", "instructions", "busy_cycles", "stalled_cycles"}
    assert document["origins"][0].keys() >= keys | {"critical_cycles"}


@pytest.mark.parametrize(("loc", "origin"), [('.loc "model.py", 7, 3', ORIGIN), ("", None)])
def test_the_origin_of_a_finding(loc, origin):
    with pytest.raises(npu_emu.KernelError) as caught:
        npu_emu.assemble(
            f".kernel k\n.buffer xs, ub, s32[8]\n{loc}\nst.s32 0, xs + 32\nhalt\n.end"
        ).run()
    finding = asdict(caught.value.findings[0])
    assert finding["origin"] == origin
    assert finding["related"][0]["origin"] is None


@pytest.mark.parametrize("function", [npu_emu.load, npu_emu.tune])
def test_encoding_is_a_keyword_that_defaults_to_none(function):
    parameter = inspect.signature(function).parameters["encoding"]
    assert (parameter.kind, parameter.default) == (parameter.KEYWORD_ONLY, None)


def test_the_encoding_flag():
    assert "--encoding" in cli("asm", "--help").stdout


@pytest.mark.parametrize("macro", MACROS)
def test_the_parameters_of_the_library(macro):
    library = "".join(path.read_text() for path in PROGRAMS.glob("include/*.inc"))
    header = re.search(rf"\.macro {macro} (.*?[^,])\n", library, re.DOTALL)[1]
    names = [part.partition("=")[0].strip() for part in header.split(",")]
    assert names[: len(MACROS[macro].split())] == MACROS[macro].split()
