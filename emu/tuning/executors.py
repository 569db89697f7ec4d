"""Where variants run: in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any

from ..errors import LaunchError

CONNECT_SECONDS = 10


class LocalPool(Executor):
    """A process pool that outlives the death of a worker, and stops at once when it is left."""

    def __init__(self, jobs: int):
        self._jobs = jobs
        # Other start methods import the user's script again, which then needs a __main__ guard.
        self._context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
        self._stop_reader, self._stop_writer = self._context.Pipe(duplex=False)
        self._pool = self._new_pool()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with warnings.catch_warnings():
            # The other threads are BLAS's, which prepares for a fork, and workers use no BLAS.
            warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
            try:
                return self._pool.submit(fn, *args, **kwargs)
            except RuntimeError:
                self._pool.shutdown()
                self._pool = self._new_pool()
                return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._stop_writer.send_bytes(b"stop")
        self._pool.shutdown(wait)
        self._stop_reader.close()
        self._stop_writer.close()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._jobs, self._context, _start_worker, (self._stop_reader,))


def _start_worker(stop: Connection) -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        wait([stop, parent.sentinel] if parent else [stop])
        os._exit(0)

    # Ctrl-C reaches the whole process group, and is the parent's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Cluster(Executor):
    """A Dask client as an executor that sends the calls' common first argument only once."""

    def __init__(self, client: Any):
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._shared: Any = None

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._shared is None:
            # A task, not scattered data: the scheduler can make it again if its worker dies.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._shared = self._client.submit(_identity, args[0], pure=False)
        future: Future[Any] = self._executor.submit(fn, self._shared, *args[1:], **kwargs)
        return future


def _identity(value: object) -> object:
    return value


@contextmanager
def dask_cluster(address: str) -> Iterator[Cluster]:
    """Connects to a scheduler that is already running."""
    try:
        from distributed import Client
    except ImportError:
        fix = 'install the extra in a checkout of npu-emu: pip install ".[cluster]"'
        raise LaunchError.saying("--scheduler needs Dask, which is missing", fix=fix) from None
    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LaunchError.saying(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError:
            message = f"the scheduler at {address} has no workers"
            raise LaunchError.saying(message, fix=f"start one: dask worker {address}") from None
        yield Cluster(client)
