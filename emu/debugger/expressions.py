"""The debugger's expressions: the assembler's, plus the machine's state and NumPy's slices."""

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from ..analysis.kernel import FIXED_REGISTERS
from ..asm.standalone import KernelScope
from ..isa.binary import RegisterName
from ..isa.elements import F32, from_bits
from ..isa.expression import TESTS, Expression, ExpressionError, evaluate_with
from ..isa.machine import BUFFER_ALIGNMENT, tensor_address
from ..launch import Launch
from .arrays import Contents, Selection
from .errors import DebuggerError

SPECIAL = ("block_idx", "sub_block_idx", "core_id", "cycle")


class State(Protocol):
    def variable(self, name: str) -> int:
        """A register by its number, as in `x5`, or one of SPECIAL."""

    def read(self, selection: Selection) -> Contents: ...

    def as_written(self, selection: Selection) -> Selection: ...


def is_array(expression: Expression) -> bool:
    """Whether a parsed expression is a buffer or a tensor, whole or indexed."""
    return isinstance(expression, tuple) and expression[0] == "[]"


class Expressions:
    """Parses and evaluates expressions, with the names that are in force at one instruction."""

    def __init__(self, launch: Launch, pc: int) -> None:
        self._launch, self._kernel = launch, launch.kernel
        self._registers = launch.index.registers_at(pc)
        self._values = {
            **{name: at for name, at in self._kernel.labels.items() if name not in SPECIAL},
            "pc": pc,
            "block_num": launch.blocks,
            "BLOCKS": launch.blocks,
            "CORES": launch.placement.capacity(launch.chip),
            **launch.values,
        }

    def names(self) -> Iterator[str]:
        kernel = self._kernel
        yield from (*(buffer.name for buffer in kernel.buffers), *self._launch.shapes)
        yield from (*self._registers, *kernel.constants, *self._values, *SPECIAL, "ra", "sp")
        yield from (f"{memory.name}_BASE" for memory in BUFFER_ALIGNMENT)

    def register(self, text: str) -> RegisterName | None:
        """The register that the text names, if that is all it does."""
        name = _without_dollars(text)
        if name.lower() in FIXED_REGISTERS:
            return RegisterName(name, FIXED_REGISTERS[name.lower()], 0, len(self._kernel.code))
        return self._registers.get(name)

    def array(self, name: str, raw: bool = False) -> Selection:
        """The whole of one of the kernel's buffers or tensors."""
        for buffer in self._kernel.buffers:
            if buffer.name == name:
                return Selection.of_buffer(buffer, raw)
        [(number, tensor)] = ((n, t) for n, t in enumerate(self._kernel.tensors) if t.name == name)
        shape = self._launch.shapes[name]
        return Selection.row_major(name, tensor_address(number), tensor.element, shape)

    @cached_property
    def _scope(self) -> KernelScope:
        registers = {name: each.register for name, each in self._registers.items()}
        return KernelScope(self._kernel, self._values, registers, SPECIAL)

    def parse(self, text: str) -> Expression:
        """A tree in which only State's variables and the arrays are left to look up."""
        if not text.strip():
            raise DebuggerError("an expression is missing")
        try:
            return self._scope.parse(_without_dollars(text))
        except ExpressionError as error:
            raise DebuggerError(str(error)) from None

    # ---- Values of parsed expressions

    def selection(self, expression: Expression, state: State, raw: bool = False) -> Selection:
        """The part of a buffer or tensor that an expression names, as it is laid out now."""
        return state.as_written(self.declared(expression, state, raw))

    def declared(self, expression: Expression, state: State, raw: bool = False) -> Selection:
        """The same, as its declaration lays it out."""
        match expression:
            case ("[]", str(name)):
                return self.array(name, raw)
            case ("[]", base, *items):
                indices = [self._item(item, state) for item in items]
                return self.declared(base, state, raw).sliced(indices)
        raise DebuggerError("this needs a buffer or a tensor, as in xs or z[3, 5]")

    def _item(self, item: Expression, state: State) -> int | slice:
        match item:
            case (":", *parts):
                return slice(*(None if p == () else self.integer(p, state) for p in parts))
        return self.integer(item, state)

    def integer(self, expression: Expression, state: State, addresses: bool = False) -> int:
        value = self.number(expression, state, addresses)
        if not isinstance(value, int):
            raise DebuggerError(f"an integer is needed here, not {value}")
        return value

    def number(self, expression: Expression, state: State, addresses: bool = False) -> float:
        """With `addresses`, an element gives its address, as in the source, and not its value."""

        def look_up(leaf: Expression) -> float:
            if isinstance(leaf, str):
                return state.variable(leaf)
            if isinstance(leaf, tuple) and leaf[0] in TESTS:
                return self._count(getattr(np, str(leaf[0])), leaf[1], state)
            selection = self.declared(leaf, state)
            if addresses or (selection.shape and not _has_slice(leaf)):
                return selection.span.start
            if selection.shape:
                name = selection.name
                raise DebuggerError(f"arithmetic takes one element of {name}, not a slice")
            value = state.read(state.as_written(selection)).values[()]
            return float(value) if selection.element.kind == "float" else int(value)

        try:
            return evaluate_with(expression, look_up)
        except ExpressionError as error:
            raise DebuggerError(str(error)) from None

    def _count(self, test: np.ufunc, operand: Expression, state: State) -> int:
        """Of the defined elements that pass a test. A register's bits are taken as an f32."""
        if is_array(operand):
            contents = state.read(self.selection(operand, state))
            return int(np.count_nonzero(test(contents.values) & ~contents.undefined))
        value = self.number(operand, state)
        return int(test(from_bits(int(value), F32) if isinstance(operand, str) else value))


def _has_slice(array: Expression) -> bool:
    match array:
        case (":", *_):
            return True
        case ("[]", *parts):
            return any(_has_slice(part) for part in parts)
    return False


def _without_dollars(text: str) -> str:
    """gdb writes a register as $x5."""
    return text.strip().replace("$", "")
