"""The host's memory and cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..diag.spelling import counted
from ..errors import LaunchError

MAX_THREADS = 256
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def describe_bytes(count: int) -> str:
    for unit, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20)):
        if count >> shift:
            return f"{count / (1 << shift):.4g} {unit}"
    return counted(count, "byte")


def host_cores() -> int:
    """The cores that this process may use."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, MAX_THREADS)


@cache
def host_memory() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_bytes()))
    return min(sizes)


def out_of_memory(detail: str) -> LaunchError:
    fix = "use smaller dims, or --timing-only, which keeps no tensors"
    return LaunchError.saying(f"not enough memory: {detail}", fix=fix)


@contextmanager
def allocating(what: str, size: int) -> Iterator[None]:
    """Refuses an allocation that fails, or that would succeed only until its pages are touched."""
    needs = f"{describe_bytes(size)} are needed for {what}"
    if size > (available := host_memory()):
        raise out_of_memory(f"{needs}, and this computer has {describe_bytes(available)}")
    try:
        yield
    except MemoryError:
        raise out_of_memory(needs) from None
