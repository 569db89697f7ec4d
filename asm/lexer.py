"""Splits a line into tokens, with PLY's lex.

Every word is a NAME, because only the registers are reserved.
"""

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any, NoReturn, TypeAlias

from ply import lex

from ..isa.elements import to_signed
from . import habits
from .diagnostics import Mistake
from .limits import MAX_TOKEN_LENGTH
from .syntax import Literal, Name, Span

Token: TypeAlias = Any  # PLY's LexToken; its value is a Literal, or else a Name with its text

# Operators of one precedence share a token, which keeps the parser's tables quick to build.
# The patterns are tried in this order.
_PATTERNS = {
    "NAME": r"[^\W\d]\w*(?:\.\w+)*",
    "COMMA": r",",
    "NUMBER": r"0[xX]\w*|\.?\d(?:[eE][-+]\d|[\w.])*",
    "COMMENT": r"(?:;|\#(?=\s|$)).*",
    "MACRO": r"\.(?i:macro)\b",
    "DIRECTIVE": r"\.[^\W\d]\w*",
    "STRING": r'"(?:[^"\\]|\\.)*+"',
    "FOREIGN": r"\#|//|/\*",
    "SHIFT": r"<<|>>",
    "ORDER": r"[<>]=?",
    "EQUALITY": r"[=!]=",
    "AND": r"&&",
    "OR": r"\|\|",
    "SUM": r"[-+]",
    "PRODUCT": r"[*/%]",
    "NOT": r"[!~]",
    "CONTINUATION": r"\\(?=\s*(?:$|;|\#\s))",
}
TOKENS = tuple(_PATTERNS)
# Spaces that come with pasted text look like any other, and so are taken as such.
_SPACES = " \t\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_LOOKALIKES = dict(
    zip("\u3001\u3002\u201c\u201d\u2212\u2013\u2014\u3010\u3011\xd7", ',.""---[]*', strict=True)
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"'}
_ESCAPE = re.compile(
    r"\\(xH{2}|u(?![dD][89a-fA-F])H{4}|U00(?:0[1-9a-fA-F]|10)H{4}|.)".replace("H", "[0-9a-fA-F]")
)
_INTEGER = re.compile(r"0[xX][0-9a-fA-F_]+|0[bB][01_]+|[0-9_]+")


class _Stuck(Exception):
    """No pattern matches at the lexer's position."""


@cache
def _prototype() -> Any:
    def stuck(token: Token) -> None:
        raise _Stuck

    rules = {f"t_{kind}": pattern for kind, pattern in _PATTERNS.items()}
    # PLY tries longer patterns first, so pad each with a comment to keep the order above.
    for rank, name in enumerate(rules):
        rules[name] = f"{rules[name]}(?#".ljust(99 - rank) + ")"
    module = SimpleNamespace(
        __file__=__file__, tokens=TOKENS, literals="()[]:?=&|^", t_ignore=_SPACES, t_error=stuck
    )
    vars(module).update(rules)
    return lex.lex(module=module, optimize=True, lextab="", errorlog=lex.NullLogger())


class Lexer:
    def __init__(self, file: str, report: Callable[[Mistake], None]):
        self._lexer = _prototype().clone()
        self._file, self._report = file, report

    def tokens(self, text: str, line: int) -> Iterator[Token]:
        """The tokens of one line. After a mistake, which is reported, the last has type ERROR."""
        if text.lstrip(_SPACES).startswith(("#", "//")):
            return
        lexer, file = self._lexer, self._file
        lexer.input(text)
        try:
            while (token := self._next(line)) and token.type != "COMMENT":
                word = sys.intern(token.value)  # a long source repeats few words many times
                span = Span(file, line, token.lexpos + 1, len(word))
                if len(word) > MAX_TOKEN_LENGTH:
                    message = (
                        f"a name, number or string is limited to {MAX_TOKEN_LENGTH} characters"
                    )
                    raise Mistake.at(span, message)
                read = _READERS.get(token.type)
                token.value = Literal(span, read(word, span)) if read else Name(span, word)
                yield token
        except Mistake as mistake:
            self._report(mistake)
            token = lex.LexToken()
            token.type = "ERROR"
            token.value = Name(Span(file, line, mistake.location.column, mistake.length), "")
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
        self._report(Mistake.at(span, f"{_describe(character)} is not ASCII", f"type '{plain}'"))
        rest = text[position + 1 :]
        if plain == '"':
            rest = rest.replace("\u201d", '"', 1)
        self._lexer.lexdata = text[:position] + plain + rest


def _describe(character: str) -> str:
    name = unicodedata.name(character, "control character").lower()
    return f"the {name} (U+{ord(character):04X})"


def _stray(character: str, span: Span) -> Mistake:
    if character == '"':
        return Mistake.at(span, "the string has no closing quote")
    if character == "\\":
        fix = "a macro's parameters are plain names: write arg, not \\arg"
        return Mistake.at(span, "a backslash may only end a line", fix)
    shown = f"'{character}'" if " " < character < "\x7f" else _describe(character)
    return Mistake.at(span, f"{shown} has no meaning here", habits.CHARACTERS.get(character, ""))


def _foreign(text: str, span: Span) -> NoReturn:
    if text == "#":
        message = "after code, '#' without a space could be an immediate or a comment"
        raise Mistake.at(span, message, "write a number bare, as in 32; start a comment with ';'")
    if text == "//":
        message = "after code, '//' could be a division or a comment"
        raise Mistake.at(span, message, "divide with '/'; start a comment with ';'")
    raise Mistake.at(span, "there are no /* */ comments", "start each line of a comment with ';'")


def _number(text: str, span: Span) -> float:
    if not text.isascii():
        raise Mistake.at(span, f"the digits of {text} are not ASCII", "type them as 0 to 9")
    if text[0] == "0" and text[1:].replace("_", "").isdigit():
        fix = "drop the zero; there are no octal numbers"
        raise Mistake.at(span, f"{text} has a leading zero", fix)
    try:
        value = int(text, 0) if _INTEGER.fullmatch(text) else float(text)
    except ValueError:
        fix = "numbers look like 42, 0x2A, 0b101010 and 1.5e3, with no suffix"
        raise Mistake.at(span, f"{text[:40]} is not a number", fix) from None
    if value >= (1 << 64 if isinstance(value, int) else math.inf):
        raise Mistake.at(span, f"{text[:40]} does not fit 64 bits")
    return to_signed(value) if isinstance(value, int) else value


def _string(text: str, span: Span) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if code not in _ESCAPES:
            place = span._replace(column=span.column + 1 + match.start(), length=2)
            fix = r"the escapes are \n, \t, \", \\, \xNN and \uNNNN"
            raise Mistake.at(place, f"\\{code} is not an escape", fix)
        return _ESCAPES[code]

    return _ESCAPE.sub(unescape, text[1:-1])


_READERS: dict[str, Callable[[str, Span], float | str]] = {
    "NUMBER": _number,
    "STRING": _string,
    "FOREIGN": _foreign,
}
