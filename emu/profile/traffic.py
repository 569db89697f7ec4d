"""Bytes by path, and how far the run is from the chip's roofline."""

import numpy as np

from ..engine.profiler import Table
from ..isa.machine import Pipe
from .pipes import Json
from .recording import Recording

# What keeps each shared memory busy beyond its floor in the roofline.
OVERHEADS = {
    "hbm": "the overhead of each request, and the higher cost of writes",
    "l2": "misses, the higher cost of writes, and cores that meet at one address",
}
LIMIT_NAMES = {"cube": "the cube", "vector": "the vector unit", "hbm": "HBM", "l2": "L2"}


def routes(run: Recording) -> Table:
    """The path that each instruction's data takes; empty if it computes."""
    return np.array(
        [str(row.path) if row and row.path else "" for row in run.table_rows], dtype=str
    )


def path_bytes(run: Recording) -> dict[str, int]:
    """Over all cores. The last two are the part of GM's traffic that L2 did not absorb."""
    insns, names = run.insns, routes(run)
    totals = {name: insns["amount"][names == name].sum() for name in names.tolist() if name}
    totals |= {"hbm_read": insns["missed_bytes"].sum(), "hbm_write": insns["evicted_bytes"].sum()}
    return {name: int(size) for name, size in totals.items() if size}


def roofline(run: Recording) -> Json:
    """`floors` are the cycles that each limit would take alone, at peak, on the whole chip."""
    insns, chip = run.insns, run.chip
    cube = insns[insns["pipe"] == Pipe.M]
    vector = insns[(insns["pipe"] == Pipe.V) & (routes(run) == "")]
    gm_bytes = int(insns["amount"][insns["bursts"] > 0].sum())
    floors = {
        "cube": cube["ideal"].sum() / chip.groups,
        "vector": vector["ideal"].sum() / (chip.groups * max(chip.vector_cores, 1)),
        "hbm": (insns["missed_bytes"].sum() + insns["evicted_bytes"].sum()) / chip.hbm.rate,
        "l2": (gm_bytes - int(insns["bypassed_bytes"].sum())) / chip.l2.rate,
    }
    floors = {name: round(float(cycles), 1) for name, cycles in floors.items()}
    floors = {name: cycles for name, cycles in floors.items() if cycles}
    bound = max(floors, key=floors.__getitem__, default=None)
    return {
        "cube_operations": 2 * int(cube["amount"].sum()),
        "vector_operations": int(vector["amount"].sum()),
        "gm_bytes": gm_bytes,
        "floors": floors,
        "busy": {name: round(cycles, 1) for name, cycles in memory_loads(run).items() if cycles},
        "bound": bound,
        "fraction": floors[bound] / max(run.cycles, 1) if bound else 0.0,
    }


def memory_loads(run: Recording) -> dict[str, float]:
    """The cycles for which HBM and L2 were serving, which includes what they waste."""
    return {name: float(run.insns[f"{name}_cycles"].sum()) for name in ("hbm", "l2")}
