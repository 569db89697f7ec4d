"""What a profile says, as the data that every one of its presentations reads."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..result import Result
from .recording import Recording


@dataclass(frozen=True, eq=False, repr=False)
class Figures:
    result: Result
    pipes: dict[str, dict[str, Any]]
    pipes_by_core_kind: dict[str, dict[str, dict[str, Any]]]
    lines: list[dict[str, Any]]
    critical_path: dict[str, Any]
    bytes: dict[str, int]
    roofline: dict[str, Any]
    bottleneck: str
    advice: list[dict[str, Any]]
    origins: list[dict[str, Any]]
    inserted: list[dict[str, Any]]
    _run: Recording = field(kw_only=True)

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints: that of `run`, with more keys."""
        keys = {name: value for name, value in vars(self).items() if name not in ("result", "_run")}
        return self.result.to_json() | keys


class Stage(NamedTuple):
    """One launch on a timeline. Without a profile it is work on the host, which takes no cycles."""

    name: str
    start: int  # the cycle at which the launch began
    profile: Figures | None
    note: str = ""

    @property
    def cycles(self) -> int:
        return self.profile.result.cycles if self.profile else 0


def recording_of(figures: Figures) -> Recording:
    return figures._run
