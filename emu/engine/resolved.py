"""One data instruction with its operands worked out, which can be tried apart from the run."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from .._core import ffi, lib
from ..isa.instruction import Access, Cost, Operand
from ..isa.table import form_fields
from ..launch import Array
from .machine import Machine

NOWHERE = -1  # in an array of addresses
Planes = dict[str, Array]  # by address operand: the bytes from that address on
_RUN = np.dtype([("low", "i8"), ("high", "i8"), ("operand", "u4"), ("mode", "u4")])
_TAGS = 255  # a tag of zero marks nothing
_ALIGNMENT = 64


class Resolved:
    """`values` has every operand by name, with its default. `given` names those written out.

    `machine` gives an open machine of the launch, in any state: a replay may replace its own.
    """

    def __init__(
        self, machine: Callable[[], Machine], core: int, pc: int, registers: Sequence[int]
    ) -> None:
        self._machine, self._core, self._registers = machine, core, list(registers)
        self.pc = pc
        self.row, self.suffixes, _ = machine().launch.index.instruction(pc)
        fields = form_fields(self.row.form)
        self.positions = {
            operand.name: fields.index(operand.field) for operand in self.row.operands
        }
        self.values: dict[str, int] = {}
        self.given: set[str] = set()
        self.in_bounds = self._is_indirect = False
        self._runs = np.zeros(0, _RUN)

    @classmethod
    def at(
        cls, machine: Callable[[], Machine], core: int, pc: int, registers: Sequence[int]
    ) -> Self | None:
        """None if an operand is out of its range."""
        resolved = cls(machine, core, pc, registers)
        return resolved if resolved._resolve(ffi.NULL) else None

    def _resolve(self, planes: Any) -> bool:
        raw = ffi.new("NpuResolved *")
        arguments = (self._machine().handle, self._core, self.pc, self._registers, planes, raw)
        if not lib.npu_resolve(*arguments, ffi.NULL, 0):
            return False
        self._runs = np.zeros(raw.run_count, _RUN)
        lib.npu_resolve(*arguments, ffi.from_buffer("NpuRun[]", self._runs), len(self._runs))
        self.values = {name: raw.operands[at] for name, at in self.positions.items()}
        self.given = {name for name, at in self.positions.items() if raw.given >> at & 1}
        self.in_bounds, self._is_indirect = raw.in_bounds, raw.indirect
        return True

    @property
    def addresses(self) -> list[Operand]:
        return [operand for operand in self.row.addresses if operand.name in self.given]

    def keyword(self, name: str) -> str:
        keywords = self.row.operand(name).keywords
        assert keywords
        return keywords.words[self.values[name]]

    def runs(self, operand: str, access: Access, padding: bool = False) -> Array:
        """Rows of a first address and the one after the last. `padding` gives the writes that
        leave their bytes undefined, instead of the others."""
        runs = self._runs[self._runs["operand"] == self.positions[operand]]
        mode = lib.NPU_READS if access is Access.READ else lib.NPU_WRITES
        is_padding = runs["mode"] & lib.NPU_LEAVES_UNDEFINED != 0
        runs = runs[(runs["mode"] & mode != 0) & (is_padding == padding)]
        return np.column_stack([runs["low"], runs["high"]])

    def span(self, operand: str) -> range:
        """From the operand's address to the last byte that it touches."""
        start = self.values[operand]
        ends = self._runs["high"][self._runs["operand"] == self.positions[operand]]
        return range(start, int(ends.max(initial=start)))

    def include_indirect_runs(self, read_to_end: Callable[[int], Array]) -> None:
        """A gather's footprint depends on data. `read_to_end` gives a memory from an address on."""
        if self._is_indirect and self.in_bounds:
            data = {each.name: read_to_end(self.values[each.name]) for each in self.addresses}
            planes = {name: self._plane(name, len(part), part) for name, part in data.items()}
            self._resolve(self._pointers(planes))

    # ---- Trying it

    def planes(self, read: Callable[[range], Array] | None = None) -> Planes:
        """Room for each address operand: zeros, or a copy of what `read` gives."""
        spans = {operand.name: self.span(operand.name) for operand in self.addresses}
        return {n: self._plane(n, len(at), read(at) if read else None) for n, at in spans.items()}

    def _plane(self, operand: str, length: int, data: Array | None) -> Array:
        room = np.zeros(length + lib.NPU_PLANE_SLACK + _ALIGNMENT, np.uint8)
        plane = room[(self.values[operand] - room.ctypes.data) % _ALIGNMENT :]
        if data is not None:
            plane[:length] = data
        return plane

    def apply(self, planes: Planes, as_tags: bool = False) -> None:
        """Runs the instruction on `planes`, which must come from the method of that name."""
        assert self.in_bounds
        handle, pointers = self._machine().handle, self._pointers(planes)
        if not lib.npu_apply(handle, self.pc, self._registers, pointers, as_tags):
            raise MemoryError

    def _pointers(self, planes: Planes) -> Any:
        pointers = ffi.new("uint8_t *[]", lib.NPU_MAX_FORM_SIZE)
        for name, plane in planes.items():
            pointers[self.positions[name]] = ffi.cast("uint8_t *", plane.ctypes.data)
        return pointers

    def moves(self) -> tuple[Array, Array]:
        """For a copy, each byte that it writes from its source, and the byte that it comes from.

        The core follows undefined data with a tag for each byte. Here the tags are the digits of
        the source bytes' numbers instead, so any layout is traced by the code that makes it.
        """
        assert self.row.cost is Cost.PATH
        written = bytes_of(self.runs("dst", Access.WRITE))
        if "src" not in self.given or not self.in_bounds:
            return written[:0], written[:0]
        read = bytes_of(self.runs("src", Access.READ))
        numbers, weight = np.zeros(len(written), np.int64), 1
        while True:
            planes = self.planes()
            planes["src"][read - self.values["src"]] = np.arange(len(read)) // weight % _TAGS + 1
            self.apply(planes, as_tags=True)
            tags = planes["dst"][written - self.values["dst"]].astype(np.int64)
            numbers += (tags - 1) * weight
            weight *= _TAGS
            if weight >= len(read):
                return written[tags > 0], read[numbers[tags > 0]]


def bytes_of(runs: Array) -> Array:
    """The distinct addresses in some runs, in order."""
    runs = merged(runs)
    lengths = runs[:, 1] - runs[:, 0]
    starts = np.cumsum(lengths) - lengths
    return np.asarray(np.repeat(runs[:, 0] - starts, lengths) + np.arange(lengths.sum()))


def merged(runs: Array) -> Array:
    """The same bytes, as runs in order that neither touch nor overlap."""
    runs = runs[np.argsort(runs[:, 0], kind="stable")]
    reached = np.maximum.accumulate(runs[:, 1])
    begins = np.ones(len(runs), bool)
    begins[1:] = runs[1:, 0] > reached[:-1]
    return np.column_stack([runs[begins, 0], reached[np.roll(begins, -1)]])
