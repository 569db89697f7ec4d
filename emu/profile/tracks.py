"""The events of one launch or of many, on one clock, with a track for each pipe of each core."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.profiler import NO_EVENTS, Cause, Table
from ..isa.machine import Pipe
from .causes import PIPE_ORDER
from .figures import Stage, recording_of
from .labels import Label, LaunchPart, label_events
from .recording import Recording


class Placed(NamedTuple):
    """Where the events of one stage lie among those of all."""

    stage: Stage
    run: Recording
    events: slice
    last_critical: int  # its index plus one, or 0
    cores: list[int]  # for each of the run's cores, its index in `Tracks.cores`


class Tracks:
    """`events` has the columns of the engine's log, but its links and cores span all stages."""

    def __init__(self, stages: Sequence[Stage]):
        runs = [(stage, recording_of(stage.profile)) for stage in stages if stage.profile]
        pipes: dict[str, set[Pipe]] = {}
        for core in (core for _, run in runs for core in run.cores):
            pipes.setdefault(core.name, set()).update(core.busy_cycles)
        self.cores = sorted(pipes, key=_in_chip_order)
        self.pipes = [[pipe for pipe in PIPE_ORDER if pipe in pipes[core]] for core in self.cores]
        self.placed: list[Placed] = []
        self._label_numbers: dict[tuple[int, Label], int] = {}
        parts = [self._place(stage, run) for stage, run in runs]
        self.events: Table = np.concatenate([events for events, _ in parts] or [NO_EVENTS])
        self.label_of: Table = np.concatenate([np.zeros(0, int), *(found for _, found in parts)])
        self.labels = [label for _, label in self._label_numbers]
        # For each label, the `id` of the kernel that it belongs to.
        self.kernel_of = [kernel for kernel, _ in self._label_numbers]

    def _place(self, stage: Stage, run: Recording) -> tuple[Table, Table]:
        events, last_critical = _with_launch_events(run)
        labels, indices = label_events(run, events)
        known, kernel = self._label_numbers, id(run.launch.kernel)
        numbers = np.array([known.setdefault((kernel, label), len(known)) for label in labels], int)

        first = self.placed[-1].events.stop if self.placed else 0
        cores = [self.cores.index(core.name) for core in run.cores]
        events["core"] = np.take(cores, events["core"])
        for key in ("issued", "start", "end"):
            events[key] += stage.start
        for key in ("after", "from"):
            events[key][events[key] > 0] += first
        span = slice(first, first + len(events))
        self.placed.append(Placed(stage, run, span, last_critical and last_critical + first, cores))
        return events, numbers[indices]


def _in_chip_order(core: str) -> tuple[int, str]:
    group, *_ = map(int, re.findall(r"\d+", core))
    return group, core


def _with_launch_events(run: Recording) -> tuple[Table, int]:
    """A copy of the run's events, and its last critical one.

    The scalar unit is idle only while its core has no block. Those gaps become events too, and
    join the chain of causes, so that launch time is neither blank nor missing from the path.
    """
    events, last_critical = run.log.events, run.log.last_critical
    scalar = np.flatnonzero((events["pipe"] == Pipe.S) & (events["end"] > events["start"]))
    if not len(scalar):
        return events.copy(), last_critical
    scalar = scalar[np.lexsort((events["start"][scalar], events["core"][scalar]))]
    is_first = np.diff(events["core"][scalar].astype(int), prepend=-1) > 0
    idle_from = np.where(is_first, 0, np.roll(events["end"][scalar], 1))
    has_gap = idle_from < events["start"][scalar]
    resumed = scalar[has_gap]
    gaps = events[resumed]
    gaps["end"], gaps["start"] = gaps["start"], idle_from[has_gap]
    gaps["detail"] = np.where(is_first[has_gap], LaunchPart.START, LaunchPart.NEXT_BLOCK)

    last = events[scalar[np.roll(is_first, -1)]]  # of each core
    ended = int(events["end"].max())
    ends = last if run.finished and not run.log.dropped and ended < run.cycles else last[:0]
    ends["start"], ends["end"] = ended, run.cycles
    ends["detail"], ends["after"] = LaunchPart.END, last_critical
    if len(ends):
        critical_core = events["core"][last_critical - 1]
        last_critical = len(events) + len(gaps) + int(np.argmax(ends["core"] == critical_core)) + 1

    added = np.concatenate([gaps, ends])
    added["cause"], added["pc"], added["from"], added["issued"] = (
        Cause.NOTHING,
        0,
        0,
        added["start"],
    )
    joined = np.concatenate([events, added])
    joined["after"][resumed] = len(events) + 1 + np.arange(len(gaps))
    return joined, last_critical
