"""Lays out the grid, hands its variants to an executor, and ranks them."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..diag.errors import FindingsError
from ..diag.findings import Finding
from ..errors import ExecutorError, LaunchError
from ..host.files import PathLike
from ..host.tasks import Lost, executor_or_pool, run_tasks
from ..isa.binary import Binary
from ..launch import limits
from ..launch.inputs import receive, receive_arguments
from ..launch.options import DEFAULTS, allowed_checks
from ..launch.prepare import open_chip, select_kernel
from ..program import Defines, load_binary, search_path
from ..report.compare import Tolerance
from .variant import Variant, Workload, try_variant

MAX_VARIANTS = 100_000

Progress = Callable[[int, int], None]


class Interrupted(ExecutorError):
    """The workers were lost. `variants` holds the results so far, as `tune` would return them."""

    def __init__(self, findings: Iterable[Finding], variants: list[Variant]):
        super().__init__(findings)
        self.variants = variants
        self.args = self.findings, variants


def tune(
    path: PathLike,
    arguments: Mapping[str, object] | None = None,
    *,
    defines: Mapping[str, float | str | Iterable[float | str]] | None = None,
    blocks: int | Iterable[int] | None = None,
    include_dirs: Iterable[PathLike] = (),
    encoding: str | None = None,
    expect: Mapping[str, object] | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    max_mismatch: float = 0.0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Variant]:
    """Runs the kernel in `path` for every combination of `defines` and `blocks`.

    Returns the ranked variants, fastest first, and then those that failed. They run on `executor`,
    or else in `jobs` local processes. `progress(done, total)` is called now and then. The other
    options are those of `Program.run`. If no variant can start, and all for the same reason, that
    is raised as an AssemblyError or a LaunchError. If the workers are lost, the LaunchError has
    the results so far in `variants`.
    """
    if unknown := options.keys() - DEFAULTS.keys():
        raise TypeError(f"tune() got an unexpected keyword argument {min(unknown)!r}")
    jobs = limits.job_count(jobs, executor)
    options["chip"] = open_chip(options.get("chip", "davinci"))
    options["allow"] = allowed_checks(options.get("allow", ()))
    if options.get("threads") is None:
        options["threads"] = 1
    variants = _grid(defines or {}, blocks)
    report = progress or (lambda done, total: None)

    load = partial(load_binary, path, include_dirs=search_path(include_dirs), encoding=encoding)
    binaries = _assemble(load, variants, report)
    if not binaries:
        return variants
    sample = next(iter(binaries.values()))
    # Files are opened here, once; each variant checks the data against its own declarations.
    given = receive_arguments(select_kernel(sample, options.get("kernel")), arguments)
    expected = {name: receive(name, value) for name, value in (expect or {}).items()}
    workload = Workload(given, options, expected, Tolerance(rtol, atol, max_mismatch))

    with executor_or_pool(executor, min(jobs, len(binaries))) as pool:
        _run_all(pool, workload, binaries, variants, report)
    if _share_one_failure(variants):
        raise LaunchError(variants[0].findings, sample.sources)
    return _ranked(variants)


def _grid(defines: Mapping[str, Any], blocks: Any) -> list[Variant]:
    axes = [_values(name, given) for name, given in [*defines.items(), ("blocks", blocks)]]
    if (size := math.prod(map(len, axes))) > MAX_VARIANTS:
        raise LaunchError.saying(f"the grid has {size} variants, but may have {MAX_VARIANTS}")
    points = itertools.product(*axes)
    return [Variant(dict(zip(defines, values, strict=True)), count) for *values, count in points]


def _values(name: str, given: Any) -> list[Any]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if is_one else itertools.islice(given, MAX_VARIANTS + 1)
    if plain := [value.item() if isinstance(value, np.generic) else value for value in values]:
        return list(dict.fromkeys(plain))
    raise LaunchError.saying(f"{name} has no values to try")


def _assemble(
    load: Callable[[Defines], Binary], variants: list[Variant], report: Progress
) -> dict[int, Binary]:
    """The binaries by variant. Those that do not assemble get their findings instead."""
    binaries, failure = {}, None
    for defines, group in itertools.groupby(range(len(variants)), lambda i: variants[i].defines):
        report(0, len(variants))
        indices = list(group)
        try:
            binaries.update(dict.fromkeys(indices, load(defines)))
        except FindingsError as error:
            failure = failure or error
            for index in indices:
                variants[index] = replace(variants[index], findings=error.findings)
    if failure and _share_one_failure(variants):
        raise failure
    return binaries


def _share_one_failure(variants: list[Variant]) -> bool:
    first = variants[0].findings
    return bool(first) and all(v.cycles is None and v.findings == first for v in variants)


def _run_all(
    pool: Executor,
    workload: Workload,
    binaries: Mapping[int, Binary],
    variants: list[Variant],
    report: Progress,
) -> None:
    """Fills in `variants`. Raises Interrupted."""
    indices, waiting = list(binaries), set(binaries)
    tasks = [(binaries[index], variants[index]) for index in indices]

    def show_progress() -> None:
        report(len(variants) - len(waiting), len(variants))

    try:
        for task, answer in run_tasks(pool, try_variant, workload, tasks, show_progress):
            index = indices[task]
            if isinstance(answer, Lost):
                answer = _failed(variants[index], answer.reason)
            variants[index] = answer
            waiting.remove(index)
    except ExecutorError as error:
        for index in waiting:
            variants[index] = _failed(variants[index], "the search ended before it had run")
        raise Interrupted(error.findings, _ranked(variants)) from None


def _failed(variant: Variant, reason: str) -> Variant:
    return replace(variant, findings=[Finding("launch", reason)])


def _ranked(variants: list[Variant]) -> list[Variant]:
    """A tie keeps the grid's order, so the ranking does not depend on the executor."""
    good = sorted((v for v in variants if v.status == "ok"), key=lambda v: v.cycles or 0)
    ranked = [replace(variant, rank=rank) for rank, variant in enumerate(good, 1)]
    return ranked + [variant for variant in variants if variant.status != "ok"]
