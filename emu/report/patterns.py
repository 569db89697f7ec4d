"""Says where an array's wrong elements lie, since the pattern often names the mistake.

A wrong element may equal the right one by chance, so a pattern need only be mostly filled.
"""

import numpy as np

from ..diag.spelling import listed
from ..launch import Array

_FILLED = 0.75
_MOST_LISTED = 6
_TILE_SIDES = (256, 128, 64, 32, 16)


def describe_pattern(wrong: Array) -> str:
    """`wrong` is a mask with the array's shape. The text follows "they are"."""
    if wrong.mean() >= 0.98 or wrong.ndim == 0:
        return "everywhere"
    flat = wrong.reshape(-1)
    if wrong.ndim == 1:
        return _along(flat, "element", may_list=False) or _whole_tiles(wrong) or "scattered"
    names = [*(f"axis-{axis} index" for axis in range(wrong.ndim - 2)), "row", "column"]
    axes = set(range(wrong.ndim))
    touched = [np.asarray(wrong.any(tuple(axes - {axis}))) for axis in range(wrong.ndim)]
    parts = [_along(mask, name) for mask, name in zip(touched, names, strict=True)]
    by_axes = ", and ".join(filter(None, parts))
    if by_axes and wrong[np.ix_(*touched)].mean() >= _FILLED:
        return by_axes
    in_memory = _along(flat, "element", may_list=False)
    if in_memory:
        in_memory += ", counted in row-major order"
    return _whole_tiles(wrong) or in_memory or by_axes or "scattered"


def describe_indices(indices: list[int], noun: str) -> str:
    """As in "rows 0 to 3, 7 and 9". The indices are sorted."""
    runs: list[list[int]] = []
    for index in indices:
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    parts = [str(first) if first == last else f"{first} to {last}" for first, last in runs]
    if len(parts) > _MOST_LISTED:
        parts[_MOST_LISTED:] = ["more"]
    return f"{noun if len(indices) == 1 else _plural(noun)} {listed(parts, 'and')}"


def _along(wrong: Array, noun: str, may_list: bool = True) -> str:
    """The pattern of a one-dimensional mask, or nothing if it has none."""
    count, size = int(wrong.sum()), wrong.size
    first, last = int(wrong.argmax()), size - 1 - int(wrong[::-1].argmax())
    span, nouns = last - first + 1, _plural(noun)
    if count == size:
        return ""
    if count == 1:
        return f"only in the last {noun}, {last}" if last == size - 1 else f"only in {noun} {first}"
    if periodic := _periodic(wrong[first : last + 1], first, noun):
        return periodic
    if count >= _FILLED * span and span < 0.98 * size:
        if last == size - 1:
            return f"only in the tail: the last {span} {nouns}, from {first}"
        return f"only in {nouns} {first} to {last}"
    run_count = 1 + np.count_nonzero(wrong[first + 1 :] & ~wrong[first:-1])
    if run_count <= _MOST_LISTED and (may_list or count >= 4 * run_count):
        return f"only in {describe_indices(np.flatnonzero(wrong).tolist(), noun)}"
    return ""


def _periodic(wrong: Array, first: int, noun: str) -> str:
    """`wrong` starts and ends with a wrong element."""
    # Each of the longest gaps ends where a period starts; shorter ones are matches by chance.
    places = np.flatnonzero(wrong)
    gaps = np.diff(places)
    starts = places[1:][gaps > max(1, gaps.max() // 2)]
    candidates = {int(np.gcd.reduce(gaps))}
    if starts.size >= 2:
        candidates.add(int(np.median(np.diff(starts))))
    for period in sorted(candidates - {1}):
        length = int((places % period).max()) + 1
        periods = places[-1] // period + 1
        expected = (periods - 1) * length + places[-1] % period + 1
        if periods >= 3 and length < period and places.size >= _FILLED * expected:
            ends = f"from {first} to {first + places[-1]}"
            if length == 1:
                return f"in every {_ordinal(period)} {noun}, {ends}"
            return f"in {length} of every {period} {_plural(noun)}, {ends}"
    return ""


def _whole_tiles(wrong: Array) -> str:
    """Aligned tiles of a vector or a matrix, the largest that fit the pattern."""
    if wrong.ndim > 2:
        return ""
    sides = _TILE_SIDES if wrong.ndim == 2 else [16 << shift for shift in range(12, -1, -1)]
    for side in sides:
        touched = wrong
        for axis, size in enumerate(wrong.shape):
            touched = np.logical_or.reduceat(touched, np.arange(0, size, side), axis)
        tiles = np.argwhere(touched)
        areas = np.minimum(side, np.array(wrong.shape) - tiles * side).prod(axis=1)
        if touched.all() or wrong.sum() < 0.9 * areas.sum():
            continue
        if wrong.ndim == 1:
            return f"in whole tiles of {side}: {describe_indices(tiles[:, 0].tolist(), 'tile')}"
        corners = [f"[{row}, {column}]" for row, column in tiles[:_MOST_LISTED] * side]
        if len(tiles) > _MOST_LISTED:
            corners.append("more")
        return f"in {len(tiles)} whole tiles of {side} x {side}, at {listed(corners, 'and')}"
    return ""


def _plural(noun: str) -> str:
    return noun.replace("index", "indices") if noun.endswith("index") else f"{noun}s"


def _ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"
