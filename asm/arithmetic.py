"""Operators on what an expression can stand for: numbers, addresses, registers, launch values."""

import math
from collections.abc import Sequence

from ..isa.binary import Tensor
from ..isa.elements import ElementType, to_signed
from ..isa.expression import MAX_TREE_DEPTH, MAX_TREE_SIZE, ExpressionError, apply
from ..isa.layouts import element_offset, padded_shape, padded_size
from .symbols import Affine, LaunchExpr, Value, View

_TRUTH_VALUED = ("!", "<", "<=", ">", ">=", "==", "!=", "&&", "||")
_ONE_REGISTER = "an operand may use one register, times and plus constants"


def describe(value: Value) -> str:
    match value:
        case int() | float():
            return f"the number {value}"
        case str():
            return "a string"
        case ElementType():
            return f"the type {value}"
        case Tensor():
            return f"the tensor {value.name}"
        case LaunchExpr():
            return "a value known only at launch"
    value = address_of(value) if isinstance(value, View) else value
    if value.register is None:
        return "a buffer's address"
    return "a register" if is_register(value) else "arithmetic on a register"


def is_register(value: Affine) -> bool:
    return value.register is not None and value == Affine(register=value.register)


def plain(value: Value) -> Value:
    """A constant address as a bare number; anything else as it is."""
    if isinstance(value, View):
        value = address_of(value)
    return value.offset if isinstance(value, Affine) and value.register is None else value


def operate(operator: str, operands: Sequence[Value]) -> Value:
    """Raises ExpressionError."""
    numbers = [value for value in operands if isinstance(value, int | float)]
    if len(numbers) == len(operands):
        return apply(operator, *numbers)
    if operator in ("==", "!=") and all(isinstance(v, str | ElementType) for v in operands):
        return int((operands[0] == operands[1]) == (operator == "=="))
    if any(isinstance(value, LaunchExpr) for value in operands):
        return at_launch(operator, operands)
    terms = [as_affine(value) for value in operands]
    if operator in ("+", "-"):
        left, right = terms if len(terms) == 2 else (Affine(), terms[0])
        return _add(left, right, 1 if operator == "+" else -1)
    if all(term.register is None for term in terms):
        return apply(operator, *(term.offset for term in terms))
    if operator == "*" and terms[0].register is None:
        return _times(terms[1], terms[0].offset)
    if operator in ("*", "<<") and terms[1].register is None:
        return _times(terms[0], int(apply(operator, 1, terms[1].offset)))
    raise ExpressionError(f"'{operator}' needs an instruction of its own: {_ONE_REGISTER}")


def as_affine(value: Value) -> Affine:
    if isinstance(value, int):
        return Affine(value)
    if isinstance(value, View):
        return address_of(value)
    if isinstance(value, Affine):
        return value
    if isinstance(value, Tensor):
        raise ExpressionError(
            f"{value.name} is a tensor: load its address with ldarg, then add to it"
        )
    raise ExpressionError(f"expected an integer, but found {describe(value)}")


def _times(term: Affine, factor: int) -> Affine:
    return _normal(term.offset * factor, term, term.scale * factor, None)


def _add(left: Affine, right: Affine, sign: int) -> Affine:
    if left.register and right.register and left.register is not right.register:
        raise ExpressionError(f"this uses two registers: {_ONE_REGISTER}")
    scale = left.scale * bool(left.register) + sign * right.scale * bool(right.register)
    buffer = left.buffer
    if right.buffer is not None:  # the distance between two buffers lies in neither
        buffer = right.buffer if left.buffer is None and sign > 0 else None
    offset = left.offset + sign * right.offset
    return _normal(offset, left if left.register else right, scale, buffer)


def _normal(offset: int, source: Affine, scale: int, buffer: int | None) -> Affine:
    scale = to_signed(scale)
    register = source.register if scale else None
    return Affine(to_signed(offset), register, scale if register else 1, buffer)


def at_launch(operator: str, operands: Sequence[Value]) -> LaunchExpr:
    parts = [as_launch(value) for value in operands]
    if operator not in ("&&", "||", "?:"):
        # Stand-ins of the right types show now what could never work, such as n / 0.
        apply(operator, *(_stand_in(part) for part in parts))
    size, depth = 1 + sum(part.size for part in parts), 1 + max(part.depth for part in parts)
    if size > MAX_TREE_SIZE or depth > MAX_TREE_DEPTH:
        raise ExpressionError(
            f"a launch expression is limited to {MAX_TREE_SIZE} terms, {MAX_TREE_DEPTH} deep"
        )
    results = parts[1:] if operator == "?:" else parts
    is_float = operator not in _TRUTH_VALUED and any(part.is_float for part in results)
    return LaunchExpr((operator, *(part.tree for part in parts)), is_float, size, depth)


def _stand_in(part: LaunchExpr) -> float:
    if isinstance(part.tree, int | float):
        return part.tree
    return 1.0 if part.is_float else 1


def as_launch(value: Value) -> LaunchExpr:
    value = plain(value)
    if isinstance(value, int | float):
        return LaunchExpr(value, isinstance(value, float))
    if isinstance(value, LaunchExpr):
        return value
    raise ExpressionError(f"a launch expression cannot use {describe(value)}")


def _plain_dims(view: View) -> int:
    """How many leading dims are outside the fractal layout."""
    return len(view.buffer.shape) - 2 * (view.buffer.layout != "nd")


def select(view: View, index: Value) -> View:
    """`view[index]`."""
    buffer, axis = view.buffer, len(view.indices)
    if axis == len(buffer.shape):
        raise ExpressionError(f"too many indices: {buffer.name} has the shape {list(buffer.shape)}")
    term = as_affine(index)._replace(buffer=None)
    if term.register is None and not 0 <= term.offset < buffer.shape[axis]:
        last = buffer.shape[axis] - 1
        raise ExpressionError(f"the index is {term.offset}, but must be in 0..{last}")
    if term.register and axis >= _plain_dims(view):
        raise ExpressionError(f"a register cannot index the two dims of the {buffer.layout} layout")
    selected = view._replace(indices=(*view.indices, term))
    address_of(selected)  # refuses a second register here, where the index can be blamed
    return selected


def address_of(view: View) -> Affine:
    buffer = view.buffer
    address = Affine(buffer.address, buffer=view.position)
    if not view.indices:
        return address
    layout = (buffer.layout, buffer.element, buffer.shape)
    padded, plain_dims = padded_shape(*layout, buffer.memory), _plain_dims(view)
    for axis, index in enumerate(view.indices[:plain_dims]):
        stride = math.prod(padded[axis + 1 :]) * buffer.element.size
        address = _add(address, _times(index, stride), 1)
    if inner := [index.offset for index in view.indices[plain_dims:]]:
        position = [*[0] * plain_dims, *inner, 0]
        offset = element_offset(*layout, position, buffer.memory) * buffer.element.size
        address = _add(address, Affine(offset), 1)
    return address


def size_of(value: Value) -> Value:
    """In bytes, with the padding to whole fractals but not that to 32 bytes."""
    if isinstance(value, ElementType):
        return value.size
    if not isinstance(value, View):
        raise ExpressionError(f"sizeof takes a type, a buffer or a tensor, not {describe(value)}")
    buffer, used = value.buffer, len(value.indices)
    if used == len(buffer.shape):
        return buffer.element.size
    if used > _plain_dims(value):
        raise ExpressionError(f"a row of the {buffer.layout} layout is not in one piece")
    return padded_size(buffer.layout, buffer.element, buffer.shape[used:], buffer.memory)
