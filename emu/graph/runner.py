"""One run of a loaded plan."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from ..diag.findings import Related
from ..errors import KernelError, LaunchError, choices_hint
from ..host.files import PathLike
from ..result import Result
from .compare import Judge
from .loaded import LoadedPlan
from .network import F16, Operator
from .plan import CpuStep, KernelStep, Progress, Step
from .result import GraphResult, Task


class Runner:
    def __init__(
        self,
        loaded: LoadedPlan,
        inputs: Mapping[str, Any] | None,
        compares: bool,
        traces: Mapping[str, PathLike],
        progress: Progress | None,
    ):
        """Without inputs the run is timing-only."""
        self._loaded, self._plan, self._network = loaded, loaded.plan, loaded.plan.network
        self._computes, self._traces, self._progress = inputs is not None, traces, progress
        self._host = dict(inputs or {})
        self._compares, self._judge = compares, Judge(self._plan, self._host, compares)
        self._tasks: list[Task] = []
        self._results: list[Result] = []
        self._findings = list(self._plan.warnings)
        self._done = 0
        self.sources: dict[str, str] = {}
        self._check_traces()

    def _check_traces(self) -> None:
        names = [step.name for step in self._plan.steps if isinstance(step, KernelStep)]
        for name in self._traces:
            if name not in names:
                fix = choices_hint(name, names[:20], "--tasks lists them; the first are")
                raise LaunchError.saying(f"the AI Core has no task {name}", fix=fix)

    def run(self, title: str) -> GraphResult:
        """The result, whether or not it has findings. A kernel's error ends the run there."""
        outputs = {}
        try:
            for name, view in self._plan.inputs.items() if self._computes else ():
                self._loaded.write(view, self._host[name])
            for operator, steps in groupby(self._plan.steps, key=lambda step: step.operator):
                self._run_operator(operator, list(steps))
            if self._computes:
                outputs = {name: self._output(name) for name in self._network.outputs}
        except KernelError:
            pass  # its findings have been kept
        return self._result(title, outputs)

    def _run_operator(self, operator: Operator, steps: list[Step]) -> None:
        is_users = any(isinstance(step, KernelStep) and step.is_users for step in steps)
        checked = self._computes and (is_users or self._compares)
        # The plan may reuse an input's bytes before the operator's last step.
        inputs = {name: self._value(name) for name in operator.inputs if name} if checked else {}
        first = len(self._tasks)
        for step in steps:
            if self._progress:
                self._progress(self._done, len(self._plan.steps), step.name)
            if isinstance(step, KernelStep):
                self._launch(step)
            elif isinstance(step, CpuStep):
                self._run_on_cpu(step)
            self._done += 1
        own = [
            i for i in range(first, len(self._tasks)) if self._tasks[i].operator == operator.kind
        ]
        if checked and own:
            used = filter(self._network.is_used, operator.outputs)
            found = {name: self._value(name) for name in used}
            task = self._tasks[own[-1]]
            self._tasks[own[-1]] = self._judge.operator(task, operator, inputs, found, is_users)

    def _launch(self, step: KernelStep) -> None:
        launch = self._loaded.launch(step)
        try:
            result = launch.run(name=step.name, trace=self._traces.get(step.name))
        except KernelError as error:
            self._keep(step, error.result)
            raise
        self._keep(step, result)
        if self._compares and step.is_helper:
            source, copy = next(iter(step.reads.values())), step.writes["y"]
            arrays = self._loaded.read(copy), self._loaded.read(source)
            self._tasks[-1] = self._judge.copy(self._tasks[-1], source.buffer.name, *arrays)

    def _keep(self, step: KernelStep, result: Result) -> None:
        start = self._loaded.device.cycles - result.cycles
        cores = self._loaded.target.prepare(step.program, step.arguments).cores
        figures = (start, result.cycles, result.kernel, result.blocks, cores)
        self._tasks.append(Task(step.name, step.kind, list(step.op_types), "ai_core", *figures))
        self._results.append(result)
        # Many tasks share a kernel, and one warning for a line is enough.
        known = {(finding.kind, finding.file, finding.line) for finding in self._findings}
        for finding in result.findings:
            if (
                finding.severity == "error"
                or (finding.kind, finding.file, finding.line) not in known
            ):
                note = f"in task {step.name}"
                if finding.kind == "non-finite" and any(
                    y.dtype == F16 for y in step.writes.values()
                ):
                    note += "; --disable f16 keeps the network's tensors in f32"
                related = [*finding.related, Related("", 0, note)]
                self._findings.append(replace(finding, related=related))
                self.sources |= step.program._binary.sources

    def _run_on_cpu(self, step: CpuStep) -> None:
        tensors, started = self._network.tensors, time.perf_counter()
        computed = [name for name in step.inputs if tensors[name].value is None]
        if self._computes:
            values = {name: self._value(name) for name in step.inputs}
            results = step.compute(values)
            self._host |= results
            for name, view in step.writes.items():
                self._loaded.write(view, results[name])
            arrays = [*(values[name] for name in computed), *results.values()]
            moved = sum(getattr(array, "nbytes", 0) for array in arrays)
        else:
            moved = sum(
                tensors[name].nbytes for name in (*computed, *step.outputs) if name in tensors
            )
        if step.reason:
            spent = (time.perf_counter() - started) * 1e6 if self._computes else 0.0
            task = Task(
                step.name, step.kind, list(step.op_types), "ai_cpu", self._loaded.device.cycles
            )
            self._tasks.append(replace(task, reason=step.reason, bytes_moved=moved, host_us=spent))
            self._loaded.device.mark(step.name, f"on the AI CPU: {step.reason}")

    def _value(self, name: str) -> Any:
        """The tensor in the model's own type."""
        tensor = self._network.tensors[name]
        if tensor.value is not None:
            return tensor.value
        if name in self._host:
            return self._host[name]
        with np.errstate(over="ignore"):
            return np.array(self._loaded.read(self._plan.views[name]), tensor.dtype, order="C")

    def _output(self, name: str) -> Any:
        """The user may change it, so it shares nothing with a constant or an input."""
        value = self._value(name)
        return value.copy() if isinstance(value, np.ndarray) else value

    def _result(self, title: str, outputs: dict[str, Any]) -> GraphResult:
        device, results = self._loaded.device, self._results
        icache: Counter[str] = Counter(hits=0, misses=0)
        pipes: dict[str, Counter[str]] = defaultdict(Counter)
        for result in results:
            icache.update(result.icache)
            for pipe, totals in result.pipes.items():
                pipes[pipe].update(totals)
        return GraphResult(
            kernel=title,
            chip=device.chip,
            calibrated=self._loaded.target.chip.calibrated,
            launch="device",
            blocks=sum(result.blocks for result in results),
            cycles=device.cycles,
            time_us=device.time_us,
            instructions=sum(result.instructions for result in results),
            icache=dict(icache),
            prints=[line for result in results for line in result.prints],
            pipes={pipe: dict(totals) for pipe, totals in pipes.items()},
            findings=[*self._findings, *self._judge.findings],
            outputs=outputs,
            tasks=self._tasks,
            arena_bytes=self._plan.arena_bytes,
            peak_live_bytes=self._plan.peak_live_bytes,
            weight_bytes=self._loaded.weight_bytes,
        )
