"""Folds a batch norm into the weights and the bias of the convolution before it."""

from ..network import Network
from ..operators import scale_and_shift


def run(network: Network) -> None:
    for norm in network.fusable("BatchNormalization"):
        conv = network.producer(norm.inputs[0], "Conv")
        folded = scale_and_shift(network, norm)
        if not (conv and folded and network.is_private(conv.output)):
            continue
        weights, bias = network.constant(conv.inputs[1]), network.constant(conv.input(2))
        if weights is None or (bias is None and conv.input(2)):
            continue
        scale, shift = folded
        if bias is not None:
            shift = shift + scale * bias
        weights = weights * scale.reshape(-1, *[1] * (weights.ndim - 1))
        inputs = [
            conv.inputs[0],
            network.add_constant(f"{conv.name}/weights", weights),
            network.add_constant(f"{conv.name}/bias", shift),
        ]
        network.fuse("Conv", inputs, norm.outputs, conv.attributes, conv.name)
