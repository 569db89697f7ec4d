"""The assembler and disassembler. `assembler.py` says how the stages fit together."""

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
