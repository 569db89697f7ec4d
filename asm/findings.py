"""Findings, whose attributes are the JSON keys, and the errors that carry them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ..isa.binary import Location


@dataclass(frozen=True)
class Related:
    """Another line that bears on a finding."""

    file: str
    line: int
    message: str
    column: int = 0
    length: int = 0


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
        return cls(kind, message, outer.file, outer.line, outer.column, related=notes, **details)


def expansion_chain(location: Location) -> list[Related]:
    """The lines inside macros that lead from the kernel's line to `location`, outermost first."""
    chain = []
    while location.caller:
        message = f"in macro {location.macro}"
        chain.append(Related(location.file, location.line, message, location.column))
        location = location.caller
    return chain[::-1]


class FindingsError(Exception):
    """The base of the errors that users catch. Its text is the report that the command prints."""

    def __init__(self, findings: Iterable[Finding], sources: Mapping[str, str] | None = None):
        self.findings = list(findings)
        self.sources = dict(sources or {})
        super().__init__(self.findings, self.sources)

    def __str__(self) -> str:
        from .render import render_findings  # which imports this module

        return render_findings(self.findings, self.sources)


class AssemblyError(FindingsError):
    """The source does not assemble, or the file is not a binary that this version reads."""
