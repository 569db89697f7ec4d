"""npu-emu lsp"""

from argparse import SUPPRESS, ArgumentParser, Namespace

from ..editor.streams import take_standard_streams
from ..host.extras import need_extra
from . import FINE
from .options import add_launch_arguments, defines_from
from .parser import Parser


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "An editor starts this, and speaks to it on standard input and output."
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # many clients add it


def run(args: Namespace) -> int:
    need_extra("editor", "npu-emu lsp", "pygls")
    from ..editor.lsp.project import Options
    from ..editor.lsp.server import serve

    # The words may come from a comment in any file that is opened, so no flag here writes a file.
    parser = Parser(prog="npu-emu run", add_help=False)
    add_launch_arguments(parser)
    parser.set_defaults(chip=None)

    def parse_options(words: list[str]) -> Options:
        given = parser.parse(["FILE", *words])
        defines = defines_from(given)
        return Options(defines, given.include_dirs, given.kernel, given.chip, given.encoding)

    serve(*take_standard_streams(), parse_options)
    return FINE
