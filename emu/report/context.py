"""What a report needs to turn the core's numbers into lines and names."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._core import ffi
from ..diag.findings import Finding, Related
from ..diag.location import Location
from ..isa import encoding, layouts
from ..isa.binary import Buffer, Tensor
from ..isa.encoding import Encoded
from ..isa.instruction import Operand
from ..isa.machine import Memory, memory_of, tensor_address, tensor_index
from ..isa.table import form_fields

if TYPE_CHECKING:
    from ..engine.machine import Machine


def kind_of(raw: Any) -> str:
    name: str = ffi.typeof("NpuKind").elements[raw.kind]
    return name.removeprefix("NPU_").lower().replace("_", "-")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def memory_name(memory: Memory) -> str:
    return "the stack" if memory == Memory.STACK else memory.name


def _subscript(index: Sequence[int]) -> str:
    return f"[{', '.join(map(str, index))}]"


def _elements(name: str, first: Sequence[int], last: Sequence[int]) -> str:
    if not first or first == last:
        return name + _subscript(first) * bool(first)
    if first[:-1] == last[:-1]:
        return f"{name}[{''.join(f'{i}, ' for i in first[:-1])}{first[-1]}:{last[-1] + 1}]"
    return f"{name}{_subscript(first)} to {name}{_subscript(last)}"


class Context:
    def __init__(self, machine: "Machine"):
        self.machine = machine
        self.launch = machine.launch
        self.kernel = machine.launch.kernel
        self._words = memoryview(self.kernel.code).cast("I")

    # Instructions

    def location(self, pc: int) -> Location:
        return self.kernel.location_at(pc)

    def instruction(self, pc: int) -> Encoded:
        return encoding.decode(self._words, pc)[0]

    @cached_property
    def instructions(self) -> dict[int, Encoded]:
        """By pc, as the core reads them: it steps over a word that is no instruction."""
        decoded, pc = {}, 0
        while pc < len(self._words):
            try:
                encoded, end = encoding.decode(self._words, pc)
            except encoding.EncodingError:
                encoded = None
            if encoded and self._refers_to_what_exists(encoded):
                decoded[pc], pc = encoded, end
            else:
                pc += 1
        return decoded

    def _refers_to_what_exists(self, encoded: Encoded) -> bool:
        values = list(encoded.operands.values())
        if encoded.row.name == "ldarg":
            return 0 <= values[1].offset < len(self.launch.arguments)
        return all(v.buffer is None or v.buffer < len(self.kernel.buffers) for v in values)

    def mnemonic(self, pc: int) -> str:
        row, suffixes, _ = self.instruction(pc)
        return row.spelled(suffixes)

    def operand(self, pc: int, slot: int) -> Operand:
        row = self.instruction(pc).row
        if not row.form:
            return row.operands[slot]
        return next(o for o in row.operands if o.field == form_fields(row.form)[slot])

    def operand_values(self, raw: Any) -> dict[str, int]:
        """Those that the instruction gave, if the finding carries them."""
        row = self.instruction(raw.site.pc).row
        slots = {o.name: form_fields(row.form).index(o.field) for o in row.operands if row.form}
        return {name: raw.values[slot] for name, slot in slots.items() if raw.given >> slot & 1}

    def register_name(self, pc: int, register: int) -> str:
        names = (r for r in self.kernel.registers if r.register == register)
        unnamed = {1: "ra", 2: "sp"}.get(register, f"x{register}")
        return next((r.name for r in names if r.start <= pc < r.end), unnamed)

    # Memory

    def tensor_at(self, address: int) -> Tensor | None:
        index = tensor_index(address)
        return self.kernel.tensors[index] if 0 <= index < len(self.kernel.tensors) else None

    def tensor_bytes(self, tensor: Tensor) -> int:
        return math.prod(self.launch.shapes[tensor.name]) * tensor.element.size

    def declaration(self, array: Tensor | Buffer) -> Related:
        """A note on the line that declares a tensor or buffer."""
        is_buffer = isinstance(array, Buffer)
        shape = array.shape if isinstance(array, Buffer) else self.launch.shapes[array.name]
        size = array.size if isinstance(array, Buffer) else self.tensor_bytes(array)
        what = f"{array.element}[{', '.join(map(str, shape))}]"
        place = array.location if is_buffer else array.location.outermost
        message = f"{array.name} is {what}, {counted(size, 'byte')}"
        return Related(place.file, place.line, message, place.column)

    def buffer_at(self, address: int, pc: int | None = None, slot: int = 0) -> Buffer | None:
        """The buffer around an address. Of several, the one that the operand names."""
        buffers = self.kernel.buffers
        if pc is not None:
            value = self.instruction(pc).operands.get(self.operand(pc, slot).name)
            if value and value.buffer is not None:
                buffers = [buffers[value.buffer], *buffers]
        return next((b for b in buffers if 0 <= address - b.address < b.size), None)

    def name_bytes(self, address: int, length: int, pc: int | None = None, slot: int = 0) -> str:
        """The elements of a tensor or buffer that these bytes hold, such as `xs[1, 0:64]`."""
        ends = (address, address + max(length, 1) - 1)
        if (tensor := self.tensor_at(address)) and self.tensor_bytes(tensor):
            start, shape = tensor_address(tensor_index(address)), self.launch.shapes[tensor.name]
            offsets = [(end - start) // tensor.element.size for end in ends] if shape else []
            indices = [layouts.element_index("nd", tensor.element, shape, o) for o in offsets]
            return _elements(tensor.name, *indices) if shape else tensor.name
        if buffer := self.buffer_at(address, pc, slot):
            return _buffer_elements(buffer, *ends)
        memory = memory_of(address)
        if memory is None or memory == Memory.GM:
            return f"address {address:#x}"
        first = address - memory.base
        return f"bytes {first}:{first + max(length, 1)} of {memory_name(memory)}"

    # Findings

    def where(self, site: Any) -> str:
        """Which execution of the instruction it is, such as `pass 2, block 7`."""
        parts = [f"pass {site_pass(site) + 1}"] if site_pass(site) or self.in_loop(site.pc) else []
        if self.launch.blocks > 1:
            parts.append(f"block {site.block}")
        per_block = self.launch.cores // self.launch.slots
        if per_block > 1:
            member = site.core % per_block
            parts.append(f"vector core {member - 1}" if member else "cube core")
        return ", ".join(parts)

    def aside(self, site: Any) -> str:
        """`where` in parentheses, to follow a sentence; empty if there is nothing to tell."""
        counts_passes = site.pc in self.instructions and _counts_passes(self.instruction(site.pc))
        parts = [p for p in self.where(site).split(", ") if counts_passes or "pass" not in p]
        return f" ({', '.join(parts)})" if any(parts) else ""

    @cached_property
    def loops(self) -> list[tuple[int, int]]:
        """The target and the pc of each backward jump."""
        jumps = (
            (pc, encoded.operands.get("label"))
            for pc, encoded in self.instructions.items()
            if encoded.row.name != "call"
        )
        return [(pc + label.offset, pc) for pc, label in jumps if label and label.offset <= 0]

    def in_loop(self, pc: int) -> bool:
        return any(start <= pc <= end for start, end in self.loops)

    def finding(
        self, site: Any, kind: str, message: str, related: Iterable[Related] = (), **details: Any
    ) -> Finding:
        return Finding.at(self.location(site.pc), kind, message, related, **details)

    def related(self, site: Any, message: str) -> Related:
        return self.note(site.pc, message)

    def note(self, pc: int, message: str) -> Related:
        """A note on the kernel's own line, which says where in a macro the instruction is."""
        location = self.location(pc)
        if location.caller:
            message += f" (in macro {location.macro}, {location.file}:{location.line})"
        outer = location.outermost
        return Related(outer.file, outer.line, message, outer.column)

    def describe(self, raw: Any, message: str, *related: Related, fix: str = "") -> Finding:
        """The finding for `raw`, with its pass and block after the message."""
        message += self.aside(raw.site)
        return self.finding(raw.site, kind_of(raw), message, related, fix=fix)


def site_pass(site: Any) -> int:
    count: int = getattr(site, "pass")  # a keyword in Python
    return count


def _counts_passes(encoded: Encoded) -> bool:
    return bool(encoded.row.form) or encoded.row.name in ("ld", "st", "dcci")


def _buffer_elements(buffer: Buffer, first: int, last: int) -> str:
    last = min(last, buffer.address + buffer.size - 1)
    if not buffer.shape or not math.prod(buffer.shape):
        return buffer.name
    offsets = ((end - buffer.address) // buffer.element.size for end in (first, last))
    low, high = (
        layouts.element_index(buffer.layout, buffer.element, buffer.shape, offset, buffer.memory)
        for offset in offsets
    )
    return _elements(buffer.name, low, high)
