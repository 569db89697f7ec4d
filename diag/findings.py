"""Findings, whose attributes are the JSON keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from .location import Location, Origin


@dataclass(frozen=True)
class Related:
    """Another line that bears on a finding."""

    file: str
    line: int
    message: str
    column: int = 0
    length: int = 0
    origin: Origin | None = None


@dataclass(frozen=True)
class Edit:
    """Part of a fix: insert `text`, one line or several, before line `before_line` of `file`."""

    file: str
    before_line: int
    text: str


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. `file` is empty and `line` is 0 where no line is to blame."""

    kind: str
    message: str
    file: str = ""
    line: int = 0
    column: int = 0
    severity: Literal["error", "warning"] = "error"
    related: list[Related] = field(default_factory=list)
    fix: str = ""
    edits: list[Edit] = field(default_factory=list)
    count: int = 1
    length: int = 0  # the characters to underline; 0 means the word at `column`
    origin: Origin | None = None

    @classmethod
    def at(
        cls,
        location: Location,
        kind: str,
        message: str,
        related: Iterable[Related] = (),
        **details: Any,
    ) -> Self:
        """A finding on the kernel's own line, with the macro expansions under `related`."""
        outer = location.outermost
        notes = [*related, *expansion_chain(location)]
        place = outer.file, outer.line, outer.column
        return cls(kind, message, *place, related=notes, origin=location.origin, **details)


def expansion_chain(location: Location) -> list[Related]:
    """The lines inside macros that lead from the kernel's line to `location`, outermost first."""
    inner = location.chain[1:]
    return [Related(at.file, at.line, f"in macro {at.macro}", at.column) for at in inner]
