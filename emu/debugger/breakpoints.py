"""Breakpoints and watchpoints: their triggers, and what they say when they stop the run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..engine.search import ANY_CORE, Hit, Moment, Trigger, TriggerKind, core_can_test
from ..isa.expression import Expression
from ..isa.machine import Memory
from .arrays import Selection
from .errors import DebuggerError
from .expressions import Expressions, is_array
from .snapshot import Snapshot
from .words import element_name, marked_element, register_text


@dataclass
class Breakpoint:
    """A breakpoint or a watchpoint. Only `enabled` may be changed."""

    number: int
    kind: Literal["breakpoint", "watchpoint"]
    target: str  # FILE:LINE, or what is watched
    condition: str = ""
    enabled: bool = True
    hits: int = 0

    def __str__(self) -> str:
        return f"{self.target} if {self.condition}" if self.condition else self.target


@dataclass(frozen=True)
class Probe:
    """One of a breakpoint's triggers. The core tests as much of the condition as it can."""

    owner: Breakpoint
    trigger: Trigger
    condition: Expression
    watched: Selection | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        owner: Breakpoint,
        trigger: Trigger,
        names: Expressions,
        watched: Selection | None = None,
    ) -> "Probe":
        condition = names.parse(owner.condition) if owner.condition else 1
        return cls(owner, trigger._replace(condition=_testable(condition)), condition, watched)

    def verdict(
        self, snapshot: Snapshot, hit: Hit, snapshot_at: Callable[[Moment], Snapshot]
    ) -> list[str]:
        """What to tell the user at a hit; nothing if the condition is false after all."""
        title = f"{self.owner.kind.capitalize()} {self.owner.number}"
        try:
            if not snapshot.expressions.number(self.condition, snapshot):
                return []
        except DebuggerError as error:
            return [f"{title}: its condition has no value: {error}"]
        if self.owner.kind == "breakpoint":
            return [f"{title}, as {self.owner.condition}" if self.owner.condition else title]
        by = f"{title}: {snapshot.index.line_name(hit.previous_pc)}"
        if self.watched:
            changes = _changes(self.watched, snapshot_at(hit.previous), snapshot)
            return [f"{by} writes {self.owner.target}", *changes]
        values = (hit.old_value, snapshot.registers[self.trigger.address])
        old, new = (register_text(snapshot.launch, value) for value in values)
        return [f"{by} changed {self.owner.target} from {old} to {new}"]


def _testable(condition: Expression) -> Expression:
    """A condition that holds whenever this one does, and that the core can test."""
    match condition:
        case ("&&", left, right):
            return ("&&", _testable(left), _testable(right))
    return condition if core_can_test(condition) else 1


def _changes(watched: Selection, before: Snapshot, after: Snapshot) -> Iterator[str]:
    old, new = before.read(watched), after.read(watched)
    bits = f"u{watched.element.size}"
    differs = (old.values.view(bits) != new.values.view(bits)) | (old.undefined != new.undefined)
    count = int(np.count_nonzero(differs))
    if not count:
        is_blocked = new.unfinished.any()
        yield "  the write is blocked; see `why`" if is_blocked else "  nothing has changed"
        return
    at = tuple(map(int, np.unravel_index(np.argmax(differs), differs.shape)))
    values = (marked_element(contents, watched.element, at) for contents in (old, new))
    others = f", and {count - 1} more changed" if count > 1 else ""
    yield f"  {element_name(watched, at)} went from {' to '.join(values)}{others}"


def break_probes(point: Breakpoint, pcs: list[int], snapshot: Snapshot) -> list[Probe]:
    return [
        Probe.of(point, Trigger(pcs=range(pc, pc + 1)), Expressions(snapshot.launch, pc))
        for pc in pcs
    ]


def watch_probe(point: Breakpoint, snapshot: Snapshot) -> Probe:
    """Registers and buffers are those of the selected core. Any core may write a tensor."""
    names = snapshot.expressions
    if named := names.register(point.target):
        if not named.register:
            raise DebuggerError("x0 never changes")
        pcs = range(named.start, named.end)
        trigger = Trigger(TriggerKind.AFTER_CHANGE, snapshot.core, pcs, address=named.register)
        return Probe.of(point, trigger, names)
    target = names.parse(point.target)
    if not is_array(target):
        raise DebuggerError("watch takes a register, or a buffer or tensor, as in xs[0:16]")
    watched = names.declared(target, snapshot)
    snapshot.check_reachable(watched)
    if not (span := watched.span):
        raise DebuggerError(f"{point.target} is empty")
    core = ANY_CORE if watched.memory == Memory.GM else snapshot.core
    trigger = Trigger(
        TriggerKind.AFTER_WRITE, core, address=span.start, length=len(span), watched=watched.mask()
    )
    return Probe.of(point, trigger, names, watched)
