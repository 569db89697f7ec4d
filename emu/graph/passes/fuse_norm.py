"""Finds layer norm and RMS norm where an exporter has spelled them out."""

from ..network import Network, Operator
from ..operators import NORMS
from .patterns import Pattern, match, other_operand


def _normalised(value: Pattern) -> Pattern:
    square = [("Pow", value, 2.0), ("Mul", value, value)]
    root = ("Sqrt", ("Add", ("ReduceMean", square), "epsilon"))
    return [("Div", value, root), ("Mul", value, [("Reciprocal", root), ("Div", 1.0, root)])]


_PATTERNS = {
    "LayerNormalization": _normalised(("Sub", "x", ("ReduceMean", "x"))),
    "RMSNormalization": _normalised("x"),
}


def run(network: Network) -> None:
    for operator in network.fusable("Div", "Mul", "Add"):
        if not _fuse_core(network, operator):
            _fuse_gain_or_bias(network, operator)


def _fuse_core(network: Network, root: Operator) -> bool:
    for kind, pattern in _PATTERNS.items():
        found = match(network, pattern, root.output)
        if not found or (epsilon := network.scalar(found["epsilon"])) is None:
            continue
        x, shape = found["x"], network.shape(root.output)
        means = [op for op in network.between([x], root.outputs) if op.kind == "ReduceMean"]
        first, *others = (_kept_axes(network, mean, len(shape)) for mean in means)
        if first and all(axes == first for axes in others) and network.tensors[x].shape == shape:
            network.fuse(kind, [x, "", ""], root.outputs, {"axes": first, "epsilon": epsilon})
            return True
    return False


def _kept_axes(network: Network, mean: Operator, rank: int) -> list[int]:
    axes = network.integers(mean, "axes", 1) if mean.attributes.get("keepdims", 1) else None
    return sorted(axis % rank for axis in axes or ())


def _fuse_gain_or_bias(network: Network, operator: Operator) -> None:
    position = {"Mul": 1, "Add": 2}.get(operator.kind)
    for name in operator.inputs:
        norm = network.producer(name, *NORMS)
        if not (position and norm and norm.parts and network.is_private(name)):
            continue
        other, shape = other_operand(operator.inputs, name), network.shape(name)
        if network.constant(other) is None or network.shape(operator.output) != shape:
            continue
        sizes = enumerate(network.shape(other), len(shape) - len(network.shape(other)))
        along_axes = all(size == 1 or axis in norm.attributes["axes"] for axis, size in sizes)
        if along_axes and not any(norm.inputs[position:]):
            inputs = list(norm.inputs)
            inputs[position] = other
            network.fuse(norm.kind, inputs, operator.outputs, norm.attributes, norm.name)
