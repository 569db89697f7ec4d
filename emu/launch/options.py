"""How a run is carried out, apart from what it computes."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import LaunchError, choices_hint

FAULTS = (
    "out-of-bounds",
    "wrong-memory",
    "misaligned",
    "bad-operand",
    "read-only",
    "bad-instruction",
    "trap",
    "timeout",
    "deadlock",
)
CHECKS = (
    "race",
    "missing-barrier",
    "buffer-overrun",
    "flag-double-set",
    "flag-left-set",
    "undefined-data",
    "unwritten-output",
    "operand-overlap",
    "layout-mismatch",
    "scalar-cache",
)
# The keywords of `prepare` that mean the same for every variant of a kernel.
RUN_OPTIONS = (
    *("kernel", "chip", "random", "seed"),
    *("check", "allow", "timing_only", "shuffle", "max_cycles", "threads"),
)


@dataclass(frozen=True)
class Options:
    check: bool
    allow: tuple[str, ...]
    timing_only: bool
    shuffle: int | None  # a seed
    max_cycles: int
    threads: int

    @property
    def checks(self) -> list[str]:
        """The kinds of check that are on."""
        return [kind for kind in CHECKS if self.check and kind not in self.allow]


def allowed_checks(allow: Iterable[str]) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(map(str, [allow] if isinstance(allow, str) else allow or ())))
    for kind in kinds:
        if kind not in CHECKS:
            why = "it is a fault, which always stops the run"
            why = why if kind in FAULTS else "there is no such check"
            fix = choices_hint(kind, CHECKS, "the checks are")
            raise LaunchError.saying(f"cannot allow {kind}: {why}", fix=fix)
    return kinds
