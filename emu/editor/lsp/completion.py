"""What may stand at the cursor: a mnemonic, a suffix, an operand's name or a value."""

from collections.abc import Iterable, Iterator

from lsprotocol import types
from lsprotocol.types import CompletionItem, CompletionItemKind

from ...asm.nesting import DIRECTIVES, USAGE
from ...asm.references import PARAMETER, Symbol
from ...asm.symbols import Macro
from ...asm.syntax import LABEL, Span
from ...isa import reference
from ...isa.elements import TYPES
from ...isa.instruction import Instruction, Kind
from ...isa.table import BY_NAME
from ..vocabulary import BUILT_IN_NAMES, DIRECTIVE_KEYWORDS, DIRECTIVE_SUMMARIES, FUNCTION_NAMES
from .descriptions import value_texts
from .project import Place, Project
from .statement import Typed, callee_of, directive_operands, operand_at, typed_before

_KINDS = {
    ".macro": CompletionItemKind.Function,
    ".equ": CompletionItemKind.Constant,
    ".default": CompletionItemKind.Constant,
    LABEL: CompletionItemKind.Reference,
}


def complete(project: Project, place: Place) -> list[CompletionItem]:
    typed = typed_before(place)
    if typed is None or typed.word[:1].isdigit():
        return []
    symbols = place.unit.analysis.references.visible(place.file, place.line)
    word = typed.word
    if typed.head:
        items = list(_operands(typed, symbols))
    elif word.startswith("."):
        items = [_directive(name) for name in DIRECTIVES]
    elif "." in word:
        mnemonic, _, word = word.partition(".")
        items = list(_suffixes(BY_NAME.get(mnemonic.lower())))
    else:
        items = list(_heads(symbols))
    # Clients disagree about where a word with a dot begins, so each item says what it replaces.
    span = Span(place.file, place.line, place.column - len(word), len(word))
    replaced = project.range(place.unit, span)
    for number, item in enumerate(items):
        item.text_edit, item.sort_text = types.TextEdit(replaced, item.label), f"{number:05}"
    return items


def _words(words: Iterable[str], kind: CompletionItemKind) -> Iterator[CompletionItem]:
    return (CompletionItem(word, kind=kind) for word in words)


def _symbols(symbols: Iterable[Symbol]) -> Iterator[CompletionItem]:
    for symbol in symbols:
        kind = _KINDS.get(symbol.kind, CompletionItemKind.Variable)
        detail = next(iter(value_texts(symbol)), "").partition("\n")[0]
        yield CompletionItem(symbol.name.text, kind=kind, detail=detail or None)


def _directive(name: str) -> CompletionItem:
    summary, kind = DIRECTIVE_SUMMARIES.get(name), CompletionItemKind.Keyword
    return CompletionItem(name, kind=kind, detail=USAGE.get(name), documentation=summary)


def _heads(symbols: list[Symbol]) -> Iterator[CompletionItem]:
    yield from _symbols(symbol for symbol in symbols if symbol.macro)
    for name, row in BY_NAME.items():
        kind, syntax = CompletionItemKind.Operator, reference.syntax(row)
        yield CompletionItem(name, kind=kind, detail=syntax, documentation=row.summary)


def _suffixes(row: Instruction | None) -> Iterator[CompletionItem]:
    variants = [".".join(map(str, variant)) for variant in row.variants if variant] if row else []
    return _words(variants, CompletionItemKind.TypeParameter)


def _operands(typed: Typed, symbols: list[Symbol]) -> Iterator[CompletionItem]:
    callee = callee_of(typed.head, symbols)
    if isinstance(callee, Instruction):
        yield from _of_instruction(callee, typed, symbols)
    elif isinstance(callee, Macro):
        yield from _symbols(symbols)
        yield from _names(dict.fromkeys(list(callee.parameters)[typed.position :], ""), typed)
        yield from _built_in()
    else:
        yield from _of_directive(typed, symbols)


def _of_instruction(
    row: Instruction, typed: Typed, symbols: list[Symbol]
) -> Iterator[CompletionItem]:
    operand = operand_at(row, typed)
    if operand and operand.keywords:
        yield from _words(operand.keywords.words, CompletionItemKind.EnumMember)
        yield from _symbols(symbol for symbol in symbols if symbol.kind == PARAMETER)
    elif operand and operand.kind is Kind.LABEL:
        yield from _symbols(symbol for symbol in symbols if symbol.kind in (LABEL, PARAMETER))
    elif operand:
        yield from _values(symbols)
    left = [each for each in row.operands if each not in row.by_position[: typed.position]]
    yield from _names({each.name: reference.describe_operand(row, each) for each in left}, typed)


def _of_directive(typed: Typed, symbols: list[Symbol]) -> Iterator[CompletionItem]:
    directive = typed.head.lower()
    operands = directive_operands(directive)
    by_position = [each.strip("[]") for each in operands if not each.endswith("=")]
    operand = typed.name or next(iter(by_position[typed.position :]), "")
    if (directive, operand) in DIRECTIVE_KEYWORDS:
        yield from _words(DIRECTIVE_KEYWORDS[directive, operand], CompletionItemKind.EnumMember)
    elif operand.startswith("type") and typed.is_operand_start:
        yield from _words(TYPES, CompletionItemKind.TypeParameter)
    elif not operand.startswith("name"):  # a new name cannot be guessed
        yield from _names({each[:-1]: "" for each in operands if each.endswith("=")}, typed)
        yield from _values(symbols)


def _names(operands: dict[str, str], typed: Typed) -> Iterator[CompletionItem]:
    """`name=` for those that have not been given."""
    for name, doc in operands.items() if typed.is_operand_start else ():
        if name not in typed.named:
            yield CompletionItem(f"{name}=", kind=CompletionItemKind.Property, detail=doc or None)


def _values(symbols: list[Symbol]) -> Iterator[CompletionItem]:
    yield from _symbols(symbol for symbol in symbols if symbol.kind not in (LABEL, ".macro"))
    yield from _built_in()


def _built_in() -> Iterator[CompletionItem]:
    yield from _words(FUNCTION_NAMES, CompletionItemKind.Function)
    yield from _words(BUILT_IN_NAMES, CompletionItemKind.Constant)
