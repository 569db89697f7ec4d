"""Reductions over any axes, and the global pools."""

import math
from itertools import takewhile

from ..kernels import constant
from ..network import Operator
from ..views import View
from .builder import Builder
from .copies import reshaped, with_rows
from .rows import as_rows
from .tiles import align_up, even_piece, row_tilings

REDUCTIONS = {
    "ReduceSum": "SUM",
    "ReduceMean": "SUM",
    "ReduceMax": "LARGEST",
    "ReduceMin": "SMALLEST",
    "GlobalAveragePool": "SUM",
    "GlobalMaxPool": "LARGEST",
}
_MEANS = ("ReduceMean", "GlobalAveragePool")


def lower(builder: Builder, operator: Operator) -> None:
    x = builder.view(operator.inputs[0])
    reduced = _reduced_axes(builder, operator, len(x.shape))
    order = [axis for axis in x.order if x.shape[axis] > 1]
    axes = [axis for axis in order if axis in reduced]
    length = math.prod(x.shape[axis] for axis in axes)
    scale = {"scale": 1 / length if operator.kind in _MEANS else 1.0}
    defines = {"REDUCTION": REDUCTIONS[operator.kind], "X": x.dtype}
    name, dtype = operator.output, builder.storage(operator.output)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    y = View.new(name, dtype, kept, x.order)

    # The axes that lie inside all the reduced ones in memory are the columns.
    inner = list(takewhile(lambda axis: axis not in axes, reversed(order)))[::-1]
    if inner:
        outer = [axis for axis in x.order if axis not in (*axes, *inner)]
        cols = math.prod(x.shape[axis] for axis in inner)
        shape = (y.size // cols, length, cols)
        x = with_rows(builder, x.transposed([*outer, *axes, *inner]), x.dtype, shape)
        numbers = dict(zip(("B0", "R", "C", "x_outer", "x_row"), shape + x.strides, strict=False))
        builder.launch("reduce_columns", defines, {"x": x}, y, {**numbers, **scale})
    else:
        x, _ = as_rows(builder, x, axes)
        room = constant("reduce_rows", "TILE")
        width = even_piece(length, room, 16)
        most = min(constant("reduce_rows", "MOST_ROWS"), room // align_up(width))
        heights = row_tilings(builder.target.vector_cores, 1, y.size, most)
        tilings = [{"tile_rows": height, "tile_cols": width} for height in heights]
        numbers = {"R": y.size, "C": length, "x_row": x.strides[0]}
        builder.launch("reduce_rows", defines, {"x": x}, y, {**numbers, **scale}, tilings)
    builder.define(name, reshaped(builder, y, builder.shape(name), dtype))


def _reduced_axes(builder: Builder, operator: Operator, rank: int) -> list[int]:
    if operator.kind.startswith("Global"):
        return list(range(2, rank))
    axes = builder.integers(operator, "axes", 1)
    if axes or operator.attributes.get("noop_with_empty_axes"):
        return [axis % rank for axis in axes]
    return list(range(rank))
