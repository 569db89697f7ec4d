"""Follows each element of a matrix through the copies that brought it and that take it on."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...engine.resolved import NOWHERE, merged
from ...isa.instruction import Access, Cost
from ...isa.machine import Memory, memory_of
from ...launch import Array
from ..arrays import Selection
from ..operands import array_of, flat_indices
from ..snapshot import Snapshot

MOST_SEARCHES = 400  # for one matrix; the rest of its trail stays unknown


class Place(NamedTuple):
    """Where a matrix lies in one memory. Both arrays have its shape, and NOWHERE where unknown."""

    array: Selection  # the buffer or tensor
    addresses: Array
    indices: Array  # in the array's row-major order
    pcs: list[int]  # of the copies between this place and its neighbour nearer the trail's start

    @classmethod
    def of(cls, array: Selection, addresses: Array) -> "Place":
        return cls(array, addresses, flat_indices(array, addresses), [])


def _look_up(keys: Array, values: Array, wanted: Array) -> Array:
    """For each of `wanted`, the value of the first equal key, or NOWHERE."""
    keys, firsts = np.unique(keys, return_index=True)
    if not len(keys):
        return np.full(wanted.shape, NOWHERE)
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, values[firsts[at]], NOWHERE)


def touches(snapshot: Snapshot, access: Access, addresses: Array) -> Array:
    """Which of the addresses the instruction at the snapshot's pc reads, or writes."""
    instruction = snapshot.resolved
    if instruction is None:
        return np.zeros(addresses.shape, bool)
    runs = [instruction.runs(operand.name, access) for operand in instruction.addresses]
    if access is Access.WRITE:
        runs += [instruction.runs(operand.name, access, True) for operand in instruction.addresses]
    edges = merged(np.concatenate(runs)).ravel()
    return np.asarray(np.searchsorted(edges, addresses, side="right") % 2 == 1)


def users(snapshot: Snapshot, access: Access, addresses: Array) -> Iterator[Snapshot]:
    """The copies and mmads that will read, or write, any of the addresses, from now on."""
    memory = memory_of(int(addresses.max()))
    pcs = [
        pc
        for pc, each in snapshot.index.instructions.items()
        if each.row.cost in (Cost.PATH, Cost.CUBE)
        and any(memory in o.memories and access in o.access for o in each.row.addresses)
    ]
    for later in islice(snapshot.upcoming(pcs), MOST_SEARCHES):
        if memory is not Memory.GM and later.state.block != snapshot.state.block:
            return
        if touches(later, access, addresses).any():
            yield later


def _is_copy(snapshot: Snapshot) -> bool:
    instruction = snapshot.resolved
    if not instruction or not instruction.in_bounds or not instruction.row.path:
        return False
    return instruction.row.path.src is not None


class Trail:
    """The places of one matrix, in the order in which its data passes through them."""

    def __init__(self, start: Place) -> None:
        self.start = start
        self._earlier: dict[tuple[int, str], Place] = {}  # by distance from the start, and name
        self._later: list[Place] = []
        self._searches = MOST_SEARCHES

    @property
    def places(self) -> list[Place]:
        earlier = [self._earlier[key] for key in sorted(self._earlier, reverse=True)]
        return [*earlier, self.start, *self._later]

    def follow_back(self, snapshot: Snapshot) -> None:
        self._back(snapshot, self.start.addresses, 1)

    def _back(self, snapshot: Snapshot, addresses: Array, distance: int) -> None:
        """The latest write to any of the addresses comes first, so none is seen out of date."""
        left: Array = addresses != NOWHERE
        while left.any() and self._searches and memory_of(int(addresses.max())) is not Memory.GM:
            self._searches -= 1
            writer = snapshot.last_dispatched_write(addresses[left])
            if writer is None:
                return
            written = left & touches(writer, Access.WRITE, addresses)
            snapshot, left = writer, left & ~written
            if not _is_copy(writer) or writer.resolved is None:
                continue
            sources = np.where(written, _look_up(*writer.resolved.moves(), addresses), NOWHERE)
            if (sources != NOWHERE).any():
                array = array_of(writer, "src")
                key = (distance, array.name)
                self._earlier[key] = _joined(self._earlier.get(key), array, sources, writer.pc)
                self._back(writer, sources, distance + 1)

    def follow_on(self, snapshot: Snapshot) -> None:
        """Through the next copies that read it, until it reaches GM or nothing copies it."""
        addresses = self.start.addresses
        while len(self._later) < len(Memory):
            place, left = None, addresses != NOWHERE
            for reader in filter(_is_copy, users(snapshot, Access.READ, addresses)):
                assert reader.resolved
                written, read = reader.resolved.moves()
                targets = np.where(left, _look_up(read, written, addresses), NOWHERE)
                array = array_of(reader, "dst")
                if (targets == NOWHERE).all() or (place and place.array.name != array.name):
                    break  # This copy takes the buffer's next contents.
                place, snapshot = _joined(place, array, targets, reader.pc), reader
                left &= targets == NOWHERE
                if not left.any():
                    break
            if place is None:
                return
            self._later.append(place)
            addresses = place.addresses
            if place.array.memory in (Memory.GM, Memory.UB):
                return  # The vector unit may change it in UB, so it is not followed further.


def _joined(place: Place | None, array: Selection, addresses: Array, pc: int) -> Place:
    """`place` with the elements that one more copy moves."""
    added = Place.of(array, addresses)
    if place is None:
        return added._replace(pcs=[pc])
    is_new = addresses != NOWHERE
    return Place(
        array,
        np.where(is_new, addresses, place.addresses),
        np.where(is_new, added.indices, place.indices),
        list(dict.fromkeys([*place.pcs, pc])),
    )


def mmad_of(snapshot: Snapshot, addresses: Array, is_output: bool) -> Snapshot | None:
    """The mmad that a tile goes into, or with `is_output` that it comes from."""
    for _ in Memory:
        if is_output:
            is_on_chip = memory_of(int(addresses.max())) is not Memory.GM
            found = snapshot.last_dispatched_write(addresses) if is_on_chip else None
            found = found or next(users(snapshot, Access.WRITE, addresses), None)
        else:
            found = next(users(snapshot, Access.READ, addresses), None)
        if found is None or found.resolved is None:
            return None
        if found.resolved.row.cost is Cost.CUBE:
            return found
        if not _is_copy(found):
            return None
        written, read = found.resolved.moves()
        moved = (
            _look_up(written, read, addresses) if is_output else _look_up(read, written, addresses)
        )
        snapshot, addresses = found, moved[moved != NOWHERE]
        if not len(addresses):
            return None
    return None
