"""Tensor files: .npy, .npz, .safetensors, and raw bytes as `ndarray.tofile` writes them.

A file is read whole, not mapped, so a run keeps its data when the file is saved again.
"""

import io
import os
import stat
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ..errors import FileError, LaunchError
from ..host.files import PathLike, file_errors, write_whole
from ..host.resources import allocating
from ..isa.elements import BF16
from . import file_kinds
from .tensors import Array, Given, dtype_of

ARCHIVE_SUFFIXES = (".npz", ".safetensors")
_ARCHIVE_KINDS = (file_kinds.ZIP, file_kinds.SAFETENSORS)
_SAVE_HINT = "save a plain array with np.save or ndarray.tofile"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth")
_TEXT_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " "}
# Formats that are neither read nor written here.
_FOREIGN_SUFFIXES = (
    *_PICKLE_SUFFIXES,
    *(".json", ".mat", ".h5", ".hdf5", ".gz", ".zip", ".onnx", ".pb", ".gguf", ".ckpt"),
    *(".parquet", ".xlsx", ".xls", ".png", ".jpg", ".jpeg"),
)


def split_path(text: str) -> tuple[str, str | None]:
    """The file and the key of `data.npz:key`, or of `x.dat:raw`."""
    if not os.path.exists(text):  # noqa: PTH110 - unlike Path's, it takes any string
        for suffix in ARCHIVE_SUFFIXES:
            stem, found, key = text.rpartition(f"{suffix}:")
            if found:
                return stem + suffix, key
        if text.endswith(":raw"):
            return text.removesuffix(":raw"), "raw"
    return text, None


def read_tensor(name: str, text: str) -> Given:
    """An archive gives its array called `name`, or its only array, unless `text` has a key."""
    path, key = split_path(text)
    suffix = Path(path).suffix.lower()
    with _opened(path) as (file, kind):
        if key == "raw" and suffix not in ARCHIVE_SUFFIXES:
            return Given(_read_bytes(file), path, raw=True)
        if kind == file_kinds.NPY:
            return Given(_read_npy(path, file), path)
        if kind in _ARCHIVE_KINDS or suffix in ARCHIVE_SUFFIXES:
            with _archive(path, file, kind) as arrays:
                key = _pick(path, list(arrays), name, key)
                return Given(arrays[key], f"{path}:{key}")
        _refuse_if_not_raw(path, kind, is_empty=not file.read(1))
        return Given(_read_bytes(file), path, raw=True, is_text=kind == file_kinds.TEXT)


def archive_names(path: str) -> list[str]:
    with _opened(path) as (file, kind), _archive(path, file, kind) as arrays:
        return list(arrays)


def holds_archive(path: str) -> bool:
    with _opened(path) as (_, kind):
        return kind in _ARCHIVE_KINDS


def names_a_foreign_format(path: PathLike) -> bool:
    """Whether the name promises a format that `write_tensors` does not write."""
    return Path(path).suffix.lower() in _FOREIGN_SUFFIXES


def is_archive_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() in ARCHIVE_SUFFIXES


def write_tensor(path: PathLike, name: str, array: Array) -> None:
    write_tensors(path, {name: array})


def write_tensors(path: PathLike, arrays: Mapping[str, Array]) -> None:
    """The suffix chooses the format, and any other gives raw bytes. Only archives hold several."""
    suffix = Path(path).suffix.lower()
    with write_whole(path) as file:
        if suffix == ".npz":
            _write_npz(file, arrays)
        elif suffix == ".safetensors":
            from safetensors.numpy import save

            file.write(save(dict(arrays)))
        else:
            (array,) = arrays.values()
            if suffix in _TEXT_DELIMITERS:
                _write_text(file, array, _TEXT_DELIMITERS[suffix])
            else:
                _write_array(file, array, header=suffix == ".npy")


def _write_npz(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    # np.savez takes the names as keywords, so it cannot save a tensor that is called "file".
    from zipfile import ZipFile

    with ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(member, array, header=True)


def _write_text(file: IO[bytes], array: Array, delimiter: str) -> None:
    """The last axis gives the columns. Nine digits give back every bit of an f32."""
    rows = array.reshape(-1, array.shape[-1] if array.ndim > 1 and array.size else 1)
    if array.dtype.kind in "iu":
        np.savetxt(file, rows, "%d", delimiter)
    else:
        np.savetxt(file, rows.astype(np.float32), "%.9g", delimiter)


def _write_array(file: IO[bytes], array: Array, header: bool) -> None:
    # np.save would lose the reason for a failed write, and cannot write to a pipe.
    if header:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)


@contextmanager
def _opened(path: str) -> Iterator[tuple[IO[bytes], str | None]]:
    """A file that can seek, and what it is."""
    with file_errors(path, "read"), Path(path).open("rb") as opened:
        before = os.fstat(opened.fileno())
        if stat.S_ISCHR(before.st_mode):
            raise FileError.saying(f"cannot read {path}: it is a device")
        is_regular = stat.S_ISREG(before.st_mode) and before.st_size > 0
        file = opened if is_regular else io.BytesIO(opened.read())
        kind = file_kinds.kind_of(file.read(file_kinds.HEAD_BYTES))
        file.seek(0)
        with allocating(path, before.st_size if kind != file_kinds.SAFETENSORS else 0):
            yield file, kind
        after = os.fstat(opened.fileno())
        if is_regular and (after.st_mtime_ns, after.st_size) != (
            before.st_mtime_ns,
            before.st_size,
        ):
            message = f"{path} changed while it was being read"
            raise FileError.saying(message, fix="run again once it has been written")


def _read_bytes(file: IO[bytes]) -> Array:
    file.seek(0)
    return np.frombuffer(file.read(), np.uint8)


def _refuse_if_not_raw(path: str, kind: str | None, is_empty: bool) -> None:
    suffix = Path(path).suffix.lower()
    if kind == file_kinds.PICKLE or suffix in _PICKLE_SUFFIXES:
        raise _pickled(path)
    if kind not in (None, file_kinds.TEXT) or (kind and suffix == ".npy"):
        fix = f"{_SAVE_HINT}; to take its bytes as they are, write {path}:raw"
        if kind == file_kinds.TABLE:
            fix = f"read it with np.loadtxt, then {fix}"
        raise FileError.saying(f"{path} is {kind}, not a tensor file", fix=fix)
    if suffix == ".npy":
        message = f"{path} is not a .npy file: it {'is empty' if is_empty else 'lacks the header'}"
    elif suffix in _FOREIGN_SUFFIXES or suffix in _TEXT_DELIMITERS:
        message = f"{path} is not a .npy, .npz or .safetensors file, or raw bytes in a .bin file"
    else:
        return
    raise FileError.saying(message, fix=f"{_SAVE_HINT}; name a raw file .bin")


def _pickled(origin: str) -> FileError:
    message = f"{origin} holds pickled objects, which are refused because loading them can run code"
    return FileError.saying(message, fix=_SAVE_HINT)


@contextmanager
def _damage(origin: str, what: str) -> Iterator[None]:
    """The readers let through whatever their parsers and decompressors raise."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except LaunchError:
        raise
    except Exception as error:
        if "allow_pickle" in str(error):
            raise _pickled(origin) from None
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise FileError.saying(f"{origin} is not a readable {what} file: {reason}") from None


def _read_npy(path: str, file: IO[bytes]) -> Array:
    if b"bfloat16" in file.read(file_kinds.HEAD_BYTES):
        dtype_of(BF16)  # this teaches NumPy the name
    file.seek(0)
    with _damage(path, ".npy"):
        array: Array = np.load(file, allow_pickle=False)
    return array


class _Safetensors(Mapping[str, Array]):
    """Reads only the arrays that are asked for, as NumPy's NpzFile does."""

    def __init__(self, opened: Any):
        self._opened = opened

    def __getitem__(self, key: str) -> Array:
        return np.array(self._opened.get_tensor(key))

    def __iter__(self) -> Iterator[str]:
        return map(str, self._opened.keys())

    def __len__(self) -> int:
        return len(self._opened.keys())


@contextmanager
def _archive(path: str, file: IO[bytes], kind: str | None) -> Iterator[Mapping[str, Array]]:
    dtype_of(BF16)  # this teaches NumPy the name
    suffix = Path(path).suffix.lower()
    if kind == file_kinds.SAFETENSORS or (suffix == ".safetensors" and kind is None):
        from safetensors import safe_open

        with _damage(path, ".safetensors"), safe_open(path, "numpy") as opened:
            yield _Safetensors(opened)
        return
    if kind not in (file_kinds.ZIP, None):
        raise FileError.saying(f"{path} is {kind}, not an archive of tensors", fix=_SAVE_HINT)
    with _damage(path, ".npz"), np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        members = archive.zip.namelist() if archive.zip else []
        if suffix in _PICKLE_SUFFIXES or any(member.endswith(".pkl") for member in members):
            raise _pickled(f"{path}, a zip archive such as PyTorch saves,")
        if members and not any(member.endswith(".npy") for member in members):
            message = f"{path} is a zip archive with no .npy file in it, not a tensor file"
            raise FileError.saying(message, fix=_SAVE_HINT)
        archive.files = [name.removesuffix(".npy") for name in members if name.endswith(".npy")]
        yield archive


def _pick(path: str, names: list[str], name: str, key: str | None) -> str:
    if key is None:
        key = names[0] if len(names) == 1 else name
    if key not in names:
        message = f"{path} has no array {key}; it holds {list_keys(names)}"
        raise FileError.saying(message, fix=f"pick one as {path}:NAME" if names else "")
    return key


def list_keys(names: list[str] | tuple[str, ...], most: int = 20) -> str:
    listed = ", ".join(names[:most]) or "none"
    return listed if len(names) <= most else f"{listed} and {len(names) - most:,} more"
