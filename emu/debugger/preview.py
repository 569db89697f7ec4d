"""Which elements a vector, copy or cube instruction will read and write, before it runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..engine.resolved import NOWHERE, bytes_of, merged
from ..isa.instruction import Access
from ..launch import Array
from .errors import DebuggerError
from .operands import array_of, flat_indices, resolved_at
from .snapshot import Snapshot

MOST_BYTES = 1 << 24
Use = Literal["reads", "writes", "leaves undefined"]


@dataclass(frozen=True, eq=False)
class Touched:
    """The elements of one buffer or tensor that an instruction uses through one operand.

    `array[touched.indices]` picks them from `debugger.evaluate(touched.array)`. `outside` counts
    the bytes that are no element of it: the padding of fractals, or an overrun.
    """

    operand: str
    use: Use
    array: str
    shape: tuple[int, ...]
    indices: tuple[Array, ...] = field(repr=False)
    outside: int


def touched_elements(snapshot: Snapshot) -> Iterator[Touched]:
    """For the instruction at the snapshot's pc. The reads come first."""
    instruction = resolved_at(snapshot)
    instruction.include_indirect_runs(
        lambda start: snapshot.read_bytes(range(start, start + snapshot.extent(start))).data
    )
    arrays = {operand.name: array_of(snapshot, operand.name) for operand in instruction.addresses}
    uses: dict[Use, tuple[Access, bool]] = {
        "reads": (Access.READ, False),
        "writes": (Access.WRITE, False),
        "leaves undefined": (Access.WRITE, True),
    }
    for use, (access, padding) in uses.items():
        for operand, array in arrays.items():
            runs = merged(instruction.runs(operand, access, padding))
            if not len(runs):
                continue
            inside = np.clip(runs, array.span.start, array.span.stop)
            if np.diff(inside).sum() > MOST_BYTES:
                raise DebuggerError(f"{operand} touches more than {MOST_BYTES:,} bytes")
            found = flat_indices(array, bytes_of(inside))
            found = found[found != NOWHERE]
            elements = np.add.outer(np.unique(found), range(array.element.per_byte)).ravel()
            indices = np.unravel_index(elements, array.shape or (1,))[: len(array.shape)]
            outside = int(np.diff(runs).sum()) - len(found)
            yield Touched(operand, use, array.name, array.shape, indices, outside)
