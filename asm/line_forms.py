"""Lines that differ only in their numbers parse alike, so the grammar sees only the first two.

Unrolled and generated code is made of such lines. Each later one keeps just its text, and its
operands are parsed if something asks for them. `form_resolver.py` seldom needs to.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from .syntax import Call, Form, Index, Literal, Name, Node, Operation, Span, Statement

_LONGEST_LINE = 400

# The patterns take the first digit before they look back, since `re` finds a digit quickly.
# They match only numbers that are sure to be valid. Any other stays part of its line's form.
_REST_OF_A_NUMBER = r"""
    (?<![\w.].) (?<![eE][-+].)                  # the digit starts a token
    (?: (?<=0) x [0-9a-fA-F]{1,15}
      | (?: (?<=0) | (?<!0) [0-9]{0,17} ) (?: \. [0-9]{1,30} )?
    )
"""
_REST_OF_A_REGISTER = r"(?<=\bx.) [0-9]?"
_NUMBER = re.compile(rf"([0-9] {_REST_OF_A_NUMBER} (?![\w.]))", re.VERBOSE)
_VARYING = re.compile(
    rf"[0-9] (?: {_REST_OF_A_NUMBER} | {_REST_OF_A_REGISTER} ) (?![\w.])", re.VERBOSE
)


class LineForms:
    """The forms of one file's lines. `parse` gives the operands of a statement that has one."""

    def __init__(self, file: str, parse: Callable[[Statement], Sequence[Node]]):
        self._file, self._parse = file, parse
        self._forms: dict[str, Form] = {}
        self._seen_once: set[str] = set()
        self._key = ""  # of the latest line: its code, with 1 for each number

    def recognise(self, line: str, number: int) -> Statement | None:
        code = line.partition(";")[0]
        self._key = _VARYING.sub("1", code)
        form = self._forms.get(self._key)
        if form is None:
            return None
        head = Name(Span(self._file, number, form.column, len(form.head)), form.head)
        statement = Statement(head, None, tokens=form.tokens)
        statement.form, statement.text = form, code
        return statement

    def learn(self, statement: Statement, line: str, tokens: int, last: Span) -> None:
        """The statement must be all that the latest line holds, up to the token `last`."""
        if self._key not in self._seen_once:
            self._seen_once.add(self._key)
            return
        code, (span, head) = line.partition(";")[0], statement.head
        has_only_tokens = len(code.rstrip()) == last.column - 1 + last.length
        if len(code) > _LONGEST_LINE or not has_only_tokens or _VARYING.search(head):
            return
        starts = [code.count(",", 0, node.span.column - 1) for node in statement.operands]
        pieces = [slice(*ends) for ends in pairwise([*starts, code.count(",") + 1])]
        form = Form(head, span.column, tokens, pieces, self._parse)
        statement.form, statement.text = form, code
        self._forms[self._key] = form


class OperandForms:
    """Parses operands that hold no string, and likewise only the first of each form.

    The nodes have the spans of that first one, so they must not be used to report an error.
    """

    def __init__(self, parse: Callable[[str], Node]):
        self._parse = parse
        self._first: dict[tuple[str, ...], Node] = {}

    def parse(self, text: str) -> Node:
        parts = _NUMBER.split(text)
        form = tuple(parts[::2])
        if first := self._first.get(form):
            return _with_numbers(first, iter(parts[1::2]))
        node = self._parse(text)
        if _count_literals(node) == len(parts) // 2:
            self._first[form] = node
        return node


def _with_numbers(node: Node, numbers: Iterator[str]) -> Node:
    if isinstance(node, Literal):
        text = next(numbers)
        return Literal(node.span, float(text) if "." in text else int(text, 0))
    if isinstance(node, Operation):
        operands = tuple([_with_numbers(each, numbers) for each in node.operands])
        return Operation(node.span, node.operator, operands)
    if isinstance(node, Index):
        base = _with_numbers(node.base, numbers)
        return Index(node.span, base, tuple([_with_numbers(each, numbers) for each in node.items]))
    if isinstance(node, Call):
        arguments = tuple([_with_numbers(each, numbers) for each in node.arguments])
        return Call(node.span, node.function, arguments)
    return node


def _count_literals(node: Node) -> int:
    match node:
        case Operation(_, _, parts) | Call(_, _, parts):
            return sum(map(_count_literals, parts))
        case Index(_, base, items):
            return sum(map(_count_literals, (base, *items)))
    return int(isinstance(node, Literal))
