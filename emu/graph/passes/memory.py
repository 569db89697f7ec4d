"""Gives every buffer its place in one arena. Buffers that are never live together share bytes."""

from itertools import accumulate

from ...isa.integers import align_up
from ..plan import Plan
from ..views import Buffer

ALIGNMENT = 512  # as a kernel's tensors have


def run(plan: Plan) -> None:
    """The largest buffers go first, each to the lowest place that is free for all of its life."""
    lives = _lifetimes(plan)
    offsets: dict[Buffer, int] = {}
    for buffer in sorted(lives, key=lambda buffer: -buffer.nbytes):
        life, offset = lives[buffer], 0
        rivals = [b for b in offsets if lives[b].start < life.stop and life.start < lives[b].stop]
        for rival in sorted(rivals, key=offsets.__getitem__):
            if offset + _room(buffer) <= offsets[rival]:
                break
            offset = max(offset, offsets[rival] + _room(rival))
        offsets[buffer] = offset
    _record(plan, offsets)


def keep_apart(plan: Plan) -> None:
    """The plan without this pass, in which nothing is shared."""
    buffers = list(_lifetimes(plan))
    _record(plan, dict(zip(buffers, accumulate(map(_room, buffers), initial=0), strict=False)))


def _room(buffer: Buffer) -> int:
    return align_up(buffer.nbytes, ALIGNMENT)


def _lifetimes(plan: Plan) -> dict[Buffer, range]:
    """The moments from each buffer's first use to its last: the inputs, each step, the outputs."""
    moments = [
        [view.buffer for view in plan.inputs.values()],
        *(step.buffers for step in plan.steps),
        [view.buffer for view in plan.outputs.values()],
    ]
    lives: dict[Buffer, range] = {}
    for moment, buffers in enumerate(moments):
        for buffer in buffers:
            if buffer.data is None:
                lives[buffer] = range(
                    lives[buffer].start if buffer in lives else moment, moment + 1
                )
    return lives


def _record(plan: Plan, offsets: dict[Buffer, int]) -> None:
    changes = [0] * (len(plan.steps) + 3)
    for buffer, life in _lifetimes(plan).items():
        changes[life.start] += buffer.nbytes
        changes[life.stop] -= buffer.nbytes
    plan.offsets, plan.peak_live_bytes = offsets, max(accumulate(changes))
    plan.arena_bytes = max((offsets[buffer] + buffer.nbytes for buffer in offsets), default=0)
