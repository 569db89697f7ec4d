"""The limits on a launch, all well above real use."""

import operator
from typing import Any

from ..diag.location import Location
from ..errors import LaunchError
from ..host import resources

MAX_TENSOR_BYTES = 1 << 36
MAX_DEVICE_BYTES = 1 << 44
MAX_BLOCKS = 1 << 20
MAX_CYCLES = 1 << 48
MAX_SEED = (1 << 64) - 1
# Shared among the cores in use, so that an endless loop costs the host the same on any number.
DEFAULT_CYCLES = 4_000_000_000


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


def optional_integer_in(name: str, value: int | None, low: int, high: int) -> int | None:
    return None if value is None else integer_in(name, value, low, high)


def job_count(jobs: int | None, executor: object) -> int:
    """How many local processes a search uses."""
    if jobs is not None and executor is not None:
        raise LaunchError.saying("jobs counts local processes, so it cannot go with an executor")
    return optional_integer_in("jobs", jobs, 1, resources.MAX_THREADS) or resources.host_cores()
