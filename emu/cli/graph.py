"""npu-emu graph"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..diag.findings import Finding
from ..diag.location import Location
from ..diag.render import escape_controls
from ..diag.terminal import table
from ..errors import LaunchError, UsageError, choices_hint
from ..graph import load_graph, need_onnx
from ..host.files import all_or_none, check_writable
from ..launch.inputs import receive
from ..report.compare import Comparison, Tolerance
from .files import Saves, data_files
from .options import (
    add_expect_arguments,
    add_json_argument,
    add_machine_arguments,
    arguments_from,
    claim_standard_output,
    comma_separated,
    pairs,
    whole_number,
)
from .output import print_findings, print_json
from .progress import ProgressBar

# What needs onnx is imported only in `run`, so that --help works without the extra.
if TYPE_CHECKING:
    from ..graph.graph import Graph, GraphOptions
    from ..launch.tensors import Array, Given

_FILES = {
    "html": "one zoomable timeline for the whole network, in an offline page",
    "perfetto": "that timeline as Chrome trace JSON",
    "csv": "a row for each task, with the columns of the vendor's op_summary.csv",
}
_PHOTOGRAPHS = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help="an .onnx file, or resnet18 for the example"
    )
    parser.add_argument(
        "arguments",
        nargs="*",
        default=[],
        metavar="NAME=FILE",
        help="an input, in any form that `run` takes; for resnet18, a photograph alone will do",
    )

    def add_list(flag: str, form: str, summary: str) -> None:
        group.add_argument(flag, action="append", default=[], metavar=form, help=summary)

    group = parser.add_argument_group("running")
    add_machine_arguments(group)
    add_list("--shape", "NAME=1,128", "the shape of an input that is not given")
    add_list("--kernel", "TYPE=FILE", "run your kernel for an operator type, or for a node")
    group.add_argument("--compare", action="store_true", help="check each task against f32")
    group = parser.add_argument_group("passes")
    group.add_argument("--passes", action="store_true", help="list the passes, and stop")
    add_list("--disable", "PASS", "turn a pass off; `fuse` means all fusions")
    group.add_argument("--dump", metavar="DIR", help="write the graph after each pass")
    add_expect_arguments(parser)
    group = parser.add_argument_group("results")
    group.add_argument("--tasks", action="store_true", help="list every task on the AI Core")
    add_list("--out", "NAME=FILE", "save an output, in any form that `run` can")
    add_list("--trace", "TASK=FILE", "record a task for `npu-emu debug`")
    for flag, summary in _FILES.items():
        group.add_argument(f"--{flag}", metavar="FILE", help=summary)
    add_json_argument(parser)


def run(args: Namespace) -> int:
    need_onnx()
    from ..graph import example
    from ..graph.pipeline import PASSES
    from ..graph.report import report

    if args.passes:
        print(*table(PASSES.items(), "<<"), sep="\n")
        return 0
    if args.model is None:
        raise UsageError.saying("name a model", fix="for the example: npu-emu graph resnet18")
    is_example = args.model == example.NAME and not Path(args.model).is_file()
    photograph = _take_photograph(args) if is_example else None
    saves, options = Saves(args.out), _options(args)
    files = {flag: path for flag in _FILES if (path := getattr(args, flag)) is not None}
    paths = [*saves.names_in, *files.values(), *(options["traces"] or {}).values()]
    piped = claim_standard_output(paths, "--json and the files", args.json)

    inputs = arguments_from(args)
    if photograph:
        inputs[example.INPUT] = example.read_photograph(photograph)
    graph = load_graph(
        example.resnet18() if is_example else args.model,
        kernels=pairs(args.kernel, "--kernel TYPE=FILE"),
        disable=comma_separated(args.disable),
        dump=args.dump,
    )
    read = [args.model, *filter(None, [photograph]), *graph._files(), *data_files(args)]
    check_writable(paths, read)
    tolerance = Tolerance(args.rtol, args.atol, args.max_mismatch)
    expected = pairs(args.expect, "--expect NAME=FILE")
    _check_outputs(graph, [*saves.path_of, *expected], args.timing_only)
    references = {name: receive(name, path) for name, path in expected.items()}

    with all_or_none():
        with ProgressBar(graph._title) as progress:
            profile, sources = graph._profile(inputs, options, progress.update)
        result = profile.result
        saves.write(result.outputs)
        for flag, path in files.items():
            getattr(profile, f"save_{flag}")(path)
    mismatches = _mismatches(result.outputs, references, tolerance)
    result = replace(result, findings=[*result.findings, *mismatches, *saves.warnings()])
    matching, labels = [name for name in expected if name in result.outputs], []
    if photograph and result.outputs:
        labels = example.likeliest(result.outputs[example.OUTPUT], 3)
    with redirect_stdout(sys.stderr if piped else sys.stdout):
        if args.json:
            print_json(result.to_json() | ({"labels": dict(labels)} if labels else {}))
        else:
            print_findings(result.findings, sources)
            if photograph and labels:
                print(_caption(photograph, labels), end="\n\n")
            print(report(result, args.tasks, [] if mismatches else matching))
    return int(result.status == "error")


def _options(args: Namespace) -> "GraphOptions":
    shapes = pairs(args.shape, "--shape NAME=1,128")
    return {
        "chip": args.chip,
        "check": args.check,
        "allow": comma_separated(args.allow),
        "timing_only": args.timing_only,
        "threads": args.threads,
        "random": args.random,
        "seed": args.seed,
        "shapes": {name: _shape(name, text) for name, text in shapes.items()},
        "compare": args.compare,
        "traces": pairs(args.trace, "--trace TASK=FILE"),
    }


def _shape(name: str, text: str) -> list[int]:
    try:
        return [whole_number(size.strip()) for size in text.split(",")]
    except ArgumentTypeError as error:
        raise UsageError.saying(
            f"--shape {name}: {error}", fix=f"write it as {name}=1,128"
        ) from None


def _take_photograph(args: Namespace) -> Path | None:
    """The one among the example's arguments, or else the cat, unless the input is given as data."""
    from ..graph import example

    for word in args.arguments:
        if word.lower().endswith(_PHOTOGRAPHS):
            args.arguments.remove(word)
            return Path(word.removeprefix(f"{example.INPUT}="))
    return None if args.arguments or args.random or args.shape else example.photograph("cat")


def _caption(photograph: Path, labels: list[tuple[str, float]]) -> str:
    from ..graph import example

    name = photograph.name
    if photograph == example.photograph("cat"):
        name += f" (by {example.PHOTOGRAPHERS['cat']}, CC0)"
    return escape_controls(f"{name}: {', '.join(f'{label} {odds:.0%}' for label, odds in labels)}")


def _check_outputs(graph: "Graph", names: list[str], timing_only: bool) -> None:
    for name in names:
        if name not in graph.outputs:
            fix = choices_hint(name, graph.outputs, "its outputs are")
            raise LaunchError.saying(f"the model has no output {name}", fix=fix)
        if timing_only:
            raise LaunchError.saying(f"a timing-only run does not compute {name}")


def _mismatches(
    outputs: "dict[str, Array]", expected: "dict[str, Given]", tolerance: Tolerance
) -> list[Finding]:
    from ..graph.inputs import as_declared

    findings = []
    for name in (name for name in expected if name in outputs):
        found = outputs[name]
        wanted = as_declared(name, expected[name], found.dtype, found.shape)
        if wanted.shape != found.shape:
            message = f"{name} has the shape {list(found.shape)}, but {expected[name].origin}"
            raise LaunchError.saying(f"{message} has {list(wanted.shape)}")
        if not (comparison := Comparison(found, wanted, tolerance)).matches:
            findings.append(comparison.mismatch(name, Location("", 0)))
    return findings
