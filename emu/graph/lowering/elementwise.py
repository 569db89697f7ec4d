"""Arithmetic and activations."""

import math

import numpy as np

from ..network import F32, Operator
from ..operators import scale_and_shift
from ..plan import Numbers
from ..views import View
from .builder import Builder, Unsupported
from .copies import apply

BINARY = {
    "Add": "ADD",
    "Sum": "ADD",
    "Sub": "SUB",
    "Mul": "MUL",
    "Div": "DIV",
    "Max": "MAX",
    "Min": "MIN",
}
_WITH_SCALAR = {"ADD": "SHIFT", "MUL": "SCALE"}
# Each with the attributes that it takes, and their defaults.
UNARY: dict[str, tuple[str, Numbers]] = {
    "Relu": ("RELU", {}),
    "LeakyRelu": ("LEAKY_RELU", {"alpha": 0.01}),
    "HardSigmoid": ("HARD_SIGMOID", {"alpha": 0.2, "beta": 0.5}),
    "HardSwish": ("HARD_SWISH", {}),
    "Sigmoid": ("SIGMOID", {}),
    "Swish": ("SWISH", {"alpha": 1.0}),
    "Tanh": ("TANH", {}),
    "Erf": ("ERF", {}),
    "Exp": ("EXP", {}),
    "Log": ("LOG", {}),
    "Sqrt": ("SQRT", {}),
    "Abs": ("ABS", {}),
}


def number(value: float) -> View:
    return View.of(f"{value:g}", np.array(value, np.float32))


def unary(builder: Builder, operator: Operator) -> None:
    function, defaults = UNARY[operator.kind]
    scalars = {name: operator.attributes.get(name, value) for name, value in defaults.items()}
    _compute(builder, operator, function, [builder.view(operator.inputs[0])], scalars)


def binary(builder: Builder, operator: Operator) -> None:
    if len(operator.inputs) != 2 or "axis" in operator.attributes:
        raise Unsupported("its kernel takes two operands, and broadcasts them as NumPy does")
    function = "ADD_RELU" if "relu" in operator.attributes else BINARY[operator.kind]
    operands = [builder.view(name) for name in operator.inputs]
    for x, other in zip(operands, reversed(operator.inputs), strict=True):
        if function in _WITH_SCALAR and (alpha := builder.network.scalar(other)) is not None:
            _compute(builder, operator, _WITH_SCALAR[function], [x], {"alpha": alpha})
            return
    _compute(builder, operator, function, operands)


def gelu(builder: Builder, operator: Operator) -> None:
    function = "GELU_TANH" if operator.attributes.get("approximate") == "tanh" else "GELU"
    _compute(builder, operator, function, [builder.view(operator.inputs[0])])


def clip(builder: Builder, operator: Operator) -> None:
    x, bounds = builder.view(operator.inputs[0]), {}
    for scalar, name, position, default in (
        ("alpha", "min", 1, -math.inf),
        ("beta", "max", 2, math.inf),
    ):
        given = operator.input(position)
        bound = builder.network.scalar(given) if given else operator.attributes.get(name, default)
        if bound is None:
            raise Unsupported(f"its input `{name}` is not a constant")
        bounds[scalar] = bound
    _compute(builder, operator, "CLIP", [x], bounds)


def negate(builder: Builder, operator: Operator) -> None:
    _compute(builder, operator, "SCALE", [builder.view(operator.inputs[0])], {"alpha": -1})


def reciprocal(builder: Builder, operator: Operator) -> None:
    _compute(builder, operator, "DIV", [number(1), builder.view(operator.inputs[0])])


def power(builder: Builder, operator: Operator) -> None:
    x, exponent = builder.view(operator.inputs[0]), builder.network.scalar(operator.inputs[1])
    if exponent == 2:
        _compute(builder, operator, "MUL", [x, x])
    elif exponent == 0.5:
        _compute(builder, operator, "SQRT", [x])
    else:
        raise Unsupported("its kernel takes only the constant exponents 2 and 0.5")


def batch_norm(builder: Builder, operator: Operator) -> None:
    x, folded = builder.view(operator.inputs[0]), scale_and_shift(builder.network, operator)
    if folded is None or len(x.shape) < 2 or folded[0].ndim != 1:
        raise Unsupported("its kernel takes only constant statistics, for inference")
    per_channel = (-1, *[1] * (len(x.shape) - 2))
    scale, shift = (View.of(operator.name, values.reshape(per_channel)) for values in folded)
    scaled = View.new(f"{operator.name}/scaled", F32, x.shape, x.order)
    apply(builder, "MUL", [x, scale], scaled)
    _compute(builder, operator, "ADD", [scaled, shift])


def _compute(
    builder: Builder,
    operator: Operator,
    function: str,
    operands: list[View],
    scalars: Numbers | None = None,
) -> None:
    """The result takes its layout from the first operand that is computed and of full size."""
    shape = builder.shape(operator.output)
    leaders = (x for x in operands if x.shape == shape and x.buffer.data is None)
    leader = next((x for x in leaders if x.span >= x.size), None)
    y = builder.new(operator.output, leader.order if leader else ())
    apply(builder, function, operands, y, scalars)
    builder.define(operator.output, y)
