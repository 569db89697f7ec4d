"""Widths, colour and tables for a terminal. rich does the work, and is imported only if needed."""

import io
from collections.abc import Iterable, Sequence
from typing import IO, Any

_UNLIMITED_WIDTH = 1 << 16


def width_of(text: str) -> int:
    """The terminal columns that the text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wants_color(stream: IO[Any]) -> bool:
    from rich.console import Console

    console = Console(file=stream)
    return console.color_system is not None and not console.no_color


def paint(text: str, style: str) -> str:
    """The text with the escape codes of a rich style, such as "bold red"."""
    from rich.style import Style

    return Style.parse(style).render(text)


def table(rows: Iterable[Sequence[object]], align: str, indent: int = 0) -> list[str]:
    """The lines of a table, whose header is simply its first row. No cell is wrapped or read as
    markup. `align` has a "<" or ">" for each column, and a row may be shorter than that."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for side in align:
        grid.add_column(justify="left" if side == "<" else "right", no_wrap=True)
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    text = io.StringIO()
    Console(file=text, width=_UNLIMITED_WIDTH, color_system=None, force_jupyter=False).print(grid)
    return [(" " * indent + line).rstrip() for line in text.getvalue().splitlines()]
