"""Takes the client's requests in order, and runs the motions that they ask for.

The main thread owns the debugger. Another only reads, and interrupts a motion when a request
cannot wait for it: a pause, a disconnect, or anything at all during a `continue`.
That one goes on afterwards, so a breakpoint can be set while the kernel runs.
"""

import queue
import threading
import time
from contextlib import suppress
from typing import BinaryIO

from ...debugger.errors import DebuggerError
from ...diag.errors import FindingsError
from .adapter import Adapter, Motion, Opener
from .wire import Arguments, Request, RequestError, Wire

_URGENT = ("pause", "disconnect")


def serve(reader: BinaryIO, writer: BinaryIO, opener: Opener) -> None:
    """Returns when the client disconnects, or closes its end."""
    _Server(Wire(reader, writer), opener).run()


class _Server:
    def __init__(self, wire: Wire, opener: Opener) -> None:
        self._wire, self._adapter = wire, Adapter(wire, opener)
        self._inbox: queue.Queue[Request | None] = queue.Queue()  # None: the stream has ended
        self._lock = threading.Lock()
        self._running: Motion | None = None
        self._urgent = 0  # of the requests in the inbox

    def run(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()
        while not self._adapter.is_done:
            if motion := self._begin_motion():
                self._move(motion)
            elif request := self._inbox.get():
                self._answer(request)
            else:
                return

    def _begin_motion(self) -> Motion | None:
        motion = self._adapter.motion
        with self._lock:
            if motion and not self._must_wait(motion):
                self._running = motion
            return self._running

    def _must_wait(self, motion: Motion) -> bool:
        if motion.kind == "run":
            return not self._inbox.empty()
        return self._urgent > 0 and motion.kind != "pause"

    def _move(self, motion: Motion) -> None:
        assert self._adapter.debugger
        before, was_interrupted = self._adapter.debugger.stop, False
        try:
            motion.move()
        except KeyboardInterrupt:
            was_interrupted = True
        except Exception as error:  # the client still waits to hear that the run has stopped
            self._wire.output(_explain(error), "important")
            motion = motion._replace(kind="jump")
        with self._lock:
            self._running = None
        self._adapter.finish_motion(motion, before, was_interrupted)

    def _answer(self, request: Request) -> None:
        if request.command in _URGENT:
            with self._lock:
                self._urgent -= 1
        try:
            if request.command not in self._adapter.handlers:
                raise RequestError(f"the request '{request.command}' is not supported")
            body = self._adapter.handlers[request.command](Arguments(request.arguments))
        except Exception as error:  # one bad request must not end the session
            self._wire.refuse(request, _explain(error), show_user=request.command == "launch")
            return
        self._wire.respond(request, body)
        if request.command == "initialize":
            self._wire.event("initialized")

    # ---- The reading thread

    def _read(self) -> None:
        with suppress(OSError):
            for request in self._wire.requests():
                self._deliver(request)
        self._deliver(None)

    def _deliver(self, request: Request | None) -> None:
        with self._lock:
            self._inbox.put(request)
            if request is None or request.command in _URGENT:
                self._urgent += 1
            motion = self._running
        while motion and not self._interrupt(motion):
            time.sleep(0.001)  # the debugger has not quite begun

    def _interrupt(self, motion: Motion) -> bool:
        """Returns whether there is nothing more to do."""
        with self._lock:
            if self._running is not motion or not self._must_wait(motion):
                return True
            assert self._adapter.debugger
            return self._adapter.debugger.interrupt()


def _explain(error: Exception) -> str:
    if isinstance(error, FindingsError):
        first, *others = error.findings
        place = f"{first.file}:{first.line}: " if first.line else ""
        fix = f"; {first.fix}" if first.fix else ""
        more = f" (and {len(others)} more, in the debug console)" if others else ""
        return f"{place}{first.message}{fix}{more}"
    if isinstance(error, RequestError | DebuggerError):
        return str(error)
    return "not enough memory" if isinstance(error, MemoryError) else f"internal error: {error!r}"
