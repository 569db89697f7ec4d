"""The lines that each statement takes, which tools need in order to edit the source."""

from pathlib import Path

from npu_emu.asm.assembler import assemble_text
from npu_emu.isa.binary import Extent
from npu_emu.isa.elf import read_elf, write_elf

SOURCE = """\
.kernel k
        nop
above:
\u200bhere:  add x5,\u200b
            ; a comment inside the statement
            x5, 1
first: \\
        nop
.rept 2
        nop
.endr
        halt
.end
"""


def test_extents_follow_the_lexer():
    kernel = assemble_text(SOURCE, name="k.s").kernels[0]
    assert [kernel.extent("k.s", line) for line in (2, 4, 8, 10, 12)] == [
        Extent(2, 2),
        Extent(4, 6, label_lines=(3, 4)),
        Extent(7, 8, label_lines=(7,)),
        Extent(10, 10, repeated=True),
        Extent(12, 12),
    ]


def test_a_binary_keeps_them():
    binary = assemble_text(SOURCE)
    assert read_elf(write_elf(binary)) == binary


def test_an_older_binary_has_none():
    old = Path(__file__).parents[1] / "compatibility" / "version_1.elf"
    assert read_elf(old.read_bytes()).kernels[0].extents is None
