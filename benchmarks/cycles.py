"""Prints the table of simulated cycles in docs/kernels.md: python -m benchmarks.cycles [CHIP]

Every run is one block on one core. Simulated cycles are the same on any host.
"""

import argparse
from typing import NamedTuple

import npu_emu
from npu_emu.programs import EXAMPLES


class Variant(NamedTuple):
    label: str
    kernel: str
    defines: tuple[tuple[str, int], ...] = ()


def _cubed(size: int) -> dict[str, int]:
    return dict.fromkeys("MNK", size)


def _buffering(kernel: str) -> list[Variant]:
    return [Variant("single buffer", kernel, (("BUFFERS", 1),)), Variant("double buffer", kernel)]


# Within a group, each variant is compared with the first.
GROUPS = [
    ("matmul, 256^3", _cubed(256), [Variant("scalar unit", "matmul_scalar"),
                                    Variant("vector unit", "matmul_vector"),
                                    Variant("cube", "matmul")]),
    ("add, 2^20", {"n": 2**20}, _buffering("add")),
    ("matmul, 2048^3", _cubed(2048), _buffering("matmul")),
    ("matmul + bias + ReLU, 1024 x 1024 x 256", {"M": 1024, "N": 1024, "K": 256},
     [Variant("unfused", "matmul_bias_relu", (("FUSED", 0),)),
      Variant("fused", "matmul_bias_relu")]),
]  # fmt: skip


def _busy(result: npu_emu.Result, pipe: str) -> str:
    cycles = result.pipes.get(pipe, {}).get("busy_cycles", 0)
    return f"{cycles / result.cycles:.0%}" if cycles else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chip", nargs="?", default="davinci", choices=("davinci", "910b"))
    chip = parser.parse_args().chip
    print("| Problem | Variant | Cycles | Speed-up | Vector busy | Cube busy |")
    print("|---|---|--:|--:|--:|--:|")
    for problem, dims, variants in GROUPS:
        baseline = 0
        for label, kernel, defines in variants:
            if chip not in EXAMPLES[kernel].chips:
                continue
            program = npu_emu.load(EXAMPLES[kernel].path, dict(defines))
            result = program.run(dims, chip=chip, blocks=1, random=True, check=False)
            heading, baseline = "" if baseline else problem, baseline or result.cycles
            figures = f"{result.cycles:,} | {baseline / result.cycles:,.2f}"
            busy = f"{_busy(result, 'v')} | {_busy(result, 'm')}"
            print(f"| {heading} | {label} | {figures} | {busy} |", flush=True)


if __name__ == "__main__":
    main()
