"""A Dask cluster as an executor that notices when the cluster can no longer do the work."""

import logging
import pkgutil
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from typing import Any

from ..errors import ExecutorError
from ..version import __version__
from .extras import need_extra

CONNECT_SECONDS = 10
# Long enough for Dask to restart a worker that died.
RESTART_SECONDS = 10
_CHECK_SECONDS = 0.5


class Cluster(Executor):
    """Sends the calls' common first argument only once."""

    def __init__(self, client: Any, executor: Executor | None = None):
        self._client = client
        self._address = client.scheduler.address
        self._executor = executor or client.get_executor(pure=False)
        self._shared: tuple[object, Any] | None = None  # the argument, and its Dask future
        self._vetted: set[str] = set()
        self._checked_at = self._staffed_at = -_CHECK_SECONDS

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with self._talking():
            if self._shared is None or self._shared[0] is not args[0]:
                # A task, not scattered data: the scheduler can make it again if its worker dies.
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    self._shared = args[0], self._client.submit(_identity, args[0], pure=False)
            return self._executor.submit(fn, self._shared[1], *args[1:], **kwargs)

    def check(self, force: bool = False) -> None:
        """Raises ExecutorError if the scheduler or all workers are gone, or a worker is unfit."""
        now = time.monotonic()
        if now - self._checked_at < _CHECK_SECONDS and not force:
            return
        self._checked_at = now
        with self._talking():
            client = self._client
            workers = client.sync(client.scheduler.ncores, callback_timeout=CONNECT_SECONDS)
            if newcomers := sorted(workers.keys() - self._vetted):
                self._vet(newcomers)
        if workers:
            self._staffed_at = now
        elif self._vetted and now - self._staffed_at > RESTART_SECONDS:
            message = f"the scheduler at {self._address} has lost all its workers"
            fix = f"see their logs for the cause, and start one: dask worker {self._address}"
            raise ExecutorError.saying(message, fix=fix)

    def _vet(self, workers: list[str]) -> None:
        # The function is the standard library's, so that a worker without npu-emu can answer.
        versions = self._client.run(
            pkgutil.resolve_name, "npu_emu:__version__", workers=workers, on_error="return"
        )
        for address, version in versions.items():
            if isinstance(version, ImportError):
                raise unfit_worker(self._name_of(address), f"cannot import npu-emu ({version})")
            if isinstance(version, str) and version != __version__:
                raise unfit_worker(self._name_of(address), f"has npu-emu {version}")
        self._vetted.update(workers)

    def _name_of(self, address: str) -> str:
        identity = self._client.sync(self._client.scheduler.identity, n_workers=-1)
        name = identity["workers"].get(address, {}).get("name", address)
        return address if name == address else f"{name} at {address}"

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """Dask has many kinds of exception for a scheduler that does not answer."""
        try:
            if self._client.status != "running":
                raise ConnectionError("the connection closed")
            yield
        except ExecutorError:
            raise
        except Exception as error:
            reason = str(error).partition("\n")[0][:200] or type(error).__name__
            raise ExecutorError.saying(f"lost the scheduler at {self._address}: {reason}") from None


def unfit_worker(name: str, problem: str) -> ExecutorError:
    fix = f"install npu-emu {__version__} there, as it is here, or stop that worker"
    return ExecutorError.saying(f"worker {name} {problem}", fix=fix)


def watched(executor: Executor) -> Executor:
    """Dask's own executor waits for ever on a dead cluster, so it is wrapped in a Cluster."""
    if type(executor).__module__.startswith("distributed.") and hasattr(executor, "_client"):
        return Cluster(executor._client, executor)
    return executor


def _identity(value: object) -> object:
    return value


@contextmanager
def dask_cluster(address: str) -> Iterator[Cluster]:
    """Connects to a scheduler that is already running."""
    need_extra("cluster", "--scheduler", "distributed")
    from distributed import Client

    # Dask logs a traceback for each failure that `Cluster.check` reports in one line.
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        logging.disable(logging.NOTSET)
        raise ExecutorError.saying(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except OSError:
            message = f"the scheduler at {address} has no workers"
            raise ExecutorError.saying(message, fix=f"start one: dask worker {address}") from None
        yield Cluster(client)
    finally:
        with suppress(OSError):
            client.close(timeout=2)
        logging.disable(logging.NOTSET)
