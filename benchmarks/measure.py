"""What the benchmarks share: medians of runs taken in turn, and Markdown tables."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

Work = Callable[[], object]


class OwnTime(float):
    """The seconds that a work returns if it has timed itself, as one in another process does."""


def _own_time(returned: object) -> float | None:
    return returned if isinstance(returned, OwnTime) else None


def medians(
    *works: Work, rounds: int = 9, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each one's median seconds. They take turns, so that the host's noise falls on all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, times, strict=True):
            start = clock()
            own_time = _own_time(work())
            taken.append(own_time or clock() - start)
    return [statistics.median(taken[1:]) for taken in times]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (headings, ["---"] * len(headings)):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
