"""Findings as diagnostics, and their fixes as code actions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lsprotocol import types

from ...asm.syntax import Literal, Span
from ...diag.findings import Finding, Related
from .project import Project, Unit

_WORD = re.compile(r"[\w.]+")
# The fixes of the assembler that name one thing to write in place of what is underlined.
_REPLACEMENT = re.compile(r"did you mean ([\w.]+)\?|type '(.)'")
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def span_of(unit: Unit, entry: Finding | Related) -> Span:
    """What to underline. A finding with no line is shown on the unit's first."""
    file, line = (entry.file or unit.name), max(entry.line, 1)
    text = unit.line(file, line)
    if not entry.column:
        indent = len(text) - len(text.lstrip())
        return Span(file, line, indent + 1, len(text.strip()))
    word = _WORD.match(text, entry.column - 1)
    return Span(file, line, entry.column, entry.length or (len(word[0]) if word else 1))


def diagnostic(project: Project, unit: Unit, finding: Finding) -> types.Diagnostic:
    related = [
        types.DiagnosticRelatedInformation(
            project.location(unit, span_of(unit, note)), note.message
        )
        for note in finding.related
    ]
    if origin := finding.origin:
        start = types.Position(max(origin.line - 1, 0), max(origin.column - 1, 0))
        place = types.Location(
            project.uri_of(str(unit.folder / origin.file)), types.Range(start, start)
        )
        related.append(types.DiagnosticRelatedInformation(place, "the line was made from this"))
    return types.Diagnostic(
        project.range(unit, span_of(unit, finding)),
        f"{finding.message}\nfix: {finding.fix}" if finding.fix else finding.message,
        _SEVERITIES[finding.severity],
        code=finding.kind,
        source="npu-emu",
        related_information=related or None,
    )


def diagnostics_by_uri(
    project: Project, findings: Iterable[tuple[Unit, list[Finding]]]
) -> dict[str, list[types.Diagnostic]]:
    by_uri: dict[str, list[types.Diagnostic]] = defaultdict(list)
    for unit, own in findings:
        for finding in (*own, *_at_include_lines(unit, own)):
            found = diagnostic(project, unit, finding)
            known = by_uri[project.uri_of(finding.file or unit.name)]
            if found not in known:  # two kernels may include one file
                known.append(found)
    return by_uri


def _at_include_lines(unit: Unit, findings: list[Finding]) -> Iterator[Finding]:
    """An error in a file that is not open would be easy to miss."""
    files = unit.analysis.files
    errors = {
        f.file: f for f in reversed(findings) if f.severity == "error" and f.file != unit.name
    }
    for statement in files.statements() if errors else ():
        match statement.directive, statement.operands:
            case ".include", [Literal(span, str(name))]:
                if first := errors.get(files.included(span.file, name) or "?"):
                    note = Related(first.file, first.line, "it is here", first.column, first.length)
                    message = f"{name} has an error: {first.message}"
                    yield Finding(
                        first.kind, message, *span[:3], related=[note], length=span.length
                    )


def code_actions(
    project: Project, unit: Unit, file: str, findings: Iterable[Finding], lines: range
) -> Iterator[types.CodeAction]:
    for finding in findings:
        if finding.file == file and finding.line in lines:
            title, changes = _insertions(project, finding) or _replacement(project, unit, finding)
            if changes:
                yield types.CodeAction(
                    title,
                    types.CodeActionKind.QuickFix,
                    [diagnostic(project, unit, finding)],
                    is_preferred=True,
                    edit=types.WorkspaceEdit(changes),
                )


Changes = dict[str, list[types.TextEdit]]


def _insertions(project: Project, finding: Finding) -> tuple[str, Changes] | None:
    if not finding.edits:
        return None
    changes: Changes = defaultdict(list)
    for edit in finding.edits:
        start = types.Position(edit.before_line - 1, 0)
        inserted = types.TextEdit(types.Range(start, start), edit.text + "\n")
        changes[project.uri_of(edit.file)].append(inserted)
    lines = [" ".join(line.split()) for edit in finding.edits for line in edit.text.split("\n")]
    more = f" and {len(lines) - 2} more" if len(lines) > 2 else ""
    return f"Insert {'; '.join(lines[:2])}{more}", dict(changes)


def _replacement(project: Project, unit: Unit, finding: Finding) -> tuple[str, Changes]:
    match = _REPLACEMENT.fullmatch(finding.fix)
    # Without a length, the mistake is inside a macro and the finding is on its call.
    if not (match and finding.length and finding.kind == "assembly"):
        return "", {}
    span, text = span_of(unit, finding), match[1] or match[2]
    if unit.line(span.file, span.line)[span.column - 1 :].startswith('"'):
        text = f'"{text}"'  # the name of an include file
    edit = types.TextEdit(project.range(unit, span), text)
    return f"Change to {text}", {project.uri_of(span.file): [edit]}
