"""CPU tensors of other frameworks, through DLPack, bfloat16 included."""

import ctypes
from typing import Any

import numpy as np

from ..errors import LaunchError
from ..isa.elements import BF16
from .tensors import Array, dtype_of

_CPU, _PINNED_CPU = 1, 3
_UINT, _BFLOAT = 1, 4
# Where the type code lies in each kind of capsule: DLTensor's data, device and ndim precede it,
# and the versioned struct has a 32-byte header.
_TYPE_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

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
        name = _capsule_name(capsule)
        if name in _TYPE_CODE_OFFSETS:
            address = _capsule_pointer(capsule, name) + _TYPE_CODE_OFFSETS[name]
            code = ctypes.c_uint8.from_address(address)
            if code.value == _BFLOAT:
                code.value, self.is_bf16 = _UINT, True
        return capsule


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
