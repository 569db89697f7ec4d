"""A model as the passes see it: operators in order, and what is known of each tensor."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from ..launch.tensors import Array, Shape

DType = np.dtype[Any]
F16, F32 = np.dtype(np.float16), np.dtype(np.float32)


@dataclass(eq=False)
class Tensor:
    """`dtype` is None for a sequence and the like, and `shape` if it depends on the data."""

    dtype: DType | None
    shape: Shape | None
    value: Array | None = None  # of a constant
    declared: onnx.TypeProto | None = None
    stored_as_f16: bool = False
    any_layout: bool = False  # its axes may lie in memory in any order

    @property
    def is_float(self) -> bool:
        """Whether the AI Core can hold it."""
        return self.dtype is not None and self.dtype in (F16, F32)

    @property
    def nbytes(self) -> int:
        if self.dtype is None or self.shape is None:
            return 0
        return self.dtype.itemsize * math.prod(self.shape)

    def __str__(self) -> str:
        shape = "?" if self.shape is None else ", ".join(map(str, self.shape))
        return "a sequence" if self.dtype is None else f"{self.dtype}[{shape}]"


@dataclass(eq=False)
class Operator:
    """A node of the model, or several that were fused. An input that is left out is ""."""

    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    node: onnx.NodeProto | None = None
    parts: list["Operator"] = field(default_factory=list)  # what was fused into it
    multiplies_f16: bool = False
    packs_weights: bool = False

    def input(self, position: int) -> str:
        return self.inputs[position] if position < len(self.inputs) else ""

    @property
    def output(self) -> str:
        return self.outputs[0]

    @property
    def nodes(self) -> list["Operator"]:
        """The nodes of the model that it computes, in order."""
        if not self.parts:
            return [self]
        return list(dict.fromkeys(node for part in self.parts for node in part.nodes))


class Network:
    def __init__(self, opsets: dict[str, int], inputs: list[str], outputs: list[str]):
        self.opsets, self.inputs, self.outputs = opsets, inputs, outputs
        self.tensors: dict[str, Tensor] = {}
        self.operators: list[Operator] = []
        self.pinned: set[Operator] = set()  # a user's kernel computes these, so they stay whole
        self._producers: dict[str, Operator] = {}
        self._uses = Counter(outputs)

    def append(self, operator: Operator) -> None:
        self.operators.append(operator)
        self._connect(operator)

    def producer(self, name: str, *kinds: str) -> Operator | None:
        """The operator that computes the tensor, if it may be fused and is of one of the kinds."""
        operator = self._producers.get(name)
        if operator is None or operator in self.pinned or (kinds and operator.kind not in kinds):
            return None
        return operator

    def is_private(self, name: str) -> bool:
        """Whether just one operand reads the tensor."""
        return self._uses[name] == 1

    def is_used(self, name: str) -> bool:
        return bool(name) and self._uses[name] > 0

    def shape(self, name: str) -> Shape:
        shape = self.tensors[name].shape
        assert shape is not None
        return shape

    def constant(self, name: str) -> Array | None:
        return self.tensors[name].value if name else None

    def scalar(self, name: str) -> float | None:
        value = self.constant(name)
        return float(value.item()) if value is not None and value.size == 1 else None

    def integers(self, operator: Operator, attribute: str, position: int) -> list[int] | None:
        """A list that old opsets give as an attribute, and new ones as an input. It is empty if it
        is left out, and None if it is not a constant."""
        if not operator.input(position):
            return list(operator.attributes.get(attribute, ()))
        value = self.constant(operator.input(position))
        return None if value is None else [int(number) for number in value.flat]

    def add_constant(self, name: str, value: Array) -> str:
        while name in self.tensors:
            name += "'"
        self.tensors[name] = Tensor(value.dtype, value.shape, value)
        return name

    def fusable(self, *kinds: str) -> Iterator[Operator]:
        """The operators of these kinds whose shapes are known. The caller may fuse as it goes."""
        for operator in list(self.operators):
            if operator.kind in kinds and self.producer(operator.output) is operator:
                names = filter(None, (*operator.inputs, *operator.outputs))
                known = all(self.tensors[name].shape is not None for name in names)
                if known and self.tensors[operator.output].is_float:
                    yield operator

    def between(self, inputs: Iterable[str], outputs: Iterable[str]) -> list[Operator]:
        """The operators that compute `outputs` from `inputs` and constants, in order."""
        found: dict[Operator, None] = {}
        known = set(inputs)

        def visit(name: str) -> None:
            operator = self._producers.get(name)
            if name not in known and operator and operator not in found:
                for source in operator.inputs:
                    visit(source)
                found[operator] = None

        for name in outputs:
            visit(name)
        return list(found)

    def fuse(
        self,
        kind: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        attributes: dict[str, Any],
        name: str = "",
    ) -> None:
        """One operator takes over `outputs`. Those between stay only if others read them."""
        parts = self.between(inputs, outputs)
        roots = [self._producers[output] for output in outputs]
        roots = list(dict.fromkeys(roots))
        fused = Operator(kind, name or roots[0].name, list(inputs), list(outputs), attributes)
        fused.parts = parts
        self.operators[min(map(self.operators.index, roots))] = fused
        self._connect(fused)
        for root in roots:
            self._disconnect(root)

    def _connect(self, operator: Operator) -> None:
        self._uses.update(operator.inputs)
        self._producers.update(dict.fromkeys(filter(None, operator.outputs), operator))

    def _disconnect(self, operator: Operator) -> None:
        if operator in self.operators:
            self.operators.remove(operator)
        for name in operator.outputs:
            if self._producers.get(name) is operator:
                del self._producers[name]
        self._uses.subtract(operator.inputs)
        for name in operator.inputs:
            source = self._producers.get(name)
            if source and not any(map(self.is_used, source.outputs)):
                self._disconnect(source)

    def __str__(self) -> str:
        lines = [f"input {name}: {self.tensors[name]}" for name in self.inputs]
        for operator in self.operators:
            results = ", ".join(self._describe(name) for name in operator.outputs if name)
            line = f"{operator.name}: {results} = {operator.kind}({', '.join(operator.inputs)})"
            if operator.parts:
                line += f"  ; {' '.join(node.kind for node in operator.nodes)}"
            if operator.packs_weights:
                line += "  ; packed weights"
            lines.append(line)
        return "\n".join([*lines, *(f"output {name}" for name in self.outputs)])

    def _describe(self, name: str) -> str:
        tensor = self.tensors[name]
        return f"{name} {tensor}" + (" as f16" if tensor.stored_as_f16 else "")
