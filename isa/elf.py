"""A Binary as an ELF64 file.

The symbols and the DWARF sections are for other tools. `read_elf` needs only `.text` and the
`.npu.*` sections of `sections.py`, so a stripped file still runs.
"""

import struct
from itertools import accumulate
from typing import NamedTuple

from .binary import ELF_MAGIC, Binary
from .dwarf import Placed, c_string, debug_sections
from .format_version import FORMAT_VERSION
from .sections import BinaryFormatError, pack_sections, unpack_sections

__all__ = ["FORMAT_VERSION", "BinaryFormatError", "is_elf", "read_elf", "write_elf"]

_IDENTITY = ELF_MAGIC + bytes((2, 1, 1))  # 64 bits, little-endian, ELF version 1
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_EXECUTABLE, _NO_MACHINE, _LOAD, _READ_EXECUTE = 2, 0, 1, 5
_PROGBITS, _SYMTAB, _STRTAB = 1, 2, 3
_ALLOC_EXECUTE, _GLOBAL_FUNCTION, _LOCAL = 6, 0x12, 0
_TEXT_INDEX, _STRTAB_INDEX = 1, 3
_LONGEST_SECTION_NAME = 32


class _Section(NamedTuple):
    name: str
    data: bytes
    type: int = _PROGBITS
    flags: int = 0
    link: int = 0
    info: int = 0
    alignment: int = 1
    entry_size: int = 0


class _Strings:
    """An ELF string table."""

    def __init__(self) -> None:
        self.data = bytearray(1)

    def add(self, text: str) -> int:
        offset = len(self.data)
        self.data += c_string(text)
        return offset


def is_elf(data: bytes) -> bool:
    return data.startswith(ELF_MAGIC)


def write_elf(binary: Binary) -> bytes:
    """The same binary always gives the same bytes."""
    addresses = accumulate((len(kernel.code) for kernel in binary.kernels), initial=0)
    placed = list(zip(addresses, binary.kernels, strict=False))
    text = b"".join(kernel.code for kernel in binary.kernels)
    others = debug_sections(placed) | pack_sections(binary)
    return _lay_out([
        _Section(".text", text, flags=_ALLOC_EXECUTE, alignment=4),
        *_symbols(placed),
        *(_Section(name, data) for name, data in others.items()),
    ])  # fmt: skip


def _symbols(kernels: Placed) -> tuple[_Section, _Section]:
    names = _Strings()
    labels = [
        _SYMBOL.pack(names.add(name), _LOCAL, 0, _TEXT_INDEX, address + 4 * pc, 0)
        for address, kernel in kernels
        for name, pc in kernel.labels.items()
    ]
    functions = [
        _SYMBOL.pack(names.add(k.name), _GLOBAL_FUNCTION, 0, _TEXT_INDEX, address, len(k.code))
        for address, k in kernels
    ]
    table = b"".join([bytes(_SYMBOL.size), *labels, *functions])
    return (
        _Section(".symtab", table, _SYMTAB, 0, _STRTAB_INDEX, 1 + len(labels), 8, _SYMBOL.size),
        _Section(".strtab", bytes(names.data), _STRTAB),
    )


def _lay_out(sections: list[_Section]) -> bytes:
    names = _Strings()
    name_offsets = [names.add(name) for name in (*(s.name for s in sections), ".shstrtab")]
    sections = [*sections, _Section(".shstrtab", bytes(names.data), _STRTAB)]
    start = _HEADER.size + _SEGMENT.size
    body, headers = bytearray(), [bytes(_SECTION.size)]
    for name, section in zip(name_offsets, sections, strict=True):
        place = (0, start + len(body), len(section.data))
        headers.append(_SECTION.pack(name, section.type, section.flags, *place, *section[4:]))
        body += section.data + bytes(-len(section.data) % 8)
    size = len(sections[0].data)
    segment = _SEGMENT.pack(_LOAD, _READ_EXECUTE, start, 0, 0, size, size, 4)
    header = _HEADER.pack(
        _IDENTITY, _EXECUTABLE, _NO_MACHINE, 1, 0, _HEADER.size, start + len(body), 0,
        _HEADER.size, _SEGMENT.size, 1, _SECTION.size, len(headers), len(headers) - 1,
    )  # fmt: skip
    return b"".join((header, segment, body, *headers))


def read_elf(data: bytes) -> Binary:
    """Raises BinaryFormatError. The code is not looked at: the core checks what it runs."""
    if not is_elf(data):
        raise BinaryFormatError("it is not an ELF file")
    identity, _, machine, *_, table, _, _, _, _, entry_size, count, names_index = _HEADER.unpack(
        _part(data, 0, _HEADER.size)
    )
    if not identity.startswith(_IDENTITY) or machine != _NO_MACHINE:
        raise BinaryFormatError("it is an ELF file for another machine, not an npu-emu binary")
    if entry_size != _SECTION.size or names_index >= count:
        raise BinaryFormatError("its table of sections is damaged")
    headers = list(_SECTION.iter_unpack(_part(data, table, count * entry_size)))
    names = _part(data, *headers[names_index][4:6])
    sections = {}
    for name_offset, _, _, _, offset, size, *_ in headers:
        field = bytes(names[name_offset : name_offset + _LONGEST_SECTION_NAME])
        name = field.partition(b"\0")[0].decode("latin-1")
        if name == ".text" or name.startswith(".npu."):
            sections[name] = _part(data, offset, size)
    return unpack_sections(sections)


def _part(data: bytes, offset: int, size: int) -> memoryview:
    if offset + size > len(data):
        raise BinaryFormatError(f"it is cut short or damaged: it has only {len(data):,} bytes")
    return memoryview(data)[offset : offset + size]
