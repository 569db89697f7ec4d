"""Runs many calls of one function on an executor, and survives the loss of a worker."""

import platform
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from .. import version
from ..errors import ExecutorError
from .cluster import Cluster, unfit_worker, watched
from .executors import LocalPool

ATTEMPTS = 3
_WAIT_SECONDS = 0.2

Answer = TypeVar("Answer")


class Lost(NamedTuple):
    """Stands for the answer of a call whose worker failed at every attempt."""

    reason: str


class _OtherVersion(NamedTuple):
    host: str
    version: str


@contextmanager
def executor_or_pool(executor: Executor | None, jobs: int) -> Iterator[Executor]:
    """The user's executor, which stays open afterwards, or else a pool of local processes."""
    if executor is not None:
        yield watched(executor)
    else:
        with LocalPool(jobs) as pool:
            yield pool


def run_tasks(
    executor: Executor,
    function: Callable[..., Answer],
    shared: object,
    tasks: Sequence[tuple[Any, ...]],
    on_wait: Callable[[], None],
) -> Iterator[tuple[int, Answer | Lost]]:
    """Gives the index of each task with `function(shared, *task)`, as the answers arrive.

    `on_wait` is called after each answer, and now and then between them. Raises ExecutorError.
    """
    pending: dict[Future[Any], int] = {}
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    attempts: Counter[int] = Counter()

    def submit(index: int) -> None:
        attempts[index] += 1
        try:
            future = executor.submit(_call, shared, version.__version__, function, *tasks[index])
        except RuntimeError as error:
            raise ExecutorError.saying(f"the executor takes no more work: {error}") from None
        pending[future] = index
        future.add_done_callback(finished.put)

    def check_cluster(force: bool) -> None:
        if isinstance(executor, Cluster):
            executor.check(force)

    try:
        check_cluster(force=True)
        for index in range(len(tasks)):
            submit(index)
        while pending:
            try:
                future = finished.get(timeout=_WAIT_SECONDS)
            except Empty:
                check_cluster(force=False)
                on_wait()
                continue
            index = pending.pop(future)
            try:
                answer = future.result()
            except (Exception, CancelledError) as error:
                check_cluster(force=True)
                if attempts[index] < ATTEMPTS:
                    submit(index)
                    continue
                answer = Lost(
                    f"its worker failed {ATTEMPTS} times: {type(error).__name__}: {error}"
                )
            if isinstance(answer, _OtherVersion):
                check_cluster(force=True)  # a cluster knows the worker's own name
                raise unfit_worker(f"on {answer.host}", f"has npu-emu {answer.version}")
            yield index, answer
            on_wait()
    finally:
        # A local pool ends its workers when it is left, and cancelling would race with that.
        if not isinstance(executor, LocalPool):
            for future in pending:
                future.cancel()


def _call(shared: object, wanted: str, function: Callable[..., Any], *task: Any) -> Any:
    """Runs on the worker. Another version may count cycles differently, so it must not answer."""
    if wanted != version.__version__:
        return _OtherVersion(platform.node(), version.__version__)
    return function(shared, *task)
