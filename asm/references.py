"""Which declaration each name in the source stands for.

The scopes are the assembler's own. Text that it skipped, such as a branch that is not taken, a
macro that is never called or a line with an error, gets scopes and declarations here.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from ..isa.elements import TYPES
from ..isa.instruction import Instruction, Kind, Operand
from .binding import bind_directive
from .diagnostics import SourceError
from .files import Files
from .macros import define_macro, find_callee
from .nesting import USAGE
from .symbols import Deferred, Label, Macro, Parameter, Scope
from .syntax import LABEL, Call, Index, Name, Named, Node, Operation, Span, Statement
from .values import Value

PARAMETER = "parameter"
Walk = tuple[Sequence[Statement], Scope]

_KEYWORD_OPERANDS = {".buffer": ("memory", "layout"), ".entry": ("core",), ".sync": ("mode",)}


@dataclass(eq=False)
class Symbol:
    name: Name  # as it is declared
    # The directive that declares it, LABEL or PARAMETER; empty if a macro does so for its caller.
    kind: str = ""
    macro: Macro | None = None
    declarations: list[Deferred[Value]] = field(default_factory=list)  # one for each expansion

    def values(self) -> Iterator[Value]:
        for declaration in self.declarations:
            with suppress(SourceError):
                yield declaration.get()


class _Region(NamedTuple):
    file: str
    lines: range
    scope: Scope


class References:
    """`uses` has every name that is known, declarations too. In a macro, one may have several."""

    def __init__(self, files: Files, walks: Iterable[Walk]) -> None:
        self.uses: dict[Span, list[Symbol]] = {}
        self._symbols: dict[Span, Symbol] = {}
        self._regions: list[_Region] = []
        all_walks = self._with_skipped_text(files, list(walks))
        for statements, scope in all_walks:
            for statement in statements:
                _declare_if_skipped(statement, scope)
        for statements, scope in all_walks:
            for statement in statements:
                for each in (statement, *statement.branches):
                    self._statement(each, scope)

    def at(self, file: str, line: int, column: int) -> Span | None:
        """The name that holds a column, or ends just before it."""
        on_line = (span for span in self.uses if span.line == line and span.file == file)
        return next((s for s in on_line if s.column <= column <= s.column + s.length), None)

    def visible(self, file: str, line: int) -> list[Symbol]:
        """Those that a line may name, the most local first."""
        around = [r for r in self._regions if r.file == file and line in r.lines]
        if not around:
            return []
        innermost = max(around, key=lambda region: region.lines.start)
        found: dict[tuple[str, str], Symbol] = {}
        for scope in innermost.scope.chain():
            for declaration in (*scope.names.values(), *filter(None, scope.offered.values())):
                found.setdefault(("", declaration.name.text), self._declared(declaration))
            for label in scope.labels.values():
                found.setdefault((LABEL, label.name.text), self._symbol(label.name, LABEL))
            for macro in scope.macros.values():
                found.setdefault((".macro", macro.name.text), self._macro(macro))
        return list(found.values())

    # ---- Scopes

    def _with_skipped_text(self, files: Files, walks: list[Walk]) -> list[Walk]:
        # Empty bodies may all be one object, so their ids say nothing.
        scopes = {id(statements): scope for statements, scope in reversed(walks) if statements}

        def add(statements: Sequence[Statement], scope: Scope, file: str, lines: range) -> None:
            if id(statements) not in scopes:
                walks.append((statements, scope))
            scope = scopes.get(id(statements), scope)
            self._regions.append(_Region(file, lines, scope))
            for statement in statements:
                for owner, body_lines in _bodies(statement, lines):
                    add(owner.body, _scope_of_body(statement, scope), file, body_lines)

        for file, statements in files.statements_of.items():
            add(statements, Scope(), file, range(sys.maxsize))
        return walks

    # ---- Symbols

    def _symbol(self, name: Name, kind: str = "") -> Symbol:
        symbol = self._symbols.setdefault(name.span, Symbol(name))
        symbol.kind = symbol.kind or kind
        return symbol

    def _declared(self, declaration: Deferred[Value]) -> Symbol:
        symbol = self._symbol(declaration.name)
        if declaration not in symbol.declarations:
            symbol.declarations.append(declaration)
        return symbol

    def _macro(self, macro: Macro) -> Symbol:
        symbol = self._symbol(macro.name, ".macro")
        symbol.macro = macro
        return symbol

    def _use(self, name: Name, symbol: Symbol) -> None:
        """Of a word with suffixes, the use is the part before them."""
        span = name.span._replace(length=len(name.text.partition(".")[0]))
        symbols = self.uses.setdefault(span, [])
        if symbol not in symbols:
            symbols.append(symbol)

    # ---- Statements

    def _statement(self, statement: Statement, scope: Scope) -> None:
        if statement.directive == LABEL:
            self._label(statement.head, scope)
        elif statement.directive:
            self._directive(statement, scope)
        else:
            self._instruction(statement, scope)

    def _directive(self, statement: Statement, scope: Scope) -> None:
        directive, private = statement.directive, _private_names(statement)
        for name in private:
            self._use(name, self._symbol(name, PARAMETER if directive == ".macro" else directive))
        if directive in (".macro", ".kernel") and (names := declared_nodes(statement)):
            macro = scope.find_macro(names[0].text) if directive == ".macro" else None
            if not self._parameter(names[0], scope):
                self._use(
                    names[0], self._macro(macro) if macro else self._symbol(names[0], directive)
                )
            private += names
        keywords: list[Node | None] = []
        if directive in _KEYWORD_OPERANDS:
            with suppress(SourceError):
                given = bind_directive(statement, scope)
                keywords = [given.get(name) for name in _KEYWORD_OPERANDS[directive]]
        for node in statement.operands:
            if isinstance(node, Named) and directive == ".reg":
                self._values(node.name, scope)
            value = node.value if isinstance(node, Named) else node
            if value in keywords:
                self._parameter(value, scope)
            elif value not in private:
                self._values(value, scope)
        for name in declared_nodes(statement):
            if name.span in self._symbols:
                self._symbol(name, directive)

    def _instruction(self, statement: Statement, scope: Scope) -> None:
        head, callee = statement.head, None
        with suppress(SourceError):
            callee, suffixes = find_callee(head, scope)
            for suffix, origin in suffixes:
                if suffix.text.lower() not in TYPES:
                    self._values(suffix, origin)
        word = head.text.partition(".")[0]
        if isinstance(callee, Macro) and callee.name.text == word:
            self._use(head, self._macro(callee))
        elif not (
            isinstance(callee, Instruction) and word.lower() in (callee.name, *callee.aliases)
        ):
            self._parameter(head, scope)
        for position, node in enumerate(statement.operands):
            if isinstance(callee, Instruction) and not statement.broken:
                self._operand(_operand_of(callee, position, node), node, scope)
            elif node != head:
                self._argument(callee if isinstance(callee, Macro) else None, node, scope)

    def _operand(self, operand: Operand | None, node: Node, scope: Scope) -> None:
        node = node.value if isinstance(node, Named) else node
        if operand and operand.keywords:
            self._parameter(node, scope)
        elif operand and operand.kind is Kind.LABEL and isinstance(node, Name):
            self._label(node, scope)
        else:
            self._values(node, scope)

    def _argument(self, macro: Macro | None, node: Node, scope: Scope) -> None:
        """What a macro is given may be a value, a label or another macro."""
        if isinstance(node, Named):
            if macro and node.name.text in macro.parameters:
                self._use(node.name, self._symbol(macro.parameters[node.name.text][0], PARAMETER))
            node = node.value
        if not isinstance(node, Name) or scope.find(node.text):
            self._values(node, scope)
        elif passed := scope.find_macro(node.text):
            self._use(node, self._macro(passed))
        else:
            self._label(node, scope)

    # ---- Names

    def _values(self, node: Node, scope: Scope) -> None:
        for name in _names_in(node):
            if declaration := scope.find(name.text):
                self._use(name, self._declared(declaration))

    def _parameter(self, node: Node, scope: Scope) -> bool:
        """Where a keyword or a mnemonic belongs, only a macro's parameter is the user's name."""
        if not isinstance(node, Name):
            return False
        declaration = scope.find(node.text.partition(".")[0])
        if isinstance(declaration, Parameter):
            self._use(node, self._declared(declaration))
        return isinstance(declaration, Parameter)

    def _label(self, name: Name, scope: Scope) -> None:
        if label := _find_label(name.text, scope):
            self._use(name, self._symbol(label.name, LABEL))
        else:
            self._parameter(name, scope)


def _find_label(text: str, scope: Scope) -> Label | None:
    for each in scope.chain():
        if text in each.labels or isinstance(each.names.get(text), Parameter):
            return each.labels.get(text)
    return None


def _names_in(root: Node) -> Iterator[Name]:
    # Not by recursion: an expression that is too deep for the evaluator still parses.
    nodes = [root]
    while nodes:
        match nodes.pop():
            case Name() as name:
                yield name
            case Operation(_, _, parts) | Call(_, _, parts):
                nodes += parts
            case Index(_, base, items):
                nodes += (base, *items)


def _operand_of(row: Instruction, position: int, node: Node) -> Operand | None:
    if isinstance(node, Named):
        return next((each for each in row.operands if each.name == node.name.text.lower()), None)
    return row.by_position[position] if position < len(row.by_position) else None


def _leading_names(statement: Statement) -> list[Name]:
    """Of each operand, its own name or that before its `=`."""
    nodes = (node.name if isinstance(node, Named) else node for node in statement.operands)
    return [node for node in nodes if isinstance(node, Name)]


def declared_nodes(statement: Statement) -> list[Name]:
    """Those that the statement declares in the scope that it stands in."""
    if statement.directive == LABEL:
        return [statement.head]
    if statement.directive in (".for", ".include") or statement.directive not in USAGE:
        return []
    return _leading_names(statement)[: len(statement.declared_names())]


def _private_names(statement: Statement) -> list[Name]:
    """Those that it declares for its body: a macro's parameters, or a loop's index."""
    if statement.directive == ".macro":
        return _leading_names(statement)[1:]
    operand = {".for": "name", ".rept": "index"}.get(statement.directive)
    if operand is None:
        return []
    nodes: Iterable[Node | None] = statement.operands[:1] if operand == "name" else ()
    with suppress(SourceError):
        nodes = [bind_directive(statement, Scope()).get(operand)]
    return [node for node in nodes if isinstance(node, Name)]


def _bodies(statement: Statement, around: range) -> Iterator[tuple[Statement, range]]:
    """The statement and its branches, if they have bodies, each with the lines of that."""
    if not (statement.closer or statement.body or statement.branches):
        return
    owners = [statement, *statement.branches]
    starts = [owner.head.span.line for owner in owners]
    ends = [*starts[1:], statement.closer.head.span.line if statement.closer else around.stop]
    for owner, start, end in zip(owners, starts, ends, strict=True):
        yield owner, range(start + 1, end)


def _no_value(name: Name, scope: Scope) -> Deferred[Value]:
    def fail() -> NoReturn:
        raise scope.error(name, "the assembler skipped this declaration")

    return Deferred(name, scope, fail)


def _scope_of_body(statement: Statement, outer: Scope) -> Scope:
    if statement.directive == ".if":
        return outer
    scope = Scope(outer, outer)
    for name in _private_names(statement):
        declaration = _no_value(name, scope)
        if statement.directive == ".macro":
            declaration = Parameter(name, name, Scope(), declaration.get)
        scope.names[name.text] = declaration
    return scope


def _declare_if_skipped(statement: Statement, scope: Scope) -> None:
    """A name that is in force already stays as it is, so both branches of an `.if` share one."""
    head = statement.head
    if statement.directive == LABEL:
        if not (_find_label(head.text, scope) or isinstance(scope.find(head.text), Parameter)):
            scope.labels[head.text] = Label(head, scope)
    elif statement.directive == ".macro":
        if declared_nodes(statement):
            with suppress(SourceError):
                define_macro(statement, scope)
    elif statement.directive != ".kernel":
        for name in declared_nodes(statement):
            if not scope.find(name.text):
                scope.names[name.text] = _no_value(name, scope)
