"""Computes whatever does not depend on the inputs' values, shapes included."""

import math
import sys
from contextlib import suppress

import onnx_ir as ir
from onnxscript import optimizer

_MOST_ELEMENTS = 1 << 28


def run(model: ir.Model) -> None:
    # The folder gives up on some valid nodes with an exception. What it leaves is run instead.
    with suppress(Exception):
        # optimizer.optimize would also drop `x + c` for any c up to 1e-8, such as a norm's epsilon.
        optimizer.fold_constants(
            model,
            onnx_shape_inference=True,
            should_fold=_is_small,
            input_size_limit=sys.maxsize,
            output_size_limit=sys.maxsize,
        )
    optimizer.remove_unused_nodes(model)


def _is_small(node: ir.Node) -> bool:
    shapes = (value.shape for value in node.outputs if value.shape and value.shape.is_static())
    return all(math.prod(shape.numpy()) <= _MOST_ELEMENTS for shape in shapes)
