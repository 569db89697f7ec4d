"""Indexing, `sizeof` and `typeof`, on buffers and tensors."""

from collections.abc import Sequence

from ..isa import layouts
from ..isa.binary import Buffer
from ..isa.elements import S64, ElementType
from ..isa.expression import ExpressionError
from .arithmetic import as_affine, describe, dims_of, not_its_value, operate
from .values import Affine, Value, View


def select(view: View, index: Value) -> View:
    """`view[index]`."""
    array, axis = view.array, len(view.indices)
    if axis == len(array.shape):
        dims = "1 dim" if axis == 1 else f"{axis} dims"
        raise ExpressionError(f"too many indices: {array.name} has {dims}")
    term, count = as_affine(index), array.shape[axis]
    if term.base and (term.names_tensor or not isinstance(array, Buffer)):
        raise not_its_value(term, "an index")
    if not term.terms:
        if isinstance(count, int) and not 0 <= term.offset < count:
            raise ExpressionError(f"the index is {term.offset}, but must be in 0..{count - 1}")
        if term.offset < 0:
            raise ExpressionError(f"the index is {term.offset}, but cannot be negative")
    return View(array, view.position, (*view.indices, Affine(term.offset, term.terms)))


def size_of(value: Value) -> Value:
    """In bytes, with the padding to whole fractals but not that to 32 bytes."""
    if isinstance(value, ElementType):
        return _element_size(value)
    if not isinstance(value, View):
        raise ExpressionError(f"sizeof takes a type, a buffer or a tensor, not {describe(value)}")
    array, used = value.array, len(value.indices)
    if not isinstance(array, Buffer):
        return array_size(array.element, dims_of(array)[used:])
    if used == len(array.shape):
        return _element_size(array.element)
    if array.layout != "nd" and used == len(array.shape) - 1:
        raise ExpressionError(f"a row of the {array.layout} layout is not in one piece")
    return layouts.padded_size(array.layout, array.element, array.shape[used:], array.memory)


def type_of(value: Value) -> ElementType:
    """Of the elements that an address names. Any other integer is an s64."""
    base = as_affine(value).base
    return base.element if base else S64


def _element_size(element: ElementType) -> int:
    if element.per_byte > 1:
        raise ExpressionError(
            f"one {element} is less than a byte; take the size of an array of them"
        )
    return element.size


def array_size(element: ElementType, dims: Sequence[Value]) -> Value:
    size: Value = element.size
    for dim in dims:
        size = operate("*", [size, dim])
    return size if element.per_byte == 1 else operate("ceil_div", [size, element.per_byte])
