"""Hands out event ids, so that two flags that are up at once never share one."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from itertools import count

from ...isa.machine import EVENT_IDS, Pipe
from .graph import Place
from .ordering import FlagKey

Pipes = tuple[Pipe, Pipe]

# The vendor advises against the last two.
_ADVISED = range(EVENT_IDS - 2)


class EventIds:
    """With `exclusive`, only sets that stand with their waits share an id, wherever they are."""

    def __init__(self, reserved: Iterable[FlagKey], exclusive: bool = False) -> None:
        self._exclusive = exclusive
        self._shared: dict[Pipes, int | None] = {}
        self._reserved: dict[Pipes, int] = defaultdict(int)
        for src, dst, event in reserved:
            self._reserved[src, dst] |= 1 << event if 0 <= event < EVENT_IDS else 0
        self._busy: dict[Pipes, dict[Place, int]] = defaultdict(dict)
        self._last_taken: dict[Pipes, list[int]] = defaultdict(lambda: [0] * EVENT_IDS)
        self._clock = count(1)

    def take(self, pipes: Pipes, places: Collection[Place], wanted: int = 1) -> int | None:
        """The first of `wanted` ids in a row that are free at all these places.

        It always leaves one for `take_briefly`.
        """
        return self._take(pipes, places, wanted, last_resort=False)

    def take_briefly(self, pipes: Pipes, places: Collection[Place]) -> int | None:
        """For a set that stands with its wait."""
        if not (self._exclusive and pipes in self._shared):
            self._shared[pipes] = self._take(pipes, places, 1, last_resort=True)
        return self._shared[pipes]

    def _take(
        self, pipes: Pipes, places: Collection[Place], wanted: int, last_resort: bool
    ) -> int | None:
        places = [None] if self._exclusive else places
        busy, taken = self._busy[pipes], self._reserved[pipes]
        for place in places:
            taken |= busy.get(place, 0)
        starts = _starts(taken, wanted, last_resort)
        if not starts:
            return None
        # A set stalls until the id's last wait has run, so the id that has rested longest is best.
        last_taken = self._last_taken[pipes]
        first = min(starts, key=last_taken.__getitem__)
        last_taken[first : first + wanted] = [next(self._clock)] * wanted
        for place in places:
            busy[place] = busy.get(place, 0) | (1 << wanted) - 1 << first
        return first

    def give_back(self, pipes: Pipes, place: Place, event: int) -> None:
        self._busy[pipes][place] = self._busy[pipes].get(place, 0) & ~(1 << event)
        self._last_taken[pipes][event] = 0


@cache
def _starts(taken: int, wanted: int, last_resort: bool) -> list[int]:
    """The ids from which `wanted` in a row are not among the bits of `taken`."""
    free = [event for event in _ADVISED if not taken >> event & 1]
    if last_resort:
        return free or [event for event in range(EVENT_IDS) if not taken >> event & 1]
    runs = (first for first in free if all(first + more in free for more in range(wanted)))
    return list(runs) if len(free) > wanted else []
