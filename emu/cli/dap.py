"""npu-emu dap"""

import signal
from argparse import ArgumentParser, Namespace

from ..editor.dap.adapter import Opened
from ..editor.dap.server import serve
from ..editor.streams import take_standard_streams
from . import FINE, debug
from . import run as run_command
from .parser import Parser


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "An editor starts this, and speaks to it on standard input and output."


def run(args: Namespace) -> int:
    # The adapter's own interrupts are KeyboardInterrupts, so a real one has to end the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(*take_standard_streams(), _open)
    return FINE


def _open(words: list[str]) -> Opened:
    parser = Parser(prog="npu-emu run", add_help=False)
    run_command.add_arguments(parser)
    debug.add_history_argument(parser)
    args = parser.parse(words)
    ignored = [f"--{flag}" for flag in ("expect", "out", "trace", "json") if getattr(args, flag)]
    notes = [f"{flag} has no effect in the debugger" for flag in ignored]
    return Opened(*debug.open_debugger(args), notes)
