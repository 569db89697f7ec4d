"""Runs points on an executor, and compares what they give with what is expected."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..diag.findings import Finding
from ..engine.machine import Machine
from ..errors import ExecutorError, LaunchError
from ..host.tasks import Lost, run_tasks
from ..isa.binary import Binary
from ..launch import Launch, RunOptions, dtype_of, prepare
from ..launch.limits import DEFAULT_CYCLES
from ..launch.prepare import OUTPUT_ROLES
from ..report.compare import Expectations, Tolerance
from ..result import Result
from ..run import result_of
from .space import Point, Space

Reference = Callable[..., Any]
# A loop that runs zero times by mistake runs 2**64 times, so each run needs a limit far below the
# usual one. It is some spare cycles, shared by the blocks, and ten times what the size explains.
_SPARE_CYCLES, _LEAST_SPARE_CYCLES, _SLOWDOWN = 4_000_000, 500_000, 10


class OutOfTime(Exception):
    """Raised from `on_wait`, it abandons the runs that are under way."""


class Trial(NamedTuple):
    """What `run` would be given for one point, besides what all points share."""

    arguments: Mapping[str, object]
    options: RunOptions
    # Its size or its shuffling could explain a timeout, which then proves nothing.
    may_be_slow: bool


class Outcome(NamedTuple):
    point: Point
    trial: Trial
    result: Result
    reached: bytes  # by pc

    @property
    def errors(self) -> set[tuple[str, str, int]]:
        """Their kinds and lines. A timeout's line is only where the run happened to be."""
        errors = (finding for finding in self.result.findings if finding.severity == "error")
        return {(f.kind, f.file, 0 if f.kind == "timeout" else f.line) for f in errors}


@dataclass(frozen=True, eq=False)
class Workload:
    """What all points share. It holds data, never paths: a worker may be another computer."""

    binary: Binary
    arguments: Mapping[str, object]
    options: RunOptions
    expect: Mapping[str, object]
    tolerance: Tolerance
    returns_outputs: bool

    def launch(self, trial: Trial) -> Launch:
        arguments = {**self.arguments, **trial.arguments}
        return prepare(self.binary, arguments, **self.options | trial.options)


def _attempt(workload: Workload, trial: Trial) -> tuple[Result, bytes] | list[Finding]:
    """Runs on a worker. Gives findings alone if the launch is refused, or is too long."""
    try:
        launch = workload.launch(trial)
        expectations = Expectations(launch, workload.expect, workload.tolerance)
        with Machine(launch) as machine:
            machine.run_to_end()
            result, reached = result_of(machine, workload.expect), machine.reached()
            timed_out = any(finding.kind == "timeout" for finding in result.findings)
            if timed_out and trial.may_be_slow and not machine.endless_loop:
                return result.findings
    except LaunchError as error:
        return error.findings
    findings = [*result.findings, *expectations.compare(result).findings]
    outputs = result.outputs if workload.returns_outputs else {}
    return replace(result, findings=findings, outputs=outputs, prints=[]), reached


class Runner:
    def __init__(
        self,
        space: Space,
        workload: Workload,
        reference: Reference | None,
        executor: Executor,
        on_wait: Callable[[], None],
    ):
        self._space, self._workload, self._reference = space, workload, reference
        self._executor, self._on_wait = executor, on_wait
        self._default_work = 0  # cycles times blocks at once
        self.outcomes: dict[Point, Outcome | None] = {}  # None if its launch was refused

    def run(self, points: Sequence[Point]) -> Iterator[Outcome]:
        """In the order given, without those that are refused. The default must come first."""
        new = [point for point in dict.fromkeys(points) if point not in self.outcomes]
        trials = [(self._trial(point),) for point in new]
        answers = run_tasks(self._executor, _attempt, self._workload, trials, self._on_wait)
        for index, answer in answers:
            self.outcomes[new[index]] = self._outcome(new[index], trials[index][0], answer)
        return filter(None, (self.outcomes[point] for point in points))

    def _trial(self, point: Point) -> Trial:
        space = self._space
        options = RunOptions(blocks=point.blocks, shuffle=point.shuffle)
        may_be_slow = False
        if space.options["max_cycles"] is None and self._default_work:
            pairs = zip(point.sizes, space.default.sizes, strict=True)
            growth = math.prod(max(new / max(old, 1), 1) ** 2 for new, old in pairs)
            spare = max(_SPARE_CYCLES // space.blocks(point), _LEAST_SPARE_CYCLES)
            limit = spare + _SLOWDOWN * self._default_work * growth
            is_large = limit > DEFAULT_CYCLES / min(space.blocks(point), space.capacity)
            # Shuffling stretches time by any amount, so unshuffled runs look for runaway loops.
            is_stretched = point.shuffle != space.default.shuffle
            may_be_slow = is_large or is_stretched
            if not is_large:
                options["max_cycles"] = int(float(f"{limit:.1e}"))
        return Trial({**space.sizes(point), **space.index_ranges(point)}, options, may_be_slow)

    def _outcome(self, point: Point, trial: Trial, answer: Any) -> Outcome | None:
        is_default = point == self._space.default
        if isinstance(answer, Lost):
            raise ExecutorError.saying(f"the run with {dict(trial.arguments)}: {answer.reason}")
        if isinstance(answer, list):
            if is_default:
                raise LaunchError(answer, self._space.binary.sources)
            return None
        result, reached = answer
        if is_default and result.status == "ok":
            self._default_work = result.cycles * min(result.blocks, self._space.capacity)
        if self._reference and result.outputs and result.status == "ok":
            mismatches = self._compare(self._reference, self._workload.launch(trial), result)
            result = replace(result, findings=[*result.findings, *mismatches])
        return Outcome(point, trial, replace(result, outputs={}), reached)

    def _compare(self, reference: Reference, launch: Launch, result: Result) -> list[Finding]:
        """The reference runs here, not on a worker, so it need not be something that pickles."""
        offered = {**launch.values, **launch.inputs}
        parameters = inspect.signature(reference).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            offered = {name: value for name, value in offered.items() if name in parameters}
        expected = reference(**offered)
        if not isinstance(expected, Mapping):
            names = [tensor.name for tensor in launch.kernel.tensors if tensor.role in OUTPUT_ROLES]
            if len(names) != 1:
                message = f"the reference must return a dict with some of {', '.join(names)}"
                raise LaunchError.saying(message)
            expected = {names[0]: expected}
        arrays = {
            name: np.asarray(value).astype(dtype_of(launch.output(name).element))
            for name, value in expected.items()
        }
        return Expectations(launch, arrays, self._workload.tolerance).compare(result).findings
