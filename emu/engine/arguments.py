"""The arguments of npu_create: a launch, its chip and its tensors as C has them."""

from typing import Any

import numpy as np

from .._core import ffi
from ..host.caching import cached_by_identity
from ..host.resources import allocating
from ..isa.binary import Tensor
from ..isa.chip import Chip, to_c
from ..isa.machine import tensor_address
from ..launch import Array, Launch, dtype_of
from ..launch.gm import Allocation, DeviceState

_HUGE_PAGE = 2 << 20
_ROLES = {
    name.removeprefix("NPU_").lower(): role for role, name in ffi.typeof("NpuRole").elements.items()
}


def private_tensors(launch: Launch) -> dict[str, Array]:
    tensors = [t for t in launch.kernel.tensors if _has_data(launch, t)]
    written = (t for t in tensors if t.role not in ("in", "const"))
    with allocating("the outputs", sum(launch.sizes[t.name] for t in written)):
        return {tensor.name: _allocate(launch, tensor) for tensor in tensors}


def _has_data(launch: Launch, tensor: Tensor) -> bool:
    if not launch.options.timing_only or tensor.name in launch.inputs or tensor.role == "const":
        return True
    address = tensor_address(launch.kernel.tensors.index(tensor))
    return any(address in part for part in launch.needed)


def _allocate(launch: Launch, tensor: Tensor) -> Array:
    if tensor.role == "in":
        return launch.inputs[tensor.name]
    if tensor.role == "inout":
        return launch.inputs[tensor.name].copy()
    shape, dtype = launch.shapes[tensor.name], dtype_of(tensor.element)
    if tensor.role == "const":
        return np.frombuffer(tensor.data, dtype).reshape(shape)
    size = launch.sizes[tensor.name]
    if size < 4 * _HUGE_PAGE:
        return np.empty(shape, dtype)
    # Otherwise the two ends lie on small pages, each of which costs a fault.
    room = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size].view(dtype).reshape(shape)


@cached_by_identity
def c_chip(chip: Chip) -> Any:
    return ffi.new("NpuChip *", to_c(chip))


class CLaunch:
    """An NpuLaunch, and the C arrays that it points to."""

    def __init__(
        self,
        launch: Launch,
        arrays: dict[str, Array],
        caches: DeviceState | None,
        shares_data: bool,
    ):
        kernel = launch.kernel
        self._allocations: dict[Allocation, Any] = {}
        tensors = []
        for tensor in kernel.tensors:
            entry = {"size": launch.sizes[tensor.name], "role": _ROLES[tensor.role]}
            if tensor.name in arrays:
                entry["bytes"] = _address(arrays[tensor.name])
            if caches:
                allocation, entry["offset"], _ = caches.extents[tensor.name]
                entry["allocation"] = self._allocation(allocation, shares_data)
            tensors.append(entry)
        self._fields = {
            "code": ffi.from_buffer("uint32_t[]", kernel.code),
            "code_words": len(kernel.code) // 4,
            "cube_entry": kernel.entries.get("cube", 0),
            "vector_entry": kernel.entries.get("vector", 0),
            "buffers": ffi.new("NpuBuffer[]", [(b.address, b.size) for b in kernel.buffers]),
            "buffer_count": len(kernel.buffers),
            "tensors": ffi.new("NpuTensor[]", tensors),
            "tensor_count": len(tensors),
            "arguments": ffi.new("int64_t[]", launch.arguments),
            "argument_count": len(launch.arguments),
            "needed": ffi.new("NpuBuffer[]", [(part.start, len(part)) for part in launch.needed]),
            "needed_count": len(launch.needed),
            "placement": launch.placement,
            "blocks": launch.blocks,
            "concurrent_blocks": launch.concurrent_blocks,
            "is_first": launch.options.launch == "first",
        }
        if caches:
            self._fields["l2"] = caches.l2.fills, _address(caches.l2.dirty)
            self._fields["code_cached"] = caches.code_cached
        self.struct = ffi.new("NpuLaunch *", self._fields)

    def _allocation(self, allocation: Allocation, shares_data: bool) -> Any:
        """The core tells aliases by this pointer, so each allocation gets just one."""
        if allocation not in self._allocations:
            defined = _address(allocation.defined) if shares_data else ffi.NULL
            stamps = ffi.cast("uint64_t *", _address(allocation.l2_stamps))
            struct = ffi.new("NpuAllocation *", (allocation.size, defined, stamps))
            self._allocations[allocation] = struct
        return self._allocations[allocation]


def _address(array: Array) -> Any:
    return ffi.cast("uint8_t *", array.__array_interface__["data"][0])
