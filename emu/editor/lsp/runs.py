"""Runs a saved file's kernels in the background.

Each run is a process of `npu-emu` itself. So the editor shows what the command line would, and a
run that takes too long or is out of date can simply be killed.
"""

import asyncio
import json
import math
import os
import resource
import sys
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from subprocess import SubprocessError
from typing import Any, TypeVar

from ...analysis.kernel import KernelIndex
from ...asm.source import UnreadableSource, normalise, read_source
from ...diag.findings import Edit, Finding, Related
from ...diag.location import Origin
from ...errors import LaunchError
from ...isa.binary import Kernel
from ...isa.chip import SHIPPED
from .project import Unit

T = TypeVar("T")

_ARGUMENTS_HINT = "a comment such as `; npu-emu: n=4096 --chip 910b` gives the run its arguments"


@dataclass
class Run:
    """It holds for as long as the unit has these sources and these arguments."""

    sources: dict[str, str]
    words: list[str]
    findings: list[Finding] = field(default_factory=list)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)  # their JSON, by kernel

    def holds_for(self, unit: Unit) -> bool:
        return (self.sources, self.words) == (unit.analysis.sources, unit.words)

    async def carry_out(self, unit: Unit, seconds: float) -> None:
        """The kernels share the time equally."""
        kernels = kernels_to_run(unit)
        for kernel in kernels:
            words = ["profile", unit.name, *run_arguments(unit, kernel), "--json"]
            try:
                profile = json.loads(await run_command(words, unit.folder, seconds / len(kernels)))
            except TimeoutError:
                self.findings.append(
                    _not_checked(kernel, f"it takes over {seconds / len(kernels):g} s")
                )
            except (OSError, ValueError, SubprocessError) as error:
                self.findings.append(_not_checked(kernel, f"its run failed ({error})"))
            else:
                self.profiles[kernel.name] = profile
                self.findings += [_finding(each, kernel) for each in profile["findings"]]


def kernels_to_run(unit: Unit) -> list[Kernel]:
    kernels = unit.analysis.binary.kernels if unit.analysis.binary and not unit.findings else []
    return [each for each in kernels if each.name == unit.options.kernel] or kernels


def kernel_at(unit: Unit, line: int) -> Kernel | None:
    """The last that starts at or above a line, or else the first."""
    kernels = kernels_to_run(unit)
    above = [each for each in kernels if each.location.line <= line]
    return above[-1] if above else next(iter(kernels), None)


def run_arguments(unit: Unit, kernel: Kernel | None) -> list[str]:
    """The user's arguments, and what they leave open: the inputs, the kernel and a chip for it."""
    words = [*unit.words, "--random"]
    if kernel and unit.options.kernel is None:
        words += ["--kernel", kernel.name]
    if kernel and unit.options.chip is None:
        words += ["--chip", _first_chip_for(kernel)]
    return words


def _first_chip_for(kernel: Kernel) -> str:
    from ...launch.placement import place, survey  # they load NumPy, which typing does not need
    from ...launch.prepare import open_chip

    uses = survey(KernelIndex(kernel))
    for name in SHIPPED:
        with suppress(LaunchError):
            place(kernel, uses, open_chip(name))
            return name
    return next(iter(SHIPPED))


def is_saved(unit: Unit) -> bool:
    try:
        sources, encoding = unit.analysis.sources.items(), unit.options.encoding
        return all(normalise(read_source(Path(file), encoding)) == text for file, text in sources)
    except UnreadableSource:
        return False


async def run_command(words: list[str], folder: Path, seconds: float) -> str:
    """The output of `npu-emu WORDS`. The process ends with this call, however that ends."""

    def limit() -> None:
        os.nice(5)
        # If the server is killed, nobody is left to enforce the time.
        cpu_seconds = math.ceil(seconds * (os.cpu_count() or 1)) + 1
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))

    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "npu_emu", *words),
        cwd=folder,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        preexec_fn=limit,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), seconds)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    return output.decode(errors="replace")


def _not_checked(kernel: Kernel, reason: str) -> Finding:
    message = f"{kernel.name} was not checked: {reason}"
    return Finding.at(kernel.location, "launch", message, severity="warning", fix=_ARGUMENTS_HINT)


def _finding(members: dict[str, Any], kernel: Kernel) -> Finding:
    """A launch that fails for its arguments is no error in the source."""
    if members["kind"] == "launch" and members["severity"] == "error" and not members["line"]:
        return _not_checked(kernel, "; ".join(filter(None, (members["message"], members["fix"]))))
    if not members["line"]:
        members = members | {"file": kernel.location.file, "line": kernel.location.line}
    related = [_build(Related, each) for each in members["related"]]
    edits = [_build(Edit, each) for each in members["edits"]]
    return _build(Finding, members | {"related": related, "edits": edits})


def _build(kind: type[T], members: dict[str, Any]) -> T:
    if members.get("origin"):
        members = members | {"origin": Origin(**members["origin"])}
    names = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in members.items() if name in names})
