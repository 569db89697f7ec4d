"""Operators that only move data. Most become views, which cost nothing."""

from ..network import F16, Operator
from ..views import View
from .builder import Builder, Unsupported
from .copies import copy_into, reshaped
from .elementwise import number


def reshape(builder: Builder, operator: Operator) -> None:
    x, y = builder.view(operator.inputs[0]), operator.output
    builder.define(y, reshaped(builder, x, builder.shape(y), builder.storage(y)))


def transpose(builder: Builder, operator: Operator) -> None:
    x = builder.view(operator.inputs[0])
    axes = operator.attributes.get("perm", range(len(x.shape))[::-1])
    builder.define(operator.output, x.transposed(axes))


def expand(builder: Builder, operator: Operator) -> None:
    x = builder.view(operator.inputs[0])
    builder.define(operator.output, x.broadcast(builder.shape(operator.output)))


def slice_(builder: Builder, operator: Operator) -> None:
    x, shape = builder.view(operator.inputs[0]), builder.shape(operator.output)
    starts = builder.integers(operator, "starts", 1)
    axes = builder.integers(operator, "axes", 3) or range(len(starts))
    steps = builder.integers(operator, "steps", 4) or [1] * len(starts)
    for axis, start, step in zip(axes, starts, steps, strict=True):
        if step < 0:
            raise Unsupported("a view cannot run backwards")
        first = slice(start, None).indices(x.shape[axis])[0]
        x = x.sliced(axis, first, shape[axis], step)
    builder.define(operator.output, x)


def split(builder: Builder, operator: Operator) -> None:
    x, axis, start = builder.view(operator.inputs[0]), operator.attributes.get("axis", 0), 0
    for name in operator.outputs:
        count = builder.shape(name)[axis]
        builder.define(name, x.sliced(axis, start, count))
        start += count


def gather(builder: Builder, operator: Operator) -> None:
    """Of one constant index, as when a model takes its class token."""
    index = builder.network.scalar(operator.inputs[1])
    if index is None:
        raise Unsupported("there is no kernel for a gather, unless it has one constant index")
    x, axis = builder.view(operator.inputs[0]), operator.attributes.get("axis", 0)
    if not -x.shape[axis] <= index < x.shape[axis]:
        raise Unsupported("its index is out of range")
    part = x.sliced(axis, int(index) % x.shape[axis], 1)
    builder.define(
        operator.output, reshaped(builder, part, builder.shape(operator.output), x.dtype)
    )


def cast(builder: Builder, operator: Operator) -> None:
    x = builder.view(operator.inputs[0])
    y = builder.new(operator.output, x.order)
    # Every kernel reads f16 as well as f32, so only an output needs to be widened.
    if x.dtype == y.dtype or (x.dtype == F16 and operator.output not in builder.network.outputs):
        builder.define(operator.output, x)
    else:
        copy_into(builder, x, y)
        builder.define(operator.output, y)


def concat(builder: Builder, operator: Operator) -> None:
    """A launch for each input, which writes its part of the result."""
    names = (
        name for name in operator.inputs if 0 not in (builder.network.tensors[name].shape or ())
    )
    parts, axis = [builder.view(name) for name in names], operator.attributes.get("axis", 1)
    largest = max(parts, key=lambda part: part.size, default=None)
    y, start = builder.new(operator.output, _order_of(largest)), 0
    for part in parts:
        copy_into(builder, part, y.sliced(axis, start, part.shape[axis]))
        start += part.shape[axis]
    builder.define(operator.output, y)


def pad(builder: Builder, operator: Operator) -> None:
    """One launch fills the result, and another copies the input over that."""
    x, given = builder.view(operator.inputs[0]), operator.input(2)
    amounts = builder.integers(operator, "pads", 1)
    axes = builder.integers(operator, "axes", 3) or range(len(x.shape))
    value = builder.network.scalar(given) if given else operator.attributes.get("value", 0.0)
    is_constant = operator.attributes.get("mode", "constant") == "constant"
    if not is_constant or value is None or min(amounts, default=-1) < 0:
        raise Unsupported("its kernel only adds a constant value")
    inside = y = builder.new(operator.output, _order_of(x))
    for axis, before in zip(axes, amounts, strict=False):
        inside = inside.sliced(axis, before, x.shape[axis])
    copy_into(builder, number(value), y)
    copy_into(builder, x, inside)
    builder.define(operator.output, y)


def _order_of(x: View | None) -> list[int]:
    """The axes of one element have no place of their own in x, so they go outermost."""
    return [] if x is None else sorted(x.order, key=lambda axis: x.shape[axis] > 1)
