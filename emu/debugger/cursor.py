"""Where the user is in the run, and every way of moving from there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..diag.findings import Finding
from ..diag.location import Location
from ..engine.records import Site
from ..engine.search import ANY_CORE, END, START, Hit, Moment, Search, Trigger
from ..isa.expression import Expression
from ..launch import Launch
from .breakpoints import Probe
from .errors import DebuggerError
from .findings import PlacedFinding
from .navigator import Navigator
from .snapshot import Snapshot

_MOST_PASSED = 5  # findings that one stop mentions

StopReason = Literal[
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

    reason: StopReason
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
        self.index = launch.index
        self.probes: list[Probe] = []
        self.recorded_cycles: int | None = None
        self.passed: dict[object, PlacedFinding] = {}  # by key: those shown, or gone beyond
        self._printed = 0
        self.snapshot: Snapshot
        self.stop: Stop
        self._first = self.navigator.instruction_moment(ANY_CORE, 0)
        self.go_to_start()

    def _snapshot(self, moment: Moment, core: int, settled: bool = True) -> Snapshot:
        return Snapshot(self.navigator, moment, core, settled, self._printed)

    # ---- Arriving

    def _arrive(self, snapshot: Snapshot, reason: StopReason, messages: Sequence[str] = ()) -> Stop:
        behind, here, _ = self.navigator.findings_around(snapshot.moment)
        location = self.index.statement(snapshot.pc)
        file, line = location.file, location.line
        if snapshot.moment == END:
            reason = "faulted" if self.navigator.faulted else "finished"
            here += [each for each in behind if each.is_fault]
            behind = [each for each in behind if not each.is_fault]
            for fault in (each.finding for each in here if each.is_fault and each.finding.line):
                file, line = fault.file, fault.line
        elif here and reason == "step":
            reason = "finding"
        missed = [each.finding for each in behind if each.key not in self.passed]
        notes = [f"Passed a finding: {f.kind}, line {f.line}" for f in missed[:_MOST_PASSED]]
        self.passed |= {each.key: each for each in here + behind}
        self.snapshot, self._printed = snapshot, snapshot.printed
        self.stop = Stop(
            reason=reason,
            file=file,
            line=line,
            core=snapshot.core,
            block=snapshot.state.block,
            cycle=snapshot.cycle,
            settled=snapshot.settled,
            findings=[each.finding for each in here],
            messages=[*messages, *self._replay_warning(), *notes],
            prints=snapshot.new_prints,
        )
        return self.stop

    def _replay_warning(self) -> list[str]:
        recorded, replayed = self.recorded_cycles, self.navigator.cycles
        if recorded is None or recorded == replayed:
            return []
        if replayed is None and self.navigator.explored.cycle <= recorded:
            return []
        self.recorded_cycles = None
        return [
            f"Warning: the trace recorded {recorded} cycles, but this replay takes "
            f"{replayed or 'more'}: its timing differs from that run's"
        ]

    def _go(self, moment: Moment, reason: StopReason, messages: Sequence[str] = ()) -> Stop:
        """A moment of a core is shown settled, and that core is selected."""
        core = self.snapshot.core if moment.core == ANY_CORE else moment.core
        if moment == END:
            core = next((each.core for each in self.navigator.findings if each.is_fault), core)
        snapshot = self._snapshot(moment, core, settled=moment.core != ANY_CORE)
        if moment == END:
            self.navigator.prepare_to_step_back(core)
        return self._arrive(snapshot, reason, messages)

    def go_to_start(self, messages: Sequence[str] = ()) -> Stop:
        return self._arrive(
            self._snapshot(self._first, max(self._first.core, 0)), "start", messages
        )

    def go_to_cycle(self, cycle: int) -> Stop:
        return self._go(self.navigator.clamp(min(Moment(max(cycle, 0)), END)), "goto")

    def go_to(self, site: Site | None, messages: Sequence[str] = ()) -> Stop:
        if site is None:
            self.navigator.explore(END)
        return self._go(self.navigator.moment_of(site), "goto", messages)

    def select(self, core: int) -> Stop:
        return self._arrive(
            self._snapshot(self.snapshot.moment, core, self.snapshot.settled), "goto"
        )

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
        snapshot = self._snapshot(hit.moment, hit.moment.core)
        messages: list[str] = []
        for probe in fired:
            if verdict := probe.verdict(
                snapshot, hit, lambda moment: self._snapshot(moment, snapshot.core)
            ):
                messages += verdict
                probe.owner.hits += 1
                reason = probe.owner.kind
        return self._arrive(snapshot, reason, messages) if messages else None

    def forward(self, goals: Sequence[Trigger] = (), after: Moment | None = None) -> Stop:
        """Runs to a breakpoint or finding, or to a goal. With goals, other cores' do not count."""
        navigator, core = self.navigator, self.snapshot.core if goals else ANY_CORE
        start = self.snapshot.moment if after is None else after
        if start == END:
            return self._go(END, "step")

        def stopping() -> list[PlacedFinding]:
            before, at, after = navigator.findings_around(start)
            if goals:
                return [each for each in after if each.is_fault or each.core == core]
            # A finding that only the end of a block shows may be found after it was passed.
            return [each for each in before + at if each.key not in self.passed] + after

        armed = self._armed(core)
        probes, triggers = [probe for probe, _ in armed], [trigger for _, trigger in armed]
        search = Search([*triggers, *goals], start, followed_core=core)
        while True:
            try:
                moment, hit = navigator.forward(search, stopping)
            except KeyboardInterrupt:
                if navigator.searched > start:  # the run has got somewhere
                    self._go(navigator.searched, "interrupt")
                raise
            if hit and (stop := self._confirm(hit, probes)):
                return stop
            is_at_goal = hit and hit.triggers[-1] >= len(probes)
            if not hit or is_at_goal or self._has_finding(moment):
                return self._go(moment, "step")
            search = search._replace(after=moment, depth=hit.depth)

    def backward(self) -> Stop:
        probes = [probe for probe, _ in self._armed(ANY_CORE)]
        moment = self.snapshot.moment
        while True:
            moment, hit = self.navigator.backward([probe.trigger for probe in probes], moment)
            if moment == START:
                return self.go_to_start(["Back at the start of the run"])
            if hit and (stop := self._confirm(hit, probes)):
                return stop
            if self._has_finding(moment):
                return self._go(moment, "step")

    def _has_finding(self, moment: Moment) -> bool:
        return bool(self.navigator.findings_around(moment).at)

    # ---- Stepping the selected core

    def step(self, count: int) -> Stop:
        target = self.snapshot.state.instructions + count
        return self.forward([Trigger(core=self.snapshot.core, instructions=target)])

    def step_back(self, count: int) -> Stop:
        target = self.snapshot.state.instructions - count
        moment = self.navigator.instruction_moment(self.snapshot.core, max(target, 0))
        if target < 0:
            return self._go(self.navigator.clamp(moment), "start", ["No earlier instruction"])
        return self._go(moment, "step")

    def step_over(self, line: Location | None = None) -> Stop:
        """Runs the rest of a line: by default the stop's, or another of its macro chain."""
        pc = self.snapshot.pc
        code = self.index.expansion(pc, line or self.index.statement(pc))
        # One instruction is one step, even if it jumps to itself.
        return self._leave(code if len(code) > 1 else range(0))

    def step_back_over(self, line: Location | None = None) -> Stop:
        """Goes back to the start of the line before, without entering a macro."""
        chain = (line or self.index.statement(self.snapshot.pc)).chain
        stop = self.step_back(1)
        if stop.reason == "start":
            return stop
        core, pc = self.snapshot.core, self.snapshot.pc
        # The outermost line that has changed, or else the one at the same depth as before.
        earlier = self.index.location(pc).chain[: len(chain)]
        left = next((at for at in earlier if at not in chain), earlier[-1])
        code = self.index.expansion(pc, left)
        if len(code) <= 1:
            return stop
        outside = Trigger(core=core, condition=_outside(code))
        hit = self.navigator.last_hit([outside], self.snapshot.moment)
        entered = hit.moment.instructions + 1 if hit else 0
        return self._go(self.navigator.instruction_moment(core, entered), "step")

    def step_out(self) -> Stop:
        if call := self.index.statement(self.snapshot.pc).caller:
            return self._leave(self.index.expansion(self.snapshot.pc, call))
        if not self.snapshot.calls:
            raise DebuggerError("there is no call or macro to finish here; try `continue`")
        return self._leave(range(2**32))

    def run_to(self, pcs: Sequence[int]) -> Stop:
        return self.forward([Trigger(core=self.snapshot.core, pcs=range(pc, pc + 1)) for pc in pcs])

    def _leave(self, code: range) -> Stop:
        """Runs until the core has returned, or is outside `code` and not in a call made since."""
        snapshot = self.snapshot
        condition = ("||", ("<", "<depth>", 0), ("&&", ("==", "<depth>", 0), _outside(code)))
        count = snapshot.state.instructions
        goal = Trigger(core=snapshot.core, instructions=count + 1, condition=condition)
        # Calls are counted from the start of this instruction, which may be under way.
        after = snapshot.moment
        if after.core != snapshot.core and snapshot.state.active:
            after = self.navigator.instruction_moment(snapshot.core, count)
        return self.forward([goal], after)


def _outside(code: range) -> Expression:
    return ("||", ("<", "<pc>", code.start), (">=", "<pc>", code.stop))
