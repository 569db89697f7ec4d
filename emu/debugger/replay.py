"""One machine that can be taken to any moment of its run, by checkpoint and replay.

The run is cut into slices of whole cycles. Between two slices all cores stand at the same moment,
a "cut", where a checkpoint can be taken. Costs are in the core's units of effort: about a
nanosecond each, but counted and not timed, so the debugger takes the same path on every host.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..engine.inspection import CoreProgress, DebugMachine
from ..engine.machine import EFFORT, NEVER
from ..engine.records import Site, Status
from ..engine.search import ANY_CORE, END, START, Found, Hit, Moment, Search, Trigger, TriggerKind
from ..launch import Launch
from .interrupts import Interrupts

MOST_CHECKPOINTS = 128
EFFORT_PER_SAVED_BYTE = 1
# A checkpoint is due when the run since the last one has cost this many times as much as it will.
RUN_PER_CHECKPOINT = 32
# A unit of effort writes at most 8 bytes, so one call of the core fits a quarter of the budget.
BUDGET_PER_EFFORT = 32
FIRST_SLICE_CYCLES = 64
SHORTEST_SLICE, LONGEST_SLICE = 300_000, 50_000_000  # effort


class Checkpoint(NamedTuple):
    moment: Moment
    progress: list[CoreProgress]


class Replay:
    """`budget` is the number of bytes that its checkpoints may take."""

    def __init__(self, launch: Launch, budget: int, interrupts: Interrupts) -> None:
        self.budget, self.interrupts = budget, interrupts
        self.last_cut = self._furthest = START
        self.cycles_covered = 0  # the furthest that it has run
        self.effort_to_cover = 0  # what that cost the first time
        self._start(launch)

    def _start(self, launch: Launch) -> None:
        self.machine = DebugMachine(launch)
        self.position: Moment | None = START  # None while some cores have run ahead of others
        self._checkpoints: list[Checkpoint] = []
        self._in_lockstep = False
        self._settled: tuple[Moment, int] | None = None  # the moment and the core
        self._unsaved_effort = 0  # since the last checkpoint

    def _on_advance(self) -> None:
        """For subclasses: a slice has taken the machine further than it has ever been."""

    # ---- Going to a moment

    def seek(self, moment: Moment) -> None:
        """Goes there, or to the end of the run if that comes first."""
        if moment != self.position:
            self._replay_to(moment)
        if moment == END and self.machine.status is Status.FAULTED and not self._in_lockstep:
            # Other cores may have run past the fault, so its cycle is run again in lockstep.
            self._replay_to(Moment(self.machine.totals().cycles))
            self._run(NEVER, lockstep=True)
            self.position = END

    def save_at(self, cut: Moment) -> None:
        """Goes to the start of a cycle, and takes a checkpoint there."""
        self._rewind_if_past(cut)
        self._run_to(cut.cycle)
        if self._unsaved_effort and self.position == cut:
            self._save()

    def seek_settled(self, moment: Moment, core: int) -> None:
        """Goes there, and lets a core's pipes finish all that they can. `seek` undoes that."""
        if self.position is None and self._settled == (moment, core):
            return
        self.seek(moment)
        if not self.machine.is_drained(core):
            self._settle(core)
            self._settled = (moment, core)

    def _settle(self, core: int) -> None:
        if self._unsaved_effort > self._checkpoint_cost():
            self._save()
        self.position = self._settled = None
        self.machine.settle(core)

    def _replay_to(self, moment: Moment) -> None:
        self._rewind_if_past(moment)
        self._run_to(moment.cycle, save_near_end=True)
        if self.position not in (moment, END):
            with self._entering_cycle(moment, Search()):
                pass

    @contextmanager
    def _entering_cycle(self, moment: Moment, search: Search) -> Iterator[Found]:
        """Runs from the start of the moment's cycle to the moment, with `search` still armed."""
        arrival = Trigger(core=moment.core, instructions=moment.instructions)
        with self.machine.searching(search._replace(triggers=[arrival])) as found:
            if moment.core != ANY_CORE:
                self._run(moment.cycle + 1, lockstep=True)
                self.position = END if self.machine.ended else moment
            yield found

    # ---- Searching forwards

    def find(self, trigger: Trigger) -> Moment:
        """When a trigger for one core first fires, or END."""
        core, count = max(trigger.core, 0), trigger.instructions

        def is_early_enough(checkpoint: Checkpoint) -> bool:
            return checkpoint.progress[core].instructions < count

        def instructions_left() -> int:
            return count - self.machine.progress()[core].instructions

        self._rewind(is_early_enough)
        # A trigger slows a busy scalar unit. An instruction takes at least a cycle, so first run
        # that many cycles without it, for as long as this closes much of the distance.
        left = instructions_left()
        while left > FIRST_SLICE_CYCLES:
            assert self.position is not None
            self._run_to(min(self.position.cycle + left - 1, NEVER))
            before, left = left, instructions_left()
            if left >= before * 7 // 8:
                break
        if left <= 0:  # a print takes no cycles, so the run went too far
            self._rewind(is_early_enough)
        hit = self._scan(Search([trigger]))
        return hit.moment if hit else END

    def find_site(self, site: Site) -> Moment:
        """Just before one execution of an instruction is dispatched."""
        # At the site's cycle, the core is at that instruction or not long before it.
        self.seek(Moment(site.cycle))
        count = self.machine.progress()[site.core].instructions
        in_pass = (">=", "<pass>", site.passes) if site.passes else 1
        condition = ("&&", ("==", "block_idx", site.block), in_pass)
        pcs = range(site.pc, site.pc + 1)
        return self.find(Trigger(TriggerKind.BEFORE, site.core, pcs, count, condition))

    def first_hit(self, search: Search, give_up: Callable[[], bool] | None = None) -> Hit | None:
        """`give_up` is asked at every cut."""
        self._seek_start_of(search)
        return self._scan(search, give_up)

    def _seek_start_of(self, search: Search) -> None:
        """A watchpoint fires after an instruction, so its search starts an instruction early."""
        self.seek(search.after)
        if all(trigger.kind is TriggerKind.BEFORE for trigger in search.triggers):
            return
        now = self.machine.progress()

        def is_early_enough(checkpoint: Checkpoint) -> bool:
            pairs = zip(checkpoint.progress, now, strict=True)
            return all(
                then.instructions < core.instructions for then, core in pairs if core.running
            )

        self._rewind(is_early_enough)

    def _scan(self, search: Search, give_up: Callable[[], bool] | None = None) -> Hit | None:
        with self.machine.searching(search) as found:
            for _ in self._slices(search.until, expect_hit=True):
                if give_up and give_up():
                    return None
            hit = found.hit if self.position is None else None
            if hit and self._in_lockstep:
                self.position = hit.moment
            return hit

    # ---- Searching backwards

    def last_hit(self, search: Search) -> Hit | None:
        for after, before in self._intervals_back_from(search.before):
            with self.swept(search._replace(after=after, before=before, find_last=True)) as found:
                if hit := found.hit:
                    return hit
        return None

    def last_write(self, search: Search, settled_core: int | None) -> Site | None:
        """The last write before `search.before`, or while a core settles there."""
        moment = search.before
        if moment != END:
            self.seek(Moment(moment.cycle))
            with self._entering_cycle(moment, search._replace(before=END)) as found:
                if settled_core is not None:
                    self._settle(settled_core)
                if writer := found.writer:
                    return writer
        for after, before in self._intervals_back_from(Moment(moment.cycle)):
            with self.swept(search._replace(after=after, before=before)) as found:
                if writer := found.writer:
                    return writer
        return None

    @contextmanager
    def swept(self, search: Search) -> Iterator[Found]:
        """Runs through the whole of a search that does not stop at its hits."""
        self._seek_start_of(search)
        with self.machine.searching(search) as found:
            self._run_to(search.until)
            yield found

    def _intervals_back_from(self, end: Moment) -> Iterator[tuple[Moment, Moment]]:
        """Intervals that cover the run up to `end`, latest first, doubling in length."""
        self.seek(end)
        cuts = [Moment(checkpoint.moment.cycle) for checkpoint in reversed(self._checkpoints)]
        starts = [cuts[2**power - 1] for power in range(len(cuts).bit_length())]
        for start in [*starts, START]:
            if start < end:
                yield start, end
                end = start

    # ---- Running

    def _run_to(self, until: int, save_near_end: bool = False) -> None:
        for _ in self._slices(until, save_near_end):
            pass

    def _slices(
        self, until: int, save_near_end: bool = False, expect_hit: bool = False
    ) -> Iterator[None]:
        """Runs up to cycle `until`, a hit or the end, and yields at each cut.

        `save_near_end` makes checkpoints denser towards `until`, where the next stop is likely.
        """
        cycles, total_effort = FIRST_SLICE_CYCLES, 0
        while self.position is not None and self.position.cycle < until:
            left = until - self.position.cycle
            is_near_end = save_near_end and FIRST_SLICE_CYCLES < left < 2 * cycles
            cut = self.position.cycle + (left * 3 // 4 if is_near_end else min(cycles, left))
            # A hit nearby is reached in lockstep, which saves a replay.
            effort = self._run_slice(cut, lockstep=expect_hit and total_effort < SHORTEST_SLICE)
            if self.position in (None, END):
                return
            total_effort += effort
            cost = self._checkpoint_cost()
            if self._unsaved_effort > (cost if is_near_end else cost * RUN_PER_CHECKPOINT):
                self._save()
            self._thin()
            cycles = _next_slice_cycles(cycles, effort, total_effort, cost)
            yield

    def _run_slice(self, cut: int, lockstep: bool) -> int:
        """Returns the effort that it took."""
        spent_before = self.machine.effort_spent
        status = self._run(cut, lockstep)
        effort = self.machine.effort_spent - spent_before
        self._unsaved_effort += effort
        if status is not Status.STOPPED:
            self.position = self.last_cut = END if self.machine.ended else Moment(cut)
            if self.last_cut > self._furthest:
                self._furthest = self.last_cut
                self.cycles_covered = self.machine.totals().cycles if self.machine.ended else cut
                self.effort_to_cover += effort
                self._on_advance()
        return effort

    def _run(self, until: int, lockstep: bool) -> Status:
        self.interrupts.check()
        self.position = self._settled = None
        self._in_lockstep = lockstep
        self.machine.set_lockstep(lockstep)
        effort = min(max(self.budget // BUDGET_PER_EFFORT, 100_000), EFFORT)
        while (status := self.machine.run(until, effort)) is Status.PAUSED:
            self._thin()
            self.interrupts.check()
        return status

    # ---- Checkpoints

    def _checkpoint_cost(self) -> int:
        return self.machine.next_checkpoint_bytes * EFFORT_PER_SAVED_BYTE

    def _save(self) -> None:
        assert self.position is not None
        self.machine.save_checkpoint()
        self._checkpoints.append(Checkpoint(self.position, self.machine.progress()))
        self._unsaved_effort = 0
        self._thin()

    def _rewind_if_past(self, moment: Moment) -> None:
        if self.position is None or moment < self.position:
            self._rewind(lambda checkpoint: checkpoint.moment <= moment)

    def _rewind(self, is_early_enough: Callable[[Checkpoint], bool]) -> None:
        """Restores the latest such checkpoint, or starts the machine again."""
        kept = self._checkpoints
        while kept and not is_early_enough(kept[-1]):
            kept.pop()
        if kept and self.machine.restore_checkpoint(len(kept) - 1):
            self.position, self._unsaved_effort = kept[-1].moment, 0
        elif self.position != START:
            self.machine.close()
            self._start(self.machine.launch)
            # A new machine is costly. This makes a checkpoint due, so that one is enough.
            self._unsaved_effort = LONGEST_SLICE

    def _thin(self) -> None:
        """Forgets checkpoints until there is room for the next slice's pages.

        The gaps between those that are left stay in proportion to their age.
        """
        kept = self._checkpoints
        while len(kept) > MOST_CHECKPOINTS or self.machine.history_bytes > self.budget * 3 // 4:
            cycles = [checkpoint.moment.cycle for checkpoint in kept]
            gaps = {
                i: (cycles[i + 1] - cycles[i - 1]) / (cycles[-1] - cycles[i - 1] + 1)
                for i in range(1, len(kept) - 1)
            }
            number = min(gaps, key=gaps.__getitem__, default=0)
            self.machine.forget_checkpoint(number)
            del kept[number]


def _next_slice_cycles(cycles: int, effort: int, total_effort: int, checkpoint_cost: int) -> int:
    """Scales a slice to end about when a checkpoint is due. A long run gets longer slices."""
    wanted = max(SHORTEST_SLICE, checkpoint_cost * RUN_PER_CHECKPOINT, total_effort // 32)
    growth = min(wanted, LONGEST_SLICE) / max(effort, 1)
    return max(1, round(cycles * min(growth, 4)))
