"""What every report needs: the run's kernel and addresses, and findings that point at a line."""

from collections.abc import Iterable
from typing import Any

from ..diag.findings import Finding, Related
from ..diag.spelling import counted
from ..engine.machine import Machine
from ..engine.records import RawFinding, Site
from ..isa.binary import Buffer, Tensor
from ..isa.table import form_fields
from ..launch import Launch
from ..launch.options import WARNINGS


class Context:
    def __init__(self, machine: Machine):
        self.machine = machine
        self.launch = machine.launch
        self.kernel = machine.launch.kernel
        self.index = machine.launch.index
        self.addresses = machine.launch.addresses

    # ---- What a finding's numbers mean

    def operand_values(self, raw: RawFinding) -> dict[str, int]:
        """Those that the instruction gave, if the finding carries them."""
        row = self.index.instruction(raw.site.pc).row
        fields = form_fields(row.form) if row.form else ()
        positions = {o.name: fields.index(o.field) for o in row.operands if fields}
        return {name: raw.operands[at] for name, at in positions.items() if at in raw.operands}

    def named_buffer(self, raw: RawFinding) -> int | None:
        """The index of the buffer that the operand at fault names, if it names one."""
        return self.index.named_buffer(raw.site.pc, raw.operand)

    def bytes_at_fault(self, raw: RawFinding) -> str:
        """As in `xs[1, 0:64]`, in the terms of the operand's own buffer."""
        return self.addresses.name_bytes(raw.address, raw.length, self.named_buffer(raw))

    def aside(self, site: Site) -> str:
        return aside(self.launch, site)

    # ---- Findings and their notes

    def finding(
        self, site: Site, kind: str, message: str, related: Iterable[Related] = (), **details: Any
    ) -> Finding:
        details.setdefault("severity", "warning" if kind in WARNINGS else "error")
        return Finding.at(self.index.location(site.pc), kind, message, related, **details)

    def describe(self, raw: RawFinding, message: str, *related: Related, fix: str = "") -> Finding:
        """The finding for `raw`, with its pass and block after the message."""
        message += self.aside(raw.site)
        return self.finding(raw.site, str(raw.kind), message, related, fix=fix)

    def note(self, pc: int, message: str) -> Related:
        return note_at(self.launch, pc, message)

    def declaration(self, array: Tensor | Buffer) -> Related:
        """A note on the line that declares a tensor or buffer."""
        what = f"{array.element}[{', '.join(map(str, self.addresses.shape(array)))}]"
        place = array.location if isinstance(array, Buffer) else array.location.outermost
        message = f"{array.name} is {what}, {counted(self.addresses.size(array), 'byte')}"
        return Related(place.file, place.line, message, place.column)


def aside(launch: Launch, site: Site) -> str:
    """Which execution it is, as in ` (pass 2, block 7)`; empty if there is nothing to tell."""
    parts = []
    if _counts_passes(launch, site.pc) and (site.passes or launch.index.in_loop(site.pc)):
        parts.append(f"pass {site.passes + 1}")
    if launch.blocks > 1:
        parts.append(f"block {site.block}")
    per_block = launch.placement.cores_per_block(launch.chip)
    if per_block > 1:
        member = site.core % per_block
        parts.append(f"vector core {member - 1}" if member else "cube core")
    return f" ({', '.join(parts)})" if parts else ""


def _counts_passes(launch: Launch, pc: int) -> bool:
    """The core does not count the passes of plain scalar instructions."""
    encoded = launch.index.decode(pc)
    return bool(encoded and (encoded.row.form or encoded.row.name in ("ld", "st", "dcci")))


def note_at(launch: Launch, pc: int, message: str) -> Related:
    """A note on the kernel's own line, which says where in a macro the instruction is."""
    location = launch.index.location(pc)
    if location.caller:
        message += f" (in macro {location.macro}, {location.file}:{location.line})"
    outer = location.outermost
    return Related(outer.file, outer.line, message, outer.column, origin=location.origin)
