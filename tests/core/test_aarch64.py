"""Cross-compiles the core for aarch64, and holds it under qemu to this host's bits and cycles."""

import importlib.util
import io
import random
import struct
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np

from npu_emu._core import ffi, lib
from npu_emu.asm.assembler import assemble_text
from npu_emu.engine import machine as binding
from npu_emu.isa.table import COMPUTING_HANDLERS, UNITS
from npu_emu.launch import prepare
from npu_emu.program import load_binary
from npu_emu.programs import EXAMPLES
from support import PROGRAMS, ROOT, need_program

LIBRARY = [PROGRAMS / "include"]


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    with mock.patch.object(sys, "path", [str(path.parent), *sys.path]):
        spec.loader.exec_module(module)
    return module


def cross_compile(program):
    compiler, tool = need_program("aarch64-linux-gnu-gcc"), ROOT / "tools/cross_compile.py"
    subprocess.run([sys.executable, tool, program, compiler, "-static"], check=True)


def every_vector_form():
    """Each arithmetic row and type on random bytes, which are rich in NaNs and subnormals."""
    for row in UNITS["vector"]:
        if row.handler not in (*COMPUTING_HANDLERS, "move", "convert", "compare", "select"):
            continue
        operands = row.example.split(" ", 1)[1].split(", count")[0].split(", repeat")[0]
        for suffixes in row.variants:
            repeat = 1 if row.name == "vcmp_masked" else 32
            line = f"{row.spelled(suffixes)} {operands.replace('.0', '')}, repeat={repeat}"
            yield line.replace(", lt", ", eq").replace(", ge", ", eq")


def launches():
    for example in EXAMPLES.values():
        binary = load_binary(example.path, include_dirs=LIBRARY)
        yield prepare(binary, example.arguments(example.samples[2]), chip=example.chips[-1])
    lines = list(every_vector_form())
    steps = "".join(
        f"{line}\n pipe_barrier all\n copy_ub_to_gm x4 + {8192 * i}, zs, 8192\n pipe_barrier all\n"
        for i, line in enumerate(lines)
    )
    buffers = "".join(f".buffer {name}, ub, u8[8192]\n" for name in ("xs", "ys", "ws", "zs"))
    text = f""".kernel k\n.in x, u8[32768]\n.out z, u8[{len(lines)}, 8192]\n{buffers}
        ldarg x3, x\n ldarg x4, z\n copy_gm_to_ub UB_BASE, x3, 32768\n pipe_barrier all
        {steps} halt\n.end"""
    noise = memoryview(random.Random(0).randbytes(32768))
    yield prepare(assemble_text(text), {"x": np.array(noise)}, check=False)
    fuzzer = load(ROOT / "tests/fuzz/fuzz_core.py")
    yield from (fuzzer.random_launch(random.Random(seed)) for seed in range(100))


def run_here(launch, packed):
    """Returns what standalone.c should print, and adds what it needs to `packed`."""
    tensors = []

    def create(chip, c_launch, options):
        arrays = [
            ffi.buffer(c_launch.code, 4 * c_launch.code_words),
            ffi.buffer(c_launch.buffers, ffi.sizeof("NpuBuffer") * c_launch.buffer_count),
            ffi.buffer(c_launch.arguments, 8 * c_launch.argument_count),
            ffi.buffer(c_launch.tensors, ffi.sizeof("NpuTensor") * c_launch.tensor_count),
        ]
        tensors.extend(
            ffi.buffer(t.bytes, t.size) for t in c_launch.tensors[0 : c_launch.tensor_count]
        )
        for part in (*map(ffi.buffer, (chip, options, c_launch)), *arrays, *tensors):
            packed.write(part)
        return lib.npu_create(chip, c_launch, options)

    spy = SimpleNamespace(
        **{name: getattr(lib, name) for name in dir(lib)} | {"npu_create": create}
    )
    with mock.patch.object(binding, "lib", spy), binding.Machine(launch) as machine:
        machine.run_to_end()
        totals = machine.totals()
        return struct.pack("<QQ", totals.cycles, totals.findings) + b"".join(t[:] for t in tensors)


def test_aarch64_gives_the_same_bits(tmp_path):
    qemu, program = need_program("qemu-aarch64", "qemu-aarch64-static"), tmp_path / "standalone"
    cross_compile(program)
    packed = io.BytesIO()
    expected = [(launch.kernel.name, run_here(launch, packed)) for launch in launches()]
    for cpu in ("cortex-a53", "neoverse-n1"):  # without and with the dot product
        command = [qemu, "-cpu", cpu, program]
        results = io.BytesIO(subprocess.check_output(command, input=packed.getvalue()))
        assert [name for name, here in expected if results.read(len(here)) != here] == []
