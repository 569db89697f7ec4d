"""What a run produced, and its JSON form."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from .diag.findings import Finding

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .analysis.coverage import LineRange

Status = Literal["ok", "error"]


def status_of(findings: Iterable[Finding]) -> Status:
    return "error" if any(finding.severity == "error" for finding in findings) else "ok"


@dataclass(frozen=True, eq=False)
class Result:
    """One run. The attributes are the JSON keys, and `outputs`.

    `outputs` holds the `.out` and `.inout` tensors, unless the run faulted or was timing-only.
    `calibrated` is false if the chip's rates are nominal, not fitted to measurements.
    `launch` is the `launch=` that was used, or "device" for a launch on a Device.
    `pipes` has means over all cores, and `pipes_by_core_kind` over each kind of core.
    `unreached` has the source lines that a finished run never came to.
    """

    schema: ClassVar[int] = 1

    kernel: str = ""
    chip: str = ""
    calibrated: bool = False
    blocks: int = 0
    cycles: int = 0
    time_us: float = 0.0
    instructions: int = 0
    icache: dict[str, int] = field(default_factory=lambda: {"hits": 0, "misses": 0})
    prints: list[str] = field(default_factory=list, repr=False)
    pipes: dict[str, dict[str, int]] = field(default_factory=dict, repr=False)
    findings: list[Finding] = field(default_factory=list)
    launch: str = field(default="cold", kw_only=True)
    notes: list[str] = field(default_factory=list, repr=False, kw_only=True)
    pipes_by_core_kind: dict[str, dict[str, dict[str, int]]] = field(
        default_factory=dict, repr=False, kw_only=True
    )
    unreached: "list[LineRange]" = field(default_factory=list, repr=False, kw_only=True)
    outputs: "dict[str, NDArray[Any]]" = field(default_factory=dict, repr=False)

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        keys = {name: value for name, value in vars(self).items() if name != "outputs"}
        findings = [asdict(finding) for finding in self.findings]
        return {"schema": self.schema, "status": self.status, **keys, "findings": findings}
