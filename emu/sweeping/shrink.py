"""Makes a failing launch as small as it can be, while it shows one of the same errors."""

from contextlib import suppress

from .plan import awkward_sizes
from .space import Point, Space
from .trials import Outcome, OutOfTime, Runner

_PASSES = 3
_AT_ONCE = 4


def shrink(failure: Outcome, space: Space, runner: Runner) -> Outcome:
    shrinker = _Shrinker(failure, space, runner)
    with suppress(OutOfTime):
        shrinker.shrink()
    return shrinker.best


class _Shrinker:
    def __init__(self, failure: Outcome, space: Space, runner: Runner):
        self.best, self._errors = failure, failure.errors
        self._space, self._runner = space, runner

    def shrink(self) -> None:
        default = self._space.default
        for _ in range(_PASSES):
            before = point = self.best.point
            self._try([point._replace(shuffle=default.shuffle)])
            point, blocks = self.best.point, self._space.blocks(point)
            self._try([point._replace(blocks=n) for n in self._space.block_counts() if n < blocks])
            for axis in range(len(point.sizes)):
                self._shrink_size(axis)
            if self.best.point == before:
                break
        # A command is plainer without --blocks.
        self._try([self.best.point._replace(blocks=default.blocks)])

    def _try(self, points: list[Point]) -> bool:
        """Takes the first that fails in the same way, if there is one."""
        points = [point for point in points if self._space.bytes_of(point) is not None]
        for start in range(0, len(points), _AT_ONCE):
            for outcome in self._runner.run(points[start : start + _AT_ONCE]):
                if outcome.errors & self._errors:
                    self.best = outcome
                    return True
        return False

    def _below(self, axis: int, sizes: list[int], floor: int) -> list[Point]:
        """The allowed points near those sizes that lie between `floor` and the best so far."""
        best = self.best.point
        points = {each for size in sizes for each in self._space.nearest_allowed(best, axis, size)}
        between = (point for point in points if floor < point.sizes[axis] < best.sizes[axis])
        return sorted(between, key=lambda point: point.sizes[axis])

    def _shrink_size(self, axis: int) -> None:
        """Failures need not grow with size, so the awkward sizes come before the bisection."""
        current = self.best.point.sizes[axis]
        sizes = [size for size in awkward_sizes(self._space, axis) if size < current]
        tried = self._below(axis, sizes, -1)
        self._try(tried)
        passed = (point.sizes[axis] for point in tried)
        floor = max((size for size in passed if size < self.best.point.sizes[axis]), default=-1)
        while middles := self._below(axis, [(floor + self.best.point.sizes[axis]) // 2], floor):
            if not self._try(middles[:1]):
                floor = middles[0].sizes[axis]
