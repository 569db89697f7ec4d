"""Each pipe's cycles, as busy, stalled and idle, and by cause."""

from typing import Any

import numpy as np

from ..engine.profiler import Cause, Table
from ..isa.machine import Pipe
from .causes import BUSY, PIPE_ORDER, STALLED, name_of, phrase_of
from .recording import Core, Recording

Json = dict[str, Any]


def pipe_totals(run: Recording) -> dict[str, Json]:
    """Means over the cores that have the pipe, with the keys of `run --json` too."""
    totals = _means(run, run.cores, run.pipe_cycles.sum(axis=0))
    return {name: run.result.pipes[name] | pipe for name, pipe in totals.items()}


def pipes_by_core_kind(run: Recording) -> dict[str, dict[str, Json]]:
    by_kind = {}
    for kind, counted in run.result.pipes_by_core_kind.items():
        means = _means(run, run.cores_of(kind), run.pipe_cycles[int(kind == "cube")])
        by_kind[kind] = {name: counted[name] | pipe for name, pipe in means.items()}
    return by_kind


def _means(run: Recording, cores: list[Core], cycles: Table) -> dict[str, Json]:
    means = {}
    for pipe in PIPE_ORDER:
        if busy := [core.busy_cycles[pipe] for core in cores if pipe in core.busy_cycles]:
            mean = round(sum(busy) / len(busy))
            means[str(pipe)] = _split(pipe, run.cycles, mean, cycles[pipe] / len(busy))
    return means


def _split(pipe: Pipe, total: int, busy: int, cycles: Table) -> Json:
    # After a fault some cores have run past `total`, so their cycles are cut to it.
    busy = min(busy, total)
    stalled = min(round(cycles[STALLED].sum()), total - busy)
    within = _causes(pipe, cycles, BUSY, busy)
    return {
        "busy_cycles": busy,
        "stalled_cycles": stalled,
        "idle_cycles": total - busy - stalled,
        "stalls": _causes(pipe, cycles, STALLED, stalled),
        "busy_stalls": [part for part in within if part["cause"] != name_of(Cause.WORK)],
    }


def _causes(pipe: Pipe, cycles: Table, causes: slice, total: int) -> list[Json]:
    """The longest first. Their cycles are whole, and add up to `total`."""
    chosen = cycles[causes]
    found = np.argwhere(chosen)
    running = np.cumsum(chosen[chosen > 0])
    whole = np.diff(np.rint(running * total / chosen.sum()), prepend=0) if len(found) else []
    parts = [
        {
            "cause": name_of(causes.start + cause),
            "detail": phrase_of(causes.start + cause, pipe, detail),
            "cycles": int(length),
        }
        for (cause, detail), length in zip(found.tolist(), whole, strict=True)
        if length
    ]
    return sorted(parts, key=lambda part: -part["cycles"])
