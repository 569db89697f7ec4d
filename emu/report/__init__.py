"""Words the core's findings: it reports numbers, and users need names, lines and advice."""

from ..diag.findings import Finding
from ..engine.machine import Machine
from ..engine.records import RawFinding, Status
from ..engine.replays import may_be_spoilt
from ..isa.binary import findings_of
from ..launch.warnings import static_warnings
from ..result import status_of


def read_findings(machine: Machine) -> list[Finding]:
    """Causes before effects: a race explains the undefined data or the fault that it leads to."""
    found = sorted((finding for finding, _ in located_findings(machine)), key=_causes_first)
    static = findings_of(static_warnings(machine.launch))
    return [*static, *found, *_non_finite(machine, [*static, *found])]


def _non_finite(machine: Machine, others: list[Finding]) -> list[Finding]:
    """After an error the numbers mean nothing, so their origin is not looked for."""
    options = machine.launch.options
    computed = machine.status is Status.FINISHED and not options.timing_only
    if not computed or "non-finite" not in options.checks or status_of(others) == "error":
        return []
    if not may_be_spoilt(machine):
        return []
    from .context import Context
    from .non_finite import describe_non_finite

    explained = {(f.file, f.line) for f in others if f.kind == "constant-range"}
    return [f for f in describe_non_finite(Context(machine)) if (f.file, f.line) not in explained]


def _causes_first(finding: Finding) -> tuple[int, ...]:
    if finding.kind not in ("race", "missing-barrier"):
        return (0 if finding.kind == "flag-double-set" else 2,)
    if not finding.related:
        return (2,)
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
