"""A place in the source, with the macro calls that led to it."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Origin:
    """The place in a compiler's input from which some assembly was made, as `.loc` gives it."""

    file: str
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


class Location(NamedTuple):
    """A place in the source. Inside a macro, `caller` is the place that expanded `macro`."""

    file: str
    line: int
    column: int = 0
    macro: str = ""
    caller: "Location | None" = None
    origin: Origin | None = None  # only the instruction's own location has it, not its callers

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
