"""Turns what the user gives for a tensor into a contiguous array of the declared type."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..errors import FileError, LaunchError
from ..host.resources import allocating
from ..isa.binary import Tensor
from ..isa.elements import BF16, TYPES, ElementType

Array = np.ndarray[Any, np.dtype[Any]]
Shape = tuple[int, ...]

_NUMPY_NAMES = {
    name: {"float": "float", "signed": "int", "unsigned": "uint"}[t.kind] + str(8 * t.size)
    for name, t in TYPES.items()
} | {"bf16": "bfloat16"}


class Given(NamedTuple):
    """A tensor's data as it came. A raw file is a flat array of bytes, with no type or shape."""

    array: Array
    origin: str  # for messages
    raw: bool = False
    is_text: bool = False  # only a tensor of bytes may be read from a text file


def dtype_of(element: ElementType) -> np.dtype[Any]:
    if element == BF16:
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype(_NUMPY_NAMES[element.name])


def size_of(tensor: Tensor, shape: Shape) -> int:
    return tensor.element.size * math.prod(shape)


def describe(element: ElementType, shape: tuple[object, ...]) -> str:
    return f"{element}[{', '.join(map(str, shape))}]"


def describe_declared(tensor: Tensor) -> str:
    axes = ("..." if isinstance(axis, tuple) else axis for axis in tensor.shape)
    return describe(tensor.element, tuple(axes))


def check_type(tensor: Tensor, given: Given) -> None:
    """A type that differs is never converted silently. Byte order is not part of the type."""
    found, wanted = given.array.dtype, _NUMPY_NAMES[tensor.element.name]
    if given.is_text and tensor.element.size > 1:
        fix = (
            f"save the array with np.save; to take the bytes as they are, write {given.origin}:raw"
        )
        raise FileError.saying(f"{given.origin} is text, not {tensor.element} data", fix=fix)
    if tensor.element != BF16 and found == dtype_of(tensor.element):
        return  # NumPy takes long to work out a type's name
    # NumPy saves bfloat16 as two bytes of no type.
    untyped = found.name == "void16" and not found.names
    if given.raw or found.name == wanted or (untyped and tensor.element == BF16):
        return
    target = f"ml_dtypes.{wanted}" if tensor.element == BF16 else f"np.{wanted}"
    fix = f"convert it with {tensor.name}.astype({target})"
    if untyped:
        fix = f"convert it with {tensor.name}.view(ml_dtypes.bfloat16).astype({target})"
    elif tensor.element == BF16 and found.name in ("uint16", "int16"):
        fix += f", or with {tensor.name}.view({target}) if it holds the bits"
    message = (
        f"{tensor.name} must be {tensor.element} ({wanted}), "
        f"but {given.origin} is {'bfloat16' if untyped else found.name}"
    )
    raise LaunchError.saying(message, tensor.location, fix)


def conform(tensor: Tensor, shape: Shape, given: Given) -> Array:
    check_type(tensor, given)
    check_shape(tensor, shape, given)
    return as_row_major(tensor, shape, given)


def as_row_major(tensor: Tensor, shape: Shape, given: Given) -> Array:
    """A read-only, row-major, little-endian view of checked data, or a copy if it must be."""
    array, dtype = given.array, dtype_of(tensor.element)
    if given.raw:
        array = array.view(dtype).reshape(shape)
    elif not (array.flags.c_contiguous and array.dtype.isnative):
        with allocating(f"a row-major copy of {tensor.name}", array.nbytes):
            array = np.array(array, order="C")
        if not array.dtype.isnative:
            array = array.view(f"u{array.itemsize}").byteswap(inplace=True)
    array = array.view(dtype)
    array.flags.writeable = False
    return array


def check_shape(tensor: Tensor, shape: Shape, given: Given, why: str = "") -> None:
    """`why` says where the shape came from."""
    wanted = f"{tensor.name} must be {describe(tensor.element, shape)}"
    if why:
        wanted += f" ({why})"
    if given.raw and given.array.size != size_of(tensor, shape):
        raise LaunchError.saying(
            f"{wanted}, which is {size_of(tensor, shape)} bytes, "
            f"but {given.origin} has {given.array.size}",
            tensor.location,
            "raw data has no type or shape: check the type it was saved in, and give the dims",
        )
    if not given.raw and given.array.shape != shape:
        found = describe(tensor.element, given.array.shape)
        raise LaunchError.saying(f"{wanted}, but {given.origin} is {found}", tensor.location)
