"""Gives a convolution or a matmul the bias, the residual add and the ReLU that follow it.

The fused operator keeps its kind. Its third input is the bias and its fourth the residual.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..network import Network, Operator
from ..operators import NORMS, PRODUCTS
from .patterns import other_operand


def run(network: Network) -> None:
    summed = {op.inputs[0] for op in network.operators if op.kind in (*PRODUCTS, *NORMS)}
    for operator in network.fusable("Add", "Relu", "Reshape"):
        sources = operator.inputs if operator.kind == "Add" else operator.inputs[:1]
        products = [network.producer(name, *PRODUCTS) for name in sources]
        for product in filter(None, products):
            if _is_open(network, product) and _absorb(network, product, operator, summed):
                break
    for relu in network.fusable("Relu"):
        add = network.producer(relu.inputs[0], "Add")
        if add and network.is_private(add.output):
            network.fuse("Add", add.inputs, relu.outputs, {"relu": 1}, add.name)


def _is_open(network: Network, product: Operator) -> bool:
    shapes = [network.tensors[name].shape for name in (*product.inputs[:2], product.output)]
    is_matrix = all(shape is not None and len(shape) >= 2 for shape in shapes)
    return is_matrix and network.is_private(product.output) and "relu" not in product.attributes


def _absorb(network: Network, product: Operator, operator: Operator, summed: set[str]) -> bool:
    inputs, attributes = [product.input(position) for position in range(4)], product.attributes
    before, after = network.shape(product.output), network.shape(operator.output)
    if operator.kind == "Relu":
        attributes = attributes | {"relu": 1}
    elif operator.kind == "Reshape":
        # Exporters flatten the rows for a Gemm, and give them back their shape before the add.
        if product.kind != "Gemm" or after[-1:] != before[-1:]:
            return False
    else:
        addend = other_operand(operator.inputs, product.output)
        if after != before:
            return False
        if not any(inputs[2:]) and (bias := _as_bias(network, product, addend)):
            inputs[2], attributes = bias, attributes | {"beta": 1.0}
        elif (
            not inputs[3] and network.shape(addend) == after and _is_finite(network, addend, summed)
        ):
            inputs[3] = addend
        else:
            return False
    network.fuse(product.kind, inputs, operator.outputs, attributes, product.name)
    return True


def _is_finite(network: Network, addend: str, summed: set[str]) -> bool:
    """The cube multiplies a residual by the identity, which would turn a mask's -inf into NaN. A
    tensor that a product or a norm reads or gives is no mask."""
    if (value := network.constant(addend)) is not None:
        return bool(np.isfinite(value).all())
    return addend in summed or network.producer(addend, *PRODUCTS, *NORMS) is not None


def _as_bias(network: Network, product: Operator, addend: str) -> str:
    """A constant with a value for each channel, if the addend is one in some shape."""
    value, shape = network.constant(addend), network.shape(product.output)
    axis = 1 if product.kind == "Conv" else len(shape) - 1
    if value is None or not _varies_only_along(value.shape, axis - len(shape)):
        return ""
    return network.add_constant(addend, np.broadcast_to(value.reshape(-1), shape[axis]))


def _varies_only_along(shape: Sequence[int], axis: int) -> bool:
    """`axis` counts from the end, so it is negative."""
    return math.prod(shape) == (shape[axis] if -axis <= len(shape) else 1)
