"""How a run is carried out, apart from what it computes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypedDict

from ..diag.findings import Finding
from ..errors import LaunchError, choices_hint
from ..host import resources
from ..host.files import PathLike
from ..isa.chip import Chip
from . import limits
from .limits import optional_integer_in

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
ERRORS = (
    "race",
    "missing-barrier",
    "buffer-overrun",
    "flag-double-set",
    "flag-left-set",
    "undefined-data",
    "unwritten-output",
    "operand-overlap",
)
WARNINGS = (
    "layout-mismatch",
    "scalar-cache",
    "non-finite",
    "counter-overflow",
    "card-limit",
    "type-mismatch",
    "lost-result",
    "constant-range",
    "unsorted-input",
)
CHECKS = (*ERRORS, *WARNINGS)
# What a launch finds: empty caches, those of the same launch before it, or a chip yet to start.
LAUNCHES = ("cold", "warm", "first")


class RunOptions(TypedDict, total=False):
    """The keywords of `Program.run`, as the user gives them. Each is also a flag of `run`."""

    kernel: str | None
    chip: PathLike | Chip
    blocks: int | None
    check: bool
    allow: Iterable[str]
    strict: bool
    launch: str
    timing_only: bool
    random: bool
    seed: int
    shuffle: int | None
    max_cycles: int | None
    threads: int | None


DEFAULTS = RunOptions(
    kernel=None,
    chip="davinci",
    blocks=None,
    check=True,
    allow=(),
    strict=False,
    launch="cold",
    timing_only=False,
    random=False,
    seed=0,
    shuffle=None,
    max_cycles=None,
    threads=None,
)


def with_defaults(options: RunOptions) -> RunOptions:
    if unknown := options.keys() - DEFAULTS.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return DEFAULTS | options


@dataclass(frozen=True)
class Options:
    """What the engine needs of the RunOptions, checked and with the defaults worked out."""

    check: bool
    allow: tuple[str, ...]
    strict: bool  # warnings count as errors
    launch: str  # one of LAUNCHES
    timing_only: bool
    shuffle: int | None  # a seed
    max_cycles: int
    threads: int

    @property
    def checks(self) -> list[str]:
        """The kinds of check that are on."""
        return [kind for kind in CHECKS if self.check and kind not in self.allow]

    @property
    def follows_undefined(self) -> bool:
        """Whether the core keeps track of which bytes are defined."""
        wanted = {"undefined-data", "unwritten-output"}.intersection(self.checks)
        return bool(wanted) and not self.timing_only

    def judge(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings as this run reports them: in a strict run, every one is an error."""
        return [replace(f, severity="error") if self.strict else f for f in findings]


def checked_options(asked: RunOptions, cores: int) -> Options:
    max_cycles = optional_integer_in("max_cycles", asked["max_cycles"], 1, limits.MAX_CYCLES)
    threads = optional_integer_in("threads", asked["threads"], 1, resources.MAX_THREADS)
    return Options(
        check=bool(asked["check"]),
        allow=allowed_checks(asked["allow"]),
        strict=bool(asked["strict"]),
        launch=_launch_kind(asked["launch"]),
        timing_only=bool(asked["timing_only"]),
        shuffle=optional_integer_in("shuffle", asked["shuffle"], 0, limits.MAX_SEED),
        max_cycles=max_cycles or limits.DEFAULT_CYCLES // cores,
        threads=threads or resources.host_cores(),
    )


def _launch_kind(kind: object) -> str:
    if not isinstance(kind, str) or kind not in LAUNCHES:
        fix = choices_hint(str(kind), LAUNCHES, "the kinds are")
        raise LaunchError.saying(f"there is no kind of launch {kind!r:.60}", fix=fix)
    return kind


def allowed_checks(allow: Iterable[str]) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(map(str, [allow] if isinstance(allow, str) else allow or ())))
    for kind in kinds:
        if kind not in CHECKS:
            why = "there is no such check"
            if kind in FAULTS:
                why = "it is a fault, which always stops the run"
            fix = choices_hint(kind, CHECKS, "the checks are")
            raise LaunchError.saying(f"cannot allow {kind}: {why}", fix=fix)
    return kinds
