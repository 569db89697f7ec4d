"""A row for each core, with the columns of the vendor profiler's table of pipe utilisation."""

from collections.abc import Sequence

from ..host.tables import csv_bytes
from ..isa.machine import Pipe
from .figures import Stage, recording_of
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
    "aic_mte3": Pipe.MTE3,
}
# Users may read columns by position, so new ones go at the end.
_COLUMNS = [
    "block_id",
    "sub_block_id",
    "aiv_time(us)",
    *(f"{name}_{unit}" for name in _PIPES if name != "aic_mte3" for unit in ("time(us)", "ratio")),
    "aic_time(us)",
    "aic_total_cycles",
    "aiv_total_cycles",
    "aic_mte3_time(us)",
    "aic_mte3_ratio",
]
# A coupled core is both kinds, so its one scalar unit, MTE2 and MTE3 appear twice.
_SIDES = {"vector": ("aiv",), "cube": ("aic",), "coupled": ("aiv", "aic")}


def pipe_utilization(run: Recording) -> bytes:
    return csv_bytes([_COLUMNS, *(_row(core, run.chip.clock_mhz) for core in run.cores)])


def sequence_utilization(stages: Sequence[Stage]) -> bytes:
    rows: list[Sequence[object]] = [["stage", "name", *_COLUMNS]]
    for number, stage in enumerate(stages):
        if stage.profile:
            run = recording_of(stage.profile)
            rows += [[number, stage.name, *_row(core, run.chip.clock_mhz)] for core in run.cores]
    return csv_bytes(rows)


def _row(core: Core, clock_mhz: float) -> list[object]:
    sides, kind = _SIDES[core.kind], "aicore" if core.kind == "coupled" else core.kind
    cells: dict[str, object] = {
        "block_id": core.first_block,
        "sub_block_id": f"{kind}{core.sub_block}",
    }
    for side in ("aiv", "aic"):
        cycles = core.active_cycles if side in sides else 0
        cells[f"{side}_total_cycles"] = cycles
        cells[f"{side}_time(us)"] = f"{cycles / clock_mhz:.6f}"
    for name, pipe in _PIPES.items():
        busy = core.busy_cycles[pipe] if name.startswith(sides) else 0
        cells[f"{name}_time(us)"] = f"{busy / clock_mhz:.6f}"
        cells[f"{name}_ratio"] = f"{busy / max(core.active_cycles, 1):.6f}"
    return [cells[name] for name in _COLUMNS]
