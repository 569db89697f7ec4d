"""Lays out the grid, hands its variants to an executor, and ranks them."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from ..diag.errors import FindingsError
from ..diag.findings import Finding
from ..errors import LaunchError
from ..host import resources
from ..host.files import PathLike
from ..isa.binary import Binary
from ..launch import limits
from ..launch.options import RUN_OPTIONS, allowed_checks
from ..launch.prepare import open_chip, receive_arguments, select_kernel
from ..launch.tensors import receive
from ..program import load_binary, search_path
from .executors import LocalPool
from .variant import Variant, Workload, try_variant

MAX_VARIANTS = 100_000
ATTEMPTS = 3

Progress = Callable[[int, int], None]


def tune(
    path: PathLike,
    arguments: Mapping[str, object] | None = None,
    *,
    defines: Mapping[str, float | str | Iterable[float | str]] | None = None,
    blocks: int | Iterable[int] | None = None,
    include_dirs: Iterable[PathLike] = (),
    expect: Mapping[str, object] | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Variant]:
    """Runs the kernel in `path` for every combination of `defines` and `blocks`.

    Returns the ranked variants, fastest first, and then those that failed. They run on `executor`,
    or else in `jobs` local processes. `progress(done, total)` is called now and then. The other
    options are those of `Program.run`. If no variant can start, and all for the same reason, that
    is raised as an AssemblyError or a LaunchError.
    """
    if unknown := options.keys() - RUN_OPTIONS:
        raise TypeError(f"tune() got an unexpected keyword argument {min(unknown)!r}")
    if jobs is not None and executor is not None:
        raise LaunchError.saying("jobs counts local processes, so it cannot go with an executor")
    jobs = resources.host_cores() if jobs is None else jobs
    jobs = limits.integer_in("jobs", jobs, 1, resources.MAX_THREADS)
    options["chip"] = open_chip(options.get("chip", "davinci"))
    options["allow"] = allowed_checks(options.get("allow", ()))
    if options.get("threads") is None:
        options["threads"] = 1
    variants = _grid(defines or {}, blocks)
    report = progress or (lambda done, total: None)

    binaries = _assemble(path, search_path(include_dirs), variants, report)
    if not binaries:
        return variants
    sample = next(iter(binaries.values()))
    # Files are opened here, once; each variant checks the data against its own declarations.
    given = receive_arguments(select_kernel(sample, options.get("kernel")), arguments)
    expected = {name: receive(name, value) for name, value in (expect or {}).items()}
    workload = Workload(given, options, expected, rtol, atol)

    with ExitStack() as stack:
        pool = executor or stack.enter_context(LocalPool(min(jobs, len(binaries))))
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
    path: PathLike, folders: Iterable[os.PathLike[str]], variants: list[Variant], report: Progress
) -> dict[int, Binary]:
    """The binaries by variant. Those that do not assemble get their findings instead."""
    binaries, failure = {}, None
    for defines, group in itertools.groupby(range(len(variants)), lambda i: variants[i].defines):
        report(0, len(variants))
        indices = list(group)
        try:
            binaries.update(dict.fromkeys(indices, load_binary(path, defines, folders)))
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
    """Fills in `variants`. One that is lost with its worker is submitted again."""
    pending: dict[Future[Variant], int] = {}
    finished: SimpleQueue[Future[Variant]] = SimpleQueue()
    attempts: Counter[int] = Counter()

    def submit(index: int) -> None:
        attempts[index] += 1
        try:
            future = pool.submit(try_variant, workload, binaries[index], variants[index])
        except RuntimeError as error:
            raise LaunchError.saying(f"the executor takes no more work: {error}") from None
        pending[future] = index
        future.add_done_callback(finished.put)

    try:
        for index in binaries:
            submit(index)
        while pending:
            for future in _arrivals(finished):
                index = pending.pop(future)
                try:
                    variants[index] = future.result()
                except (Exception, CancelledError) as error:
                    if attempts[index] < ATTEMPTS:
                        submit(index)
                    else:
                        variants[index] = _lost(variants[index], error)
            report(len(variants) - len(pending), len(variants))
    finally:
        if not isinstance(pool, LocalPool):
            for future in pending:
                future.cancel()


def _arrivals(finished: SimpleQueue[Future[Variant]]) -> Iterator[Future[Variant]]:
    with suppress(Empty):
        yield finished.get(timeout=0.2)


def _lost(variant: Variant, error: BaseException) -> Variant:
    message = f"its worker failed {ATTEMPTS} times: {type(error).__name__}: {error}"
    return replace(variant, findings=[Finding("launch", message)])


def _ranked(variants: list[Variant]) -> list[Variant]:
    """A tie keeps the grid's order, so the ranking does not depend on the executor."""
    good = sorted((v for v in variants if v.status == "ok"), key=lambda v: v.cycles or 0)
    ranked = [replace(variant, rank=rank) for rank, variant in enumerate(good, 1)]
    return ranked + [variant for variant in variants if variant.status != "ok"]
