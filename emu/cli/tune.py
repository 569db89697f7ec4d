"""npu-emu tune"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict

from ..diag.spelling import counted
from ..launch.prepare import open_chip
from ..result import Result
from ..tuning import Variant, tune
from ..tuning.executors import dask_cluster
from .options import (
    add_expect_arguments,
    add_json_argument,
    add_launch_arguments,
    all_defines,
    arguments_from,
    pairs,
    run_options,
    whole_number,
)
from .output import print_json
from .progress import ProgressBar


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser, sweep=True)
    add_expect_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--jobs", type=whole_number, metavar="N", help="local processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address instead")
    add_json_argument(parser)


def run(args: Namespace) -> int:
    chip = open_chip(args.chip)
    cluster = nullcontext() if args.scheduler is None else dask_cluster(args.scheduler)
    with cluster as executor, ProgressBar("tune") as bar:
        variants = tune(
            args.file,
            arguments_from(args),
            defines=_grid(args),
            blocks=args.blocks,
            include_dirs=args.include_dirs,
            expect=pairs(args.expect, "--expect NAME=FILE"),
            rtol=args.rtol,
            atol=args.atol,
            jobs=args.jobs,
            executor=executor,
            progress=lambda done, total: bar.update(done, total, f"{done}/{total} variants"),
            **run_options(args) | {"chip": chip},
        )
    best = variants[0]
    if args.json:
        findings = [] if best.rank else best.findings
        print_json(
            {
                "schema": Result.schema,
                "status": best.status,
                "chip": chip.name,
                "calibrated": chip.calibrated,
                "variants": [variant.to_json() for variant in variants],
                "findings": [asdict(finding) for finding in findings],
            }
        )
    else:
        print("\n".join(_table(variants)))
        ranked = sum(variant.rank is not None for variant in variants)
        nominal = "" if chip.calibrated else ", at nominal rates"
        print(f"\n{ranked} of {counted(len(variants), 'variant')} ranked on {chip.name}{nominal}")
        if best.rank:
            print(
                "best:", *(f"-D {n}={v}" for n, v in best.defines.items()), "--blocks", best.blocks
            )
    if best.rank:
        return 0
    return 1 if any(variant.cycles is not None for variant in variants) else 2


def _grid(args: Namespace) -> dict[str, list[float | str]]:
    grid: dict[str, list[float | str]] = {}
    for name, text in all_defines(args):
        grid.setdefault(name, []).extend(_split(text))
    return grid


def _split(text: str) -> list[float | str]:
    """Splits at commas, but not those inside a call such as min(a, b)."""
    return [_plain(part.strip()) for part in re.split(r",(?![^()]*\))", text)]


def _plain(text: str) -> float | str:
    """A number if it reads back as it was typed; the assembler works out anything else."""
    for kind in (int, float):
        with suppress(ValueError):
            if text[-1:].isdigit() and str(kind(text)) == text:
                return kind(text)
    return text


def _table(variants: list[Variant]) -> Iterator[str]:
    header = ["rank", *variants[0].defines, "blocks", "cycles", "time us", "vs best", "bottleneck"]
    rows = [header, *(_row(variant, variants[0]) for variant in variants)]
    # The last cell of a row is free text, and that of a failed variant starts further left.
    widths = [max(len(row[i]) for row in rows if i < len(row) - 1) for i in range(len(header) - 1)]
    for *cells, text in rows:
        yield "  ".join([*map(str.rjust, cells, widths), text])


def _row(variant: Variant, best: Variant) -> list[str]:
    cells = [str(variant.rank or "-"), *map(str, variant.defines.values())]
    cells.append(str(variant.blocks or "-"))
    if not variant.rank:
        return [*cells, variant.reason]
    warnings = "".join(f"; warning: {kind}" for kind in sorted({f.kind for f in variant.findings}))
    return [
        *cells,
        f"{variant.cycles:,}",
        f"{variant.time_us:,.2f}",
        f"{(variant.cycles or 1) / (best.cycles or 1):.2f}x",
        f"{variant.bottleneck}, {variant.busy:.0%} busy{warnings}",
    ]
