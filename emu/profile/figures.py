"""What a profile says, as the data that every one of its presentations reads."""

from dataclasses import dataclass
from typing import Any

from ..result import Result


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
