"""The list of commands, and a parser whose complaints are findings like any other."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from ..diag.spelling import did_you_mean
from ..errors import UsageError, choices_hint
from ..version import __version__

COMMANDS = {
    "asm": "assemble a source file into a binary",
    "disasm": "turn a binary back into source",
    "run": "run a kernel and check it",
    "debug": "step through a kernel, forwards and backwards",
    "profile": "show where a kernel's cycles go, and what to change",
    "tune": "rank a kernel's variants over a grid of -D values and block counts",
    "fix": "mend a kernel's flags and barriers, or prune those that order nothing",
    "sweep": "look for bugs at other sizes and block counts",
    "systolic": "step a matrix product through a systolic array, and compare it with the cube",
    "graph": "run an ONNX model on the AI Core and the AI CPU",
    "examples": "list the example kernels, or copy one out",
    "chips": "compare the chips, or show what one lacks",
    "isa": "look up an instruction",
    "lsp": "the language server, for editors",
    "dap": "the debug adapter, for editors",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any):
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError.saying(message, fix=f"see `{self.prog} --help`")

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        """Flags and other arguments may come in any order."""
        args, unknown = self.parse_known_intermixed_args(words)
        if unknown:
            flags = re.findall(r"(?<![\w-])--?[\w-]+", self.format_usage())
            fix = did_you_mean(unknown[0].partition("=")[0], flags) or f"see `{self.prog} --help`"
            raise UsageError.saying(f"unrecognized arguments: {' '.join(unknown)}", fix=fix)
        return args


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
    raise UsageError.saying(f"{words[0]} is not a command", fix=fix)
