"""One model of a kernel's code: its instructions, their lines, and the names of its registers."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property

from ..diag.location import Location
from ..isa.binary import Kernel, RegisterName
from ..isa.elements import S64, ElementType
from ..isa.encoding import Encoded, EncodingError, decode
from ..isa.expression import CONVERTED_TO
from ..isa.instruction import Kind, Operand
from ..isa.machine import REGISTERS
from ..isa.table import form_fields
from .flow import Flow

_ROLES = {1: "ra", 2: "sp"}
FIXED_REGISTERS = {f"x{number}": number for number in range(REGISTERS)}
FIXED_REGISTERS |= {name: number for number, name in _ROLES.items()}


def fixed_register_name(register: int) -> str:
    """The name that a register has without any `.reg`."""
    return _ROLES.get(register, f"x{register}")


class KernelIndex:
    """Reports, the debugger, the profiler and the disassembler all ask this, so that they agree.

    It needs no launch and no machine, and works out each table when it is first asked for.
    """

    def __init__(self, kernel: Kernel, sources: Mapping[str, str] | None = None) -> None:
        self.kernel = kernel
        self.sources = sources or {}
        self.words = array("I", kernel.code)

    # ---- Instructions

    def decode_with_end(self, pc: int) -> tuple[Encoded, int]:
        """The instruction at `pc`, and the pc after it. Raises EncodingError."""
        if not 0 <= pc < len(self.words):
            raise EncodingError("the code ends before it")
        encoded, end = decode(self.words, pc)
        for name, value in encoded.operands.items():
            if value.buffer is not None and value.buffer >= len(self.kernel.buffers):
                raise EncodingError(f"there is no buffer {value.buffer}")
            is_argument = encoded.row.operand(name).kind is Kind.ARGUMENT
            if is_argument and not 0 <= value.offset < len(self.kernel.arguments):
                raise EncodingError(f"there is no argument {value.offset}")
        return encoded, end

    def instruction(self, pc: int) -> Encoded:
        """For a pc at which an instruction is known to start."""
        return decode(self.words, pc)[0]

    def decode(self, pc: int) -> Encoded | None:
        try:
            return self.decode_with_end(pc)[0]
        except EncodingError:
            return None

    @cached_property
    def instructions(self) -> dict[int, Encoded]:
        """By pc, as the core reads them: it steps over a word that starts no instruction."""
        decoded, pc = {}, 0
        while pc < len(self.words):
            try:
                decoded[pc], pc = self.decode_with_end(pc)
            except EncodingError:
                pc += 1
        return decoded

    @cached_property
    def flow(self) -> Flow:
        """The control-flow graph, with the kernel's loops and flags."""
        return Flow(self.instructions, self.kernel.entries.values())

    def in_loop(self, pc: int) -> bool:
        return any(loop.holds(pc) for loop in self.flow.loops)

    def mnemonic(self, pc: int) -> str:
        """With its type suffixes, as in `vadd.f16`."""
        encoded = self.decode(pc)
        return encoded.row.spelled(encoded.suffixes) if encoded else "?"

    def operand(self, pc: int, position: int) -> Operand:
        """The operand that the core numbers `position`."""
        row = self.instruction(pc).row
        if not row.form:
            return row.operands[position]
        return next(o for o in row.operands if o.field == form_fields(row.form)[position])

    def named_buffer(self, pc: int, position: int) -> int | None:
        """The index of the buffer that an address operand names, if it names one."""
        value = self.instruction(pc).operands.get(self.operand(pc, position).name)
        return value.buffer if value else None

    def is_atomic(self, pc: int) -> bool:
        atomic = self.instruction(pc).operands.get("atomic")
        return bool(atomic and atomic.offset)

    def string(self, pc: int, operand: str) -> str | None:
        """The text of a string operand, if it is given and the binary holds it."""
        encoded = self.decode(pc)
        value = encoded.operands.get(operand) if encoded else None
        strings = self.kernel.strings
        return strings[value.offset] if value and 0 <= value.offset < len(strings) else None

    @cached_property
    def argument_types(self) -> list[ElementType]:
        """What `ldarg` gives for each argument. An address or a dim is an s64."""
        scalars = {scalar.name: scalar.element for scalar in self.kernel.scalars}
        return [
            CONVERTED_TO.get(str(tree[0]), S64)
            if isinstance(tree, tuple)
            else scalars.get(str(tree), S64)
            for tree, _ in self.kernel.arguments
        ]

    # ---- Lines

    @cached_property
    def pcs(self) -> list[int]:
        """Of each instruction that has a line, in order."""
        return sorted(self.kernel.locations)

    @cached_property
    def files(self) -> dict[str, list[str]]:
        """The lines of each source file."""
        return {name: text.removesuffix("\n").split("\n") for name, text in self.sources.items()}

    @cached_property
    def line_numbers(self) -> "array[int]":
        """For each pc, a number that the instructions from one place in the source share."""
        numbers, seen = array("I", bytes(4 * len(self.words))), dict[Location, int]()
        for pc, location in self.kernel.locations.items():
            numbers[pc] = seen.setdefault(location, len(seen))
        return numbers

    def location(self, pc: int) -> Location:
        return self.kernel.location_at(pc)

    def text(self, file: str, line: int) -> str:
        lines = self.files.get(file, [])
        return lines[line - 1].rstrip().expandtabs() if 0 < line <= len(lines) else ""

    def line_name(self, pc: int) -> str:
        """The kernel's own line, as in "line 12"."""
        return self._name_line(self.location(pc).outermost)

    def why_inserted(self, pc: int) -> str:
        """For an instruction that `.sync auto` added, as in "orders line 14 after line 12"."""
        if not (inserted := self.kernel.inserted.get(pc)):
            return ""
        # Within one macro call, the first two lines that differ say the most.
        pairs = list(zip(inserted.earlier.chain, inserted.later.chain, strict=False))
        earlier, later = next(((a, b) for a, b in pairs if a != b), pairs[-1])
        if earlier == later:
            return f"orders the passes of {self._name_line(later)}"
        return f"orders {self._name_line(later)} after {self._name_line(earlier)}"

    def _name_line(self, place: Location) -> str:
        is_own_file = place.file == self.kernel.location.file
        return f"line {place.line}" if is_own_file else f"{place.file}:{place.line}"

    def expansion(self, pc: int, call: Location) -> range:
        """The code around `pc` that one macro call, or one pass over any other line, made."""
        is_one_line = self.location(pc) == call

        def starts_again(index: int) -> bool:
            return is_one_line and self.pcs[index] not in self.kernel.continuations

        def is_inside(index: int) -> bool:
            return 0 <= index < len(self.pcs) and call in self.location(self.pcs[index]).chain

        first = last = min(bisect_left(self.pcs, pc), len(self.pcs) - 1)
        while is_inside(first - 1) and not starts_again(first):
            first -= 1
        while is_inside(last + 1) and not starts_again(last + 1):
            last += 1
        return range(self.pcs[first], self.pcs[last] + 1)

    def statement(self, pc: int) -> Location:
        """The line that a stop at `pc` is on: at a macro's first instruction, its call."""
        location = self.location(pc)
        if pc not in self.kernel.locations:
            return location
        index = bisect_left(self.pcs, pc)
        calls_begun = self.location(self.pcs[index - 1]).chain[:-1] if index else []
        return next((call for call in location.chain[:-1] if call not in calls_begun), location)

    # ---- Registers

    def registers_at(self, pc: int) -> dict[str, RegisterName]:
        """The declared names in force, the most local last."""
        pc = min(pc, len(self.words) - 1)
        names = [name for name in self.kernel.registers if name.start <= pc < name.end]
        return {name.name: name for name in sorted(names, key=lambda n: n.start - n.end)}

    def register_names(self, pc: int) -> list[str]:
        """What to call each register at `pc`. Of several names, the most local one wins."""
        names = [fixed_register_name(number) for number in range(REGISTERS)]
        for name in self.registers_at(pc).values():
            names[name.register] = name.name
        return names

    def registers_read(self, pc: int) -> list[int]:
        if not (encoded := self.decode(pc)):
            return []
        row, _, values = encoded
        read = (v.register for n, v in values.items() if row.operand(n).kind is not Kind.RESULT)
        return [number for number in dict.fromkeys(read) if number]
