"""An executor of local processes."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Any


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
