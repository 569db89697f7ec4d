"""Checks a kernel's arguments and options, and gathers them into a Launch."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..analysis.addresses import AddressMap
from ..analysis.kernel import KernelIndex
from ..errors import LaunchError, choices_hint
from ..host import resources
from ..host.files import PathLike
from ..isa.binary import Binary, Kernel, Tensor
from ..isa.chip import Chip, ChipError, load_chip
from . import limits
from .limits import integer_in
from .options import Options, allowed_checks
from .placement import Placement, check_all_run_at_once, place, survey
from .tensors import (
    Archived,
    Array,
    Given,
    Shape,
    check_type,
    conform,
    random_tensor,
    receive,
    size_of,
)
from .values import (
    DimBinder,
    Values,
    argument_block,
    bind_scalars,
    check_requirements,
    shape_of,
    work_out,
)

INPUT_ROLES = ("in", "inout")
OUTPUT_ROLES = ("out", "inout")


@dataclass(frozen=True, eq=False)
class Launch:
    """Everything that one run needs. Any number of machines may be made from it."""

    binary: Binary
    kernel: Kernel
    chip: Chip
    blocks: int
    slots: int  # blocks that run at once
    placement: Placement
    values: Mapping[str, float]  # dims and scalars
    shapes: Mapping[str, Shape]  # of every tensor
    inputs: Mapping[str, Array]  # contiguous and read-only; a timing-only run may lack any
    arguments: tuple[int, ...]  # the block at Para_base
    options: Options

    @property
    def cores(self) -> int:
        """How many are in use."""
        return self.slots * self.placement.cores_per_block(self.chip)

    @cached_property
    def index(self) -> KernelIndex:
        return KernelIndex(self.kernel, self.binary.sources)

    @cached_property
    def addresses(self) -> AddressMap:
        return AddressMap(self.kernel, self.shapes)

    def output(self, name: str) -> Tensor:
        """The tensor of this name among those that the run will give back."""
        outputs = {t.name: t for t in self.kernel.tensors if t.role in OUTPUT_ROLES}
        if name not in outputs:
            fix = choices_hint(name, outputs, "its outputs are")
            raise LaunchError.saying(f"kernel {self.kernel.name} has no output {name}", fix=fix)
        if self.options.timing_only:
            raise LaunchError.saying(f"a timing-only run does not compute {name}")
        return outputs[name]


def prepare(
    binary: Binary,
    arguments: Mapping[str, object] | None = None,
    *,
    kernel: str | None = None,
    chip: PathLike | Chip = "davinci",
    blocks: int | None = None,
    check: bool = True,
    allow: Iterable[str] = (),
    timing_only: bool = False,
    random: bool = False,
    seed: int = 0,
    shuffle: int | None = None,
    max_cycles: int | None = None,
    threads: int | None = None,
) -> Launch:
    """Raises LaunchError. A tensor may be given as a path, and a dim or scalar as text."""
    try:
        chosen, target = select_kernel(binary, kernel), open_chip(chip)
        uses = survey(KernelIndex(chosen))
        placement = place(chosen, uses, target)
        capacity = placement.capacity(target)

        arguments = receive_arguments(chosen, arguments)
        given = _given_inputs(chosen, arguments, required=not (random or timing_only))
        scalars = bind_scalars(chosen, arguments)
        binder = DimBinder(chosen, scalars | {"CORES": capacity})
        values = binder.bind(arguments, given) | scalars
        check_requirements(chosen, values | {"CORES": capacity})  # .blocks may rely on them
        count = _block_count(chosen, blocks, values | {"CORES": capacity})
        scope = values | {"CORES": capacity, "BLOCKS": count}
        check_requirements(chosen, scope)
        check_all_run_at_once(uses, count, capacity, target)
        shapes = {tensor.name: shape_of(tensor, scope) for tensor in chosen.tensors}

        slots = min(count, capacity)
        cores = slots * placement.cores_per_block(target)
        options = Options(
            bool(check),
            allowed_checks(allow),
            bool(timing_only),
            _optional("shuffle", shuffle, 0, limits.MAX_SEED),
            _optional("max_cycles", max_cycles, 1, limits.MAX_CYCLES)
            or limits.DEFAULT_CYCLES // cores,
            _optional("threads", threads, 1, resources.MAX_THREADS) or resources.host_cores(),
        )
        block = argument_block(chosen, scope)
        inputs = {
            t.name: conform(t, shapes[t.name], given[t.name], binder.explain(t))
            for t in chosen.tensors
            if t.name in given
        }
        # Without the data path, only a scalar load can see an input.
        if timing_only and not any(use.row.name == "ld" for use in uses):
            inputs = {}
        elif random:
            inputs |= _random_inputs(chosen, shapes, inputs, seed)
    except LaunchError as error:
        raise LaunchError(error.findings, binary.sources) from None
    return Launch(
        binary, chosen, target, count, slots, placement, values, shapes, inputs, block, options
    )


def select_kernel(binary: Binary, name: str | None) -> Kernel:
    kernels = {kernel.name: kernel for kernel in binary.kernels}
    if name is None and len(kernels) > 1:
        message = f"the program has {len(kernels)} kernels: {', '.join(kernels)}"
        raise LaunchError.saying(message, fix="pick one with --kernel NAME, or kernel= in Python")
    if name is not None and name not in kernels:
        fix = choices_hint(str(name), kernels, "its kernels are")
        raise LaunchError.saying(f"the program has no kernel {name}", fix=fix)
    return binary.kernels[0] if name is None else kernels[name]


def open_chip(chip: PathLike | Chip) -> Chip:
    if not isinstance(chip, str | os.PathLike | Chip):
        raise LaunchError.saying(f"chip is {chip!r:.60}, but must be a name or a path")
    try:
        return chip if isinstance(chip, Chip) else load_chip(chip)
    except ChipError as error:
        raise LaunchError.saying(str(error)) from None


def receive_arguments(kernel: Kernel, arguments: Mapping[str, object] | None) -> dict[str, object]:
    """Checks the names and opens the files. Each tensor becomes a `Given`."""
    if not isinstance(arguments, Mapping | None):
        message = f"the arguments must be a mapping by name, not {type(arguments).__name__}"
        raise LaunchError.saying(message, fix='write program.run({"x": x})')
    tensors = [tensor.name for tensor in kernel.tensors if tensor.role in INPUT_ROLES]
    numbers = [*(dim.name for dim in kernel.dims), *(scalar.name for scalar in kernel.scalars)]
    received: dict[str, object] = {}
    for name, value in (arguments or {}).items():
        if name in tensors:
            received[name] = receive(name, value)
        elif name in numbers:
            received[name] = receive(name, value).array if isinstance(value, Archived) else value
        elif not isinstance(value, Archived):
            raise _unknown_argument(kernel, str(name), tensors + numbers)
    return received


def _unknown_argument(kernel: Kernel, name: str, known: list[str]) -> LaunchError:
    for tensor in kernel.tensors:
        if tensor.name == name:
            fix = f"save it with --out {name}=FILE, or read result.outputs in Python"
            message = f"{name} is declared .{tensor.role}, so it takes no data"
            return LaunchError.saying(message, tensor.location, fix * (tensor.role == "out"))
    fix = choices_hint(name, known, "it takes")
    if name in kernel.constants:
        fix = f"{name} is fixed at assembly: a .default is set with -D {name}=VALUE"
    return LaunchError.saying(f"kernel {kernel.name} has no input, dim or scalar {name}", fix=fix)


def _given_inputs(
    kernel: Kernel, arguments: Mapping[str, object], required: bool
) -> dict[str, Given]:
    given = {name: value for name, value in arguments.items() if isinstance(value, Given)}
    missing = []
    for tensor in kernel.tensors:
        if tensor.name in given:
            check_type(tensor, given[tensor.name])
        elif tensor.role in INPUT_ROLES:
            missing.append(tensor)
    if missing and required:
        names, first = ", ".join(tensor.name for tensor in missing), missing[0]
        message = f"no data for input{'s' * (len(missing) > 1)} {names}"
        fix = f"give {first.name}={first.name}.npy, or fill what is missing with --random"
        raise LaunchError.saying(message, first.location, fix)
    return given


def _block_count(kernel: Kernel, blocks: int | None, scope: Values) -> int:
    if blocks is not None or kernel.blocks is None:
        return _optional("blocks", blocks, 1, limits.MAX_BLOCKS) or 1
    expression, location = kernel.blocks
    count = work_out(expression, scope, location)
    return integer_in("the number of blocks", count, 1, limits.MAX_BLOCKS, location)


def _optional(name: str, value: int | None, low: int, high: int) -> int | None:
    return None if value is None else integer_in(name, value, low, high)


def _random_inputs(
    kernel: Kernel, shapes: Mapping[str, Shape], given: Mapping[str, Array], seed: int
) -> dict[str, Array]:
    seed = integer_in("seed", seed, 0, limits.MAX_SEED)
    wanted = [t for t in kernel.tensors if t.role in INPUT_ROLES and t.name not in given]
    # The outputs count too, so that a launch that cannot fit is refused before it is filled.
    total = sum(size_of(t, shapes[t.name]) for t in kernel.tensors if t.name not in given)
    with resources.allocating("the tensors", total):
        np.empty(total, np.uint8)
        return {t.name: random_tensor(t, shapes[t.name], seed) for t in wanted}
