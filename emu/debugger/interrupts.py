"""Ctrl-C, held back until the machine and its checkpoints agree with each other."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    def __init__(self) -> None:
        self._pending = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Inside, KeyboardInterrupt comes only from `check`."""
        in_main = threading.current_thread() is threading.main_thread()
        if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "_pending", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            pending, self._pending = self._pending, False
        if pending:
            raise KeyboardInterrupt

    def check(self) -> None:
        if self._pending:
            self._pending = False
            raise KeyboardInterrupt
