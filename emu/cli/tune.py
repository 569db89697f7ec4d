"""npu-emu tune"""

import shlex
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict

from ..diag.render import escape_controls
from ..diag.spelling import counted
from ..diag.terminal import table
from ..isa.chip import Chip
from ..launch.prepare import open_chip
from ..result import Result
from ..tuning import Variant, tune
from ..tuning.search import Interrupted
from . import COULD_NOT_START, FINE, KERNEL_IS_WRONG
from .options import (
    add_executor_arguments,
    add_expect_arguments,
    add_json_argument,
    add_launch_arguments,
    all_defines,
    arguments_from,
    executor_from,
    run_options,
    search_options,
)
from .output import print_findings, print_json
from .progress import ProgressBar


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser, grid=True)
    add_expect_arguments(parser)
    add_executor_arguments(parser)
    add_json_argument(parser)


def run(args: Namespace) -> int:
    chip = open_chip(args.chip)
    try:
        variants, failure = _search(args, chip), []
    except Interrupted as error:
        variants, failure = error.variants, error.findings
    best = variants[0]
    if args.json:
        findings = failure or ([] if best.rank else best.findings)
        print_json(
            {
                "schema": Result.schema,
                "status": "error" if failure else best.status,
                "chip": chip.name,
                "calibrated": chip.calibrated,
                "variants": [variant.to_json() for variant in variants],
                "findings": [asdict(finding) for finding in findings],
            }
        )
    else:
        if not failure or any(variant.cycles is not None for variant in variants):
            _print_ranking(variants, chip, is_complete=not failure)
        print_findings(failure)
    if failure or all(variant.cycles is None for variant in variants):
        return COULD_NOT_START
    return FINE if best.rank else KERNEL_IS_WRONG


def _search(args: Namespace, chip: Chip) -> list[Variant]:
    with executor_from(args) as executor, ProgressBar("tune") as bar:
        return tune(
            args.file,
            arguments_from(args),
            defines=_grid(args),
            executor=executor,
            progress=lambda done, total: bar.update(done, total, f"{done}/{total} variants"),
            **search_options(args),
            **run_options(args) | {"chip": chip},
        )


def _print_ranking(variants: list[Variant], chip: Chip, is_complete: bool) -> None:
    print("\n".join(_table(variants)))
    ranked = sum(variant.rank is not None for variant in variants)
    nominal = "" if chip.calibrated else ", at nominal rates"
    name = escape_controls(chip.name)
    print(f"\n{ranked} of {counted(len(variants), 'variant')} ranked on {name}{nominal}")
    if (best := variants[0]).rank:
        defines = (f"-D {shlex.quote(f'{name}={value}')}" for name, value in best.defines.items())
        print("best:" if is_complete else "best so far:", *defines, "--blocks", best.blocks)


def _grid(args: Namespace) -> dict[str, list[float | str]]:
    grid: dict[str, list[float | str]] = {}
    for name, text in all_defines(args):
        grid.setdefault(name, []).extend(_split(text))
    return grid


def _split(text: str) -> list[float | str]:
    """Splits at commas, but not those inside a call such as min(a, b)."""
    parts, depth = [""], 0
    for character in text:
        if character == "," and depth == 0:
            parts.append("")
            continue
        depth += {"(": 1, ")": -1}.get(character, 0)
        parts[-1] += character
    return [_plain(part.strip()) for part in parts]


def _plain(text: str) -> float | str:
    """A number if it reads back as it was typed; the assembler works out anything else."""
    for kind in (int, float):
        with suppress(ValueError):
            if text[-1:].isdigit() and str(kind(text)) == text:
                return kind(text)
    return text


def _table(variants: list[Variant]) -> list[str]:
    header = [
        "rank",
        *variants[0].defines,
        "blocks",
        "cycles",
        "time us",
        "vs best",
        "busiest pipe",
    ]
    rows = [header, *(_row(variant, variants[0]) for variant in variants)]
    lines = table(rows, ">" * (len(header) - 1) + "<")
    # A variant that failed has its reason in place of the figures.
    reasons = ["", *(escape_controls(variant.reason) for variant in variants)]
    return [f"{line}  {reason}".rstrip() for line, reason in zip(lines, reasons, strict=True)]


def _row(variant: Variant, best: Variant) -> list[str]:
    cells = [str(variant.rank or "-"), *map(str, variant.defines.values())]
    cells.append(str(variant.blocks or "-"))
    if not variant.rank:
        return cells
    cores = f" of the {variant.core_kind} cores" if variant.core_kind else ""
    warnings = "".join(f"; warning: {kind}" for kind in sorted({f.kind for f in variant.findings}))
    return [
        *cells,
        f"{variant.cycles:,}",
        f"{variant.time_us:,.2f}",
        f"{(variant.cycles or 1) / (best.cycles or 1):.2f}x",
        f"{variant.bottleneck}{cores}, {variant.busy:.0%} busy{warnings}",
    ]
