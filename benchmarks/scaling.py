"""Time and memory at the usual size and at ten times that: python -m benchmarks.scaling

Each run is a process of its own, with checks on. Memory is its peak resident set.
"""

import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np

import npu_emu
from npu_emu.programs import EXAMPLES

from .measure import print_table

ROUNDS = 3
MB = 1e6
PING_PONG = """
.kernel passes
.dim    n
.in     x, f32[64]
.out    z, f32[64]
.buffer tile, ub, f32[2, 64]
.reg    px, pz, left, slot, value
        ldarg   px, x
        ldarg   pz, z
        ldarg   left, n
again:  copy_gm_to_ub tile[slot], px, 256
        pipe_barrier all
        vabs.f32 tile[slot], tile[slot]
        pipe_barrier all
        ld.f32  value, tile[slot]
        copy_ub_to_gm pz, tile[slot], 256
        xor     slot, slot, 1
        sub     left, left, 1
        bnez    left, again
        halt
.end"""
ONE_ROW_EACH = """
.kernel rows
.out    z, f32[BLOCKS, 64]
.buffer row, ub, f32[64]
.reg    pz, index
        vdup.f32 row, 1.0
        pipe_barrier all
        ldarg   pz, z
        getspr  index, block_idx
        madd    pz, index, 256, pz
        copy_ub_to_gm pz, row, 256
        halt
.end"""

Case = tuple[Callable[[], npu_emu.Result], int]  # the work, and the bytes of its inputs


def passes(count: int) -> Case:
    return lambda: npu_emu.assemble(PING_PONG).run({"n": count}, random=True, threads=1), 0


def elements(count: int) -> Case:
    inputs = {name: np.full(count, 1.5, np.float16) for name in "xy"}
    return lambda: npu_emu.load(EXAMPLES["add"].path).run(inputs, threads=1), 4 * count


def columns(count: int) -> Case:
    inputs = {"a": np.ones((2048, 512), np.float16), "b": np.ones((512, count), np.float16)}
    program = npu_emu.load(EXAMPLES["matmul"].path)
    return lambda: program.run(inputs, threads=1), sum(a.nbytes for a in inputs.values())


def blocks(count: int) -> Case:
    return lambda: npu_emu.assemble(ONE_ROW_EACH).run(blocks=count, threads=1), 0


def lines(count: int) -> Case:
    body = "".join(
        f"l{i}: add x5, x5, {i}\n vdup.f32 t + {i % 64 * 256}, {i}.5\n" for i in range(count // 2)
    )
    text = f".kernel k\n.buffer t, ub, f32[4096]\n{body} halt\n.end"
    return lambda: npu_emu.assemble(text).run(threads=1), 0


CASES = {
    "loop passes": (passes, 100_000),
    "elements of add": (elements, 2**24),
    "columns of a matmul": (columns, 2_001),
    "blocks": (blocks, 10_000),
    "lines of source": (lines, 10_000),
}


def measure_here(name: str, size: int) -> list[float]:
    work, input_bytes = CASES[name][0](size)
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return [seconds, peak, input_bytes + sum(a.nbytes for a in result.outputs.values())]


def measure(name: str, size: int) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.scaling", name, str(size)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*runs, strict=True)]


def rows() -> Iterator[list[str]]:
    for name, (_, size) in CASES.items():
        (time_1, peak_1, _), (time_10, peak_10, tensors) = (
            measure(name, n * size) for n in (1, 10)
        )
        memory = [f"{figure / MB:.0f}" for figure in (peak_1, peak_10, tensors)]
        yield [f"{size:,} {name}", f"{time_10 / time_1:.1f}x", *memory]


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure_here(sys.argv[1], int(sys.argv[2]))))
    else:
        headings = ["Usual size", "Time at 10x", "Peak, MB", "Peak at 10x", "Tensors at 10x"]
        print_table(headings, rows())
