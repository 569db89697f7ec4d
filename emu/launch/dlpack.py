"""CPU tensors of other frameworks, through DLPack, bfloat16 included."""

import ctypes
from typing import Any

import numpy as np

from ..errors import LaunchError
from ..isa.elements import BF16
from .tensors import Array, dtype_of

_CPU, _PINNED_CPU = 1, 3
_UINT, _BFLOAT = 1, 4
_KNOWN_MAJOR_VERSION = 1


class _Tensor(ctypes.Structure):
    """The start of DLTensor, up to the code of its type."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
    )


class _VersionedTensor(ctypes.Structure):
    """The start of DLManagedTensorVersioned. Another major version keeps only the first fields."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Relabelled:
    """NumPy refuses a bfloat16 capsule, so this offers it one that says uint16."""

    def __init__(self, tensor: Any):
        self.tensor = tensor
        self.is_bf16 = False

    def __dlpack_device__(self) -> Any:
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.tensor.__dlpack__(**options)
        tensor = _tensor_in(capsule)
        if tensor.type_code == _BFLOAT:
            tensor.type_code, self.is_bf16 = _UINT, True
        return capsule


def _tensor_in(capsule: Any) -> Any:
    name = _capsule_name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_capsule_pointer(capsule, name))
    if name != b"dltensor_versioned":
        raise BufferError(f"its capsule is called {name!r}")
    managed = _VersionedTensor.from_address(_capsule_pointer(capsule, name))
    if managed.major != _KNOWN_MAJOR_VERSION:
        raise BufferError(f"it has version {managed.major}, not {_KNOWN_MAJOR_VERSION}")
    return managed.tensor


def from_dlpack(name: str, tensor: Any) -> Array:
    source = _Relabelled(tensor)
    try:
        if hasattr(tensor, "__dlpack_device__") and (
            tensor.__dlpack_device__()[0] not in (_CPU, _PINNED_CPU)
        ):
            fix = f"copy it there first; in PyTorch, {name}.cpu()"
            raise LaunchError.saying(f"{name} is not in the CPU's memory", fix=fix)
        array = np.from_dlpack(source)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LaunchError.saying(f"cannot take {name} through DLPack: {error}") from None
    return array.view(dtype_of(BF16)) if source.is_bf16 else array
