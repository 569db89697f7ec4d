"""Single instructions against the vendor's published rates.

instructions.csv holds figures from github.com/Ascend/mskpp (commit 065b75cc9d40, Mulan PSL v2).
That source has no benchmark code, so each row's method and addresses are inferred: buffers start
on multiples of 512 bytes, which puts two sources in the same bank groups.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import npu_emu

_LOOP = """
.kernel loop
.workspace memory, u8[1 << 20]
.equ xs, UB_BASE
.equ ys, UB_BASE + 0x8000
.equ zs, UB_BASE + 0x10000
.equ ws, UB_BASE + 0x20000
.reg gm, left
        ldarg gm, memory
        li left, {times}
again:  {body}
        sub left, left, 1
        bnez left, again
        halt
.end
"""
_UNROLLED = 8


class Rate(NamedTuple):
    group: str
    method: str
    instruction: str
    silicon: float


def published() -> list[Rate]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
        return [Rate(*row[:3], float(row[3])) for row in list(csv.reader(file))[1:]]


def _steady_cycles(body: str, chip: str) -> float:
    """What one more copy of `body` costs in a long loop, with the caches warm."""

    def cycles(times: int) -> int:
        text = _LOOP.format(times=times, body="\n".join([body] * _UNROLLED))
        return npu_emu.assemble(text).run(chip=chip, check=False, timing_only=True).cycles

    return (cycles(20) - cycles(10)) / (10 * _UNROLLED)


def modelled(rate: Rate, chip: str) -> float:
    if rate.method == "awaited":
        return _steady_cycles(f"{rate.instruction}\npipe_barrier all", chip)
    if rate.method == "per repeat":
        few, many = (_steady_cycles(f"{rate.instruction}, repeat={n}", chip) for n in (8, 24))
        return (many - few) / 16
    return _steady_cycles(rate.instruction, chip)
