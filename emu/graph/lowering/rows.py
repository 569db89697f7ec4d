"""Softmax and the norms, which work on one row at a time."""

import math
from collections.abc import Sequence

import numpy as np

from ..kernels import constant
from ..network import F32, DType, Operator
from ..plan import Numbers
from ..views import View
from .builder import Builder, Unsupported
from .copies import dense, with_rows
from .tiles import align_up, row_tilings


def softmax(builder: Builder, operator: Operator) -> None:
    rank = len(builder.shape(operator.inputs[0]))
    if builder.network.opsets[""] >= 13:
        axes = [operator.attributes.get("axis", -1) % rank]
    else:
        axes = list(range(operator.attributes.get("axis", 1) % rank, rank))
    _launch(builder, operator, "softmax", axes, {}, {}, {})


def norm(builder: Builder, operator: Operator) -> None:
    if any(map(builder.network.is_used, operator.outputs[1:])):
        raise Unsupported("its kernel does not give the mean and the deviation")
    shape, attributes = builder.shape(operator.inputs[0]), operator.attributes
    axes = attributes.get("axes") or list(
        range(attributes.get("axis", -1) % len(shape), len(shape))
    )
    reads = {
        "gain": _along(builder, operator.input(1), 1.0, shape, axes),
        "bias": _along(builder, operator.input(2), 0.0, shape, axes),
    }
    defines = {"CENTRED": int(operator.kind == "LayerNormalization")}
    epsilon = {"epsilon": attributes.get("epsilon", 1e-5)}
    _launch(builder, operator, "norm", axes, defines, reads, epsilon)


def _along(
    builder: Builder, name: str, default: float, shape: tuple[int, ...], axes: Sequence[int]
) -> View:
    """A gain or a bias as one row in f32."""
    given = builder.view(name) if name else View.of(f"{default:g}", np.array(default, np.float32))
    others = [axis for axis in range(len(shape)) if axis not in axes]
    if len(given.shape) > len(shape) or any(given.broadcast(shape).strides[a] for a in others):
        raise Unsupported("its kernel takes one gain and one bias for all rows")
    return dense(builder, given.broadcast(shape).without(others), F32)


def as_rows(builder: Builder, x: View, axes: Sequence[int]) -> tuple[View, list[int]]:
    """x as a matrix whose rows run along `axes`, and the order of all its axes in that matrix."""
    order = [*(axis for axis in x.order if axis not in axes), *axes]
    length = math.prod(x.shape[axis] for axis in axes)
    return with_rows(builder, x.transposed(order), x.dtype, (x.size // length, length)), order


def _launch(
    builder: Builder,
    operator: Operator,
    kernel: str,
    axes: Sequence[int],
    defines: dict[str, int],
    reads: dict[str, View],
    scalars: Numbers,
) -> None:
    x, order = as_rows(builder, builder.view(operator.inputs[0]), axes)
    y, (rows, cols) = builder.new(operator.output, order), x.shape
    most = min(constant(kernel, "MOST_ROWS"), constant(kernel, "TILE") // align_up(cols))
    tilings = [{"tile_rows": h} for h in row_tilings(builder.target.vector_cores, 1, rows, most)]
    numbers = {"R": rows, "C": cols, "x_row": x.strides[0], **scalars}
    types: dict[str, int | DType] = {**defines, "X": x.dtype}
    builder.launch(kernel, types, {"x": x, **reads}, y, numbers, tilings)
    builder.define(operator.output, y)
