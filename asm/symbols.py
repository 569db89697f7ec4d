"""Scopes, and what the names in them stand for.

A declaration is worked out when it is first needed, so most may come after their uses. A macro
argument is such a declaration too: it keeps the caller's scope, so no name is ever captured.
"""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from ..diag.findings import Related
from ..diag.location import Location, Origin
from .diagnostics import SourceError
from .syntax import Name, Node, Statement
from .values import MACHINE_REGISTERS, Value

T = TypeVar("T", covariant=True)


class Deferred(Generic[T]):
    """A declaration that is worked out once, on demand."""

    def __init__(self, name: Name, scope: "Scope", work: Callable[[], T]):
        self.name, self.scope, self._work = name, scope, work
        self._result: tuple[T] | SourceError | None = None
        self.in_progress = False

    def get(self) -> T:
        if self._result is None:
            if self.in_progress:
                raise self.scope.error(self.name, f"{self.name.text} depends on itself")
            self.in_progress = True
            try:
                self._result = (self._work(),)
            except SourceError as error:
                self._result = error
            finally:
                self.in_progress = False
        if isinstance(self._result, SourceError):
            raise self._result.with_traceback(None)
        return self._result[0]


class Parameter(Deferred[Value]):
    """A macro's parameter, whose argument is `node` as written in `origin`."""

    def __init__(self, name: Name, node: Node, origin: "Scope", work: Callable[[], Value]):
        super().__init__(name, origin, work)
        self.node, self.origin = node, origin


class Mark:
    """A place in the code: `offset` instructions into those of the step at `position`."""

    position = offset = 0


class Label(Mark):
    def __init__(self, name: Name, scope: "Scope"):
        self.name, self.scope = name, scope


class Macro(NamedTuple):
    name: Name
    parameters: dict[str, tuple[Name, Node | None]]  # with their defaults
    definition: Statement
    scope: "Scope"


class Scope:
    """The file, a kernel, one expansion of a macro, one pass of a `.rept`, or a run-time body.

    Names are looked up through `parent`. `outer` is the scope whose text led here.
    Labels and macros have their own tables, so they never clash with other names.
    """

    def __init__(
        self, parent: "Scope | None" = None, outer: "Scope | None" = None, is_run_time: bool = False
    ):
        self.parent, self.outer, self.is_run_time = parent, outer, is_run_time
        self.names: dict[str, Deferred[Value]] = {}
        # In a kernel: the buffers and tables that other scopes declare. None, if several do.
        self.offered: dict[str, Deferred[Value] | None] = {}
        self.labels: dict[str, Label] = {}
        self.macros: dict[str, Macro] = {}
        self.macro: Macro | None = outer.macro if outer else None
        self.caller: Location | None = outer.caller if outer else None
        self.depth: int = outer.depth if outer else 0
        self.start = self.end = 0  # the positions of its steps in the kernel

    def chain(self) -> "Iterator[Scope]":
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def outwards(self) -> "Iterator[Scope]":
        """This scope, and each whose text led to it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def find(self, name: str) -> Deferred[Value] | None:
        scope: Scope | None = self
        offered = None
        while scope:
            if name in scope.names:
                return scope.names[name]
            offered = offered or scope.offered.get(name)
            scope = scope.parent
        return offered

    def offer(self, symbol: Deferred[Value]) -> None:
        """Lets the name mean `symbol` wherever it has no other meaning."""
        name = symbol.name.text
        self.offered[name] = None if name in self.offered else symbol

    def find_macro(self, name: str) -> Macro | None:
        scope: Scope | None = self
        while scope and name not in scope.macros:
            scope = scope.parent
        return scope.macros[name] if scope else None

    def find_label(self, name: str) -> Label | None:
        """None too if the name is a macro's parameter, whose argument is then the label."""
        for scope in self.chain():
            if name in scope.labels:
                return scope.labels[name]
            if isinstance(scope.names.get(name), Parameter):
                break
        return None

    def written(self, node: Node) -> "tuple[Node, Scope]":
        """What the caller wrote, if `node` is a macro's parameter; else the node itself."""
        scope = self
        while isinstance(node, Name) and isinstance(found := scope.find(node.text), Parameter):
            node, scope = found.node, found.origin
        return node, scope

    def passed(self, node: Node) -> Iterator[Node]:
        """`node`, and then each argument on the way out to what `written` gives."""
        yield node
        if isinstance(node, Name) and isinstance(found := self.find(node.text), Parameter):
            yield from found.origin.passed(found.node)

    def location(self, node: Node, origin: Origin | None = None) -> Location:
        file, line, column, _ = node.span
        if self.macro and self.caller:
            return Location(file, line, column, self.macro.name.text, self.caller, origin)
        return Location(file, line, column, "", None, origin)

    def error(self, node: Node, message: str, fix: str = "", unknown: str = "") -> SourceError:
        return SourceError(self.location(node), node.span.length, message, fix, unknown=unknown)

    def duplicate(self, name: Name, first: Name, what: str = "") -> SourceError:
        note = Related(*first.span[:2], "it is first defined here", *first.span[2:])
        message = f"{what} {name.text} is already defined".lstrip()
        return SourceError(self.location(name), name.span.length, message, related=[note])

    def new_name(self, node: Node) -> "tuple[Name, Scope]":
        """The name that a declaration gives, and its scope: the caller's, for a parameter."""
        node, scope = self.written(node)
        if not isinstance(node, Name):
            raise scope.error(node, "expected a name")
        scope.check_name(node)
        return node, scope

    def check_name(self, name: Name) -> None:
        if name.text.lower() in MACHINE_REGISTERS:
            raise self.error(name, f"{name.text} is a register, so it cannot be a name")
        if "." in name.text:
            raise self.error(name, "a name cannot hold a '.'", "use '_'")

    def define(self, symbol: Deferred[Value]) -> None:
        first = self.names.setdefault(symbol.name.text, symbol)
        if first is not symbol:
            raise symbol.scope.duplicate(symbol.name, first.name)
