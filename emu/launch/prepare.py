"""Checks a kernel's arguments and options, and gathers them into a Launch."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Unpack

import numpy as np

from ..analysis.addresses import AddressMap
from ..analysis.kernel import KernelIndex
from ..errors import LaunchError, choices_hint
from ..host import resources
from ..host.caching import cached_by_identity
from ..host.files import PathLike
from ..isa.binary import Binary, Kernel, StaticWarning, Tensor
from ..isa.chip import Chip, ChipError, load_chip
from . import limits
from .features import check_features
from .gm import DeviceState
from .inputs import INPUT_ROLES, receive_arguments
from .limits import integer_in, optional_integer_in
from .options import Options, RunOptions, checked_options, with_defaults
from .placement import Placement, Use, check_all_run_at_once, place, survey
from .random_inputs import RandomRange, random_tensor
from .tensors import Array, Given, Shape, as_row_major, check_shape, check_type, size_of
from .values import (
    DimBinder,
    Values,
    argument_words,
    bind_scalars,
    check_requirements,
    range_warnings,
    shape_of,
    work_out,
)

OUTPUT_ROLES = ("out", "inout")
WRITTEN_ROLES = (*OUTPUT_ROLES, "workspace")
# The tensors that a device holds already, with what is known of their types and shapes.
Resident = Mapping[str, Given | None]


@dataclass(frozen=True, eq=False)
class Launch:
    """Everything that one run needs. Any number of machines may be made from it."""

    binary: Binary
    kernel: Kernel
    chip: Chip
    blocks: int
    concurrent_blocks: int
    placement: Placement
    values: Mapping[str, float]  # dims and scalars
    shapes: Mapping[str, Shape]  # of every tensor
    inputs: Mapping[str, Array]  # contiguous and read-only; a timing-only run may lack any
    arguments: tuple[int, ...]  # the words at Para_base
    options: Options
    scalar_unit_reads_data: bool
    warnings: tuple[StaticWarning, ...]  # about the numbers that it was given
    device: DeviceState | None = None  # what a traced launch found there; a machine copies it
    # What a timing-only launch has turned out to need; see needed_data.py.
    needed: tuple[range, ...] = ()
    attempts: int = 0
    notes: tuple[str, ...] = ()

    @property
    def cores(self) -> int:
        """How many are in use."""
        return self.concurrent_blocks * self.placement.cores_per_block(self.chip)

    @cached_property
    def index(self) -> KernelIndex:
        return _index_of(self.binary, self.kernel)

    @cached_property
    def addresses(self) -> AddressMap:
        return AddressMap(self.kernel, self.shapes)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The bytes of every tensor."""
        return {t.name: size_of(t, self.shapes[t.name]) for t in self.kernel.tensors}

    def with_inputs(self, inputs: Mapping[str, Array]) -> "Launch":
        """Unlike `replace`, this keeps what the properties have cached."""
        launch = copy.copy(self)
        vars(launch)["inputs"] = inputs
        return launch

    def output(self, name: str) -> Tensor:
        """The tensor of this name among those that the run writes, workspaces included."""
        outputs = {t.name: t for t in self.kernel.tensors if t.role in WRITTEN_ROLES}
        if name not in outputs:
            fix = choices_hint(name, outputs, "its outputs are")
            raise LaunchError.saying(f"kernel {self.kernel.name} has no output {name}", fix=fix)
        if self.options.timing_only:
            raise LaunchError.saying(f"a timing-only run does not compute {name}")
        return outputs[name]


def prepare(
    binary: Binary,
    arguments: Mapping[str, object] | None = None,
    resident: Resident | None = None,
    **options: Unpack[RunOptions],
) -> Launch:
    """Raises LaunchError. A tensor may be given as a path, and a dim or scalar as text."""
    try:
        return _prepare(binary, arguments, resident or {}, with_defaults(options))
    except LaunchError as error:
        raise type(error)(error.findings, binary.sources) from None


def _prepare(
    binary: Binary, arguments: Mapping[str, object] | None, resident: Resident, asked: RunOptions
) -> Launch:
    kernel, chip = select_kernel(binary, asked["kernel"]), open_chip(asked["chip"])
    admitted = _admit(_index_of(binary, kernel), chip)
    placement, capacity = admitted.placement, admitted.placement.capacity(chip)

    arguments = receive_arguments(kernel, arguments)
    given = {name: value for name, value in arguments.items() if isinstance(value, Given)}
    shaped = given | {name: value for name, value in resident.items() if value is not None}
    for tensor in kernel.tensors:
        if tensor.name in shaped:
            check_type(tensor, shaped[tensor.name])
    absent = [
        t for t in kernel.tensors if t.role in INPUT_ROLES and t.name not in {*given, *resident}
    ]
    if not (asked["random"] or asked["timing_only"]):
        _require_inputs([tensor for tensor in absent if tensor.name not in arguments])
    scalars = bind_scalars(kernel, arguments)
    binder = DimBinder(kernel, scalars | {"CORES": capacity})
    values = binder.bind(arguments, shaped) | scalars
    scope, shapes, words = admitted.geometry(kernel, chip, values, asked["blocks"])
    blocks = int(scope["BLOCKS"])

    at_once = min(blocks, capacity)
    options = checked_options(asked, cores=at_once * placement.cores_per_block(chip))
    for tensor in kernel.tensors:
        data = shaped.get(tensor.name)
        if data and (data.raw or data.array.shape != shapes[tensor.name]):
            check_shape(tensor, shapes[tensor.name], data, binder.explain(tensor))
    inputs = {
        t.name: as_row_major(t, shapes[t.name], given[t.name])
        for t in kernel.tensors
        if t.name in given
    }
    ranges = {
        name: value.with_dims(name, values)
        for name, value in arguments.items()
        if isinstance(value, RandomRange)
    }
    # Without the data path, only the scalar unit can see an input.
    if options.timing_only and not admitted.scalar_unit_reads_data:
        inputs = {}
    elif asked["random"] or ranges:
        wanted = {t.name: ranges.get(t.name) for t in absent if asked["random"] or t.name in ranges}
        inputs |= _random_inputs(kernel, shapes, inputs, wanted, asked["seed"])
    return Launch(
        binary,
        kernel,
        chip,
        blocks,
        at_once,
        placement,
        values,
        shapes,
        inputs,
        words,
        options,
        admitted.scalar_unit_reads_data,
        range_warnings(kernel, arguments, scope),
    )


@cached_by_identity
def _indexes(binary: Binary) -> dict[int, KernelIndex]:
    return {id(kernel): KernelIndex(kernel, binary.sources) for kernel in binary.kernels}


def _index_of(binary: Binary, kernel: Kernel) -> KernelIndex:
    """All launches of a kernel share one index, so that its code is decoded once."""
    return _indexes(binary).get(id(kernel)) or KernelIndex(kernel, binary.sources)


class _Geometry(NamedTuple):
    scope: Values  # the dims and scalars, with CORES and BLOCKS
    shapes: dict[str, Shape]
    words: tuple[int, ...]  # at Para_base


class _Admitted:
    """What all launches of a kernel on a chip share. It refers to neither, for the cache's sake."""

    def __init__(self, uses: list[Use], placement: Placement):
        self.uses, self.placement = uses, placement
        self.scalar_unit_reads_data = any(use.row.name == "ld" or use.row.results for use in uses)
        self._last: tuple[str, _Geometry] | None = None

    def geometry(self, kernel: Kernel, chip: Chip, values: Values, blocks: int | None) -> _Geometry:
        """Works out the launch expressions, unless the last launch had the same values."""
        blocks = optional_integer_in("blocks", blocks, 1, limits.MAX_BLOCKS)
        key, last = repr((values, blocks)), self._last  # as text, in which 0.0 is not -0.0
        if last and last[0] == key:
            return last[1]
        capacity = self.placement.capacity(chip)
        scope = values | {"CORES": capacity}
        check_requirements(kernel, scope)  # .blocks may rely on them
        scope["BLOCKS"] = count = block_count(kernel, blocks, scope)
        check_requirements(kernel, scope)
        check_all_run_at_once(self.uses, count, capacity, chip)
        shapes = {tensor.name: shape_of(tensor, scope) for tensor in kernel.tensors}
        geometry = _Geometry(scope, shapes, argument_words(kernel, scope))
        self._last = key, geometry
        return geometry


@cached_by_identity
def _admit(index: KernelIndex, chip: Chip) -> _Admitted:
    """Raises LaunchError if the chip cannot run the kernel."""
    check_features(index, chip)
    uses = survey(index)
    return _Admitted(uses, place(index.kernel, uses, chip))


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


def _require_inputs(missing: list[Tensor]) -> None:
    if missing:
        names, first = ", ".join(tensor.name for tensor in missing), missing[0]
        noun = "inputs" if len(missing) > 1 else "input"
        fix = f"give {first.name}={first.name}.npy, or fill what is missing with --random"
        raise LaunchError.saying(f"no data for {noun} {names}", first.location, fix)


def block_count(kernel: Kernel, blocks: int | None, scope: Values) -> int:
    if blocks is not None or kernel.blocks is None:
        return optional_integer_in("blocks", blocks, 1, limits.MAX_BLOCKS) or 1
    expression, location = kernel.blocks
    count = work_out(expression, scope, location)
    return integer_in("the number of blocks", count, 1, limits.MAX_BLOCKS, location)


def _random_inputs(
    kernel: Kernel,
    shapes: Mapping[str, Shape],
    given: Mapping[str, Array],
    wanted: Mapping[str, RandomRange | None],
    seed: int,
) -> dict[str, Array]:
    seed = integer_in("seed", seed, 0, limits.MAX_SEED)
    # The outputs count too, so that a launch that cannot fit is refused before it is filled.
    total = sum(size_of(t, shapes[t.name]) for t in kernel.tensors if t.name not in given)
    with resources.allocating("the tensors", total):
        np.empty(total, np.uint8)
        return {
            t.name: random_tensor(t, shapes[t.name], seed, wanted[t.name])
            for t in kernel.tensors
            if t.name in wanted
        }
