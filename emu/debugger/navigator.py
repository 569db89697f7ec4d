"""Decides where a motion ends, with two timelines of the same run.

The full one computes and checks everything, and explores a little beyond wherever the user goes,
so that a finding is known by the time its instruction comes up. The quick one only keeps time. It
has the same registers, pipes and cycles, with checkpoints so small that it can have many, and
serves whatever needs no data. It is dropped if the kernel's course depends on computed data, or
if it is not much quicker.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from .._core import lib
from ..diag.findings import Finding
from ..launch import Launch
from .interrupts import Interrupts
from .search import END, START, Hit, Moment, Search, Trigger
from .timeline import Timeline

LOOK_AHEAD_CORE_CYCLES = 1_000_000
WORTH_A_QUICK_TIMELINE = 0.05  # seconds
WARM_UP = 0.003  # seconds
QUICK_ENOUGH = 0.25  # of the full timeline's time

T = TypeVar("T")


class Execution(NamedTuple):
    """One execution of one instruction; see NpuSite."""

    core: int
    block: int
    pc: int
    passes: int
    cycle: int

    @classmethod
    def of(cls, site: Any) -> "Execution":
        passes = site.passes if hasattr(site, "passes") else getattr(site, "pass")
        return cls(site.core, site.block, site.pc, passes, site.cycle)


class Event(NamedTuple):
    """A finding, and where in the run it belongs."""

    finding: Finding
    is_fault: bool
    execution: Execution | None  # the instruction to stop on; with none, it belongs to the end
    other: Execution | None
    core: int

    @property
    def key(self) -> tuple[object, ...]:
        """What stays the same while the finding's count grows."""
        return self.finding.kind, self.finding.line, self.execution, self.other


class _NotQuick(Exception):
    pass


class Navigator:
    def __init__(self, launch: Launch, budget: int) -> None:
        self.launch, self.budget = launch, budget
        self.interrupts = Interrupts()
        self.full = Timeline(launch, budget - budget // 4, self.interrupts, self._take_findings)
        self.events: list[Event] = []
        self.cycles: int | None = None  # of the whole run, once its end is known
        self.faulted = False
        self._quick: Timeline | None = None
        self._quick_budget = 0 if launch.options.timing_only else budget // 4
        self._findings_taken: list[tuple[Any, Execution]] = []
        self._moments: dict[Execution, Moment] = {}

    @property
    def history_bytes(self) -> int:
        return self.full.history_bytes + (self._quick.history_bytes if self._quick else 0)

    # ---- The quick timeline

    def quickly(self, action: Callable[[Timeline], T]) -> T:
        """Does something that needs no data, in the explored part of the run."""
        if self._quick_budget and not self._quick and self.full.seconds > WORTH_A_QUICK_TIMELINE:
            options = replace(self.launch.options, timing_only=True, check=False)
            launch = replace(self.launch, options=options)
            self._quick = Timeline(launch, self._quick_budget, self.interrupts, self._judge_quick)
        if self._quick:
            try:
                return action(self._quick)
            except _NotQuick:
                self._quick, self._quick_budget = None, 0
        return action(self.full)

    def at(self, moment: Moment, action: Callable[[Timeline], T]) -> T:
        """Like `quickly`, for a moment at which the full timeline may be standing anyway."""
        return action(self.full) if moment in (END, self.full.last_cut) else self.quickly(action)

    def _judge_quick(self, quick: Timeline) -> None:
        if any(found.kind == lib.NPU_SKIPPED_DATA for found in quick.machine.raw_findings()):
            raise _NotQuick
        explored = self.full.reached.cycle if self.cycles is None else self.cycles
        share = min(1, quick.reached.cycle / (explored + 1))
        if quick.seconds > WARM_UP + self.full.seconds * QUICK_ENOUGH * (0.1 + share):
            raise _NotQuick

    # ---- Findings

    def _take_findings(self, full: Timeline) -> None:
        machine = full.machine
        if machine.ended:
            self.cycles, self.faulted = machine.totals().cycles, machine.status == lib.NPU_FAULTED
        found = [(raw.kind, Execution.of(raw.site)) for raw in machine.raw_findings()]
        if found != self._findings_taken or (found and machine.ended):
            from ..report import located_findings

            self._findings_taken = found
            self.events = [_event(finding, raw) for finding, raw in located_findings(machine)]

    def explore(self, moment: Moment) -> None:
        look_ahead = LOOK_AHEAD_CORE_CYCLES // self.launch.cores
        if self.cycles is None and self.full.reached.cycle < moment.cycle + look_ahead // 2:
            self.full.seek(min(Moment(moment.cycle + look_ahead), END))

    def clamp(self, moment: Moment) -> Moment:
        """The moment, or END if the run is over by then."""
        self.explore(moment)
        is_over = self.cycles is not None and moment.cycle >= self.cycles + self.faulted
        return END if is_over else moment

    def moment_of(self, execution: Execution | None) -> Moment:
        """Just before the instruction is dispatched."""
        if execution is None:
            return END
        if execution not in self._moments:
            self._moments[execution] = self.quickly(lambda line: _find(line, execution))
        return self._moments[execution]

    def line_moment(self, core: int, instructions: int) -> Moment:
        """When a core is about to start the instruction with so many before it."""
        return self.quickly(lambda line: line.find(Trigger(core=core, instructions=instructions)))

    # ---- Motions

    def forward(
        self, search: Search, stops_on: Callable[[Event], bool]
    ) -> tuple[Moment, Hit | None]:
        """The first hit, or the first of the events if that is earlier, or else the end."""
        while True:
            bound = self._first_event(stops_on)
            if bound <= search.after:
                return bound, None
            events = self.events
            # A hit at the very moment of the event counts too.
            before = bound if bound == END else bound._replace(instructions=bound.instructions + 1)
            hit = self._first_hit(search._replace(before=before))
            searched = before if self.events is events else self.full.last_cut
            found = min(hit.moment if hit else END, self._first_event(stops_on))
            if hit or found <= searched:
                # Looking ahead from there may bring an earlier event to light.
                moment = min(self.clamp(found), self._first_event(stops_on))
                return moment, hit if hit and hit.moment == moment else None

    def _first_event(self, stops_on: Callable[[Event], bool]) -> Moment:
        return min((self.moment_of(e.execution) for e in self.events if stops_on(e)), default=END)

    def _first_hit(self, search: Search) -> Hit | None:
        """Gives up if it comes upon new findings."""
        events, explored = self.events, self.full.reached
        if search.after < explored and (self._quick or search.before <= explored):
            end = END if self.cycles is None else Moment(self.cycles + 1)
            known = search._replace(before=min(search.before, explored, end))
            hit = self.quickly(lambda line: line.first_hit(known)) if search.triggers else None
            if hit or search.before <= explored:
                return hit
        return self.full.first_hit(search, give_up=lambda: self.events is not events)

    def backward(self, triggers: Sequence[Trigger], before: Moment) -> tuple[Moment, Hit | None]:
        """The last hit or event before a moment, or else START."""
        search = Search(triggers, before=self.timed(before))
        hit = self.quickly(lambda line: line.last_hit(search)) if triggers else None
        moments = [self.moment_of(event.execution) for event in self.events]
        moment = max([hit.moment if hit else START, *(m for m in moments if m < before)])
        return moment, hit if hit and hit.moment == moment else None

    def timed(self, moment: Moment) -> Moment:
        """END as a cycle, which keeps the quick timeline from going on past a fault in the data."""
        return Moment(self.cycles + 1) if moment == END and self.cycles is not None else moment

    def prepare_to_step_back(self, core: int) -> None:
        """At the end of the run, leaves a checkpoint just before a core's last instructions."""
        near = Moment(self.full.progress()[core].last_dispatch)
        self.quickly(lambda line: None if line is self.full else line.keep(near))


def _event(finding: Finding, raw: Any) -> Event:
    at_the_end = raw.kind in (lib.NPU_TIMEOUT, lib.NPU_DEADLOCK, lib.NPU_UNWRITTEN_OUTPUT)
    execution = None if at_the_end else Execution.of(raw.site)
    other = Execution.of(raw.other) if raw.has_other else None
    return Event(finding, raw.kind < lib.NPU_RACE, execution, other, raw.site.core)


def _find(line: Timeline, execution: Execution) -> Moment:
    core, block, pc, passes, cycle = execution
    # It is the instruction that the core is at by then, or one after it.
    line.seek(Moment(cycle))
    count = line.progress()[core].instructions
    is_it = ("&&", ("==", "block_idx", block), (">=", "<pass>", passes) if passes else 1)
    return line.find(Trigger(lib.NPU_BEFORE, core, range(pc, pc + 1), count, is_it))
