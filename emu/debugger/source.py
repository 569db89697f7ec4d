"""Between a kernel's code and its source: lines, labels, macro expansions and register names."""

import struct
from bisect import bisect_left
from functools import cached_property
from pathlib import PurePath

from ..diag.location import Location
from ..isa.binary import Binary, Kernel, RegisterName
from ..isa.encoding import Encoded, EncodingError, decode
from ..isa.instruction import Kind
from ..isa.machine import REGISTERS
from .errors import DebuggerError, unknown

FIXED_REGISTERS = {f"x{number}": number for number in range(REGISTERS)} | {"ra": 1, "sp": 2}


def callers_of(location: Location) -> list[Location]:
    """The location, then each macro call that led to it, ending on the kernel's own line."""
    chain = [location]
    while caller := chain[-1].caller:
        chain.append(caller)
    return chain


class SourceMap:
    def __init__(self, binary: Binary, kernel: Kernel) -> None:
        self.kernel = kernel
        self.pcs = sorted(kernel.locations)
        self.words = struct.unpack_from(f"<{len(kernel.code) // 4}I", kernel.code)
        self.files = {
            name: text.removesuffix("\n").split("\n") for name, text in binary.sources.items()
        }

    def location(self, pc: int) -> Location:
        return self.kernel.location_at(pc)

    def text(self, file: str, line: int) -> str:
        lines = self.files.get(file, [])
        return lines[line - 1].rstrip().expandtabs() if 0 < line <= len(lines) else ""

    def line_name(self, pc: int) -> str:
        """The kernel's own line, as in "line 12"."""
        file, line, *_ = self.location(pc).outermost
        return f"line {line}" if file == self.kernel.location.file else f"{file}:{line}"

    def mnemonic(self, pc: int) -> str:
        encoded = self.decode(pc)
        return encoded.row.spelled(encoded.suffixes) if encoded else "?"

    def decode(self, pc: int) -> Encoded | None:
        try:
            return decode(self.words, pc)[0] if pc < len(self.words) else None
        except EncodingError:
            return None

    @cached_property
    def instructions(self) -> dict[int, Encoded]:
        return {pc: encoded for pc in self.pcs if (encoded := self.decode(pc))}

    def pcs_of(self, mnemonic: str) -> list[int]:
        return [pc for pc, encoded in self.instructions.items() if encoded.row.name == mnemonic]

    # ---- Macros

    def expansion(self, pc: int, call: Location) -> range:
        """The code around `pc` that one macro call made."""
        first = last = min(bisect_left(self.pcs, pc), len(self.pcs) - 1)

        def is_inside(index: int) -> bool:
            return 0 <= index < len(self.pcs) and call in callers_of(self.location(self.pcs[index]))

        while is_inside(first - 1):
            first -= 1
        while is_inside(last + 1):
            last += 1
        return range(self.pcs[first], self.pcs[last] + 1)

    def statement(self, pc: int) -> Location:
        """The line that a stop at `pc` is on: at a macro's first instruction, its call."""
        if pc not in self.kernel.locations:
            return self.location(pc)
        index = bisect_left(self.pcs, pc)
        begun = callers_of(self.location(self.pcs[index - 1]))[1:] if index else []
        own, *calls = callers_of(self.location(pc))
        return [own, *(call for call in calls if call not in begun)][-1]

    # ---- Places that a user names

    def find_file(self, name: str) -> str:
        parts = PurePath(name).parts
        matches = [file for file in self.files if PurePath(file).parts[-len(parts) :] == parts]
        if name in self.files or len(matches) == 1:
            return name if name in self.files else matches[0]
        if matches:
            raise DebuggerError(f"'{name}' could be {' or '.join(matches)}")
        names = [PurePath(file).name for file in self.files]
        raise unknown("source file", name, names, f"the kernel comes from {', '.join(names)}")

    def find_line(self, place: str, file: str) -> tuple[str, int]:
        """The line of a LINE, FILE:LINE or LABEL. `file` is that of a bare LINE."""
        if place in self.kernel.labels:
            location = self.statement(self.kernel.labels[place])
            return location.file, location.line
        name, _, number = place.rpartition(":")
        if not (number.isascii() and number.isdigit() and len(number) < 10):
            raise unknown("label", place, self.kernel.labels, "give LINE, FILE:LINE or LABEL")
        file = self.find_file(name) if name else file
        count = len(self.files.get(file, []))
        if count and not 0 < int(number) <= count:
            raise DebuggerError(f"{file} has lines 1..{count}, and no line {int(number)}")
        return file, int(number)

    def find_code(self, place: str) -> tuple[Location, list[int]]:
        """The first line with code at or after a place, and each pc at which that line starts."""
        if place in self.kernel.labels:
            return self.statement(self.kernel.labels[place]), [self.kernel.labels[place]]
        file, line = self.find_line(place, self.kernel.location.file)
        starts: dict[int, list[int]] = {}
        for pc in self.pcs:
            chain = callers_of(self.location(pc))
            for begins in chain[: chain.index(self.statement(pc)) + 1]:
                if begins.file == file and begins.line >= line:
                    starts.setdefault(begins.line, []).append(pc)
        if not starts:
            raise DebuggerError(
                f"kernel {self.kernel.name} has no instruction at or after {file}:{line}"
            )
        return Location(file, min(starts)), starts[min(starts)]

    # ---- Registers

    def registers_at(self, pc: int) -> dict[str, RegisterName]:
        """The `.reg` names in force, the most local last."""
        pc = min(pc, len(self.words) - 1)
        names = [name for name in self.kernel.registers if name.start <= pc < name.end]
        return {name.name: name for name in sorted(names, key=lambda n: n.start - n.end)}

    def registers_read(self, pc: int) -> list[int]:
        if not (encoded := self.decode(pc)):
            return []
        row, _, values = encoded
        read = (v.register for n, v in values.items() if row.operand(n).kind is not Kind.RESULT)
        return [number for number in dict.fromkeys(read) if number]

    def register_names(self, pc: int) -> list[str]:
        """What to call each register at `pc`."""
        names = [f"x{number}" for number in range(REGISTERS)]
        names[1:3] = "ra", "sp"
        for name in self.registers_at(pc).values():
            names[name.register] = name.name
        return names
