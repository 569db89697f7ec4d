"""Launches a user's own kernel for an operator.

Its `.in` tensors take the operator's inputs in order, and its `.out` tensors the outputs. They are
row-major, in the types that it declares.
"""

import math

from ...isa.binary import Tensor
from ...launch.tensors import Shape, describe, dtype_of
from ..network import Operator
from ..user_kernels import UserKernel
from ..views import View
from .builder import TYPE_NAMES, Builder, Unsupported
from .copies import dense
from .elementwise import BINARY

_CHANNELS_LAST = "_nhwc"


def lower(builder: Builder, operator: Operator, user: UserKernel) -> None:
    (kernel,) = user.program._binary.kernels
    if any(tensor.role == "inout" for tensor in kernel.tensors):
        raise Unsupported("it has an .inout tensor, but an operator's inputs must stay as they are")
    if operator.kind == "Attention" and operator.parts and operator.input(4):
        raise Unsupported("this attention masks with a Where")
    ins, outs = ([t for t in kernel.tensors if t.role == role] for role in ("in", "out"))
    inputs = list(filter(None, operator.inputs))
    outputs = list(filter(builder.network.is_used, operator.outputs))
    if len(ins) > len(inputs) or len(outs) != len(outputs):
        raise Unsupported(
            f"it has {len(ins)} .in and {len(outs)} .out tensors, "
            f"but the operator has {len(inputs)} and {len(outputs)}"
        )

    reads, writes = {}, {}
    for position, (tensor, name) in enumerate(zip(ins, inputs, strict=False)):
        x = _operand(builder, operator, position, name, tensor)
        reads[tensor.name] = dense(
            builder, x.transposed(_order(tensor, x.shape)), dtype_of(tensor.element)
        )
    for tensor, name in zip(outs, outputs, strict=True):
        shape = _checked_shape(builder, name, tensor)
        y = View.new(name, dtype_of(tensor.element), shape, _order(tensor, shape))
        writes[tensor.name] = y.transposed(_order(tensor, shape))
        builder.define(name, y)

    declared = {dim.name for dim in kernel.dims} | {scalar.name for scalar in kernel.scalars}
    numbers = {
        name: value
        for name, value in operator.attributes.items()
        if name in declared and isinstance(value, int | float)
    }
    views = reads | writes
    shapes = {t.name: _with_rank(views[t.name].shape, len(t.shape)) for t in (*ins, *outs)}
    for tensor in (*outs, *ins):
        axes = zip(tensor.shape, shapes[tensor.name], strict=False)
        numbers |= {axis: size for axis, size in axes if isinstance(axis, str) and axis in declared}
    builder.add_launch(user.program, reads, writes, numbers, is_users=True)
    found = builder.target.prepare(user.program, numbers).shapes
    for tensor in (*ins, *outs):
        if found[tensor.name] != shapes[tensor.name]:
            raise Unsupported(
                f"its {tensor.name} would be {describe(tensor.element, found[tensor.name])}, "
                f"but the operator's is {describe(tensor.element, views[tensor.name].shape)}"
            )


def _operand(
    builder: Builder, operator: Operator, position: int, name: str, tensor: Tensor
) -> View:
    _checked_shape(builder, name, tensor)
    x = builder.view(name, any_type=True)
    if operator.kind in BINARY:
        return x.broadcast(builder.shape(operator.output, any_type=True))
    if operator.kind == "Attention" and operator.parts and position == 1:
        return x.swapped()  # a row for each key, as ONNX's own operator has it
    return x


def _checked_shape(builder: Builder, name: str, tensor: Tensor) -> Shape:
    shape, dtype = builder.shape(name, any_type=True), dtype_of(tensor.element)
    own = builder.network.tensors[name]
    if own.dtype != dtype and not (own.is_float and dtype in TYPE_NAMES):
        raise Unsupported(f"its {tensor.name} is {tensor.element}, but {name} is {own}")
    return shape


def _order(tensor: Tensor, shape: Shape) -> list[int]:
    axes = list(range(len(shape)))
    return [*axes[:1], *axes[2:], *axes[1:2]] if tensor.name.endswith(_CHANNELS_LAST) else axes


def _with_rank(shape: Shape, rank: int) -> Shape:
    """The first axes are merged into one, or axes of size 1 are put in front."""
    if len(shape) <= rank:
        return (1,) * (rank - len(shape)) + shape
    merged = len(shape) - rank + 1
    return (math.prod(shape[:merged]), *shape[merged:])
