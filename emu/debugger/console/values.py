"""What `print` shows for an expression."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...diag.spelling import listed
from ...isa.elements import ALL_TYPES, ElementType, from_bits
from ..arrays import Contents, Selection
from ..debugger import Snapshot
from ..errors import DebuggerError
from ..expressions import is_array
from ..words import array_type, element_text, marked_element, number_text
from .grids import Grid


class Format(NamedTuple):
    """What follows the slash of print/x or x/8f16."""

    count_: int | None = None
    element: ElementType | None = None
    letters: str = ""


def split_format(text: str, letters: str) -> tuple[Format, str]:
    if not text.startswith("/"):
        return Format(), text
    word, _, rest = text[1:].partition(" ")
    pattern = f"([0-9]{{1,9}})?([{letters}]*?)({'|'.join(ALL_TYPES)})?([{letters}]*)"
    if not (match := re.fullmatch(pattern, word.lower())):
        raise DebuggerError(f"/{word} is not a format: use a type such as f16, {listed(letters)}")
    count, before, name, after = match.groups()
    return Format(int(count) if count else None, ALL_TYPES.get(name), before + after), rest.strip()


def value_lines(snapshot: Snapshot, text: str, width: int) -> Iterator[str]:
    style, text = split_format(text, "xdra")
    expression = snapshot.expressions.parse(text)
    if not is_array(expression):
        value = snapshot.expressions.number(expression, snapshot)
        yield f"{text} = {_number(snapshot, value, style)}"
        return
    selection = snapshot.expressions.selection(expression, snapshot, raw="r" in style.letters)
    if style.element and style.element != selection.element:
        raise DebuggerError(f"{selection.name} holds {selection.element}; `x` reads any type")
    contents = snapshot.read(selection)
    grid = Grid(selection, contents, width, "a" in style.letters, "x" in style.letters)
    if selection.shape:
        yield f"{text} = {array_type(selection)}"
        yield from grid.lines()
    else:
        yield f"{text} = {marked_element(contents, selection.element, (), grid.hexadecimal)}"
    yield from packing_note(snapshot, selection)
    yield from skipped_note(snapshot, contents)


def packing_note(snapshot: Snapshot, selection: Selection) -> Iterator[str]:
    for size, pc in selection.packing.pitches if selection.packing else ():
        pitch = f"{size} rows a column group" if selection.layout == "nz" else f"{size} columns"
        by = f"{snapshot.index.mnemonic(pc)} on {snapshot.index.line_name(pc)}"
        yield f"  (packed with {pitch}, as {by} has it)"


def skipped_note(snapshot: Snapshot, contents: Contents) -> Iterator[str]:
    if snapshot.launch.options.timing_only and contents.undefined.any():
        yield "  (a timing-only run computes no data)"


def _number(snapshot: Snapshot, value: float, style: Format) -> str:
    if style.element and isinstance(value, int):
        return element_text(from_bits(value, style.element), style.element)
    return number_text(snapshot.launch, value, "x" in style.letters)
