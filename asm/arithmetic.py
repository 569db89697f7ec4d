"""Operators on what an expression can stand for. Each does as much as it can at assembly, leaves
what it can of the rest to the host, and otherwise builds a run-time value."""

import math
from collections.abc import Sequence

from ..isa import layouts
from ..isa.binary import Buffer, Tensor
from ..isa.elements import ElementType, to_signed
from ..isa.expression import (
    CONVERSIONS,
    FUNCTIONS,
    MAX_TREE_DEPTH,
    MAX_TREE_SIZE,
    ExpressionError,
    apply,
    tree_extent,
)
from ..isa.machine import tensor_address
from .limits import MAX_EXPRESSION_DEPTH
from .ranges import DIVIDING, NOT_NEGATIVE, TRUTH_VALUED, may_be_zero, range_of, result_range
from .values import Affine, Atom, Base, Computed, LaunchExpr, Range, Value, View

CONDITIONAL = ("&&", "||", "?:")
_NUMBER, _SUM = (int, float), (Affine, View)
_ORDERING = ("<", "<=", ">", ">=", "==", "!=", "min", "max")
_IDENTITIES = {"/": 1, "ceil_div": 1, "align_up": 1, ">>": 0, "|": 0, "^": 0, "&": -1}


def describe(value: Value) -> str:
    match value:
        case int() | float():
            return f"the number {value}"
        case str():
            return "a string"
        case ElementType():
            return f"the type {value}"
        case LaunchExpr(is_float=True):
            return "a float known only at launch"
        case LaunchExpr():
            return "a value known only at launch"
    affine = as_affine(value)
    if affine.base and affine.names_tensor:
        return f"an address in the tensor {affine.base.name}"
    if not affine.terms:
        return "a buffer's address" if affine.base else describe(affine.offset)
    return "a register" if affine.register else "a value known only at run time"


def plain(value: Value) -> Value:
    """A number or a launch expression in place of a value that is just that. An address in a
    buffer counts as one. An address in a tensor does not."""
    if isinstance(value, View):
        value = address_of(value)
    if not isinstance(value, Affine) or value.names_tensor:
        return value
    if not value.terms:
        return value.offset
    if all(isinstance(atom, LaunchExpr) for atom, _ in value.terms):
        return launch_sum(value)
    return value


def operate(operator: str, operands: Sequence[Value]) -> Value:
    """An operator or function with one operand or two. Raises ExpressionError."""
    first, last = operands[0], operands[-1]
    if isinstance(first, _NUMBER) and isinstance(last, _NUMBER):
        return apply(operator, first, last) if len(operands) == 2 else apply(operator, first)
    if operator in ("+", "-") and (isinstance(first, _SUM) or isinstance(last, _SUM)):
        left = as_affine(first) if len(operands) == 2 else Affine()
        return add(left, as_affine(last), 1 if operator == "+" else -1)
    if operator in ("==", "!="):
        # A macro can give a tensor parameter the default "", and so tell whether it was given.
        are_words = isinstance(first, str | ElementType) and isinstance(last, str | ElementType)
        if are_words or "" in operands:
            return int((first == last) == (operator == "=="))
    if operator == "*" and isinstance(first, Affine) and first.register and isinstance(last, int):
        return times(first, last)  # the commonest operand, so it skips the general checks
    plains = [plain(value) for value in operands]
    if any(isinstance(value, Affine) for value in plains):
        return at_run_time(operator, [as_affine(value) for value in operands])
    if any(isinstance(value, LaunchExpr) for value in plains):
        return at_launch(operator, plains)
    return apply(operator, *(as_affine(value).offset for value in operands))


def choose(operator: str, operands: Sequence[Value]) -> Value:
    """`&&`, `||` or `?:`, whose first operand is not known at assembly."""
    conditions = 1 if operator == "?:" else 2
    truths = [as_condition(value) for value in operands[:conditions]]
    plains = [plain(value) for value in operands]
    if operator == "&&" and plains[-1] == 0:
        return 0
    if not any(isinstance(value, Affine) for value in plains):
        return at_launch(operator, plains)
    return at_run_time(operator, [*truths, *map(as_affine, operands[conditions:])])


def as_condition(value: Value) -> Affine:
    known = plain(value)
    if isinstance(known, str | ElementType):
        raise ExpressionError(f"a condition cannot be {describe(known)}")
    if isinstance(known, float) or (isinstance(known, LaunchExpr) and known.is_float):
        known = operate("!=", [known, 0])
    return as_integer(known, "a condition")


# ---- Run time


def as_affine(value: Value) -> Affine:
    if isinstance(value, Affine):
        return value
    if isinstance(value, int):
        return Affine(value)
    if isinstance(value, View):
        return address_of(value)
    if isinstance(value, LaunchExpr) and not value.is_float:
        return Affine.of(value)
    raise ExpressionError(f"expected an integer, but found {describe(value)}")


def as_integer(value: Value, what: str) -> Affine:
    """A count or an index. `lens[i]` is a likely slip there, because it is an address."""
    affine = as_affine(value)
    if affine.names_tensor:
        raise not_its_value(affine, what)
    return affine._replace(base=None) if affine.base else affine


def not_its_value(address: Affine, what: str) -> ExpressionError:
    assert address.base
    return ExpressionError(
        f"{what} cannot be an address in {address.base.name}: to use an element's value, "
        "load it into a register with ld"
    )


def add(left: Affine, right: Affine, sign: int = 1) -> Affine:
    base = left.base
    if right.base:
        if left.base and sign > 0 and (left.names_tensor or right.names_tensor):
            raise not_its_value(right, f"what is added to {left.base.name}")
        base = right.base if not left.base and sign > 0 else None  # a distance lies in neither
    terms = left.terms
    if right.terms:
        factors: dict[Atom, int] = dict(terms)
        for atom, factor in right.terms:
            factors[atom] = to_signed(factors.get(atom, 0) + sign * factor)
        terms = tuple(term for term in factors.items() if term[1])
    total = Affine(to_signed(left.offset + sign * right.offset), terms, base)
    if len(terms) > 1:
        _check_size(total.size, 0)
    return total


def times(value: Affine, factor: int) -> Affine:
    if not value.terms:
        return Affine(to_signed(value.offset * factor))
    terms = [(atom, to_signed(own * factor)) for atom, own in value.terms]
    return Affine(to_signed(value.offset * factor), tuple(term for term in terms if term[1]))


def multiply(left: Affine, right: Affine) -> Affine:
    """Constant factors move outwards, where an operand's scale can take them, and launch factors
    come together, where the host can multiply them."""
    if not left.terms or not right.terms:
        return times(left, right.offset) if not right.terms else times(right, left.offset)
    if isinstance(plain(left), LaunchExpr):
        left, right = right, left
    if isinstance(plain(left), LaunchExpr):
        return Affine.of(at_launch("*", [left, right]))
    (left, left_factor), (right, right_factor) = split_factor(left), split_factor(right)
    inner = left.atom
    if isinstance(inner, Computed) and inner.operator == "*":
        first, second = inner.operands
        if isinstance(plain(second), LaunchExpr) and isinstance(plain(right), LaunchExpr):
            left, right = first, multiply(second, right)
    return times(Affine.of(computed("*", left, right)), left_factor * right_factor)


def split_factor(value: Affine) -> tuple[Affine, int]:
    """`value` as a product with the largest constant."""
    factor = math.gcd(value.offset, *(own for _, own in value.terms))
    if all(own < 0 for _, own in value.terms) and not value.offset:
        factor = -factor
    terms = tuple((atom, own // factor) for atom, own in value.terms)
    return Affine(value.offset // factor, terms), factor


def at_run_time(operator: str, operands: Sequence[Affine]) -> Affine:
    _check_addresses(operator, operands)
    operands = [value._replace(base=None) for value in operands]
    if FUNCTIONS.get(operator) == 1:
        raise ExpressionError(f"{operator} takes a constant or a launch expression")
    if operator not in CONDITIONAL:
        # The check with stand-ins finds what could never work, such as a division by zero.
        result = apply(operator, *(1 if value.terms else value.offset for value in operands))
        if not any(value.terms for value in operands):
            return Affine(int(result))
    first, last = operands[0], operands[-1]
    if operator == "*":
        return multiply(first, last)
    if not last.terms:
        if operator == "<<":
            return times(first, 1 << last.offset)
        if last.offset == _IDENTITIES.get(operator):
            return first
    return Affine.of(computed(operator, *operands))


def _check_addresses(operator: str, operands: Sequence[Affine]) -> None:
    """Refuses `lens[i] * 2` and `lens[i] > 0`, whose authors meant the element's value."""
    for value in operands:
        if value.names_tensor and operator in ("*", "/", "<<", "ceil_div", "!"):
            raise not_its_value(value, f"an operand of {operator}")
        if operator in _ORDERING and value.base and (value.names_tensor or value.terms):
            numbers = (other for other in operands if not other.base)
            if any(not isinstance(plain(other), Affine) for other in numbers):
                raise not_its_value(value, "what is compared with a number")


def computed(operator: str, *operands: Affine) -> Computed:
    size = 1 + sum(value.size for value in operands)
    depth = 1 + max(value.depth for value in operands)
    _check_size(size, depth)
    registers = frozenset(register for value in operands for register in value.registers())
    may_fault = any(value.may_fault for value in operands) or (
        operator in DIVIDING and may_be_zero(range_of(operands[1], {}))
    )
    return Computed(operator, operands, size, depth, registers, may_fault)


def _check_size(size: int, depth: int) -> None:
    if size > MAX_TREE_SIZE or depth > MAX_EXPRESSION_DEPTH:
        raise ExpressionError(
            f"a run-time expression is limited to {MAX_TREE_SIZE} terms, "
            f"{MAX_EXPRESSION_DEPTH} deep"
        )


# ---- Launch


def at_launch(operator: str, operands: Sequence[Value]) -> LaunchExpr:
    parts = [as_launch(value) for value in operands]
    results = parts[1:] if operator == "?:" else parts
    is_float = operator not in TRUTH_VALUED and any(part.is_float for part in results)
    if operator not in CONDITIONAL:
        # The check with stand-ins finds what could never work, such as n / 0.
        is_float = isinstance(apply(operator, *map(_stand_in, parts)), float)
    size, depth = 1 + sum(part.size for part in parts), 1 + max(part.depth for part in parts)
    if size > MAX_TREE_SIZE or depth > MAX_TREE_DEPTH:
        raise ExpressionError(
            f"a launch expression is limited to {MAX_TREE_SIZE} terms, {MAX_TREE_DEPTH} deep"
        )
    tree = (operator, *(part.tree for part in parts))
    if is_float or any(part.is_float for part in parts):
        return LaunchExpr(tree, is_float, size, depth)
    values = result_range(operator, [part.range for part in parts])
    return LaunchExpr(tree, False, size, depth, values, _deferred(operator, parts))


def converted(value: LaunchExpr, element: ElementType) -> LaunchExpr:
    """The bits of the value as an `element`."""
    return at_launch(CONVERSIONS[element], [value._replace(deferred=None)])


def _deferred(operator: str, parts: Sequence[LaunchExpr]) -> Computed | None:
    last = parts[-1].range
    may_fail = operator in DIVIDING and may_be_zero(last)
    may_fail |= operator in ("<<", ">>") and (last.low < 0 or last.high > 63)
    if not may_fail and not any(part.deferred for part in parts):
        return None
    operands = (Affine(p.tree) if isinstance(p.tree, int) else Affine.of(p) for p in parts)
    return computed(operator, *operands)


def _stand_in(part: LaunchExpr) -> float:
    if isinstance(part.tree, int | float):
        return part.tree
    return 1.0 if part.is_float else 1


def as_launch(value: Value) -> LaunchExpr:
    value = plain(value)
    if isinstance(value, int):
        return LaunchExpr(value, range=Range(value, value))
    if isinstance(value, float):
        return LaunchExpr(value, is_float=True)
    if isinstance(value, LaunchExpr):
        return value
    raise ExpressionError(f"a launch expression cannot use {describe(value)}")


def launch_sum(value: Affine) -> LaunchExpr:
    """A sum whose atoms are all launch expressions, as one."""
    total = as_launch(value.offset) if value.offset else None
    for atom, factor in value.terms:
        assert isinstance(atom, LaunchExpr)
        part = atom if factor == 1 else at_launch("*", [atom, factor])
        total = at_launch("+", [total, part]) if total else part
    assert total
    return total


# ---- Addresses


def address_of(view: View) -> Affine:
    array = view.array
    if isinstance(array, Buffer):
        base = Base(array.name, array.address, array.element, view.position)
    else:
        base = Base(array.name, tensor_address(view.position), array.element, None)
    address = Affine(base.address, (), base)
    if not view.indices:
        return address
    offset = (
        _buffer_offset(array, view) if isinstance(array, Buffer) else _tensor_offset(array, view)
    )
    if array.element.per_byte == 1:
        return add(address, times(offset, array.element.size))
    byte, place = _divide_with_remainder(offset, array.element.per_byte)
    if place.offset and not place.terms:
        raise ExpressionError(f"this element of {array.name} starts in the middle of a byte")
    return add(address, byte)


def dims_of(tensor: Tensor) -> list[int | LaunchExpr]:
    return [
        dim if isinstance(dim, int) else LaunchExpr(dim, False, *tree_extent(dim), NOT_NEGATIVE)
        for dim in tensor.shape
    ]


def _tensor_offset(tensor: Tensor, view: View) -> Affine:
    """In elements, by Horner's rule, so that each index costs at most one madd."""
    offset = Affine()
    for axis, dim in enumerate(dims_of(tensor)):
        offset = multiply(offset, as_affine(dim))
        if axis < len(view.indices):
            offset = add(offset, view.indices[axis])
    return offset


def _buffer_offset(buffer: Buffer, view: View) -> Affine:
    """In elements. An index of a fractal layout says which fractal, and where in it."""
    strides = layouts.axis_strides(buffer.layout, buffer.element, buffer.shape, buffer.memory)
    offset = Affine()
    for index, (size, between, within) in zip(view.indices, strides, strict=False):
        if between == size * within:
            offset = add(offset, times(index, within))
        else:
            fractal, place = _divide_with_remainder(index, size)
            offset = add(add(offset, times(fractal, between)), times(place, within))
    return offset


def _divide_with_remainder(value: Affine, size: int) -> tuple[Affine, Affine]:
    """`size` is a power of two. Terms that are multiples of it, as in `k * 16`, need no code."""
    whole = tuple((atom, factor // size) for atom, factor in value.terms if factor % size == 0)
    rest = Affine(value.offset % size, tuple(term for term in value.terms if term[1] % size))
    quotient = as_affine(operate(">>", [rest, size.bit_length() - 1]))
    remainder = as_affine(operate("&", [rest, size - 1]))
    return add(Affine(value.offset // size, whole), quotient), remainder
