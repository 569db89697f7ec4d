"""Turns the text of a file into statements, each nested in the body that holds it.

Each statement is parsed by itself, so one error never hides the next.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..isa.binary import Extent
from ..isa.table import BY_NAME
from . import foreign_syntax
from .diagnostics import Diagnostics, LimitExceeded, SourceError
from .grammar import Grammar, Unexpected
from .lexer import Lexer, Token
from .limits import MAX_STATEMENT_TOKENS, MAX_STATEMENTS
from .line_forms import LineForms
from .nesting import USAGE, nest
from .syntax import LABEL, Name, Named, Node, Statement

_HEADS = ("NAME", "DIRECTIVE", "MACRO")
_VALUES = ("NAME", "NUMBER", "STRING")


class Parser:
    """Parses the files of one assembly."""

    def __init__(self, diagnostics: Diagnostics):
        self._diagnostics = diagnostics
        self._grammar = Grammar()
        self._weight = 0

    def parse(self, file: str, text: str) -> list[Statement]:
        statements = []
        label_lines: list[int] = []
        for statement in self._read(file, text):
            statements.append(statement)
            line = statement.head.span.line
            if statement.directive == LABEL:
                label_lines.append(line)
            elif label_lines:
                first, last, *_ = statement.extent or (line, line)
                statement.extent, label_lines = Extent(first, last, tuple(label_lines)), []
            self._weight += statement.weight
            if self._weight > MAX_STATEMENTS:
                message = f"the source is past the limit of {MAX_STATEMENTS:,} statements"
                raise LimitExceeded(SourceError.at(statement.head.span, message))
        return nest(statements, self._diagnostics)

    def _read(self, file: str, text: str) -> Iterator[Statement]:
        lexer = Lexer(file, self._diagnostics.report)

        def parse_later(statement: Statement) -> Sequence[Node]:
            tokens = list(lexer.tokens(statement.text, statement.head.span.line))
            return tuple(self._grammar.operands(tokens))

        forms = LineForms(file, parse_later)
        tokens: list[Token] = []  # of a statement that goes on in the next line
        for number, line in enumerate(text.split("\n"), 1):
            if not line:
                continue
            is_new = not tokens
            if is_new and (known := forms.recognise(line, number)) is not None:
                yield from known
                continue
            errors_before = self._diagnostics.total
            more = list(islice(lexer.tokens(line, number), MAX_STATEMENT_TOKENS + 1))
            if tokens and tokens[-1].type == "COMMA" and _starts_statement(more):
                fix = "remove it: a line that ends in a comma goes on"
                self._diagnostics.report(
                    SourceError.at(tokens.pop().value.span, "stray comma", fix)
                )
                yield from self._statements(tokens)
                tokens = []
            tokens += more
            if len(tokens) > MAX_STATEMENT_TOKENS:
                message = f"the statement is past the limit of {MAX_STATEMENT_TOKENS:,} tokens"
                raise LimitExceeded(SourceError.at(tokens[0].value.span, message))
            if more and not _goes_on(tokens, line):
                statements = list(self._statements(tokens))
                is_clean = is_new and self._diagnostics.total == errors_before
                if is_clean and statements and not statements[-1].directive:
                    forms.learn(statements[-1], tokens)
                yield from statements
                tokens = []
        yield from self._statements(tokens)

    def _statements(self, tokens: list[Token]) -> Iterator[Statement]:
        """The labels of a line, and then the statement that follows them."""
        start = 0
        while start + 1 < len(tokens) and tokens[start + 1].type == ":":
            label = tokens[start].value
            if tokens[start].type == "NAME":
                yield Statement(label, directive=LABEL)
            else:
                fix = "a label is a name that starts with a letter or '_'"
                self._diagnostics.report(SourceError.at(label.span, "this cannot be a label", fix))
            start += 2
        if start < len(tokens):
            statement = self._statement(tokens[start:])
            first, last = tokens[0].value.span.line, tokens[-1].value.span.line
            statement.extent = Extent(first, last) if first != last else None
            yield statement

    def _statement(self, tokens: list[Token]) -> Statement:
        first = tokens[0]
        head = first.value if first.type in _HEADS else Name(first.value.span, "")
        directive = head.text.lower() if head.text.startswith(".") else ""
        try:
            return Statement(head, tuple(self._grammar.operands(tokens)), directive, len(tokens))
        except Unexpected as error:
            foreign = directive in foreign_syntax.DIRECTIVES  # which gets a better message later
            if not foreign and all(token.type != "ERROR" for token in tokens):
                self._diagnostics.report(_explain(tokens, error.token))
        names = [token.value for token in tokens if token.type == "NAME"]
        if not directive and _assigns(tokens):
            directive, names = ".equ", names[:1]
        statement = Statement(head, names, directive, len(tokens))
        statement.broken = True
        return statement


def _goes_on(tokens: list[Token], line: str) -> bool:
    """Whether the statement continues after this line. A backslash that says so is removed."""
    if tokens[-1].type == "CONTINUATION":
        tokens.pop()
        return True
    if tokens[-1].type == "ERROR":  # the rest of the statement would only give further errors
        return line.partition(";")[0].rstrip().endswith(",")
    return bool(tokens[-1].type == "COMMA")


def _starts_statement(tokens: Sequence[Token]) -> bool:
    """Whether a line can only be a new statement, and not more operands."""
    kinds = [token.type for token in tokens[:2]]
    if kinds in (["NAME", ":"], ["NAME", "NAME"], ["NAME", "NUMBER"], ["NAME", "STRING"]):
        return kinds[1] == ":" or tokens[0].value.text.partition(".")[0].lower() in BY_NAME
    return kinds[:1] in (["DIRECTIVE"], ["MACRO"])


def _assigns(tokens: Sequence[Token]) -> bool:
    """Whether the line is another assembler's `N = 4` or `N equ 4`."""
    return len(tokens) > 2 and getattr(tokens[1].value, "text", "").lower() in ("=", "equ", ".equ")


def _explain(tokens: list[Token], token: Token | None) -> SourceError:
    if token is None:
        kinds = [each.type for each in tokens]
        for opener, closer in ("()", "[]"):
            if kinds.count(opener) > kinds.count(closer):
                return SourceError.at(tokens[-1].value.span, f"'{closer}' is missing after this")
        return SourceError.at(tokens[-1].value.span, "something is missing after this")
    span, position = token.value.span, tokens.index(token)
    text = getattr(token.value, "text", token.type.lower())
    before = tokens[position - 1].type if position else ""
    if tokens[0].type == "NAME" and _assigns(tokens):
        return SourceError.at(span, f"unexpected '{text}'", foreign_syntax.DIRECTIVES[".set"])
    if not position:
        return SourceError.at(span, "a line starts with a label, an instruction or a directive")
    if token.type in _VALUES and before in (*_VALUES, ")", "]"):
        head = tokens[0].value.text.lower()
        fix = f"write {head} {USAGE[head]}" if head in USAGE else ""
        return SourceError.at(span, "a comma or an operator is missing before this", fix)
    fix = ""
    if token.type == "[" or (token.type, before) == ("(", "NUMBER"):
        fix = foreign_syntax.MEMORY_OPERAND
    elif text == "%" and before != "PRODUCT":
        fix = foreign_syntax.CHARACTERS["$"]
    elif token.type == "=" and tokens[0].type == "DIRECTIVE":
        fix = "compare with '=='"
    elif token.type == "DIRECTIVE":
        fix = "a name cannot start with '.', and a suffix follows its instruction with no space"
    return SourceError.at(span, f"unexpected '{text}'", fix)


def parse_node(text: str) -> Node:
    """One expression that stands alone. Raises SourceError."""

    def fail(error: SourceError) -> None:
        raise error

    # The grammar starts at a statement, so the expression becomes the operand of one.
    lexer = Lexer("", fail)
    [head] = lexer.tokens("expression", 1)
    tokens = [head, *islice(lexer.tokens(text.replace("\n", " "), 1), MAX_STATEMENT_TOKENS)]
    try:
        operands = Grammar().operands(tokens)
    except Unexpected as error:
        raise _explain(tokens, error.token) from None
    if len(operands) != 1 or isinstance(operands[0], Named):
        fix = "compare with '=='" if len(operands) == 1 else ""
        raise SourceError.at(tokens[-1].value.span, "expected one expression", fix)
    return operands[0]
