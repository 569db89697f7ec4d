"""What the run says should change. A rule yields tips, each with the cycles that it could save."""

from ..pipes import Json
from . import banks, memory, scalar, schedule, turns
from .bottleneck import bottleneck
from .evidence import Evidence

__all__ = ["Evidence", "advise", "bottleneck"]

RULES = (
    banks.bank_conflicts,
    schedule.precautions,
    schedule.single_buffering,
    schedule.scalar_waits,
    turns.cores_take_turns,
    schedule.no_pipelining,
    schedule.core_count,
    schedule.uneven_cores,
    schedule.many_blocks,
    memory.poor_bursts,
    memory.tiny_instructions,
    memory.l2_policy,
    memory.rereading,
    memory.shared_lines,
    scalar.scalar_bound,
    scalar.cache_misses,
)
WORTHWHILE = 0.03  # of the run
MOST_TIPS = 5


def advise(evidence: Evidence) -> list[Json]:
    """The tips, with the largest saving first. A run that faulted is partial, and gets none."""
    run = evidence.run
    if not run.finished:
        return []
    tips = sorted((tip for rule in RULES for tip in rule(evidence)), key=lambda tip: -tip.gain)
    advice = []
    for tip in tips[:MOST_TIPS]:
        if tip.gain < WORTHWHILE * run.cycles:
            break
        place = run.launch.kernel.location if tip.row is None else evidence.place(tip.row)
        prefix = "" if tip.row is None else f"{evidence.line(tip.row)}: "
        advice.append(
            {
                "kind": tip.kind,
                "file": place.file,
                "line": place.line,
                "message": prefix + tip.message,
                "cycles": round(tip.gain),
            }
        )
    return advice
