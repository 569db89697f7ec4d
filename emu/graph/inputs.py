"""Checks a model's inputs against its declarations, and makes up those that are not given."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir

from ..diag.location import Location
from ..diag.spelling import listed
from ..errors import LaunchError, choices_hint
from ..host.resources import allocating
from ..isa.binary import Tensor
from ..isa.elements import F32, TYPES, U8
from ..launch.inputs import Archived, receive
from ..launch.limits import MAX_SEED, integer_in
from ..launch.random_inputs import RandomRange, random_range, random_tensor
from ..launch.tensors import Array, Given, Shape, dtype_of
from .network import DType

_MOST_AXIS = 1 << 40


class Inputs(NamedTuple):
    shapes: dict[str, Shape | None]  # None for a sequence and the like
    values: dict[str, Any]  # a timing-only run may lack any


def gather_inputs(
    graph: ir.Graph,
    given: Mapping[str, object] | None,
    shapes: Mapping[str, Sequence[int]] | None,
    random: bool,
    seed: int,
    timing_only: bool,
) -> Inputs:
    """An input that has an initializer may be left out, and is then a constant."""
    declared = {str(value.name): value for value in graph.inputs}
    given, shapes = _by_name(given, declared, "inputs"), _by_name(shapes, declared, "shapes")
    ranges = {name: r for name, value in given.items() if (r := random_range(name, value))}
    missing = [name for name, v in declared.items() if name not in given and not v.is_initializer()]
    if missing and not (random or timing_only):
        fix = f"give {missing[0]}=FILE.npy, or fill what is missing with --random"
        raise LaunchError.saying(f"no data for {listed(missing, 'and')}", fix=fix)

    inputs, symbols = Inputs({}, {}), _Symbols()
    asked = {name: symbols.check(declared[name], _whole(name, s)) for name, s in shapes.items()}
    for name in (name for name in given if name not in ranges):
        inputs.shapes[name], inputs.values[name] = None, given[name]
        if isinstance(declared[name].type, ir.TensorType):
            data = receive(name, given[name])
            raw_shape = asked.get(name) or (symbols.shape_of(declared[name]) if data.raw else ())
            inputs.values[name] = array = as_declared(name, data, _dtype(declared[name]), raw_shape)
            inputs.shapes[name] = symbols.check(declared[name], array.shape)
            if asked.get(name, array.shape) != array.shape:
                message = f"{name} has the shape {list(array.shape)}, not {list(asked[name])}"
                raise LaunchError.saying(message, fix="an input that is given needs no --shape")
    for name in (*missing, *ranges):
        inputs.shapes[name] = shape = asked.get(name) or symbols.shape_of(declared[name])
        if not timing_only:
            inputs.values[name] = _random(declared[name], shape, seed, ranges.get(name))
    return inputs


def as_declared(name: str, given: Given, dtype: DType, raw_shape: Shape) -> Array:
    """A type that differs is never converted silently. Raw bytes take the shape `raw_shape`."""
    array = given.array
    if given.raw:
        if array.size != (size := dtype.itemsize * math.prod(raw_shape)):
            wanted = f"{name} must be {dtype}{list(raw_shape)}, which is {size} bytes"
            raise LaunchError.saying(f"{wanted}, but {given.origin} has {array.size}")
        return array.view(dtype).reshape(raw_shape)
    is_text = dtype.kind == "O" and array.dtype.kind in "OSU"
    if array.dtype.name != dtype.name and not is_text:
        message = f"{name} must be {dtype}, but {given.origin} is {array.dtype.name}"
        raise LaunchError.saying(message, fix=f'convert it with {name}.astype("{dtype}")')
    return np.asarray(array, dtype)


def _by_name(table: Mapping[str, Any] | None, known: Iterable[str], what: str) -> dict[str, Any]:
    if not isinstance(table, Mapping | None):
        message = f"the {what} must be a mapping by name, not {type(table).__name__}"
        raise LaunchError.saying(message, fix=f"the model takes {listed(known, 'and')}")
    for name, value in (table or {}).items():
        if name not in known and (
            not isinstance(value, Archived) or set(known).isdisjoint(value.keys)
        ):
            fix = choices_hint(str(name), known, "it takes")
            raise LaunchError.saying(f"the model has no input {name}", fix=fix)
    return {name: value for name, value in (table or {}).items() if name in known}


def _whole(name: str, shape: Sequence[int]) -> Shape:
    return tuple(integer_in(f"an axis of {name}", size, 0, _MOST_AXIS) for size in shape)


def _dtype(value: ir.Value) -> DType:
    if not isinstance(value.type, ir.TensorType):
        raise LaunchError.saying(f"{value.name} is not a tensor, so it must be given")
    return np.dtype(value.type.dtype.numpy())


def _describe(value: ir.Value) -> str:
    if value.shape is None:
        return f"{_dtype(value)} of any shape"
    axes = (str(axis) if isinstance(axis, int) else axis.value or "?" for axis in value.shape)
    return f"{_dtype(value)}[{', '.join(axes)}]"


class _Symbols:
    """The sizes of the model's named axes, as far as the inputs have shown them."""

    def __init__(self) -> None:
        self._sizes: dict[str | None, int] = {}

    def check(self, value: ir.Value, shape: Shape) -> Shape:
        axes = shape if value.shape is None else tuple(value.shape)
        pairs = list(zip(axes, shape, strict=False))
        fixed = ((axis, size) for axis, size in pairs if isinstance(axis, int) and axis >= 0)
        if len(axes) != len(shape) or any(axis != size for axis, size in fixed):
            message = f"{value.name} must be {_describe(value)}, but has the shape {list(shape)}"
            raise LaunchError.saying(message)
        # Exporters reuse a name for axes that may differ, so only the nodes can refuse that.
        for axis, size in pairs:
            if not isinstance(axis, int) and axis.value:
                self._sizes.setdefault(axis.value, size)
        return shape

    def shape_of(self, value: ir.Value) -> Shape:
        declared = [-1] if value.shape is None else list(value.shape)
        sizes = [a if isinstance(a, int) else self._sizes.get(a.value, -1) for a in declared]
        if min(sizes, default=0) < 0:
            example = ",".join(str(size if size >= 0 else 1) for size in sizes)
            message = f"the shape of {value.name} cannot be known: it is {_describe(value)}"
            fix = f"give its data, or its sizes as in --shape {value.name}={example}"
            raise LaunchError.saying(message, fix=fix)
        return tuple(sizes)


def _random(value: ir.Value, shape: Shape, seed: int, limits: RandomRange | None) -> Array:
    """Integers are 0 or 1, which suits token ids, masks and segment ids alike."""
    dtype = _dtype(value)
    elements = (element for element in TYPES.values() if element.name != "s4")
    element = next((e for e in elements if dtype_of(e) == dtype), U8 if dtype.kind == "b" else F32)
    if element.kind != "float":
        limits = limits or RandomRange(0, 1)
    tensor = Tensor(str(value.name), "in", element, (), Location("", 0))
    with allocating(f"the input {value.name}", dtype.itemsize * math.prod(shape)):
        seed = integer_in("seed", seed, 0, MAX_SEED)
        return random_tensor(tensor, shape, seed, limits).astype(dtype, copy=False)
