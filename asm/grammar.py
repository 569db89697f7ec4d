"""The grammar of one statement, for PLY's yacc. The tables are built in memory, once."""

import copy
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ply import yacc

from .lexer import TOKENS, Token
from .syntax import Call, Index, Named, Node, Operation, Slice

Action = Callable[[Any], None]

tokens = TOKENS
start = "statement"
precedence = (
    ("right", "?", ":"),
    ("left", "OR"),
    ("left", "AND"),
    ("left", "|"),
    ("left", "^"),
    ("left", "&"),
    ("left", "EQUALITY"),
    ("left", "ORDER"),
    ("left", "SHIFT"),
    ("left", "SUM"),
    ("left", "PRODUCT"),
    ("right", "NOT"),
)
_BINARY = ("OR", "AND", "'|'", "'^'", "'&'", "EQUALITY", "ORDER", "SHIFT", "SUM", "PRODUCT")


class Unexpected(Exception):
    """`token` is None at the end of the statement."""

    def __init__(self, token: Token | None):
        super().__init__()
        self.token = token


def rule(name: str, *choices: str) -> Callable[[Action], Action]:
    """PLY reads productions from docstrings; setting them here also works under python -OO."""

    def attach(action: Action) -> Action:
        action.__doc__ = f"{name} : " + "\n| ".join(choices)
        return action

    return attach


@rule("statement", "NAME", "DIRECTIVE", "NAME operands", "DIRECTIVE operands")
def p_statement(p: Any) -> None:
    p[0] = p[2] if len(p) == 3 else []


@rule("statement", "MACRO NAME", "MACRO NAME operands", "MACRO NAME COMMA operands")
def p_macro_header(p: Any) -> None:
    p[0] = [p[2], *(p[len(p) - 1] if len(p) > 3 else ())]


@rule("operands", "expression", "named")
def p_first_operand(p: Any) -> None:
    p[0] = [p[1]]


@rule("operands", "operands COMMA expression", "operands COMMA named")
def p_next_operand(p: Any) -> None:
    p[0] = p[1]
    p[0].append(p[3])


@rule("named", "NAME '=' expression")
def p_named(p: Any) -> None:
    p[0] = Named(p[1].span.through(p[3].span), p[1], p[3])


@rule("expression", "NAME", "NUMBER", "STRING", "indexed")
def p_atom(p: Any) -> None:
    p[0] = p[1]


@rule("expression", "'(' expression ')'")
def p_parentheses(p: Any) -> None:
    p[0] = p[2]._replace(span=p[1].span.through(p[3].span))


@rule("expression", "NOT expression", "SUM expression %prec NOT")
def p_unary(p: Any) -> None:
    p[0] = Operation(p[1].span.through(p[2].span), p[1].text, (p[2],))


@rule("expression", *(f"expression {operator} expression" for operator in _BINARY))
def p_binary(p: Any) -> None:
    p[0] = Operation(p[1].span.through(p[3].span), p[2].text, (p[1], p[3]))


@rule("expression", "expression '?' expression ':' expression")
def p_choice(p: Any) -> None:
    p[0] = Operation(p[1].span.through(p[5].span), "?:", (p[1], p[3], p[5]))


@rule("expression", "NAME '(' items ')'")
def p_call(p: Any) -> None:
    p[0] = Call(p[1].span.through(p[4].span), p[1], tuple(p[3]))


@rule("indexed", "NAME '[' items ']'", "indexed '[' items ']'")
def p_index(p: Any) -> None:
    p[0] = Index(p[1].span.through(p[4].span), p[1], tuple(p[3]))


@rule("items", "item", "items COMMA item")
def p_items(p: Any) -> None:
    p[0] = p[1] if len(p) == 4 else []
    p[0].append(p[len(p) - 1])


@rule("item", "expression")
def p_item(p: Any) -> None:
    p[0] = p[1]


@rule("item", "bounds", "expression bounds")
def p_slice(p: Any) -> None:
    colon, stop, step = p[len(p) - 1]
    p[0] = Slice(colon.span, (p[1] if len(p) == 3 else None, stop, step))


@rule("bounds", "':' bound", "':' bound ':' bound")
def p_bounds(p: Any) -> None:
    p[0] = (p[1], p[2], p[4] if len(p) == 5 else None)


@rule("bound", "expression", "")
def p_bound(p: Any) -> None:
    p[0] = p[1] if len(p) == 2 else None


def p_error(token: Token | None) -> None:
    raise Unexpected(token)


def build_parser(errorlog: Any) -> Any:
    # The grammar is SLR, whose tables take half as long to build as LALR's.
    module = sys.modules[__name__]
    return yacc.yacc("SLR", module=module, write_tables=False, debug=False, errorlog=errorlog)


@cache
def _prototype() -> Any:
    return build_parser(yacc.NullLogger())


class Grammar:
    """A parser keeps its stacks in itself, so each user takes a copy; the tables are shared."""

    def __init__(self) -> None:
        self._parser = copy.copy(_prototype())

    def operands(self, statement: Sequence[Token]) -> list[Node]:
        """The operands that follow a statement's first token. Raises Unexpected."""
        next_token = iter([*statement, None]).__next__
        operands: list[Node] = self._parser.parse(lexer=self, tokenfunc=next_token)
        return operands
