"""MatMul and Gemm, and the packing of weights, which convolutions share."""

import math
from functools import cache
from itertools import product

import numpy as np

from ...isa.integers import ceil_div
from ...launch.tensors import Array, Shape
from ..network import F32, DType, Operator
from ..plan import Numbers
from ..views import View, merge_axes
from .builder import Builder, Unsupported
from .copies import apply, dense, has_rows, reshaped, with_rows
from .tiles import (
    MOST_COLS,
    MOST_ROWS,
    MOST_SUMS,
    align_up,
    cube_depth,
    cube_estimate,
    even_pieces,
    shortlist,
    strides,
)

_MOST_PACKED_COLS = 65520  # a copy to L1 can skip no more than this many datablocks


def pack(matrices: Array, dtype: DType) -> Array:
    """[..., K, N] as [..., K / C0, N, C0], the layout of L0B, with zeros up to whole fractals."""
    *batch, depth, cols = matrices.shape
    c0 = 32 // dtype.itemsize
    padded = np.zeros((*batch, align_up(depth, c0), align_up(cols)), dtype)
    padded[..., :depth, :cols] = matrices
    return np.ascontiguousarray(padded.reshape(*batch, -1, c0, align_up(cols)).swapaxes(-1, -2))


def pad_bias(rows: Array) -> Array:
    padding = align_up(rows.shape[-1]) - rows.shape[-1]
    return np.pad(rows.astype(np.float32), [*[(0, 0)] * (rows.ndim - 1), (0, padding)])


@cache
def identity(dtype: DType) -> View:
    return View.of("identity", pack(np.eye(MOST_COLS), dtype))


def lower(builder: Builder, operator: Operator) -> None:
    a, b = (builder.view(name) for name in operator.inputs[:2])
    attributes = operator.attributes
    a = a.swapped() if attributes.get("transA") else a.with_rank(max(len(a.shape), 2))
    if attributes.get("transB") or len(b.shape) == 1:
        b = b.with_rank(2).swapped()
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    widest = max((builder.storage(name) for name in operator.outputs), key=lambda t: t.itemsize)
    y = View.new(operator.output, widest, shape)

    alpha, beta = attributes.get("alpha", 1.0), attributes.get("beta", 1.0)
    addend = builder.view(operator.inputs[2]) if operator.input(2) and beta else None
    is_row = addend is None or (addend.buffer.data is not None and addend.size in addend.shape[-1:])
    if alpha == 1 and is_row:
        row = np.zeros(1) if addend is None else beta * np.asarray(addend.buffer.data, F32)
        _multiply(builder, operator, a, b, np.broadcast_to(row, shape[-1]), y)
    elif operator.parts:
        raise Unsupported("its kernel has no epilogue for a Gemm that scales or adds a matrix")
    else:
        sums = View.new(f"{operator.name}/product", F32, shape)
        _multiply(builder, operator, a, b, np.zeros(shape[-1]), sums)
        _scale_and_add(builder, sums, alpha, addend, beta, y)
    _define_outputs(builder, operator, y)


def _scale_and_add(
    builder: Builder, sums: View, alpha: float, addend: View | None, beta: float, y: View
) -> None:
    def times(x: View, factor: float) -> View:
        if factor == 1:
            return x
        scaled = View.new(f"{x.buffer.name}/scaled", F32, x.shape)
        apply(builder, "SCALE", [x], scaled, {"alpha": factor})
        return scaled

    if addend is None:
        apply(builder, "SCALE", [sums], y, {"alpha": alpha})
    else:
        apply(builder, "ADD", [times(sums, alpha), times(addend, beta)], y)


def _define_outputs(builder: Builder, operator: Operator, y: View) -> None:
    """Joined projections have several, each a run of the columns."""
    start = 0
    for name in operator.outputs:
        shape = builder.shape(name)
        part = y.sliced(-1, start, math.prod(shape) * y.shape[-1] // y.size)
        builder.define(name, reshaped(builder, part, shape, y.dtype))
        start += part.shape[-1]


def _multiply(builder: Builder, operator: Operator, a: View, b: View, bias: Array, y: View) -> None:
    dtype, (depth, cols) = builder.cube_type(operator), b.shape[-2:]
    if b.size == depth * cols:  # one B for the whole batch, whose rows are then one matrix
        a = with_rows(builder, a, dtype, (a.size // depth, depth)).with_rank(4)
        b, layout = _right_operand(builder, operator, b.without(range(len(b.shape) - 2)), dtype)
        b = b.with_rank(4)
    else:
        b, layout = _right_operand(builder, operator, b, dtype)
        batch, pair = y.shape[:-2], [with_rows(builder, a, dtype), b]
        a, b = two_batch_axes(batch, pair) or dense_batches(builder, batch, pair)

    reads = {"a": a, "b": b, "bias": View.of(f"{operator.name}/bias", pad_bias(bias))}
    if operator.input(3):
        reads["residual"] = dense(builder, builder.view(operator.inputs[3]), dtype)
        reads["identity"] = identity(dtype)
    numbers = dict(zip(("B0", "B1", "R", "K"), a.shape, strict=True))
    numbers |= strides("a", a, "outer", "inner", "row") | strides("b", b, "outer", "inner")
    numbers |= {"C": cols, "b_stride": align_up(cols) if layout == "PACKED" else b.strides[2]}
    numbers["relu"] = operator.attributes.get("relu", 0)
    defines = {"T": dtype, "B_LAYOUT": layout, "RESIDUAL": int("residual" in reads)}
    tilings = _tilings(builder.target.cube_cores, a, cols)
    builder.launch("matmul", defines, reads, y, numbers, tilings)


def _right_operand(builder: Builder, operator: Operator, b: View, dtype: DType) -> tuple[View, str]:
    """B as it will lie in GM, and that layout's name in product.inc."""
    is_narrow = b.shape[-1] <= _MOST_PACKED_COLS
    if operator.packs_weights and b.buffer.data is not None and is_narrow:
        packed = pack(b.pick(b.buffer.data[b.offset :]), dtype)
        return View.of(b.buffer.name, packed.reshape(1, -1)), "PACKED"
    if is_narrow and (has_rows(b) or not has_rows(b.swapped())):
        return with_rows(builder, b, dtype), "BY_ROWS"
    return with_rows(builder, b.swapped(), dtype), "BY_COLUMNS"


def two_batch_axes(batch: Shape, matrices: list[View]) -> list[View] | None:
    """The matrices broadcast over the batch, with four axes each, if strides can do that."""
    views = merge_axes([x.broadcast(batch + x.shape[-2:], keep=2) for x in matrices], keep=2)
    return [view.with_rank(4) for view in views] if len(views[0].shape) <= 4 else None


def dense_batches(builder: Builder, batch: Shape, matrices: list[View]) -> list[View]:
    """The same by copying, which leaves one batch axis."""
    views = (dense(builder, x.broadcast(batch + x.shape[-2:]), x.dtype) for x in matrices)
    return [view.with_rank(4).with_row_stride() for view in merge_axes(list(views), keep=2)]


def _tilings(cores: int, a: View, cols: int) -> list[Numbers]:
    outer, inner, rows, depth = a.shape

    def estimate(tile: tuple[int, int]) -> float:
        tiles = outer * inner * ceil_div(rows, tile[0]) * ceil_div(cols, tile[1])
        return cube_estimate(cores, tiles, *tile, depth, min(tile[0], rows) * depth)

    sizes = product(even_pieces(rows, MOST_ROWS), even_pieces(cols, MOST_COLS))
    fitting = (tile for tile in sorted(sizes) if math.prod(tile) <= MOST_SUMS)
    return [
        {"tile_rows": height, "tile_cols": width, "tile_depth": cube_depth(height, width, a.dtype)}
        for height, width in shortlist(fitting, estimate)
    ]
