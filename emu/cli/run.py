"""npu-emu run"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from dataclasses import replace

from ..diag.render import harmless
from ..engine.machine import Machine
from ..errors import LaunchError
from ..host.files import all_or_none, check_writable, is_standard_output
from ..launch import Launch
from ..launch.tensor_files import write_tensor
from ..report.compare import Expectations
from ..report.summary import summarize
from ..result import Result
from ..run import run_launch
from .options import (
    add_expect_arguments,
    add_json_argument,
    add_launch_arguments,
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
        help="save an output as .npy, .npz or, under any other name, raw bytes",
    )
    parser.add_argument("--trace", metavar="FILE", help="record the run for `npu-emu debug`")
    add_json_argument(parser)


def run(args: Namespace) -> int:
    saves = pairs(args.out, "--out NAME=FILE")
    expected = pairs(args.expect, "--expect NAME=FILE")
    paths = [path for path in (*saves.values(), args.trace) if path is not None]
    piped = sum(map(is_standard_output, paths))
    if piped + args.json > 1:
        raise LaunchError.saying("only one of --json, --out and --trace can use standard output")
    check_writable(paths, keep=[args.file])
    launch = launch_from(args)
    for name in saves:
        launch.output(name)
    expectations = Expectations(launch, expected, args.rtol, args.atol)

    with redirect_stdout(sys.stderr if piped else sys.stdout):
        result = _run_showing_prints(launch, quiet=args.json)
        compared = expectations.compare(result)
        result = replace(result, findings=[*result.findings, *filter(None, compared.values())])
        _save(launch, result, saves, args.trace)
        if args.json:
            print_json(result.to_json())
        else:
            print_findings(result.findings, launch.binary.sources)
            print(summarize(launch, result, [name for name in compared if not compared[name]]))
    return int(result.status == "error")


def _run_showing_prints(launch: Launch, quiet: bool) -> Result:
    """Shows the kernel's prints as they come, so that one that never ends can still be read."""
    shown = 0

    def show(lines: list[str]) -> None:
        nonlocal shown
        if len(lines) > shown and not quiet:
            progress.hide()
            print(*map(harmless, "\n".join(lines[shown:]).split("\n")), sep="\n", flush=True)
            shown = len(lines)

    def follow(machine: Machine) -> None:
        show(machine.print_log.lines)
        progress.follow(machine)

    with ProgressBar(launch.kernel.name) as progress:
        result = run_launch(launch, follow)
        show(result.prints)
    return result


def _save(launch: Launch, result: Result, saves: dict[str, str], trace: str | None) -> None:
    with all_or_none():
        for name, path in saves.items():
            if name in result.outputs:
                write_tensor(path, name, result.outputs[name])
        if trace is not None:
            from ..launch.trace import save_trace

            save_trace(trace, launch, result.cycles)
