"""Assembly for an editor: it never raises, and knows the names even of a source with errors."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from ..diag.findings import Finding
from ..isa.binary import Binary
from .assembler import Assembly, Defines, Folders
from .diagnostics import Diagnostics, LimitExceeded
from .parser import Parser
from .references import References
from .source import read_source
from .symbols import Scope
from .syntax import Statement

# The passes of a `.rept` and the expansions of a macro bind their names alike, so a few will do.
_MOST_SCOPES = 4


class Analysis:
    """It takes the arguments of `assemble_text`."""

    def __init__(
        self,
        text: str,
        *,
        name: str = "<source>",
        defines: Defines | None = None,
        include_dirs: Folders = (),
        read: Callable[[Path], str] = read_source,
    ) -> None:
        self.name = name
        self._walks: dict[object, list[tuple[Sequence[Statement], Scope]]] = defaultdict(list)
        assembly = Assembly(name, text, defines or {}, include_dirs, read, self._note_walk)
        self.files, self.findings = assembly.files, assembly.findings
        self.sources = self.files.sources
        self.binary = None if self.findings else Binary(assembly.kernels, self.sources)

    def _note_walk(self, statements: Sequence[Statement], scope: Scope) -> None:
        walks = self._walks[id(statements), scope.parent]
        if len(walks) < _MOST_SCOPES:
            walks.append((statements, scope))

    @cached_property
    def references(self) -> References:
        return References(self.files, [walk for walks in self._walks.values() for walk in walks])

    @cached_property
    def has_kernel(self) -> bool:
        return any(statement.directive == ".kernel" for statement in self.files.statements())

    def syntax_errors(self) -> list[Finding]:
        """Of the first file. An include file can be judged no further by itself."""
        diagnostics = Diagnostics()
        try:
            Parser(diagnostics).parse(self.name, self.sources.get(self.name, ""))
        except LimitExceeded as limit:
            return [*diagnostics.findings([self.name]), limit.error.finding()]
        return diagnostics.findings([self.name])
