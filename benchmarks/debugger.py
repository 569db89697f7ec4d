"""What debugging costs, as ratios to a plain run of the same launch in the same process.

    python benchmarks/debugger.py [--repeats N]

Times are CPU times, and each figure is a median. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import time
from statistics import median

import npu_emu
from npu_emu.debugger.debugger import HISTORY_MB
from npu_emu.debugger.timeline import Timeline
from npu_emu.launch import prepare
from npu_emu.machine import run_launch
from npu_emu.program import EXAMPLES, load_binary

CONTINUE_TARGET, REVERSE_STEP_TARGET = 1.5, 0.05
SCALAR_LOOP = """.kernel loop
.reg    left, sum
        li      left, 20_000_000
step:   add     sum, sum, left
        xor     x20, sum, 0x55
        sll     x21, x20, 3
        and     x22, x21, sum
        sub     left, left, 1
        bnez    left, step
never:  halt
.end
"""


def example(name, **dims):
    return prepare(load_binary(EXAMPLES / f"{name}.s"), dims, random=True)


def timed(action):
    started = time.process_time()
    result = action()
    return time.process_time() - started, result


def one_round(launch, place, condition):
    def open_and_continue():
        debugger = npu_emu.Debugger(launch)
        debugger.break_at(place, condition)
        assert debugger.resume().reason == "finished"
        return debugger

    run, _ = timed(lambda: run_launch(launch))
    resume, debugger = timed(open_and_continue)
    back, _ = timed(debugger.reverse_step)
    return run, resume / run, back / run


def peak_history(launch):
    """The most that checkpoints take at any time in a run, in MB."""
    peak, thin = 0, Timeline._thin

    def measuring_thin(timeline):
        nonlocal peak
        peak = max(peak, debugger._cursor.navigator.history_bytes)
        thin(timeline)

    debugger = npu_emu.Debugger(launch)
    Timeline._thin = measuring_thin
    try:
        debugger.resume()
    finally:
        Timeline._thin = thin
    return peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    loop = prepare(npu_emu.assemble(SCALAR_LOOP)._binary)
    cases = [
        ("matmul 2048^3", example("matmul", M=2048, N=2048, K=2048), "step", "left < 0"),
        ("add, 2^25 elements", example("add", n=1 << 25), "tile", "index < 0"),
        ("scalar loop, break after it", loop, "never", "left < 0"),
        ("scalar loop, break in it", loop, "step", "left < 0"),
    ]
    print(f"{'':30}{'run':>8}{'continue':>10}{'reverse-step':>14}")
    figures = []
    for name, *case in cases:
        run, resume, back = map(
            median, zip(*(one_round(*case) for _ in range(repeats)), strict=True)
        )
        figures.append((resume, back))
        print(f"{name:30}{run:7.3f}s{resume:9.2f}x{back:14.1%}")
    peak = peak_history(example("matmul", M=8192, N=8192, K=4096))
    print(f"history of matmul 8192 x 8192 x 4096: at most {peak:.0f} of {HISTORY_MB} MB")
    resume, back = figures[0]
    return not (resume <= CONTINUE_TARGET and back <= REVERSE_STEP_TARGET and peak <= HISTORY_MB)


if __name__ == "__main__":
    sys.exit(main())
