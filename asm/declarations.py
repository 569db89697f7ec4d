"""The directives that declare what a kernel has: tensors, dims, buffers, registers and so on."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar, cast

from ..diag.spelling import counted
from ..isa import expression
from ..isa.binary import MAX_DIMS, Argument, Buffer, Dim, Layout, Requirement, Role, Scalar, Tensor
from ..isa.elements import ElementType, to_bits
from ..isa.layouts import DEFAULT_LAYOUTS, LAYOUTS, buffer_size
from ..isa.machine import BUFFER_ALIGNMENT, MAX_MEMORY_BYTES, Memory
from .arithmetic import as_launch, describe
from .binding import bind_directive
from .diagnostics import Diagnostics
from .draft import Draft, NamedRegister, UniqueNames
from .evaluator import LAUNCH_NAMES, Evaluator, errors_at, keyword
from .limits import MAX_CONST_ELEMENTS
from .ranges import NOT_NEGATIVE
from .symbols import Deferred, Label, Scope
from .syntax import Name, Named, Node, Statement
from .values import Affine, LaunchExpr, Register, Value, View

M = TypeVar("M", bound=Value)

_MEMORIES = {str(memory): memory for memory in BUFFER_ALIGNMENT}
_LARGEST = 2**63 - 1


class Declarations:
    """Has a method for each directive, which `declare` picks.

    Tensors, dims and scalars are given by name at launch, so even in a macro they are the kernel's.
    """

    def __init__(
        self,
        draft: Draft,
        evaluator: Evaluator,
        diagnostics: Diagnostics,
        charge: Callable[[int, Node, Scope], None],
    ):
        self.draft, self._kernel = draft, draft.kernel
        self._evaluator, self._diagnostics, self._charge = evaluator, diagnostics, charge
        self._buffers: list[Deferred[View]] = []
        self._placed = 0
        self._tensor_positions = itertools.count()
        self._ends = dict.fromkeys(BUFFER_ALIGNMENT, 0)
        self._blocks: Name | None = None

    def declare(self, statement: Statement, scope: Scope) -> None:
        method = {
            ".const": self._const,
            ".dim": self._dim,
            ".scalar": self._scalar,
            ".require": self._require,
            ".blocks": self._default_blocks,
            ".buffer": self._buffer,
            ".reg": self._registers,
            ".entry": self._entry,
            ".sync": self._sync,
            ".disjoint": self._disjoint,
        }.get(statement.directive, self._tensor)
        method(statement, scope)

    @cached_property
    def _unique(self) -> UniqueNames:
        return UniqueNames(self.draft.scope, {*self.draft.scope.names, *LAUNCH_NAMES})

    def _define(self, name: Name, scope: Scope, work: Callable[[], M]) -> Deferred[M]:
        symbol = Deferred(name, scope, work)
        scope.define(symbol)
        self.draft.later.append(symbol.get)
        return symbol

    def _define_storage(self, name: Name, scope: Scope, work: Callable[[], M]) -> Deferred[M]:
        """Storage outlasts the macro that declares it, so the whole kernel may name it."""
        symbol = self._define(name, scope, work)
        self.draft.scope.offer(symbol)
        return symbol

    def _array(self, node: Node, scope: Scope) -> tuple[ElementType, Sequence[Node], Scope]:
        element, dims, origin = self._evaluator.array(node, scope)
        if len(dims) > MAX_DIMS:
            raise origin.error(dims[MAX_DIMS], f"there may be at most {MAX_DIMS} dims")
        return element, dims, origin

    def _fixed_array(self, node: Node, scope: Scope) -> tuple[ElementType, tuple[int, ...]]:
        element, dims, origin = self._array(node, scope)
        integer = self._evaluator.integer
        return element, tuple(integer(d, origin, "the dim", 1, MAX_MEMORY_BYTES) for d in dims)

    def _tensor(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)
        name, _ = _unreserved(given["name"], scope)
        role = cast(Role, statement.directive[1:])

        position = next(self._tensor_positions)

        def size(node: Node, origin: Scope) -> expression.Expression:
            tree = self._evaluator.launch(node, origin, "the dim")
            if isinstance(tree, int) and tree < 0:
                raise origin.error(node, f"the dim is {tree}, but cannot be negative")
            return tree

        def view() -> View:
            element, dims, origin = self._array(given["type"], scope)
            _check_whole_bytes(element, given["type"], scope)
            shape = tuple(size(dim, origin) for dim in dims)
            return View(Tensor(name.text, role, element, shape, scope.location(name)), position)

        self._add_tensor(self._define(name, self.draft.scope, view))

    def _add_tensor(self, symbol: Deferred[View]) -> None:
        self.draft.later.append(
            lambda: self._kernel.tensors.append(cast(Tensor, symbol.get().array))
        )

    def _const(self, statement: Statement, scope: Scope) -> None:
        if len(statement.operands) < 3:
            fix = "write .const name, type[dims], values..."
            raise scope.error(statement.head, ".const needs a name, a type and values", fix)
        first, array, *values = statement.operands
        name, home = _unreserved(first, scope)
        position = next(self._tensor_positions)

        def view() -> View:
            element, shape = self._fixed_array(array, scope)
            _check_whole_bytes(element, array, scope)
            count = math.prod(shape)
            if count > MAX_CONST_ELEMENTS:
                message = f"a .const is limited to {MAX_CONST_ELEMENTS:,} elements, not {count:,}"
                raise scope.error(array, message, "pass the data as an .in tensor")
            if len(values) not in (1, count):
                message = f"{name.text} has {counted(count, 'element')}, but {len(values)} values"
                raise scope.error(name if home is scope else first, message)
            data = self._data(values, count, element, scope)
            unique = self._unique.of(name, home)
            tensor = Tensor(unique, "const", element, shape, scope.location(first), data)
            return View(tensor, position)

        self._add_tensor(self._define_storage(name, home, view))

    def _data(
        self, values: Sequence[Node], count: int, element: ElementType, scope: Scope
    ) -> bytes:
        """A lone value stands for every element, and `iota` in a value is the element's index."""
        iota = LaunchExpr("iota")
        inner = Scope(scope, scope)
        if not scope.find("iota"):
            inner.define(Deferred(Name(values[0].span, "iota"), scope, lambda: iota))

        def image(tree: expression.Expression, index: int) -> bytes:
            bits = to_bits(expression.evaluate(tree, {"iota": index}), element)
            return (bits % (1 << 8 * element.size)).to_bytes(element.size, "little")

        parts = []
        for position, node in enumerate(values):
            written, origin = scope.written(node)
            is_iota = isinstance(written, Name) and written.text.lower() == "iota"
            meaning = (
                iota if is_iota and not origin.find("iota") else self._evaluator.value(node, inner)
            )
            value = errors_at(node, scope, as_launch, meaning)
            if set(expression.names_in(value.tree)) - {"iota"}:
                raise scope.error(node, f"a value must be a constant, but is {describe(value)}")
            indices = range(count) if len(values) == 1 else (position,)
            self._charge(len(indices) * value.size // 8, node, scope)
            parts += [errors_at(node, scope, image, value.tree, index) for index in indices]
        return b"".join(parts)

    def _dim(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)
        name, _ = _unreserved(given["name"], scope)
        self._define(name, self.draft.scope, lambda: LaunchExpr(name.text, range=NOT_NEGATIVE))

        def add() -> None:
            default = None
            if "default" in given:
                default = self._evaluator.integer(
                    given["default"], scope, "the default", 0, _LARGEST
                )
            self._kernel.dims.append(Dim(name.text, default, scope.location(name)))

        self.draft.later.append(add)

    def _scalar(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)
        name, _ = _unreserved(given["name"], scope)
        element = Deferred(name, scope, lambda: self._evaluator.element(given["type"], scope))
        self._define(
            name, self.draft.scope, lambda: LaunchExpr(name.text, element.get().kind == "float")
        )

        def add() -> None:
            _check_whole_bytes(element.get(), given["type"], scope)
            default = None
            if node := given.get("default"):
                default = self._evaluator.number(node, scope, "the default")
                errors_at(node, scope, to_bits, default, element.get())
                default = float(default) if element.get().kind == "float" else int(default)
            self._kernel.scalars.append(
                Scalar(name.text, element.get(), default, scope.location(name))
            )

        self.draft.later.append(add)

    def _require(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)

        def add() -> None:
            condition = self._evaluator.launch(given["condition"], scope, "the condition")
            message = f"{expression.format_expression(condition)} must hold"
            if "message" in given:
                message = self._evaluator.string(given["message"], scope, "the message")
            location = scope.location(given["condition"])
            self._kernel.requirements.append(Requirement(condition, message, location))

        self.draft.later.append(add)

    def _default_blocks(self, statement: Statement, scope: Scope) -> None:
        node = bind_directive(statement, scope)["count"]
        if self._blocks:
            raise scope.duplicate(statement.head, self._blocks)
        self._blocks = statement.head

        def add() -> None:
            count = self._evaluator.launch(node, scope, "the number of blocks", without="BLOCKS")
            if isinstance(count, int) and count < 1:
                raise scope.error(node, f"the number of blocks is {count}, but must be at least 1")
            self._kernel.blocks = Argument(count, scope.location(node))

        self.draft.later.append(add)

    def _buffer(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)
        name, home = _unreserved(given["name"], scope)
        position = len(self._buffers)

        def view() -> View:
            # Buffers are laid out in order, whichever is used first.
            while self._placed < position:
                earlier = self._buffers[self._placed]
                if earlier.in_progress:
                    message = (
                        f"{earlier.name.text} uses {name.text}, so it must be declared after it"
                    )
                    raise earlier.scope.error(earlier.name, message)
                with self._diagnostics:
                    earlier.get()
                self._placed += 1
            buffer = self._place(self._unique.of(name, home), given, scope)
            self._kernel.buffers.append(buffer)
            return View(buffer, position)

        self._buffers.append(self._define_storage(name, home, view))

    def _place(self, name: str, given: dict[str, Node], scope: Scope) -> Buffer:
        memory = _MEMORIES[keyword(given["memory"], scope, "the memory", _MEMORIES)]
        element, shape = self._fixed_array(given["type"], scope)
        layout = DEFAULT_LAYOUTS.get(memory, "nd")
        if "layout" in given:
            layout = cast(Layout, keyword(given["layout"], scope, "layout", LAYOUTS))
        if layout != "nd" and len(shape) < 2:
            if "layout" in given:
                raise scope.error(given["type"], f"the {layout} layout needs two dims or more")
            layout = "nd"  # plain space, with no matrix to lay out
        if layout == "nd" and shape[-1] % element.per_byte:
            message = f"the last dim is {shape[-1]}, but a row of {element} must fill whole bytes"
            raise scope.error(given["type"], message)
        alignment = BUFFER_ALIGNMENT[memory]
        offset = self._ends[memory] + -self._ends[memory] % alignment
        if node := given.get("at"):
            offset = self._offset(node, scope, memory)
            if offset % alignment:
                message = f"at is {offset}, but must be a multiple of {alignment} in {memory.name}"
                raise scope.error(node, message)
        size = buffer_size(layout, element, shape, memory)
        if offset + size > MAX_MEMORY_BYTES:
            message = (
                f"{name} ends at byte {offset + size:,}, but no chip's {memory.name} "
                f"is larger than {MAX_MEMORY_BYTES >> 20} MiB"
            )
            raise scope.error(given["type"], message)
        self._ends[memory] = max(self._ends[memory], offset + size)
        location = scope.location(given["name"])
        return Buffer(name, memory, element, shape, layout, offset, size, location)

    def _offset(self, node: Node, scope: Scope, memory: Memory) -> int:
        """`at` is a byte offset, or an address in the same memory such as another buffer's."""
        value = self._evaluator.number(node, scope, "at")
        if isinstance(value, int) and 0 <= value - memory.base < MAX_MEMORY_BYTES:
            return value - memory.base
        return self._evaluator.integer(node, scope, "at", 0, MAX_MEMORY_BYTES)

    def _registers(self, statement: Statement, scope: Scope) -> None:
        if not statement.operands:
            raise scope.error(statement.head, ".reg needs names", "write .reg a, b, c=x7")
        for node in statement.operands:
            with self._diagnostics:
                self._register(node, scope)

    def _register(self, node: Node, scope: Scope) -> None:
        name, home = scope.new_name(node.name if isinstance(node, Named) else node)

        def register() -> Affine:
            if not isinstance(node, Named):
                return Affine.of(Register())
            value = self._evaluator.value(node.value, scope)
            if not (isinstance(value, Affine) and value.register):
                raise scope.error(node.value, f"expected a register, but found {describe(value)}")
            return value

        def add() -> None:
            if chosen := symbol.get().register:
                self.draft.registers.append(
                    NamedRegister(name, home, chosen, isinstance(node, Named))
                )

        symbol = self._define(name, home, register)
        self.draft.later.append(add)

    def _sync(self, statement: Statement, scope: Scope) -> None:
        keyword(bind_directive(statement, scope)["mode"], scope, "the mode", ("auto",))
        self.draft.syncs_itself = True

    def _disjoint(self, statement: Statement, scope: Scope) -> None:
        node = bind_directive(statement, scope)["tensor"]

        def add() -> None:
            value = self._evaluator.value(node, scope)
            if not (isinstance(value, View) and isinstance(value.array, Tensor)) or value.indices:
                message = f".disjoint takes a whole tensor, but this is {describe(value)}"
                raise scope.error(node, message)
            self._kernel.disjoint.append(value.array.name)

        self.draft.later.append(add)

    def _entry(self, statement: Statement, scope: Scope) -> None:
        node = bind_directive(statement, scope)["core"]
        core = keyword(node, scope, "the core", ("cube", "vector"))
        entry = Label(Name(node.span, core), scope)
        self.draft.place(entry)
        first = self.draft.entries.setdefault(core, entry)
        if first is not entry:
            raise scope.duplicate(entry.name, first.name, ".entry")
        self._kernel.entry_location = self._kernel.entry_location or scope.location(statement.head)


def _unreserved(node: Node, scope: Scope) -> tuple[Name, Scope]:
    """A name that goes into the binary, where launch expressions must be able to tell it apart."""
    name, home = scope.new_name(node)
    if name.text in LAUNCH_NAMES:
        raise home.error(name, f"{name.text} already has a meaning at launch")
    return name, home


def _check_whole_bytes(element: ElementType, node: Node, scope: Scope) -> None:
    """NumPy and PyTorch have no array of two elements to a byte, so the host passes bytes."""
    if element.per_byte > 1:
        fix = (
            f"declare packed {element} data as bytes, as in u8[rows, columns / {element.per_byte}]"
        )
        raise scope.error(node, f"only a buffer can have the type {element}", fix)
