"""Plans the flags and barriers that a hand-synchronised kernel lacks."""

from collections.abc import Collection, Mapping

from .event_ids import EventIds
from .ordering import Action, Ordering
from .planner import Planner
from .study import Plan, Study

_MOST_RECONSIDERED = 64


def plan_flags(study: Study, witnessed: Mapping[int, int], checks: Collection[str]) -> Plan:
    """For the dependences that are plain to see or that a run has shown, on every path.

    `checks` names the kinds of finding that matter.
    """
    dependences, firm = study.dependences, study.firm(study.unordered)
    wanted = {}
    for at, step in dependences.steps.items():
        own = dependences.of_pipe[step.pipe]
        matters = (~own if "race" in checks else 0) | (own if "missing-barrier" in checks else 0)
        wanted[at] = (firm.get(at, 0) | witnessed.get(at, 0)) & matters
    if not any(fact & wanted[at] for at, fact in study.unordered.items()):
        return {}
    ids = EventIds(study.balance.used)
    plan: Plan = Planner(dependences, Ordering(dependences, trusting=True), ids, wanted).plan()

    def left_open(plan: Plan) -> dict[int, int]:
        unordered = study.ordering(plan).unordered.items()
        return {at: fact & wanted[at] for at, fact in unordered if fact & wanted[at]}

    # What was added early may have been made needless by what came later.
    syncs = (sync for each in plan.values() for sync in each)
    causes = {id(s.cause): s.cause for s in syncs if s.action is not Action.SMALL_MMAD_BARRIER}
    unavoidable = left_open(plan)
    for cause in causes.values() if 1 < len(causes) <= _MOST_RECONSIDERED else ():
        rest = {place: [s for s in each if s.cause is not cause] for place, each in plan.items()}
        if left_open(rest) == unavoidable:
            plan = rest
    return {place: each for place, each in plan.items() if each}
