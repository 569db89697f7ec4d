"""The bottleneck, in a sentence."""

import numpy as np

from ...engine.profiler import Cause
from ...isa.machine import Pipe
from ..pipes import Json
from ..recording import Recording
from ..traffic import LIMIT_NAMES, OVERHEADS, roofline
from .evidence import Evidence
from .turns import taking_turns

# How busy a shared memory must be to count as the bottleneck, as a share of the cycles between
# launch and end. The lower share is enough if the critical path waits for GM.
LOADED, SATURATED = 0.6, 0.9
# The share of the run that overlapping the two kinds of core must save to be the headline.
TURNS_MATTER = 0.15
_SUBJECTS = {
    "s": "the scalar unit",
    "v": "the vector unit",
    "m": "the cube",
    "mte1": "MTE1, feeding the cube",
    "mte2": "MTE2, loading from GM",
    "mte3": "MTE3, storing results",
    "fix": "Fixpipe, draining L0C",
    "flags": "the latency of flags",
}
_WASTE = {
    Cause.LATENCY: "waiting out latency",
    Cause.BANKS: "lost to bank conflicts",
    Cause.GM: "waiting for GM",
    Cause.ICACHE: "lost to I-cache misses",
    Cause.DCACHE: "lost to D-cache misses",
}


def bottleneck(evidence: Evidence, path: Json) -> str:
    run = evidence.run
    if not run.finished:
        kind = next((str(raw.kind) for raw in run.raw_findings if raw.kind.is_fault), "")
        fault = f"a {kind}" if kind in ("deadlock", "timeout", "trap") else f"a fault ({kind})"
        return f"The run stopped at {fault} in cycle {run.cycles:,}, so this profile is partial."
    if (turns := taking_turns(evidence)) and turns.gain >= TURNS_MATTER * evidence.working:
        return (
            "The bottleneck is that the cube and vector cores take turns: the cube cores wait "
            f"for {turns.cube_waits:.0%} of the run, and the vector cores for "
            f"{turns.vector_waits:.0%}."
        )
    owner, cycles = next(iter(path["pipes"].items()), ("launch", 0))
    share = f"{cycles / max(run.cycles, 1):.0%} of the critical path"
    if owner == "launch":
        return (
            f"The bottleneck is the launch: starting and ending blocks is {share}, "
            "so each needs more work."
        )
    memory = max(evidence.loads, key=evidence.loads.__getitem__)
    waits = evidence.path[:, Cause.GM].sum() > cycles / 2
    full = evidence.loads[memory] >= (LOADED if waits else SATURATED) * evidence.working
    if full and owner in ("mte2", "mte3", "fix"):
        busy = min(evidence.loads[memory] / run.cycles, 1)
        return (
            f"The bottleneck is {LIMIT_NAMES[memory]} bandwidth: "
            f"the cores keep it busy for {busy:.0%} of the run.{_unlike_roofline(run, memory)}"
        )
    top = next(line for line in path["lines"] if line["pipe"] == owner)
    where = run.line_name(top["file"], top["line"])
    return (
        f"The bottleneck is {_SUBJECTS[owner]}: it is {share}{_waste(evidence, owner, cycles)}, "
        f"and {where} takes the most."
    )


def _unlike_roofline(run: Recording, memory: str) -> str:
    """Why the busiest memory is not the limit that the roofline names, if it is not."""
    limits = roofline(run)
    if limits["bound"] == memory:
        return ""
    floor = limits["floors"].get(memory, 0) / run.cycles
    return (
        f" The roofline names {LIMIT_NAMES[limits['bound']]} because it counts only the bytes, "
        f"which need {LIMIT_NAMES[memory]} for {floor:.0%}; the rest goes to {OVERHEADS[memory]}."
    )


def _waste(evidence: Evidence, owner: str, cycles: int) -> str:
    if owner == "s":
        causes, rows = [Cause.ICACHE, Cause.DCACHE], np.ones(len(evidence.insns), bool)
    elif owner == "flags":
        return ""
    else:
        causes = [Cause.LATENCY, Cause.BANKS, Cause.GM]
        rows = evidence.insns["pipe"] == Pipe[owner.upper()]
    lost, cause = max((evidence.path[rows, cause].sum(), cause) for cause in causes)
    return f" ({lost / cycles:.0%} of that {_WASTE[cause]})" if lost > cycles / 4 else ""
