"""Values and addresses as the debugger writes them."""

from collections.abc import Sequence
from typing import Any

from ..analysis.addresses import indexed
from ..analysis.kernel import KernelIndex
from ..asm.disassembler import format_instruction
from ..engine.prints import format_float
from ..isa.elements import ElementType
from ..launch import Launch
from ..launch.tensors import describe
from .arrays import Contents, Selection


def element_text(value: Any, element: ElementType) -> str:
    return format_float(float(value), element) if element.kind == "float" else str(int(value))


def element_bits(contents: Contents, element: ElementType, at: tuple[int, ...]) -> str:
    """In hexadecimal digits."""
    bits = int(contents.values.view(f"u{element.size}")[at]) % 2**element.bits
    return f"{bits:0{element.bits // 4}x}"


def marked_element(
    contents: Contents, element: ElementType, at: tuple[int, ...] = (), hexadecimal: bool = False
) -> str:
    if contents.undefined[at]:
        text = "undefined"
    elif hexadecimal:
        text = f"0x{element_bits(contents, element, at)}"
    else:
        text = element_text(contents.values[at], element)
    return f"{text} (a write is in flight)" if contents.unfinished[at] else text


def element_name(selection: Selection, at: Sequence[int] = ()) -> str:
    """The element at a position in the selection, by its index in the whole array."""
    positions = iter(at)
    index = [axis.indices[0 if axis.dropped else next(positions)] for axis in selection.axes]
    return indexed(selection.name, index)


def array_type(selection: Selection) -> str:
    layout = {"nd": "", "raw": ", as stored"}.get(selection.layout, f", layout {selection.layout}")
    memory = selection.memory.name if selection.memory is not None else ""
    return f"{describe(selection.element, selection.shape)} in {memory}{layout}"


def instruction_text(index: KernelIndex, pc: int) -> str:
    text, reason = format_instruction(index.kernel, pc), index.why_inserted(pc)
    return f"{text}  ; .sync auto: {reason}" if reason else text


def number_text(launch: Launch, value: float, hexadecimal: bool = False) -> str:
    """An address is followed by what it points to."""
    if not isinstance(value, int):
        return repr(value)
    digits = hex(value % 2**64) if hexadecimal else str(value)
    target = launch.addresses.name_pointer(value)
    return f"{digits} <{target}>" if target else digits


def register_text(launch: Launch, value: int) -> str:
    """Short: an address is given only by what it points to."""
    name = launch.addresses.name_pointer(value)
    return f"<{name}>" if name else str(value)
