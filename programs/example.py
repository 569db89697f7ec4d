"""What is known about one shipped kernel: how to feed it, and what it should give."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensors: TypeAlias = dict[str, Array]
Sample: TypeAlias = Mapping[str, float]
Maker: TypeAlias = Callable[[np.random.Generator, list[int], Sample], Array]


class Example(NamedTuple):
    name: str
    reference: Callable[..., Tensors]
    """Takes `arguments()` by name, and returns the kernel's outputs by name."""
    inputs: Mapping[str, str]
    """Each input tensor's type and dims, such as "f16 M K" or "f32 T D/2", which rounds up."""
    samples: tuple[Sample, ...]
    """Dims and scalars worth trying. All are quick to run, and the last is the largest."""
    chips: tuple[str, ...] = ("davinci", "910b")
    rtol: float = 0.0
    atol: float = 0.0
    makers: Mapping[str, Maker] = MappingProxyType({})
    """For the inputs that must be more than noise: each takes a generator, a shape and a sample."""

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.s")

    def arguments(self, sample: Sample, seed: int = 0) -> dict[str, Any]:
        """Random input tensors for `sample`, with those of its values that no shape implies."""
        generator = np.random.default_rng(seed)
        arguments: dict[str, Any] = dict(sample)
        for name, declaration in self.inputs.items():
            element, *dims = declaration.split()
            shape = []
            for dim, _, divisor in (dim.partition("/") for dim in dims):
                shape.append(-(-int(sample[dim]) // int(divisor or 1)))
                arguments.pop(dim, None)
            make = self.makers.get(name)
            arguments[name] = (
                make(generator, shape, sample) if make else _random(generator, element, shape)
            )
        return arguments


def _random(generator: np.random.Generator, element: str, shape: list[int]) -> Array:
    if element == "u8":
        return generator.integers(0, 256, shape, dtype=np.uint8)
    if element == "s8":
        return generator.integers(-128, 128, shape, dtype=np.int8)
    values = generator.standard_normal(shape, dtype=np.float32)
    if element == "bf16":
        import ml_dtypes

        return values.astype(ml_dtypes.bfloat16)
    return values.astype({"f16": np.float16, "f32": np.float32}[element])
