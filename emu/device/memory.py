"""The accounts of a device's GM."""

import gc
import weakref

from ..errors import LaunchError
from ..host.resources import describe_bytes
from ..launch.gm import Allocation, Extent


class Memory:
    """Hands out allocations up to a capacity, and takes them back when freed or dropped."""

    def __init__(self, capacity: int, line: int):
        self.capacity, self.line = capacity, line
        self.used = 0

    def allocate(self, size: int, what: str) -> "Lease":
        if self.used + size > self.capacity:
            gc.collect()  # a tensor that only a reference cycle holds is free too
        if self.used + size > self.capacity:
            raise LaunchError.saying(
                f"out of device memory: {what} needs {describe_bytes(size)}, and "
                f"{describe_bytes(self.capacity - self.used)} of "
                f"{describe_bytes(self.capacity)} are free",
                fix=f"free {describe_bytes(self.used + size - self.capacity)} or more, "
                "or give Device a larger memory=",
            )
        return Lease(self, Allocation(size, self.line))

    def _account(self, size: int) -> None:
        self.used += size


class Lease:
    """The hold that a tensor and its views have on an allocation."""

    def __init__(self, memory: Memory, allocation: Allocation):
        self.memory, self.size = memory, allocation.size
        self._allocation: Allocation | None = allocation
        memory._account(self.size)
        self._give_back = weakref.finalize(self, memory._account, -self.size)

    @property
    def freed(self) -> bool:
        return self._allocation is None

    def extent(self, offset: int, size: int, what: str) -> Extent:
        if self._allocation is None:
            fix = "free a tensor only after the last use of it and of its views"
            raise LaunchError.saying(f"{what} was freed", fix=fix)
        return Extent(self._allocation, offset, offset + size)

    def free(self) -> None:
        self._allocation = None
        self._give_back()
