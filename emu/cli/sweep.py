"""npu-emu sweep"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from ..analysis.coverage import describe_lines
from ..diag.render import escape_controls
from ..diag.spelling import counted
from ..report.summary import count_findings
from ..sweeping import Sweep, sweep
from ..sweeping.search import BUDGET_SECONDS
from .options import (
    add_executor_arguments,
    add_expect_arguments,
    add_json_argument,
    add_launch_arguments,
    arguments_from,
    defines_from,
    executor_from,
    run_options,
    search_options,
)
from .output import print_findings, print_json
from .progress import ProgressBar


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser)
    add_expect_arguments(parser)
    parser.add_argument(
        "--budget",
        type=float,
        default=BUDGET_SECONDS,
        metavar="SECONDS",
        help=f"stop searching after this time (default: {BUDGET_SECONDS:g})",
    )
    add_executor_arguments(parser)
    add_json_argument(parser)


def run(args: Namespace) -> int:
    with executor_from(args) as executor, ProgressBar("sweep") as bar:
        result = sweep(
            args.file,
            arguments_from(args),
            defines=defines_from(args),
            budget=args.budget,
            executor=executor,
            progress=lambda done, total: bar.update(done, total, f"{done}/{total} runs"),
            **search_options(args),
            **run_options(args),
        )
    if args.json:
        print_json(result.to_json())
    else:
        print_findings(result.findings, result.sources)
        print("\n".join(map(escape_controls, _report(result))))
    return int(result.status == "error")


def _report(result: Sweep) -> Iterator[str]:
    yield f"{result.kernel} on {result.chip}: {counted(result.runs, 'run')}"
    for name, values in [*result.sizes.items(), ("blocks", result.blocks)]:
        many = f"{len(values)} values from {values[0]} to {values[-1]}"
        yield f"  {name}: {many if len(values) > 1 else values[0]}"
    if result.unreached:
        yield f"no run reached: {describe_lines(result.unreached)}"
    if result.command:
        yield f"{count_findings(result.findings)}; the smallest launch that fails:"
        yield f"  {result.command}"
    elif result.complete:
        yield count_findings(result.findings)
    else:
        yield f"{count_findings(result.findings)} before the time ran out; --budget gives more"
