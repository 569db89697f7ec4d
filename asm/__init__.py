"""The assembler and disassembler."""
