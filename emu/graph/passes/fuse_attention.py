"""Finds softmax(scale * q x k + mask) x v, in the forms that PyTorch's exporters write.

The fused operator takes q, k (already transposed), v, a mask to add, and a condition: where that is
not `keeps`, a score is `fill`. Its attribute `batch` is the shape that these two broadcast over.
"""

import math
from typing import Any

from ..network import Network, Operator
from ..operators import RESHAPES
from .patterns import match


def run(network: Network) -> None:
    for mix in network.fusable("MatMul"):
        weights = _before_reshapes(network, mix.inputs[0])
        # Newer exporters turn the NaN of a row that is all masked into zero, as the kernel does.
        if guarded := match(network, ("Where", ("IsNaN", "p"), 0.0, "p"), weights):
            weights = _before_reshapes(network, guarded["p"])
        softmax = network.producer(weights, "Softmax")
        if softmax and network.is_private(mix.inputs[0]) and _is_along_rows(network, softmax):
            _fuse(network, _before_reshapes(network, softmax.inputs[0]), mix)


def _is_along_rows(network: Network, softmax: Operator) -> bool:
    shape = network.tensors[softmax.output].shape
    default = -1 if network.opsets[""] >= 13 else 1
    return bool(shape) and softmax.attributes.get("axis", default) in (-1, len(shape or ()) - 1)


def _fuse(network: Network, logits: str, mix: Operator) -> None:
    add = network.producer(logits, "Add")
    choices = [add.inputs, add.inputs[::-1]] if add else [[logits, ""]]
    for chosen, mask in choices:
        scaled, condition, attributes = _before_where(network, chosen)
        scores, scale = _unscaled(network, _before_reshapes(network, scaled))
        product = network.producer(scores, "MatMul")
        if product and _shapes_agree(network, product, logits, mix):
            (q, q_scale), (k, k_scale) = (_unscaled(network, name) for name in product.inputs)
            attributes |= {"scale": scale * q_scale * k_scale, "batch": network.shape(logits)[:-2]}
            inputs = [q, k, mix.inputs[1], mask, condition]
            network.fuse("Attention", inputs, mix.outputs, attributes)
            return


def _before_where(network: Network, name: str) -> tuple[str, str, dict[str, Any]]:
    """Putting a hugely negative number in a score's place is the same as adding it."""
    if where := network.producer(name, "Where"):
        condition, if_true, if_false = where.inputs
        for keeps, scores, other in (True, if_true, if_false), (False, if_false, if_true):
            fill = network.scalar(other)
            if fill is not None and fill < -1e30:
                return scores, condition, {"keeps": keeps, "fill": fill}
    return name, "", {}


def _shapes_agree(network: Network, product: Operator, logits: str, mix: Operator) -> bool:
    """Reshapes may regroup the batch, but neither the mask nor v may add to it."""
    shapes = [network.tensors[name].shape or () for name in (*product.inputs, *mix.inputs, logits)]
    if min(map(len, shapes)) < 2:
        return False
    squares = [network.shape(name) for name in (product.output, logits, mix.inputs[0])]
    batches = {math.prod(shape[:-2]) for shape in (*squares, network.shape(mix.output))}
    return len({shape[-2:] for shape in squares}) == 1 and len(batches) == 1


def _before_reshapes(network: Network, name: str) -> str:
    """Looks through reshapes that keep the rows whole."""
    while reshape := network.producer(name, *RESHAPES):
        before, after = (network.tensors[each].shape for each in (reshape.inputs[0], name))
        if not before or not after or before[-1] != after[-1]:
            break
        name = reshape.inputs[0]
    return name


def _unscaled(network: Network, name: str) -> tuple[str, float]:
    """The tensor before it was multiplied or divided by a number, and the factor."""
    operator = network.producer(name, "Mul", "Div")
    if operator is None:
        return name, 1.0
    source, number = operator.inputs
    if operator.kind == "Mul" and network.scalar(number) is None:
        source, number = number, source
    value = network.scalar(number)
    if not value or network.tensors[source].shape != network.tensors[name].shape:
        return name, 1.0
    source, factor = _unscaled(network, source)
    return source, factor * value if operator.kind == "Mul" else factor / value
