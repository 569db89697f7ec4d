"""The data of the tile page. viewer/ holds its markup, style and scripts."""

import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...engine.resolved import NOWHERE
from ...isa.machine import Memory
from ...pages import column, write_page
from ..arrays import Selection
from ..errors import DebuggerError
from ..fractal_steps import Product
from ..operands import array_of, next_mmad
from ..snapshot import Snapshot
from .trail import Place, Trail, mmad_of

Json = dict[str, Any]
MOST_ELEMENTS, WRAPPED_WIDTH = 1 << 18, 128
_FRACTAL_BYTES = {Memory.L1: 512, Memory.L0A: 512, Memory.L0B: 512, Memory.L0C: 1024}
_VIEWER = Path(__file__).with_name("viewer")


def write_tile_page(file: BinaryIO, snapshot: Snapshot, tile: Selection | None, name: str) -> None:
    """The page is about the mmad that the tile meets, or with no tile about the next one.

    A tile that meets none gets a page of its own way. `name` is the tile as the user wrote it.
    """
    if tile is None:
        mmad: Snapshot | None = next_mmad(snapshot)
    else:
        _check(snapshot, tile)
        mmad = _mmad_meeting(snapshot, tile)
    if mmad:
        title = f"{mmad.index.mnemonic(mmad.pc)} on {mmad.index.line_name(mmad.pc)}"
        data, snapshot = _product(Product(mmad)), mmad
    else:
        assert tile
        title, data = name, _lone_tile(snapshot, tile)
    moment = f"core {snapshot.core}, block {snapshot.state.block}, cycle {snapshot.cycle:,}"
    write_page(file, _VIEWER, f"{snapshot.launch.kernel.name}: {title}", data | {"moment": moment})


def _check(snapshot: Snapshot, tile: Selection) -> None:
    if tile.element.per_byte > 1:
        raise DebuggerError(
            f"a tile of {tile.element} cannot be followed: its elements share bytes"
        )
    snapshot.check_reachable(tile)
    count = math.prod(tile.shape)
    if not 0 < count <= MOST_ELEMENTS:
        raise DebuggerError(
            f"a tile must have 1 to {MOST_ELEMENTS:,} elements, not {count:,}; "
            f"take a slice of {tile.name}"
        )


def _mmad_meeting(snapshot: Snapshot, tile: Selection) -> Snapshot | None:
    addresses = tile.addresses()[~tile.absent()]
    if not len(addresses):
        return None
    if tile.memory is Memory.L0C:
        return mmad_of(snapshot, addresses, is_output=True)
    # What a buffer holds now may have been used already, so the search starts at its writer.
    on_chip = tile.memory is not Memory.GM
    filled = snapshot.last_dispatched_write(addresses) if on_chip else None
    used = mmad_of(filled or snapshot, addresses, is_output=False)
    return used or mmad_of(snapshot, addresses, is_output=True)


def _product(product: Product) -> Json:
    snapshot, matrices = product.snapshot, []
    for role, operand in (("a", product.a), ("b", product.b), ("c", product.c)):
        _check(snapshot, operand)
        trail = Trail(Place.of(array_of(snapshot, role), operand.addresses()))
        if role == "c":
            trail.follow_on(snapshot)
        else:
            trail.follow_back(snapshot)
        values = product.partial_sums[-1] if role == "c" else snapshot.read(operand).masked()
        matrices.append(_matrix(snapshot, role, trail, values))
    sums = np.ma.stack(product.partial_sums)
    return {"matrices": matrices, "depth": product.depth, "partialSums": _values(sums)}


def _lone_tile(snapshot: Snapshot, tile: Selection) -> Json:
    """Its leading axes become rows, and one axis alone is wrapped."""
    width = tile.shape[-1] if len(tile.shape) > 1 else min(math.prod(tile.shape), WRAPPED_WIDTH)

    def in_rows(array: Any, filler: int) -> Any:
        flat = np.pad(array.ravel(), (0, -array.size % width), constant_values=filler)
        return flat.reshape(-1, width)

    addresses = in_rows(np.where(tile.absent(), NOWHERE, tile.addresses()), NOWHERE)
    whole = snapshot.expressions.array(tile.name)._replace(packing=tile.packing)
    trail = Trail(Place.of(whole, addresses))
    trail.follow_back(snapshot)
    if tile.memory is not Memory.UB:
        trail.follow_on(snapshot)
    contents = snapshot.read(tile)
    values = in_rows(contents.values.astype(np.float64), 0), in_rows(contents.undefined, True)
    return {"matrices": [_matrix(snapshot, "tile", trail, np.ma.masked_array(*values))]}


def _values(values: Any) -> Json:
    return {
        "values": column(values.data.astype(np.float64), "f8"),
        "undefined": column(np.ma.getmaskarray(values), "u1"),
    }


def _matrix(snapshot: Snapshot, role: str, trail: Trail, values: Any) -> Json:
    places = trail.places
    start = next(number for number, place in enumerate(places) if place is trail.start)
    return {
        "role": role,
        "shape": values.shape,
        "start": start,
        "places": [_place(snapshot, place) for place in places],
        **_values(values),
    }


def _place(snapshot: Snapshot, place: Place) -> Json:
    array, index = place.array, snapshot.index
    assert array.memory is not None
    is_fractal = array.layout != "nd" or array.memory in _FRACTAL_BYTES
    offsets = np.where(place.addresses == NOWHERE, NOWHERE, place.addresses - array.address)
    return {
        "memory": array.memory.name,
        "name": array.name,
        "shape": array.shape,
        "type": array.element.name,
        "layout": array.layout,
        "elementBytes": array.element.size,
        "fractalBytes": _FRACTAL_BYTES.get(array.memory, 512) if is_fractal else 0,
        "offsets": column(offsets, "f8"),
        "indices": column(place.indices, "f8"),
        "copies": list(
            dict.fromkeys(f"{index.line_name(pc)}: {index.mnemonic(pc)}" for pc in place.pcs)
        ),
    }
