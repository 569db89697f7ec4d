"""What an expression can stand for.

A value is known at one of three times. A number is known at assembly, a LaunchExpr when the host
starts the kernel, and an Affine with terms only while the kernel runs.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from ..isa.binary import Buffer, Tensor
from ..isa.elements import ElementType
from ..isa.expression import Expression
from ..isa.machine import REGISTERS


class Range(NamedTuple):
    """The least and the greatest value that an integer may have."""

    low: int = -(2**63)
    high: int = 2**63 - 1


ANY = Range()


class Register:
    """`number` is None until allocation has chosen one."""

    __slots__ = ("number",)

    def __init__(self, number: int | None = None):
        self.number = number


class Scratch(Register):
    """A register that the assembler takes for itself."""

    __slots__ = ()


class Temporary(Scratch):
    """Holds part of an expression, within the code of one statement."""

    __slots__ = ()


MACHINE_REGISTERS = {f"x{number}": Register(number) for number in range(REGISTERS)}
MACHINE_REGISTERS |= {"ra": MACHINE_REGISTERS["x1"], "sp": MACHINE_REGISTERS["x2"]}


class Special(NamedTuple):
    """A special register that keeps its value while a block runs, such as `block_idx`."""

    name: str
    range: Range


class LaunchExpr(NamedTuple):
    """A value that the host works out at launch."""

    tree: Expression
    is_float: bool = False
    size: int = 1
    depth: int = 1
    range: Range = ANY
    # The same as run-time code, if it may fault: the host must not divide by a zero that the
    # kernel's own branches avoid.
    deferred: "Computed | None" = None

    # Trees are compared as text, because to Python the tuples for `n / 2` and `n / 2.0` are equal.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, LaunchExpr) and repr(self.tree) == repr(other.tree)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.tree)


class Computed(NamedTuple):
    """A run-time operation other than a sum or a multiple. `arithmetic.computed` makes one."""

    operator: str
    operands: "tuple[Affine, ...]"
    size: int
    depth: int
    registers: frozenset[Register]  # all that it reads
    may_fault: bool  # it divides by something that may be zero


Atom: TypeAlias = Register | Special | LaunchExpr | Computed
Term: TypeAlias = tuple[Atom, int]


class Base(NamedTuple):
    """The buffer or tensor that an address names."""

    name: str
    address: int
    element: ElementType
    buffer: int | None  # the index among the kernel's buffers; None for a tensor


class Affine(NamedTuple):
    """An integer: `offset` plus each term's atom times its factor, perhaps inside `base`."""

    offset: int = 0
    terms: tuple[Term, ...] = ()
    base: Base | None = None

    @classmethod
    def of(cls, atom: Atom) -> "Affine":
        return cls(0, ((atom, 1),))

    @property
    def atom(self) -> Atom | None:
        """The atom, if the value is just that."""
        if len(self.terms) == 1 and not self.offset and self.terms[0][1] == 1:
            return self.terms[0][0]
        return None

    @property
    def register(self) -> Register | None:
        """The register, if the value is just that."""
        atom = self.atom
        return atom if isinstance(atom, Register) else None

    @property
    def names_tensor(self) -> bool:
        return self.base is not None and self.base.buffer is None

    @property
    def size(self) -> int:
        return sum(atom.size if isinstance(atom, Computed) else 1 for atom, _ in self.terms) or 1

    @property
    def depth(self) -> int:
        return max((atom.depth for atom, _ in self.terms if isinstance(atom, Computed)), default=0)

    @property
    def may_fault(self) -> bool:
        return any(
            atom.may_fault if isinstance(atom, Computed) else atom.deferred
            for atom, _ in self.terms
            if isinstance(atom, Computed | LaunchExpr)
        )

    def registers(self) -> Iterator[Register]:
        """Those that the value is worked out from."""
        for atom, _ in self.terms:
            if isinstance(atom, Register):
                yield atom
            elif isinstance(atom, Computed):
                yield from atom.registers


class View(NamedTuple):
    """The kernel's `position`-th buffer or tensor, or the part of it that `indices` select."""

    array: Buffer | Tensor
    position: int
    indices: tuple[Affine, ...] = ()


Value: TypeAlias = int | float | str | ElementType | Affine | View | LaunchExpr
