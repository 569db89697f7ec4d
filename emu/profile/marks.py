"""Which events of the timeline a finding is about."""

from collections.abc import Iterator

import numpy as np

from ..diag.findings import Finding
from ..engine.profiler import Cause, Table
from ..engine.records import FindingKind, Site
from ..isa.machine import Pipe
from .recording import Recording

MOST_STUCK_PIPES = 8
_STUCK = [Cause.FLAG, Cause.CLEAR, Cause.UNITS, Cause.CROSS]


def marked_events(run: Recording, finding: Finding) -> list[int]:
    """Indices into the run's log: both accesses of a race, or the waits of a deadlock."""
    found = _stuck_waits(run) if finding.kind == str(FindingKind.DEADLOCK) else []
    for site in _sites(run, finding):
        found += _event_at(run.log.events, site).tolist()
    return list(dict.fromkeys(found))


def _sites(run: Recording, finding: Finding) -> Iterator[Site]:
    """Of the first raw finding that has the finding's kind and lines."""
    if finding.kind in (str(FindingKind.UNWRITTEN_OUTPUT), str(FindingKind.DEADLOCK)):
        return  # No one execution is to blame.
    own = (finding.file, finding.line)
    lines = {own, *((note.file, note.line) for note in finding.related)}
    for raw in run.raw_findings:
        sites = [raw.site, raw.other] if raw.has_other else [raw.site]
        places = {run.place(site.pc)[:2] for site in sites}
        if str(raw.kind) == finding.kind and own in places and places <= lines:
            yield from sites
            return


def _event_at(events: Table, site: Site) -> Table:
    """The event of one execution. If it reached no pipe, that of the scalar unit at the time."""
    on_core = events["core"] == site.core
    # A second event of one execution, such as a stall before it, is not counted.
    once = np.isin(events["cause"], [Cause.WORK, Cause.SIGNAL, Cause.FLAG])
    piped = on_core & once & (events["pipe"] != Pipe.S) & (events["pc"] == site.pc)
    executions = np.flatnonzero(piped & (events["block"] == site.block))
    if site.passes < len(executions):
        return executions[[site.passes]]
    scalar = on_core & (events["pipe"] == Pipe.S)
    at_the_time = (events["start"] <= site.cycle) & (site.cycle <= events["end"])
    return np.flatnonzero(scalar & at_the_time)[-1:]


def _stuck_waits(run: Recording) -> list[int]:
    events = run.log.events
    stuck = np.isin(events["cause"], _STUCK) & (events["end"] >= run.cycles) & (events["from"] == 0)
    waits = np.flatnonzero(stuck)
    # Many cores are usually stuck at the same instructions, and one of each says enough.
    _, firsts = np.unique(events["pc"][waits], return_index=True)
    return [int(wait) for wait in waits[firsts][:MOST_STUCK_PIPES]]
