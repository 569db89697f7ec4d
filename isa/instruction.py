"""What a row of the instruction table is made of.

Bounds, defaults, alignments and rules may be *formulas*: see `formula.py`.
"""

from enum import Enum, Flag, auto
from typing import NamedTuple

from .elements import ElementType
from .machine import Memory, Pipe

Formula = int | str
Suffixes = tuple[ElementType, ...]


class Kind(Enum):
    RESULT = auto()  # a register that is written
    REGISTER = auto()  # a register that is read
    VALUE = auto()  # a register or any 64-bit constant
    ELEMENT = auto()  # a register, or a number that is converted to an element's bits
    INTEGER = auto()  # register * scale + offset, within a range
    ADDRESS = auto()  # register * scale + offset, perhaps naming a buffer
    KEYWORD = auto()  # one of `keywords.words`, encoded as its index
    LABEL = auto()  # words from the start of this instruction
    STRING = auto()  # an index into the kernel's strings
    ARGUMENT = auto()  # an index into the kernel's argument area


class Access(Flag):
    """What an instruction may do to the bytes behind an address operand."""

    NONE = 0
    READ = auto()
    WRITE = auto()


class Cost(Enum):
    """The rule that gives an instruction's cycles. The figures come from the chip file."""

    FREE = auto()
    ALU = auto()  # a load or a store pays for its memory besides
    MUL = auto()
    DIV = auto()
    FLOAT = auto()
    BRANCH = auto()
    CACHE_HIT = auto()
    SYNC = auto()
    PATH = auto()  # bytes over the row's path
    VECTOR = auto()  # repeats, and conflicts between the banks of UB
    MERGE = auto()  # records
    COMPRESS = auto()  # lanes read
    CUBE = auto()  # multiply-adds


class Trait(Flag):
    """What code outside the table may ask about a row."""

    NONE = 0
    SCALAR_ACCESS = auto()  # the scalar unit itself touches memory or its cache
    CARRIES = auto()  # src1 may carry a result from one repeat to the next
    PADS = auto()  # each burst is padded to whole datablocks
    SQUARES = auto()  # it transposes squares of one or more fractals
    INDIRECT = auto()  # if `Instruction.indirect` holds, rows lie at offsets that are data


class Shape(Enum):
    """How a vector instruction's lanes map to its operands."""

    LANEWISE = auto()
    SELECT = auto()
    COMPARE = auto()
    DEQUANTISE = auto()  # the results fill half of each datablock
    TOTAL = auto()  # one result in all, which goes to a register
    PER_REPEAT = auto()  # one result for each repeat
    PER_DATABLOCK = auto()
    PER_PAIR = auto()
    BROADCAST = auto()
    TRANSPOSE = auto()
    TRANSPOSE_ROWS = auto()
    GATHER = auto()
    GATHER_DATABLOCKS = auto()
    SORT = auto()


class Path(NamedTuple):
    """The way that an instruction's data takes."""

    src: Memory | None  # None for a fill
    dst: Memory
    timed_as: str = ""  # its table under `paths` in a chip file, if that has another name

    def __str__(self) -> str:
        return f"fill_{self.dst}" if self.src is None else f"{self.src}_to_{self.dst}"

    @property
    def chip_key(self) -> str:
        return self.timed_as or str(self)


class Keywords(NamedTuple):
    """In formulas and in C, the word `odd` of the set `round` is ROUND_ODD."""

    name: str
    words: tuple[str, ...]
    synonyms: tuple[tuple[str, str], ...] = ()
    added_words: int = 0  # the last ones, which binary format 1 lacks


class Operand(NamedTuple):
    name: str
    kind: Kind
    doc: str = ""
    optional: bool = False
    default: Formula | None = None  # None: leaving the operand out has a meaning of its own
    low: Formula | None = None
    high: Formula | None = None
    multiple: Formula = 1  # for an address, its alignment
    memories: tuple[Memory, ...] = ()
    keywords: Keywords | None = None
    element: ElementType | None = None  # of an ELEMENT, if not the instruction's source type
    stored_as: str = ""  # lets rows with different operand names share a handler
    access: Access = Access.NONE  # of an ADDRESS
    added: bool = False  # binary format 1 lacks it

    @property
    def field(self) -> str:
        """The member of the C operand struct."""
        return self.stored_as or self.name


class Rule(NamedTuple):
    """A condition between operands. The message may quote variables, as in `{len}`."""

    holds: str
    blame: str
    message: str


class Instruction(NamedTuple):
    name: str
    opcode: int
    pipe: Pipe  # S for whatever the scalar unit handles or routes itself
    cost: Cost
    operands: tuple[Operand, ...]
    summary: str
    example: str
    # The legal type suffixes. A position here is encoded, so new ones go at the end.
    variants: tuple[Suffixes, ...] = ((),)
    rules: tuple[Rule, ...] = ()
    aliases: tuple[str, ...] = ()
    form: str = ""  # rows of one form share a C operand struct: `op->vector`
    handler: str = ""  # the C `Handler` named `<handler>_handler`; empty if it moves no data
    instead: str = ""  # what to use on a chip that lacks it
    path: Path | None = None  # None if it computes
    shape: Shape | None = None  # of a row whose cost is VECTOR
    operation: str = ""  # names the C code that computes it, among those of its handler
    traits: Trait = Trait.NONE
    results: tuple[str, ...] = ()  # the special registers that its pipe writes, for `getspr`
    indirect: Formula = 0  # holds if the data decides which bytes it touches
    # What binary format 1 lacks: the whole row, its last variants, and any use that breaks a rule.
    added: bool = False
    added_variants: int = 0
    format_1_rule: Formula = 1

    @property
    def required(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if not operand.optional)

    @property
    def by_position(self) -> tuple[Operand, ...]:
        """Optional operands go by name, except on the scalar unit: `dcci`, `print`, `trap`."""
        return self.required if self.form else self.operands

    @property
    def addresses(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.kind is Kind.ADDRESS)

    def operand(self, name: str) -> Operand:
        return next(operand for operand in self.operands if operand.name == name)

    def spelled(self, suffixes: Suffixes) -> str:
        return ".".join((self.name, *(element.name for element in suffixes)))

    @property
    def cores(self) -> frozenset[str]:
        """The kinds of core of a split chip that have every memory this instruction needs."""
        needed = {o.memories[0] for o in self.operands if len(o.memories) == 1} - {Memory.GM}
        owners = {"vector" if memory == Memory.UB else "cube" for memory in needed}
        if not owners:
            return frozenset({"cube", "vector"})
        return frozenset(owners if len(owners) == 1 else ())


def each(*elements: ElementType) -> tuple[Suffixes, ...]:
    """One single-suffix variant for each type."""
    return tuple((element,) for element in elements)


def integer(
    name: str,
    low: Formula,
    high: Formula,
    doc: str,
    default: Formula | None = None,
    multiple: Formula = 1,
) -> Operand:
    """An integer operand, optional if it has a default."""
    return Operand(name, Kind.INTEGER, doc, default is not None, default, low, high, multiple)


def source(name: str, memory: Memory, alignment: Formula, doc: str = "") -> Operand:
    """An address that is read."""
    return Operand(
        name, Kind.ADDRESS, doc, multiple=alignment, memories=(memory,), access=Access.READ
    )


def destination(name: str, memory: Memory, alignment: Formula, doc: str = "") -> Operand:
    """An address that is written."""
    return source(name, memory, alignment, doc)._replace(access=Access.WRITE)


def updated(operand: Operand) -> Operand:
    """A destination whose old contents may be read too."""
    return operand._replace(access=Access.READ | Access.WRITE)


def keyword(name: str, keywords: Keywords, doc: str, default: str | None = None) -> Operand:
    index = None if default is None else keywords.words.index(default)
    return Operand(name, Kind.KEYWORD, doc, index is not None, index, keywords=keywords)


def optional(operand: Operand) -> Operand:
    return operand._replace(optional=True)


def switch(name: str, doc: str) -> Operand:
    """An optional operand that is 0 or 1."""
    return integer(name, 0, 1, doc, 0)


def added(*operands: Operand) -> tuple[Operand, ...]:
    """Optional operands that binary format 1 lacks."""
    return tuple(operand._replace(optional=True, added=True) for operand in operands)
