"""npu-emu profile"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from ..host.files import all_or_none, check_writable
from ..profile import Profile, profile_launch
from .files import data_files, program_files
from .options import add_json_argument, add_launch_arguments, claim_standard_output, launch_from
from .output import print_findings, print_json
from .progress import ProgressBar

_FILES = {
    "html": (Profile.save_html, "a zoomable timeline and the report, in one offline page"),
    "perfetto": (Profile.save_perfetto, "the timeline as Chrome trace JSON"),
    "csv": (Profile.save_csv, "a row for each core, with the vendor profiler's columns"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser)
    files = parser.add_argument_group("files to write")
    for flag, (_, summary) in _FILES.items():
        files.add_argument(f"--{flag}", metavar="FILE", help=summary)
    add_json_argument(parser)


def run(args: Namespace) -> int:
    paths = {flag: path for flag in _FILES if (path := getattr(args, flag)) is not None}
    piped = claim_standard_output(paths.values(), "--json, --html, --perfetto and --csv", args.json)
    launch = launch_from(args)
    check_writable(paths.values(), keep=[*program_files(args, launch.binary), *data_files(args)])
    with ProgressBar(launch.kernel.name) as progress:
        profile = profile_launch(launch, progress.follow, timeline=bool(paths.keys() - {"csv"}))
    with all_or_none():
        for flag, path in paths.items():
            _FILES[flag][0](profile, path)
    with redirect_stdout(sys.stderr if piped else sys.stdout):
        if args.json:
            print_json(profile.to_json())
        else:
            print_findings(profile.result.findings, launch.binary.sources)
            print(profile)
    return int(profile.result.status == "error")
