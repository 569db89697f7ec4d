"""The limits on a launch, all well above real use."""

import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import LaunchError
from ..isa.binary import Location

MAX_TENSOR_BYTES = 1 << 36
MAX_BLOCKS = 1 << 20
MAX_CYCLES = 1 << 48
MAX_THREADS = 256
MAX_SEED = (1 << 64) - 1
# Shared among the cores in use, so that an endless loop costs the host the same on any number.
DEFAULT_CYCLES = 4_000_000_000

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def integer_in(name: str, value: Any, low: int, high: int, location: Location | None = None) -> int:
    """`value`, which must be an integer in `low..high`."""
    try:
        number = operator.index(value)
    except TypeError:
        message = f"{name} is {value!r:.60}, but must be an integer"
        raise LaunchError.saying(message, location) from None
    if not low <= number <= high:
        shown = number if number.bit_length() < 128 else "huge"
        raise LaunchError.saying(f"{name} is {shown}, but must be in {low}..{high}", location)
    return number


def describe_bytes(count: int) -> str:
    for unit, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20)):
        if count >> shift:
            return f"{count / (1 << shift):.4g} {unit}"
    return f"{count} bytes"


def host_cores() -> int:
    """The cores that this process may use."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, MAX_THREADS)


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
