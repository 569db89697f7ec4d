"""The part of a trace that says what a launch found on its device."""

import zipfile
from typing import Any

import numpy as np

from ..isa.integers import ceil_div
from .gm import L2, Allocation, DeviceState, Extent
from .prepare import Launch
from .tensors import Array
from .trace_members import MANIFEST, Unreadable, field, member

_DIRTY = "device/l2_dirty.bin"
_MOST_FILLS = 1 << 62


def describe_device(state: DeviceState) -> tuple[dict[str, Any], dict[str, Array]]:
    """The manifest's `device`, and the members that go with it."""
    allocations = list(dict.fromkeys(extent.allocation for extent in state.extents.values()))
    members = {_DIRTY: np.packbits(state.l2.dirty, bitorder="little")}
    for number, allocation in enumerate(allocations):
        members[f"device/{number}/defined.bin"] = allocation.defined
        members[f"device/{number}/l2_stamps.bin"] = allocation.l2_stamps
        if allocation.has_data:
            members[f"device/{number}/data.bin"] = allocation.data
    table = {
        "l2_fills": state.l2.fills,
        "code_cached": state.code_cached,
        "allocations": {
            str(number): {"size": allocation.size, "has_data": allocation.has_data}
            for number, allocation in enumerate(allocations)
        },
        "tensors": {
            name: {"allocation": str(allocations.index(extent.allocation)), "offset": extent.start}
            for name, extent in state.extents.items()
        },
    }
    return table, members


def read_device(archive: zipfile.ZipFile, table: dict[str, Any], launch: Launch) -> DeviceState:
    listed, tensors = field(table, "allocations", dict), field(table, "tensors", dict)
    allocations = {
        name: _read_allocation(archive, name, field(listed, name, dict), launch.chip.l2.line)
        for name in listed
    }
    extents = {}
    for name, size in launch.sizes.items():
        entry = field(tensors, name, dict)
        allocation = allocations.get(field(entry, "allocation", str))
        start = field(entry, "offset", int)
        if allocation is None or not 0 <= start <= allocation.size - size:
            raise Unreadable(f"{MANIFEST} puts {name} outside its allocation")
        extents[name] = Extent(allocation, start, start + size)
    l2 = L2(launch.chip)
    l2.fills = field(table, "l2_fills", int)
    if not 0 <= l2.fills < _MOST_FILLS:
        raise Unreadable(f"'l2_fills' in {MANIFEST} is out of range")
    packed = _exactly(archive, _DIRTY, ceil_div(len(l2.dirty), 8))
    l2.dirty[:] = np.unpackbits(packed, count=len(l2.dirty), bitorder="little")
    return DeviceState(l2, extents, field(table, "code_cached", bool))


def _read_allocation(
    archive: zipfile.ZipFile, name: str, entry: dict[str, Any], line: int
) -> Allocation:
    allocation = Allocation(field(entry, "size", int), line)
    for part, array in (("defined", allocation.defined), ("l2_stamps", allocation.l2_stamps)):
        array.view(np.uint8)[:] = _exactly(archive, f"device/{name}/{part}.bin", array.nbytes)
    if field(entry, "has_data", bool):
        allocation.data = _exactly(archive, f"device/{name}/data.bin", allocation.size)
    return allocation


def _exactly(archive: zipfile.ZipFile, name: str, size: int) -> Array:
    data = member(archive, name, size)
    if len(data) != size:
        raise Unreadable(f"{name} has {len(data)} bytes, not {size}")
    return np.frombuffer(data, np.uint8)
