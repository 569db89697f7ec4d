"""What names mean in the debugger's expressions, and the values of those expressions."""

from collections.abc import Iterator
from typing import Protocol

from ..asm.parser import parse_expression
from ..isa.binary import RegisterName
from ..isa.expression import Expression, ExpressionError, apply
from ..isa.machine import BUFFER_ALIGNMENT, tensor_address
from ..launch import Launch
from .arrays import Contents, Selection
from .errors import DebuggerError, unknown
from .source import FIXED_REGISTERS, SourceMap

SPECIAL = ("block_idx", "sub_block_idx", "core_id", "cycle")


class State(Protocol):
    def variable(self, name: str) -> int:
        """A register by its number, as in `x5`, or one of SPECIAL."""

    def read(self, selection: Selection) -> Contents: ...


def parse(text: str) -> Expression:
    if not text.strip():
        raise DebuggerError("an expression is missing")
    try:
        # gdb writes a register as $x5.
        return parse_expression(text.replace("$", ""))
    except ExpressionError as error:
        raise DebuggerError(f"cannot read '{text.strip()}': {error}") from None


class Scope:
    """The names in force at one instruction."""

    def __init__(self, launch: Launch, source: SourceMap, pc: int) -> None:
        self._launch, self._kernel = launch, launch.kernel
        self._registers = source.registers_at(pc)
        self._arrays = [buffer.name for buffer in self._kernel.buffers] + list(launch.shapes)
        self._constants = {
            **{f"{memory.name}_BASE": memory.base for memory in BUFFER_ALIGNMENT},
            **dict.fromkeys(("BLOCKS", "block_num"), launch.blocks),
            "inf": float("inf"),
            "nan": float("nan"),
            "pc": pc,
            **self._kernel.constants,
            **launch.values,
        }

    def names(self) -> Iterator[str]:
        yield from (*self._registers, *self._arrays, *self._constants, *SPECIAL, "ra", "sp")

    def register(self, name: Expression) -> RegisterName | None:
        if isinstance(name, str) and name.lower() in FIXED_REGISTERS:
            return RegisterName(name, FIXED_REGISTERS[name.lower()], 0, len(self._kernel.code))
        return self._registers.get(name) if isinstance(name, str) else None

    def is_array(self, expression: Expression) -> bool:
        """Whether it is a buffer or a tensor, whole or indexed."""
        if isinstance(expression, tuple):
            return expression[0] == "[]"
        return expression in self._arrays and expression not in self._registers

    def array(self, name: Expression, raw: bool = False) -> Selection:
        for buffer in self._kernel.buffers:
            if buffer.name == name:
                return Selection.of_buffer(buffer, raw)
        for index, tensor in enumerate(self._kernel.tensors):
            if tensor.name == name:
                shape = self._launch.shapes[tensor.name]
                return Selection.row_major(
                    tensor.name, tensor_address(index), tensor.element, shape
                )
        if not isinstance(name, str) or name in self.names() or self.register(name):
            raise DebuggerError("this needs a buffer or a tensor, as in xs or z[3, 5]")
        raise unknown("buffer or tensor", name, self._arrays, "see `info buffers`")

    def bind(self, expression: Expression) -> Expression:
        """Replaces names by constants and State's variables. A bare array gives its address."""
        match expression:
            case ("[]", base, *items):
                if isinstance(base, tuple):
                    base = self.bind(base)
                else:
                    self.array(base)
                return ("[]", base, *map(self.bind, items))
            case ("sizeof", str(name)):
                sizes = {buffer.name: buffer.size for buffer in self._kernel.buffers}
                return sizes.get(name) or len(self.array(name).span)
            case (operator, *operands):
                return (operator, *map(self.bind, operands))
            case str(name):
                return self._bind_name(name)
        return expression

    def _bind_name(self, name: str) -> Expression:
        if register := self.register(name):
            return f"x{register.register}"
        if name in self._arrays:
            return self.array(name).address
        if name in self._constants:
            return self._constants[name]
        if name.lower() in SPECIAL:
            return name.lower()
        if any(register.name == name for register in self._kernel.registers):
            raise DebuggerError(f"{name} names a register only inside its macro, and not here")
        if name in self._kernel.labels:
            return self._kernel.labels[name]
        raise unknown("register, buffer or constant", name, self.names())

    def selection(self, expression: Expression, state: State, raw: bool = False) -> Selection:
        """The part of a buffer or tensor that an expression names."""
        is_indexed = isinstance(expression, tuple) and self.is_array(expression)
        return self._select(self.bind(expression) if is_indexed else expression, state, raw)

    # ---- Values of bound expressions

    def _select(self, expression: Expression, state: State, raw: bool = False) -> Selection:
        match expression:
            case ("[]", base, *items):
                indices = [self._item(item, state) for item in items]
                return self._select(base, state, raw).sliced(indices)
        return self.array(expression, raw)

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
        """With `addresses`, `xs[i]` is an address, as in the source, and not what lies there."""

        def value(operand: Expression) -> float:
            return self.number(operand, state, addresses)

        match expression:
            case int() | float():
                return expression
            case str():
                return state.variable(expression)
            case ("[]", *_):
                selection = self._select(expression, state)
                return selection.span.start if addresses else _element(selection, state)
            case ("&&", left, right):
                return int(bool(value(left) and value(right)))
            case ("||", left, right):
                return int(bool(value(left) or value(right)))
            case ("?:", condition, then, otherwise):
                return value(then if value(condition) else otherwise)
            case (str(operator), *operands) if operator != ":":
                try:
                    return apply(operator, *map(value, operands))
                except ExpressionError as error:
                    raise DebuggerError(str(error)) from None
        raise DebuggerError("a slice belongs inside [ ]")


def _element(selection: Selection, state: State) -> float:
    if selection.shape:
        raise DebuggerError(f"arithmetic takes one element of {selection.name}, not a slice")
    value = state.read(selection).values[()]
    return float(value) if selection.element.kind == "float" else int(value)
