"""The files of one assembly: finds includes, and parses each file once."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ..diag.location import Location
from ..diag.spelling import did_you_mean, listed
from .diagnostics import Diagnostics, LimitExceeded, SourceError
from .limits import MAX_LINES, MAX_SOURCE_BYTES
from .parser import Parser
from .source import TOO_LARGE, UnreadableSource, normalise
from .symbols import Scope
from .syntax import Node, Statement


class Files:
    def __init__(
        self,
        include_dirs: Iterable[str | os.PathLike[str]],
        read: Callable[[Path], str],
        diagnostics: Diagnostics,
    ):
        self._read = read
        self.sources: dict[str, str] = {}
        self.statements_of: dict[str, list[Statement]] = {}  # by the names of `sources`
        self._include_dirs = [Path(folder) for folder in include_dirs]
        self._parser = Parser(diagnostics)
        self._by_real_path: dict[str, list[Statement]] = {}
        self._found: dict[tuple[str, str], list[Statement]] = {}

    def add(self, name: str, text: str) -> list[Statement]:
        if len(text) + sum(map(len, self.sources.values())) > MAX_SOURCE_BYTES:
            raise LimitExceeded(SourceError(Location(name, 0), 0, TOO_LARGE))
        self.sources[name] = text = normalise(text)
        if text.count("\n") > MAX_LINES:
            raise LimitExceeded(
                SourceError(Location(name, 0), 0, f"a file is limited to {MAX_LINES:,} lines")
            )
        statements = self._by_real_path[real_path(name)] = self._parser.parse(name, text)
        self.statements_of[name] = statements
        return statements

    def include(self, name: str, node: Node, scope: Scope) -> list[Statement]:
        """The statements of the file that `node` names: the same list each time."""
        key = (node.span.file, name)
        if key not in self._found:
            path = self._search(name, node, scope)
            statements = self._by_real_path.get(real_path(str(path)))
            if statements is None:
                try:
                    statements = self.add(str(path), self._read(path))
                except UnreadableSource as error:
                    raise scope.error(node, f"cannot read {path}: {error}") from None
            self._found[key] = statements
        return self._found[key]

    def included(self, file: str, name: str) -> str | None:
        """The source that `.include "name"` in `file` has read, if it has."""
        statements = self._found.get((file, name))
        return next((key for key, each in self.statements_of.items() if each is statements), None)

    def statements(self) -> Iterable[Statement]:
        """Every statement of every file, expanded or not."""
        return (s for file in self._by_real_path.values() for top in file for s in top.walk())

    def forget_statements(self) -> None:
        for table in (self.statements_of, self._by_real_path, self._found):
            table.clear()

    def _search(self, name: str, node: Node, scope: Scope) -> Path:
        folders = [Path(node.span.file).parent, *self._include_dirs]
        for folder in folders:
            if os.path.isfile(folder / name):  # noqa: PTH113 (Path.is_file raises on long names)
                return folder / name
        nearby = sorted(entry for folder in folders for entry in _entries(folder))
        fix = did_you_mean(name, nearby) or f"it is not in {listed(folders)}; -I adds a folder"
        raise scope.error(node, f'cannot find "{name}"', fix)


def real_path(name: str) -> str:
    try:
        return os.path.realpath(name)
    except ValueError:  # the name given to some text need not be a path
        return name


def _entries(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except (OSError, ValueError):
        return []
