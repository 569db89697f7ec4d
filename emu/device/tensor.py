"""Tensors in a device's GM, and views of them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import LaunchError
from ..isa.elements import TYPES
from ..isa.integers import ceil_div
from ..launch import Array, dtype_of
from ..launch.gm import Extent
from ..launch.inputs import receive
from ..launch.limits import MAX_TENSOR_BYTES, integer_in
from ..launch.tensors import Shape
from .memory import Lease

ShapeLike = int | Iterable[int]


class DeviceTensor:
    """A row-major array in a device's GM. `Device.put` and `Device.empty` make one.

    Indexing, `reshape` and `view` give views of the same bytes. The memory is given back by
    `free`, or when the tensor and all its views are dropped.
    """

    def __init__(self, lease: Lease, dtype: np.dtype[Any], shape: Shape, offset: int = 0):
        self.dtype, self.shape = dtype, shape
        self.nbytes = dtype.itemsize * math.prod(shape)
        self._lease, self._offset = lease, offset

    def __repr__(self) -> str:
        state = ", freed" if self._lease.freed else ""
        return f"<DeviceTensor {self._described}{state}>"

    def __len__(self) -> int:
        return len(self._stand_in())

    # ---- Views

    def __getitem__(self, index: Any) -> "DeviceTensor":
        """Takes NumPy's integers and slices, as long as the result has no gaps."""
        parts = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(part, slice) or hasattr(type(part), "__index__") for part in parts):
            raise LaunchError.saying("a device tensor takes only integers and slices as indices")
        if len(parts) > len(self.shape):
            raise IndexError(f"{len(parts)} indices are too many for {self._described}")
        shape: list[int] = []
        offset, stride, has_gaps = 0, self.nbytes, False
        for axis, size in enumerate(self.shape):
            part = parts[axis] if axis < len(parts) else slice(None)
            stride //= size or 1
            if isinstance(part, slice):
                chosen = range(size)[part]
            elif -size <= part < size:
                chosen = range(part % size, part % size + 1)
            else:
                raise IndexError(f"index {part} is outside axis {axis} of {self._described}")
            has_gaps |= len(chosen) > 1 and chosen.step != 1
            has_gaps |= len(chosen) < size and math.prod(shape) > 1
            offset += stride * chosen[0] if chosen else 0
            if isinstance(part, slice):
                shape.append(len(chosen))
        if has_gaps and 0 not in shape:
            raise LaunchError.saying(
                f"that part of {self._described} has gaps, but a kernel's tensor is contiguous",
                fix="slice only the first axis that is longer than one, with a step of 1",
            )
        return DeviceTensor(self._lease, self.dtype, tuple(shape), self._offset + offset)

    def reshape(self, *shape: ShapeLike) -> "DeviceTensor":
        """The same elements in another shape, in which one axis may be -1."""
        try:
            reshaped = self._stand_in().reshape(*shape).shape  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise LaunchError.saying(f"cannot reshape {self._described}: {error}") from None
        return DeviceTensor(self._lease, self.dtype, reshaped, self._offset)

    def view(
        self, dtype: DTypeLike, shape: ShapeLike | None = None, offset: int = 0
    ) -> "DeviceTensor":
        """Its bytes from `offset` on as another type and shape; by default, all that are left."""
        element = checked_dtype(dtype)
        offset = integer_in("the view's offset", offset, 0, self.nbytes)
        if shape is None:
            shape = (self.nbytes - offset) // element.itemsize
        view = DeviceTensor(self._lease, element, checked_shape(shape), self._offset + offset)
        if offset + view.nbytes > self.nbytes:
            raise LaunchError.saying(
                f"a view of {view._described} at byte {offset} would end at byte "
                f"{offset + view.nbytes}, but the tensor has {self.nbytes}"
            )
        if view._offset % element.itemsize:
            message = f"a view of {element} must start at a multiple of {element.itemsize} bytes"
            raise LaunchError.saying(f"{message}, not at byte {view._offset} of its allocation")
        return view

    # ---- The host's reads and writes

    def numpy(self, check: bool = True) -> Array:
        """A copy on the host. Unless `check` is false, undefined bytes are an error."""
        extent = self._extent()
        if check and (gap := extent.first_gap()):
            first, end = gap.start // self.dtype.itemsize, ceil_div(gap.stop, self.dtype.itemsize)
            raise LaunchError.saying(
                f"elements {first}:{end} of {self._described} are undefined: nothing wrote them, "
                "or a timing-only launch did",
                fix="launch the kernel that computes them, or read them with numpy(check=False)",
            )
        return extent.data.view(self.dtype).reshape(self.shape).copy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device tensor cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def write(self, array: object) -> None:
        """Copies an array of the same type and shape from the host."""
        extent, source = self._extent(), host_array(array)
        if source.dtype.newbyteorder("=") != self.dtype or source.shape != self.shape:
            found = f"{source.dtype.name}{list(source.shape)}"
            raise LaunchError.saying(f"cannot write {found} into {self._described}")
        check_writable(extent, "the tensor")
        extent.data.view(self.dtype).reshape(self.shape)[...] = source
        extent.set_defined(True)
        extent.evict()

    def discard(self) -> None:
        """Makes its bytes undefined again, so that the checker reports a read of stale data."""
        self._extent().set_defined(False)

    def free(self) -> None:
        """Gives its memory back. Any later use of it or of its views is an error."""
        if self._extent().size != self._lease.size:
            fix = "free the tensor that it is a view of"
            raise LaunchError.saying("a view of part of a tensor cannot be freed", fix=fix)
        self._lease.free()

    # ---- For the device

    @property
    def _described(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}"

    def _extent(self, what: str = "the tensor") -> Extent:
        return self._lease.extent(self._offset, self.nbytes, what)

    def _stand_in(self) -> Array:
        """An array of its type and shape that takes no memory."""
        strides = (0,) * len(self.shape)
        return np.ndarray(self.shape, self.dtype, bytes(self.dtype.itemsize), strides=strides)


def host_array(value: object) -> Array:
    """What `Program.run` takes for a tensor, as an array."""
    return receive("the tensor", value).array


def check_writable(extent: Extent, what: str) -> None:
    if not extent.allocation.data.flags.writeable:
        message = f"{what} shares a read-only array of the host, so nothing can write to it"
        raise LaunchError.saying(message, fix="put it on the device without copy=False")


def checked_dtype(dtype: Any) -> np.dtype[Any]:
    """A NumPy type, or its name in assembly, in the device's byte order."""
    # To NumPy, "f16" is 16 bytes and "u8" is 8.
    if isinstance(dtype, str) and dtype in TYPES:
        return dtype_of(TYPES[dtype])
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except TypeError as error:
        raise LaunchError.saying(f"{dtype!r:.60} is not a type: {error}") from None
    if found.kind not in "biufV" or found.names or found.shape or not found.itemsize:
        raise LaunchError.saying(f"a device tensor holds numbers, not {found}")
    return found.newbyteorder("=")


def checked_shape(shape: Any) -> Shape:
    axes = shape if np.iterable(shape) else [shape]
    checked = tuple(integer_in("an axis", size, 0, MAX_TENSOR_BYTES) for size in axes)
    if math.prod(size or 1 for size in checked) > MAX_TENSOR_BYTES:
        raise LaunchError.saying(f"a shape of {list(checked)} is too large for a tensor")
    return checked
