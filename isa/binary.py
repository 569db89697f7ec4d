"""What a binary holds, in memory. `elf.py` reads and writes it as a file."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..diag.findings import Finding
from ..diag.location import Location
from .elements import ElementType
from .expression import Expression
from .machine import Memory

Role = Literal["in", "out", "inout", "workspace", "const"]
Layout = Literal["nd", "zz", "zn", "nz"]

ELF_MAGIC = b"\x7fELF"  # here, so that a run from source need not import `elf.py`
MAX_DIMS = 16
MAX_CODE_WORDS = 1 << 22  # of a kernel: as far as a branch of two words reaches


class Tensor(NamedTuple):
    name: str
    role: Role
    element: ElementType
    shape: tuple[Expression, ...]
    location: Location
    data: bytes = b""  # of a const


class Dim(NamedTuple):
    name: str
    default: int | None
    location: Location


class Scalar(NamedTuple):
    name: str
    element: ElementType
    default: float | None
    location: Location


class Requirement(NamedTuple):
    condition: Expression
    message: str
    location: Location


class Buffer(NamedTuple):
    name: str
    memory: Memory
    element: ElementType
    shape: tuple[int, ...]  # logical: before padding to whole fractals
    layout: Layout
    offset: int
    size: int  # bytes, padded and rounded up to 32
    location: Location

    @property
    def address(self) -> int:
        return self.memory.base + self.offset


class RegisterName(NamedTuple):
    """A `.reg` name, which holds for the instructions at `start <= pc < end`."""

    name: str
    register: int
    start: int
    end: int


class Argument(NamedTuple):
    """One 64-bit word of the argument area at `para_base`, which `ldarg` reads.

    A lone tensor name gives its address and a lone scalar name its bits.
    """

    value: Expression
    location: Location


class Extent(NamedTuple):
    """The lines that an instruction or a macro call takes, for tools that edit the source."""

    first_line: int
    last_line: int  # later than the first if a line ends in `,` or `\\`
    label_lines: tuple[int, ...] = ()  # of each label that stands directly before the statement
    repeated: bool = False  # it is inside a `.rept` of its own file


class StaticWarning(NamedTuple):
    """A check's finding that needs no run. The binary keeps it, so every run reports it."""

    kind: str
    message: str
    fix: str
    location: Location


class Inserted(NamedTuple):
    """Why `.sync auto` added an instruction: it helps to put `later` after `earlier`."""

    earlier: Location
    later: Location
    advice: str = ""  # if it is only a precaution, what the author could declare to spare it


def findings_of(warnings: Iterable[StaticWarning]) -> list[Finding]:
    """A line in a `.rept` gives its warning on every pass, but is reported once."""
    groups: dict[tuple[str, Location], list[StaticWarning]] = defaultdict(list)
    for warning in warnings:
        groups[warning.kind, warning.location].append(warning)
    return [
        Finding.at(at, kind, same[0].message, fix=same[0].fix, severity="warning", count=len(same))
        for (kind, at), same in groups.items()
    ]


@dataclass
class Kernel:
    """A `pc` counts 32-bit words from the start of the kernel's own code."""

    name: str
    location: Location
    code: bytes = b""
    locations: dict[int, Location] = field(default_factory=dict)  # by pc, for every instruction
    labels: dict[str, int] = field(default_factory=dict)
    entries: dict[str, int] = field(default_factory=dict)  # "cube" and "vector", or neither
    entry_location: Location | None = None  # of the first .entry
    tensors: list[Tensor] = field(default_factory=list)  # the position gives the address
    dims: list[Dim] = field(default_factory=list)
    scalars: list[Scalar] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    blocks: Argument | None = None
    buffers: list[Buffer] = field(default_factory=list)
    registers: list[RegisterName] = field(default_factory=list)
    arguments: list[Argument] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    constants: dict[str, float] = field(default_factory=dict)  # .equ and .default, for debugging
    warnings: list[StaticWarning] = field(default_factory=list)
    inserted: dict[int, Inserted] = field(default_factory=dict)  # by pc
    # The instructions that carry on a line which an earlier one began, as generated code does.
    continuations: set[int] = field(default_factory=set)
    disjoint: list[str] = field(default_factory=list)  # the tensors that `.disjoint` names
    # By file and line, for the statements that are not one plain line. None in an older binary.
    extents: dict[tuple[str, int], Extent] | None = None

    @property
    def expressions(self) -> list[Expression]:
        """All that the host works out at launch. A tensor's address is none of them."""
        tensors = {tensor.name for tensor in self.tensors}
        return [
            *(size for tensor in self.tensors for size in tensor.shape),
            *(requirement.condition for requirement in self.requirements),
            *(argument.value for argument in self.arguments if argument.value not in tensors),
            *([self.blocks.value] if self.blocks else []),
        ]

    def extent(self, file: str, line: int) -> Extent:
        """Of the statement whose first word is on that line."""
        return (self.extents or {}).get((file, line)) or Extent(line, line)

    def location_at(self, pc: int) -> Location:
        """Where there is no instruction, that of the one before."""
        if pc not in self.locations:
            pc = max((start for start in self.locations if start < pc), default=-1)
        return self.locations.get(pc, self.location)


@dataclass
class Binary:
    kernels: list[Kernel]
    sources: dict[str, str]  # the text of every file that a location names
