"""What a run of a graph produced, and its JSON form."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ..result import Result


@dataclass(frozen=True)
class Task:
    """One launch on the AI Core, or one node on the AI CPU. The attributes are the JSON keys."""

    name: str
    operator: str  # its type, after fusion
    op_types: list[str]  # the model's operators that it computes
    engine: Literal["ai_core", "ai_cpu"]
    start: int = 0
    cycles: int = 0  # always 0 on the AI CPU
    kernel: str = ""
    blocks: int = 0
    cores: int = 0
    bottleneck: str = ""  # only in a profile
    reason: str = ""  # why the AI CPU runs it
    bytes_moved: int = 0  # by the AI CPU, without constants
    host_us: float = 0.0  # that the AI CPU took on this host
    error: float | None = None  # if it was compared with the reference


@dataclass(frozen=True, eq=False)
class GraphResult(Result):
    """One run of a graph. `kernel` is the model's name, and `cycles` leaves the AI CPU out."""

    tasks: list[Task] = field(default_factory=list, repr=False)
    arena_bytes: int = 0
    peak_live_bytes: int = 0
    weight_bytes: int = 0

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"tasks": [asdict(task) for task in self.tasks]}
