"""npu-emu fix"""

import sys
from argparse import ArgumentParser, Namespace

from ..diag.render import escape_controls
from ..diag.spelling import counted
from ..fixing import Fix, fix
from ..host.files import check_writable, is_same_file
from .files import data_files
from .options import (
    add_json_argument,
    add_launch_arguments,
    arguments_from,
    claim_standard_output,
    defines_from,
    run_options,
)
from .output import print_findings, print_json


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser)
    parser.add_argument(
        "--prune", action="store_true", help="also remove flags and barriers that order nothing"
    )
    parser.add_argument(
        "-o", dest="output", metavar="OUT", help="write the mended source; it may be FILE"
    )
    add_json_argument(parser)


def run(args: Namespace) -> int:
    piped = claim_standard_output([args.output], "--json and -o", args.json)
    check_writable([args.output], keep=data_files(args))
    result = fix(
        args.file,
        arguments_from(args),
        prune=args.prune,
        defines=defines_from(args),
        include_dirs=args.include_dirs,
        encoding=args.encoding,
        **run_options(args),
    )
    if args.output is not None:
        check_writable([args.output], keep=[each for each in result.sources if each != args.file])
        if result.diff or not is_same_file(args.output, args.file):
            result.save(args.output)
    if args.json:
        print_json(result.to_json())
    else:
        print("" if piped else _for_output(result.diff), end="", flush=True)
        print_findings(result.findings, result.sources)
        print(escape_controls(f"{args.file}: {_summary(result, args.prune)}"), file=sys.stderr)
    return int(not result.is_clean)


def _for_output(diff: str) -> str:
    """`patch` needs the lines as they are, but a terminal must not obey them."""
    if not sys.stdout.isatty():
        return diff
    return "".join(f"{escape_controls(line.expandtabs())}\n" for line in diff.splitlines())


def _summary(result: Fix, prunes: bool) -> str:
    marks = [line[:1] for line in result.diff.splitlines()[2:]]
    changes = f"{counted(marks.count('+'), 'line')} added, {marks.count('-')} removed"
    if not result.diff:
        changes = "nothing to change" if result.is_clean else "no change helps"
    if not result.is_clean:
        return f"{changes}; findings remain"
    saved = f"; pruning saved {counted(result.cycles_saved, 'cycle')}" if prunes else ""
    return f"{changes}; clean in {counted(result.cycles, 'cycle')}{saved}"
