"""A row for each core, with the columns of the vendor profiler's table of pipe utilisation."""

from ..isa.machine import Pipe
from .recording import Core, Recording

_PIPES = {
    "aiv_vec": Pipe.V,
    "aiv_scalar": Pipe.S,
    "aiv_mte2": Pipe.MTE2,
    "aiv_mte3": Pipe.MTE3,
    "aic_cube": Pipe.M,
    "aic_scalar": Pipe.S,
    "aic_mte1": Pipe.MTE1,
    "aic_mte2": Pipe.MTE2,
    "aic_fixpipe": Pipe.FIX,
}
# A coupled core is both, so its one scalar unit and one MTE2 appear twice.
_SIDES = {"vector": ("aiv",), "cube": ("aic",), "coupled": ("aiv", "aic")}


def pipe_utilization(run: Recording) -> str:
    header = ["block_id", "sub_block_id", "aiv_time(us)"]
    header += [f"{name}_{measure}" for name in _PIPES for measure in ("time(us)", "ratio")]
    rows = [header, *(_row(core, run.chip.clock_mhz) for core in run.cores)]
    return "".join(",".join(row) + "\n" for row in rows)


def _row(core: Core, clock_mhz: float) -> list[str]:
    sides = _SIDES[core.kind]
    figures = [core.active_cycles / clock_mhz if "aiv" in sides else 0]
    for name, pipe in _PIPES.items():
        busy = core.busy_cycles[pipe] if name.startswith(sides) else 0
        figures += [busy / clock_mhz, busy / max(core.active_cycles, 1)]
    sub_block = f"{'aicore' if core.kind == 'coupled' else core.kind}{core.sub_block}"
    return [str(core.first_block), sub_block, *(f"{figure:.6f}" for figure in figures)]
