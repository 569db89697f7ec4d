"""Decides where a motion ends, with two replays of the same run.

The full replay computes and checks everything. It explores a little beyond wherever the user goes,
so that a finding is known by the time its instruction comes up. The timing replay computes no
data. It has the same registers, pipes and cycles, and checkpoints so small that it can keep many,
so in a long run it answers every question that is not about data.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ..engine.records import FindingKind, Site, Status
from ..engine.search import ANY_CORE, END, START, Hit, Moment, Search, Trigger
from ..launch import Launch
from ..report import located_findings
from .findings import PlacedFinding, Split, earliest, latest, split_at
from .interrupts import Interrupts
from .replay import Replay

LOOK_AHEAD_CORE_CYCLES = 1_000_000
# A timing replay is tried once the full one has cost this much effort.
LONG_RUN = 50_000_000
# After a trial of this much effort, it is kept only while it costs at most this share of the full.
TIMING_TRIAL, TIMING_SHARE = 5_000_000, 0.25

T = TypeVar("T")


class _TimingUnusable(Exception):
    """The kernel's course depends on computed data, or leaving the data out saves little."""


class _TimingReplay(Replay):
    def __init__(self, full: Replay, budget: int) -> None:
        launch = full.machine.launch
        options = replace(launch.options, timing_only=True, check=False)
        super().__init__(replace(launch, options=options), budget, full.interrupts)
        self._full = full

    def _on_advance(self) -> None:
        if any(raw.kind is FindingKind.SKIPPED_DATA for raw in self.machine.raw_findings()):
            raise _TimingUnusable
        progress = min(1, self.cycles_covered / max(self._full.cycles_covered, 1))
        full_effort = self._full.effort_to_cover * progress
        if self.effort_to_cover > TIMING_TRIAL + TIMING_SHARE * full_effort:
            raise _TimingUnusable


class Navigator:
    def __init__(self, launch: Launch, budget: int) -> None:
        self.launch, self.budget = launch, budget
        self.interrupts = Interrupts()
        self.full = Replay(launch, budget - budget // 4, self.interrupts)
        self.timing: Replay | None = None
        self.findings: list[PlacedFinding] = []
        self.explored = START  # the findings are those of the run up to here
        self.searched = START  # the motion under way has met nothing to stop for up to here
        self.cycles: int | None = None  # of the whole run, once its end is known
        self.faulted = False
        self._timing_budget = 0 if launch.options.timing_only else budget // 4
        self._described: list[tuple[FindingKind, Site]] = []
        self._moments: dict[Site | None, Moment] = {None: END}

    @property
    def history_bytes(self) -> int:
        return sum(replay.machine.history_bytes for replay in (self.full, self.timing) if replay)

    def close(self) -> None:
        for replay in filter(None, (self.full, self.timing)):
            replay.machine.close()

    # ---- Choosing a replay

    def without_data(self, action: Callable[[Replay], T]) -> T:
        """Does something that needs no data, in the explored part of the run."""
        if self._timing_budget and not self.timing and self.full.effort_to_cover > LONG_RUN:
            self.timing = _TimingReplay(self.full, self._timing_budget)
        if self.timing:
            try:
                return action(self.timing)
            except _TimingUnusable:
                self.timing, self._timing_budget = None, 0
        return action(self.full)

    def without_data_at(self, moment: Moment, action: Callable[[Replay], T]) -> T:
        """The same, but the full replay serves if it stands at the moment anyway."""
        if moment in (END, self.full.last_cut):
            return action(self.full)
        return self.without_data(action)

    def within_run(self, moment: Moment) -> Moment:
        """Turns END into the cycle after the last.

        The timing replay sees no fault that comes from data, so END would take it past one.
        """
        return Moment(self.cycles + 1) if moment == END and self.cycles is not None else moment

    # ---- Exploring

    def explore(self, moment: Moment) -> None:
        """Makes sure that the findings are known until a little after the moment."""
        look_ahead = LOOK_AHEAD_CORE_CYCLES // self.launch.cores
        if self.cycles is None and self.explored.cycle < moment.cycle + look_ahead // 2:
            self.full.seek(min(Moment(moment.cycle + look_ahead), END))
            self._take_findings()

    def clamp(self, moment: Moment) -> Moment:
        """The moment, or END if the run is over by then."""
        self.explore(moment)
        if self.cycles is None:
            return moment
        last_cycle = self.cycles if self.faulted else self.cycles - 1
        return END if moment.cycle > last_cycle else moment

    def _take_findings(self) -> bool:
        """Notes how far the full replay has come, and returns whether the findings changed."""
        position, machine = self.full.position, self.full.machine
        if position is None or position.core != ANY_CORE or position <= self.explored:
            return False
        self.explored = position
        if position == END:
            self.cycles, self.faulted = machine.totals().cycles, machine.status is Status.FAULTED
        found = [(raw.kind, raw.site) for raw in machine.raw_findings()]
        # At the end they are described once more, for their final counts.
        if found == self._described and not (found and position == END):
            return False
        self._described = found
        self.findings = [PlacedFinding.of(*pair) for pair in located_findings(machine)]
        return True

    # ---- Moments

    def moment_of(self, site: Site | None) -> Moment:
        """Just before the instruction is dispatched, or with none END."""
        if site and site not in self._moments:
            self._moments[site] = self.without_data(lambda replay: replay.find_site(site))
        return self._moments[site]

    def instruction_moment(self, core: int, instructions: int) -> Moment:
        """When a core is about to start the instruction that has so many before it."""
        trigger = Trigger(core=core, instructions=instructions)
        return self.without_data(lambda replay: replay.find(trigger))

    def findings_around(self, moment: Moment) -> Split:
        return split_at(self.findings, moment, self.moment_of)

    # ---- Motions

    def forward(
        self, search: Search, stopping: Callable[[], list[PlacedFinding]]
    ) -> tuple[Moment, Hit | None]:
        """The first hit, or the first of the `stopping` findings if that is earlier, or END."""

        def first_finding() -> Moment:
            return earliest(stopping(), self.moment_of) or END

        self.searched = search.after
        while True:
            limit, known = first_finding(), self.findings
            if limit <= search.after:
                return limit, None
            if limit != END:  # a hit at the very moment of the finding counts too
                limit = limit._replace(instructions=limit.instructions + 1)
            hit = self._first_hit(search._replace(before=limit))
            searched_to = limit if self.findings is known else self.explored
            found = min(hit.moment if hit else END, first_finding())
            if hit or found <= searched_to:
                # Looking ahead from there may bring an earlier finding to light.
                moment = min(self.clamp(found), first_finding())
                return moment, hit if hit and hit.moment == moment else None

    def _first_hit(self, search: Search) -> Hit | None:
        """Gives up if it comes upon new findings."""
        is_all_explored = search.before <= self.explored
        if search.after < self.explored and (self.timing or is_all_explored):
            known = search._replace(before=min(search.before, self.within_run(self.explored)))
            hit = None
            if search.triggers:
                hit = self.without_data(lambda replay: replay.first_hit(known))
            if hit or is_all_explored:
                return hit

        def has_new_findings() -> bool:
            if self._take_findings():
                return True
            if search.after < self.full.last_cut < search.before:
                self.searched = self.full.last_cut
            return False

        hit = self.full.first_hit(search, give_up=has_new_findings)
        self._take_findings()
        return hit

    def backward(self, triggers: Sequence[Trigger], before: Moment) -> tuple[Moment, Hit | None]:
        """The last hit or finding before a moment, or else START."""
        hit = self.last_hit(triggers, before) if triggers else None
        last_finding = latest(self.findings_around(before).before, self.moment_of) or START
        if hit and hit.moment >= last_finding:
            return hit.moment, hit
        return last_finding, None

    def last_hit(self, triggers: Sequence[Trigger], before: Moment) -> Hit | None:
        search = Search(triggers, before=self.within_run(before))
        return self.without_data(lambda replay: replay.last_hit(search))

    def prepare_to_step_back(self, core: int) -> None:
        """At the end of the run, leaves a checkpoint just before a core's last instructions."""
        near = Moment(self.full.machine.progress()[core].last_dispatch)

        def save(replay: Replay) -> None:
            if replay is not self.full:  # that one would have to run again
                replay.save_at(near)

        self.without_data(save)
