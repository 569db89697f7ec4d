"""Formulas: the integer expressions in the table, which Python and the generated C both run.

They are written in Python's syntax, with `//` and `%` on non-negative values only. They may use

- the instruction's operands, by name, and `given(name)`, which tells whether one was written;
- `dst_type` and `src_type` (the first and last suffix), `dst_size` and `src_size` (1 with no
  suffix), and `lanes`, the lanes of a vector repeat;
- keywords and types as constants, such as `ROUND_ODD`, `TYPE_F16` and `TYPE_NONE`;
- `min`, `max` and `align_up`.
"""

import ast
import operator
from collections.abc import Callable, Container, Mapping
from functools import cache

from .instruction import Formula

_Function = Callable[[Mapping[str, int], Container[str]], int]
_OPERATORS: dict[type[ast.AST], tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("/", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "min": min,
    "max": max,
    "align_up": lambda value, step: -(-value // step) * step,
}


@cache
def _parse(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def evaluate(formula: Formula, values: Mapping[str, int], given: Container[str] = ()) -> int:
    """Raises KeyError if the result depends on a name that `values` lacks."""
    return formula if isinstance(formula, int) else int(_compiled(formula)(values, given))


@cache
def _compiled(formula: str) -> _Function:
    return _function(_parse(formula))


def _function(node: ast.expr) -> _Function:
    """A closure for each node, so that a long source does not walk the tree for every line."""
    match node:
        case ast.Constant(int(constant)):
            return lambda values, given: constant
        case ast.Name(name):
            return lambda values, given: values[name]
        case ast.Call(ast.Name("given"), [ast.Name(name)]):
            return lambda values, given: name in given
        case ast.Call(ast.Name(function), [left, right]):
            return _applying(_FUNCTIONS[function], _function(left), _function(right))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return _applying(_OPERATORS[type(op)][1], _function(left), _function(right))
        case ast.BoolOp(op, terms):
            combine, parts = all if isinstance(op, ast.And) else any, list(map(_function, terms))
            return lambda values, given: combine(part(values, given) for part in parts)
        case ast.UnaryOp(ast.Not(), term):
            inner = _function(term)
            return lambda values, given: not inner(values, given)
        case ast.IfExp(test, then, otherwise):
            holds, yes, no = map(_function, (test, then, otherwise))
            return lambda values, given: (yes if holds(values, given) else no)(values, given)
    raise SyntaxError(f"not a formula: {ast.unparse(node)}")


def _applying(function: Callable[[int, int], int], left: _Function, right: _Function) -> _Function:
    return lambda values, given: function(left(values, given), right(values, given))


def to_c(formula: Formula, names: Mapping[str, str], given: Mapping[str, str]) -> str:
    """The formula in C; `names` and `given` hold the C for each operand."""

    def text(node: ast.expr) -> str:
        match node:
            case ast.Constant(int(constant)):
                return str(constant)
            case ast.Name(name):
                return names.get(name, name)
            case ast.Call(ast.Name("given"), [ast.Name(name)]):
                return given[name]
            case ast.Call(ast.Name(function), [left, right]):
                return f"{function}_i64({text(left)}, {text(right)})"
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return f"({text(left)} {_OPERATORS[type(op)][0]} {text(right)})"
            case ast.BoolOp(op, terms):
                joint = " && " if isinstance(op, ast.And) else " || "
                return f"({joint.join(map(text, terms))})"
            case ast.UnaryOp(ast.Not(), term):
                return f"(!{text(term)})"
            case ast.IfExp(test, then, otherwise):
                return f"({text(test)} ? {text(then)} : {text(otherwise)})"
        raise SyntaxError(f"not a formula: {formula}")

    return str(formula) if isinstance(formula, int) else text(_parse(formula))
