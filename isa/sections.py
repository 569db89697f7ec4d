"""The `.npu.*` sections of a binary: versioned JSON that holds everything but the code."""

import json
import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, get_args

from ..diag.location import Location, Origin
from .binary import (
    MAX_CODE_WORDS,
    MAX_DIMS,
    Argument,
    Binary,
    Buffer,
    Dim,
    Extent,
    Inserted,
    Kernel,
    RegisterName,
    Requirement,
    Role,
    Scalar,
    StaticWarning,
    Tensor,
)
from .elements import ALL_TYPES, TYPES, to_bits
from .expression import names_in
from .format_version import FORMAT_VERSION, format_needed
from .layouts import LAYOUTS, buffer_size
from .machine import BUFFER_ALIGNMENT, MAX_MEMORY_BYTES, REGISTERS
from .schema import (
    BYTES,
    EXPRESSION,
    FLAG,
    NAME,
    NUMBER,
    TEXT,
    Codec,
    Invalid,
    added,
    checked,
    choice,
    integer,
    optional,
    pairs,
    record,
    require,
    sequence,
)

_SOURCES = ".npu.sources"
_OPTIONAL = (".npu.extents", ".npu.sync", ".npu.warnings")  # the first release did not write these
_MAX_SECTION_BYTES = 1 << 26
_MAX_CALL_DEPTH = 128
_PC = integer(0, MAX_CODE_WORDS)
_POSITION = integer(0, 2**31 - 1)


class BinaryFormatError(ValueError):
    """The file is not a binary that this version reads. The message does not name the file."""


class _Places:
    """The table of locations. All else refers to one by its index, and so does its callee."""

    def __init__(self) -> None:
        self.rows: list[list[Any]] = []
        self.origins: dict[int, Origin] = {}
        self._indices: dict[Location, int] = {}
        self._files: dict[str, int] = {}
        self._locations: list[Location] = []

    def index(self, location: Location) -> int:
        if location not in self._indices:
            caller = self.index(location.caller) if location.caller else None
            file = self._files.setdefault(location.file, len(self._files))
            self._indices[location] = len(self.rows)
            if location.origin:
                self.origins[len(self.rows)] = location.origin
            self.rows.append([file, location.line, location.column, location.macro, caller])
        return self._indices[location]

    @property
    def files(self) -> list[str]:
        return list(self._files)

    def load(self, files: list[str], rows: list[list[Any]], origins: Mapping[int, Origin]) -> None:
        depths: list[int] = []
        file_index = integer(0, len(files) - 1)
        for file, line, column, macro, caller in rows:
            outer = None if caller is None else self.location(caller)
            depths.append(depths[caller] + 1 if outer else 0)
            require(depths[-1] <= _MAX_CALL_DEPTH, "nests macros too deeply")
            place = (files[file_index.read(file)], _POSITION.read(line), _POSITION.read(column))
            name, origin = NAME.read(macro) if outer else "", origins.get(len(self._locations))
            self._locations.append(Location(*place, name, outer, origin))

    def location(self, index: Any) -> Location:
        require(type(index) is int and 0 <= index < len(self._locations), "is not a location")
        location: Location = self._locations[index]
        return location


_SOURCE_TABLES = record(
    dict,
    sources=pairs(TEXT, TEXT),
    files=sequence(TEXT),
    locations=sequence(checked(lambda row: isinstance(row, list) and len(row) == 5, "a location")),
    origins=added(pairs(_POSITION, record(Origin, file=TEXT, line=_POSITION, column=_POSITION))),
)


def _kernel_fields(places: _Places) -> dict[str, dict[str, Codec]]:
    """Which section keeps each field of a kernel, and how."""
    location = Codec(places.location, places.index)
    element = choice(TYPES)
    size = integer(0, MAX_MEMORY_BYTES)

    def located(make: Any, **fields: Codec) -> Codec:
        return record(make, **fields, location=location)

    role = choice({role: role for role in get_args(Role)})
    shape = sequence(EXPRESSION, tuple)
    argument = located(Argument, value=EXPRESSION)
    buffer = located(
        Buffer,
        name=NAME,
        memory=choice({str(memory): memory for memory in BUFFER_ALIGNMENT}),
        element=choice(ALL_TYPES),
        shape=sequence(integer(1, MAX_MEMORY_BYTES), tuple),
        layout=choice({layout: layout for layout in LAYOUTS}),
        offset=size,
        size=size,
    )
    register = record(
        RegisterName, name=NAME, register=integer(0, REGISTERS - 1), start=_PC, end=_PC
    )
    # A line is stored as a location, so that the name of its file is kept once.
    line = Codec(lambda index: places.location(index)[:2], lambda at: places.index(Location(*at)))
    extent = record(
        Extent,
        first_line=_POSITION,
        last_line=_POSITION,
        label_lines=sequence(_POSITION, tuple),
        repeated=FLAG,
    )
    return {
        ".npu.kernels": {
            "name": NAME,
            "location": location,
            "words": _PC,
            "entries": pairs(choice({"cube": "cube", "vector": "vector"}), _PC),
            "entry_location": optional(location)._replace(required=False),
            "tensors": sequence(
                located(Tensor, name=NAME, role=role, element=element, shape=shape, data=BYTES)
            ),
            "dims": sequence(located(Dim, name=NAME, default=optional(integer(0, 2**63 - 1)))),
            "scalars": sequence(
                located(Scalar, name=NAME, element=element, default=optional(NUMBER))
            ),
            "requirements": sequence(located(Requirement, condition=EXPRESSION, message=TEXT)),
            "blocks": optional(argument),
            "arguments": sequence(argument),
            "strings": sequence(TEXT),
        },
        ".npu.buffers": {"buffers": sequence(buffer)},
        ".npu.names": {
            "registers": sequence(register),
            "labels": pairs(NAME, _PC),
            "constants": pairs(NAME, NUMBER),
        },
        ".npu.lines": {
            "locations": pairs(_PC, location),
            "continuations": added(Codec(sequence(_PC, set).read, sorted)),
        },
        ".npu.extents": {"extents": optional(pairs(line, extent))},
        ".npu.sync": {
            "inserted": pairs(_PC, record(Inserted, earlier=location, later=location, advice=TEXT)),
            "disjoint": added(sequence(NAME)),
        },
        ".npu.warnings": {
            "warnings": sequence(located(StaticWarning, kind=TEXT, message=TEXT, fix=TEXT))
        },
    }


def pack_sections(binary: Binary) -> dict[str, bytes]:
    places = _Places()
    kernels = [SimpleNamespace(**vars(k), words=len(k.code) // 4) for k in binary.kernels]
    contents = {
        section: {"kernels": sequence(record(dict, **fields)).write(kernels)}
        for section, fields in _kernel_fields(places).items()
    }
    tables = SimpleNamespace(
        sources=binary.sources, files=places.files, locations=places.rows, origins=places.origins
    )
    contents[_SOURCES] = _SOURCE_TABLES.write(tables)
    version = format_needed(binary)
    return {
        section: json.dumps({"version": version} | content, separators=(",", ":")).encode()
        for section, content in contents.items()
    }


def unpack_sections(sections: Mapping[str, memoryview]) -> Binary:
    places = _Places()
    layout = {
        section: fields
        for section, fields in _kernel_fields(places).items()
        if section in sections or section not in _OPTIONAL
    }
    contents = {section: _load(sections, section) for section in (*layout, _SOURCES)}
    section = _SOURCES
    try:
        tables = _SOURCE_TABLES.read(contents[section])
        places.load(tables["files"], tables["locations"], tables["origins"])
        parts: list[list[dict[str, Any]]] = []
        for section, fields in layout.items():
            kernels = record(dict, kernels=sequence(record(dict, **fields)))
            parts.append(kernels.read(contents[section])["kernels"])
            require(
                parts[-1] and len(parts[-1]) == len(parts[0]), "has the wrong number of kernels"
            )
        section = ".text"
        binary = Binary(_kernels(parts, bytes(sections.get(section, b""))), tables["sources"])
        for kernel in binary.kernels:
            section = f"kernel {kernel.name}"
            _check_kernel(kernel)
    except Invalid as error:
        raise BinaryFormatError(f"it is damaged: in {section}, {error}") from None
    return binary


def _load(sections: Mapping[str, memoryview], section: str) -> Any:
    if section not in sections:
        raise BinaryFormatError(f"it is not an npu-emu binary: it has no {section} section")
    if len(sections[section]) > _MAX_SECTION_BYTES:
        raise BinaryFormatError(f"{section} is past the limit of {_MAX_SECTION_BYTES >> 20} MiB")
    try:
        content = json.loads(bytes(sections[section]))
        version = record(dict, version=integer(1, 2**31)).read(content)["version"]
    except (ValueError, RecursionError):
        raise BinaryFormatError(f"it is damaged: {section} is not versioned JSON") from None
    if version > FORMAT_VERSION:
        raise BinaryFormatError(
            f"it is in binary format version {version}, but this npu-emu reads up to version "
            f"{FORMAT_VERSION}: upgrade npu-emu, or assemble the source again"
        )
    return content


def _kernels(parts: list[list[dict[str, Any]]], text: bytes) -> list[Kernel]:
    kernels, start = [], 0
    for pieces in zip(*parts, strict=True):
        fields = {name: value for piece in pieces for name, value in piece.items()}
        end = start + 4 * fields.pop("words")
        kernels.append(Kernel(**fields, code=text[start:end]))
        start = end
    require(start == len(text), "the size is not that of the kernels")
    require(len({kernel.name for kernel in kernels}) == len(kernels), "two kernels share a name")
    return kernels


def _check_kernel(kernel: Kernel) -> None:
    """What no field shows by itself."""
    words = len(kernel.code) // 4
    pcs = [*kernel.labels.values(), *kernel.entries.values(), *(pc + 1 for pc in kernel.locations)]
    pcs += [pc for name in kernel.registers for pc in (name.start, name.end)]
    require(max(pcs, default=0) <= words, "a label, line or name lies outside the code")
    require(len(kernel.entries) != 1, "one of the two entries is missing")
    names = [each[0] for each in (*kernel.tensors, *kernel.dims, *kernel.scalars, *kernel.buffers)]
    require(len({*names, "BLOCKS", "CORES"}) == len(names) + 2, "a name is declared twice")
    _check_expressions(kernel)
    for tensor in kernel.tensors:
        _check_tensor(tensor)
    for buffer in kernel.buffers:
        _check_buffer(buffer)
    for scalar in kernel.scalars:
        try:
            to_bits(scalar.default or 0, scalar.element)
        except ValueError:
            raise Invalid(f"the default of {scalar.name} does not fit its type") from None


def _check_expressions(kernel: Kernel) -> None:
    known = {"BLOCKS", "CORES", *(each[0] for each in (*kernel.dims, *kernel.scalars))}
    for name in (name for tree in kernel.expressions for name in names_in(tree)):
        require(name in known, f"an expression uses {name}, which is not a dim or a scalar")


def _check_tensor(tensor: Tensor) -> None:
    require(0 < len(tensor.shape) <= MAX_DIMS, f"{tensor.name} has {len(tensor.shape)} dims")
    size = 0
    if tensor.role == "const":
        dims = [dim for dim in tensor.shape if isinstance(dim, int) and dim > 0]
        require(len(dims) == len(tensor.shape), f"the shape of {tensor.name} is not constant")
        size = math.prod(dims) * tensor.element.size
    require(len(tensor.data) == size, f"the data of {tensor.name} does not match its shape")


def _check_buffer(buffer: Buffer) -> None:
    name, memory, element, shape, layout, offset, size, _ = buffer
    require((layout != "nd") < len(shape) <= MAX_DIMS, f"{name} has {len(shape)} dims")
    require(size == buffer_size(layout, element, shape, memory), f"{name} has the wrong size")
    placed = offset % BUFFER_ALIGNMENT[memory] == 0 and offset + size <= MAX_MEMORY_BYTES
    require(placed, f"{name} is misaligned or outside its memory")
