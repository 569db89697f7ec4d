"""A compiled graph: the steps of one run, and where their tensors lie."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..diag.findings import Finding
from ..program import Program
from .network import Network, Operator
from .views import Buffer, View

Numbers = Mapping[str, float]
Progress = Callable[[int, int, str], None]  # how much is done, out of what, and what comes next


@dataclass(eq=False, kw_only=True)
class Step:
    name: str
    kind: str  # what reports call it: the operator, or the copy that was added for one
    op_types: list[str]
    operator: Operator  # the one that it serves
    is_helper: bool
    reads: dict[str, View]
    writes: dict[str, View]
    workspaces: dict[str, View] = field(default_factory=dict)

    @property
    def buffers(self) -> Iterator[Buffer]:
        for views in (self.reads, self.writes, self.workspaces):
            yield from (view.buffer for view in views.values())


@dataclass(eq=False, kw_only=True)
class KernelStep(Step):
    """A launch. Its views go by the kernel's names for them."""

    program: Program
    numbers: Numbers  # dims and scalars
    tilings: Sequence[Numbers]  # more dims: the candidates, with the one in use first
    is_users: bool = False

    @property
    def arguments(self) -> dict[str, float]:
        return {**self.numbers, **self.tilings[0]}


@dataclass(eq=False, kw_only=True)
class CpuStep(Step):
    """Work on the AI CPU. It fetches `reads` from the device, and puts `writes` there."""

    inputs: list[str]
    outputs: list[str]
    compute: Callable[[Mapping[str, Any]], dict[str, Any]]
    reason: str  # empty if it only renames data that the AI CPU has, and so is no task


@dataclass(eq=False)
class Plan:
    network: Network
    nodes: list[Operator] = field(default_factory=list)  # as they were before fusion
    steps: list[Step] = field(default_factory=list)
    views: dict[str, View] = field(default_factory=dict)  # each tensor that is on the device
    inputs: dict[str, View] = field(default_factory=dict)  # the host writes these first
    outputs: dict[str, View] = field(default_factory=dict)  # and reads these last
    offsets: dict[Buffer, int] = field(default_factory=dict)  # in the arena, in bytes
    arena_bytes: int = 0
    peak_live_bytes: int = 0
    warnings: list[Finding] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"input {name}: {self._describe(view)}" for name, view in self.inputs.items()]
        for step in self.steps:
            if isinstance(step, KernelStep):
                numbers = " ".join(f"{name}={value:g}" for name, value in step.arguments.items())
                lines.append(f"{step.name}: {step.program.kernels[0]} {numbers}")
            elif isinstance(step, CpuStep):
                lines.append(f"{step.name}: {step.kind} on the AI CPU; {step.reason or 'a view'}")
            for verb, views in (("reads", step.reads), ("writes", step.writes)):
                lines += [f"  {verb} {name}: {self._describe(v)}" for name, v in views.items()]
        lines += [f"output {name}: {self._describe(view)}" for name, view in self.outputs.items()]
        return "\n".join(lines)

    def _describe(self, view: View) -> str:
        text = f"{view.dtype}{list(view.shape)} of {view.buffer.name}, strides {list(view.strides)}"
        if view.buffer in self.offsets:
            text += f", at byte {self.offsets[view.buffer] + view.offset * view.dtype.itemsize}"
        return text
