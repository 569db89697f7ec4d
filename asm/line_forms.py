"""Lines that differ only in their digits parse alike, so the grammar sees only the first two.

Unrolled and generated code is made of such lines. Each later one keeps just its text, and its
operands are parsed if something asks for them. `form_resolver.py` seldom needs to.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from .lexer import Token
from .syntax import LABEL, Call, Form, Index, Literal, Name, Node, Operation, Span, Statement

_LONGEST_LINE = 400
_NOWHERE = Span("", 0, 0, 0)

# The patterns take the first digit before they look back, since `re` finds a digit quickly.
# A plain number is one that is sure to be valid. A line with any other number gets no form.
_REST_OF_A_PLAIN_NUMBER = r"""
    (?<![\w.].)
    (?: (?<=0) x [0-9a-fA-F]{1,15}
      | (?: (?<=0) | (?<!0) [0-9]{0,17} ) (?: \. [0-9]{1,30} )? (?: [eE] [-+]? [0-9][0-9]? )?
    ) (?![\w.])
"""
_REST_OF_A_NAME = r"(?<=[A-Za-z_].) [0-9]{0,8} (?! [\w.] | \W*= )"  # but not an operand's name
_PLAIN_NUMBER = re.compile(rf"([0-9] {_REST_OF_A_PLAIN_NUMBER})", re.VERBOSE)
_DIGITS = re.compile(rf"[0-9] (?: {_REST_OF_A_PLAIN_NUMBER} | {_REST_OF_A_NAME} )", re.VERBOSE)
_LABEL = re.compile(r"[ \t]*([A-Za-z_][A-Za-z_0-9]{0,99}):")

_Key = tuple[str, str]  # a line's first word, and its code with 1 for each run of digits


class LineForms:
    """The forms of one file's lines. `parse` gives the operands of a statement that has one."""

    def __init__(self, file: str, parse: Callable[[Statement], Sequence[Node]]):
        self._file, self._parse = file, parse
        self._forms: dict[_Key, Form] = {}
        self._seen_once: set[_Key] = set()
        self._key, self._code = ("", ""), ""  # of the latest line

    def recognise(self, line: str, number: int) -> list[Statement] | None:
        """The line's label and its instruction or macro call, if its form is known."""
        code, statements = line.partition(";")[0], []
        if ":" in code and (label := _LABEL.match(code)):
            span = Span(self._file, number, label.start(1) + 1, len(label[1]))
            statements.append(Statement(Name(span, label[1]), directive=LABEL))
            code = " " * label.end() + code[label.end() :]
        rest = code.lstrip(" \t")
        if not rest:
            return statements
        first_word = rest.partition(" ")[0].partition("\t")[0]
        self._key, self._code = (first_word, _DIGITS.sub("1", rest)), code
        form = self._forms.get(self._key)
        if form is None:
            return None
        span = Span(self._file, number, len(code) - len(rest) + 1, len(form.head))
        statement = Statement(Name(span, form.head), None, "", form.tokens)
        statement.form, statement.text = form, code
        statements.append(statement)
        return statements

    def learn(self, statement: Statement, tokens: Sequence[Token]) -> None:
        """The statement is the last of the latest line, which has these tokens and no error."""
        if self._key not in self._seen_once:
            self._seen_once.add(self._key)
            return
        code, (span, head) = self._code, statement.head
        last = tokens[-1].value.span
        is_all_of_the_code = (
            len(code) - len(code.lstrip(" \t")) == span.column - 1
            and len(code.rstrip()) == last.column - 1 + last.length
        )
        numbers = (token.value.span for token in tokens if token.type == "NUMBER")
        texts = (code[number.column - 1 :][: number.length] for number in numbers)
        is_plain = all(map(_PLAIN_NUMBER.fullmatch, texts)) and "\\" not in code
        if is_all_of_the_code and is_plain and len(code) <= _LONGEST_LINE:
            starts = [code.count(",", 0, node.span.column - 1) for node in statement.operands]
            pieces = [slice(*ends) for ends in pairwise([*starts, code.count(",") + 1])]
            count = sum(token.value.span.column >= span.column for token in tokens)
            self._forms[self._key] = Form(head, count, pieces, self._parse)


class OperandForms:
    """Parses operands that hold no string, and likewise only the first of each form.

    The nodes have the spans of that first one, so they must not be used to report an error.
    """

    def __init__(self, parse: Callable[[str], Node]):
        self._parse = parse
        self._first: dict[tuple[str, ...], Node] = {}

    def parse(self, text: str) -> Node:
        if (word := text.strip()).isdigit():  # the commonest operand
            return Literal(_NOWHERE, int(word))
        parts = _PLAIN_NUMBER.split(text)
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
        is_integer = text.isdigit() or text.startswith("0x")
        return Literal(node.span, int(text, 0) if is_integer else float(text))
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
