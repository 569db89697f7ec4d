"""Widens what a timing-only launch computes, until it covers all that the scalar unit reads.

Each step adds the buffer or tensor that the last attempt could not read. So the steps follow the
data back from the scalar load to the inputs, and everything else is still skipped.
"""

from collections.abc import Iterable
from dataclasses import replace

from ..host.resources import allocating
from ..isa.binary import Tensor
from ..isa.machine import WINDOW_SHIFT, memory_of, tensor_address
from .inputs import INPUT_ROLES
from .prepare import Launch
from .random_inputs import random_tensor

# Each attempt starts again, so after this many a whole memory is taken at once.
_MOST_ATTEMPTS = 16
_RESULTS = range(1)  # to the core, address 0 stands for the result registers


def with_data_at(launch: Launch, pc: int, address: int, length: int) -> Launch | None:
    """The launch that also computes what the instruction at `pc` reads; None if it cannot."""
    tensor = launch.addresses.tensor_at(address)
    if tensor:
        start = tensor_address(launch.kernel.tensors.index(tensor))
        added = [range(start, start + launch.sizes[tensor.name])]
    else:
        added = _on_chip_ranges(launch, range(address, address + length)) if length else [_RESULTS]
    needed = _merged([*launch.needed, *added])
    if needed == launch.needed:
        return None
    launch = replace(launch, needed=needed, attempts=launch.attempts + 1)
    if not tensor or tensor.role not in INPUT_ROLES or tensor.name in launch.inputs:
        return launch
    # What the scalar unit loads straight from an input is a size or a table, not worth guessing.
    is_direct = launch.index.instruction(pc).row.name == "ld"
    return None if is_direct else _with_random(launch, tensor)


def _on_chip_ranges(launch: Launch, wanted: range) -> list[range]:
    buffers = [range(b.address, b.address + b.size) for b in launch.kernel.buffers]
    touched = _merged(b for b in buffers if b.start < wanted.stop and wanted.start < b.stop)
    is_covered = any(wanted[0] in part and wanted[-1] in part for part in touched)
    if is_covered and launch.attempts < _MOST_ATTEMPTS:
        return list(touched)
    memory = memory_of(wanted.start)
    return [range(memory.base, memory.base + (1 << WINDOW_SHIFT - 1))] if memory else []


def _merged(ranges: Iterable[range]) -> tuple[range, ...]:
    merged: list[range] = []
    for part in sorted(ranges, key=lambda part: part.start):
        if merged and part.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, part.stop))
        else:
            merged.append(part)
    return tuple(merged)


def _with_random(launch: Launch, tensor: Tensor) -> Launch:
    name = tensor.name
    with allocating(f"random values for {name}", launch.sizes[name]):
        values = random_tensor(tensor, launch.shapes[name], 0)
    note = (
        f"the scalar unit reads data from {name}, which has none, so random values stand in; "
        f"if they steer the kernel, give {name}"
    )
    return replace(launch, inputs={**launch.inputs, name: values}, notes=(*launch.notes, note))
