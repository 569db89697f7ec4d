"""Holds what the AI Core computed against ONNX's reference, which works in f32."""

from collections import ChainMap, Counter
from collections.abc import Mapping, MutableMapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..diag.findings import Finding, Related
from ..launch.tensors import Array
from .ai_cpu import CpuNode
from .network import F16, F32, Network, Operator
from .plan import Plan
from .result import Task

# Of a tensor's largest magnitude. Storing in f16 costs 0.0005, and a deep network a few times that.
TOLERANCE = 0.02
# One operator on the same inputs has no errors of others to carry.
OWN_TOLERANCE = 0.005
_HUGE = float(np.finfo(np.float32).max)  # JSON has no infinity


class Judge:
    """Gives tasks their errors. Only the first task that goes wrong is a finding."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Any], follows_whole_model: bool):
        self._network = plan.network
        self._reference = _Reference(plan, inputs) if follows_whole_model else None
        self.findings: list[Finding] = []

    def operator(
        self,
        task: Task,
        operator: Operator,
        inputs: Mapping[str, Any],
        found: Mapping[str, Any],
        is_users: bool,
    ) -> Task:
        whole = own = _Difference("")
        if self._reference:
            whole = _worst(found, self._reference.take(list(found)))
        if is_users or (whole.error > TOLERANCE and not self.findings):
            own = _worst(found, _evaluate(self._network, operator, inputs))
        return self._judged(task, whole, own)

    def copy(self, task: Task, name: str, found: Array, source: Array) -> Task:
        return self._judged(task, _Difference(""), _difference(name, found, source))

    def _judged(self, task: Task, whole: "_Difference", own: "_Difference") -> Task:
        """`whole` is against the whole reference, and `own` against that of the task's inputs."""
        if (whole.error > TOLERANCE or own.error > OWN_TOLERANCE) and not self.findings:
            self.findings.append(_verdict(task, whole, own))
        return replace(task, error=min(max(whole.error, own.error), _HUGE))


class _Difference(NamedTuple):
    """Where two arrays are furthest apart."""

    tensor: str
    error: float = 0.0  # as a share of the reference's largest magnitude
    place: tuple[int, ...] = ()
    found: float = 0.0
    expected: float = 0.0

    @property
    def overflows(self) -> bool:
        return bool(np.isfinite(self.expected) and not np.isfinite(self.found))

    def note(self) -> Related:
        element = f"{self.tensor}[{', '.join(map(str, self.place))}]"
        return Related("", 0, f"{element} is {self.found:.6g}, expected {self.expected:.6g}")


def _difference(name: str, found: Any, expected: Any) -> _Difference:
    if not isinstance(found, np.ndarray) or found.dtype.kind not in "fiub" or not found.size:
        return _Difference(name)
    if found.shape != np.shape(expected):  # a shape that depends on the data
        return _Difference(name, np.inf)
    found, expected = found.astype(F32), np.asarray(expected, F32)
    with np.errstate(all="ignore"):
        same = (found == expected) | (np.isnan(found) & np.isnan(expected))
        gaps = np.where(same, 0, np.nan_to_num(np.abs(found - expected), nan=np.inf, posinf=np.inf))
    # f16 cannot tell numbers below its smallest normal one well apart, and need not.
    largest = np.max(np.abs(expected), where=np.isfinite(expected), initial=np.finfo(F16).tiny)
    place = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    error = float(gaps[place]) / float(largest)
    return _Difference(name, error, place, float(found[place]), float(expected[place]))


def _worst(found: Mapping[str, Any], expected: Mapping[str, Any]) -> _Difference:
    differences = (_difference(name, array, expected[name]) for name, array in found.items())
    return max(differences, key=lambda each: each.error, default=_Difference(""))


def _evaluate(network: Network, operator: Operator, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """What the model's own nodes make of these inputs, however they were fused."""
    values = ChainMap({name: _widened(value) for name, value in inputs.items()})
    for node in operator.nodes:
        _run_node(network, node, values)
    return values


class _Reference:
    """The whole model in f32. It runs just ahead of the device, and forgets what has been used."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Any]):
        self._network, self._nodes = plan.network, iter(plan.nodes)
        self._values = {name: _widened(value) for name, value in inputs.items()}
        self._uses = Counter(name for node in plan.nodes for name in node.inputs)
        self._uses.update(
            name for op in {step.operator for step in plan.steps} for name in op.outputs
        )

    def take(self, names: list[str]) -> dict[str, Any]:
        while not all(name in self._values for name in names):
            node = next(self._nodes)
            _run_node(self._network, node, self._values)
            self._release(node.inputs)
        taken = {name: self._values[name] for name in names}
        self._release(names)
        return taken

    def _release(self, names: list[str]) -> None:
        self._uses.subtract(names)
        for name in names:
            if not self._uses[name]:
                self._values.pop(name, None)


def _verdict(task: Task, whole: _Difference, own: _Difference) -> Finding:
    shown = own if own.error > OWN_TOLERANCE else whole
    if shown.overflows:
        message = (
            f"task {task.name} overflows: it gives {shown.found:g} where the reference is finite"
        )
        fix = "f16 ends at 65504; --disable f16 keeps every tensor in f32"
        return Finding("non-finite", message, related=[shown.note()], fix=fix)
    off = f"{shown.tensor} is off by {shown.error:.2g} of its largest value"
    if shown is own:
        message = f"task {task.name} differs from the reference on the same inputs: {off}"
        fix = f"save it with --trace, and step through {task.kernel} with npu-emu debug"
    else:
        message = f"task {task.name} drifts from the reference: {off}"
        fix = (
            "its kernel is right, but it enlarges the rounding of earlier tasks; try --disable f16"
        )
    return Finding("mismatch", message, related=[shown.note()], fix=fix)


def _run_node(network: Network, node: Operator, values: MutableMapping[str, Any]) -> None:
    constants = {name: network.constant(name) for name in node.inputs if name not in values}
    feeds = ChainMap({name: _widened(value) for name, value in constants.items()}, values)
    results = CpuNode(network, node).evaluate(feeds)
    for name, value in results.items():
        dtype = network.tensors[name].dtype
        values[name] = value if dtype is None else np.asarray(value, F32 if dtype == F16 else dtype)


def _widened(value: Array | Any) -> Any:
    return value.astype(F32) if isinstance(value, np.ndarray) and value.dtype == F16 else value
