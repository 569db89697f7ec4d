"""The report that `npu-emu run` ends with."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..analysis.coverage import describe_lines
from ..diag.findings import Finding
from ..diag.render import escape_controls
from ..diag.spelling import counted
from ..isa.elements import ElementType
from ..launch import Array, Launch
from ..launch.tensors import describe
from ..result import Result
from .compare import Comparison

# In the order in which data passes through them.
PIPE_JOBS = {
    "s": "scalar",
    "mte2": "load",
    "mte1": "feed L0",
    "m": "cube",
    "fix": "drain L0C",
    "v": "vector",
    "mte3": "store",
}
_LAUNCHES = {
    "cold": "cold launch",
    "warm": "warm launch",
    "first": "first launch",
    "device": "launched on a device",
}


def summarize(launch: Launch, result: Result, comparisons: Mapping[str, Comparison]) -> str:
    paragraphs = [
        _outputs(launch, result, comparisons),
        totals(launch, result),
        _pipes(result),
        _verdict(launch, result),
    ]
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def _outputs(
    launch: Launch, result: Result, comparisons: Mapping[str, Comparison]
) -> Iterator[str]:
    for name, array in result.outputs.items():
        element = launch.output(name).element
        verdict = _against_expected(comparisons[name]) if name in comparisons else ""
        yield f"{name}: {describe(element, array.shape)}{verdict}"
        yield f"  {_in_brief(array, element)}"


def _against_expected(comparison: Comparison) -> str:
    verdict = ", as expected" if comparison.matches else ", not as expected"
    if not (comparison.count or comparison.tolerance.max_mismatch):
        return verdict
    return f"{verdict}: {comparison.count} of {comparison.found.size} elements differ"


def _in_brief(array: Array, element: ElementType) -> str:
    def number(value: Any) -> str:
        return f"{float(value):9.4g}" if array.ndim > 1 else f"{float(value):.4g}"

    return np.array2string(
        array,
        max_line_width=100,
        prefix="  ",
        threshold=64,
        edgeitems=3 if array.ndim <= 2 else 1,
        formatter={"all": number} if element.kind == "float" else None,
    )


def totals(launch: Launch, result: Result) -> Iterator[str]:
    chip = launch.chip
    yield (
        f"{result.kernel} on {escape_controls(result.chip)}: "
        f"{counted(result.blocks, 'block')} on {counted(launch.cores, 'core')}, "
        f"{_LAUNCHES[result.launch]}"
    )
    nominal = "" if chip.calibrated else " (nominal rates, not calibrated on silicon)"
    yield f"{result.cycles:,} cycles, {result.time_us:,.2f} us at {chip.clock_mhz:g} MHz{nominal}"
    misses = result.icache["misses"]
    yield f"{counted(result.instructions, 'instruction')}, I-cache misses: {misses:,}"


def bar(share: float, width: int = 30) -> str:
    """A bar for a share of 0 to 1, in ASCII unless the output takes Unicode."""
    unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    full, empty = "█·" if unicode else "#."
    return (full * round(min(share, 1) * width)).ljust(width, empty)


def _pipes(result: Result) -> Iterator[str]:
    is_mixed = len(result.pipes_by_core_kind) > 1
    for kind, pipes in result.pipes_by_core_kind.items():
        yield f"{f'{kind} cores' if is_mixed else 'pipe':18}busy"
        for name, job in PIPE_JOBS.items():
            if name in pipes:
                share = pipes[name]["busy_cycles"] / max(result.cycles, 1)
                yield f"{name:5} {job:9} {share:6.1%}  {bar(share)}"


def count_findings(findings: list[Finding]) -> str:
    severities = [finding.severity for finding in findings]
    counts = [counted(severities.count(s), s) for s in ("error", "warning") if s in severities]
    return ", ".join(counts or ["no findings"])


def _verdict(launch: Launch, result: Result) -> Iterator[str]:
    if result.unreached:
        yield f"never ran, so not checked: {escape_controls(describe_lines(result.unreached))}"
    yield from (f"note: {escape_controls(note)}" for note in result.notes)
    options = launch.options
    notes = [] if options.check else ["checks off"]
    if options.timing_only:
        notes.append("timing only")
    notes += [f"{kind} allowed" for kind in options.allow if options.check]
    yield count_findings(result.findings) + (f" ({', '.join(notes)})" if notes else "")
