"""The statement under the cursor, as far as it has been typed. The assembler's lexer reads it."""

from typing import NamedTuple

from ...asm.lexer import Lexer, Token
from ...asm.nesting import USAGE
from ...asm.references import Symbol
from ...asm.symbols import Macro
from ...isa.instruction import Instruction, Operand
from ...isa.table import BY_NAME
from .project import Place

_GOES_ON = ("COMMA", "CONTINUATION")
_MOST_LINES = 64  # that are searched for the start of a statement


class Typed(NamedTuple):
    head: str  # the first word with its suffixes; empty while the cursor is in that word
    position: int  # of the operand that the cursor is in
    name: str  # of that operand, if it is written as name=value
    is_operand_start: bool  # nothing of the operand precedes the word at the cursor
    named: list[str]  # the same for each operand so far
    word: str  # the part of the word before the cursor


def tokens_of(place: Place, line: int, end: int | None = None) -> list[Token]:
    text = place.unit.line(place.file, line)[:end]
    return list(Lexer(place.file, lambda error: None).tokens(text, line))


def token_at(place: Place) -> Token | None:
    for token in tokens_of(place, place.line):
        span = token.value.span
        if span.column <= place.column < span.column + span.length:
            return token
    return None


def typed_before(place: Place) -> Typed | None:
    """None in a comment or a string."""
    before = place.unit.line(place.file, place.line)[: place.column - 1]
    is_lone_dot = before.endswith(".")  # the lexer takes a dot only with a letter after it
    tokens = tokens_of(place, place.line, len(before.removesuffix(".")))
    end = tokens[-1].value.span.column + tokens[-1].value.span.length - 1 if tokens else 0
    if before[end:].strip() not in ("", ".") or (tokens and tokens[-1].type == "ERROR"):
        return None
    word = "." if is_lone_dot else ""
    is_in_word = tokens and end == len(before) - len(word)
    if is_in_word and tokens[-1].type in ("NAME", "DIRECTIVE", "MACRO", "NUMBER"):
        word = before[tokens.pop().value.span.column - 1 :]
    for line in range(place.line - 1, max(place.line - _MOST_LINES, 0), -1):
        earlier = tokens_of(place, line)
        if earlier and earlier[-1].type not in _GOES_ON:
            break
        tokens = [token for token in earlier if token.type != "CONTINUATION"] + tokens
    while len(tokens) > 1 and tokens[1].type == ":":
        del tokens[:2]
    if not tokens:
        return Typed("", 0, "", True, [], word)
    operands = _split_operands(tokens[1:])
    names = [_given_name(operand) for operand in operands]
    head = getattr(tokens[0].value, "text", "?")
    return Typed(head, len(operands) - 1, names[-1], not operands[-1], names, word)


def _split_operands(tokens: list[Token]) -> list[list[Token]]:
    operands: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(token.type, 0)
        if token.type == "COMMA" and depth <= 0:
            operands.append([])
        else:
            operands[-1].append(token)
    return operands


def _given_name(operand: list[Token]) -> str:
    is_named = [token.type for token in operand[:2]] == ["NAME", "="]
    return str(operand[0].value.text) if is_named else ""


def callee_of(head: str, symbols: list[Symbol]) -> Macro | Instruction | None:
    word, dot, _ = head.partition(".")
    macro = next((s.macro for s in symbols if s.macro and s.name.text == word), None)
    row = BY_NAME.get(word.lower())
    return (row or macro) if dot else (macro or row)


def operand_at(row: Instruction, typed: Typed) -> Operand | None:
    if typed.name:
        return next((each for each in row.operands if each.name == typed.name.lower()), None)
    return row.by_position[typed.position] if typed.position < len(row.by_position) else None


def directive_operands(directive: str) -> list[str]:
    """As the assembler's usage spells them, such as `[default]` and `layout=`."""
    return USAGE[directive].split(", ") if directive in USAGE else []
