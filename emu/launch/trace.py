"""Trace files: all that is needed to replay a run, and nothing that could run on loading.

A trace is a zip of uncompressed members; docs/trace-format.md describes them.
"""

import json
import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import FileError
from ..host.files import PathLike, file_errors, write_whole
from ..isa.chip import ChipError, parse_chip, to_toml
from ..isa.elf import read_elf, write_elf
from ..isa.sections import BinaryFormatError
from ..version import __version__
from .on_device import inputs_on
from .prepare import Launch, prepare
from .tensors import Given
from .trace_device import describe_device, read_device
from .trace_members import MANIFEST, Unreadable, field, member

FORMAT, VERSION = "npu-emu trace", 1
_BINARY, _CHIP = "program.elf", "chip.toml"
# The RunOptions that a trace stores, and their types in JSON.
_OPTIONS: dict[str, tuple[type, ...]] = {
    "kernel": (str,),
    "blocks": (int,),
    "check": (bool,),
    "allow": (list,),
    "timing_only": (bool,),
    "shuffle": (int, type(None)),
    "max_cycles": (int,),
    "launch": (str,),
}
_LATER_OPTIONS = {"launch": "cold"}  # what a trace that lacks them means


class Trace(NamedTuple):
    launch: Launch
    cycles: int  # of the recorded run


def is_trace(path: PathLike) -> bool:
    """Whether a file is meant as a trace. Only a regular one is opened: a pipe reads once."""
    if Path(path).suffix == ".trace":
        return True
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, it takes any string
        return False
    with file_errors(path, "read"), Path(path).open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def save_trace(path: PathLike, launch: Launch, cycles: int) -> None:
    """The same run always gives the same bytes."""
    options = {"kernel": launch.kernel.name, "blocks": launch.blocks, **vars(launch.options)}
    inputs = {} if launch.device else launch.inputs  # a device's allocations hold them
    arrays = {_input_member(name): array for name, array in inputs.items()}
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "cycles": cycles,
        "options": {key: options[key] for key in _OPTIONS},
        # As text, which keeps every bit of a number, and inf and nan.
        "values": {name: repr(value) for name, value in launch.values.items()},
        "inputs": list(inputs),
    }
    if launch.device:
        manifest["device"], arrays = describe_device(launch.device)
    members: dict[str, Any] = {
        MANIFEST: json.dumps(manifest, indent=1).encode(),
        _BINARY: write_elf(launch.binary),
        _CHIP: to_toml(launch.chip).encode(errors="replace"),
    }
    for name, array in arrays.items():
        members[name] = array.reshape(-1).view(np.uint8)
    with write_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            info = zipfile.ZipInfo(name)
            info.file_size, info.external_attr = len(data), 0o644 << 16
            with archive.open(info, "w") as member:
                member.write(data)


def load_trace(path: PathLike) -> Trace:
    """Raises LaunchError."""
    damage = (zipfile.BadZipFile, EOFError, ValueError, RuntimeError, OverflowError)
    try:
        with file_errors(path, "read"), Path(path).open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    return _read(archive, os.fstat(file.fileno()).st_size)
            except (ChipError, BinaryFormatError) as error:
                raise Unreadable(error) from None
            except damage as error:
                raise Unreadable(f"it is damaged, or not a trace: {error}") from None
    except Unreadable as error:
        raise FileError.saying(f"cannot open {os.fspath(path)}: {error}") from None


def _input_member(name: str) -> str:
    return f"inputs/{name}.bin"


def _read(archive: zipfile.ZipFile, size: int) -> Trace:
    # With no compression and no overlap, a trace cannot take more memory than its own size.
    if sum(info.file_size for info in archive.infolist()) > size:
        raise Unreadable("its members are compressed, or larger than the file")
    manifest = _read_manifest(archive)
    options = _LATER_OPTIONS | field(manifest, "options", dict)
    chosen = {key: field(options, key, *kinds) for key, kinds in _OPTIONS.items()}
    values = field(manifest, "values", dict)
    arguments: dict[str, object] = {name: field(values, name, str) for name in values}
    for name in dict.fromkeys(map(str, field(manifest, "inputs", list))):
        data = np.frombuffer(member(archive, _input_member(name), size), np.uint8)
        arguments[name] = Given(data, f"{name} in the trace", raw=True)
    binary = read_elf(member(archive, _BINARY, size))
    chip = parse_chip(member(archive, _CHIP).decode(), _CHIP)
    # To `prepare`, text given for a tensor is the path of a file to read.
    for kernel in binary.kernels:
        for tensor in kernel.tensors:
            if kernel.name == chosen["kernel"] and tensor.name in values:
                raise Unreadable(f"{MANIFEST} has a value for the tensor {tensor.name}")
    device = field(manifest, "device", dict) if "device" in manifest else {"tensors": {}}
    resident = dict.fromkeys(field(device, "tensors", dict))
    launch = prepare(binary, arguments, resident, chip=chip, **chosen)
    if "device" in manifest:
        state = read_device(archive, device, launch)
        launch = replace(launch, inputs=inputs_on(launch, state), device=state)
    return Trace(launch, field(manifest, "cycles", int))


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = json.loads(member(archive, MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Unreadable("it is not a trace")
    if (version := field(manifest, "version", int)) > VERSION:
        raise Unreadable(
            f"it has trace format {version}, but this npu-emu reads up to format {VERSION}; "
            "upgrade npu-emu"
        )
    return manifest
