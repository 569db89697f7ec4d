"""The instruction reference, for the terminal and as Markdown, made from the table.

`python -m npu_emu.isa.reference > docs/instructions.md` rewrites the manual's page.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from .elements import from_bits
from .formula import evaluate
from .instruction import Formula, Instruction, Kind, Operand
from .operands import CONSTANTS, type_variables
from .table import ROWS, UNITS

_WIDTH = 80
_TITLES = {
    "scalar": "Scalar",
    "sync": "Synchronisation",
    "vector": "Vector",
    "mte": "Data movement",
    "cube": "Cube",
}
_KINDS = {
    Kind.RESULT: "register, written",
    Kind.REGISTER: "register",
    Kind.VALUE: "register or constant",
    Kind.INTEGER: "64 bits",
    Kind.LABEL: "label",
    Kind.STRING: "string",
    Kind.ARGUMENT: "tensor, scalar or launch expression",
}
_VARIABLES = {
    "lanes": "the lanes of one repeat: 256 bytes of the widest type",
    "src_size": "the bytes in an element of the last suffix, or 1 without a suffix",
    "dst_size": "the bytes in an element of the first suffix",
    "src_bits": "the bits in an element of the last suffix",
    "dst_bits": "the bits in an element of the first suffix",
}
_INTRODUCTION = """\
# Instructions

<!-- Generated: python -m npu_emu.isa.reference > docs/instructions.md -->

`npu-emu isa MNEMONIC` shows the same in the terminal. [The language](language.md) says how
operands are written.

- `.T` stands for a type suffix, and `.D.S` for the destination's type and then the source's.
- Operands on the syntax line go by position or as `name=value`. The others are optional, and go
  by name. A default of "none" means that leaving the operand out has a meaning of its own.
- An integer or an address may use one register, times and plus constants. A value out of range is
  an error: at assembly if it is constant, and otherwise at run time.
- A datablock is 32 bytes. Strides run from start to start.
{variables}
- The examples use the buffers `xs`, `ys`, `zs` and `ws` in UB, `tile` in L1, `a0`, `b0` and `c0` in
  L0A, L0B and L0C, `biases` in BT and `words` in FB, and the label `done`.
"""


def syntax(row: Instruction) -> str:
    """As in `vadd.T dst, src0, src1`."""
    return f"{_mnemonic(row)} {_positional(row)}".rstrip()


def overview() -> str:
    """Every instruction on one line, by unit."""
    width = max(len(row.name) for row in ROWS) + 4
    lines = []
    for unit, rows in UNITS.items():
        lines.append(_TITLES[unit])
        for row in rows:
            lines += _hanging(f"  {row.name}".ljust(width), row.summary)
        lines.append("")
    return "\n".join([*lines, "npu-emu isa MNEMONIC shows the operands and an example."])


def describe(row: Instruction) -> str:
    """All that the table says about one instruction."""
    lines = [syntax(row), *_hanging("    ", row.summary), ""]
    facts = {"Pipe": _pipe(row), "Types": _types(row), "Aliases": ", ".join(row.aliases)}
    for title, text in (facts | {"Split chip": _on_split_chip(row)}).items():
        lines += _hanging(f"{title}:".ljust(12), text)
    width = max((len(operand.name) for operand in row.operands), default=0) + 5
    by_name = [operand for operand in row.operands if operand not in row.by_position]
    for title, operands in (("Operands", row.by_position), ("By name", by_name)):
        if operands:
            lines += ["", f"{title}:"]
        for operand in operands:
            lines += _hanging(f"  {operand.name}".ljust(width), describe_operand(row, operand))
    used = " ".join(lines)
    terms = [f"{name} is {text}" for name, text in _VARIABLES.items() if _uses(used, name)]
    for title, notes in (("Where", terms), ("Rules", _rules(row))):
        if notes:
            lines += ["", f"{title}:"]
        lines += [line for note in notes for line in _hanging("  - ", note)]
    return "\n".join([*lines, "", "Example:", f"  {row.example}"])


def describe_operand(row: Instruction, operand: Operand) -> str:
    """Its meaning, its values and its default, on one line."""
    default = f"default {_default(row, operand)}" if operand.optional else ""
    return "; ".join(filter(None, (operand.doc, _values(row, operand), default)))


def markdown() -> str:
    variables = "\n".join(f"- `{name}` is {text}." for name, text in _VARIABLES.items())
    lines = [_INTRODUCTION.format(variables=variables)]
    lines += _table(("Unit", "Instructions"), map(_index_row, UNITS))
    for unit, rows in UNITS.items():
        lines += [f"## {_TITLES[unit]}", ""]
        for group in _groups(rows):
            lines += _markdown_group(group)
    return "\n".join(lines).rstrip() + "\n"


def _groups(rows: Iterable[Instruction]) -> list[list[Instruction]]:
    """Neighbouring rows that can share one table of operands."""

    def shared(row: Instruction) -> object:
        return _operand_rows(row), _rules(row), row.pipe, _on_split_chip(row)

    return [list(group) for _, group in groupby(rows, shared)]


def _heading(group: Sequence[Instruction]) -> str:
    return ", ".join(row.name for row in group)


def _index_row(unit: str) -> tuple[str, str]:
    links = (
        f"[{row.name}](#{_heading(group).replace(', ', '-')})"
        for group in _groups(UNITS[unit])
        for row in group
    )
    return _TITLES[unit], " ".join(links)


def _markdown_group(group: Sequence[Instruction]) -> Iterator[str]:
    first = group[0]
    facts = f"Pipe: {_pipe(first)}."
    if split := _on_split_chip(first):
        facts += f" On a split chip: {split}."
    yield from (f"### {_heading(group)}", "", facts, "")
    rows = [
        (
            f"`{syntax(row)}`" + "".join(f", also `{alias}`" for alias in row.aliases),
            _types(row),
            re.sub(r"([*<\[])", r"\\\1", row.summary),
            f"`{row.example}`",
        )
        for row in group
    ]
    yield from _table(("Syntax", "Types", "Meaning", "Example"), rows)
    yield from _table(("Operand", "Unit or meaning", "Values", "Default"), _operand_rows(first))
    if rules := _rules(first):
        yield from (*(f"- {rule}" for rule in rules), "")


def _operand_rows(row: Instruction) -> list[tuple[str, ...]]:
    return [
        (f"`{o.name}`", o.doc, _values(row, o), _default(row, o) if o.optional else "")
        for o in row.operands
    ]


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A Markdown table without its empty columns."""
    columns = [column for column in zip(titles, *rows, strict=True) if any(column[1:])]
    if not columns:
        return []
    header, *body = zip(*columns, strict=True)
    cells = (
        [c.replace("|", "\\|") for c in line] for line in (header, ["---"] * len(header), *body)
    )
    return [*(f"| {' | '.join(line)} |" for line in cells), ""]


def _hanging(start: str, text: str) -> list[str]:
    indent = " " * len(start)
    return textwrap.wrap(text, _WIDTH, initial_indent=start, subsequent_indent=indent)


def _uses(text: str, variable: str) -> bool:
    """Whether a formula in the text has the variable; "lanes" is also a plain word."""
    return (
        variable in text
        if "_" in variable
        else bool(re.search(rf"\.\.{variable}|{variable} \*", text))
    )


def _mnemonic(row: Instruction) -> str:
    lengths = sorted({len(variant) for variant in row.variants})
    if lengths == [0]:
        return row.name
    suffix = ".T" if 1 in lengths else ".D.S"
    return f"{row.name}[{suffix}]" if 0 in lengths else f"{row.name}{suffix}"


def _positional(row: Instruction) -> str:
    names = [f"[{o.name}]" if o.optional else o.name for o in row.by_position]
    return ", ".join([*names[:2], "...", names[-1]] if row.name == "print" else names)


def _pipe(row: Instruction) -> str:
    names_pipe = any(o.keywords and o.keywords.name == "pipe" for o in row.operands)
    return "the one that it names" if names_pipe else str(row.pipe)


def _types(row: Instruction) -> str:
    return " ".join(".".join(map(str, variant)) for variant in row.variants if variant)


def _on_split_chip(row: Instruction) -> str:
    if not row.cores:
        return f"not available; use {row.instead}" if row.instead else "not available"
    return f"{min(row.cores)} cores only" if len(row.cores) == 1 else ""


def _formula(row: Instruction, formula: Formula) -> str:
    """The formula's value if it is the same for every type, and else the formula."""
    try:
        values = {evaluate(formula, type_variables(variant)) for variant in row.variants}
    except KeyError:
        values = set()
    if len(values) == 1:
        return str(values.pop())
    words = str(formula).replace("//", "/")
    words = re.sub(r"(\S.*?) if (.+?) else ", r"\1 if \2, else ", words)
    return re.sub(r"\b[A-Z]+_(\w+)", lambda m: m[1].lower() if m[0] in CONSTANTS else m[0], words)


def _values(row: Instruction, operand: Operand) -> str:
    if operand.keywords:
        return ", ".join(operand.keywords.words)
    if operand.kind is Kind.ELEMENT:
        return f"register, or a number as {operand.element or 'the source type'}"
    step = _formula(row, operand.multiple)
    if operand.kind is Kind.ADDRESS:
        memories = " or ".join(memory.name for memory in operand.memories)
        return (
            f"address in {memories}" if step == "1" else f"address in {memories}, aligned to {step}"
        )
    if operand.low is None or operand.high is None:
        return _KINDS[operand.kind]
    high = _formula(row, operand.high)
    if "_type" in high:  # the operand's own text says which types reach it
        high = str(max(evaluate(operand.high, type_variables(types)) for types in row.variants))
    if " " in high:
        high = f"({high})"
    bounds = f"{_formula(row, operand.low)}..{high}"
    return bounds if step == "1" else f"{bounds}, a multiple of {step}"


def _default(row: Instruction, operand: Operand) -> str:
    if operand.default is None:
        return "none"
    if operand.keywords and isinstance(operand.default, int):
        return operand.keywords.words[operand.default]
    if operand.element and isinstance(operand.default, int):
        return str(from_bits(operand.default, operand.element))
    return _formula(row, operand.default)


def _rules(row: Instruction) -> list[str]:
    """The rules' messages, without the parts that quote one faulty instruction's values."""
    rules = []
    for rule in row.rules:
        text = re.sub(r"^(\w+) is \S+, but must ", r"\1 must ", rule.message)
        text = re.sub(r"^\w+ is \S+, but ", "", text)
        text = re.sub(r", but \w+ is \{\w+\}$| of \{lanes\} lanes", "", text)
        rules.append(re.sub(r"\{(\w+)\}", r"\1", text))
    return list(dict.fromkeys(rules))


if __name__ == "__main__":
    print(markdown(), end="")
