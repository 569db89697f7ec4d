"""Kernels that load the race checker in different ways, each with a dim `n` of loop passes."""

from typing import NamedTuple

import npu_emu
from npu_emu._core import lib
from npu_emu.engine.machine import Machine
from npu_emu.launch import prepare

_FRAME = """\
.kernel workload
.dim n
.workspace w, u8[{size}]
.buffer u, ub, f16[512, 128]
.reg p, q, t, i, passes, block
        ldarg   passes, n
        ldarg   p, w
        getspr  block, block_idx
        {start}
again:  {body}
        add     i, i, 1
        blt     i, passes, again
        halt
.end
"""
_OTHER_CHECKS = ("undefined-data", "buffer-overrun", "operand-overlap", "scalar-cache")


class Workload(NamedTuple):
    body: str
    start: str = ""
    size: str = "32"
    blocks: int = 1
    chip: str = "davinci"

    def machine(self, passes, check=True):
        """With no check but race and missing-barrier."""
        source = _FRAME.format(**self._asdict()).replace(" | ", "\n")
        options = {"check": check, "allow": _OTHER_CHECKS, "threads": 1}
        options |= {"chip": self.chip, "blocks": self.blocks}
        return Machine(prepare(npu_emu.assemble(source)._binary, {"n": passes}, **options))


def state_bytes(machine):
    """The size of a finished machine's control state, which holds the checker's."""
    lib.npu_checkpoint(machine.handle)
    return lib.npu_history_bytes(machine.handle).total


_ROW = "vadd.f16 u[t], u[t + 128], u[t + 256]"
_RING = """\
and t, i, 1 | copy_gm_to_ub u[t], p, 256 | set_flag mte2, mte3, t | wait_flag mte2, mte3, t
copy_ub_to_gm p, u[t], 256 | set_flag mte3, mte2, 0 | wait_flag mte3, mte2, 0 | add p, p, 256"""

# However long these loops run, the checker's memory stays the same.
STEADY = {
    "vector instructions on rows": Workload(f"and t, i, 127 | {_ROW}"),
    "the same with barriers": Workload(f"and t, i, 127 | {_ROW} | pipe_barrier v", chip="910b"),
    "two slots, streaming in place": Workload(_RING, size="256 * n"),
    "32 blocks taking turns": Workload(
        "copy_ub_to_gm p, u, 64 | add p, p, 32 * 64", "madd p, block, 64, p", "32 * 64 * n", 32
    ),
    "scalar stores, 4 blocks": Workload(
        "st.u32 i, p | add p, p, 16", "madd p, block, 4, p", "16 * n", 4
    ),
    "a scalar histogram": Workload(
        "madd q, q, 1103515245, 12345 | srl t, q, 16 | and t, t, 63 | st.u32 i, u + t * 4"
    ),
    "a loop with no flags at all": Workload(
        "copy_gm_to_ub u, p, 256 | vabs.f16 u, u | copy_ub_to_gm p, u, 256 | add p, p, 256",
        size="256 * n",
    ),
}

MANY = 65535
# These leave distinct footprints, which the checker must keep, and find quickly.
SPREAD = {
    "65,535 blocks taking turns": Workload(
        f"copy_ub_to_gm p, u, 32 | add p, p, {MANY} * 32",
        "madd p, block, 32, p",
        f"{MANY} * 32 * n",
        MANY,
    ),
    "65,535 blocks, a column each": Workload(
        f"copy_ub_to_gm p, u, 32, bursts=8, dst_stride={MANY} * 32 | add p, p, {MANY} * 256",
        "madd p, block, 32, p",
        f"{MANY} * 256 * n",
        MANY,
    ),
    "65,535 blocks racing on one address": Workload("copy_ub_to_gm p, u, 32", blocks=MANY),
}
