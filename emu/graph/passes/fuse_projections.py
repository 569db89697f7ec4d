"""Joins matmuls that multiply one tensor by different weights, such as those for q, k and v.

The fused operator has all their outputs, which are columns of one result.
"""

from collections import defaultdict

import numpy as np

from ..network import Network, Operator


def run(network: Network) -> None:
    groups: dict[str, list[Operator]] = defaultdict(list)
    for matmul in network.fusable("MatMul"):
        weights = network.constant(matmul.inputs[1])
        is_plain = not matmul.input(3) and "relu" not in matmul.attributes
        is_result = matmul.output in network.outputs
        if weights is not None and weights.ndim == 2 and is_plain and not is_result:
            groups[matmul.inputs[0]].append(matmul)
    for source, group in groups.items():
        if len(group) > 1:
            _join(network, source, group)


def _join(network: Network, source: str, group: list[Operator]) -> None:
    weights = [np.asarray(network.constant(matmul.inputs[1])) for matmul in group]
    biases = [network.constant(matmul.input(2)) for matmul in group]
    rows = [
        np.zeros(matrix.shape[1], matrix.dtype) if bias is None else bias
        for matrix, bias in zip(weights, biases, strict=True)
    ]
    name = group[0].name
    inputs = [
        source,
        network.add_constant(f"{name}/weights", np.concatenate(weights, axis=1)),
        network.add_constant(f"{name}/bias", np.concatenate(rows)),
    ]
    network.fuse("MatMul", inputs, [matmul.output for matmul in group], {}, name)
