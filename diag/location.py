"""A place in the source, with the macro calls that led to it."""

from typing import NamedTuple


class Location(NamedTuple):
    """A place in the source. Inside a macro, `caller` is the place that expanded `macro`."""

    file: str
    line: int
    column: int = 0
    macro: str = ""
    caller: "Location | None" = None

    @property
    def chain(self) -> "list[Location]":
        """The line in the kernel itself, then each line in a macro, down to this one."""
        places = [self]
        while caller := places[-1].caller:
            places.append(caller)
        return places[::-1]

    @property
    def outermost(self) -> "Location":
        """The line in the kernel itself."""
        location = self
        while location.caller:
            location = location.caller
        return location
