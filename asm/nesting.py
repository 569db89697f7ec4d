"""The directives that exist, and the nesting of those that open and close a body."""

from collections.abc import Iterable
from typing import NamedTuple

from ..diag.spelling import closest
from ..isa.binary import Extent
from . import foreign_syntax
from .diagnostics import Diagnostics, LimitExceeded, SourceError
from .limits import MAX_NESTING_DEPTH
from .syntax import LABEL, Statement

# How each directive is written. Optional operands are in brackets, and those that go only by
# name end in "=".
USAGE = {
    ".kernel": "name",
    ".in": "name, type[dims]",
    ".out": "name, type[dims]",
    ".inout": "name, type[dims]",
    ".workspace": "name, type[dims]",
    ".const": "name, type[dims], values...",
    ".dim": "name, [default]",
    ".scalar": "name, type, [default]",
    ".require": "condition, [message]",
    ".blocks": "count",
    ".buffer": "name, memory, type[dims], layout=, at=",
    ".reg": "names...",
    ".entry": "core",
    ".sync": "mode",
    ".disjoint": "tensor",
    ".equ": "name, value",
    ".default": "name, value",
    ".macro": "name parameters...",
    ".rept": "count, [index]",
    ".if": "condition",
    ".elif": "condition",
    ".for": "name, start, stop, [step]",
    ".while": "condition",
    ".loc": "file, line, [column]",
    ".include": "file",
    ".assert": "condition, [message]",
}
_CLOSERS = {
    ".kernel": ".end",
    ".macro": ".endm",
    ".rept": ".endr",
    ".if": ".endif",
    ".for": ".endfor",
    ".while": ".endwhile",
}
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}
_BRANCHES = (".elif", ".else")
_BARE = (".else", ".break", ".continue", *_OPENERS)
DIRECTIVES = (*USAGE, *_BARE)
_KNOWN = frozenset((*DIRECTIVES, LABEL, ""))


class _Open(NamedTuple):
    """A directive whose closing one has not come yet."""

    statement: Statement
    body: list[Statement]  # which the next statement joins: its own, or its last branch's
    is_repeated: bool


def nest(statements: Iterable[Statement], diagnostics: Diagnostics) -> list[Statement]:
    """Moves statements into the `body` of the directive around them, and drops the closing ones."""
    top: list[Statement] = []
    opened: list[_Open] = []

    def report(statement: Statement, message: str, fix: str = "") -> None:
        diagnostics.report(SourceError.at(statement.head.span, message, fix))

    def close(down_to: int) -> None:
        while len(opened) > down_to:
            outer = opened.pop().statement
            report(outer, f"{outer.directive} has no {_CLOSERS[outer.directive]}")

    def end_body(statement: Statement) -> None:
        directive = statement.directive
        opener = _OPENERS.get(directive, ".if")
        matches = [i for i, outer in enumerate(opened) if outer.statement.directive == opener]
        if not matches:
            report(statement, f"{directive} has no {opener} before it")
            return
        close(matches[-1] + 1)
        outer, _, is_repeated = opened.pop()
        if directive in _OPENERS:
            outer.closer = statement
            return
        if not isinstance(outer.branches, list):
            outer.branches = []
        if outer.branches and outer.branches[-1].directive == ".else":
            report(statement, f"{directive} cannot follow .else")
        outer.branches.append(statement)
        statement.body = []
        opened.append(_Open(outer, statement.body, is_repeated))

    for statement in statements:
        if statement.directive not in _KNOWN:
            report(statement, *_mend_unknown(statement))
        directive = statement.directive
        if directive in _BARE and statement.operands and not statement.broken:
            report(statement, f"{directive} takes no operands")
        if directive == ".kernel" and opened and opened[-1].statement.directive == ".kernel":
            close(len(opened) - 1)
        _, body, is_repeated = opened[-1] if opened else (None, top, False)
        if is_repeated:
            line = statement.head.span.line
            statement.extent = (statement.extent or Extent(line, line))._replace(repeated=True)
        if directive in _OPENERS or directive in _BRANCHES:
            end_body(statement)
            continue
        body.append(statement)
        if directive in _CLOSERS:
            statement.body = []
            opened.append(_Open(statement, statement.body, is_repeated or directive == ".rept"))
            if len(opened) > MAX_NESTING_DEPTH:
                message = f"directives nest deeper than the limit of {MAX_NESTING_DEPTH}"
                raise LimitExceeded(SourceError.at(statement.head.span, message))
    close(0)
    return top


def _mend_unknown(statement: Statement) -> tuple[str, str]:
    """Reads an unknown directive as the one that was probably meant. Gives a message and a fix."""
    written = statement.directive
    hint = foreign_syntax.DIRECTIVES.get(written)
    meant = foreign_syntax.NESTING_DIRECTIVES.get(written) or (
        not hint and closest(written, sorted(_KNOWN))
    )
    statement.directive = meant or written
    statement.broken = True
    fix = hint or (f"did you mean {meant}?" if meant else "")
    return f"unknown directive {statement.head.text}", fix
