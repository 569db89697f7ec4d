"""What a device adds to findings: tensors that share bytes, and what earlier launches left."""

from collections.abc import Iterator
from dataclasses import replace

from ..diag.findings import Finding, Related
from ..engine.records import FindingKind, RawFinding
from ..isa.binary import Tensor
from ..isa.machine import Memory, tensor_address, tensor_index
from ..launch.gm import DeviceState, Extent
from ..launch.inputs import INPUT_ROLES
from ..launch.prepare import WRITTEN_ROLES
from .context import Context

# The checks that compare two accesses, and so see one address for all the aliases of a byte.
_COMPARING = (FindingKind.RACE, FindingKind.MISSING_BARRIER, FindingKind.SCALAR_CACHE)


def in_own_tensor(raw: RawFinding, context: Context, device: DeviceState) -> RawFinding:
    """The finding with its address in a tensor that the kernel writes, and not in an alias."""
    for tensor, offset in _holders(raw, context, device):
        if tensor.role in WRITTEN_ROLES:
            base = tensor_address(context.kernel.tensors.index(tensor))
            length = min(raw.length, device.extents[tensor.name].size - offset)
            return raw._replace(address=base + offset, length=length)
    return raw


def with_notes(finding: Finding, raw: RawFinding, context: Context, device: DeviceState) -> Finding:
    notes = [*_alias_notes(raw, context, device), *_undefined_notes(raw, context, device)]
    return replace(finding, related=[*finding.related, *notes])


def _holders(raw: RawFinding, context: Context, device: DeviceState) -> list[tuple[Tensor, int]]:
    """The tensors that hold the first byte of a race, each with that byte's offset in it."""
    tensors, index = context.kernel.tensors, tensor_index(raw.address)
    if raw.kind not in _COMPARING or not 0 <= index < len(tensors):
        return []
    named = device.extents[tensors[index].name]
    at = named.start + raw.address - tensor_address(index)
    byte = Extent(named.allocation, at, at + 1)
    extents = ((tensor, device.extents[tensor.name]) for tensor in tensors)
    return [(tensor, at - extent.start) for tensor, extent in extents if extent.meets(byte)]


def _alias_notes(raw: RawFinding, context: Context, device: DeviceState) -> Iterator[Related]:
    for tensor, offset in _holders(raw, context, device):
        address = tensor_address(context.kernel.tensors.index(tensor)) + offset
        if address != raw.address:
            length = min(raw.length, device.extents[tensor.name].size - offset)
            place = context.addresses.name_bytes(address, length)
            yield _note(tensor, f"those bytes are also {place}: the two arguments overlap")


def _undefined_notes(raw: RawFinding, context: Context, device: DeviceState) -> Iterator[Related]:
    if raw.kind != FindingKind.UNDEFINED_DATA or not _comes_from_gm(raw, context):
        return
    for index, tensor in enumerate(context.kernel.tensors):
        if tensor.role in INPUT_ROLES and (gap := device.extents[tensor.name].first_gap()):
            place = context.addresses.name_bytes(tensor_address(index) + gap.start, len(gap))
            yield _note(tensor, f"neither a launch nor the host has written {place}")
        elif tensor.role == "workspace":
            yield _note(
                tensor,
                f"workspace {tensor.name} starts undefined, whatever an earlier launch left in it; "
                "to pass data on, declare it .inout",
            )


def _comes_from_gm(raw: RawFinding, context: Context) -> bool:
    if not raw.has_other and not raw.writes:
        return context.addresses.tensor_at(raw.address) is not None
    path = context.index.instruction(raw.other.pc if raw.has_other else raw.site.pc).row.path
    return path is not None and path.src is Memory.GM


def _note(tensor: Tensor, message: str) -> Related:
    place = tensor.location.outermost
    return Related(place.file, place.line, message, place.column)
