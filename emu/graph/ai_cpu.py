"""The AI CPU: runs any node of a model through ONNX's reference implementation."""

import itertools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops import op_loop

from .model import library_errors
from .network import Network, Operator


class CpuNode:
    """One node, ready to run. Raises LaunchError if the reference lacks its operator."""

    def __init__(self, network: Network, operator: Operator):
        assert operator.node is not None
        self.inputs = list(dict.fromkeys(filter(None, operator.inputs)))
        self.outputs = list(filter(None, operator.outputs))
        self._title = f"node {operator.name} ({operator.kind})"
        self._types = [network.tensors[name].dtype for name in self.outputs]
        inputs = [
            helper.make_value_info(name, network.tensors[name].declared or onnx.TypeProto())
            for name in self.inputs
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph([operator.node], "node", inputs, outputs)
        with library_errors(f"the AI CPU cannot run {self._title}"):
            self._evaluator = ReferenceEvaluator(graph, opsets=network.opsets, new_ops=[Loop])

    def run(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs, in the types that the model gives them."""
        results = zip(self.evaluate(values).items(), self._types, strict=True)
        with np.errstate(all="ignore"):
            return {name: _as_type(value, dtype) for (name, value), dtype in results}

    def evaluate(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs, in the types that follow from the values."""
        feeds = {name: values[name] for name in self.inputs}
        with library_errors(f"{self._title} failed on the AI CPU"), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as NumPy's about the mean of nothing
            return dict(zip(self.outputs, self._evaluator.run(None, feeds), strict=True))


def _as_type(value: Any, dtype: np.dtype[Any] | None) -> Any:
    return value if dtype is None else np.asarray(value, dtype)


class Loop(op_loop.Loop):
    """The reference's own never runs without a condition, and joins the results of its passes along
    their first axis, where they should get a new one."""

    op_domain = ""

    def _run(self, trips: Any = None, going: Any = None, *carried: Any, **options: Any) -> Any:  # type: ignore[override]
        heeds_condition = going is not None
        going = np.array(True) if going is None else going
        names = self.body.input_names  # type: ignore[attr-defined]
        results: list[list[Any]] = [[] for _ in range(self.K)]
        for trip in itertools.count() if trips is None else range(trips.item()):
            if heeds_condition and not going:
                break
            own = dict(zip(names, (np.array(trip, np.int64), going, *carried), strict=True))
            feeds = {**(options.get("context") or {}), **own}
            going, *outputs = self._run_body(feeds, attributes=options.get("attributes"))  # type: ignore[attr-defined]
            carried = tuple(outputs[: self.N])
            for passes, value in zip(results, outputs[self.N :], strict=True):
                passes.append(value)
        return (*carried, *map(np.array, results))
