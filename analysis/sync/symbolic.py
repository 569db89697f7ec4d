"""Integers that are known only as polynomials of unknowns, with their bounds.

Equal computations give equal objects, so two addresses can be subtracted and compared.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import count
from typing import TypeAlias

from ...isa.elements import to_signed

Bounds = tuple[float, float]

UNBOUNDED: Bounds = (-math.inf, math.inf)
NATURAL: Bounds = (0, math.inf)

_MOST_TERMS, _MOST_DEPTH, _PROOF_DEPTH = 12, 12, 4
_LARGEST_FACTOR = 1 << 44  # beyond it a product is likely meant to wrap, as in a hash
_serials = count()


class Op(Enum):
    UNKNOWN = auto()
    BUFFER = auto()  # is zero, and marks an address as taken from a buffer
    MERGED = auto()  # depends on the edge by which a node was reached: a phi function
    PASSES = auto()  # how many passes a loop has finished
    FLOOR = auto()  # of a quotient
    TRUNCATE = auto()
    MODULO = auto()
    MIN = auto()
    MAX = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    LESS = auto()


class Atom:
    """An unknown, or an operation that is not a sum or a product.

    It keeps its value until the node `home` runs again.
    """

    __slots__ = ("bounds", "depth", "home", "op", "operands", "serial")

    def __init__(
        self, op: Op, home: int = 0, limits: Bounds = UNBOUNDED, operands: tuple[Number, ...] = ()
    ) -> None:
        self.op, self.home, self.bounds, self.operands = op, home, limits, operands
        self.serial = next(_serials)
        self.depth: int = 1 + max((a.depth for each in operands for a in atoms(each)), default=0)

    @property
    def number(self) -> Polynomial:
        return Polynomial({(self,): 1})


class Polynomial:
    """Never just a constant: that is an int."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: dict[Monomial, int], constant: int = 0) -> None:
        self.terms, self.constant, self._hash = terms, constant, 0

    def __hash__(self) -> int:
        self._hash = self._hash or hash((frozenset(self.terms.items()), self.constant))
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Polynomial):
            return False
        return self.constant == other.constant and self.terms == other.terms

    def __add__(self, other: Number) -> Number:
        if isinstance(other, int):
            return Polynomial(self.terms, self.constant + other) if other else self
        terms = self.terms.copy()
        for monomial, factor in other.terms.items():
            if total := terms.pop(monomial, 0) + factor:
                terms[monomial] = total
        return polynomial(terms, self.constant + other.constant)

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, int):
            if other in (0, 1):
                return self if other else 0
            scaled = {monomial: factor * other for monomial, factor in self.terms.items()}
            return Polynomial(scaled, self.constant * other)
        total = self * other.constant
        for theirs, their_factor in other.terms.items():
            terms = {
                tuple(sorted(mine + theirs, key=_serial)): factor * their_factor
                for mine, factor in (*self.terms.items(), ((), self.constant))
                if factor
            }
            total += Polynomial(terms)
        return total

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __floordiv__(self, other: Number) -> Number:
        return apply(Op.FLOOR, self, other)


Monomial: TypeAlias = tuple[Atom, ...]
Number: TypeAlias = int | Polynomial
_serial = operator.attrgetter("serial")


def polynomial(terms: dict[Monomial, int], constant: int = 0) -> Number:
    return Polynomial(terms, constant) if terms else constant


def constant_of(number: Number) -> int:
    return number if isinstance(number, int) else number.constant


def terms_of(number: Number) -> dict[Monomial, int]:
    return {} if isinstance(number, int) else number.terms


def atoms(number: Number) -> Iterator[Atom]:
    return (atom for monomial in terms_of(number) for atom in monomial)


def home_of(number: Number) -> int:
    """The last node whose running can change the number."""
    return 0 if isinstance(number, int) else max(atom.home for atom in atoms(number))


def tamed(number: Number) -> Number:
    """As a register would hold it: wrapped if constant, and an unknown if it grows unwieldy."""
    if isinstance(number, int):
        return to_signed(number)
    if len(number.terms) <= _MOST_TERMS and all(
        len(monomial) <= 3 and abs(factor) < _LARGEST_FACTOR
        for monomial, factor in number.terms.items()
    ):
        return number
    return Atom(Op.UNKNOWN, home_of(number)).number


def bounds(number: Number) -> Bounds:
    if isinstance(number, int):
        return number, number
    low: float = number.constant
    high: float = number.constant
    for monomial, factor in number.terms.items():
        least, most = monomial[0].bounds
        for atom in monomial[1:]:
            products = [a * b if a and b else 0 for a in (least, most) for b in atom.bounds]
            least, most = min(products), max(products)
        low += factor * (least if factor > 0 else most)
        high += factor * (most if factor > 0 else least)
    return low, high


def ceil_div(number: Number, divisor: int) -> Number:
    return (number + divisor - 1) // divisor


def align_up(number: Number, step: int) -> Number:
    return ceil_div(number, step) * step


ON_INTEGERS: dict[Op, Callable[[int, int], int]] = {
    Op.FLOOR: lambda a, b: a // b if b else 0,
    Op.TRUNCATE: lambda a, b: (a // b if (a < 0) == (b < 0) else -(-a // b)) if b else 0,
    Op.MODULO: lambda a, b: a % b if b else 0,
    Op.MIN: min,
    Op.MAX: max,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.LESS: lambda a, b: int(a < b),
}


def apply(op: Op, first: Number, second: Number) -> Number:
    if isinstance(first, int) and isinstance(second, int):
        return ON_INTEGERS[op](first, second)
    if isinstance(second, int) and (simpler := _simplified(op, first, second)) is not None:
        return simpler
    return _derived(op, first, second)


@lru_cache(maxsize=1 << 14)
def _derived(op: Op, first: Number, second: Number) -> Number:
    home = max(home_of(first), home_of(second))
    atom = Atom(op, home, _derived_bounds(op, bounds(first), bounds(second)), (first, second))
    return (atom if atom.depth <= _MOST_DEPTH else Atom(Op.UNKNOWN, home, atom.bounds)).number


def _simplified(op: Op, number: Number, constant: int) -> Number | None:
    terms = terms_of(number)
    if op is Op.AND and constant & (constant + 1) == 0 and constant >= 0:
        return apply(Op.MODULO, number, constant + 1)
    if op is Op.AND and constant < 0 and -constant & ~constant == 0:
        return number // -constant * -constant
    if op is Op.XOR and (inner := _lone_atom(number)) and inner.op is Op.XOR:
        return apply(Op.XOR, inner.operands[0], apply(Op.XOR, inner.operands[1], constant))
    if op is Op.XOR and constant == 0:
        return number
    if constant <= 0 or op not in (Op.FLOOR, Op.TRUNCATE, Op.MODULO):
        return None
    divisible = all(factor % constant == 0 for factor in terms.values())
    if op is Op.MODULO:
        return constant_of(number) % constant if divisible else _unnested(number, constant)
    if op is Op.TRUNCATE:
        is_floor = bounds(number)[0] >= 0 or (divisible and constant_of(number) % constant == 0)
        return number // constant if is_floor else None
    quotients = {monomial: factor // constant for monomial, factor in terms.items()}
    return polynomial(quotients, constant_of(number) // constant) if divisible else None


def _unnested(number: Number, modulus: int) -> Number | None:
    """(x % n + 1) % n is (x + 1) % n, so a ring's counter stays simple in unrolled code."""
    inner = _lone_atom(number - constant_of(number))
    if not inner or inner.op is not Op.MODULO or inner.operands[1] != modulus:
        return None
    return apply(Op.MODULO, inner.operands[0] + constant_of(number), modulus)


def _lone_atom(number: Number) -> Atom | None:
    atom = next(atoms(number), None)
    return atom if atom and number == atom.number else None


def _derived_bounds(op: Op, first: Bounds, second: Bounds) -> Bounds:
    (low, high), (other_low, other_high) = first, second
    if op is Op.LESS:
        return 0, 1
    if op in (Op.MIN, Op.MAX):
        pick = min if op is Op.MIN else max
        return pick(low, other_low), pick(high, other_high)
    if op is Op.MODULO:
        return (0, other_high - 1) if other_low >= 0 else UNBOUNDED
    if op in (Op.FLOOR, Op.TRUNCATE):
        if other_low != other_high or other_low <= 0:
            return (0, high) if min(low, other_low) >= 0 else UNBOUNDED
        ends = [b if math.isinf(b) else ON_INTEGERS[op](int(b), int(other_low)) for b in first]
        return ends[0], ends[1]
    if op is Op.AND and max(low, other_low) >= 0:
        return 0, min(most for least, most in (first, second) if least >= 0)
    if min(low, other_low) < 0 or math.isinf(high + other_high):
        return UNBOUNDED
    return 0, (1 << int(max(high, other_high)).bit_length()) - 1


def is_at_most(first: Number, second: Number, depth: int = _PROOF_DEPTH) -> bool:
    """Whether `first <= second` can be proved, by replacing atoms with what bounds them."""
    gap = second - first
    if bounds(gap)[0] >= 0:
        return True
    if not depth:
        return False
    lone = sorted((m[0] for m in terms_of(gap) if len(m) == 1 and m[0].operands), key=_serial)
    for atom in reversed(lone):
        factor = terms_of(gap)[atom,]
        rest = gap - atom.number * factor
        if any(is_at_most(0, rest + least, depth - 1) for least in _lower_bounds(atom, factor)):
            return True
    return False


def _lower_bounds(atom: Atom, factor: int) -> Iterator[Number]:
    """Of `atom * factor`."""
    first, second = atom.operands
    if atom.op is (Op.MAX if factor > 0 else Op.MIN):
        yield from (first * factor, second * factor)
    elif atom.op is Op.FLOOR and isinstance(second, int) and second > 0 and factor % second == 0:
        yield (first - second + 1 if factor > 0 else first) * (factor // second)
