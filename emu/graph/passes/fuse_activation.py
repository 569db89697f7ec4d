"""Finds both GELUs, and x times a sigmoid, where an exporter has spelled them out."""

import math

from ..network import Network
from .patterns import Pattern, match


def _half_x_times(gate: Pattern) -> Pattern:
    shifted = ("Add", gate, 1.0)
    return [
        ("Mul", ("Mul", "x", shifted), 0.5),
        ("Mul", ("Mul", "x", 0.5), shifted),
        ("Mul", "x", ("Mul", shifted, 0.5)),
    ]


_SLOPE, _CUBIC = math.sqrt(2 / math.pi), 0.044715
_CUBE = [("Pow", "x", 3.0), ("Mul", ("Mul", "x", "x"), "x")]
_POLYNOMIAL = [
    ("Mul", ("Add", "x", ("Mul", _CUBE, _CUBIC)), _SLOPE),
    ("Mul", ("Mul", "x", _SLOPE), ("Add", ("Mul", ("Mul", "x", _CUBIC), "x"), 1.0)),
]
_OVER_ROOT_2 = [("Div", "x", math.sqrt(2)), ("Mul", "x", math.sqrt(0.5))]
_ACTIVATIONS: list[tuple[str, dict[str, object], Pattern]] = [
    ("Gelu", {"approximate": "none"}, _half_x_times(("Erf", _OVER_ROOT_2))),
    ("Gelu", {"approximate": "tanh"}, _half_x_times(("Tanh", _POLYNOMIAL))),
    ("Swish", {"alpha": 1.0}, ("Mul", "x", ("Sigmoid", "x"))),
    ("Swish", {"alpha": 1.702}, ("Mul", "x", ("Sigmoid", ("Mul", "x", 1.702)))),  # "quick GELU"
]


def run(network: Network) -> None:
    for root in network.fusable("Mul"):
        for kind, attributes, pattern in _ACTIVATIONS:
            found = match(network, pattern, root.output)
            if found and network.tensors[found["x"]].shape == network.shape(root.output):
                network.fuse(kind, [found["x"]], root.outputs, attributes)
                break
