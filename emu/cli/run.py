"""npu-emu run"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from dataclasses import replace

from ..diag.render import escape_controls
from ..engine.machine import Machine
from ..host.files import all_or_none, check_writable
from ..launch import Launch
from ..report.compare import Expectations, Tolerance
from ..report.summary import summarize
from ..result import Result
from ..run import run_launch
from .files import Saves, data_files, program_files
from .options import (
    add_expect_arguments,
    add_json_argument,
    add_launch_arguments,
    claim_standard_output,
    launch_from,
    pairs,
)
from .output import print_findings, print_json
from .progress import ProgressBar


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser)
    add_expect_arguments(parser)
    parser.add_argument(
        "--out",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="save an output or workspace as .npy, .npz, .safetensors, .csv or else raw bytes",
    )
    parser.add_argument("--trace", metavar="FILE", help="record the run for `npu-emu debug`")
    add_json_argument(parser)


def run(args: Namespace) -> int:
    saves = Saves(args.out)
    expected = pairs(args.expect, "--expect NAME=FILE")
    paths = [path for path in (*saves.names_in, args.trace) if path is not None]
    piped = claim_standard_output(paths, "--json, --out and --trace", args.json)
    launch = launch_from(args)
    for name in saves.path_of:
        launch.output(name)
    check_writable(paths, [*program_files(args, launch.binary), *data_files(args, saves.path_of)])
    expectations = Expectations(
        launch, expected, Tolerance(args.rtol, args.atol, args.max_mismatch)
    )

    with redirect_stdout(sys.stderr if piped else sys.stdout):
        result = _run_showing_prints(launch, [*saves.path_of, *expected], quiet=args.json)
        comparisons, mismatches = expectations.compare(result)
        added = [*mismatches, *saves.warnings()]
        result = replace(result, findings=[*result.findings, *launch.options.judge(added)])
        _save(launch, result, saves, args.trace)
        if args.json:
            counts = {name: comparison.count for name, comparison in comparisons.items()}
            print_json(result.to_json() | ({"mismatches": counts} if expected else {}))
        else:
            print_findings(result.findings, launch.binary.sources)
            print(summarize(launch, result, comparisons))
    return int(result.status == "error")


def _run_showing_prints(launch: Launch, wanted: list[str], quiet: bool) -> Result:
    """Shows the kernel's prints as they come, so that one that never ends can still be read."""
    shown = 0

    def show(lines: list[str]) -> None:
        nonlocal shown
        if len(lines) > shown and not quiet:
            progress.hide()
            print(*map(escape_controls, "\n".join(lines[shown:]).split("\n")), sep="\n", flush=True)
            shown = len(lines)

    def follow(machine: Machine) -> None:
        show(machine.print_log.lines)
        progress.follow(machine)

    with ProgressBar(launch.kernel.name) as progress:
        result = run_launch(launch, follow, wanted)
        show(result.prints)
    return result


def _save(launch: Launch, result: Result, saves: Saves, trace: str | None) -> None:
    with all_or_none():
        saves.write(result.outputs)
        if trace is not None:
            from ..launch.trace import save_trace

            # A replay does not look for endless loops, so it must be told where this run ended.
            if any(finding.kind == "timeout" for finding in result.findings):
                launch = replace(launch, options=replace(launch.options, max_cycles=result.cycles))
            save_trace(trace, launch, result.cycles)
