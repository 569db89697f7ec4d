"""Arrays as labelled grids that fit the terminal."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...analysis.addresses import indexed
from ...launch import Array
from ..arrays import Contents, Selection
from ..words import element_bits, element_text

SHOWN_WHOLE = 256  # elements
EDGE_ROWS, EDGE_COLUMNS, EDGE_MATRICES = 4, 8, 1
GAP = -1  # in a list of positions, those that are left out


def _edges(count: int, edge: int) -> list[int]:
    if count <= 2 * edge + 1:
        return list(range(count))
    return [*range(edge), GAP, *range(count - edge, count)]


class Grid(NamedTuple):
    selection: Selection
    contents: Contents
    width: int
    whole: bool = False
    hexadecimal: bool = False
    most_shown: int = SHOWN_WHOLE  # more elements are summarised, unless `whole`
    hint: str = "take a slice, or use print/a, to see more"

    @property
    def is_summary(self) -> bool:
        return not self.whole and self.contents.values.size > self.most_shown

    def lines(self) -> Iterator[str]:
        if self.contents.undefined.all() and not self.contents.unfinished.any():
            yield "  every element is undefined" if self.contents.values.size else "  no elements"
            return
        indices = [axis.indices for axis in self.selection.kept]
        if len(indices) == 1:
            yield from self.run(lambda position: f"[{indices[0][position]}]")
        else:
            yield from self._matrices(indices)
        yield from self.legend()

    def cell(self, at: tuple[int, ...]) -> str:
        """Ends in its mark, or in a space."""
        values, undefined, unfinished = self.contents
        element = self.selection.element
        if self.hexadecimal:
            text = element_bits(self.contents, element, at)
            text = "?" * len(text) if undefined[at] else text
        else:
            text = "?" if undefined[at] else element_text(values[at], element)
        return text + ("*" if unfinished[at] else " ")

    def run(self, label: Callable[[int], str]) -> Iterator[str]:
        """One axis, wrapped, with a power of two of elements on each line."""
        count, most = len(self.contents.values), EDGE_ROWS * 16
        seen = [at for at in _edges(count, most) if at != GAP] if self.is_summary else range(count)
        cells = {at: self.cell((at,)) for at in seen}
        margin = 2 + max(len(label(0)), len(label(count - 1)))
        size = 1 + max(map(len, cells.values()))
        across = next((n for n in (16, 8, 4, 2) if margin + n * size <= self.width), 1)
        rows = math.ceil(count / across)
        for row in _edges(rows, EDGE_ROWS) if self.is_summary else range(rows):
            positions = range(row * across, min(count, (row + 1) * across))
            if row == GAP:
                yield f"{'...':>{margin}}"
            else:
                text = "".join(f"{cells[at]:>{size}}" for at in positions)
                yield f"{label(positions[0]):>{margin}}{text}".rstrip()

    def _matrices(self, indices: Sequence[range]) -> Iterator[str]:
        outer = [
            _edges(len(axis), EDGE_MATRICES) if self.is_summary else range(len(axis))
            for axis in indices[:-2]
        ]
        for at in product(*outer):
            if GAP in at:
                if not any(at[at.index(GAP) + 1 :]):
                    yield "  ..."
                continue
            if at:
                yield indexed(
                    "", [*(axis[i] for axis, i in zip(indices, at, strict=False)), ":, :"]
                )
            yield from self._matrix(at, *indices[-2:])

    def _matrix(self, outer: tuple[int, ...], rows: range, columns: range) -> Iterator[str]:
        shown_rows = _edges(len(rows), EDGE_ROWS) if self.is_summary else range(len(rows))
        labels = ["", *("..." if row == GAP else f"[{rows[row]}]" for row in shown_rows)]
        margin = 2 + max(map(len, labels))

        def column(at: int) -> list[str]:
            if at == GAP:
                return [" ... "] * len(labels)
            cells = ["... " if row == GAP else self.cell((*outer, row, at)) for row in shown_rows]
            cells.insert(0, f"[{columns[at]}] ")
            return [cell.rjust(1 + max(map(len, cells))) for cell in cells]

        room = self.width - margin
        if self.is_summary:
            tries = (list(map(column, _edges(len(columns), n))) for n in range(EDGE_COLUMNS, 0, -1))
            narrowest = list(map(column, _edges(len(columns), 1)))
            bands = [next((band for band in tries if _width(band) <= room), narrowest)]
        else:
            bands = _bands(list(map(column, range(len(columns)))), room)
        for band in bands:
            for label, *cells in zip(labels, *band, strict=True):
                yield f"{label:>{margin}}{''.join(cells)}".rstrip()

    def legend(self) -> Iterator[str]:
        values, undefined, unfinished = self.contents
        if count := np.count_nonzero(undefined):
            yield f"  ? undefined: {count} of {values.size}"
        if count := np.count_nonzero(unfinished):
            yield f"  * a write is in flight: {count} of {values.size}"
        if self.is_summary:
            yield f"  {self._range(values[~undefined])}{self.hint}"

    def _range(self, defined: Array) -> str:
        element = self.selection.element
        numbers: Any = defined.astype(np.float32) if element.kind == "float" else defined
        is_nan = np.isnan(numbers)
        nans = np.count_nonzero(is_nan)
        parts = [f"{nans} NaN"] if nans else []
        if nans < numbers.size:
            known = numbers[~is_nan]
            low, high = (element_text(end, element) for end in (known.min(), known.max()))
            parts.insert(0, f"min {low}, max {high}")
        return f"{', '.join(parts)}; " if parts else ""


def _width(columns: Sequence[list[str]]) -> int:
    return sum(len(column[0]) for column in columns)


def _bands(columns: list[list[str]], room: int) -> list[list[list[str]]]:
    """Splits the columns into even groups, each of which fits."""
    across = max(1, room // max(len(column[0]) for column in columns))
    if _width(columns) <= room:
        return [columns]
    band_count = math.ceil(len(columns) / across)
    across = math.ceil(len(columns) / band_count)
    return [columns[start : start + across] for start in range(0, len(columns), across)]
