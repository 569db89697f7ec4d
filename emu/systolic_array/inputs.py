"""Checks a problem's sizes and matrices, and decides whether it is small enough to step."""

import re
from numbers import Integral

import numpy as np

from ..errors import LaunchError
from ..launch.inputs import receive
from .counts import Problem, array_counts
from .registers import Array

MOST_SIZE, MOST_SIDE = 1 << 30, 1 << 12
# These keep stepping to a few seconds and a few hundred megabytes.
_MOST_REGISTER_UPDATES, _MOST_FOLD_CYCLES, _MOST_ELEMENTS = 1 << 27, 1 << 15, 1 << 22
_RANDOM_RANGE = (1, 6)  # small enough to multiply in one's head


def problem_of(m: int, n: int, k: int, array: str | tuple[int, int]) -> Problem:
    m, n, k = [_size(name, size, MOST_SIZE) for name, size in zip("MNK", (m, n, k), strict=True)]
    rows, columns = _sides(array)
    sides = _size("the array's height", rows, MOST_SIDE), _size("its width", columns, MOST_SIDE)
    return Problem(m, n, k, *sides)


def _size(name: str, size: object, most: int) -> int:
    if isinstance(size, bool) or not isinstance(size, Integral):
        raise LaunchError.saying(f"{name} must be a whole number, not {type(size).__name__}")
    if not 1 <= int(size) <= most:
        found = f"{int(size):,}" if abs(int(size)) < 1 << 64 else "far out of range"
        raise LaunchError.saying(f"{name} is {found}, but must be in 1..{most:,}")
    return int(size)


def _sides(array: object) -> tuple[object, object]:
    if isinstance(array, tuple | list) and len(array) == 2:
        return array[0], array[1]
    sides = re.fullmatch(
        r"\s*(\d{1,30})\s*[xX*\N{MULTIPLICATION SIGN}]\s*(\d{1,30})\s*", str(array)
    )
    if not sides:
        message = f"the array must be ROWSxCOLS, not {str(array)[:40]!r}"
        raise LaunchError.saying(message, fix="write it as 16x16")
    return int(sides[1]), int(sides[2])


def can_step(problem: Problem, dataflow: str) -> bool:
    m, n, k, rows, columns = problem
    counts = array_counts(problem, dataflow)
    cycles = counts.cycles + counts.drain_cycles
    elements = max(m * k, k * n, m * n, counts.folds * rows * columns)
    return (
        cycles * rows * columns <= _MOST_REGISTER_UPDATES
        and cycles // counts.folds <= _MOST_FOLD_CYCLES
        and elements <= _MOST_ELEMENTS
    )


def given_matrices(problem: Problem, a: object, b: object) -> list[Array | None]:
    shapes = (problem.m, problem.k), (problem.k, problem.n)
    named = zip("ab", (a, b), shapes, strict=True)
    return [None if value is None else _matrix(name, value, shape) for name, value, shape in named]


def _matrix(name: str, value: object, shape: tuple[int, int]) -> Array:
    given = receive(name, value)
    matrix = given.array
    if given.raw:
        message = f"{given.origin} is raw bytes, which have no type"
        raise LaunchError.saying(message, fix=f"save {name} with np.save")
    if matrix.shape != shape:
        axes = "[M, K]" if name == "a" else "[K, N]"
        message = (
            f"{name} must be {axes} = {list(shape)}, but {given.origin} is {list(matrix.shape)}"
        )
        raise LaunchError.saying(message)
    if not np.can_cast(matrix.dtype, np.float64):
        message = f"{name} must hold real numbers, but {given.origin} is {matrix.dtype.name}"
        raise LaunchError.saying(message)
    return matrix


def operands(problem: Problem, given: list[Array | None], seed: int) -> tuple[Array, Array]:
    """Both matrices in the type of the registers: int64 if both are integers, or else float64."""
    shapes = (problem.m, problem.k), (problem.k, problem.n)
    a, b = (
        np.random.default_rng([seed, which]).integers(*_RANDOM_RANGE, shape) if x is None else x
        for which, (x, shape) in enumerate(zip(given, shapes, strict=True))
    )
    if a.dtype.kind not in "biu" or b.dtype.kind not in "biu":
        return a.astype(np.float64), b.astype(np.float64)
    largest_a, largest_b = (max(int(x.max()), -int(x.min()), 1) for x in (a, b))
    if largest_a * largest_b * problem.k >= 1 << 63:
        message = "the sums of these matrices may not fit 64 bits"
        raise LaunchError.saying(message, fix="convert them with astype(np.float64)")
    return a.astype(np.int64), b.astype(np.int64)
