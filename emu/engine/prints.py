"""The lines that a kernel's `print` instructions produce."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from ..analysis.kernel import KernelIndex
from ..isa.elements import TYPES, ElementType, fewest_digits, from_bits

MAX_LINES = 100_000
MAX_CHARACTERS = 1 << 25
_MISSING = "(a print whose text is missing from the binary)"
_FIELD = re.compile(r"\{\{|\}\}|\{(|x|f16|bf16|f32)\}")


class PrintLog:
    """Keeps the first lines and counts the rest, so that an endless loop cannot fill memory."""

    def __init__(self, index: KernelIndex):
        self.lines: list[str] = []
        self.dropped = 0
        self._index = index
        self._formats: dict[int, str] = {}
        self._characters = 0

    @property
    def is_full(self) -> bool:
        return len(self.lines) >= MAX_LINES or self._characters >= MAX_CHARACTERS

    def add(self, pc: int, values: Sequence[int]) -> None:
        self.lines.append(format_print(self._format_at(pc), values))
        self._characters += len(self.lines[-1])

    def truncate(self, count: int) -> None:
        """Goes back to when there had been `count` lines."""
        self._characters -= sum(map(len, self.lines[count:]))
        del self.lines[count:]
        self.dropped = count - len(self.lines)

    def with_ending(self) -> list[str]:
        """The lines, and a last one that counts those that were dropped."""
        ending = [f"... and {self.dropped} more lines"] if self.dropped else []
        return self.lines + ending

    def _format_at(self, pc: int) -> str:
        if pc not in self._formats:
            text = self._index.string(pc, "format")
            self._formats[pc] = _MISSING if text is None else text
        return self._formats[pc]


def format_print(text: str, values: Sequence[int]) -> str:
    remaining = iter(values)

    def fill(field: re.Match[str]) -> str:
        style = field[1]
        if style is None:
            return field[0][0]
        value = next(remaining, 0)
        if style in TYPES:
            return format_float(from_bits(value, TYPES[style]), TYPES[style])
        return hex(value % 2**64) if style else str(value)

    return _FIELD.sub(fill, text)


def format_float(value: float, element: ElementType) -> str:
    """The fewest digits that tell `value` from its neighbours; a whole number keeps them all."""
    if not math.isfinite(value) or (value.is_integer() and abs(value) < 1e9):
        return repr(value)
    return _shortest(value, element)


@lru_cache(maxsize=4096)
def _shortest(value: float, element: ElementType) -> str:
    return repr(fewest_digits(value, element))
