"""The errors that carry findings."""

from collections.abc import Iterable, Mapping

from .findings import Finding
from .render import render_findings


class FindingsError(Exception):
    """The base of the errors that users catch. Its text is the report that the command prints."""

    def __init__(self, findings: Iterable[Finding], sources: Mapping[str, str] | None = None):
        self.findings = list(findings)
        self.sources = dict(sources or {})
        super().__init__(self.findings, self.sources)

    def __str__(self) -> str:
        return render_findings(self.findings, self.sources)


class AssemblyError(FindingsError):
    """The source does not assemble, or the file is not a binary that this version reads."""
