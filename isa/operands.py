"""Checks operand values against the table, for the assembler and for fault reports alike."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from .elements import ALL_TYPES
from .formula import evaluate, variables
from .instruction import Instruction, Kind, Suffixes
from .table import BY_OPCODE, KEYWORDS

TYPE_CODES = {name: code for code, name in enumerate(("none", *ALL_TYPES))}
CONSTANTS = {f"TYPE_{name.upper()}": code for name, code in TYPE_CODES.items()} | {
    f"{keywords.name}_{word}".upper(): index
    for keywords in KEYWORDS
    for index, word in enumerate(keywords.words)
}


class Problem(NamedTuple):
    operand: str
    message: str


_UNKNOWN = Problem("", "")
_MOST_VERDICTS = 256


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
    return checks_of(row.opcode, suffixes, tuple(given)).problems(known)


class OperandChecks:
    """The ranges and rules of one instruction, for one choice of suffixes and given operands."""

    def __init__(self, row: Instruction, suffixes: Suffixes, given: tuple[str, ...]):
        self._row, self._suffixes, self._given = row, suffixes, given
        types = type_variables(suffixes)
        self._ranges = {
            operand.name: (
                evaluate(operand.low, types),
                evaluate(operand.high, types),
                evaluate(operand.multiple, types) if operand.kind is Kind.INTEGER else 1,
            )
            for operand in row.operands
            if operand.low is not None and operand.high is not None
        }
        self.ruled = _ruled_operands(row, given)  # the others cannot break a rule
        self._verdicts: dict[tuple[tuple[str, int], ...], Problem | None] = {}

    def problems(self, known: Mapping[str, int]) -> list[Problem]:
        problems = [
            Problem(name, message)
            for name in self._ranges
            if name in known and (message := self.out_of_range(name, known[name]))
        ]
        if problems:
            return problems
        broken = self.broken_rule({name: known[name] for name in known if name in self.ruled})
        return [broken] if broken else []

    def out_of_range(self, name: str, value: int) -> str:
        """The message, or "" if the value is allowed."""
        if name in self._ranges:
            low, high, step = self._ranges[name]
            if not low <= value <= high:
                return f"{name} is {value}, but must be in {low}..{high}"
            if value % step:
                return f"{name} is {value}, but must be a multiple of {step}"
        return ""

    def broken_rule(self, known: Mapping[str, int]) -> Problem | None:
        """Only the first is told, because a later rule may rely on an earlier one."""
        key = tuple(known.items())
        verdict = self._verdicts.get(key, _UNKNOWN)
        if verdict is _UNKNOWN:
            if len(self._verdicts) >= _MOST_VERDICTS:
                self._verdicts.clear()
            verdict = self._verdicts[key] = self._apply_rules(known)
        return verdict

    def _apply_rules(self, known: Mapping[str, int]) -> Problem | None:
        values = with_defaults(self._row, self._suffixes, known, self._given)
        for rule in self._row.rules:
            with suppress(KeyError):
                if not evaluate(rule.holds, values, self._given):
                    return Problem(rule.blame, rule.message.format_map(values))
        return None


@lru_cache(maxsize=1024)
def checks_of(opcode: int, suffixes: Suffixes, given: tuple[str, ...]) -> OperandChecks:
    return OperandChecks(BY_OPCODE[opcode], suffixes, given)


def _ruled_operands(row: Instruction, given: Collection[str]) -> set[str]:
    """Those whose values the rules use, directly or through another operand's default."""
    names = {name for rule in row.rules for name in variables(rule.holds)}
    names.update(name for rule in row.rules for name in re.findall(r"\{(\w+)", rule.message))
    for operand in reversed(row.operands):  # a default uses given or earlier operands
        if operand.name in names and operand.name not in given:
            names.update(variables(operand.default or 0))
    return names
