"""Collects the errors in a source, so that one run reports them all, each once."""

from collections.abc import Iterable
from dataclasses import replace
from types import TracebackType

from ..diag.findings import Finding, Related
from ..diag.location import Location, Origin
from .limits import MAX_ERRORS
from .syntax import Span, Statement

_MOST_REPEATS = 20 * MAX_ERRORS  # an error in a .rept comes again on every pass


class SourceError(Exception):
    """Abandons one operand or statement. `unknown` is the name that was not found, if any."""

    def __init__(
        self,
        location: Location,
        length: int,
        message: str,
        fix: str = "",
        related: Iterable[Related] = (),
        unknown: str = "",
    ):
        super().__init__(message)
        self.location, self.length, self.message, self.fix = location, length, message, fix
        self.related, self.unknown = tuple(related), unknown
        self.reported = False

    @classmethod
    def at(cls, span: Span, message: str, fix: str = "") -> "SourceError":
        return cls(Location(span.file, span.line, span.column), span.length, message, fix)

    def finding(self) -> Finding:
        # Inside a macro the finding is on the call, and the length belongs to the last note.
        finding = Finding.at(self.location, "assembly", self.message, fix=self.fix)
        notes = finding.related
        if notes:
            notes[-1] = replace(notes[-1], length=self.length)
        length = 0 if notes else self.length
        return replace(finding, length=length, related=[*notes, *self.related])


class LimitExceeded(Exception):
    """Abandons the whole source, which is past a limit."""

    def __init__(self, error: SourceError):
        super().__init__(error.message)
        self.error = error


class Diagnostics:
    """`with diagnostics:` records a SourceError raised inside, and carries on after it."""

    def __init__(self) -> None:
        self._errors: dict[object, SourceError] = {}
        self._counts: dict[object, int] = {}
        self.total = 0
        self._dropped: set[Statement] = set()
        self._suppressed: set[str] = set()
        self.origin: Origin | None = None  # of the statement at hand, which its errors get
        self.missing_file = False  # a file that was not read might have defined any name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> bool:
        if isinstance(error, SourceError):
            self.report(error.with_traceback(None))
        return isinstance(error, SourceError)

    def report(self, error: SourceError) -> None:
        if error.reported:
            return
        error.reported = True
        error.location = error.location._replace(origin=error.location.origin or self.origin)
        key = (error.location[:3], error.location.outermost[:3], error.length)
        self._counts[key] = self._counts.get(key, 0) + 1
        self._errors.setdefault(key, error)
        self.total += 1
        if len(self._errors) == MAX_ERRORS or self.total == _MOST_REPEATS:
            raise LimitExceeded(
                SourceError(Location("", 0), 0, f"stopped after {self.total} errors")
            )

    def suppress_names(self, statement: Statement) -> None:
        """The statement has an error, so "not defined" is not reported for its names."""
        if statement not in self._dropped:
            self._dropped.add(statement)
            self._suppressed.update(name for s in statement.walk() for name in s.declared_names())

    def _is_suppressed(self, name: str) -> bool:
        return self.missing_file or name in self._suppressed

    def __bool__(self) -> bool:
        return bool(self._errors)

    def findings(self, files: Iterable[str]) -> list[Finding]:
        """In the order of `files`, and then of lines."""
        order = {file: position for position, file in enumerate(files)}
        errors = self._errors.items()
        own = [(key, m) for key, m in errors if not (m.unknown and self._is_suppressed(m.unknown))]
        # Errors can suppress one another, but at least one must be shown.
        findings = [replace(m.finding(), count=self._counts[key]) for key, m in own or errors]
        return sorted(findings, key=lambda f: (order.get(f.file, -1), f.line, f.column))
