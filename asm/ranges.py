"""Interval arithmetic. It shows that a value is not negative, so that a division can be a shift,
and that a divisor or a loop's step is not zero, so that it needs no check."""

from collections.abc import Mapping, Sequence
from itertools import product

from ..isa.integers import ceil_div
from .values import ANY, Affine, Atom, Computed, Range, Register

TRUTH_VALUED = ("!", "<", "<=", ">", ">=", "==", "!=", "&&", "||")
DIVIDING = ("/", "%", "ceil_div", "align_up")
NOT_NEGATIVE = Range(low=0)
MOST_BLOCKS = 1 << 31  # more than any launch or chip has


def range_of(value: Affine, known: Mapping[Register, Range]) -> Range:
    low = high = value.offset
    for atom, factor in value.terms:
        ends = [end * factor for end in _atom_range(atom, known)]
        low, high = low + min(ends), high + max(ends)
    return _unless_wrapped(low, high)


def _atom_range(atom: Atom, known: Mapping[Register, Range]) -> Range:
    if isinstance(atom, Register):
        return known.get(atom, ANY)
    if isinstance(atom, Computed):
        return result_range(atom.operator, [range_of(each, known) for each in atom.operands])
    return atom.range


def _unless_wrapped(*ends: int) -> Range:
    low, high = min(ends), max(ends)
    return Range(low, high) if ANY.low <= low and high <= ANY.high else ANY


def result_range(operator: str, operands: Sequence[Range]) -> Range:
    """What an operator can give, if its integer operands lie in these ranges."""
    if operator in TRUTH_VALUED:
        return Range(0, 1)
    if operator == "?:":
        return _unless_wrapped(*operands[1], *operands[2])
    if len(operands) != 2:
        return ANY
    a, b = operands
    match operator:
        case "+":
            return _unless_wrapped(a.low + b.low, a.high + b.high)
        case "-":
            return _unless_wrapped(a.low - b.high, a.high - b.low)
        case "*":
            return _unless_wrapped(*(x * y for x, y in product(a, b)))
        case "min":
            return Range(min(a.low, b.low), min(a.high, b.high))
        case "max":
            return Range(max(a.low, b.low), max(a.high, b.high))
        case "&" if a.low >= 0 or b.low >= 0:
            return Range(0, min(each.high for each in operands if each.low >= 0))
        case "%" | ">>" if a.low >= 0:
            return Range(0, a.high)
        case "/" | "ceil_div" if a.low >= 0 and b.low >= 0:
            low = 1 if operator == "ceil_div" and a.low > 0 else 0
            return Range(low, ceil_div(a.high, max(b.low, 1)))
        case "align_up" if a.low >= 0 and b.low >= 0:
            return _unless_wrapped(a.low, a.high + b.high)
    return ANY


def may_be_zero(values: Range) -> bool:
    return values.low <= 0 <= values.high
