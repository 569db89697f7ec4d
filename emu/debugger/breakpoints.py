"""Breakpoints and watchpoints: their triggers, and what they say when they stop the run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._core import lib
from ..isa.expression import Expression
from ..isa.machine import Memory
from .arrays import Selection
from .errors import DebuggerError
from .scope import Scope, parse
from .search import ANY_CORE, Hit, Moment, Trigger, core_can_test
from .view import View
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


@dataclass(frozen=True)
class Probe:
    """One of a breakpoint's triggers. The core tests as much of the condition as it can."""

    owner: Breakpoint
    trigger: Trigger
    condition: Expression
    watched: Selection | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, owner: Breakpoint, trigger: Trigger, scope: Scope, watched: Selection | None = None
    ) -> "Probe":
        condition = scope.bind(parse(owner.condition)) if owner.condition else 1
        return cls(owner, trigger._replace(condition=_testable(condition)), condition, watched)

    def verdict(self, view: View, hit: Hit, view_at: Callable[[Moment], View]) -> list[str]:
        """What to tell the user at a hit; nothing if the condition is false after all."""
        title = f"{self.owner.kind.capitalize()} {self.owner.number}"
        try:
            if not view.scope.number(self.condition, view):
                return []
        except DebuggerError as error:
            return [f"{title}: its condition has no value: {error}"]
        if self.owner.kind == "breakpoint":
            return [title + f", as {self.owner.condition}" * bool(self.owner.condition)]
        by = f"{title}: {view.source.line_name(hit.previous_pc)}"
        if self.watched:
            changes = _changes(self.watched, view_at(hit.previous), view)
            return [f"{by} writes {self.owner.target}", *changes]
        values = (hit.old_value, view.registers[self.trigger.address])
        old, new = (register_text(view.launch, value) for value in values)
        return [f"{by} changed {self.owner.target} from {old} to {new}"]


def _testable(condition: Expression) -> Expression:
    """A condition that holds whenever this one does, and that the core can test."""
    match condition:
        case ("&&", left, right):
            return ("&&", _testable(left), _testable(right))
    return condition if core_can_test(condition) else 1


def _changes(watched: Selection, before: View, after: View) -> Iterator[str]:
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


def break_probes(point: Breakpoint, pcs: list[int], view: View) -> list[Probe]:
    return [
        Probe.of(point, Trigger(pcs=range(pc, pc + 1)), Scope(view.launch, view.source, pc))
        for pc in pcs
    ]


def watch_probe(point: Breakpoint, view: View) -> Probe:
    """Registers and buffers are those of the selected core. Any core may write a tensor."""
    scope, target = view.scope, parse(point.target)
    if named := scope.register(target):
        if not named.register:
            raise DebuggerError("x0 never changes")
        pcs = range(named.start, named.end)
        trigger = Trigger(lib.NPU_AFTER_CHANGE, view.core, pcs, address=named.register)
        return Probe.of(point, trigger, scope)
    if not scope.is_array(target):
        scope.bind(target)
        raise DebuggerError("watch takes a register, or a buffer or tensor, as in xs[0:16]")
    watched = scope.selection(target, view)
    view.check_reachable(watched)
    if not (span := watched.span):
        raise DebuggerError(f"{point.target} is empty")
    core = ANY_CORE if watched.memory == Memory.GM else view.core
    trigger = Trigger(
        lib.NPU_AFTER_WRITE, core, address=span.start, length=len(span), watched=watched.mask()
    )
    return Probe.of(point, trigger, scope, watched)
