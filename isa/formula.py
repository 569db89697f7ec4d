"""Formulas: the integer expressions in the table, which Python and the generated C both run.

They are written in Python's syntax, with `//` and `%` on non-negative values only, and `and`
and `or` on truth values only. They may use

- the instruction's operands, by name, and `given(name)`, which tells whether one was written;
- `dst_type` and `src_type` (the first and last suffix), `dst_size` and `src_size` (1 with no
  suffix), `dst_bits` and `src_bits` likewise, and `lanes`, the lanes of a vector repeat;
- keywords and types as constants, such as `ROUND_ODD`, `TYPE_F16` and `TYPE_NONE`;
- `min`, `max` and `align_up`.
"""

import ast
import re
from collections.abc import Container, Mapping
from functools import cache
from types import CodeType
from typing import Any

from .instruction import Formula
from .integers import align_up

_C_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "/",
    ast.Mod: "%",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_FUNCTIONS = {
    "__builtins__": {},
    "min": min,
    "max": max,
    "align_up": align_up,
}


@cache
def _compiled(formula: str) -> CodeType:
    """`given(name)` asks about the operand's name, and not its value, so the name is quoted."""
    return compile(re.sub(r"given\((\w+)\)", r"('\1' in given)", formula), "<formula>", "eval")


def variables(formula: Formula) -> tuple[str, ...]:
    """The names whose values it may use."""
    return () if isinstance(formula, int) else _compiled(formula).co_names


def evaluate(formula: Formula, values: Mapping[str, int], given: Container[str] = ()) -> int:
    """Raises KeyError if the result depends on a name that `values` lacks."""
    return int(substitute(formula, values, given))


def substitute(formula: Formula, values: Mapping[str, Any], given: Container[str] = ()) -> Any:
    """`evaluate` for values of any type that has the formula's operators, such as symbols."""
    if isinstance(formula, int):
        return formula
    try:
        # Formulas are the table's own constants, never a user's text.
        return eval(_compiled(formula), _FUNCTIONS | {"given": given}, values)
    except NameError as error:
        raise KeyError(error.name) from None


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
                return f"({text(left)} {_C_OPERATORS[type(op)]} {text(right)})"
            case ast.BoolOp(op, terms):
                joint = " && " if isinstance(op, ast.And) else " || "
                return f"({joint.join(map(text, terms))})"
            case ast.UnaryOp(ast.Not(), term):
                return f"(!{text(term)})"
            case ast.IfExp(test, then, otherwise):
                return f"({text(test)} ? {text(then)} : {text(otherwise)})"
        raise SyntaxError(f"not a formula: {formula}")

    return str(formula) if isinstance(formula, int) else text(ast.parse(formula, mode="eval").body)
