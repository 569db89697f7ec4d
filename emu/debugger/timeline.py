"""One machine that can be taken to any moment of its run, by checkpoint and replay."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakMethod

from .._core import ffi, lib
from ..engine.machine import EFFORT, Machine
from ..launch import Launch
from .interrupts import Interrupts
from .search import ANY_CORE, END, NEVER, START, Hit, Moment, Search, Trigger

MOST_CHECKPOINTS = 128
# A checkpoint is due when the run since the last has cost this many times as much as that did.
RUN_PER_CHECKPOINT = 32
SECONDS_PER_BYTE = 0.5e-9  # at least: on some hosts, fresh memory is far dearer
# A unit of effort writes at most 8 bytes, so a call of the core fits a quarter of the budget.
BUDGET_PER_EFFORT = 32
# The run is cut into slices of whole cycles. Between two slices it stands at an exact moment.
FIRST_SLICE_CYCLES = 64
SHORTEST_SLICE, LONGEST_SLICE = 0.0003, 0.05


class Checkpoint(NamedTuple):
    moment: Moment
    progress: Any  # NpuProgress, by core


class Timeline:
    """The method `on_new_ground` is called whenever the machine is further on than ever."""

    def __init__(
        self,
        launch: Launch,
        budget: int,
        interrupts: Interrupts,
        on_new_ground: Callable[["Timeline"], None],
    ) -> None:
        self.budget = budget
        self.reached = START  # the furthest that it has been
        self.seconds = 0.0  # of CPU time, to get there the first time
        self.last_cut = START
        self._seconds_per_byte = SECONDS_PER_BYTE
        self._interrupts = interrupts
        # Weak, so that the machine and its checkpoints are freed as soon as their owner is.
        self._on_new_ground = WeakMethod(on_new_ground)
        self._start(launch)

    def _start(self, launch: Launch) -> None:
        self.machine = Machine(launch)
        self._checkpoints: list[Checkpoint] = []
        self._at: Moment | None = START  # None while some cores have run ahead of others
        self._in_lockstep = False
        self._unsaved_seconds = 0.0

    @property
    def history_bytes(self) -> int:
        return int(lib.npu_history_bytes(self.machine.handle).total)

    def progress(self) -> Any:
        """An NpuProgress for each core."""
        cores = ffi.new("NpuProgress[]", self.machine.launch.cores)
        lib.npu_progress(self.machine.handle, cores)
        return cores

    # ---- Going to a moment

    def seek(self, moment: Moment) -> None:
        """Goes there, or to the end of the run if that comes first."""
        if moment != self._at:
            self._replay_to(moment)
        if moment == END and self.machine.status == lib.NPU_FAULTED and not self._in_lockstep:
            # Other cores may have run past the fault.
            self._replay_to(Moment(self.machine.totals().cycles))
            self._run(NEVER, lockstep=True)
            self._at = END

    def keep(self, cut: Moment) -> None:
        """Goes to the start of a cycle, and takes a checkpoint there and few on the way."""
        self._back_before(cut)
        self._run_to(cut.cycle)
        if self._unsaved_seconds and self._at == cut:
            self._save()

    def _back_before(self, moment: Moment) -> None:
        if self._at is None or moment < self._at:
            self._rewind(lambda checkpoint: checkpoint.moment <= moment)

    def _replay_to(self, moment: Moment) -> None:
        self._back_before(moment)
        self._run_to(moment.cycle, closing_in=True)
        if self._at not in (moment, END):
            with self._arriving(moment, Search()):
                pass

    @contextmanager
    def _arriving(self, moment: Moment, search: Search) -> Iterator[Any]:
        """Goes the last part of the way, within the moment's own cycle."""
        arrival = Trigger(core=moment.core, instructions=moment.instructions)
        with search._replace(triggers=[arrival]).armed(self.machine.handle) as found:
            if moment.core != ANY_CORE:
                self._run(moment.cycle + 1, lockstep=True)
                self._at = END if self.machine.ended else moment
            yield found

    def find(self, trigger: Trigger) -> Moment:
        """When a trigger for one core first fires, or END."""
        core, count = max(trigger.core, 0), trigger.instructions

        def is_early_enough(checkpoint: Checkpoint) -> bool:
            return bool(checkpoint.progress[core].instructions < count)

        self._rewind(is_early_enough)
        # Hooks slow a busy scalar unit, so first go as many cycles as there are instructions left.
        gap = NEVER
        while FIRST_SLICE_CYCLES < (left := count - self.progress()[core].instructions) < gap:
            assert self._at is not None
            self._run_to(min(self._at.cycle + left - 1, NEVER))
            gap = left * 7 // 8
        if left <= 0:  # a print takes no cycles
            self._rewind(is_early_enough)
        hit = self._scan(Search([trigger]))
        return hit.moment if hit else END

    def settle(self, core: int) -> None:
        """Lets a core's pipes finish all that they can. The next `seek` undoes that."""
        if self._unsaved_seconds > self._checkpoint_seconds():
            self._save()
        self._at = None
        lib.npu_settle(self.machine.handle, core)

    # ---- Searching

    def first_hit(self, search: Search, give_up: Callable[[], bool] = bool) -> Hit | None:
        self._lead_in(search)
        return self._scan(search, give_up)

    def last_hit(self, search: Search) -> Hit | None:
        for after, before in self._windows(search.before):
            window = search._replace(after=after, before=before, find_last=True)
            with self.swept(window) as found:
                if hit := Hit.of(found.hit):
                    return hit
        return None

    def last_write(self, search: Search, settle: int | None) -> Any:
        """The NpuSite of the last write before `search.before`, or on settling there; or None."""
        moment = search.before
        if moment != END:
            self.seek(Moment(moment.cycle))
            with self._arriving(moment, search._replace(before=END)) as found:
                if settle is not None:
                    self.settle(settle)
                if found.written:
                    return ffi.new("NpuSite *", found.writer)
        for after, before in self._windows(Moment(moment.cycle)):
            with self.swept(search._replace(after=after, before=before)) as found:
                if found.written:
                    return ffi.new("NpuSite *", found.writer)
        return None

    @contextmanager
    def swept(self, search: Search) -> Iterator[Any]:
        """Runs through the whole of a search that does not stop, and yields its NpuFound."""
        self._lead_in(search)
        with search.armed(self.machine.handle) as found:
            self._run_to(search.until)
            yield found

    def _windows(self, before: Moment) -> Iterator[tuple[Moment, Moment]]:
        """Stretches that cover the run up to `before`, latest first, each longer than the last."""
        self.seek(before)
        cuts = [Moment(checkpoint.moment.cycle) for checkpoint in reversed(self._checkpoints)]
        for after in [*(cuts[2**i - 1] for i in range(len(cuts).bit_length())), START]:
            if after < before:
                yield after, before
                before = after

    def _lead_in(self, search: Search) -> None:
        """Goes to where a search must start: a watchpoint has to see the instruction before."""
        self.seek(search.after)
        if any(trigger.kind != lib.NPU_BEFORE for trigger in search.triggers):
            counts = {
                i: core.instructions for i, core in enumerate(self.progress()) if core.running
            }
            self._rewind(lambda c: all(c.progress[i].instructions < n for i, n in counts.items()))

    def _scan(self, search: Search, give_up: Callable[[], bool] = bool) -> Hit | None:
        with search.armed(self.machine.handle) as found:
            for _ in self._slices(search.until, expect_hit=True):
                if give_up():
                    return None
            hit = Hit.of(found.hit) if self._at is None else None
            if hit and self._in_lockstep:
                self._at = hit.moment
            return hit

    # ---- Running

    def _run_to(self, until: int, closing_in: bool = False) -> None:
        for _ in self._slices(until, closing_in):
            pass

    def _slices(
        self, until: int, closing_in: bool = False, expect_hit: bool = False
    ) -> Iterator[None]:
        """Runs up to cycle `until`, a hit or the end, yielding after each slice.

        `closing_in` makes checkpoints denser towards `until`: the next stop is likely to be near.
        """
        span, spent = FIRST_SLICE_CYCLES, 0.0
        while self._at is not None and self._at.cycle < until:
            cycle, left = self._at.cycle, until - self._at.cycle
            closing = closing_in and FIRST_SLICE_CYCLES < left < 2 * span
            cut = cycle + (left * 3 // 4 if closing else min(span, left))
            # A hit nearby is reached in lockstep, which saves a replay.
            seconds = self._run_slice(cut, lockstep=expect_hit and spent < SHORTEST_SLICE)
            if self._at is None or self._at == END:
                return
            spent += seconds
            cost = self._checkpoint_seconds()
            if self._unsaved_seconds > cost * (1 if closing else RUN_PER_CHECKPOINT):
                self._save()
            self._thin()
            wanted = min(max(SHORTEST_SLICE, cost * RUN_PER_CHECKPOINT, spent / 32), LONGEST_SLICE)
            span = max(1, round(span * min(4, wanted / (seconds + 1e-9))))
            yield

    def _run_slice(self, cut: int, lockstep: bool) -> float:
        started = time.process_time()
        status = self._run(cut, lockstep)
        seconds = time.process_time() - started
        self._unsaved_seconds += seconds
        if status != lib.NPU_STOPPED:
            self._at = self.last_cut = END if self.machine.ended else Moment(cut)
            if self._at > self.reached:
                self.reached = self._at
                self.seconds += seconds
                if tell := self._on_new_ground():
                    tell(self)
        return seconds

    def _run(self, until: int, lockstep: bool) -> int:
        self._interrupts.check()
        self._at, self._in_lockstep = None, lockstep
        lib.npu_set_lockstep(self.machine.handle, lockstep)
        effort = min(max(self.budget // BUDGET_PER_EFFORT, 100_000), EFFORT)
        while (status := self.machine.run(until, effort)) == lib.NPU_PAUSED:
            self._thin()
            self._interrupts.check()
        return status

    # ---- Checkpoints

    def _checkpoint_seconds(self) -> float:
        return int(lib.npu_history_bytes(self.machine.handle).next) * self._seconds_per_byte

    def _save(self) -> None:
        assert self._at is not None
        size, started = self.history_bytes, time.process_time()
        if not lib.npu_checkpoint(self.machine.handle):
            raise MemoryError
        rate = (time.process_time() - started) / (self.history_bytes - size)
        self._seconds_per_byte = min(max(rate, SECONDS_PER_BYTE), 10 * SECONDS_PER_BYTE)
        self._checkpoints.append(Checkpoint(self._at, self.progress()))
        self._unsaved_seconds = 0.0
        self._thin()

    def _rewind(self, is_early_enough: Callable[[Checkpoint], bool]) -> None:
        """Restores the latest such checkpoint, or starts the machine again."""
        kept = self._checkpoints
        while kept and not is_early_enough(kept[-1]):
            kept.pop()
        if kept and lib.npu_restore(self.machine.handle, len(kept) - 1):
            self.machine.print_log.truncate(self.machine.totals().prints)
            self._at, self._unsaved_seconds = kept[-1].moment, 0.0
        elif self._at != START:
            self.machine.close()
            self._start(self.machine.launch)
            self._unsaved_seconds = LONGEST_SLICE  # once is enough

    def _thin(self) -> None:
        """Keeps gaps in proportion to their age, and leaves room for the next slice's pages."""
        kept = self._checkpoints
        while len(kept) > MOST_CHECKPOINTS or self.history_bytes > self.budget * 3 // 4:
            cycles = [checkpoint.moment.cycle for checkpoint in kept]
            gaps = [
                (cycles[i + 1] - cycles[i - 1]) / (cycles[-1] - cycles[i - 1] + 1)
                for i in range(1, len(kept) - 1)
            ]
            index = 1 + gaps.index(min(gaps)) if gaps else 0
            lib.npu_forget(self.machine.handle, index)
            del kept[index]
