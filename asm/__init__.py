"""The assembler and disassembler. `assembler.py` says how the stages fit together."""
