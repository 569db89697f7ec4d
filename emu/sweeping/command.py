"""Spells out the `npu-emu run` that repeats one run of a sweep."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ..isa.chip import Chip
from ..launch.inputs import Archived
from ..launch.options import DEFAULTS
from ..launch.random_inputs import RandomRange
from ..report.compare import Tolerance
from .trials import Outcome


def fixed_words(
    arguments: Mapping[str, object],
    defines: Mapping[str, object],
    include_dirs: list[Any],
    expect: Mapping[str, object],
    tolerance: Tolerance,
    options: Mapping[str, Any],
) -> list[str]:
    """What the user gave, as words of a command line."""
    words = [*dict.fromkeys(_argument(name, value) for name, value in arguments.items())]
    for name, value in defines.items():
        words += ["-D", f"{name}={value}"]
    for folder in include_dirs:
        words += ["-I", os.fspath(folder)]
    for name, value in expect.items():
        words += ["--expect", _argument(name, value)]
    limits = {name: value for name, value in vars(tolerance).items() if value and expect}
    return [*words, *_flags({**options, **limits})]


def command_for(path: str, fixed: list[str], outcome: Outcome) -> str:
    arguments, options, _ = outcome.trial
    words = [_argument(name, value) for name, value in arguments.items()]
    varied: dict[str, Any] = dict(options)
    if not any(finding.kind == "timeout" for finding in outcome.result.findings):
        varied.pop("max_cycles", None)
    return shlex.join(["npu-emu", "run", path, *words, *fixed, *_flags(varied)])


def _argument(name: str, value: object) -> str:
    """An array from Python has no file, so one is named after it."""
    if isinstance(value, Archived):
        return value.path
    is_spelled = isinstance(value, str | os.PathLike | int | float | RandomRange)
    return (
        f"{name}={value}" if is_spelled or getattr(value, "ndim", 1) == 0 else f"{name}={name}.npy"
    )


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if name == "threads" or value == DEFAULTS.get(name) or (name == "allow" and not value):
            continue
        if name == "check":
            yield "--no-check"
            continue
        yield "--" + name.replace("_", "-")
        if name == "allow":
            yield ",".join(value)
        elif value is not True:
            yield value.name if isinstance(value, Chip) else str(value)
