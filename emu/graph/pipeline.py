"""Runs the passes in order, from a model to a plan."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir

from ..errors import LaunchError, choices_hint
from ..host.files import PathLike, file_errors, write_whole
from ..launch.tensors import Shape, dtype_of
from .convert import to_network
from .kernels import Target
from .model import library_errors
from .network import Operator
from .passes import (
    fold,
    fuse_activation,
    fuse_attention,
    fuse_batch_norm,
    fuse_epilogue,
    fuse_norm,
    fuse_padding,
    fuse_projections,
    layout,
    memory,
    opset,
    placement,
    precision,
    tiling,
)
from .plan import KernelStep, Plan, Progress
from .user_kernels import UserKernel, choose
from .views import View

PASSES = {
    "opset": "convert a model older than opset 18",
    "fold": "compute whatever does not depend on the inputs' values",
    "fuse-norm": "find layer norm and RMS norm that are spelled out",
    "fuse-activation": "find both GELUs and Swish that are spelled out",
    "fuse-attention": "make one operator of the scores, the mask, the softmax and the values",
    "fuse-padding": "give a convolution the Pad before it",
    "fuse-batch-norm": "fold a batch norm into the convolution before it",
    "fuse-epilogue": "give a convolution or a matmul its bias, residual add and ReLU",
    "fuse-projections": "join matmuls of one tensor by several weights",
    "f16": "store tensors in f16 where that is safe; when off, all stay in the model's types",
    "layout": "keep channels last, transpose by strides, and pack weights",
    "place": "give operators to the AI Core; when off, the AI CPU runs them all",
    "tile": "time each launch's likely tilings, and take the fastest",
    "memory": "let tensors share the arena when they are not live together",
}
_MODEL_PASSES = {"opset": opset.run, "fold": fold.run}
# These give the operators by whose types a user may choose, so they ignore that choice.
_RECOGNISERS = {"fuse-norm": fuse_norm.run, "fuse-activation": fuse_activation.run}
_NETWORK_PASSES = {
    "fuse-attention": fuse_attention.run,
    "fuse-padding": fuse_padding.run,
    "fuse-batch-norm": fuse_batch_norm.run,
    "fuse-epilogue": fuse_epilogue.run,
    "fuse-projections": fuse_projections.run,
    "f16": precision.run,
    "layout": layout.run,
}


@dataclass(frozen=True)
class Pipeline:
    kernels: list[UserKernel]
    disabled: frozenset[str]
    dump: PathLike | None

    def compile(
        self,
        original: ir.Model,
        shapes: Mapping[str, Shape | None],
        target: Target,
        progress: Progress | None,
    ) -> Plan:
        def is_on(name: str) -> bool:
            if progress:
                progress(list(PASSES).index(name), len(PASSES), f"compiling: {name}")
            return name not in self.disabled

        model = _with_shapes(original, shapes)
        for name in filter(is_on, _MODEL_PASSES):
            with _pass_errors(name):
                _MODEL_PASSES[name](model)
                self._dump(name, lambda: to_network(model))

        with library_errors("the model is not valid"):
            network = to_network(model)
        nodes = list(network.operators)
        for passes in (_RECOGNISERS, _NETWORK_PASSES):
            for name in filter(is_on, passes):
                with _pass_errors(name):
                    passes[name](network)
                self._dump(name, lambda: network)
            network.pinned = set(filter(self._has_own_kernel, network.operators))

        plan = placement.run(network, target, self.kernels, is_on("place"))
        plan.nodes = nodes
        self._dump("place", lambda: plan)
        if is_on("tile"):
            tiling.run(plan, target)
            self._dump("tile", lambda: plan)
        _add_workspaces(plan, target)
        if is_on("memory"):
            memory.run(plan)
            self._dump("memory", lambda: plan)
        else:
            memory.keep_apart(plan)
        return plan

    def _has_own_kernel(self, operator: Operator) -> bool:
        kernel = choose(self.kernels, operator)
        return kernel is not None and not kernel.is_edited_copy

    def _dump(self, name: str, state: Callable[[], object]) -> None:
        if self.dump is not None:
            with file_errors(self.dump, "make the folder"):
                Path(self.dump).mkdir(parents=True, exist_ok=True)
            path = Path(self.dump, f"{list(PASSES).index(name) + 1:02}-{name}.txt")
            with write_whole(path) as file:
                file.write(f"{state()}\n".encode(errors="replace"))


def _pass_errors(name: str) -> AbstractContextManager[None]:
    fix = f"if the model is valid, --disable {name} does without that pass"
    return library_errors(f"the pass {name} cannot handle the model", fix)


def checked_passes(names: Iterable[str]) -> frozenset[str]:
    """`fuse` stands for all the fusions."""
    chosen: set[str] = set()
    for name in [names] if isinstance(names, str) else names:
        if name != "fuse" and name not in PASSES:
            fix = choices_hint(str(name), PASSES, "the passes are")
            raise LaunchError.saying(f"there is no pass {name}", fix=fix)
        chosen |= {each for each in PASSES if each == name or each.startswith(f"{name}-")}
    return frozenset(chosen)


def _with_shapes(original: ir.Model, shapes: Mapping[str, Shape | None]) -> ir.Model:
    """A copy with just these inputs. The weights are shared, and the others are constants."""
    with library_errors("the model is not valid"):
        model = original.clone()
    graph = model.graph
    for value in list(graph.inputs):
        if value.name not in shapes:
            graph.inputs.remove(value)
            continue
        shape = shapes[str(value.name)]
        value.shape = value.shape if shape is None else ir.Shape(shape)
        if value.is_initializer():
            del graph.initializers[str(value.name)]
            value.const_value = None
    # Exporters leave the shapes of their sample input on values whose shapes vary.
    for node in graph:
        for value in node.outputs:
            value.shape = None
    return model


def _add_workspaces(plan: Plan, target: Target) -> None:
    """Their sizes follow from the tiling."""
    for step in plan.steps:
        if isinstance(step, KernelStep):
            launch = target.prepare(step.program, step.arguments)
            for tensor in launch.kernel.tensors:
                shape, dtype = launch.shapes[tensor.name], dtype_of(tensor.element)
                if tensor.role == "workspace" and 0 not in shape:
                    step.workspaces[tensor.name] = View.new(
                        f"{step.name}/{tensor.name}", dtype, shape
                    )
