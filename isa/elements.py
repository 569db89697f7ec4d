"""Element types, and the conversion of numbers to and from their bits."""

import math
import struct
from typing import Literal, NamedTuple

from .integers import ceil_div


class ElementType(NamedTuple):
    name: str
    size: int  # in bytes; 1 for a type that shares a byte
    kind: Literal["float", "signed", "unsigned"]
    per_byte: int = 1  # of a type smaller than a byte, whose even elements take the low bits

    def __str__(self) -> str:
        return self.name

    @property
    def bits(self) -> int:
        return 8 * self.size // self.per_byte

    def bytes_of(self, count: int) -> int:
        return ceil_div(count * self.bits, 8)

    @property
    def per_datablock(self) -> int:
        """Elements in a 32-byte datablock; the vendor calls this C0."""
        return 256 // self.bits


F16 = ElementType("f16", 2, "float")
BF16 = ElementType("bf16", 2, "float")
F32 = ElementType("f32", 4, "float")
S8 = ElementType("s8", 1, "signed")
U8 = ElementType("u8", 1, "unsigned")
S16 = ElementType("s16", 2, "signed")
U16 = ElementType("u16", 2, "unsigned")
S32 = ElementType("s32", 4, "signed")
U32 = ElementType("u32", 4, "unsigned")
S64 = ElementType("s64", 8, "signed")
U64 = ElementType("u64", 8, "unsigned")
S4 = ElementType("s4", 1, "signed", per_byte=2)

# The types whose elements have addresses of their own, so that the scalar unit can load them.
TYPES = {t.name: t for t in (F16, BF16, F32, S8, U8, S16, U16, S32, U32, S64, U64)}
ALL_TYPES = TYPES | {S4.name: S4}

# Stored significand bits and the largest exponent.
_FLOAT_FORMATS = {F16: (10, 15), BF16: (7, 127), F32: (23, 127)}


def to_signed(value: int, bits: int = 64) -> int:
    """The two's complement reading of the low `bits` bits."""
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def to_bits(value: float, element: ElementType, *, may_overflow: bool = False) -> int:
    """The register image of `value` as an `element`; signed types are sign-extended.

    An integer may be written signed or unsigned. Raises ValueError if the value does not fit,
    unless it is a float that `may_overflow` to inf.
    """
    if element.kind == "float":
        return _float_to_bits(value, element, may_overflow)
    bits = element.bits
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"{value} is not an integer, as {element} needs")
    low, high = -(1 << (bits - 1)), (1 << bits) - 1
    if not low <= value <= high:
        raise ValueError(f"{value} does not fit {element}: it must be in {low}..{high}")
    signed = element.kind == "signed" or bits == 64
    return to_signed(int(value), bits) if signed else int(value) & high


def from_bits(bits: int, element: ElementType) -> float:
    """The number that the low bits of a register hold as an `element`."""
    bits &= (1 << element.bits) - 1
    if element.kind != "float":
        return to_signed(bits, element.bits) if element.kind == "signed" else bits
    if element == F16:
        return float(struct.unpack("<e", struct.pack("<H", bits))[0])
    return float(struct.unpack("<f", struct.pack("<I", bits << 16 if element == BF16 else bits))[0])


def _float_to_bits(value: float, element: ElementType, may_overflow: bool = True) -> int:
    stored, top = _FLOAT_FORMATS[element]
    infinity = (2 * top + 1) << stored
    if math.isnan(value):
        return infinity | 1 << (stored - 1)
    sign = (math.copysign(1, value) < 0) << (8 * element.size - 1)
    if math.isinf(value):
        return sign | infinity
    exponent = max(math.frexp(value)[1] - 1, 1 - top) if value else 1 - top
    # round() is to nearest even, and a carry out of the significand raises the exponent.
    magnitude = ((exponent + top - 1) << stored) + round(math.ldexp(abs(value), stored - exponent))
    if magnitude >= infinity and not may_overflow:
        largest = from_bits(infinity - 1, element)
        raise ValueError(f"{value} does not fit {element}: its largest value is {largest:g}")
    return sign | min(magnitude, infinity)


def shortest(value: float, element: ElementType) -> float:
    """The number with the fewest digits that is the same `element` as `value`: 0.1, not 0.09998."""
    if element.kind != "float" or not math.isfinite(value) or float(value).is_integer():
        return value
    return fewest_digits(value, element)


def fewest_digits(value: float, element: ElementType) -> float:
    """The same for a finite float, even a whole one."""
    bits = _float_to_bits(value, element)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(number for number in candidates if _float_to_bits(number, element) == bits)
