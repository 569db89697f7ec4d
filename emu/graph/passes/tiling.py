"""Chooses each launch's tiles by timing-only runs of its candidates, which are cached."""

from ...errors import KernelError
from ..kernels import Target
from ..plan import KernelStep, Numbers, Plan

# Among tilings this close to the fastest, the fewest blocks win: they are quicker to emulate.
_TIE = 1.03


def run(plan: Plan, target: Target) -> None:
    for step in plan.steps:
        if isinstance(step, KernelStep) and len(step.tilings) > 1:
            step.tilings = [_fastest(step, target)]


def _fastest(step: KernelStep, target: Target) -> Numbers:
    costs = []
    for tiles in step.tilings:
        try:
            costs.append(target.cost(step.program, {**step.numbers, **tiles}))
        except KernelError:
            return tiles  # so that the run reports the fault of the user's kernel, with its task
    fastest = min(cycles for _, cycles in costs)
    best = min(cost for cost in costs if cost[1] <= fastest * _TIE)
    return step.tilings[costs.index(best)]
