"""Stores tensors in f16, except where that would lose the answer. Sums are always f32.

A tensor stays in f32 if it is
- an output of the model;
- wide: computed from a constant beyond f16's range, as an attention mask is;
- delicate: a power, an exponential, a reduction, or computed from only such tensors and f32 that
  the host supplied. The cube takes even these in f16.
"""

import numpy as np

from ..network import F16, Network, Operator
from ..operators import NORMS, PRODUCTS, VIEWS

_LARGEST = float(np.finfo(np.float16).max)
_CUBE = (*PRODUCTS, "Attention")
_BOUNDED = (*NORMS, "Softmax", "Sigmoid", "Tanh", "Erf")
_GROWING = ("Pow", "Exp", "Reciprocal", "ReduceSum", "ReduceMean")
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Sqrt", "Log", "Neg", "Abs", "Max", "Min", "Clip")


def run(network: Network) -> None:
    wide = {name for operator in network.operators for name in _wide_constants(network, operator)}
    delicate = set(network.inputs)
    for operator in network.operators:
        takes_wide = not wide.isdisjoint(_magnitudes(operator))
        for member in (operator, *operator.nodes):
            member.multiplies_f16 = not takes_wide
        if takes_wide and operator.kind not in _BOUNDED:
            wide.update(operator.outputs)
        if _is_delicate(network, operator, delicate):
            delicate.update(operator.outputs)

    results = _with_sources(network, set(network.outputs))
    cube_operators = (operator for operator in network.operators if operator.kind in _CUBE)
    operands = _with_sources(network, {name for op in cube_operators for name in _magnitudes(op)})
    kept = results | wide | (delicate - operands)
    for operator in network.operators:
        for name in filter(None, operator.outputs):
            tensor = network.tensors[name]
            tensor.stored_as_f16 = tensor.is_float and (tensor.dtype == F16 or name not in kept)


def _magnitudes(operator: Operator) -> list[str]:
    """The inputs whose size carries over to the result."""
    if operator.kind == "Clip":
        return operator.inputs[:1]
    return operator.inputs[:3] if operator.kind == "Attention" else operator.inputs


def _wide_constants(network: Network, operator: Operator) -> list[str]:
    values = ((name, network.constant(name)) for name in _magnitudes(operator))
    return [
        name
        for name, value in values
        if value is not None
        and network.tensors[name].is_float
        and max(value.max(initial=0), -value.min(initial=0)) > _LARGEST
    ]


def _is_delicate(network: Network, operator: Operator, delicate: set[str]) -> bool:
    is_square = operator.kind == "Mul" and operator.inputs[0] == operator.inputs[1]
    if is_square or operator.kind in (*_GROWING, "Cast"):
        return True
    computed = [name for name in operator.inputs if name and network.constant(name) is None]
    return operator.kind in (*_ARITHMETIC, *VIEWS) and delicate.issuperset(computed)


def _with_sources(network: Network, names: set[str]) -> set[str]:
    """Adds the tensors of which these are views."""
    for operator in reversed(network.operators):
        if operator.kind in VIEWS and not names.isdisjoint(operator.outputs):
            names.add(operator.inputs[0])
    return names
