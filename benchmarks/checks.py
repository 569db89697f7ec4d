"""What the checks and a sweep cost: python -m benchmarks.checks [--shipped]

With --shipped it also sweeps every shipped kernel on each of its chips, and fails on any finding.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import npu_emu
from npu_emu.launch import prepare
from npu_emu.program import EXAMPLES as FOLDER
from npu_emu.programs import EXAMPLES

from .measure import medians, print_table

HERE = Path(__file__).resolve().parent
BUGS = HERE.parent / "tests" / "checks" / "sweeps"


def _overheads() -> Iterator[list[str]]:
    for name, dims in (("matmul", {"M": 2048, "N": 2048, "K": 2048}), ("add", {"n": 1 << 24})):
        program = npu_emu.load(FOLDER / f"{name}.s")
        inputs = prepare(program._binary, dims, random=True).inputs
        runs = (partial(program.run, inputs, check=check, threads=1) for check in (True, False))
        on, off = medians(*runs, clock=time.process_time)
        yield [f"{name}.s with all checks, against none", f"{on * 1e3:.0f}", f"{on / off:.2f}x"]


def _scatter() -> list[str]:
    program, generator = npu_emu.load(HERE / "scatter.s"), np.random.default_rng(0)
    orders = (generator.permutation(rows).astype(np.int32) for rows in (400_000, 40_000))
    runs = (partial(program.run, {"idx": order}, threads=1) for order in orders)
    many, few = medians(*runs, clock=time.process_time)
    return ["scatter.s, 400,000 rows against 40,000", f"{many * 1e3:.0f}", f"{many / few:.1f}x"]


def _sweeps(paths: list[tuple[Path, str]], results: list[npu_emu.Sweep]) -> Iterator[list[str]]:
    for path, chip in paths:
        start = time.perf_counter()
        results.append(result := npu_emu.sweep(path, chip=chip, budget=600))
        seconds = time.perf_counter() - start
        kinds = ", ".join(sorted({finding.kind for finding in result.findings})) or "none"
        yield [path.name, chip, str(result.runs), f"{seconds:.1f}", kinds, result.command]


def main() -> int:
    print_table(["Work", "CPU time, ms", "Ratio"], [*_overheads(), _scatter()])
    headings = ["Kernel", "Chip", "Runs", "Seconds", "Findings", "Smallest failure"]
    print()
    print_table(headings, _sweeps([(path, "davinci") for path in sorted(BUGS.glob("*.s"))], []))
    results: list[npu_emu.Sweep] = []
    if "--shipped" in sys.argv:
        shipped = [(FOLDER / f"{name}.s", chip) for name, e in EXAMPLES.items() for chip in e.chips]
        print()
        print_table(headings, _sweeps(shipped, results))
    return int(any(result.findings for result in results))


if __name__ == "__main__":
    sys.exit(main())
