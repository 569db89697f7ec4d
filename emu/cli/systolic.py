"""npu-emu systolic"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

import numpy as np

from ..errors import UsageError
from ..host.files import check_writable
from ..launch.prepare import open_chip
from ..launch.tensor_files import split_path
from ..result import Result
from ..systolic_array import SystolicResult, systolic
from ..systolic_array.counts import DATAFLOWS
from ..systolic_array.inputs import problem_of
from ..systolic_array.page import check_showable
from ..systolic_array.text import cube_figures, report
from .options import add_json_argument, claim_standard_output, pairs, whole_number
from .output import print_json


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for name, what in (("M", "rows of A"), ("N", "columns of B"), ("K", "columns of A, rows of B")):
        add(name, type=whole_number, help=what)
    add("files", nargs="*", default=[], metavar="a=FILE b=FILE", help="matrices (default: random)")
    add("--array", default="16x16", metavar="ROWSxCOLS", help="the array's size (default: 16x16)")
    add(
        "--dataflow",
        type=str.lower,
        choices=DATAFLOWS,
        help="output-, weight- or input-stationary (default: compare the three, and the cube)",
    )
    add("--seed", type=whole_number, default=0, metavar="N", help="for the random matrices")
    add(
        "--chip", default="davinci", help="whose cube to compare: one of `npu-emu chips`, or a file"
    )
    add("--html", metavar="FILE", help="an offline page that plays it cycle by cycle")
    add_json_argument(parser)


def run(args: Namespace) -> int:
    problem, chip = problem_of(args.M, args.N, args.K, args.array), open_chip(args.chip)
    files = pairs(args.files, "a=FILE or b=FILE")
    if unknown := files.keys() - {"a", "b"}:
        raise UsageError.saying(f"there is no matrix {min(unknown)}", fix="give a=FILE or b=FILE")
    piped = claim_standard_output([args.html], "--json and --html", args.json)
    if args.html is not None:
        check_showable(problem)
        check_writable([args.html], keep=[args.chip, *(split_path(f)[0] for f in files.values())])

    options = {"array": args.array, "seed": args.seed, **files}
    names = [args.dataflow] if args.dataflow else list(DATAFLOWS)
    results = [systolic(*problem[:3], dataflow=name, **options) for name in names]
    if args.html is not None:
        results[0].save_html(args.html, chip=args.chip)
    columns = {result.dataflow: result.to_json() for result in results}
    cube = {} if args.dataflow else {"cube": cube_figures(problem, chip)}
    if args.json:
        found = columns[args.dataflow] if args.dataflow else {"dataflows": columns, **cube}
        print_json({"schema": Result.schema, "status": "ok", **found, "findings": []})
        return 0
    with redirect_stdout(sys.stderr if piped else sys.stdout):
        print(*report(problem, columns | cube, chip), sep="\n")
        if stepped := [result for result in results if result.stepped]:
            print(_agreement(stepped))
    return 0


def _agreement(results: list[SystolicResult]) -> str:
    """How the arrays' own products compare with NumPy's."""
    error = 0.0
    for result in results:
        assert result.a is not None and result.b is not None and result.product is not None
        with np.errstate(all="ignore"):
            expected = result.a @ result.b
            differs = (result.product != expected) & ~(
                np.isnan(result.product) & np.isnan(expected)
            )
            error = max(error, float(np.abs(result.product - expected)[differs].max(initial=0)))
    verdict = f"is within {error:.2g} of" if error else "equals"
    return f"Stepped cycle by cycle, the product {verdict} NumPy's."
