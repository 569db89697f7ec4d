"""Caches results by the identity of objects that are large, or cannot be hashed."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar, TypeVarTuple

Objects = TypeVarTuple("Objects")
Value = TypeVar("Value")


def cached_by_identity(work_out: Callable[[*Objects], Value]) -> Callable[[*Objects], Value]:
    """Keeps a result until one of its arguments dies.

    The arguments must not change, and the result must not refer to them, or they never die.
    """
    known: dict[tuple[int, ...], tuple[Value, list[weakref.ref[object]]]] = {}

    @wraps(work_out)
    def cached(*objects: *Objects) -> Value:
        key = tuple(map(id, objects))
        if key not in known:
            watchers = [weakref.ref(each, lambda _: known.pop(key, None)) for each in objects]
            known[key] = work_out(*objects), watchers
        return known[key][0]

    return cached
