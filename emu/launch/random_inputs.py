"""Random data for the inputs that the user does not give."""

import math
import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..errors import LaunchError, choices_hint
from ..isa.binary import Tensor
from ..isa.elements import S8, from_bits, to_bits
from .tensors import Array, Shape, dtype_of

_PREFIX = "random:"
DEFAULT_INTEGERS = 16  # how many different ones there are
_CHUNK = 1 << 18


class RandomRange(NamedTuple):
    """What `NAME=random:LOW..HIGH` asks for. Both ends are included.

    HIGH may also be a dim, plus or minus a number, as in `random:0..rows-1`.
    """

    low: float
    high: float
    dim: str = ""  # which is added to `high`

    def __str__(self) -> str:
        return f"{_PREFIX}{self.low}..{self.dim}{self.high:{'+' if self.dim else ''}}"

    def with_dims(self, name: str, values: Mapping[str, float]) -> "RandomRange":
        if self.dim and self.dim not in values:
            fix = choices_hint(self.dim, values, "the dims and scalars are")
            raise LaunchError.saying(
                f"the range of {name} names {self.dim}, which is no dim", fix=fix
            )
        return RandomRange(self.low, self.high + values.get(self.dim, 0))


def random_range(name: str, value: object) -> RandomRange | None:
    """The range that an argument asks for, or None if it is anything else."""
    if not (isinstance(value, str) and value.startswith(_PREFIX)):
        return None
    low, _, high = value.removeprefix(_PREFIX).partition("..")
    try:
        if named := re.fullmatch(r"([^\W\d]\w*)([+-]\d+)?", high):
            return RandomRange(_number(low), int(named[2] or 0), named[1])
        return RandomRange(_number(low), _number(high))
    except ValueError:
        message = f"{name} is {value}, but a range has two ends"
        fix = f"write it as {name}=random:1..4096, or with a dim as {name}=random:0..rows-1"
        raise LaunchError.saying(message, fix=fix) from None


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
    if limits and flat.size:
        _check_range(tensor, limits)
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        if limits and tensor.element.kind == "float":
            part[:] = generator.uniform(limits.low, limits.high, part.size)
        elif limits:
            low, high = int(limits.low), int(limits.high)
            part[:] = generator.integers(low, high, part.size, flat.dtype, endpoint=True)
        elif tensor.element.kind == "float":
            part[:] = generator.random(part.size, np.float32) * 2 - 1
        else:
            low = -8 if tensor.element == S8 else 0
            part[:] = generator.integers(low, low + DEFAULT_INTEGERS, part.size, np.int8)
    flat.flags.writeable = False
    return flat.reshape(shape)


def _check_range(tensor: Tensor, limits: RandomRange) -> None:
    element = tensor.element
    if not -math.inf < limits.low <= limits.high < math.inf:
        message = f"the range of {tensor.name}, {limits.low}..{limits.high}, is empty or endless"
        raise LaunchError.saying(message, tensor.location)
    for end in (limits.low, limits.high):
        if element.kind == "float":
            fits = math.isfinite(from_bits(to_bits(end, element, may_overflow=True), element))
        else:
            bounds = np.iinfo(dtype_of(element))
            fits = end == int(end) and bounds.min <= end <= bounds.max
        if not fits:
            message = f"the range of {tensor.name} reaches {end}, which is not a value of {element}"
            raise LaunchError.saying(message, tensor.location)
