"""Brings an old model up to a recent opset, whose meanings the kernels and the AI CPU follow."""

import onnx_ir as ir
from onnxscript import version_converter

OLDEST_OPSET = 18


def run(model: ir.Model) -> None:
    if model.opset_imports.get("", OLDEST_OPSET) < OLDEST_OPSET:
        # Without the fallback, a model older than opset 18 silently becomes invalid.
        version_converter.convert_version(model, OLDEST_OPSET, fallback=True)
