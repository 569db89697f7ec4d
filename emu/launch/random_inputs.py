"""Random data for the inputs that the user does not give."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from ..errors import LaunchError
from ..isa.binary import Tensor
from ..isa.elements import S8, from_bits, to_bits
from .tensors import Array, Shape, dtype_of

_PREFIX = "random:"
_CHUNK = 1 << 18


class RandomRange(NamedTuple):
    """What `NAME=random:LOW..HIGH` asks for. Both ends are included."""

    low: float
    high: float


def random_range(name: str, value: object) -> RandomRange | None:
    """The range that an argument asks for, or None if it is anything else."""
    if not (isinstance(value, str) and value.startswith(_PREFIX)):
        return None
    try:
        low, high = map(_number, value.removeprefix(_PREFIX).split(".."))
        if not -math.inf < low <= high < math.inf:
            raise ValueError
    except ValueError:
        message = f"{name} is {value}, but a range is two finite numbers, the lower one first"
        raise LaunchError.saying(message, fix=f"write it as {name}=random:0..4096") from None
    return RandomRange(low, high)


def _number(text: str) -> float:
    try:
        return int(text)
    except ValueError:
        return float(text)


def random_tensor(
    tensor: Tensor, shape: Shape, seed: int, limits: RandomRange | None = None
) -> Array:
    """By default, floats that long sums do not overflow, and integers that can serve as indices.

    They depend on the seed and the name only, so giving one input does not change the others.
    """
    generator = np.random.default_rng([seed, zlib.crc32(tensor.name.encode(errors="replace"))])
    flat = np.empty(math.prod(shape), dtype_of(tensor.element))
    if limits:
        _check_range(tensor, limits)
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        if limits and tensor.element.kind == "float":
            part[:] = generator.uniform(limits.low, limits.high, part.size)
        elif limits:
            low, high = map(int, limits)
            part[:] = generator.integers(low, high, part.size, flat.dtype, endpoint=True)
        elif tensor.element.kind == "float":
            part[:] = generator.random(part.size, np.float32) * 2 - 1
        else:
            low = -8 if tensor.element == S8 else 0
            part[:] = generator.integers(low, low + 16, part.size, np.int8)
    flat.flags.writeable = False
    return flat.reshape(shape)


def _check_range(tensor: Tensor, limits: RandomRange) -> None:
    element = tensor.element
    for end in limits:
        if element.kind == "float":
            fits = math.isfinite(from_bits(to_bits(end, element), element))
        else:
            bounds = np.iinfo(dtype_of(element))
            fits = end == int(end) and bounds.min <= end <= bounds.max
        if not fits:
            message = f"the range of {tensor.name} reaches {end}, which is not a value of {element}"
            raise LaunchError.saying(message, tensor.location)
