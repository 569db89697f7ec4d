"""Chooses each launch's tiles by timing-only runs of its candidates, which are cached."""

from ..kernels import Target
from ..plan import KernelStep, Plan

# Among tilings this close to the fastest, the fewest blocks win: they are quicker to emulate.
_TIE = 1.03


def run(plan: Plan, target: Target) -> None:
    for step in plan.steps:
        if isinstance(step, KernelStep) and len(step.tilings) > 1:
            costs = [target.cost(step.program, {**step.numbers, **t}) for t in step.tilings]
            fastest = min(cycles for _, cycles in costs)
            best = min(cost for cost in costs if cost[1] <= fastest * _TIE)
            step.tilings = [step.tilings[costs.index(best)]]
