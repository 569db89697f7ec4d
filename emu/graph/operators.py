"""What the passes and the lowerings both know of ONNX's operators."""

import numpy as np

from ..launch.tensors import Array
from .network import Network, Operator

PRODUCTS = ("Conv", "MatMul", "Gemm")
NORMS = ("LayerNormalization", "RMSNormalization")
RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
VIEWS = (*RESHAPES, "Transpose", "Slice", "Split", "Expand")


def scale_and_shift(network: Network, norm: Operator) -> tuple[Array, Array] | None:
    """For each channel, if the batch norm is for inference and its statistics are constants."""
    given = [network.constant(name) for name in norm.inputs[1:]]
    values = [value.astype(np.float32) for value in given if value is not None]
    if len(values) < 4 or len(norm.outputs) > 1 or norm.attributes.get("training_mode"):
        return None
    gain, bias, mean, variance = values
    with np.errstate(all="ignore"):
        scale = gain / np.sqrt(variance + np.float32(norm.attributes.get("epsilon", 1e-5)))
        return scale, bias - mean * scale
