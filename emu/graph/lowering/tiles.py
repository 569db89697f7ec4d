"""The tilings that are worth timing."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ...isa.integers import ceil_div
from ..network import DType
from ..plan import Numbers
from ..views import View

T = TypeVar("T")
CANDIDATES = 4
# The limits of programs/operators/product.inc.
SLOT_BYTES, MOST_SUMS, MOST_COLS, MOST_ROWS = 32768, 16384, 128, 256


def align_up(count: int, step: int = 16) -> int:
    """By default, to whole fractals."""
    return ceil_div(count, step) * step


def even_piece(total: int, most: int, step: int = 1) -> int:
    """The size of the pieces when `total` is cut evenly into those of up to `most`."""
    pieces = ceil_div(total, max(most // step, 1) * step)
    return align_up(ceil_div(total, pieces), step)


def even_pieces(total: int, most: int, step: int = 16) -> set[int]:
    return {even_piece(total, limit, step) for limit in range(step, most + 1, step)}


def grid(y: View) -> dict[str, int]:
    """The dims of batch.inc, for a view of four axes."""
    return dict(zip(("B0", "B1", "R", "C"), y.shape, strict=True))


def strides(name: str, view: View, *axes: str) -> dict[str, int]:
    """The dims `name`_outer, `name`_row and so on, from the view's first axis on."""
    return {f"{name}_{axis}": stride for axis, stride in zip(axes, view.strides, strict=False)}


def shares(cores: int) -> Iterator[int]:
    """How many tiles to try. Each core takes time to start, so little work is best done by few."""
    return (ceil_div(cores, divisor) for divisor in (2, 1, 4, 8))


def row_tilings(cores: int, matrices: int, rows: int, most: int) -> list[int]:
    """Heights of up to `most` for tiles of whole rows."""
    heights = (ceil_div(rows, ceil_div(tiles, matrices)) for tiles in shares(cores))
    return list(dict.fromkeys(even_piece(rows, min(height, most)) for height in heights))


def vector_tilings(cores: int, y: View, room: int, most_rows: int) -> list[Numbers]:
    """Tiles of up to `room` elements: whole rows if there are enough of them, else parts of one."""
    outer, inner, rows, cols = y.shape
    if align_up(cols) <= room and (outer * inner * rows >= cores // 2 or cols <= 512):
        most = min(most_rows, room // align_up(cols))
        heights = row_tilings(cores, outer * inner, rows, most)
        return [{"tile_rows": height, "tile_cols": cols} for height in heights]
    limits = (min(room, align_up(ceil_div(y.size, tiles), 256)) for tiles in shares(cores))
    widths = dict.fromkeys(even_piece(cols, limit, 256) for limit in limits)
    return [{"tile_rows": 1, "tile_cols": width} for width in widths]


def cube_depth(rows: int, cols: int, dtype: DType) -> int:
    """The deepest step for which both operands fit a slot of L0."""
    return SLOT_BYTES // (dtype.itemsize * align_up(max(rows, cols))) // 16 * 16


def cube_estimate(cores: int, tiles: int, rows: int, cols: int, depth: int, loaded: int) -> float:
    """Rough cycles, which only pick what to time. A tile loads `loaded` elements of A."""
    rows, cols = align_up(rows), align_up(cols)
    pipes = (
        (loaded + depth * cols) / 50,
        depth * (rows / 128 + cols / 64),
        rows * cols * depth / 4096,
    )
    return ceil_div(tiles, cores) * (max(pipes) + rows * cols / 64 + 300) + 80 * min(tiles, cores)


def shortlist(candidates: Iterable[T], estimate: Callable[[T], float]) -> list[T]:
    return sorted(candidates, key=estimate)[:CANDIDATES]
