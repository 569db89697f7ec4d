"""Tensor files: .npy, .npz, and raw bytes as `ndarray.tofile` writes them."""

import io
import math
import mmap
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from ..errors import LaunchError
from ..host.files import PathLike, blaming, write_whole
from ..host.resources import allocating
from .tensors import Array, Given, Shape

if TYPE_CHECKING:
    from zipfile import ZipFile

_MAGIC = b"\x93NUMPY"
_MAX_HEADER = 1 << 17
_SAVE_HINT = "save a plain array with np.save or ndarray.tofile"
_PICKLES = (".pkl", ".pickle", ".pt", ".pth")
_OTHER_FORMATS = (".txt", ".csv", ".json", ".safetensors", ".mat", ".h5", ".gz", ".zip")


def read_tensor(name: str, path: str) -> Given:
    """The tensor `name` from a file, which is mapped, not read.

    An .npz gives its array of that name or its only array; `data.npz:key` picks another.
    """
    archive, separator, key = path.rpartition(".npz:")
    if separator and not Path(path).exists():
        return _read_member(f"{archive}.npz", key, or_only=False)
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        return _read_member(path, name, or_only=True)
    data = _map(path)
    if data[: len(_MAGIC)] == _MAGIC:
        return Given(_view_npy(path, data), path)
    if suffix in _PICKLES or (suffix == ".npy" and data[:1] == b"\x80"):
        raise _pickled(path)
    if suffix == ".npy" or suffix in _OTHER_FORMATS:
        message = f"{path} is not a .npy file, an .npz file or raw bytes in a .bin file"
        if suffix == ".npy":
            message = f"{path} is not a .npy file: it {'lacks the header' if data else 'is empty'}"
        raise LaunchError.saying(message, fix=f"{_SAVE_HINT}; name a raw file .bin")
    return Given(np.frombuffer(data, np.uint8), path, raw=True)


def archive_names(path: str) -> list[str]:
    with _open_archive(path) as archive:
        return _names(archive)


def write_tensor(path: PathLike, name: str, array: Array) -> None:
    """Writes .npy or .npz if the path ends so, and else raw bytes."""
    suffix = Path(path).suffix.lower()
    with write_whole(path) as file:
        if suffix == ".npz":
            from zipfile import ZipFile

            with (
                ZipFile(file, "w") as zipped,
                zipped.open(f"{name}.npy", "w", force_zip64=True) as f,
            ):
                _write_array(f, array, header=True)
        else:
            _write_array(file, array, header=suffix == ".npy")


def _write_array(file: IO[bytes], array: Array, header: bool) -> None:
    # np.save would lose the reason for a failed write, and cannot write to a pipe.
    if header:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)


def _map(path: str) -> bytes | mmap.mmap:
    with blaming(path, "read"), Path(path).open("rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISCHR(status.st_mode):
            raise LaunchError.saying(f"cannot read {path}: it is a device")
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _pickled(origin: str) -> LaunchError:
    message = f"{origin} holds pickled objects, which are refused because loading them can run code"
    return LaunchError.saying(message, fix=_SAVE_HINT)


def _read_header(origin: str, file: IO[bytes], size: int) -> tuple[Shape, Any, np.dtype[Any]]:
    """The shape, order and type of a .npy file of `size` bytes, leaving `file` at the data."""
    try:
        major, _ = npy.read_magic(file)
        if major > 3:
            raise ValueError(f"format version {major} is newer than this release reads")
        with warnings.catch_warnings(action="ignore"):
            reader = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
            shape, fortran, dtype = reader(file)
    except Exception as error:  # NumPy lets through whatever Python's own parser raises.
        reason = str(error).partition("\n")[0][:100]
        raise LaunchError.saying(f"{origin} has a damaged .npy header: {reason}") from None
    if dtype.hasobject:
        raise _pickled(origin)
    needed, found = math.prod(shape) * dtype.itemsize, size - file.tell()
    if needed > found:
        message = f"{origin} is cut short: it has {found} of its {needed} bytes of data"
        raise LaunchError.saying(message)
    return shape, "F" if fortran else "C", dtype


def _view_npy(origin: str, data: bytes | mmap.mmap) -> Array:
    header = io.BytesIO(data[:_MAX_HEADER])
    shape, order, dtype = _read_header(origin, header, len(data))
    try:
        if min(shape, default=0) < 0:
            raise ValueError("an axis is negative")
        flat = np.frombuffer(data, dtype, math.prod(shape), header.tell())
        return flat.reshape(shape, order=order)
    except (ValueError, TypeError, OverflowError) as error:
        raise LaunchError.saying(f"{origin} has a damaged .npy header: {error}") from None


@contextmanager
def _open_archive(path: str) -> Iterator["ZipFile"]:
    import lzma
    import zipfile
    import zlib

    damage = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
    try:
        with blaming(path, "read"), zipfile.ZipFile(path) as archive:
            yield archive
    except damage as error:
        raise LaunchError.saying(f"{path} is not a readable .npz file: {error}") from None


def _names(archive: "ZipFile") -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def _read_member(path: str, key: str, or_only: bool) -> Given:
    with _open_archive(path) as archive:
        names = _names(archive)
        if or_only and len(names) == 1:
            key = names[0]
        if key not in names:
            message = f"{path} has no array {key}; it holds {', '.join(names) or 'none'}"
            raise LaunchError.saying(message, fix=f"pick one as {path}:NAME" if names else "")
        origin, member = f"{path}:{key}", archive.getinfo(f"{key}.npy")
        with allocating(origin, member.file_size), archive.open(member) as file:
            return Given(_view_npy(origin, _unpack(file, member.file_size)), origin)


def _unpack(file: IO[bytes], size: int) -> bytes | mmap.mmap:
    """Reads in pieces, since one big read would hold the data twice."""
    if not size:
        return b""
    data = mmap.mmap(-1, size)
    while piece := file.read(1 << 20):
        data.write(piece)
    if data.tell() != size:
        raise EOFError("an array is cut short")
    return data
