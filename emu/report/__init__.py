"""Words the core's findings: it reports numbers, and users need names, lines and advice."""

from ..diag.findings import Finding
from ..engine.machine import Machine
from ..engine.records import RawFinding
from ..isa.binary import findings_of
from ..launch.warnings import static_warnings


def read_findings(machine: Machine) -> list[Finding]:
    """Causes before effects: a race explains the undefined data or the fault that it leads to."""
    found = sorted((finding for finding, _ in located_findings(machine)), key=_causes_first)
    return [*findings_of(static_warnings(machine.launch)), *found]


def _causes_first(finding: Finding) -> tuple[int, ...]:
    if finding.kind not in ("race", "missing-barrier"):
        return (0 if finding.kind == "flag-double-set" else 2,)
    # Of one line's races, the fix for the nearest access before it often cures the others.
    other = finding.related[0].line
    return 1, finding.line, other >= finding.line, -other


def located_findings(machine: Machine) -> list[tuple[Finding, RawFinding]]:
    """Each finding with its raw finding, in order of simulated time; a fault comes last."""
    raws = machine.raw_findings()
    if not raws:
        return []
    from .describe import describe_findings  # a clean run need not load it

    return describe_findings(machine, raws)
