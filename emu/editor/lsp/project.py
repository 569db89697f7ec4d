"""The open files, the settings, and the analysis of each file's current text."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls import uris

from ...asm.analyzer import Analysis
from ...asm.files import real_path
from ...asm.source import UnreadableSource, read_source
from ...asm.syntax import Span
from ...diag.errors import FindingsError
from ...diag.findings import Finding
from ...program import search_path

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_ARGUMENTS_COMMENT = re.compile(r"^[ \t]*;[ \t]*npu-emu:(.*)", re.MULTILINE)
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_MOST_SEARCHED = 500  # files of the workspace, for the users of an include file


class Options(NamedTuple):
    """What the server itself needs from the arguments of `npu-emu run`."""

    defines: dict[str, str]
    include_dirs: list[str]
    kernel: str | None
    chip: str | None
    encoding: str | None = None


Reader = Callable[[Path, str | None], str]  # it takes a path and an encoding
OptionParser = Callable[[list[str]], Options]  # raises FindingsError


@dataclass
class Settings:
    args: list[str] = field(default_factory=list)
    run_on_save: bool = True
    run_seconds: float = 10
    show_cycles: bool = True

    @classmethod
    def of(cls, given: object) -> "Settings":
        """A setting of the wrong type keeps its default."""
        settings = cls()
        members = given if isinstance(given, dict) else {}
        if isinstance(args := members.get("args"), list):
            settings.args = [str(word) for word in args]
        if isinstance(seconds := members.get("runSeconds"), int | float) and 0 < seconds < 1e6:
            settings.run_seconds = seconds
        settings.run_on_save = members.get("runOnSave") is not False
        settings.show_cycles = members.get("showCycles") is not False
        return settings


class Unit:
    """One file with all that it includes, analysed with its arguments."""

    def __init__(
        self,
        name: str,
        text: str,
        settings: Settings,
        parse_options: OptionParser,
        read: Reader,
    ) -> None:
        self.name, self.folder = name, Path(name).parent
        comment = _ARGUMENTS_COMMENT.search(text)
        self.words = [*settings.args, *(comment[1].split() if comment else ())]
        self.options, self._option_errors = Options({}, [], None, None), []
        line = text.count("\n", 0, comment.start()) + 1 if comment else 0
        try:
            self.options = parse_options(self.words)
        except FindingsError as error:
            self._option_errors = [
                Finding("launch", each.message, name, line, fix=each.fix) for each in error.findings
            ]
        folders = search_path(self.folder / each for each in self.options.include_dirs)
        self.analysis = Analysis(
            text,
            name=name,
            defines=self.options.defines,
            include_dirs=folders,
            read=lambda path: read(path, self.options.encoding),
        )
        self.real_paths = {real_path(file): file for file in self.analysis.sources}

    @property
    def is_include_file(self) -> bool:
        return Path(self.name).suffix.lower() == ".inc" and not self.analysis.has_kernel

    @cached_property
    def findings(self) -> list[Finding]:
        if self.is_include_file:
            return self.analysis.syntax_errors()
        return [*self._option_errors, *self.analysis.findings]

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {file: text.split("\n") for file, text in self.analysis.sources.items()}

    def line(self, file: str, number: int) -> str:
        lines = self._lines.get(file, [])
        return lines[number - 1] if 0 < number <= len(lines) else ""


class Place(NamedTuple):
    """A position in a unit. Lines and columns count from 1, and columns count characters."""

    unit: Unit
    file: str
    line: int
    column: int


class Project:
    def __init__(self, parse_options: OptionParser) -> None:
        self.settings = Settings()
        self.encoding = "utf-16"  # in whose code units the client counts columns
        self.folders: list[Path] = []
        self._parse_options = parse_options
        self._texts: dict[str, str] = {}  # of the open files, by URI
        self._uris: dict[str, str] = {}  # of the open files, by real path
        self._units: dict[str, Unit] = {}  # by URI

    # ---- Files

    @property
    def open_uris(self) -> list[str]:
        return list(self._texts)

    def set_text(self, uri: str, text: str | None) -> None:
        """None closes the file."""
        path = real_path(name_of(uri))
        if text is None:
            self._texts.pop(uri, None)
            self._uris.pop(path, None)
        else:
            self._texts[uri], self._uris[path] = "\n".join(_LINE_BREAK.split(text)), uri
        # An error may be that this file was missing.
        stale = [*self.analysed_with(uri), *(u for u in self._units.values() if u.findings)]
        self._units = {key: unit for key, unit in self._units.items() if unit not in stale}

    def analysed_with(self, uri: str) -> list[Unit]:
        """The units that have been made from a file. This analyses nothing."""
        path = real_path(name_of(uri))
        return [unit for key, unit in self._units.items() if key == uri or path in unit.real_paths]

    def forget_analyses(self) -> None:
        """For when the settings or the files on disk have changed."""
        self._units = {}

    def read(self, path: Path, encoding: str | None) -> str:
        """Unsaved text comes before the disk's."""
        uri = self._uris.get(real_path(str(path)))
        return read_source(path, encoding) if uri is None else self._texts[uri]

    def uri_of(self, file: str) -> str:
        return self._uris.get(real_path(file)) or Path(os.path.abspath(file)).as_uri()  # noqa: PTH100

    def is_editable(self, file: str) -> bool:
        """The shipped library is not, unless the user works on it."""
        path = Path(real_path(file))
        is_open = str(path) in self._uris
        is_shipped = any(path.is_relative_to(folder.resolve()) for folder in search_path([]))
        in_workspace = any(path.is_relative_to(folder.resolve()) for folder in self.folders)
        return in_workspace or is_open or not is_shipped

    # ---- Units

    def new_unit(self, name: str, text: str, read: Reader) -> Unit:
        return Unit(name, text, self.settings, self._parse_options, read)

    def unit(self, uri: str) -> Unit:
        """Of an open file."""
        if uri not in self._units:
            self._units[uri] = self.new_unit(name_of(uri), self._texts[uri], self.read)
        return self._units[uri]

    def units(self) -> list[Unit]:
        """A file with no kernel makes sense only in those that include it, if any is open."""
        units = [self.unit(uri) for uri in self._texts]
        included = {path for u in units for path, file in u.real_paths.items() if file != u.name}
        return [u for u in units if real_path(u.name) not in included or u.analysis.has_kernel]

    def units_with(self, uri: str) -> list[tuple[Unit, str]]:
        """Each unit that holds a file, and its name for the file. The file's own comes first."""
        path = real_path(name_of(uri))
        found = [(unit, unit.real_paths[path]) for unit in self.units() if path in unit.real_paths]
        return sorted(found, key=lambda each: each[0].name != each[1])

    def closed_units(self) -> Iterator[Unit]:
        """Of the workspace's files that are not open and include something."""
        folders = self.folders or {Path(path).parent for path in self._uris}
        for path in islice(_source_files(folders), _MOST_SEARCHED):
            try:
                text = read_source(path)
            except UnreadableSource:
                continue
            if ".include" in text.lower() and real_path(str(path)) not in self._uris:
                yield self.new_unit(str(path), text, self.read)

    # ---- Positions

    def place(self, uri: str, position: types.Position) -> Place | None:
        for unit, file in self.units_with(uri):
            codec, size = _CODECS[self.encoding]
            data = unit.line(file, position.line + 1).encode(codec, "replace")
            before = data[: position.character * size].decode(codec, "ignore")
            return Place(unit, file, position.line + 1, len(before) + 1)
        return None

    def position(self, unit: Unit, file: str, line: int, column: int) -> types.Position:
        codec, size = _CODECS[self.encoding]
        before = unit.line(file, line)[: max(column - 1, 0)]
        return types.Position(max(line - 1, 0), len(before.encode(codec, "replace")) // size)

    def range(self, unit: Unit, span: Span) -> types.Range:
        file, line, column, length = span
        start, end = (self.position(unit, file, line, at) for at in (column, column + length))
        return types.Range(start, end)

    def location(self, unit: Unit, span: Span) -> types.Location:
        return types.Location(self.uri_of(span.file), self.range(unit, span))


def name_of(uri: str) -> str:
    """A file's path. Text that has never been saved is called by its URI."""
    return (uri.startswith("file:") and uris.to_fs_path(uri)) or uri


def _source_files(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        for root, inner, names in os.walk(folder):
            inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
            paths = (Path(root, name) for name in names if name.lower().endswith((".s", ".asm")))
            yield from filter(Path.is_file, paths)
