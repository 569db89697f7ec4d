"""Shows that long work is alive: with a bar on a terminal, and elsewhere with a rare line."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..engine.machine import Machine

QUIET_SECONDS = 0.5
FIRST_LINE_SECONDS, LONGEST_SILENCE = 10.0, 60.0


class ProgressBar:
    """Use it in `with`. Its `follow` serves as the `progress` of `Machine.run_to_end`."""

    def __init__(self, title: str):
        self._title = title
        self._started = time.monotonic()
        self._line_due = FIRST_LINE_SECONDS
        self._display: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    def follow(self, machine: "Machine") -> None:
        totals, blocks = machine.totals(), machine.launch.blocks
        detail = f"{totals.blocks_done:,}/{blocks:,} blocks, cycle {totals.cycles:,}"
        # Until a block ends there is no telling how far along the run is.
        self.update(totals.blocks_done, blocks if totals.blocks_done else None, detail)

    def update(self, done: int, total: int | None, detail: str) -> None:
        seconds = time.monotonic() - self._started
        if seconds < QUIET_SECONDS:
            return
        detail = f"{detail}, {seconds:.0f} s"
        if not sys.stderr.isatty():
            if seconds >= self._line_due:
                print(f"{self._title}: still running; {detail}", file=sys.stderr, flush=True)
                self._line_due = seconds + min(seconds, LONGEST_SILENCE)
            return
        display = self._display or self._show()
        display.update(display.task_ids[0], completed=done, total=total, detail=detail)
        display.refresh()

    def hide(self) -> None:
        """Clears the bar so that something else can be printed. An update brings it back."""
        if self._display:
            self._display.stop()
            self._display = None

    def _show(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        self._display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[detail]}"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._display.add_task(self._title, total=None, detail="")
        self._display.start()
        return self._display
