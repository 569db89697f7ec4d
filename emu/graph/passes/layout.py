"""Lets each tensor lie in memory as its producer likes, and has weights packed for the cube.

So images keep their channels last from one convolution to the next, and a Transpose only changes
strides. Placement adds a copy wherever a kernel cannot read what it is given.
"""

from ..network import Network


def run(network: Network) -> None:
    for name, tensor in network.tensors.items():
        tensor.any_layout = name not in network.outputs
    for operator in network.operators:
        if operator.kind in ("MatMul", "Gemm"):
            weights = network.constant(operator.inputs[1])
            operator.packs_weights = weights is not None and weights.ndim == 2
