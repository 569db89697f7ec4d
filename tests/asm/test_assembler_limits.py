"""Past each limit there is one clear refusal."""

import pytest

from npu_emu.asm import limits
from npu_emu.asm.assembler import assemble_text
from npu_emu.diag.errors import AssemblyError
from npu_emu.program import load_binary

DOUBLING = "".join(f".equ a{i + 1}, a{i} + a{i}\n" for i in range(60))
CHAIN = "".join(f".equ a{i + 1}, a{i}\n" for i in range(1000))
PAST_A_LIMIT = {
    "larger than the limit of 16 MiB": ";" * limits.MAX_SOURCE_BYTES,
    "limited to 500,000 lines": "nop\n" * limits.MAX_LINES,
    "must be in 0..100000": ".rept 1 << 40\n.endr",
    "expands past the limit of 500,000": ".rept 100000\n.rept 100000\nnop\n.endr\n.endr",
    "macros nest deeper than the limit of 64": ".macro m\nm\nm\n.endm\nm",
    "directives nest deeper": ".if 1\n" * 5000,
    "expression nests deeper": "li x5, " + "-(" * 5000 + "1" + ")" * 5000,
    "nests deeper than the limit of 150": f".equ a0, 1\n{CHAIN}.if a1000\n.endif",
    "limited to 4096 terms": f".dim a0\n{DOUBLING}ldarg x5, a60",
    "limited to 65,536 elements": ".const c, u8[1 << 20, 1 << 20], 0",
    "at most 16 dims": f".in x, u8[{', '.join('1' * 17)}]",
    "limited to 64 parameters": f".macro m {', '.join(f'p{i}' for i in range(65))}\n.endm",
    "limited to 4096 characters": "li x5, " + "9" * 5000,
    "limited to 1000 kernels": "".join(f".end\n.kernel k{i}\n" for i in range(1000)),
}


@pytest.mark.parametrize("expected", PAST_A_LIMIT)
def test_refusal(expected):
    with pytest.raises(AssemblyError) as caught:
        assemble_text(f".kernel k\n{PAST_A_LIMIT[expected]}\n.end")
    [finding] = caught.value.findings
    assert expected in finding.message
    assert len(str(caught.value)) < 2000


def test_a_long_chain_of_constants_is_fine_in_order():
    [kernel] = assemble_text(f".equ a0, 7\n{CHAIN}.kernel k\nli x5, a1000\n.end").kernels
    assert kernel.constants["a1000"] == 7


def test_errors_stop_at_a_thousand():
    with pytest.raises(AssemblyError) as caught:
        assemble_text("?\n" * 5000)
    assert len(caught.value.findings) == limits.MAX_ERRORS + 1
    assert caught.value.findings[-1].message == "stopped after 1000 errors"


def test_include_depth(tmp_path):
    for depth in range(40):
        (tmp_path / f"{depth}.s").write_text(f'.include "{depth + 1}.s"')
    with pytest.raises(AssemblyError, match="includes nest deeper than the limit of 32"):
        load_binary(tmp_path / "0.s")
