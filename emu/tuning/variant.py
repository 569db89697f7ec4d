"""One point of the grid, and how a worker tries it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..diag.errors import FindingsError
from ..diag.findings import Finding
from ..isa.binary import Binary
from ..launch import prepare
from ..report.compare import Expectations, Tolerance
from ..result import Status, status_of
from ..run import run_launch


@dataclass(frozen=True)
class Variant:
    """How one combination fared. The attributes are the JSON keys.

    One with an error finding has no `rank`. `cycles` is None if it never ran. `bottleneck` is its
    busiest pipe, and `busy` that pipe's share of the cycles. In a mixed kernel, `core_kind` says
    whether that is the pipe of the cube cores or of the vector cores.
    """

    defines: dict[str, float | str]
    blocks: int | None
    rank: int | None = None
    cycles: int | None = None
    time_us: float | None = None
    bottleneck: str | None = None
    busy: float | None = None
    findings: list[Finding] = field(default_factory=list)
    core_kind: str | None = None

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    @property
    def reason(self) -> str:
        """Why it has no rank, in one line; empty if it has one."""
        errors = (finding for finding in self.findings if finding.severity == "error")
        return next((f"{f.kind}: {f.message}".partition("\n")[0] for f in errors), "")

    def to_json(self) -> dict[str, Any]:
        return {"status": self.status, "reason": self.reason, **asdict(self)}


@dataclass(frozen=True, eq=False)
class Workload:
    """What all variants share. It holds data, never paths: a worker may be another computer."""

    arguments: Mapping[str, object]
    options: Mapping[str, Any]
    expect: Mapping[str, object]
    tolerance: Tolerance


def try_variant(workload: Workload, binary: Binary, variant: Variant) -> Variant:
    try:
        launch = prepare(binary, workload.arguments, blocks=variant.blocks, **workload.options)
        expectations = Expectations(launch, workload.expect, workload.tolerance)
        result = run_launch(launch, wanted=workload.expect)
    except FindingsError as error:
        return replace(variant, findings=error.findings)
    busy = {
        (kind, name): pipe["busy_cycles"]
        for kind, pipes in result.pipes_by_core_kind.items()
        for name, pipe in pipes.items()
    }
    kind, busiest = max(busy, key=busy.__getitem__)
    return replace(
        variant,
        blocks=result.blocks,
        cycles=result.cycles,
        time_us=result.time_us,
        bottleneck=busiest,
        core_kind=kind if len(result.pipes_by_core_kind) > 1 else None,
        busy=busy[kind, busiest] / max(result.cycles, 1),
        findings=[*result.findings, *expectations.compare(result).findings],
    )
