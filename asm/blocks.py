"""The directives that exist, and the nesting of those that open and close blocks."""

from ..diag.spelling import closest
from ..isa.binary import Extent
from . import habits
from .diagnostics import Diagnostics, Mistake, Refusal
from .limits import MAX_BLOCK_DEPTH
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
    ".equ": "name, value",
    ".default": "name, value",
    ".macro": "name parameters...",
    ".rept": "count, [index]",
    ".if": "condition",
    ".elif": "condition",
    ".include": "file",
    ".assert": "condition, [message]",
}
_CLOSERS = {".kernel": ".end", ".macro": ".endm", ".rept": ".endr", ".if": ".endif"}
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}
_BRANCHES = (".elif", ".else")
_BARE = (".else", *_OPENERS)
_KNOWN = frozenset((*USAGE, *_BARE, LABEL, ""))


def nest(statements: list[Statement], diagnostics: Diagnostics) -> list[Statement]:
    """Moves statements into the `body` of their block, and drops those that close one."""
    top: list[Statement] = []
    blocks: list[Statement] = []

    def report(statement: Statement, message: str, fix: str = "") -> None:
        diagnostics.report(Mistake.at(statement.head.span, message, fix))

    def close(down_to: int) -> None:
        while len(blocks) > down_to:
            block = blocks.pop()
            report(block, f"{block.directive} has no {_CLOSERS[block.directive]}")

    for statement in statements:
        if statement.directive not in _KNOWN:
            report(statement, *_mend_unknown(statement))
        directive = statement.directive
        if directive in _BARE and statement.operands and not statement.broken:
            report(statement, f"{directive} takes no operands")
        if directive == ".kernel" and blocks and blocks[-1].directive == ".kernel":
            close(len(blocks) - 1)
        if directive in _OPENERS or directive in _BRANCHES:
            opener = _OPENERS.get(directive, ".if")
            matches = [i for i, block in enumerate(blocks) if block.directive == opener]
            if not matches:
                report(statement, f"{directive} has no {opener} before it")
                continue
            close(matches[-1] + 1)
            branches = blocks[-1].branches
            if directive in _OPENERS:
                blocks.pop()
                continue
            if branches and branches[-1].directive == ".else":
                report(statement, f"{directive} cannot follow .else")
            branches.append(statement)
            continue
        if any(block.directive == ".rept" for block in blocks):
            line = statement.head.span.line
            statement.extent = (statement.extent or Extent(line, line))._replace(repeated=True)
        ((blocks[-1].branches or blocks)[-1].body if blocks else top).append(statement)
        if directive in _CLOSERS:
            blocks.append(statement)
            if len(blocks) > MAX_BLOCK_DEPTH:
                message = f"blocks nest deeper than the limit of {MAX_BLOCK_DEPTH}"
                raise Refusal(Mistake.at(statement.head.span, message))
    close(0)
    return top


def _mend_unknown(statement: Statement) -> tuple[str, str]:
    """Reads an unknown directive as the one that was probably meant. Gives a message and a fix."""
    written = statement.directive
    hint = habits.DIRECTIVES.get(written)
    meant = habits.BLOCK_DIRECTIVES.get(written) or (not hint and closest(written, sorted(_KNOWN)))
    statement.directive = meant or written
    statement.broken = True
    fix = hint or (f"did you mean {meant}?" if meant else "")
    return f"unknown directive {statement.head.text}", fix
