"""The syntax tree. Nothing here says what a name means: that is settled after parsing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ..isa.binary import Extent
from .limits import TOKENS_PER_STATEMENT


class Span(NamedTuple):
    """Some characters of one line. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    length: int

    def through(self, last: "Span") -> "Span":
        if last.line != self.line:
            return self
        return Span(self.file, self.line, self.column, last.column + last.length - self.column)


class Literal(NamedTuple):
    span: Span
    value: int | float | str


class Name(NamedTuple):
    """A word, with its suffixes if it has any: `xs`, `vadd.f16`, `.kernel`."""

    span: Span
    text: str


class Operation(NamedTuple):
    span: Span
    operator: str
    operands: "tuple[Node, ...]"


class Call(NamedTuple):
    span: Span
    function: Name
    arguments: "tuple[Node, ...]"


class Index(NamedTuple):
    """`xs[slot, 16]`, and also the type `f16[2, 128]`."""

    span: Span
    base: "Node"
    items: "tuple[Node, ...]"


class Slice(NamedTuple):
    span: Span
    parts: "tuple[Node | None, ...]"  # start, stop and step


class Named(NamedTuple):
    """The operand `name=value`."""

    span: Span
    name: Name
    value: "Node"


Node: TypeAlias = Literal | Name | Operation | Call | Index | Slice | Named

LABEL = ":"
_DECLARE_NOTHING = (
    *("", ".if", ".elif", ".rept", ".while", ".loc"),
    *(".assert", ".require", ".blocks", ".entry", ".sync", ".disjoint"),
)


@dataclass(eq=False)
class Form:
    """What lines share that differ only in their digits. See `line_forms.py`."""

    head: str
    tokens: int
    pieces: list[slice]  # for each operand, its part of the line's text, split at every comma
    parse: "Callable[[Statement], Sequence[Node]]"


class Statement:
    """A label, a directive, or an instruction or macro call."""

    __slots__ = (
        *("_operands", "head", "directive", "weight", "broken", "extent"),
        *("form", "text", "body", "branches", "closer"),
    )

    def __init__(
        self, head: Name, operands: Sequence[Node] | None = (), directive: str = "", tokens: int = 0
    ):
        self.head = head
        self._operands = operands  # None until they are needed, if the statement has a form
        self.directive = directive  # in lower case; LABEL for a label and "" for an instruction
        self.weight = 1 + tokens // TOKENS_PER_STATEMENT
        self.broken = False  # its error is reported; `operands` holds just the names on the line
        self.extent: Extent | None = None  # None for one line with no label before it
        self.form: Form | None = None
        self.text = ""  # of its line without the label and the comment, if it has a form
        # `nesting.py` gives these to a directive that has a closing one.
        self.body: Sequence[Statement] = ()
        self.branches: Sequence[Statement] = ()  # the .elif and .else of an .if
        self.closer: Statement | None = None  # None too if the source lacks it

    @property
    def operands(self) -> Sequence[Node]:
        if self._operands is None:
            assert self.form
            self._operands = self.form.parse(self)
        return self._operands

    def walk(self) -> "Iterator[Statement]":
        yield self
        for inner in (*self.body, *self.branches):
            yield from inner.walk()

    def declared_names(self) -> list[str]:
        """The names that the statement would probably declare."""
        if self.directive == LABEL:
            return [self.head.text]
        if self.directive in _DECLARE_NOTHING:
            return []
        nodes = self.operands if self.directive == ".reg" else self.operands[:1]
        names = (node.name if isinstance(node, Named) else node for node in nodes)
        return [name.text for name in names if isinstance(name, Name)]
