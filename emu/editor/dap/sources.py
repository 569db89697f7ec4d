"""Between the kernel's source files and the client's: paths, and how lines are counted."""

import os
from contextlib import suppress
from pathlib import Path

from ...analysis.kernel import KernelIndex
from ...asm.source import UnreadableSource, normalise, read_source
from ...host.files import is_same_file
from .wire import Arguments, Json, RequestError


class Sources:
    """A file that is gone or has changed, as may be for a trace, is served from the binary."""

    def __init__(self, index: KernelIndex, first_line: int, first_column: int) -> None:
        self._texts = dict(index.sources)
        self._first_line, self._first_column = first_line, first_column
        self._described = {
            name: self._describe(name, number) for number, name in enumerate(self._texts, 1)
        }
        # The file of a `.loc` is looked for beside the assembly, and then in the working folder.
        self._origins: dict[str, Path] = {}
        for at in index.kernel.locations.values():
            if at.origin and at.origin.file not in self._origins:
                path, beside = Path(at.origin.file), Path(at.file).parent / at.origin.file
                self._origins[at.origin.file] = beside if os.path.isfile(beside) else path  # noqa: PTH113

    def _describe(self, name: str, number: int) -> Json:
        path = Path(name)
        with suppress(UnreadableSource):
            if path.is_file() and normalise(read_source(path)) == self._texts[name]:
                return {"name": path.name, "path": str(path.absolute())}
        return {"name": path.name, "sourceReference": number, "origin": "as it was assembled"}

    def source(self, file: str) -> Json:
        path = self._origins.get(file, Path(file))
        return self._described.get(file) or {"name": path.name, "path": str(path.absolute())}

    def position(self, line: int, column: int = 1) -> Json:
        return {"line": line - 1 + self._first_line, "column": column - 1 + self._first_column}

    def line_from_client(self, line: int) -> int:
        return line + 1 - self._first_line

    def text(self, reference: int) -> str:
        return self._texts[self._referenced(reference)]

    def file_of(self, source: Arguments) -> str:
        """The kernel's name for one of the client's sources."""
        if reference := source.get("sourceReference", 0):
            return self._referenced(reference)
        path = source.need("path", str)
        for name in (*self._texts, *self._origins):
            if is_same_file(self._origins.get(name, name), path):
                return name
        raise RequestError("this file is not part of the kernel")

    def _referenced(self, reference: int) -> str:
        if not 0 < reference <= len(self._texts):
            raise RequestError(f"there is no source {reference}")
        return list(self._texts)[reference - 1]
