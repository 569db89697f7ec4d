"""Carries out `.sync auto` on a kernel's finished instructions."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..analysis.sync.auto import Insertion, plan_insertions
from ..analysis.sync.dependences import Assumptions
from ..diag.location import Location
from ..isa.binary import Inserted, Kernel
from ..isa.encoding import Value
from ..isa.machine import Memory
from ..isa.table import ROWS
from .layout import Placed

_ACCESSES = {row.opcode for row in ROWS if row.addresses}


class Synchronised(NamedTuple):
    """The lists give the new index of each old one, and of the end."""

    code: list[Placed]
    starts: Sequence[int]  # of all that was put ahead of an instruction
    labels: Sequence[int]  # to which a jump to it goes
    inserted: dict[int, Inserted]


def synchronise(
    kernel: Kernel, code: list[Placed], entries: Collection[int], raw_memories: Collection[Memory]
) -> Synchronised:
    for index, each in enumerate(code):
        if each.target is not None:
            each.encoded.operands["label"] = Value(each.target - index)
    assumptions = Assumptions(kernel.disjoint, raw_memories)
    plan = plan_insertions(kernel, [each.encoded for each in code], entries, assumptions)
    above = {spot.pc: each for spot, each in plan.items() if not spot.below_labels}
    below = {spot.pc: each for spot, each in plan.items() if spot.below_labels}
    jumped_to = {*entries, *(each.target for each in code)}
    new: list[Placed] = []
    starts, labels, inserted = [], [], {}

    def insert(insertions: list[Insertion], previous: Location | None, following: Location) -> None:
        for encoded, earlier, later, advice in insertions:
            # A set belongs with the line that it follows, and a wait with the one that it holds.
            previous = previous if encoded.row.name == "set_flag" else None
            label = encoded.operands.get("label")
            target = len(new) + label.offset if label else None
            inserted[len(new)] = Inserted(code[earlier].location, code[later].location, advice)
            new.append(Placed(encoded, target, previous or following))

    for index, each in enumerate(code):
        previous = code[index - 1].location if index and index not in entries else each.location
        starts.append(len(new))
        if index in above:
            insert(above[index], previous, previous)
        labels.append(len(new))
        if index in below:
            follows = index not in jumped_to and code[index - 1].encoded.row.opcode in _ACCESSES
            insert(below[index], previous if follows else None, each.location)
        new.append(each)
    starts.append(len(new))
    labels.append(len(new))
    for index, each in enumerate(new):
        if each.target is not None and index not in inserted:
            new[index] = each._replace(target=labels[each.target])
    return Synchronised(new, starts, labels, inserted)
