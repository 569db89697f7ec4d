"""CSV files in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Pass a negative number as a number: as a string it would be quoted like a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # The writer quotes only the line end that it uses, and readers also end a row at "\r".
    text = value.replace("\r", "\n")
    return f"'{text}" if value.startswith(_FORMULA_STARTS) else text
