"""Takes a kernel's arguments as the user gives them: arrays, files, archives and numbers."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..errors import LaunchError, choices_hint
from ..isa.binary import Kernel
from .random_inputs import RandomRange, random_range
from .tensors import Given

INPUT_ROLES = ("in", "inout")


class Archived(NamedTuple):
    """The argument is in this archive, along with arrays that the kernel may have no use for."""

    path: str
    keys: tuple[str, ...]


def receive(name: str, value: object) -> Given:
    """Takes an array or another framework's tensor without copying it, or reads a file."""
    if isinstance(value, Given):
        return value
    if isinstance(value, Archived):
        return receive(name, value.path)
    if isinstance(value, str | os.PathLike):
        from .tensor_files import read_tensor

        return read_tensor(name, os.fspath(value))
    if isinstance(value, bytes | bytearray):
        return Given(np.frombuffer(value, np.uint8), "the byte string", raw=True)
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        from .dlpack import from_dlpack

        return Given(from_dlpack(name, value), "the tensor")
    try:
        return Given(np.asarray(value), "the array")
    except (TypeError, ValueError) as error:
        raise LaunchError.saying(f"{name} is not an array: {error}") from None


def receive_arguments(kernel: Kernel, arguments: Mapping[str, object] | None) -> dict[str, object]:
    """Checks the names and reads the files. Each tensor becomes a `Given` or a `RandomRange`."""
    if not isinstance(arguments, Mapping | None):
        message = f"the arguments must be a mapping by name, not {type(arguments).__name__}"
        raise LaunchError.saying(message, fix='write program.run({"x": x})')
    tensors = [tensor.name for tensor in kernel.tensors if tensor.role in INPUT_ROLES]
    numbers = [*(dim.name for dim in kernel.dims), *(scalar.name for scalar in kernel.scalars)]
    received: dict[str, object] = {}
    for name, value in (arguments or {}).items():
        if name in tensors:
            received[name] = _receive_tensor(name, value)
        elif name in numbers:
            received[name] = receive(name, value).array if isinstance(value, Archived) else value
        elif not isinstance(value, Archived):
            raise _unknown_argument(kernel, str(name), tensors + numbers)
        elif {*tensors, *numbers}.isdisjoint(value.keys):
            raise _useless_archive(kernel, value, tensors)
    return received


def _receive_tensor(name: str, value: object) -> Given | RandomRange:
    if isinstance(value, RandomRange):
        return value
    return random_range(name, value) or receive(name, value)


def _unknown_argument(kernel: Kernel, name: str, known: list[str]) -> LaunchError:
    for tensor in kernel.tensors:
        if tensor.name == name:
            message, fix = f"{name} is declared .{tensor.role}, so it takes no data", ""
            if tensor.role == "out":
                fix = f"save it with --out {name}=FILE, or read result.outputs in Python"
            return LaunchError.saying(message, tensor.location, fix)
    fix = choices_hint(name, known, "it takes")
    if name in kernel.constants:
        fix = f"{name} is fixed at assembly: a .default is set with -D {name}=VALUE"
    return LaunchError.saying(f"kernel {kernel.name} has no input, dim or scalar {name}", fix=fix)


def _useless_archive(kernel: Kernel, archive: Archived, tensors: list[str]) -> LaunchError:
    from .tensor_files import list_keys

    message = (
        f"{archive.path} supplies nothing: it holds {list_keys(archive.keys)}, "
        f"and the inputs of {kernel.name} are {list_keys(tensors)}"
    )
    if not tensors:
        return LaunchError.saying(message, fix="leave it out")
    first = tensors[0]
    fix = (
        f"pick an array as {first}={archive.path}:{archive.keys[0]}, or save the arrays "
        f"under the inputs' names, as in np.savez(file, {first}={first})"
    )
    return LaunchError.saying(message, fix=fix)
