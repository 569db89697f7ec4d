"""Code back to text: one instruction, a listing, or a whole source file."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from ..analysis.kernel import KernelIndex, fixed_register_name
from ..diag.location import Location, Origin
from ..diag.render import escape_controls
from ..isa.binary import Binary, Buffer, Kernel, Tensor
from ..isa.elements import ElementType, from_bits, shortest
from ..isa.encoding import Encoded, EncodingError, Value
from ..isa.expression import CONVERSIONS, Expression, format_expression
from ..isa.instruction import Kind, Operand
from ..isa.layouts import DEFAULT_LAYOUTS
from ..isa.machine import tensor_address, tensor_index

_INDENT = " " * 8
# An argument that the host converts to a type is written as `li` of that type.
_LOADS = {operator: f"li.{element}" for element, operator in CONVERSIONS.items()}
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\\": "\\\\", '"': '\\"'}


def format_instruction(kernel: Kernel, pc: int) -> str:
    """The instruction at `pc`, with the names that its registers have there."""
    index = KernelIndex(kernel)
    printer = _Printer(index, dict(enumerate(index.register_names(pc))))
    return printer.instruction(pc)[0] if 0 <= pc < len(printer.words) else "(outside the code)"


def disassemble(binary: Binary) -> str:
    """A source file that assembles to the same code, and runs as the binary does."""
    return "\n".join("".join(f"{line}\n" for line in _source(k)) for k in binary.kernels)


def listing(binary: Binary) -> str:
    """Each source line, followed by the address, the words and the text of its instructions."""
    sources = {file: text.split("\n") for file, text in binary.sources.items()}
    lines, address = [], 0
    for kernel in binary.kernels:
        lines += [f"kernel {kernel.name}: {len(kernel.code)} bytes of code"]
        lines += [
            f"  {b.memory!s:3} {b.offset:#08x}..{b.offset + b.size:#08x}  {b.name}"
            f"  {_array(b.element, b.shape)} {b.layout}"
            for b in kernel.buffers
        ]
        lines += [*_listed_code(kernel, address, sources), ""]
        address += len(kernel.code)
    return "\n".join(lines)


def _listed_code(kernel: Kernel, address: int, sources: Mapping[str, list[str]]) -> Iterator[str]:
    index = KernelIndex(kernel)
    printer, shown = _Printer(index, {}), None
    for pc, end, instruction in printer.instructions():
        why = escape_controls(index.why_inserted(pc))
        text = f"{instruction:32} ; .sync auto: {why}" if why else instruction
        if (location := kernel.locations.get(pc)) and location.outermost != shown:
            shown = location.outermost
            line = "".join(sources.get(shown.file, [])[shown.line - 1 : shown.line])
            origin = f" (from {location.origin})" if location.origin else ""
            yield escape_controls(f"{_place(shown)}{origin}: {line.strip()}")
        words = [f"{word:08x}" for word in printer.words[pc:end]]
        for first in range(0, len(words), 3):
            group = " ".join(words[first : first + 3])
            at = address + 4 * (pc + first)
            yield f"  {at:06x}  {group:26}  {'' if first else text}".rstrip()


def _place(location: Location) -> str:
    return f"{escape_controls(location.file)}:{location.line}"


def _source(kernel: Kernel) -> Iterator[str]:
    registers = _lasting_names(kernel)
    printer = _Printer(KernelIndex(kernel), registers)
    yield f".kernel {kernel.name}"
    yield from printer.declarations()
    yield from (f".reg    {name}=x{number}" for number, name in registers.items())
    yield ""
    body = list(printer.instructions())  # first, since it names the targets that have no label
    marks: dict[int, list[str]] = {}
    for core, pc in kernel.entries.items():
        marks.setdefault(pc, []).append(f".entry {core}")
    for name, pc in (kernel.labels | printer.new_labels).items():
        marks.setdefault(pc, []).append(f"{name}:")
    origin = None
    for pc, _, text in body:
        yield from marks.get(pc, ())
        location = kernel.locations.get(pc)
        if location and location.origin != origin:
            origin = location.origin
            yield _loc(origin or Origin("", 0))
        yield f"{_INDENT}{text:47} ; {_place(location.outermost)}" if location else _INDENT + text
    yield from marks.get(len(printer.words), ())
    yield ".end"


def _loc(origin: Origin) -> str:
    column = f", {origin.column}" if origin.column else ""
    return f".loc    {_quoted(origin.file)}, {origin.line}{column}"


def _declared(kernel: Kernel) -> set[str]:
    groups = (kernel.tensors, kernel.dims, kernel.scalars, kernel.buffers)
    return {each.name for group in groups for each in group}


def _lasting_names(kernel: Kernel) -> dict[int, str]:
    """The register names that hold for the whole kernel, and clash with nothing."""
    names: dict[int, str] = {}
    taken = _declared(kernel) | {"BLOCKS", "CORES", "inf", "nan"}
    for name, register, start, end in kernel.registers:
        if (
            (start, 4 * end) == (0, len(kernel.code))
            and name not in taken
            and register not in names
        ):
            names[register] = name
            taken.add(name)
    return names


def _array(element: ElementType, shape: Sequence[Expression]) -> str:
    return f"{element}[{', '.join(map(format_expression, shape))}]"


def _quoted(text: str) -> str:
    def escaped(character: str) -> str:
        plain = character if character.isprintable() else ascii(character)[1:-1]
        return _ESCAPES.get(character, "\\x0d" if character == "\r" else plain)

    return f'"{"".join(map(escaped, text))}"'


def _integer(number: int) -> str:
    return hex(number % 2**64) if abs(number) >= 1 << 24 else str(number)


class _Printer:
    """Prints the parts of one kernel."""

    def __init__(self, index: KernelIndex, registers: Mapping[int, str]):
        kernel = index.kernel
        self._index, self.words = index, index.words
        self.new_labels: dict[str, int] = {}
        self._kernel, self._registers = kernel, registers
        self._labels = {pc: name for name, pc in reversed(kernel.labels.items())}
        self._names = _declared(kernel)

    def declarations(self) -> Iterator[str]:
        kernel = self._kernel
        for name, size, _ in kernel.dims:
            yield f".dim    {name}" + ("" if size is None else f", {size}")
        for name, element, default, _ in kernel.scalars:
            shown = "" if default is None else f", {self._number(default)}"
            yield f".scalar {name}, {element}{shown}"
        for tensor in kernel.tensors:
            yield from self._tensor(tensor)
        for condition, message, _ in kernel.requirements:
            yield f".require {format_expression(condition)}, {_quoted(message)}"
        if kernel.blocks:
            yield f".blocks {format_expression(kernel.blocks.value)}"
        yield from map(self._buffer, kernel.buffers)

    def _tensor(self, tensor: Tensor) -> Iterator[str]:
        name, role, element, shape, _, data = tensor
        yield f".{role:6} {name}, {_array(element, shape)}{',' if data else ''}"
        parts = (data[at : at + element.size] for at in range(0, len(data), element.size))
        values = ", ".join(self._element(int.from_bytes(part, "little"), element) for part in parts)
        yield from (_INDENT + line for line in textwrap.wrap(values, 88, break_on_hyphens=False))

    @staticmethod
    def _buffer(buffer: Buffer) -> str:
        name, memory, element, shape, layout, offset, _, _ = buffer
        unusual = "" if layout == DEFAULT_LAYOUTS.get(memory, "nd") else f", layout={layout}"
        return f".buffer {name}, {memory!s}, {_array(element, shape)}{unusual}, at={offset}"

    def instructions(self) -> Iterator[tuple[int, int, str]]:
        """The pc, the next pc and the text of each."""
        pc = 0
        while pc < len(self.words):
            text, end = self.instruction(pc)
            yield pc, end, text
            pc = end

    def instruction(self, pc: int) -> tuple[str, int]:
        try:
            encoded, end = self._index.decode_with_end(pc)
            return self._text(encoded, pc), end
        except EncodingError as error:
            return f"trap {_quoted(f'bad instruction: {error}')}", pc + 1

    def _text(self, encoded: Encoded, pc: int) -> str:
        row, suffixes, values = encoded
        if row.name == "ldarg":
            match self._kernel.arguments[values["value"].offset].value:
                case (str(operator), number) if operator in _LOADS:
                    rd = self._register(values["rd"].register)
                    return f"{_LOADS[operator]:7} {rd}, {format_expression(number)}"
        texts = {o.name: self._operand(o, encoded, pc) for o in row.operands if o.name in values}
        leading = takewhile(lambda operand: operand.name in values, row.by_position)
        parts = [texts.pop(operand.name) for operand in leading]
        parts += [f"{name}={text}" for name, text in texts.items()]
        return f"{row.spelled(suffixes):7} {', '.join(parts)}".rstrip()

    def _operand(self, operand: Operand, encoded: Encoded, pc: int) -> str:
        value, kernel = encoded.operands[operand.name], self._kernel
        if operand.keywords:
            return operand.keywords.words[value.offset]
        if operand.kind is Kind.LABEL:
            return self._label(pc + value.offset)
        if operand.kind is Kind.STRING:
            return _quoted(self._string(pc, operand))
        if operand.kind is Kind.ARGUMENT:
            return format_expression(kernel.arguments[value.offset].value)
        if operand.kind in (Kind.RESULT, Kind.REGISTER):
            return self._register(value.register)
        if operand.kind is Kind.ELEMENT and encoded.suffixes and not value.register:
            return self._element(value.offset, operand.element or encoded.suffixes[-1])
        return self._affine(value, may_name_tensor=operand.kind in (Kind.ADDRESS, Kind.VALUE))

    def _string(self, pc: int, operand: Operand) -> str:
        text = self._index.string(pc, operand.name)
        if text is None:
            raise EncodingError("its string is missing")
        return text

    def _register(self, number: int) -> str:
        return self._registers.get(number) or fixed_register_name(number)

    def _label(self, pc: int) -> str:
        if pc not in self._labels:
            name = f"at_{pc}".replace("-", "minus_")
            while name in self._kernel.labels:
                name += "_"
            self._labels[pc], self.new_labels[name] = name, pc
        return self._labels[pc]

    def _affine(self, value: Value, may_name_tensor: bool) -> str:
        terms, offset = [], value.offset
        tensor = tensor_index(offset)
        if value.buffer is not None:
            buffer = self._kernel.buffers[value.buffer]
            terms.append(buffer.name)
            offset -= buffer.address
        elif may_name_tensor and 0 <= tensor < len(self._kernel.tensors):
            terms.append(self._kernel.tensors[tensor].name)
            offset -= tensor_address(tensor)
        if value.register:
            name = self._register(value.register)
            terms.append(name if value.scale == 1 else f"{name} * {value.scale}")
        if offset or not terms:
            terms.append(_integer(offset))
        return " + ".join(terms).replace("+ -", "- ")

    def _element(self, bits: int, element: ElementType) -> str:
        number = from_bits(bits, element)
        return self._number(shortest(number, element))

    def _number(self, number: float) -> str:
        if math.isfinite(number) or str(abs(number)) not in self._names:
            return str(number)
        return f"{0.0 if math.isnan(number) else math.copysign(1, number)}/0"  # the name is taken
