"""Expression trees with C's arithmetic: constant folding, and launch expressions."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

from .elements import TYPES, ElementType, to_bits, to_signed
from .integers import align_up, ceil_div

# A number, a name, or an operator or function followed by its operands: ("+", "n", 1).
Expression: TypeAlias = "int | float | str | tuple[Expression, ...]"

FUNCTIONS = {"min": 2, "max": 2, "ceil_div": 2, "align_up": 2, "sqrt": 1}  # and their arity
# Operators that give the bits of a number as an element. Source has `li.f16 rd, value` for them.
CONVERSIONS = {element: f"as_{name}" for name, element in TYPES.items()}
TESTS = ("isnan", "isinf")
CONVERTED_TO = {name: element for element, name in CONVERSIONS.items()}
MAX_TREE_SIZE, MAX_TREE_DEPTH = 4096, 64


class ExpressionError(ValueError):
    """An expression has no value, such as a division by zero."""


def _divide(a: float, b: float) -> float:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a / b if b else a * math.copysign(math.inf, b)


def _shift_count(count: int) -> int:
    if not 0 <= count < 64:
        raise ExpressionError(f"the shift count is {count}, but must be in 0..63")
    return count


def _convert(element: ElementType, value: float) -> int:
    try:
        return to_bits(value, element, may_overflow=True)
    except ValueError as error:
        raise ExpressionError(str(error)) from None


_ON_NUMBERS: dict[tuple[str, int], Callable[..., float]] = {
    ("+", 1): operator.pos,
    ("-", 1): operator.neg,
    ("!", 1): operator.not_,
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): _divide,
    ("<", 2): operator.lt,
    ("<=", 2): operator.le,
    (">", 2): operator.gt,
    (">=", 2): operator.ge,
    ("==", 2): operator.eq,
    ("!=", 2): operator.ne,
    ("min", 2): lambda a, b: type(a + b)(min(a, b)),
    ("max", 2): lambda a, b: type(a + b)(max(a, b)),
    ("sqrt", 1): lambda a: math.sqrt(a) if a >= 0 else math.nan,
    **{(name, 1): partial(_convert, element) for element, name in CONVERSIONS.items()},
}
_ON_INTEGERS: dict[tuple[str, int], Callable[..., float]] = {
    ("~", 1): operator.invert,
    ("%", 2): lambda a, b: a - b * _divide(a, b),
    ("&", 2): operator.and_,
    ("|", 2): operator.or_,
    ("^", 2): operator.xor,
    ("<<", 2): lambda a, b: a << _shift_count(b),
    (">>", 2): lambda a, b: a >> _shift_count(b),
    ("ceil_div", 2): ceil_div,
    ("align_up", 2): align_up,
}


def apply(name: str, *operands: float) -> float:
    """One strict operator or function on numbers. Integers wrap at 64 bits."""
    key = (name, len(operands))
    function = _ON_NUMBERS.get(key) or _ON_INTEGERS.get(key)
    if function is None:
        raise ExpressionError(f"{name} does not take {len(operands)} operands")
    if key in _ON_INTEGERS and not all(isinstance(operand, int) for operand in operands):
        raise ExpressionError(f"{name} takes integers, not floats")
    try:
        result = function(*operands)
    except ZeroDivisionError:
        raise ExpressionError("division by zero") from None
    return to_signed(int(result)) if isinstance(result, int) else result


def evaluate(expression: Expression, values: Mapping[str, float]) -> float:
    def look_up(name: Expression) -> float:
        if not isinstance(name, str) or name not in values:
            raise ExpressionError(f"{name} has no value here")
        return values[name]

    return evaluate_with(expression, look_up)


def evaluate_with(expression: Expression, look_up: Callable[[Expression], float]) -> float:
    """`look_up` gives the value of a name, of an array's element, ("[]", ...), and of the
    debugger's TESTS, which take whole arrays."""

    def value(part: Expression) -> float:
        match part:
            case int() | float():
                return part
            case str() | ("[]" | "isnan" | "isinf", *_):
                return look_up(part)
            case ("&&", left, right):
                return int(bool(value(left) and value(right)))
            case ("||", left, right):
                return int(bool(value(left) or value(right)))
            case ("?:", condition, then, otherwise):
                return value(then if value(condition) else otherwise)
            case (str(name), *operands):
                return apply(name, *map(value, operands))
        raise ExpressionError("the expression is malformed")

    return value(expression)


def names_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    elif isinstance(expression, tuple):
        for operand in expression[1:]:
            yield from names_in(operand)


def tree_extent(expression: Expression) -> tuple[int, int]:
    """The number of terms and operators, and how deep they nest."""
    if not isinstance(expression, tuple):
        return 1, 1
    sizes, depths = zip(*map(tree_extent, expression[1:]), strict=True)
    return 1 + sum(sizes), 1 + max(depths)


def is_operator(name: str, operands: int) -> bool:
    key = (name, operands)
    return key in _ON_NUMBERS or key in _ON_INTEGERS or key in (("&&", 2), ("||", 2), ("?:", 3))


def format_expression(expression: Expression) -> str:
    """Source text that parses back to the same tree."""

    def inner(operand: Expression) -> str:
        bare = not isinstance(operand, tuple) or operand[0] in FUNCTIONS or len(operand) == 2
        return format_expression(operand) if bare else f"({format_expression(operand)})"

    match expression:
        case (str(name), *operands) if name in FUNCTIONS:
            return f"{name}({', '.join(map(format_expression, operands))})"
        case (name, operand):
            return f"{name}{inner(operand)}"
        case (name, left, right):
            return f"{inner(left)} {name} {inner(right)}"
        case (_, condition, then, otherwise):
            return f"{inner(condition)} ? {inner(then)} : {inner(otherwise)}"
    return str(expression)
