"""Ctrl-C and `Debugger.interrupt`, held back until the machine and its checkpoints agree."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler takes it on the thread that holds it
        self._is_held = self._is_pending = False

    def request(self) -> bool:
        """Any thread may call this. False if there is nothing to interrupt."""
        with self._lock:
            self._is_pending = self._is_held
            return self._is_held

    def check(self) -> None:
        """Marks a point at which it is safe to stop."""
        if self._is_pending:
            self._is_pending = False
            raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        """Inside, KeyboardInterrupt comes only from `check`, or on leaving."""
        if self._is_held:
            yield
            return
        is_main_thread = threading.current_thread() is threading.main_thread()
        takes_signal = (
            is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        self._is_held = True
        if takes_signal:
            signal.signal(signal.SIGINT, lambda *_: self.request())
        try:
            yield
        finally:
            with self._lock:
                was_pending, self._is_pending, self._is_held = self._is_pending, False, False
            if takes_signal:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if was_pending:
            raise KeyboardInterrupt
