"""Picks the launches of a sweep. The same kernel and arguments always give the same ones."""

import random
from collections.abc import Iterator
from itertools import islice

from .space import Point, Space

MOST_POINTS = 400
_CONSTANTS = 8  # for each dim
_COMBINATIONS, _COMBINED = 100, 24  # how many, and from how many sizes of each dim
_SHUFFLES = 3
# Of the tensors: in any launch but the default one, and where no dim is large on purpose.
_MOST_BYTES, _LIGHT_BYTES = 4 << 20, 1 << 20


def awkward_sizes(space: Space, axis: int) -> list[int]:
    """For one dim, the most telling first: nothing, one, and both sides of each tile's end."""
    constants = space.constants(space.dims[axis].name)[:_CONSTANTS]
    sizes = [0, 1, 2, 3]
    for tile in constants:
        sizes += [tile - 1, tile, tile + 1, 2 * tile + 1]
    # A third tile uses a double buffer's first slot again; each core's second one needs more.
    for tile in constants[:3]:
        sizes += [2 * tile, 3 * tile + 1, 4 * tile + 1, space.capacity * tile + 1]
        sizes += [2 * space.capacity * tile + 1]
    return list(dict.fromkeys(sizes))


def plan(space: Space) -> list[Point]:
    """The default first, and then the smallest, which are quick and need little shrinking."""
    generator = random.Random(0)
    start = _lighter(space, space.default, _LIGHT_BYTES) or space.default
    sizes = [awkward_sizes(space, axis) for axis in range(len(space.dims))]
    combinations = [*_combinations(space, start, sizes, generator)]
    one_at_a_time = islice(_one_at_a_time(space, start, sizes), MOST_POINTS - len(combinations))
    points = [
        *(start._replace(blocks=blocks) for blocks in space.block_counts()),
        *(start._replace(shuffle=seed) for seed in _seeds(space)),
        *one_at_a_time,
        *combinations,
    ]
    distinct = {
        (point.sizes, space.blocks(point), point.shuffle): point
        for point in [*reversed(points), space.default]
        if space.bytes_of(point) is not None
    }
    others = [point for point in distinct.values() if point != space.default]
    others.sort(key=lambda point: (space.bytes_of(point), space.blocks(point), point.sizes))
    return [space.default, *others]


def _seeds(space: Space) -> list[int]:
    return [] if space.default.shuffle is not None else [*range(1, _SHUFFLES + 1)]


def _one_at_a_time(space: Space, start: Point, sizes: list[list[int]]) -> Iterator[Point]:
    """Each dim in turn, with the kernel's own blocks and with one block that takes every tile."""
    counts = space.block_counts()
    # With no other block count, only a large size gives a block its second tile.
    most = _MOST_BYTES if counts else 4 * _MOST_BYTES
    seen = set()
    for rank in range(max(map(len, sizes), default=0)):
        for axis, of_axis in enumerate(sizes):
            for size in of_axis[rank : rank + 1]:
                for allowed in space.nearest_allowed(start, axis, size):
                    point = _lighter(space, allowed, most, kept=axis)
                    if point and point not in seen:
                        seen.add(point)
                        yield point
                        yield from (point._replace(blocks=blocks) for blocks in counts[:1])


def _combinations(
    space: Space, start: Point, sizes: list[list[int]], generator: random.Random
) -> Iterator[Point]:
    """Awkward sizes in all dims at once, with any block count, and sometimes shuffled."""
    counts, seeds = space.block_counts(), _seeds(space)
    for _ in range(_COMBINATIONS):
        point = start._replace(
            blocks=generator.choice([start.blocks, *counts]),
            shuffle=generator.choice([*seeds, *[start.shuffle] * 2 * _SHUFFLES]),
        )
        for axis in generator.sample(range(len(sizes)), len(sizes)):
            choices = space.nearest_allowed(point, axis, generator.choice(sizes[axis][:_COMBINED]))
            light = [each for each in choices if (space.bytes_of(each) or 0) <= _LIGHT_BYTES]
            point = generator.choice(light or [point])
        yield point


def _lighter(space: Space, point: Point, most: int, kept: int | None = None) -> Point | None:
    """Halves the largest dims but `kept`, until the tensors have at most so many bytes."""
    axes = [axis for axis in range(len(point.sizes)) if axis != kept]
    while (space.bytes_of(point) or 0) > most:
        halves = (
            smaller
            for axis in sorted(axes, key=lambda axis: -point.sizes[axis])
            for smaller in space.nearest_allowed(point, axis, point.sizes[axis] // 2)
            if 0 < smaller.sizes[axis] < point.sizes[axis]
        )
        if not (half := next(halves, None)):
            return None
        point = half
    return point
