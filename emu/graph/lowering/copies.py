"""Element-wise launches, and the copies that put a view in the form that a kernel needs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...launch.tensors import Shape
from ..kernels import constant
from ..network import DType
from ..plan import Numbers
from ..views import View, merge_axes
from .builder import Builder, Unsupported
from .tiles import align_up, even_piece, grid, strides, vector_tilings

_MOST_LAUNCHES = 64
_MOST_ROW_STRIDE = 65535  # of copy_nd_to_nz


def apply(
    builder: Builder,
    function: str,
    operands: Sequence[View],
    y: View,
    scalars: Numbers | None = None,
) -> None:
    """y = function(operands), with broadcasting. The functions are those of functions.inc."""
    usable = []
    for operand in operands:
        operand = operand.with_rank(len(y.shape))
        if not _is_readable(_aligned([operand], y)[0]):
            operand = copy_of(builder, operand, operand.dtype, y.order)
        usable.append(operand)
    _launch_elementwise(builder, function, _aligned(usable, y), scalars or {}, "")


def copy_into(builder: Builder, x: View, y: View, helper: str = "") -> None:
    """y may be part of a larger tensor."""
    source, target = _aligned([x], y)
    if target.is_unit(-1) and _is_readable(source):
        _launch_elementwise(builder, "COPY", [source, target], {}, helper)
    elif target.is_unit(-1) and source.strides[-1] and 1 in source.strides:
        others = [axis for axis in range(len(source.shape) - 1) if source.strides[axis] != 1]
        axes = [*others, source.strides.index(1), -1]
        for columns, rows in _pieces([source.transposed(axes), target.transposed(axes)]):
            _launch_transpose(builder, columns, rows, helper)
    else:  # with no neighbours in common, each element is a row of its own
        views = [view.reshaped((*view.shape, 1)) for view in (source, target)]
        _launch_elementwise(builder, "COPY", [view for view in views if view], {}, helper)


def copy_of(builder: Builder, x: View, dtype: DType, order: Sequence[int] = ()) -> View:
    """x in a new buffer without gaps, with its axes in that order. Constants cost no launch."""
    key = (x, dtype, tuple(order))
    if key not in builder.copies:
        if x.buffer.data is not None:
            with np.errstate(over="ignore"):
                y = View.of(x.buffer.name, x.pick(x.buffer.data[x.offset :]).astype(dtype), order)
        else:
            y = View.new(f"{x.buffer.name}'", dtype, x.shape, order)
            only_casts = x.dtype != dtype and x.transposed(y.order).is_dense
            copy_into(builder, x, y, "Cast" if only_casts else "TransData")
        builder.copies[key] = y
    return builder.copies[key]


def dense(builder: Builder, x: View, dtype: DType) -> View:
    """x, row-major and without gaps."""
    return x if x.is_dense and x.dtype == dtype else copy_of(builder, x, dtype)


def reshaped(builder: Builder, x: View, shape: Shape, dtype: DType) -> View:
    """x in that shape. If that needs a copy, the copy has the type `dtype`."""
    view = x.reshaped(shape) or copy_of(builder, x, dtype).reshaped(shape)
    assert view is not None
    return view


def with_rows(builder: Builder, x: View, dtype: DType, shape: Shape | None = None) -> View:
    """x in that type and shape, as matrices with contiguous rows that lie `strides[-2]` apart."""
    view = x.reshaped(shape or x.shape)
    if view is None or view.dtype != dtype or not has_rows(view):
        view = reshaped(builder, copy_of(builder, x, dtype), shape or x.shape, dtype)
    return view.with_row_stride()


def has_rows(x: View) -> bool:
    is_spaced = x.shape[-1] <= x.strides[-2] <= max(_MOST_ROW_STRIDE, x.shape[-1])
    return x.is_unit(-1) and (x.shape[-2] == 1 or is_spaced)


def _aligned(operands: Sequence[View], y: View) -> list[View]:
    """The operands and y, with their axes merged, in the order that y has in memory."""
    views = merge_axes([view.broadcast(y.shape).transposed(y.order) for view in (*operands, y)])
    views = [view.with_rank(max(len(view.shape), 2)) for view in views]
    # A tile lies in one matrix, so the longest axis makes the best rows.
    shape = views[0].shape
    axes = [*sorted(range(len(shape) - 1), key=shape.__getitem__), -1]
    turned = [view.transposed(axes) for view in views]
    return turned if all(map(_is_readable, turned)) else views


def _is_readable(x: View) -> bool:
    """Whether fetch_broadcast can load it."""
    return x.is_unit(-1) or (x.strides[-1] == 0 and x.strides[-2] <= 1)


def _pieces(views: list[View]) -> Iterator[list[View]]:
    """Kernels take four axes, so the shortest of any further ones are covered by more launches."""
    shape = views[0].shape
    extra = sorted(range(len(shape) - 2), key=shape.__getitem__)[: max(len(shape) - 4, 0)]
    if math.prod(shape[axis] for axis in extra) > _MOST_LAUNCHES:
        raise Unsupported(f"its kernel takes 4 axes, and its strides need {len(shape)}")
    for indices in np.ndindex(*(shape[axis] for axis in extra)):
        piece = views
        for axis, index in zip(extra, indices, strict=True):
            piece = [view.sliced(axis, index, 1) for view in piece]
        yield [view.without(extra).with_rank(4) for view in piece]


def _launch_elementwise(
    builder: Builder, function: str, views: list[View], scalars: Numbers, helper: str
) -> None:
    for *operands, y in _pieces(views):
        reads = dict(zip("ab", operands, strict=False))
        defines = {"FUNCTION": function, "PARTIAL": int(y.span > y.size)}
        numbers = {**scalars, **grid(y), **strides("y", y, "outer", "inner", "row")}
        for name, view in reads.items():
            numbers |= strides(name, view, "outer", "inner", "row")
            numbers[f"{name}_col"] = int(view.is_unit(-1))
        types = {name.upper(): view.dtype for name, view in reads.items()}
        cores = builder.target.vector_cores
        tilings = vector_tilings(
            cores, y, *(constant("elementwise", name) for name in ("TILE", "MOST_ROWS"))
        )
        builder.launch("elementwise", {**defines, **types}, reads, y, numbers, tilings, helper)


def _launch_transpose(builder: Builder, x: View, y: View, helper: str) -> None:
    rows, cols = y.shape[2:]
    # Short rows or columns that follow one another in GM stay that way in UB.
    tight_rows = rows if rows < 16 and x.strides[3] == rows else 0
    tight_cols = cols if cols < 16 and y.strides[2] == cols else 0
    area = min(max(2 * y.size // builder.target.vector_cores, 4096), constant("transpose", "TILE"))
    tile_cols = tight_cols or even_piece(cols, min(max(area // align_up(rows), 64), 2048), 16)
    tile_rows = tight_rows or even_piece(rows, min(area // tile_cols, 2048), 16)
    offsets = 4 * np.add.outer(np.arange(tile_rows), tile_rows * np.arange(tile_cols))
    table = View.of("offsets", offsets.astype(np.uint32))
    numbers = grid(y) | strides("x", x.swapped(), "outer", "inner", "col")
    numbers |= strides("y", y, "outer", "inner", "row")
    numbers |= {"tile_rows": tile_rows, "tile_cols": tile_cols}
    defines = {"X": x.dtype, "PARTIAL": int(y.span > y.size)}
    builder.launch("transpose", defines, {"x": x, "offsets": table}, y, numbers, helper=helper)
