"""The wait-for graph of one core's pipes, which explains both a deadlock and a stall."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..isa.machine import Pipe
from ..isa.table import BY_NAME
from .inspection import Flag, Queued
from .records import Activity, CoreView, Site


class Wait(NamedTuple):
    pipe: Pipe
    activity: Activity
    site: Site  # of the instruction that waits
    flag: Flag  # of a wait for a flag. Of a cross-core wait, the last part is the counter
    partner: Pipe | None  # the pipe that must act to end the wait; None if other cores must

    @property
    def is_on_flag(self) -> bool:
        return self.activity in (Activity.WAITS_FOR_FLAG, Activity.WAITS_FOR_CLEAR)

    @property
    def ended_by(self) -> str:
        """The instruction with which the partner ends a wait on a flag."""
        return "set_flag" if self.activity == Activity.WAITS_FOR_FLAG else "wait_flag"


class Chain(NamedTuple):
    """Each pipe waits for the next."""

    pipes: list[Pipe]
    circle: list[Pipe]  # the last ones, if they wait for each other


def follow(start: Pipe, next_pipe: Callable[[Pipe], Pipe | None]) -> Chain:
    pipes: list[Pipe] = []
    pipe: Pipe | None = start
    while pipe is not None and pipe not in pipes:
        pipes.append(pipe)
        pipe = next_pipe(pipe)
    return Chain(pipes, [] if pipe is None else pipes[pipes.index(pipe) :])


class WaitGraph:
    """`queues` holds the unfinished instructions of each pipe. Only `holder` needs them."""

    def __init__(self, core: CoreView, queues: Mapping[Pipe, Sequence[Queued]] | None = None):
        self._core, self._queues = core, queues or {}
        self.waits = {pipe: wait for pipe in Pipe if (wait := _wait_of(core, pipe))}

    def is_set_under_way(self, wait: Wait) -> bool:
        """Whether the awaited flag has been set, and only has to arrive."""
        src, dst, event = wait.flag
        return wait.activity == Activity.WAITS_FOR_FLAG and self._core.flags[src][dst][event].is_up

    def stuck(self) -> dict[Pipe, Wait]:
        """The waits that time alone will not end."""
        return {pipe: wait for pipe, wait in self.waits.items() if not self.is_set_under_way(wait)}

    def stuck_chain(self, start: Pipe) -> Chain:
        """From one of the `stuck` pipes, through the partners that are stuck too."""
        stuck = self.stuck()
        return follow(start, lambda p: stuck[p].partner if stuck[p].partner in stuck else None)

    def queued_end(self, wait: Wait) -> Queued | None:
        """The instruction in the partner's queue that will end a wait on a flag."""
        assert wait.partner is not None
        wanted = (BY_NAME[wait.ended_by].opcode, wait.flag)
        queue = self._queues.get(wait.partner, ())
        return next((q for q in queue if (q.opcode, q.flag) == wanted and not q.done), None)

    def holder(self, pipe: Pipe) -> Pipe | None:
        """The pipe whose progress this one needs right now, in a run that is still going."""
        wait = self.waits.get(pipe)
        if wait is None:
            needs_work = pipe != Pipe.S and self._core.pipes[pipe].activity == Activity.IDLE
            return Pipe.S if needs_work else None
        if not wait.is_on_flag:
            return wait.partner
        if self.is_set_under_way(wait):
            # A set takes effect once the work before it has finished.
            src, dst, event = wait.flag
            arrival = self._core.flags[src][dst][event].up_at
            is_behind_work = any(0 < q.done <= arrival for q in self._queues.get(Pipe(src), ()))
            return wait.partner if is_behind_work else None
        # An instruction that is dispatched later is still behind whatever holds the partner.
        return wait.partner if self.queued_end(wait) or wait.partner in self.waits else Pipe.S


def _wait_of(core: CoreView, pipe: Pipe) -> Wait | None:
    view = core.pipes[pipe]
    partner: Pipe | None
    match view.activity:
        case Activity.WAITS_FOR_FLAG:
            partner = Pipe(view.src)
        case Activity.WAITS_FOR_CLEAR | Activity.WAITS_FOR_QUEUE | Activity.WAITS_FOR_DRAIN:
            partner = Pipe(view.dst)
        case Activity.WAITS_FOR_UNITS:
            partner = Pipe.FIX if pipe == Pipe.M else Pipe.M
        case Activity.WAITS_FOR_CROSS:
            partner = None
        case _:
            return None
    return Wait(pipe, view.activity, view.site, (view.src, view.dst, view.id), partner)
