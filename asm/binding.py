"""Matches the operands of a statement to their names: for instructions, macros and directives."""

from collections.abc import Collection, Sequence
from functools import cache

from ..diag.spelling import counted, did_you_mean, listed
from .nesting import USAGE
from .symbols import Scope
from .syntax import Named, Node, Statement


def bind(
    statement: Statement,
    scope: Scope,
    positional: Sequence[str],
    required: Collection[str],
    names: Collection[str],
    usage: str,
    fold_case: bool = True,
) -> dict[str, Node]:
    """Each given operand by name. `names` holds all that exist, and `usage` is shown as the fix."""
    title = statement.head.text
    given: dict[str, Node] = {}
    for position, node in enumerate(statement.operands):
        if isinstance(node, Named):
            name = node.name.text.lower() if fold_case else node.name.text
            if name not in names:
                fix = did_you_mean(name, names) or usage
                raise scope.error(node.name, f"{title} has no operand {node.name.text}", fix)
            if name in given:
                raise scope.error(node.name, f"{name} is given twice")
            given[name] = node.value
            continue
        if position >= len(positional):
            raise scope.error(node, *_too_many(statement, node, len(positional), usage))
        if positional[position] in given:
            raise scope.error(node, f"{positional[position]} is given twice", usage)
        given[positional[position]] = node
    if missing := [name for name in required if name not in given]:
        raise scope.error(statement.head, f"{title} is missing {listed(missing, 'and')}", usage)
    return given


def _too_many(statement: Statement, extra: Node, count: int, usage: str) -> tuple[str, str]:
    message = f"{statement.head.text} takes {counted(count, 'operand')} by position"
    if extra.span.line != statement.head.span.line:
        return message, "the line above goes on, because of how it ends"
    return message, usage


def bind_directive(statement: Statement, scope: Scope) -> dict[str, Node]:
    return bind(statement, scope, *_signature(statement.directive))


@cache
def _signature(directive: str) -> tuple[list[str], list[str], list[str], str]:
    usage = USAGE[directive]
    parts = usage.replace("[dims]", "").split(", ")
    names = [part.strip("[]=") for part in parts]
    positional = [part.strip("[]") for part in parts if not part.endswith("=")]
    required = [part for part in parts if part.isidentifier()]
    return positional, required, names, f"write {directive} {usage}"
