"""What debugging costs, as ratios to a plain run of the same launch in the same process.

    python -m benchmarks.debugger [--rounds N]

`continue` includes opening the debugger, and has a conditional breakpoint that never hits.
The exit status is 1 if the matmul misses a target.
"""

import argparse
import sys

import npu_emu
from npu_emu.debugger.debugger import HISTORY_MB
from npu_emu.debugger.replay import Replay
from npu_emu.launch import Launch, prepare
from npu_emu.program import EXAMPLES, load_binary
from npu_emu.run import run_launch

from .measure import medians, print_table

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


def example(name: str, **dims: int) -> Launch:
    return prepare(load_binary(EXAMPLES / f"{name}.s"), dims, random=True)


def line_of(name: str, text: str) -> str:
    return str((EXAMPLES / f"{name}.s").read_text().partition(text)[0].count("\n") + 1)


def compare(launch: Launch, place: str, condition: str, rounds: int) -> tuple[float, ...]:
    """The seconds of a run, and those of `continue` and then `reverse-step` as shares of that."""
    opened: list[npu_emu.Debugger] = []

    def open_and_continue() -> None:
        opened.append(debugger := npu_emu.Debugger(launch))
        debugger.break_at(place, condition)
        assert debugger.resume().reason == "finished"

    works = (lambda: run_launch(launch), open_and_continue, lambda: opened[0].reverse_step())
    run, resume, back, _ = medians(*works, opened.clear, rounds=rounds)
    return run, resume / run, back / run


def peak_history(launch: Launch) -> float:
    """The most that checkpoints take at any time in a run, in MB."""
    peak, thin = 0, Replay._thin

    def measuring_thin(replay: Replay) -> None:
        nonlocal peak
        peak = max(peak, debugger.history_bytes)
        thin(replay)

    debugger = npu_emu.Debugger(launch)
    Replay._thin = measuring_thin
    try:
        debugger.resume()
    finally:
        Replay._thin = thin
    return peak / 2**20


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    loop = prepare(npu_emu.assemble(SCALAR_LOOP)._binary)
    step, tile = line_of("matmul", "mv      depth"), line_of("add", "mv      size")
    cases = [
        ("matmul 2048^3", example("matmul", M=2048, N=2048, K=2048), step, "pos < 0"),
        ("add, 2^25 elements", example("add", n=1 << 25), tile, "start < 0"),
        ("scalar loop, break after it", loop, "never", "left < 0"),
        ("scalar loop, break in it", loop, "step", "left < 0"),
    ]
    figures = {name: compare(*case, rounds) for name, *case in cases}
    print_table(
        ["Kernel", "`run`", "`continue`", "`reverse-step` at the end"],
        ([name, f"{r:.2f} s", f"{c:.2f}x", f"{b:.1%}"] for name, (r, c, b) in figures.items()),
    )
    peak = peak_history(example("matmul", M=8192, N=8192, K=4096))
    print(f"history of matmul 8192 x 8192 x 4096: at most {peak:.0f} of {HISTORY_MB} MB")
    _, resume, back = figures["matmul 2048^3"]
    return not (resume <= CONTINUE_TARGET and back <= REVERSE_STEP_TARGET and peak <= HISTORY_MB)


if __name__ == "__main__":
    sys.exit(main())
