"""The assembler and disassembler. `assembler.py` says how the stages fit together."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .assembler import assemble_file, assemble_text
    from .disassembler import disassemble, format_instruction, listing
    from .parser import parse_expression
    from .spelling import did_you_mean

__all__ = [
    "assemble_file",
    "assemble_text",
    "did_you_mean",
    "disassemble",
    "format_instruction",
    "listing",
    "parse_expression",
]
# Imported at first use: running a binary needs `findings`, but not the assembler.
_HOMES = {
    "assemble_file": ".assembler",
    "assemble_text": ".assembler",
    "did_you_mean": ".spelling",
    "disassemble": ".disassembler",
    "format_instruction": ".disassembler",
    "listing": ".disassembler",
    "parse_expression": ".parser",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
