"""What the server says about a name, a directive or an operand, in Markdown."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ...asm.arithmetic import plain
from ...asm.nesting import USAGE
from ...asm.references import PARAMETER, Symbol
from ...asm.values import Affine, LaunchExpr, Value, View
from ...isa.binary import Buffer, Tensor
from ...isa.expression import format_expression
from ..vocabulary import DIRECTIVE_SUMMARIES
from .project import Unit

_MOST_VALUES = 4


def code(text: str, language: str = "npu-asm") -> str:
    """The fence is longer than any in the text, so that the user's text stays text."""
    fence = "`" * max(3, *(len(run) + 1 for run in ["", *re.findall("`+", text)]))
    return f"{fence}{language}\n{text}\n{fence}"


def describe_directive(directive: str) -> str:
    usage = f"{directive} {USAGE.get(directive, '')}".strip()
    return f"{code(usage)}\n{DIRECTIVE_SUMMARIES.get(directive, '')}"


def describe_symbol(unit: Unit, symbol: Symbol) -> str:
    """Its declaration with the comment above that, and what it stands for."""
    parts = [code(declaration_text(unit, symbol))]
    if facts := value_texts(symbol):
        parts.append(code("\n".join(facts), "text"))
    return "\n".join(parts)


def declaration_text(unit: Unit, symbol: Symbol) -> str:
    file, line, *_ = symbol.name.span
    above = (unit.line(file, number).strip() for number in range(line - 1, 0, -1))
    comment = list(takewhile(lambda text: text.startswith(";"), above))[::-1]
    lines = [unit.line(file, line).strip()]
    while lines[-1].partition(";")[0].rstrip().endswith((",", "\\")):
        lines.append("    " + unit.line(file, line + len(lines)).strip())
    return "\n".join(lines if symbol.kind == PARAMETER else [*comment, *lines])


def value_texts(symbol: Symbol) -> list[str]:
    """A name in a macro has a value for each expansion."""
    if symbol.kind in (".dim", ".scalar"):
        return ["given at launch"]
    texts = dict.fromkeys(text for value in symbol.values() for text in _value_text(value))
    return list(texts)[:_MOST_VALUES]


def _value_text(value: Value) -> Iterator[str]:
    if isinstance(value, View) and not value.indices:
        array = value.array
        yield _buffer_text(array) if isinstance(array, Buffer) else _tensor_text(array)
        return
    match plain(value):
        case int(number):
            yield f"= {number} ({number:#x})" if abs(number) > 9 else f"= {number}"
        case str(text):
            yield f'= "{text}"'
        case LaunchExpr(tree=tree):
            yield f"= {format_expression(tree)}, worked out at launch"
        case Affine(register=register) if register and register.number is not None:
            yield f"register x{register.number}"
        case Affine() | View():
            pass
        case other:
            yield f"= {other}"


def _buffer_text(buffer: Buffer) -> str:
    return (
        f"{buffer.element}{list(buffer.shape)} in {buffer.memory.name}, layout {buffer.layout}\n"
        f"address {buffer.address:#x}, offset {buffer.offset:,}, {buffer.size:,} bytes"
    )


def _tensor_text(tensor: Tensor) -> str:
    return f"{tensor.element}[{', '.join(map(format_expression, tensor.shape))}] in GM"
