"""npu-emu debug"""

import io
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ..asm.source import UnreadableSource, read_source
from ..debugger.console.shell import Shell
from ..debugger.debugger import HISTORY_MB, Debugger
from ..errors import FileError, UsageError
from ..launch.trace import is_trace
from . import COULD_NOT_START, FINE, KERNEL_IS_WRONG
from .files import data_files, program_files
from .options import add_launch_arguments, launch_from, whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_launch_arguments(parser)
    add = parser.add_argument_group("debugging; FILE may also be a trace").add_argument
    # Both append to one list, so that they run in the order given.
    add("-ex", dest="script", action="append", default=[], metavar="COMMAND", help="run a command")
    add("-x", dest="script", action="append", type=Path, metavar="FILE", help="run those in a file")
    add("--batch", action="store_true", help="exit after the commands, without a prompt")
    add_history_argument(parser)


def add_history_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--history-mb",
        type=whole_number,
        default=HISTORY_MB,
        metavar="N",
        help=f"the memory for going back (default: {HISTORY_MB})",
    )


def run(args: Namespace) -> int:
    commands = [line for item in args.script for line in _commands(item, args.encoding)]
    is_terminal = sys.stdin is not None and sys.stdin.isatty()
    shell = Shell(*open_debugger(args))
    shell.show_stop()
    if is_terminal and not args.batch:
        _interact(shell, commands)
        return FINE
    is_piped = not is_terminal and not (args.batch and args.script)
    _execute(shell, chain(commands, _standard_input() if is_piped else ()))
    return COULD_NOT_START if shell.had_mistake else KERNEL_IS_WRONG if shell.saw_error else FINE


def open_debugger(args: Namespace) -> tuple[Debugger, list[str]]:
    """The debugger, and the files that it was made from."""
    if not is_trace(args.file):
        launch = launch_from(args)
        files = [*program_files(args, launch.binary), *data_files(args)]
        return Debugger(launch, history_mb=args.history_mb), files
    plain = ArgumentParser()
    add_launch_arguments(plain)
    defaults = vars(plain.parse_args(["FILE"])) | {"file": args.file, "threads": args.threads}
    if any(getattr(args, name) != value for name, value in defaults.items()):
        raise UsageError.saying(
            f"{args.file} is a trace, which holds its own inputs and options",
            fix="leave them out, or debug the source to change them",
        )
    return Debugger.from_trace(args.file, history_mb=args.history_mb), [args.file]


def _commands(item: str | Path, encoding: str | None) -> list[str]:
    try:
        return (read_source(item, encoding) if isinstance(item, Path) else item).splitlines()
    except UnreadableSource as error:
        raise FileError.saying(f"cannot read {item}: {error}") from None


def _standard_input() -> Iterable[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    return sys.stdin or ()


def _execute(shell: Shell, lines: Iterable[str]) -> None:
    sys.stdout.flush()
    for line in lines:
        shell.execute(line)
        if shell.has_quit:
            return


def _interact(shell: Shell, commands: list[str]) -> None:
    from ..debugger.console.prompt import converse

    with suppress(KeyboardInterrupt):
        _execute(shell, commands)
    if not commands:
        shell.say("`help` lists the commands.")
    converse(shell)
