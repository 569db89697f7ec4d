"""Feeds the debugger damaged traces. It must refuse them, or open them and work."""

import io
import json
import math
import tempfile
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path

from fuzz_driver import LIBRARY, ROOT, main
from fuzz_elf import ODD_VALUES, damaged_bytes, damaged_field, slots

from npu_emu import Debugger, LaunchError
from npu_emu.debugger.console.shell import Shell
from npu_emu.isa.sections import pack_sections
from npu_emu.launch import prepare
from npu_emu.launch.trace import load_trace, save_trace
from npu_emu.program import load_binary

SOURCES = sorted(ROOT.glob("tests/debugger/kernels/*.s"))
SCRIPT = """\
step 3; next; finish; reverse-step; tick 300; continue; reverse-continue; goto end; why
goto finding; goto other; backtrace; list; disassemble all; break 20 if x5 > 1; watch xs[3]
watch x5; print xs; print/r xs; print x; x x3; who xs[0]; who z[0]; goto writer; core 1
info registers; info pipes; info flags; info buffers; info cores; info findings"""
COMMANDS = SCRIPT.replace("\n", "; ").split("; ")
MOST_CYCLES, MOST_ELEMENTS = 20_000, 1 << 24


@cache
def sample(source):
    binary = load_binary(source, include_dirs=[LIBRARY])
    with tempfile.TemporaryDirectory() as folder:
        save_trace(path := Path(folder, "t"), prepare(binary, random=True, blocks=2), 1000)
        with zipfile.ZipFile(path) as archive:
            return binary, {name: archive.read(name) for name in archive.namelist()}


def damaged_member(binary, members, rng):
    name = rng.choice([*members, "trace.json", "trace.json", "program.elf"])
    data = members[name]
    if name == "trace.json":
        manifest = json.loads(data)
        container, key = rng.choice(list(slots(manifest)))
        container[key] = rng.choice([*ODD_VALUES, "x", "1e999", "-5", "4096", ["x", "x"], [[]]])
        return {name: json.dumps(manifest).encode()}
    if name == "program.elf" and rng.random() < 0.5:
        return {name: damaged_field(binary, pack_sections(binary), rng)}
    return {name: damaged_bytes(data.ljust(1000), rng) if rng.random() < 0.8 else data[:-9]}


def case(rng):
    binary, members = sample(rng.choice(SOURCES))
    in_the_zip = rng.random() < 0.25
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        damage = {} if in_the_zip else damaged_member(binary, members, rng)
        for name, data in (members | damage).items():
            archive.writestr(zipfile.ZipInfo(name), data)
    with tempfile.NamedTemporaryFile() as trace:
        trace.write(damaged_bytes(file.getvalue(), rng) if in_the_zip else file.getvalue())
        trace.flush()
        try:
            launch = load_trace(trace.name).launch
        except LaunchError:
            return False
    debug(launch, rng)
    return True


def debug(launch, rng):
    """A trace may ask for a run of any size, as a command line may; those are left out."""
    if any(math.prod(shape) > MOST_ELEMENTS for shape in launch.shapes.values()):
        return
    options = replace(launch.options, max_cycles=min(launch.options.max_cycles, MOST_CYCLES))
    try:
        shell = Shell(Debugger(replace(launch, options=options)), [])
    except LaunchError:
        return
    with redirect_stdout(output := io.StringIO()), redirect_stderr(output):
        shell.show_stop()
        for command in rng.choices(COMMANDS, k=12):
            shell.execute(command)
    assert "\x1b" not in output.getvalue()


if __name__ == "__main__":
    main(case, __doc__)
