"""The cube core and the vector cores of a mixed kernel, where they take turns."""

from typing import NamedTuple

import numpy as np

from ...engine.profiler import Cause
from .evidence import Evidence, Tip, Tips


class Turns(NamedTuple):
    row: int  # of the cube core's wait for the vector cores
    cube_waits: float  # the share of the run in which each kind of core waits for the other
    vector_waits: float
    gain: float


def taking_turns(evidence: Evidence) -> Turns | None:
    """The critical path goes from the cube core to the vector cores, and comes back."""
    run, insns = evidence.run, evidence.insns
    on_cube, waits = run.on_cube_core, evidence.named("cross_wait_flag")
    # A wait after the cube core's last work only ends the block, and holds nothing up.
    holds_work = evidence.repeated | (
        insns["pc"] < insns["pc"][on_cube & (insns["amount"] > 0)].max(initial=0)
    )
    returns = np.where(waits & on_cube & holds_work, insns["crossings"], 0)
    rounds = int(min(returns.sum(), insns["crossings"][waits & ~on_cube].sum()))
    if not rounds:
        return None
    cube, vector = (float(evidence.path[side].sum()) for side in (on_cube, ~on_cube))
    # Even a step apart, the first step of one kind and the last of the other have no overlap.
    gain = min(min(cube, vector) * rounds / (rounds + 1), evidence.overlap_gain())
    stalled = insns["scalar"][:, Cause.CROSS] / run.core_counts / run.cycles
    shares = (float(stalled[side].sum()) for side in (on_cube, ~on_cube))
    return Turns(int(returns.argmax()), next(shares), next(shares), gain)


def cores_take_turns(evidence: Evidence) -> Tips:
    if turns := taking_turns(evidence):
        message = (
            "the cube core waits here for the vector cores, which then wait for it; run the cube "
            "core one step ahead: give what they exchange one more slot in GM, and start the "
            "next step before this wait"
        )
        yield Tip("cores-take-turns", turns.row, message, turns.gain)
