"""Gives dims and scalars their values, and works out launch expressions."""

import math
import numbers
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..diag.location import Location
from ..errors import LaunchError
from ..host.resources import describe_bytes
from ..isa.binary import Kernel, Scalar, StaticWarning, Tensor
from ..isa.constant_range import range_warning
from ..isa.elements import from_bits, to_bits, to_signed
from ..isa.expression import CONVERTED_TO, Expression, ExpressionError, evaluate, names_in
from ..isa.machine import tensor_address
from .limits import MAX_TENSOR_BYTES, integer_in
from .tensors import Given, Shape, describe, describe_declared

Values = dict[str, float]
_MAX_DIM = (1 << 63) - 1


def bind_scalars(kernel: Kernel, arguments: Mapping[str, object]) -> Values:
    values = {}
    for scalar in kernel.scalars:
        name, element = scalar.name, scalar.element
        value = _scalar_value(scalar, arguments[name]) if name in arguments else scalar.default
        if value is None:
            message = f"scalar {name} has no value and no default"
            raise LaunchError.saying(message, scalar.location, f"give it as {name}=VALUE")
        try:
            values[name] = from_bits(to_bits(value, element), element)
        except (ValueError, OverflowError) as error:
            raise LaunchError.saying(f"scalar {name}: {error}", scalar.location) from None
    return values


def _scalar_value(scalar: Scalar, given: object) -> float:
    number, element = _number(given), scalar.element
    if element.kind != "float":
        span = 1 << 8 * element.size
        low = -span // 2 if element.kind == "signed" else 0
        what = f"the {element} scalar {scalar.name}"
        return integer_in(what, number, low, low + span - 1, scalar.location)
    if not isinstance(number, numbers.Real):
        message = f"scalar {scalar.name} is {given!r:.60}, but must be a number"
        raise LaunchError.saying(message, scalar.location)
    return number  # type: ignore[return-value]


def _number(given: Any) -> object:
    """The Python number that a string or a NumPy scalar stands for, or else `given` itself."""
    if isinstance(given, np.generic | np.ndarray) and given.ndim == 0:
        return given.item()
    if isinstance(given, str):
        with suppress(ValueError):
            return int(given, 10 if given.isdigit() else 0)
        with suppress(ValueError):
            return float(given)
    return given


class DimBinder:
    """A dim is given, or else taken from an input, or else has its default."""

    def __init__(self, kernel: Kernel, known: Values):
        self.kernel = kernel
        self.known = dict(known)
        self.dims = {dim.name: dim for dim in kernel.dims}
        self.origins: dict[str, str] = {}

    def bind(self, arguments: Mapping[str, object], inputs: Mapping[str, Given]) -> Values:
        for name, dim in self.dims.items():
            if name in arguments:
                size = integer_in(
                    f"dim {name}", _number(arguments[name]), 0, _MAX_DIM, dim.location
                )
                self._set(name, size, "as given")
        given = [(t, inputs[t.name]) for t in self.kernel.tensors if t.name in inputs]
        for tensor, data in given:
            if not data.raw:
                self._take_from_axes(tensor, data)
        raw = [(tensor, data) for tensor, data in given if data.raw]
        self._take_from_sizes(raw)
        for name, dim in self.dims.items():
            if name not in self.known and dim.default is not None:
                self._set(name, dim.default, "by default")
        self._take_from_sizes(raw)
        for name, dim in self.dims.items():
            if name not in self.known:
                message = f"dim {name} has no default, and no input fixes it"
                raise LaunchError.saying(message, dim.location, f"give it as {name}=SIZE")
        return {name: self.known[name] for name in self.dims}

    def explain(self, tensor: Tensor) -> str:
        """Where the dims in a tensor's shape came from."""
        names = dict.fromkeys(name for axis in tensor.shape for name in names_in(axis))
        known = (name for name in names if name in self.origins)
        return ", ".join(f"{name} = {self.known[name]} {self.origins[name]}" for name in known)

    def _set(self, name: str, size: int, origin: str) -> None:
        self.known[name], self.origins[name] = size, origin

    def _is_open(self, axis: Expression) -> bool:
        return isinstance(axis, str) and axis in self.dims and axis not in self.known

    def _take_from_axes(self, tensor: Tensor, data: Given) -> None:
        shape = data.array.shape
        if len(shape) != len(tensor.shape):
            raise LaunchError.saying(
                f"{tensor.name} must be {describe_declared(tensor)}, "
                f"but {data.origin} is {describe(tensor.element, shape)}",
                tensor.location,
                f"reshape it to {len(tensor.shape)} {'axis' if len(tensor.shape) == 1 else 'axes'}",
            )
        for axis, size in zip(tensor.shape, shape, strict=True):
            if self._is_open(axis):
                self._set(str(axis), size, f"from {tensor.name}")

    def _take_from_sizes(self, raw: list[tuple[Tensor, Given]]) -> None:
        """A raw file fixes a dim if it is the only one left in its shape. That may free others."""
        for _ in raw:
            for tensor, data in raw:
                with suppress(ExpressionError):
                    self._take_from_size(tensor, data)

    def _take_from_size(self, tensor: Tensor, data: Given) -> None:
        open_axes = [axis for axis in tensor.shape if self._is_open(axis)]
        if len(set(open_axes)) != 1:
            return
        others = (evaluate(axis, self.known) for axis in tensor.shape if axis not in open_axes)
        step = tensor.element.size * math.prod(others)
        if step > 0:
            size = round((data.array.size // step) ** (1 / len(open_axes)))
            self._set(str(open_axes[0]), size, f"from the size of {data.origin}")


def work_out(expression: Expression, values: Values, location: Location) -> float:
    try:
        return evaluate(expression, values)
    except ExpressionError as error:
        message = f"{error}{_with_values(expression, values)}"
        raise LaunchError.saying(message, location) from None


def _with_values(expression: Expression, values: Values) -> str:
    names = [name for name in dict.fromkeys(names_in(expression)) if name in values]
    return f" ({', '.join(f'{name} = {values[name]}' for name in names)})" if names else ""


def check_requirements(kernel: Kernel, values: Values) -> None:
    """Stops at the first that fails, because a later one may rely on it.

    Until the number of blocks is known, it also stops at the first that needs that.
    """
    for condition, message, location in kernel.requirements:
        if "BLOCKS" not in values and "BLOCKS" in names_in(condition):
            return
        if not work_out(condition, values, location):
            text = message or "a requirement is not met"
            raise LaunchError.saying(f"{text}{_with_values(condition, values)}", location)


def shape_of(tensor: Tensor, values: Values) -> Shape:
    name, location = tensor.name, tensor.location
    shape = tuple(
        integer_in(f"axis {i} of {name}", work_out(axis, values, location), 0, _MAX_DIM, location)
        for i, axis in enumerate(tensor.shape)
    )
    if tensor.element.size * math.prod(size or 1 for size in shape) > MAX_TENSOR_BYTES:
        message = (
            f"{name} would be {describe(tensor.element, shape)}, "
            f"but a tensor may have at most {describe_bytes(MAX_TENSOR_BYTES)}"
        )
        raise LaunchError.saying(message, location)
    return shape


def argument_words(kernel: Kernel, values: Values) -> tuple[int, ...]:
    """The 64-bit words at Para_base, which `ldarg` reads."""
    named = {tensor.name: tensor_address(index) for index, tensor in enumerate(kernel.tensors)}
    named |= {s.name: to_bits(values[s.name], s.element) for s in kernel.scalars}
    words = []
    for expression, location in kernel.arguments:
        if isinstance(expression, str) and expression in named:
            words.append(named[expression])
            continue
        value = work_out(expression, values, location)
        if not isinstance(value, int):
            raise LaunchError.saying(f"ldarg needs an integer, but this is {value}", location)
        words.append(to_signed(value))
    return tuple(words)


def range_warnings(
    kernel: Kernel, arguments: Mapping[str, object], values: Values
) -> tuple[StaticWarning, ...]:
    """For the scalars, and the launch expressions that are converted, which become inf or zero."""
    warnings = []
    for scalar in (scalar for scalar in kernel.scalars if scalar.element.kind == "float"):
        given = _scalar_value(scalar, arguments.get(scalar.name, scalar.default))
        warnings.append(range_warning(given, scalar.element, scalar.location, scalar.name))
    for tree, location in kernel.arguments:
        if isinstance(tree, tuple) and (element := CONVERTED_TO.get(str(tree[0]))):
            value = work_out(tree[1], values, location)
            warnings.append(range_warning(value, element, location, "this value"))
    return tuple(filter(None, warnings))
