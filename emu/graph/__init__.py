"""The Graph Engine: compiles an ONNX model for the AI Core and the AI CPU, and runs it.

A model is read (`model`), rewritten by `passes` as a `network` of operators, and turned by
`lowering` into a `plan` of steps, which the `runner` carries out on a device.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ..host.extras import need_extra
from ..host.files import PathLike

# This file must import without the extra, for `from npu_emu import *`.
if TYPE_CHECKING:
    from onnx import ModelProto

    from ..program import Program
    from .graph import Graph


def need_onnx() -> None:
    need_extra("graph", "running a model", "onnx", "onnx_ir", "onnxscript")


def load_graph(
    model: "PathLike | ModelProto",
    *,
    kernels: "Mapping[str, PathLike | Program] | None" = None,
    disable: Iterable[str] = (),
    dump: PathLike | None = None,
) -> "Graph":
    """Reads an ONNX model. Raises LaunchError, or AssemblyError for one of `kernels`.

    `kernels` puts your own in place of ours, by operator type or by the name of a node. `disable`
    turns passes off, and `dump` names a folder that gets the graph after each pass.
    """
    need_onnx()
    from .graph import Graph
    from .pipeline import Pipeline, checked_passes
    from .user_kernels import read_user_kernels

    return Graph(model, Pipeline(read_user_kernels(kernels or {}), checked_passes(disable), dump))
