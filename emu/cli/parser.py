"""The list of commands, and a parser whose complaints are findings like any other."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from ..diag.spelling import did_you_mean
from ..errors import LaunchError, choices_hint
from ..version import __version__

COMMANDS = {
    "asm": "assemble a source file into a binary",
    "disasm": "turn a binary back into source",
    "run": "run a kernel and check it",
    "debug": "step through a kernel, forwards and backwards",
    "profile": "show where a kernel's cycles go, and what to change",
    "tune": "rank a kernel's variants over a grid of -D values and block counts",
    "examples": "list the example kernels, or copy one out",
    "isa": "look up an instruction",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any):
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2].split(" ")[0].partition("=")[0]
        fix = unknown and did_you_mean(unknown, self._option_string_actions)
        raise LaunchError.saying(message, fix=fix or f"see `{self.prog} --help`")


def command_parser(name: str) -> Parser:
    summary = COMMANDS[name]
    return Parser(prog=f"npu-emu {name}", description=f"{summary[0].upper()}{summary[1:]}.")


def refuse_command(words: Sequence[str]) -> NoReturn:
    """Answers a command line that starts with no command: with help, the version or an error."""
    listing = "".join(f"  {name:10}{summary}\n" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="npu-emu",
        usage="npu-emu COMMAND [ARGUMENTS]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        description="An assembler, emulator and debugger for a Da Vinci-style NPU.\n\n"
        f"commands:\n{listing}",
        epilog="`npu-emu COMMAND --help` lists a command's flags. To begin:\n"
        "  npu-emu examples add\n  npu-emu run add.s --random",
    )
    parser.add_argument("--version", action="version", version=f"npu-emu {__version__}")
    if not words:
        parser.print_help()
        parser.exit(2)
    parser.parse_known_args(["--help"] if words[0] == "help" else words[:1])
    fix = choices_hint(words[0], COMMANDS, "the commands are")
    if words[0].endswith((".s", ".elf")):
        fix = f"to run it: npu-emu run {words[0]}"
    raise LaunchError.saying(f"{words[0]} is not a command", fix=fix)
