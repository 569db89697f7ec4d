"""Where the user is in the run, and every way of moving from there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..diag.findings import Finding
from ..isa.expression import Expression
from ..launch import Launch
from .breakpoints import Probe
from .errors import DebuggerError
from .navigator import Event, Execution, Navigator
from .search import ANY_CORE, END, START, Hit, Moment, Search, Trigger
from .source import SourceMap
from .view import View

Reason = Literal[
    "start",
    "step",
    "breakpoint",
    "watchpoint",
    "finding",
    "goto",
    "interrupt",
    "finished",
    "faulted",
]


@dataclass(frozen=True)
class Stop:
    """Where the debugger stands, and why. The line has not been dispatched."""

    reason: Reason
    file: str
    line: int
    core: int
    block: int
    cycle: int
    settled: bool  # else the state is the one in flight at this cycle
    findings: list[Finding] = field(default_factory=list)  # at this instruction
    messages: list[str] = field(default_factory=list)  # of breakpoints, and warnings
    prints: list[str] = field(default_factory=list, repr=False)  # since the previous stop


class Cursor:
    def __init__(self, launch: Launch, budget: int) -> None:
        self.navigator = Navigator(launch, budget)
        self.source = SourceMap(launch.binary, launch.kernel)
        self.probes: list[Probe] = []
        self.recorded_cycles: int | None = None
        self.passed: dict[object, Event] = {}  # by key: those that a stop has shown, or gone beyond
        self._printed = 0
        self.view: View
        self.stop: Stop
        self._first = self.navigator.line_moment(ANY_CORE, 0)
        self.go_to_start()

    def _view(self, moment: Moment, core: int, settled: bool = True) -> View:
        return View(self.navigator, self.source, moment, core, settled, self._printed)

    # ---- Arriving

    def _arrive(self, view: View, reason: Reason, messages: Sequence[str] = ()) -> Stop:
        navigator, moment = self.navigator, view.moment
        moments = [(event, navigator.moment_of(event.execution)) for event in navigator.events]
        here = [e for e, at in moments if at == moment or (moment == END and e.is_fault)]
        shown = {event.key for event in here}
        behind = [
            e
            for e, at in moments
            if at < moment and e.key not in shown and e.key not in self.passed
        ]
        notes = [*messages, *self._replay_warning()]
        notes += [f"Passed a finding: {e.finding.kind}, line {e.finding.line}" for e in behind[:5]]
        self.passed |= {event.key: event for event in here + behind}
        location = self.source.statement(view.pc)
        file, line = location.file, location.line
        if moment == END:
            reason = "faulted" if navigator.faulted else "finished"
            for fault in (e.finding for e in here if e.is_fault and e.finding.line):
                file, line = fault.file, fault.line
        elif here and reason == "step":
            reason = "finding"
        self.view, self._printed = view, view.printed
        where = (file, line, view.core, view.state.block, view.cycle, view.settled)
        self.stop = Stop(reason, *where, [event.finding for event in here], notes, view.new_prints)
        return self.stop

    def _replay_warning(self) -> list[str]:
        recorded, replayed = self.recorded_cycles, self.navigator.cycles
        if recorded is None or recorded == replayed:
            return []
        if replayed is None and self.navigator.full.reached.cycle <= recorded:
            return []
        self.recorded_cycles = None
        return [
            f"Warning: the trace recorded {recorded} cycles, but this replay takes "
            f"{replayed or 'more'}: its timing differs from that run's"
        ]

    def _go(self, moment: Moment, reason: Reason, messages: Sequence[str] = ()) -> Stop:
        """A moment of a core is shown settled, and that core is selected."""
        core = self.view.core if moment.core == ANY_CORE else moment.core
        if moment == END:
            core = next((event.core for event in self.navigator.events if event.is_fault), core)
        view = self._view(moment, core, settled=moment.core != ANY_CORE)
        if moment == END:
            self.navigator.prepare_to_step_back(core)
        return self._arrive(view, reason, messages)

    def go_to_start(self, messages: Sequence[str] = ()) -> Stop:
        return self._arrive(self._view(self._first, max(self._first.core, 0)), "start", messages)

    def go_to_cycle(self, cycle: int, reason: Reason = "goto") -> Stop:
        moment = min(Moment(max(cycle, 0)), END)
        return self._go(moment if reason == "interrupt" else self.navigator.clamp(moment), reason)

    def go_to(self, execution: Execution | None) -> Stop:
        if execution is None:
            self.navigator.explore(END)
        return self._go(self.navigator.moment_of(execution), "goto")

    def select(self, core: int) -> Stop:
        return self._arrive(self._view(self.view.moment, core, self.view.settled), "goto")

    # ---- Searching

    def _armed(self, core: int) -> list[tuple[Probe, Trigger]]:
        """The enabled probes, held to one core unless that is ANY_CORE."""
        return [
            (probe, probe.trigger._replace(core=max(core, probe.trigger.core)))
            for probe in self.probes
            if probe.owner.enabled
            and (ANY_CORE in (core, probe.trigger.core) or core == probe.trigger.core)
        ]

    def _confirm(self, hit: Hit, probes: Sequence[Probe]) -> Stop | None:
        """Stops at a hit if any breakpoint's whole condition holds there."""
        fired = [probes[index] for index in hit.triggers if index < len(probes)]
        if not fired:
            return None
        view = self._view(hit.moment, hit.moment.core)
        messages: list[str] = []
        for probe in fired:
            if verdict := probe.verdict(view, hit, lambda moment: self._view(moment, view.core)):
                messages += verdict
                probe.owner.hits += 1
                reason = probe.owner.kind
        return self._arrive(view, reason, messages) if messages else None

    def forward(self, goals: Sequence[Trigger] = (), after: Moment | None = None) -> Stop:
        """Runs to a breakpoint or finding, or to a goal. With goals, other cores' do not count."""
        navigator, core = self.navigator, self.view.core if goals else ANY_CORE
        start = self.view.moment if after is None else after
        if start == END:
            return self._go(END, "step")

        def stops_on(event: Event) -> bool:
            if goals and not event.is_fault and event.core != core:
                return False
            # One that only the end of a block shows may be found after it was passed.
            is_late = not goals and event.key not in self.passed
            return is_late or navigator.moment_of(event.execution) > start

        armed = self._armed(core)
        probes, triggers = [probe for probe, _ in armed], [trigger for _, trigger in armed]
        search = Search([*triggers, *goals], start, followed_core=core)
        while True:
            cut = navigator.full.last_cut
            try:
                moment, hit = navigator.forward(search, stops_on)
            except KeyboardInterrupt:
                if cut != navigator.full.last_cut > search.after:
                    self.go_to_cycle(navigator.full.last_cut.cycle, "interrupt")
                raise
            if hit and (stop := self._confirm(hit, probes)):
                return stop
            if not hit or hit.triggers[-1] >= len(probes) or self._has_event(moment):
                return self._go(moment, "step")
            search = search._replace(after=moment, depth=hit.depth)

    def backward(self) -> Stop:
        probes = [probe for probe, _ in self._armed(ANY_CORE)]
        moment = self.view.moment
        while True:
            moment, hit = self.navigator.backward([probe.trigger for probe in probes], moment)
            if moment == START:
                return self.go_to_start(["Back at the start of the run"])
            if hit and (stop := self._confirm(hit, probes)):
                return stop
            if self._has_event(moment):
                return self._go(moment, "step")

    def _has_event(self, moment: Moment) -> bool:
        return any(self.navigator.moment_of(e.execution) == moment for e in self.navigator.events)

    # ---- Stepping the selected core

    def step(self, count: int) -> Stop:
        target = self.view.state.instructions + count
        return self.forward([Trigger(core=self.view.core, instructions=target)])

    def step_back(self, count: int) -> Stop:
        target = self.view.state.instructions - count
        moment = self.navigator.line_moment(self.view.core, max(target, 0))
        if target < 0:
            return self._go(self.navigator.clamp(moment), "start", ["No earlier instruction"])
        return self._go(moment, "step")

    def step_over(self) -> Stop:
        pc = self.view.pc
        statement = self.source.statement(pc)
        is_macro_call = statement != self.source.location(pc)
        return self._leave(self.source.expansion(pc, statement) if is_macro_call else range(0))

    def step_out(self) -> Stop:
        if call := self.source.statement(self.view.pc).caller:
            return self._leave(self.source.expansion(self.view.pc, call))
        if not self.view.calls():
            raise DebuggerError("there is no call or macro to finish here; try `continue`")
        return self._leave(range(2**32))

    def run_to(self, pcs: Sequence[int]) -> Stop:
        return self.forward([Trigger(core=self.view.core, pcs=range(pc, pc + 1)) for pc in pcs])

    def _leave(self, code: range) -> Stop:
        """Runs until the core has returned, or is outside `code` and not in a call made since."""
        view = self.view
        outside: Expression = ("||", ("<", "<pc>", code.start), (">=", "<pc>", code.stop))
        condition = ("||", ("<", "<depth>", 0), ("&&", ("==", "<depth>", 0), outside))
        count = view.state.instructions
        goal = Trigger(core=view.core, instructions=count + 1, condition=condition)
        # Calls are counted from the start of this instruction, which may be under way.
        after = view.moment
        if after.core != view.core and view.state.active:
            after = self.navigator.line_moment(view.core, count)
        return self.forward([goal], after)
