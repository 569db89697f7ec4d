"""Instructions as 32-bit words, and back.

The first word holds, from bit 0: the opcode (8 bits); the index of the type suffixes (5 bits, if
the row has a choice); a field for each required register (5 bits) and keyword (3 bits, or
4 for more than 8 words); and, on pipe `s` only, a *short* field for each other required operand.
From bit 31 down, one bit tells whether each optional operand is given. Other bits are zero.

A short field is a 2-bit mode and a payload: a register, a signed constant, or nothing if the
operand is in long form. The last short field takes all the bits that remain.

Every other operand follows in *long* form, in table order. Its first word holds the register
(5 bits), then how many words of scale and of offset follow (2 bits each; no scale means 1). The
top 23 bits are the offset if it has no words, and else the index of the buffer named, plus one.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from .elements import to_signed
from .instruction import Instruction, Kind, Suffixes
from .machine import Pipe
from .table import BY_OPCODE

OPCODE_BITS, VARIANT_BITS = 8, 5
SHORT_REGISTER, SHORT_CONSTANT, SHORT_FOLLOWS = range(3)
_DIRECT_BITS = {Kind.RESULT: 5, Kind.REGISTER: 5, Kind.KEYWORD: 3}
_SHORT_BITS, _INLINE_BITS = 7, 23
_INLINE_LIMIT = 1 << _INLINE_BITS - 1
_REGISTER_KINDS = (Kind.RESULT, Kind.REGISTER)


class EncodingError(ValueError):
    """The words are not an instruction."""


class Value(NamedTuple):
    """An operand as encoded: `register * scale + offset`. Register 0 makes it a constant."""

    offset: int = 0
    register: int = 0
    scale: int = 1
    buffer: int | None = None  # an index into the kernel's buffers; the offset includes its address


class Encoded(NamedTuple):
    row: Instruction
    suffixes: Suffixes
    operands: dict[str, Value]  # only those that are given


class Field(NamedTuple):
    """Where the first word keeps an operand."""

    form: str  # "direct", "short", "long" (no bits) or "optional" (one bit)
    shift: int
    width: int


@cache
def header_fields(opcode: int) -> tuple[Field, ...]:
    return lay_out_header(BY_OPCODE[opcode])


def _variant_bits(row: Instruction) -> int:
    return VARIANT_BITS if len(row.variants) > 1 else 0


def lay_out_header(row: Instruction) -> tuple[Field, ...]:
    """One field for each of the row's operands."""
    low, high = OPCODE_BITS + _variant_bits(row), 32
    fields = dict.fromkeys((o.name for o in row.operands), Field("long", 0, 0))
    for operand in row.operands:
        if operand.optional:
            high -= 1
            fields[operand.name] = Field("optional", high, 1)
        elif operand.kind in _DIRECT_BITS:
            choices = len(operand.keywords.words) if operand.keywords else 1
            width = max(_DIRECT_BITS[operand.kind], (choices - 1).bit_length())
            fields[operand.name] = Field("direct", low, width)
            low += width
    short = [name for name, field in fields.items() if field.form == "long" and row.pipe == Pipe.S]
    for name in short:
        width = max(high - low, _SHORT_BITS) if name == short[-1] else _SHORT_BITS
        fields[name] = Field("short", low, width)
        low += width
    if low > high or len(row.variants) > 1 << VARIANT_BITS:
        raise EncodingError(f"the operands of {row.name} do not fit its first word")
    return tuple(fields.values())


@lru_cache(maxsize=1024)
def _given_fields(opcode: int, names: tuple[str, ...]) -> list[tuple[str, Kind, Field]]:
    """In table order."""
    pairs = zip(BY_OPCODE[opcode].operands, header_fields(opcode), strict=True)
    return [
        (operand.name, operand.kind, field) for operand, field in pairs if operand.name in names
    ]


def encode(instruction: Encoded, far: bool = False) -> list[int]:
    """The shortest encoding. `far` gives a label two words whatever its distance."""
    row, suffixes, operands = instruction
    header = row.opcode | row.variants.index(suffixes) << OPCODE_BITS
    rest: list[int] = []
    for name, kind, (form, shift, width) in _given_fields(row.opcode, tuple(operands)):
        value = operands[name]
        if form == "direct":
            header |= (value.register if kind in _REGISTER_KINDS else value.offset) << shift
        elif form == "short":
            bits = SHORT_FOLLOWS if far and kind is Kind.LABEL else _short(value, width - 2)
            header |= bits << shift
            if bits == SHORT_FOLLOWS:
                rest += _long(value)
        else:
            header |= width << shift  # the bit of an optional operand
            rest += _long(value)
    return [header, *rest]


def decode(words: Sequence[int], start: int) -> tuple[Encoded, int]:
    """The instruction at `words[start]`, and the index of the word after it."""
    header = words[start]
    row = BY_OPCODE.get(header & 0xFF)
    if row is None:
        raise EncodingError(f"{header & 0xFF:#04x} is not an opcode")
    variant_bits = _variant_bits(row)
    variant = _bits(header, OPCODE_BITS, variant_bits)
    fields = header_fields(row.opcode)
    used = (1 << OPCODE_BITS + variant_bits) - 1 | sum(
        (1 << f.width) - 1 << f.shift for f in fields
    )
    if variant >= len(row.variants) or header & ~used:
        raise EncodingError(f"{header:#010x} is not a form of {row.name}")
    operands, end = {}, start + 1
    for operand, field in zip(row.operands, fields, strict=True):
        bits = _bits(header, field.shift, field.width)
        if field.form == "optional" and not bits:
            continue
        if field.form == "direct":
            value = Value(register=bits) if operand.kind in _REGISTER_KINDS else Value(bits)
        elif field.form != "short" or bits == SHORT_FOLLOWS:
            value, end = _decode_long(words, end)
        elif bits & 3 == SHORT_CONSTANT:
            value = Value(to_signed(bits >> 2, field.width - 2))
        elif bits & 3 == SHORT_REGISTER and bits >> 2 < 32:
            value = Value(register=bits >> 2)
        else:
            raise EncodingError(f"{row.name} has a malformed {operand.name}")
        choices = len(operand.keywords.words) if operand.keywords else None
        if not _fits_kind(value, operand.kind) or (choices and not 0 <= value.offset < choices):
            raise EncodingError(f"{row.name} has a malformed {operand.name}")
        operands[operand.name] = value
    return Encoded(row, row.variants[variant], operands), end


def _bits(word: int, shift: int, width: int) -> int:
    return word >> shift & (1 << width) - 1


def _short(value: Value, payload_bits: int) -> int:
    offset, register, scale, buffer = value
    if buffer is None and scale == 1:
        if register:
            return SHORT_FOLLOWS if offset else SHORT_REGISTER | register << 2
        half = 1 << payload_bits - 1
        if -half <= offset < half:
            return SHORT_CONSTANT | offset % (2 * half) << 2
    return SHORT_FOLLOWS


def _split(number: int) -> tuple[int, ...]:
    low = number & 0xFFFFFFFF
    return (low,) if -(1 << 31) <= number < 1 << 31 else (low, number >> 32 & 0xFFFFFFFF)


def _long(value: Value) -> tuple[int, ...]:
    offset, register, scale, buffer = value
    scales = () if scale == 1 else _split(scale)
    first = register | len(scales) << 5
    if buffer is None and -_INLINE_LIMIT <= offset < _INLINE_LIMIT:
        return (first | offset << 9 & 0xFFFFFFFF, *scales)
    offsets, top = _split(offset), 0 if buffer is None else buffer + 1
    return (first | len(offsets) << 7 | top << 9, *scales, *offsets)


def _decode_long(words: Sequence[int], start: int) -> tuple[Value, int]:
    if start >= len(words):
        raise EncodingError("the code ends inside an instruction")
    first = words[start]
    scale_words, offset_words, top = _bits(first, 5, 2), _bits(first, 7, 2), first >> 9
    middle = start + 1 + scale_words
    end = middle + offset_words
    if 3 in (scale_words, offset_words) or end > len(words):
        raise EncodingError("an operand is malformed, or the code ends inside it")

    def joined(parts: Sequence[int]) -> int:
        return to_signed(sum(part << 32 * i for i, part in enumerate(parts)), 32 * len(parts))

    scale = joined(words[start + 1 : middle]) if scale_words else 1
    offset = joined(words[middle:end]) if offset_words else to_signed(top, _INLINE_BITS)
    return Value(offset, first & 31, scale, top - 1 if offset_words and top else None), end


def _fits_kind(value: Value, kind: Kind) -> bool:
    if kind is Kind.ADDRESS:
        return True
    if kind is Kind.INTEGER:
        return value.buffer is None
    if value.buffer is not None or value.scale != 1:
        return False
    if kind in _REGISTER_KINDS:
        return not value.offset
    return not (value.register and (value.offset or kind not in (Kind.VALUE, Kind.ELEMENT)))
