"""Splits a line into tokens, with PLY's lex.

Every word is a NAME, because only the registers are reserved.
"""

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NoReturn, TypeAlias

from ply import lex

from ..isa.elements import to_signed
from . import foreign_syntax
from .diagnostics import SourceError
from .limits import MAX_TOKEN_LENGTH
from .syntax import Literal, Name, Span

Token: TypeAlias = Any  # PLY's LexToken; its value is a Literal, or else a Name with its text

# Operators of one precedence share a token, which keeps the parser's tables quick to build.
TOKENS = (
    *("NAME", "NUMBER", "STRING", "DIRECTIVE", "MACRO", "COMMA", "CONTINUATION"),
    *("OR", "AND", "EQUALITY", "ORDER", "SHIFT", "SUM", "PRODUCT", "NOT"),
)
# Spaces that come with pasted text look like any other, and so are taken as such.
_SPACES = " \t\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_LOOKALIKES = dict(
    zip("\u3001\u3002\u201c\u201d\u2212\u2013\u2014\u3010\u3011\xd7", ',.""---[]*', strict=True)
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"'}
_ESCAPE = re.compile(
    r"\\(xH{2}|u(?![dD][89a-fA-F])H{4}|U00(?:0[1-9a-fA-F]|10)H{4}|.)".replace("H", "[0-9a-fA-F]")
)
_UNDECODED = re.compile("[\udc80-\udcff]")  # as the "surrogateescape" handler keeps bytes
_INTEGER = re.compile(r"0[xX][0-9a-fA-F_]+|0[bB][01_]+|[0-9_]+")


class _Stuck(Exception):
    """No pattern matches at the lexer's position."""


class _Rules:
    """PLY tries the functions in their order, and then the strings, of which at most one fits."""

    tokens = TOKENS
    literals = "()[]:?=&|^"
    t_ignore = _SPACES

    @lex.TOKEN(r"(?:;|\#(?=\s|$)).*")  # type: ignore[untyped-decorator]
    def t_comment(self, token: Token) -> None:
        """A rule that returns nothing drops its token."""

    @lex.TOKEN(r"\#|//|/\*")  # type: ignore[untyped-decorator]
    def t_foreign(self, token: Token) -> Token:
        token.type = "FOREIGN"
        return token

    @lex.TOKEN(r"\.[^\W\d]\w*")  # type: ignore[untyped-decorator]
    def t_DIRECTIVE(self, token: Token) -> Token:
        if token.value.lower() == ".macro":
            token.type = "MACRO"
        return token

    t_NAME = r"[^\W\d]\w*(?:\.\w+)*"
    t_NUMBER = r"0[xX]\w*|\.?\d(?:[eE][-+]\d|[\w.])*"
    t_STRING = r'"(?:[^"\\]|\\.)*+"'
    t_COMMA = r","
    t_CONTINUATION = r"\\(?=\s*(?:$|;|\#\s))"
    t_OR = r"\|\|"
    t_AND = r"&&"
    t_EQUALITY = r"[=!]="
    t_ORDER = r"<(?!<)=?|>(?!>)=?"
    t_SHIFT = r"<<|>>"
    t_SUM = r"[-+]"
    t_PRODUCT = r"[*/%]"
    t_NOT = r"!(?!=)|~"

    def t_error(self, token: Token) -> None:
        raise _Stuck


@cache
def _prototype() -> Any:
    return lex.lex(object=_Rules(), optimize=True, lextab="", errorlog=lex.NullLogger())


class Lexer:
    def __init__(self, file: str, report: Callable[[SourceError], None]):
        self._lexer = _prototype().clone()
        self._file, self._report = file, report

    def tokens(self, text: str, line: int) -> Iterator[Token]:
        """The tokens of one line. After an error, which is reported, the last has type ERROR."""
        if text.lstrip(_SPACES).startswith(("#", "//")):
            return
        lexer, file = self._lexer, self._file
        lexer.input(text)
        try:
            while token := self._next(line):
                word = sys.intern(token.value)  # a long source repeats few words many times
                span = Span(file, line, token.lexpos + 1, len(word))
                if len(word) > MAX_TOKEN_LENGTH:
                    message = (
                        f"a name, number or string is limited to {MAX_TOKEN_LENGTH} characters"
                    )
                    raise SourceError.at(span, message)
                read = _READERS.get(token.type)
                token.value = Literal(span, read(word, span)) if read else Name(span, word)
                yield token
        except SourceError as error:
            self._report(error)
            token = lex.LexToken()
            token.type = "ERROR"
            token.value = Name(Span(file, line, error.location.column, error.length), "")
            yield token

    def _next(self, line: int) -> Token | None:
        while True:
            try:
                return self._lexer.token()
            except _Stuck:
                self._mend(Span(self._file, line, self._lexer.lexpos + 1, 1))

    def _mend(self, span: Span) -> None:
        """Reports a character that an input method typed, and reads on as if it were ASCII."""
        text, position = self._lexer.lexdata, span.column - 1
        character = text[position]
        plain = _LOOKALIKES.get(character) or unicodedata.normalize("NFKC", character)
        if character.isascii() or not plain.isascii() or len(plain) != 1:
            raise _stray(character, span)
        self._report(
            SourceError.at(span, f"{_describe(character)} is not ASCII", f"type '{plain}'")
        )
        rest = text[position + 1 :]
        if plain == '"':
            rest = rest.replace("\u201d", '"', 1)
        self._lexer.lexdata = text[:position] + plain + rest


def _describe(character: str) -> str:
    name = unicodedata.name(character, "control character").lower()
    return f"the {name} (U+{ord(character):04X})"


def _stray(character: str, span: Span) -> SourceError:
    if character == '"':
        return SourceError.at(span, "the string has no closing quote")
    if character == "\\":
        fix = "a macro's parameters are plain names: write arg, not \\arg"
        return SourceError.at(span, "a backslash may only end a line", fix)
    shown = f"'{character}'" if " " < character < "\x7f" else _describe(character)
    return SourceError.at(
        span, f"{shown} has no meaning here", foreign_syntax.CHARACTERS.get(character, "")
    )


def _foreign(text: str, span: Span) -> NoReturn:
    if text == "#":
        message = "after code, '#' without a space could be an immediate or a comment"
        raise SourceError.at(
            span, message, "write a number bare, as in 32; start a comment with ';'"
        )
    if text == "//":
        message = "after code, '//' could be a division or a comment"
        raise SourceError.at(span, message, "divide with '/'; start a comment with ';'")
    raise SourceError.at(
        span, "there are no /* */ comments", "start each line of a comment with ';'"
    )


def _number(text: str, span: Span) -> float:
    if not text.isascii():
        raise SourceError.at(span, f"the digits of {text} are not ASCII", "type them as 0 to 9")
    if text[0] == "0" and text[1:].replace("_", "").isdigit():
        fix = "drop the zero; there are no octal numbers"
        raise SourceError.at(span, f"{text} has a leading zero", fix)
    try:
        value = int(text, 0) if _INTEGER.fullmatch(text) else float(text)
    except ValueError:
        fix = "numbers look like 42, 0x2A, 0b101010 and 1.5e3, with no suffix"
        raise SourceError.at(span, f"{text[:40]} is not a number", fix) from None
    if value >= (1 << 64 if isinstance(value, int) else math.inf):
        raise SourceError.at(span, f"{text[:40]} does not fit 64 bits")
    return to_signed(value) if isinstance(value, int) else value


def _string(text: str, span: Span) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if code not in _ESCAPES:
            place = span._replace(column=span.column + 1 + match.start(), length=2)
            fix = r"the escapes are \n, \t, \", \\, \xNN and \uNNNN"
            raise SourceError.at(place, f"\\{code} is not an escape", fix)
        return _ESCAPES[code]

    if _UNDECODED.search(text):
        fix = "give the file's own encoding with --encoding"
        raise SourceError.at(span, "the string holds bytes that are not text in this encoding", fix)
    return _ESCAPE.sub(unescape, text[1:-1])


_READERS: dict[str, Callable[[str, Span], float | str]] = {
    "NUMBER": _number,
    "STRING": _string,
    "FOREIGN": _foreign,
}
