"""What the debugger's tests share."""

from pathlib import Path

import numpy as np

import npu_emu
from support import cli

KERNELS = Path(__file__).parent / "kernels"
X = np.arange(512, dtype=np.float16)
Y = np.full(512, 0.5, np.float16)


def tiles(**defines):
    return npu_emu.Debugger(npu_emu.load(KERNELS / "tiles.s", defines), {"x": X, "y": Y})


def debug_source(text, arguments=None, **options):
    return npu_emu.Debugger(npu_emu.assemble(text, name="test.s"), arguments, **options)


def line_of(kernel, text):
    """The number of the first line of one of the kernels that holds `text`."""
    lines = (KERNELS / kernel).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if text in line)


def batch(*commands, file=KERNELS / "tiles.s", flags=("--random",)):
    script = [word for command in commands for word in ("-ex", command)]
    return cli("debug", file, *flags, "--batch", *script)


def answer(*commands, **options):
    """The lines that the last command prints."""
    before, after = batch(*commands[:-1], "quit", **options), batch(*commands, **options)
    assert not after.stderr
    return after.stdout.removeprefix(before.stdout).splitlines()
