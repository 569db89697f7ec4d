"""Words the core's findings: it reports numbers, and users need names, lines and advice."""

from typing import TYPE_CHECKING, Any

from ..asm.findings import Finding

if TYPE_CHECKING:
    from ..machine import Machine


def read_findings(machine: "Machine") -> list[Finding]:
    return [finding for finding, _ in located_findings(machine)]


def located_findings(machine: "Machine") -> list[tuple[Finding, Any]]:
    """Each finding with its NpuFinding, in order of simulated time; a fault comes last."""
    raws = machine.raw_findings()
    if not raws:
        return []
    from .describe import describe_findings  # a clean run need not load it

    return describe_findings(machine, raws)
