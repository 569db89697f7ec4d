"""The steps of a kernel, in order: what expansion collects and lowering turns into code."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ..diag.location import Location, Origin
from ..isa.binary import Argument
from ..isa.instruction import Instruction, Suffixes
from .symbols import Mark, Scope
from .syntax import Name, Statement
from .values import Affine, Register

# An argument and a string become indices into the kernel's tables when the code is encoded.
OperandValue: TypeAlias = Affine | Argument | str


class Written(NamedTuple):
    """An instruction as expansion found it."""

    row: Instruction
    passed_suffixes: tuple[tuple[Name, Scope], ...]  # of a mnemonic that is a macro's argument
    statement: Statement
    scope: Scope
    origin: Origin | None


class Resolved(NamedTuple):
    """An instruction whose operands have their values. If one of them does not fit the encoding,
    the instruction `needs_code` that computes it."""

    row: Instruction
    suffixes: Suffixes
    operands: dict[str, OperandValue]
    target: Mark | None
    location: Location
    needs_code: bool = False


class Jump(NamedTuple):
    """Goes to `target` if the truth of `condition` is `when`."""

    location: Location
    target: Mark
    condition: Affine = Affine(1)
    when: bool = True


@dataclass(eq=False)
class Loop:
    """A `.for`, which has a counter, or a `.while`. It is a step at its start and at its end."""

    scope: Scope  # of its body
    location: Location
    end_location: Location
    top: Mark = field(default_factory=Mark)
    next: Mark = field(default_factory=Mark)  # at its second step
    exit: Mark = field(default_factory=Mark)
    counter: Register | None = None
    # These get their values once every name is declared.
    start: Affine = field(default=Affine())
    stop: Affine = field(default=Affine())
    step: Affine = field(default=Affine(1))
    condition: Affine = field(default=Affine())


Step: TypeAlias = Written | Resolved | Jump | Loop


def falls_through(row: Instruction) -> bool:
    return row.name not in ("j", "ret", "halt", "trap")
