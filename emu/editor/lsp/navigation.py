"""Definition, references, rename and the outline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from lsprotocol import types
from lsprotocol.types import SymbolKind
from pygls.exceptions import JsonRpcException

from ...asm.files import real_path
from ...asm.lexer import Lexer
from ...asm.references import declared_nodes
from ...asm.syntax import LABEL, Literal, Span, Statement
from .project import Place, Project, Unit
from .statement import token_at

_OUTLINE_KINDS = {
    ".kernel": SymbolKind.Module,
    ".macro": SymbolKind.Function,
    LABEL: SymbolKind.Key,
    ".buffer": SymbolKind.Array,
    ".reg": SymbolKind.Variable,
    **dict.fromkeys((".in", ".out", ".inout", ".workspace", ".const"), SymbolKind.Array),
    **dict.fromkeys((".dim", ".scalar"), SymbolKind.Property),
    **dict.fromkeys((".equ", ".default"), SymbolKind.Constant),
}


class Refused(JsonRpcException):
    CODE = types.LSPErrorCodes.RequestFailed.value


def name_at(place: Place) -> Span | None:
    return place.unit.analysis.references.at(place.file, place.line, place.column)


def definition(project: Project, place: Place) -> list[types.Location]:
    unit = place.unit
    if span := name_at(place):
        symbols = unit.analysis.references.uses[span]
        return [project.location(unit, symbol.name.span) for symbol in symbols]
    token = token_at(place)
    if token and isinstance(token.value, Literal):
        file = unit.analysis.files.included(place.file, str(token.value.value))
        return [project.location(unit, Span(file, 1, 1, 0))] if file else []
    return []


class Occurrences:
    """Every place that names what the name at the cursor does, with real paths for its files.

    A name in a macro may stand for a declaration of each kernel that calls it. Those then belong
    together, with all their uses.
    """

    def __init__(self, project: Project, place: Place) -> None:
        self.spans: dict[Span, tuple[Unit, Span]] = {}  # with a unit that holds it, and its span
        self.declarations: set[Span] = set()
        self.units = project.units()
        if (start := name_at(place)) is None:
            return
        self.spans[_real(start)] = place.unit, start
        self._gather()
        # Only a file that others include can tie a closed file to this name.
        if any(span.file != unit.name or not unit.analysis.has_kernel for unit, span in self):
            self.units += project.closed_units()
            self._gather()

    def __iter__(self) -> Iterator[tuple[Unit, Span]]:
        return (self.spans[key] for key in sorted(self.spans))

    def _gather(self) -> None:
        unit, span = next(iter(self))
        text = _text_of(unit, span)
        uses = [
            (unit, span, {_real(symbol.name.span) for symbol in symbols})
            for unit in self.units
            for span, symbols in unit.analysis.references.uses.items()
            if symbols[0].name.text == text
        ]
        count = -1
        while count != len(self.spans) + len(self.declarations):
            count = len(self.spans) + len(self.declarations)
            for unit, span, declarations in uses:
                if _real(span) in self.spans or declarations & self.declarations:
                    self.spans.setdefault(_real(span), (unit, span))
                    self.declarations |= declarations


def references(project: Project, place: Place, with_declarations: bool) -> list[types.Location]:
    found = Occurrences(project, place)
    wanted = (
        each for each in found if with_declarations or _real(each[1]) not in found.declarations
    )
    return [project.location(unit, span) for unit, span in wanted]


def rename(project: Project, place: Place, new_name: str) -> types.WorkspaceEdit:
    """Raises Refused unless every kernel assembles to the same code afterwards."""
    errors: list[Exception] = []
    tokens = list(Lexer("", errors.append).tokens(new_name, 1))
    if errors or [(t.type, t.value[1]) for t in tokens] != [("NAME", new_name)] or "." in new_name:
        raise Refused(f"'{new_name}' is not a name")
    found = Occurrences(project, place)
    if not found.spans:
        raise Refused("there is no name of yours here")
    changes: dict[str, list[types.TextEdit]] = defaultdict(list)
    lines_of: dict[str, list[str]] = {}
    for unit, span in reversed(list(found)):  # backwards, so that the columns before stay right
        if not project.is_editable(span.file):
            raise Refused(f"the name is also in {Path(span.file).name} of npu-emu's own library")
        changes[project.uri_of(span.file)].append(
            types.TextEdit(project.range(unit, span), new_name)
        )
        lines = lines_of.setdefault(
            real_path(span.file), unit.analysis.sources[span.file].split("\n")
        )
        line, start = lines[span.line - 1], span.column - 1
        lines[span.line - 1] = line[:start] + new_name + line[start + span.length :]
    texts = {path: "\n".join(lines) for path, lines in lines_of.items()}
    for unit in found.units:
        if texts.keys() & unit.real_paths.keys():
            _check_same_meaning(project, unit, texts)
    return types.WorkspaceEdit(dict(changes))


def _check_same_meaning(project: Project, before: Unit, texts: dict[str, str]) -> None:
    def read(path: Path, encoding: str | None) -> str:
        return texts.get(real_path(str(path))) or project.read(path, encoding)

    text = texts.get(real_path(before.name), before.analysis.sources[before.name])
    after = project.new_unit(before.name, text, read)
    known = {(each.file, each.line) for each in before.findings}
    for finding in after.findings:
        if (finding.file, finding.line) not in known:
            where = f"{Path(finding.file or before.name).name}:{finding.line}"
            raise Refused(f"that would give an error at {where}: {finding.message}")
    if _bindings(before) != _bindings(after) or _code(before) != _code(after):
        raise Refused(f"that would change what another name in {Path(before.name).name} means")


def _bindings(unit: Unit) -> list[object]:
    """For each name in order, the lines that declare it. A rename moves only columns."""
    uses = sorted(unit.analysis.references.uses.items())
    return [{symbol.name.span[:2] for symbol in symbols} for _, symbols in uses]


def _code(unit: Unit) -> list[bytes]:
    return [kernel.code for kernel in unit.analysis.binary.kernels] if unit.analysis.binary else []


def _real(span: Span) -> Span:
    return span._replace(file=real_path(span.file))


def _text_of(unit: Unit, span: Span) -> str:
    return unit.line(span.file, span.line)[span.column - 1 :][: span.length]


def outline(project: Project, unit: Unit, file: str) -> list[types.DocumentSymbol]:
    def entries(statements: Sequence[Statement]) -> Iterator[types.DocumentSymbol]:
        for statement in statements:
            bodies = (each.body for each in (statement, *statement.branches))
            inner = [entry for body in bodies for entry in entries(body)]
            kind, names = _OUTLINE_KINDS.get(statement.directive), declared_nodes(statement)
            if kind is None or not names:
                yield from inner
                continue
            head, last = (
                statement.head.span,
                max((each.closer or each).head.span.line for each in statement.walk()),
            )
            for name in names:
                own = project.range(unit, name.span)
                whole = own
                if statement.directive in (".kernel", ".macro"):
                    end = project.position(unit, file, last, len(unit.line(file, last)) + 1)
                    whole = types.Range(project.range(unit, head).start, max(end, own.end))
                detail = "label" if statement.directive == LABEL else statement.directive
                yield types.DocumentSymbol(
                    name.text, kind, whole, own, detail, children=inner or None
                )

    return list(entries(unit.analysis.files.statements_of.get(file, [])))
