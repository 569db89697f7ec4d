"""Runs the plan until a launch fails or the budget is spent, and gathers the result."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from ..analysis.coverage import LineRange, unreached_lines
from ..diag.findings import Finding, Related
from ..errors import LaunchError
from ..host.files import PathLike
from ..host.tasks import executor_or_pool
from ..launch import RunOptions, limits
from ..launch.inputs import receive, receive_arguments
from ..launch.options import allowed_checks, with_defaults
from ..launch.prepare import open_chip, select_kernel
from ..program import Defines, load_binary
from ..report.compare import Tolerance
from ..result import Result, Status, status_of
from .command import command_for, fixed_words
from .plan import plan
from .shrink import shrink
from .space import Point, Space
from .trials import Outcome, OutOfTime, Reference, Runner, Workload

BUDGET_SECONDS = 30.0
_FIRST_BATCH, _LARGEST_BATCH = 4, 64


@dataclass(frozen=True, eq=False)
class Sweep:
    """What a sweep found. The attributes are the JSON keys, and `sources`.

    If a launch failed, `findings` are those of the smallest one, which `command` repeats, and
    `failure` has its `dims`, `blocks` and `shuffle`. Otherwise they are the warnings of all runs.
    """

    schema: ClassVar[int] = Result.schema

    kernel: str
    chip: str
    runs: int
    complete: bool  # false if the budget ran out, or a failure ended the sweep
    sizes: dict[str, list[int]]  # those that were run, for each free dim
    blocks: list[int]
    findings: list[Finding]
    command: str
    failure: dict[str, Any] | None
    unreached: list[LineRange]  # the lines that no run came to
    sources: Mapping[str, str] = field(repr=False)

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    def to_json(self) -> dict[str, Any]:
        keys = {name: value for name, value in asdict(self).items() if name != "sources"}
        return {"schema": self.schema, "status": self.status, **keys}


def sweep(
    path: PathLike,
    arguments: Mapping[str, object] | None = None,
    *,
    defines: Defines | None = None,
    include_dirs: Iterable[PathLike] = (),
    encoding: str | None = None,
    reference: Reference | None = None,
    expect: Mapping[str, object] | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    max_mismatch: float = 0.0,
    budget: float = BUDGET_SECONDS,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Unpack[RunOptions],
) -> Sweep:
    """Runs the kernel in `path` at awkward values of the dims and blocks that are not given.

    Inputs that are not given are random. `reference` is called with the inputs, dims and scalars
    that it names, and returns the output, or a dict of outputs. `budget` seconds go to searching,
    and as many to shrinking. The rest is as in `tune`. Raises AssemblyError or LaunchError.
    """
    began = time.monotonic()
    if not budget > 0:
        raise LaunchError.saying(f"the budget is {budget} seconds, but must be more than 0")
    jobs = limits.job_count(jobs, executor)
    tolerance, expect = Tolerance(rtol, atol, max_mismatch), expect or {}
    asked = with_defaults(options)
    asked |= RunOptions(allow=allowed_checks(asked["allow"]), random=True)
    if reference and asked["timing_only"]:
        raise LaunchError.saying("a timing-only run computes nothing to compare with the reference")
    folders = [include_dirs] if isinstance(include_dirs, str | os.PathLike) else [*include_dirs]
    binary = load_binary(path, defines, folders, encoding=encoding)
    shared = asked | RunOptions(chip=open_chip(asked["chip"]), threads=asked["threads"] or 1)
    given = receive_arguments(select_kernel(binary, asked["kernel"]), arguments)
    expected = {name: receive(name, value) for name, value in expect.items()}
    space = Space(binary, given, shared, expected)
    workload = Workload(binary, given, shared, expected, tolerance, reference is not None)
    points = plan(space)
    deadline = None

    def on_wait() -> None:
        if progress:
            progress(min(len(runner.outcomes), len(points)), len(points))
        if deadline is not None and time.monotonic() > deadline:
            raise OutOfTime

    with executor_or_pool(executor, jobs) as pool:
        runner = Runner(space, workload, reference, pool, on_wait)
        failure = _first_failure(runner, points[:1])
        deadline = began + budget
        with suppress(OutOfTime):
            failure = failure or _first_failure(runner, points[1:])
        deadline = time.monotonic() + budget
        failure = failure or next((o for o in runner.outcomes.values() if o and o.errors), None)
        failure = failure and shrink(failure, space, runner)

    unvaried = {**asked, "blocks": None, "shuffle": None, "encoding": encoding}
    words = fixed_words(arguments or {}, defines or {}, folders, expect, tolerance, unvaried)
    return _gather(space, runner, points, failure, lambda o: command_for(os.fspath(path), words, o))


def _first_failure(runner: Runner, points: list[Point]) -> Outcome | None:
    """The first in the plan's order, so that it does not depend on the executor."""
    start, size = 0, _FIRST_BATCH
    while start < len(points):
        for outcome in runner.run(points[start : start + size]):
            if outcome.errors:
                return outcome
        start, size = start + size, min(2 * size, _LARGEST_BATCH)
    return None


def _gather(
    space: Space,
    runner: Runner,
    points: list[Point],
    failure: Outcome | None,
    command: Callable[[Outcome], str],
) -> Sweep:
    outcomes = [outcome for outcome in runner.outcomes.values() if outcome]
    reached = np.bitwise_or.reduce([np.frombuffer(o.reached, np.uint8) for o in outcomes])
    sizes = [space.sizes(outcome.point) for outcome in outcomes]
    details = None
    if failure:
        point = failure.point
        details = {
            "dims": space.sizes(point),
            "blocks": failure.result.blocks,
            "shuffle": point.shuffle,
        }
    planned = filter(None, map(runner.outcomes.get, points))
    return Sweep(
        kernel=space.kernel.name,
        chip=outcomes[0].result.chip,
        runs=len(outcomes),
        complete=not failure and all(point in runner.outcomes for point in points),
        sizes={dim.name: sorted({each[dim.name] for each in sizes}) for dim in space.dims},
        blocks=sorted({outcome.result.blocks for outcome in outcomes}),
        findings=failure.result.findings if failure else _warnings(planned, command),
        command=command(failure) if failure else "",
        failure=details,
        unreached=[] if failure else unreached_lines(space.index, reached.tobytes()),
        sources=space.binary.sources,
    )


def _warnings(outcomes: Iterable[Outcome], command: Callable[[Outcome], str]) -> list[Finding]:
    """Each once, from the first run that shows it."""
    warnings: dict[tuple[str, str, int], Finding] = {}
    for outcome in outcomes:
        for finding in outcome.result.findings:
            if (key := (finding.kind, finding.file, finding.line)) not in warnings:
                note = Related("", 0, f"shown by: {command(outcome)}")
                warnings[key] = replace(finding, related=[*finding.related, note])
    return [*warnings.values()]
