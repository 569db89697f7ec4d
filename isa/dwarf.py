"""Just enough DWARF 4 for `addr2line` and `readelf`: a line table, and a function per kernel."""

import struct
from collections.abc import Iterator, Sequence

from ..diag.location import Location, Origin
from .binary import Kernel

_VERSION = 4
_COMPILE_UNIT, _SUBPROGRAM = 0x11, 0x2E
_NAME, _STMT_LIST, _LOW_PC, _HIGH_PC, _LANGUAGE, _PRODUCER = 0x03, 0x10, 0x11, 0x12, 0x13, 0x25
_ADDR, _DATA2, _DATA8, _STRING, _SEC_OFFSET = 0x01, 0x05, 0x07, 0x08, 0x17
_ASSEMBLY_LANGUAGE = 0x8001
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _SET_COLUMN = range(1, 6)
_END_SEQUENCE, _SET_ADDRESS = b"\0\1\1", b"\0\x09\2"
_OPERAND_COUNTS = bytes((0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1))  # of the standard opcodes

_CODE_RANGE = (_NAME, _STRING, _LOW_PC, _ADDR, _HIGH_PC, _DATA8)
_ABBREVIATIONS = bytes((
    1, _COMPILE_UNIT, True, *_CODE_RANGE,
    _PRODUCER, _STRING, _LANGUAGE, _DATA2, _STMT_LIST, _SEC_OFFSET, 0, 0,
    2, _SUBPROGRAM, False, *_CODE_RANGE, 0, 0,
    0,
))  # fmt: skip

Placed = Sequence[tuple[int, Kernel]]  # each kernel after its address


def c_string(text: str) -> bytes:
    return text.replace("\0", "").encode("utf-8", "backslashreplace") + b"\0"


def debug_sections(kernels: Placed) -> dict[str, bytes]:
    return {
        ".debug_abbrev": _ABBREVIATIONS,
        ".debug_info": _info(kernels),
        ".debug_line": _lines(kernels),
    }


def _sized(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def _leb128(number: int, signed: bool = False) -> bytes:
    low, high = (-64, 64) if signed else (0, 128)
    encoded = bytearray()
    while not low <= number < high:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes((*encoded, number & 0x7F))


def _info(kernels: Placed) -> bytes:
    def entry(abbreviation: int, name: str, address: int, size: int) -> bytes:
        return bytes((abbreviation,)) + c_string(name) + struct.pack("<QQ", address, size)

    file = kernels[0][1].location.file if kernels else ""
    unit = entry(1, file, 0, sum(len(kernel.code) for _, kernel in kernels))
    unit += c_string("npu-emu") + struct.pack("<HI", _ASSEMBLY_LANGUAGE, 0)
    functions = (entry(2, kernel.name, address, len(kernel.code)) for address, kernel in kernels)
    return _sized(struct.pack("<HIB", _VERSION, 0, 8) + unit + b"".join(functions) + b"\0")


def _rows(kernel: Kernel) -> Iterator[tuple[int, Location | Origin]]:
    for pc, location in sorted(kernel.locations.items()):
        yield pc, location.outermost
        if location.origin:
            yield pc, location.origin


def _lines(kernels: Placed) -> bytes:
    """An instruction from a macro gets the line of the outermost call, as a finding does.

    One with an origin gets a second row for that. Tools such as `addr2line` take the last row.
    """
    files: dict[str, int] = {}
    program = bytearray()
    for address, kernel in kernels:
        if not kernel.locations:
            continue
        program += _SET_ADDRESS + struct.pack("<Q", address)
        at, file, line, column = 0, 1, 1, 0
        for pc, place in _rows(kernel):
            if (number := files.setdefault(place.file, len(files) + 1)) != file:
                program += bytes((_SET_FILE,)) + _leb128(number)
            if place.column != column:
                program += bytes((_SET_COLUMN,)) + _leb128(place.column)
            program += bytes((_ADVANCE_LINE, *_leb128(place.line - line, signed=True)))
            program += bytes((_ADVANCE_PC, *_leb128(pc - at), _COPY))
            at, file, line, column = pc, number, place.line, place.column
        rest = max(0, len(kernel.code) // 4 - at)
        program += bytes((_ADVANCE_PC,)) + _leb128(rest) + _END_SEQUENCE
    # Addresses advance in words. Special opcodes are not used, but their range must be valid.
    header = struct.pack("<BBBbBB", 4, 1, True, -5, 14, len(_OPERAND_COUNTS) + 1) + _OPERAND_COUNTS
    header += b"\0" + b"".join(c_string(name or "?") + b"\0\0\0" for name in files) + b"\0"
    return _sized(struct.pack("<H", _VERSION) + _sized(header) + program)
