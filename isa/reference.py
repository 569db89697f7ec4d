"""The instruction reference, for the terminal and as Markdown."""

from .instruction import Instruction


def syntax(row: Instruction, options: bool = True) -> str:
    suffixes = {0: "", 1: ".T", 2: ".D.S"}[min(map(len, row.variants))]
    names = [f"[{o.name}]" if o.optional else o.name for o in row.by_position]
    return f"{row.name}{suffixes} {', '.join(names)}".rstrip()
