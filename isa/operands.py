"""Checks operand values against the table, for the assembler and for fault reports alike."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from .elements import ALL_TYPES
from .formula import evaluate
from .instruction import Instruction, Kind, Operand, Suffixes
from .table import KEYWORDS

TYPE_CODES = {name: code for code, name in enumerate(("none", *ALL_TYPES))}
CONSTANTS = {f"TYPE_{name.upper()}": code for name, code in TYPE_CODES.items()} | {
    f"{keywords.name}_{word}".upper(): index
    for keywords in KEYWORDS
    for index, word in enumerate(keywords.words)
}


class Problem(NamedTuple):
    operand: str
    message: str


def type_variables(suffixes: Suffixes) -> dict[str, int]:
    """What formulas know before any operand has a value."""
    dst, src = (suffixes[0], suffixes[-1]) if suffixes else (None, None)
    dst_size, src_size = (dst.size, src.size) if dst and src else (1, 1)
    return CONSTANTS | {
        "dst_type": TYPE_CODES[dst.name if dst else "none"],
        "src_type": TYPE_CODES[src.name if src else "none"],
        "dst_size": dst_size,
        "src_size": src_size,
        "dst_bits": dst.bits if dst else 8,
        "src_bits": src.bits if src else 8,
        "lanes": 256 // max(dst_size, src_size),
    }


def with_defaults(
    row: Instruction, suffixes: Suffixes, known: Mapping[str, int], given: Collection[str]
) -> dict[str, int]:
    """Every formula variable whose value follows from the `known` operands."""
    values = type_variables(suffixes) | dict(known)
    for operand in row.operands:
        if operand.name not in given:
            with suppress(KeyError):
                values[operand.name] = evaluate(operand.default or 0, values, given)
    return values


def find_problems(
    row: Instruction, suffixes: Suffixes, known: Mapping[str, int], given: Collection[str]
) -> list[Problem]:
    """What is wrong with the `given` operands, as far as the `known` values among them show."""
    types = type_variables(suffixes)
    problems = [
        Problem(operand.name, message)
        for operand in row.operands
        if operand.name in known
        for message in _range_problems(operand, known[operand.name], types)
    ]
    if problems or not row.rules:
        return problems
    values = with_defaults(row, suffixes, known, given)
    for rule in row.rules:
        with suppress(KeyError):
            if not evaluate(rule.holds, values, given):
                # A later rule may rely on this one, so the first broken rule is the last.
                return [Problem(rule.blame, rule.message.format_map(values))]
    return []


def _range_problems(operand: Operand, value: int, types: Mapping[str, int]) -> Iterator[str]:
    if operand.low is None or operand.high is None:
        return
    low, high = evaluate(operand.low, types), evaluate(operand.high, types)
    if not low <= value <= high:
        yield f"{operand.name} is {value}, but must be in {low}..{high}"
    elif operand.kind is Kind.INTEGER and value % (step := evaluate(operand.multiple, types)):
        yield f"{operand.name} is {value}, but must be a multiple of {step}"
