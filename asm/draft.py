"""A kernel while it is being assembled: what expansion has collected for it."""

from collections.abc import Callable
from typing import NamedTuple

from ..isa.binary import Extent, Kernel
from .steps import Step
from .symbols import Label, Mark, Scope
from .syntax import Name, Statement
from .values import Register


class NamedRegister(NamedTuple):
    name: Name
    scope: Scope
    register: Register
    pinned: bool  # another name for a register, which it does not own


class Draft:
    def __init__(self, name: Name, scope: Scope):
        self.name, self.scope = name, scope
        self.extents: dict[tuple[str, int], Extent] = {}
        self.kernel = Kernel(name.text, scope.location(name), extents=self.extents)
        self.steps: list[Step] = []
        self.last_label = -1  # the position of the latest mark
        self.calls: list[tuple[Scope, Label]] = []  # where each `call` stands, and its target
        self.labels: list[Label] = []
        self.entries: dict[str, Label] = {}
        self.registers: list[NamedRegister] = []
        self.syncs_itself = False  # it has `.sync auto`
        # Work that waits until every name is declared, in the order of the source.
        self.later: list[Callable[[], object]] = []

    def record_extent(self, statement: Statement) -> None:
        if statement.extent:
            self.extents[statement.head.span[:2]] = statement.extent

    def place(self, mark: Mark) -> None:
        """Puts the mark before the next step."""
        mark.position = self.last_label = len(self.steps)


class UniqueNames:
    """Names in the binary for what is private to an expansion: `matmul_tile`, `matmul_tile_2`."""

    def __init__(self, public: Scope, taken: set[str]):
        self._public, self._taken = public, taken
        self._counts: dict[str, int] = {}

    def of(self, name: Name, scope: Scope) -> str:
        if scope is self._public:
            return name.text
        stem = f"{scope.macro.name.text}_{name.text}" if scope.macro else name.text
        unique = stem
        while unique in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            unique = f"{stem}_{self._counts[stem]}"
        self._taken.add(unique)
        return unique
