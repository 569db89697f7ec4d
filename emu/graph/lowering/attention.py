"""Attention: the fused pattern, and ONNX's own operator without its cache."""

import math

import numpy as np

from ...launch.tensors import Array, Shape
from ..network import F32, DType, Operator
from ..views import View
from .builder import Builder, Unsupported
from .copies import reshaped, with_rows
from .matmul import dense_batches, two_batch_axes
from .tiles import MOST_COLS, cube_depth, grid, row_tilings, strides

_KNOWN_ATTRIBUTES = {"scale", "is_causal", "q_num_heads", "kv_num_heads", "softmax_precision"}


def lower(builder: Builder, operator: Operator) -> None:
    if operator.parts:
        _lower_pattern(builder, operator)
    else:
        _lower_node(builder, operator)


def _lower_pattern(builder: Builder, operator: Operator) -> None:
    dtype, batch = builder.cube_type(operator), operator.attributes["batch"]
    q, k, v = (builder.view(name) for name in operator.inputs[:3])
    mask = _pattern_mask(builder, operator)
    shape = builder.shape(operator.output)
    scored = np.broadcast_shapes(q.shape[:-2], k.shape[:-2])

    def regrouped(x: View, own_batch: Shape) -> View:
        rows = with_rows(builder, x, dtype).broadcast(own_batch + x.shape[-2:], keep=2)
        return reshaped(builder, rows, batch + x.shape[-2:], dtype)

    operands = [regrouped(q, scored), regrouped(k.swapped(), scored), regrouped(v, shape[:-2])]
    y = _launch(
        builder, operator, operands, mask, operator.attributes["scale"], heads=len(batch[-1:])
    )
    builder.define(operator.output, reshaped(builder, y, shape, y.dtype))


def _pattern_mask(builder: Builder, operator: Operator) -> View | None:
    added, condition = operator.inputs[3:]
    if not condition:
        return builder.view(added) if added else None

    def addend(mask: Array | None, chosen: Array) -> Array:
        fill = np.where(chosen == operator.attributes["keeps"], 0, operator.attributes["fill"])
        return fill if mask is None else fill + mask

    shapes = (builder.shape(name, any_type=True) for name in (added, condition) if name)
    return builder.derive("mask", np.broadcast_shapes(*shapes), F32, addend, added, condition)


def _lower_node(builder: Builder, operator: Operator) -> None:
    attributes, dtype = operator.attributes, builder.cube_type(operator)
    if any(operator.inputs[4:]) or any(operator.outputs[1:]):
        raise Unsupported("its kernel has no cache, and gives only the one output")
    for name in sorted(attributes.keys() - _KNOWN_ATTRIBUTES):
        if attributes[name]:
            raise Unsupported(f"its kernel does not take `{name}`")

    def by_head(name: str, heads: str) -> View:
        x = with_rows(builder, builder.view(name), dtype)
        if len(x.shape) == 4:
            return x
        shape = (*x.shape[:2], attributes[heads], x.shape[2] // attributes[heads])
        return reshaped(builder, x, shape, dtype).transposed([0, 2, 1, 3])

    def by_group(x: View) -> View:
        """The heads of q that share a head of k and v make an axis of their own."""
        groups = min(x.shape[1], k.shape[1])
        return reshaped(
            builder, x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]), x.dtype
        )

    q = by_head(operator.inputs[0], "q_num_heads")
    k, v = (by_head(name, "kv_num_heads") for name in operator.inputs[1:3])
    mask = _mask_of(builder, operator, q.shape[2], k.shape[2])
    scale = attributes.get("scale", 1 / math.sqrt(q.shape[3]))
    operands = [by_group(x) for x in (q, k, v)]
    y = _launch(builder, operator, operands, mask and by_group(mask.with_rank(4)), scale, heads=2)
    shape = builder.shape(operator.output)
    in_order = y.transposed([0, 3, 1, 2, 4]) if len(shape) == 3 else y
    builder.define(operator.output, reshaped(builder, in_order, shape, y.dtype))


def _mask_of(builder: Builder, operator: Operator, queries: int, keys: int) -> View | None:
    """What ONNX's operator adds to the scores."""
    name, is_causal = operator.input(3), operator.attributes.get("is_causal")
    if not (name or is_causal):
        return None
    shape = builder.shape(name, any_type=True) if name else (keys,)
    if shape[-1:] != (keys,):
        raise Unsupported("its kernel takes a mask with a column for each key")
    if name and builder.network.tensors[name].is_float and not is_causal:
        return builder.view(name)

    def addend(mask: Array | None) -> Array:
        if mask is None:
            mask = np.zeros(keys)
        elif mask.dtype == bool:
            mask = np.where(mask, 0, -np.inf)
        return np.where(np.tri(queries, keys, dtype=bool), mask, -np.inf) if is_causal else mask

    shape = np.broadcast_shapes(shape, (queries, keys)) if is_causal else shape
    return builder.derive("mask", shape, F32, addend, name)


def _launch(
    builder: Builder,
    operator: Operator,
    operands: list[View],
    mask: View | None,
    scale: float,
    heads: int,
) -> View:
    """Gives the result. `heads` is how many of the last batch axes count heads. They lie inside the
    queries in memory, so that joining the heads afterwards is only a view."""
    q, k, v = (x.with_row_stride() for x in operands)
    batch, (queries, depth), (keys, cols) = q.shape[:-2], q.shape[-2:], v.shape[-2:]
    reads = {"q": q, "k": k, "v": v}
    if mask:
        mask = mask.with_rank(max(len(mask.shape), 2))
        mask = with_rows(builder, mask.broadcast((*mask.shape[:-1], keys)), mask.dtype)
        reads["mask"] = mask.broadcast((*mask.shape[:-2], queries, keys))
    axes, first_head = list(range(len(batch) + 2)), len(batch) - heads
    order = [*axes[:first_head], axes[-2], *axes[first_head:-2], axes[-1]]
    result = View.new(
        operator.output, builder.storage(operator.output), (*batch, queries, cols), order
    )
    views = two_batch_axes(batch, [*reads.values(), result])
    if views is None:
        result = View.new(operator.output, result.dtype, result.shape)
        views = dense_batches(builder, batch, [*reads.values(), result])
    *views, y = views
    reads = dict(zip(reads, views, strict=True))

    numbers: dict[str, float] = {**grid(y), "KEYS": keys, "D": depth, "scale": scale}
    for tensor, view in {**reads, "y": y}.items():
        numbers |= strides(tensor, view, "outer", "inner", "row")
    numbers["tile_depth"] = cube_depth(MOST_COLS, MOST_COLS, q.dtype)
    defines: dict[str, int | DType] = {"SPLIT": int(builder.target.chip.split), "T": q.dtype}
    defines |= {"MASKED": 1, "MASK": mask.dtype} if mask else {"MASKED": 0}
    heights = row_tilings(builder.target.cube_cores, math.prod(batch), queries, MOST_COLS)
    builder.launch("attention", defines, reads, y, numbers, [{"tile_rows": h} for h in heights])
    return result
