"""The debugger's commands with their shortest spellings, and attributes of the newer results."""

import numpy as np
import pytest

import npu_emu
from npu_emu.debugger.console.table import find_command
from support import PROGRAMS

SHORTEST = {
    "break": "b",
    "watch": "w",
    "delete": "d",
    "disable": "dis",
    "enable": "e",
    "step": "s",
    "next": "n",
    "finish": "f",
    "until": "u",
    "continue": "c",
    "run": "r",
    "reverse-step": "rs",
    "reverse-next": "reverse-next",
    "reverse-continue": "rc",
    "tick": "t",
    "goto": "g",
    "print": "p",
    "x": "x",
    "dump": "du",
    "display": "disp",
    "undisplay": "und",
    "info": "i",
    "list": "l",
    "disassemble": "disas",
    "backtrace": "ba",
    "core": "cor",
    "preview": "preview",
    "mmad": "mmad",
    "tile": "tile",
    "who": "who",
    "why": "why",
    "help": "h",
    "quit": "q",
}


@pytest.mark.parametrize(("name", "shortest"), SHORTEST.items())
def test_a_command(name, shortest):
    assert find_command(name).name == find_command(shortest).name == name


def test_the_stages_of_a_sequence():
    device = npu_emu.Device()
    x = device.put(np.ones(32, np.float16))
    device.start_profile()
    device.launch(npu_emu.load(PROGRAMS / "add.s"), {"x": x, "y": x}, name="sum")
    device.mark("host", "a note")
    sequence = device.stop_profile()
    assert isinstance(sequence, npu_emu.SequenceProfile)
    launch, mark = sequence.stages
    assert (launch.name, type(launch.start), type(launch.profile)) == ("sum", int, npu_emu.Profile)
    assert (mark.name, mark.note, mark.profile) == ("host", "a note", None)


def test_the_matrices_of_a_systolic_run():
    result = npu_emu.systolic(3, 4, 5, array=(2, 2))
    assert np.array_equal(result.product, result.a @ result.b)
