"""Gathers a plan's steps while the operators are lowered, one at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...errors import LaunchError
from ...launch.tensors import Array, Shape
from ...program import Program
from ..kernels import Target, constant, shipped_kernel
from ..model import library_errors
from ..network import F16, F32, DType, Network, Operator
from ..plan import CpuStep, KernelStep, Numbers, Plan
from ..user_kernels import UserKernel
from ..views import View

TYPE_NAMES = {F16: "f16", F32: "f32"}


class Unsupported(Exception):
    """Why the AI Core cannot run a node."""


class Builder:
    def __init__(self, network: Network, target: Target):
        self.network, self.target = network, target
        self.plan = Plan(network)
        self.on_host = set(network.inputs)  # and what the AI CPU computes
        self.copies: dict[tuple[View, DType, Shape], View] = {}  # so that none is made twice
        self._operator: Operator
        self._edited: UserKernel | None = None

    @contextmanager
    def lowering(self, operator: Operator, edited: UserKernel | None) -> Iterator[None]:
        """The steps added inside serve the operator, and are taken back if it is Unsupported."""
        self._operator, self._edited = operator, edited
        tables: list[dict[Any, View]] = [self.plan.views, self.copies]
        steps, lengths = len(self.plan.steps), [len(table) for table in tables]
        try:
            yield
        except Unsupported:
            del self.plan.steps[steps:]
            for table, length in zip(tables, lengths, strict=True):
                while len(table) > length:
                    table.popitem()
            raise

    # ---- Tensors

    def view(self, name: str, any_type: bool = False) -> View:
        """The tensor on the device. The host puts it there, if that is where it comes from."""
        tensor, shape = self.network.tensors[name], self.shape(name, any_type)
        assert tensor.dtype is not None
        if tensor.value is not None and name not in self.plan.views:
            self.plan.views[name] = View.of(name, tensor.value)
        return self.plan.views.setdefault(name, View.new(name, tensor.dtype, shape))

    def shape(self, name: str, any_type: bool = False) -> Shape:
        """Of a tensor that the AI Core can hold."""
        tensor = self.network.tensors[name]
        if tensor.dtype is None or not (tensor.is_float or any_type):
            raise Unsupported(f"its kernel takes only float32 and float16, not {tensor}")
        if tensor.shape is None:
            raise Unsupported(f"the shape of {name} depends on the data")
        if 0 in tensor.shape:
            raise Unsupported(f"{name} is empty")
        return tensor.shape

    def storage(self, name: str) -> DType:
        tensor = self.network.tensors[name]
        return F16 if tensor.stored_as_f16 or tensor.dtype == F16 else F32

    def cube_type(self, operator: Operator) -> DType:
        is_f16 = operator.multiplies_f16 or self.network.tensors[operator.output].dtype == F16
        return F16 if is_f16 else F32

    def new(self, name: str, order: Sequence[int] = ()) -> View:
        """Room for an operator's output."""
        return View.new(name, self.storage(name), self.shape(name), order)

    def define(self, name: str, view: View) -> None:
        self.plan.views[name] = view

    def integers(self, operator: Operator, attribute: str, position: int) -> list[int]:
        numbers = self.network.integers(operator, attribute, position)
        if numbers is None:
            raise Unsupported(f"its input `{attribute}` is not a constant")
        return numbers

    def derive(
        self, label: str, shape: Shape, dtype: DType, function: Callable[..., Array], *names: str
    ) -> View:
        """`function` of some tensors: worked out now if they are constants, and otherwise by the AI
        CPU in each run. It gets None for an input that is left out."""
        name = f"{self._operator.name}/{label}"

        def compute(values: Mapping[str, Any]) -> dict[str, Any]:
            with library_errors(f"cannot prepare {name}"):
                array = function(*(values.get(source) for source in names))
                return {name: np.asarray(array, dtype).reshape(shape)}

        sources = list(filter(None, names))
        constants = {source: self.network.constant(source) for source in sources}
        if all(value is not None for value in constants.values()):
            return View.of(name, compute(constants)[name])
        view = View.new(name, dtype, shape)
        reason = f"it prepares a kernel's {label}, which is not a constant"
        step = self.on_cpu(sources, [name], compute, reason, "TransData")
        step.name, step.writes = name, {name: view}
        return view

    # ---- Steps

    def on_cpu(
        self,
        inputs: list[str],
        outputs: list[str],
        compute: Callable[[Mapping[str, Any]], dict[str, Any]],
        reason: str,
        helper: str = "",
    ) -> CpuStep:
        computed = (name for name in inputs if self.network.constant(name) is None)
        reads = {name: self.plan.views[name] for name in computed if name not in self.on_host}
        step = CpuStep(
            **self._titles(helper),
            reads=reads,
            writes={},
            inputs=inputs,
            outputs=outputs,
            compute=compute,
            reason=reason,
        )
        self.plan.steps.append(step)
        return step

    def launch(
        self,
        kernel: str,
        defines: Mapping[str, object],
        reads: dict[str, View],
        y: View,
        numbers: Numbers,
        tilings: Sequence[Numbers] = ({},),
        helper: str = "",
    ) -> None:
        """Launches programs/operators/`kernel`.s. `helper` is the kind of a copy that the operator
        needs, and does not compute the operator itself. A define may name an `.equ`."""
        typed = {**defines, "Y": y.dtype}
        variant = tuple((name, _define(kernel, value)) for name, value in typed.items())
        edited = self._edited
        if edited and edited.name == f"op_{kernel}" and not helper:
            self.add_launch(
                edited.variant(variant), reads, {"y": y}, numbers, tilings, is_users=True
            )
        else:
            self.add_launch(
                shipped_kernel(kernel, variant), reads, {"y": y}, numbers, tilings, helper
            )

    def add_launch(
        self,
        program: Program,
        reads: dict[str, View],
        writes: dict[str, View],
        numbers: Numbers,
        tilings: Sequence[Numbers] = ({},),
        helper: str = "",
        is_users: bool = False,
    ) -> KernelStep:
        """Drops the tilings that the kernel refuses. If it refuses all, that is the reason."""
        accepted, refusals = [], []
        for tiles in tilings:
            try:
                self.target.prepare(program, {**numbers, **tiles})
                accepted.append(tiles)
            except LaunchError as error:
                refusals.append(error.findings[0].message)
        if not accepted:
            raise Unsupported(refusals[-1])
        step = KernelStep(
            **self._titles(helper),
            reads=reads,
            writes=writes,
            program=program,
            numbers=numbers,
            tilings=accepted,
            is_users=is_users,
        )
        self.plan.steps.append(step)
        return step

    def _titles(self, helper: str) -> dict[str, Any]:
        operator = self._operator
        return {
            "name": f"{operator.name}/{helper}" if helper else operator.name,
            "kind": helper or operator.kind,
            "op_types": [helper] if helper else [node.kind for node in operator.nodes],
            "operator": operator,
            "is_helper": bool(helper),
        }


def _define(kernel: str, value: Any) -> str | int:
    if isinstance(value, np.dtype):
        return TYPE_NAMES[value]
    return constant(kernel, value) if isinstance(value, str) else int(value)
