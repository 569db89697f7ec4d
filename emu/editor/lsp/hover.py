"""Hover, and signature help."""

from lsprotocol import types

from ...asm.nesting import DIRECTIVES
from ...asm.symbols import Macro
from ...asm.syntax import Span
from ...isa import reference
from ...isa.instruction import Instruction
from .descriptions import code, declaration_text, describe_directive, describe_symbol
from .project import Place, Project
from .statement import callee_of, directive_operands, token_at, typed_before


def markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def hover(project: Project, place: Place, has_finding: bool = False) -> types.Hover | None:
    """On a line with a run's finding, an instruction's reference would push its fix out of view."""
    found = _about_name(place) or (None if has_finding else _about_word(place))
    return found and types.Hover(markdown(found[0]), project.range(place.unit, found[1]))


def _about_name(place: Place) -> tuple[str, Span] | None:
    references = place.unit.analysis.references
    if not (span := references.at(place.file, place.line, place.column)):
        return None
    return "\n\n".join(describe_symbol(place.unit, each) for each in references.uses[span]), span


def _about_word(place: Place) -> tuple[str, Span] | None:
    """A directive, a mnemonic, or the name of an instruction's operand."""
    token = token_at(place)
    if token is None or token.type not in ("NAME", "DIRECTIVE", "MACRO"):
        return None
    span, word = token.value
    typed = typed_before(place._replace(column=span.column))
    if word.lower() in DIRECTIVES:
        return describe_directive(word.lower()), span
    row = typed and callee_of(typed.head or word, [])
    if not (typed and isinstance(row, Instruction)):
        return None
    if not typed.head:
        return code(reference.describe(row), "text"), span
    operand = next((each for each in row.operands if each.name == word.lower()), None)
    if operand and typed.is_operand_start:
        return code(f"{operand.name}: {reference.describe_operand(row, operand)}", "text"), span
    return None


def signature_help(place: Place) -> types.SignatureHelp | None:
    typed = typed_before(place)
    if not (typed and typed.head):
        return None
    symbols = place.unit.analysis.references.visible(place.file, place.line)
    callee = callee_of(typed.head, symbols)
    operands: list[tuple[str, str]]  # each as it is shown, with what there is to say about it
    if isinstance(callee, Instruction):
        summary, operands = callee.summary, []
        for each in (
            *callee.by_position,
            *(o for o in callee.operands if o not in callee.by_position),
        ):
            shown = each.name if each in callee.by_position else f"{each.name}="
            operands.append((shown, reference.describe_operand(callee, each)))
    elif isinstance(callee, Macro):
        symbol = next(each for each in symbols if each.macro is callee)
        summary = code(declaration_text(place.unit, symbol))
        parameters = callee.parameters.items()
        operands = [(name if value is None else f"[{name}]", "") for name, (_, value) in parameters]
    else:
        summary, operands = "", [(each, "") for each in directive_operands(typed.head.lower())]
    if not operands:
        return None
    names = [shown.strip("[]=") for shown, _ in operands]
    active = names.index(typed.name) if typed.name in names else typed.position
    if not typed.name and active < len(operands) and operands[active][0].endswith("="):
        active = len(operands)  # only a name says which of these is meant
    return types.SignatureHelp([_signature(typed.head, summary, operands)], 0, active)


def _signature(
    head: str, summary: str, operands: list[tuple[str, str]]
) -> types.SignatureInformation:
    label = f"{head} "
    parameters: list[types.ParameterInformation] = []
    for shown, doc in operands:
        label += ", " if parameters else ""
        start = len(label.encode("utf-16-le")) // 2
        label += shown
        end = len(label.encode("utf-16-le")) // 2
        parameters.append(types.ParameterInformation((start, end), doc or None))
    return types.SignatureInformation(label, markdown(summary), parameters)
