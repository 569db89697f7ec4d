"""Gives a convolution the zeros that a Pad adds in front of it, as models from TensorFlow have."""

from ..network import Network, Operator


def run(network: Network) -> None:
    for conv in network.fusable("Conv"):
        pad = network.producer(conv.inputs[0], "Pad")
        if not pad or conv.attributes.get("auto_pad", "NOTSET") not in ("NOTSET", "VALID"):
            continue
        if added := _zeros_round_image(network, pad):
            own = conv.attributes.get("pads", [0] * len(added))
            pads = [a + b for a, b in zip(own, added, strict=True)]
            attributes = conv.attributes | {"pads": pads, "auto_pad": "NOTSET"}
            network.fuse("Conv", [pad.inputs[0], *conv.inputs[1:]], conv.outputs, attributes)


def _zeros_round_image(network: Network, pad: Operator) -> list[int]:
    """The padding in the form of Conv's `pads`, or nothing if it has no such form."""
    amounts = network.integers(pad, "pads", 1)
    value = network.scalar(pad.input(2)) if pad.input(2) else pad.attributes.get("value", 0)
    if not amounts or value != 0 or pad.input(3):
        return []
    before, after = amounts[: len(amounts) // 2], amounts[len(amounts) // 2 :]
    is_constant = pad.attributes.get("mode", "constant") == "constant"
    if not is_constant or min(amounts) < 0 or any(before[:2] + after[:2]):
        return []
    return before[2:] + after[2:]
