"""Expands the directives that steer the kernel at run time into jumps and loops."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from ..diag.location import Location
from .arithmetic import as_affine, as_integer, operate
from .binding import bind_directive
from .diagnostics import Diagnostics
from .draft import Draft, NamedRegister
from .evaluator import Evaluator, errors_at
from .steps import Jump, Loop, Written, falls_through
from .symbols import Deferred, Label, Mark, Scope
from .syntax import Name, Named, Node, Statement
from .values import Affine, Register

# A walk yields the walks nested in it instead of calling them, so depth costs no Python stack.
Walk: TypeAlias = Iterator["Walk"]

_LEAVING = (".break", ".continue")
# What these declare belongs to the whole launch, so it cannot depend on a branch.
_OF_THE_LAUNCH = (
    *(".in", ".out", ".inout", ".workspace", ".const", ".buffer"),
    *(".dim", ".scalar", ".blocks", ".require", ".sync", ".disjoint"),
)


class Arm(NamedTuple):
    """An `.if`, `.elif` or `.else` that may run. One with no condition is the last."""

    statement: Statement
    condition: Affine | None


class Control:
    """The run-time structure of one kernel. `expand` walks a body in a scope of its own."""

    def __init__(
        self,
        draft: Draft,
        evaluator: Evaluator,
        diagnostics: Diagnostics,
        expand: Callable[[Sequence[Statement], Scope], Walk],
    ):
        self._draft, self._evaluator, self._diagnostics = draft, evaluator, diagnostics
        self._expand = expand
        self._loops: list[Loop] = []
        self._arms: list[Statement] = []  # the run-time ones around the walk

    def _locate(self, scope: Scope, head: Name) -> Location:
        return scope.location(head, self._diagnostics.origin)

    def _locate_end(self, scope: Scope, statement: Statement) -> Location:
        closer = statement.closer or statement
        self._draft.record_extent(closer)
        return self._locate(scope, closer.head)

    # ---- What may stand in a body

    def check_declaration(self, statement: Statement, scope: Scope) -> None:
        """Reports a misplaced declaration. The caller declares it anyway, so that its uses pass."""
        directive = statement.directive
        if self._arms and directive in _OF_THE_LAUNCH:
            line = self._arms[-1].head.span.line
            message = f"{directive} cannot be under the condition of line {line}, "
            message += "which is known only at run time"
            self._diagnostics.report(scope.error(statement.head, message, "move it above the .if"))
        elif directive == ".entry" and (self._arms or self._loops):
            message = ".entry cannot be inside a loop or a run-time .if"
            self._diagnostics.report(scope.error(statement.head, message))

    def check_label(self, label: Label) -> None:
        """A macro can declare a label for its caller, which could then jump into a loop."""
        if self._loops and self._loops[-1].scope not in label.scope.outwards():
            message = f"the label {label.name.text} would lead into a loop from outside it"
            raise label.scope.error(label.name, message, "declare it before the loop or after it")

    # ---- .if

    def branch(self, statement: Statement, arms: Sequence[Arm], scope: Scope) -> Walk:
        steps = self._draft.steps
        done = Mark()
        for arm in arms:
            head, body = arm.statement.head, arm.statement.body
            if arm.condition is not None and (target := self._only_leaves(body)):
                steps.append(Jump(self._locate(scope, head), target, arm.condition))
                continue
            skip = Mark()
            if arm.condition is not None:
                steps.append(Jump(self._locate(scope, head), skip, arm.condition, when=False))
            self._arms.append(arm.statement)
            yield self._expand(body, Scope(scope, scope, is_run_time=True))
            self._arms.pop()
            if arm is not arms[-1] and self._reaches_here():
                steps.append(Jump(self._locate_end(scope, statement), done))
            self._draft.place(skip)
        self._draft.place(done)

    def _only_leaves(self, body: Sequence[Statement]) -> Mark | None:
        """Where the body goes, if it is just a `.break` or a `.continue`."""
        if self._loops and len(body) == 1 and body[0].directive in _LEAVING:
            return self._target(body[0])
        return None

    def _reaches_here(self) -> bool:
        last = self._draft.steps[-1]
        if self._draft.last_label == len(self._draft.steps):
            return True
        if isinstance(last, Jump):
            return bool(last.condition.terms)
        return not isinstance(last, Written) or falls_through(last.row)

    # ---- Loops

    def leave(self, statement: Statement, scope: Scope) -> None:
        if not self._loops:
            message = f"{statement.directive} must be inside a .for or a .while"
            raise scope.error(statement.head, message)
        self._draft.steps.append(Jump(self._locate(scope, statement.head), self._target(statement)))

    def _target(self, statement: Statement) -> Mark:
        loop = self._loops[-1]
        return loop.exit if statement.directive == ".break" else loop.next

    def loop(self, statement: Statement, scope: Scope) -> Walk:
        """The body is expanded even if the first line has an error, to report its own."""
        draft, inner = self._draft, Scope(scope, scope, is_run_time=True)
        location = self._locate(scope, statement.head)
        loop = Loop(inner, location, end_location=location)
        if statement.directive == ".for":
            with self._diagnostics:
                self._declare_counter(loop, statement, scope)
        if not statement.broken:
            with self._diagnostics:
                given = bind_directive(statement, scope)
                draft.later.append(lambda: self._evaluate(loop, given, scope))
        start = len(draft.steps)
        draft.steps.append(loop)
        draft.place(loop.top)
        self._loops.append(loop)
        yield self._expand(statement.body, inner)
        self._loops.pop()
        loop.end_location = self._locate_end(scope, statement)
        draft.place(loop.next)
        draft.steps.append(loop)
        draft.place(loop.exit)
        inner.start, inner.end = start, len(draft.steps)

    def _declare_counter(self, loop: Loop, statement: Statement, scope: Scope) -> None:
        named = (
            n.value for n in statement.operands if isinstance(n, Named) and n.name.text == "name"
        )
        name = next(chain(named, statement.operands), None)
        if name is None:
            return
        if not isinstance(name, Name):
            fix = "write .for name, start, stop, [step]"
            raise scope.error(name, "expected a name for the loop's register", fix)
        scope.check_name(name)
        loop.counter = counter = Register()
        loop.scope.define(Deferred(name, loop.scope, lambda: Affine.of(counter)))
        self._draft.registers.append(NamedRegister(name, loop.scope, counter, pinned=False))

    def _evaluate(self, loop: Loop, given: dict[str, Node], scope: Scope) -> None:
        if node := given.get("condition"):
            loop.condition = self._evaluator.condition(node, scope)
            return
        with self._diagnostics:
            loop.start = self._bound(given["start"], scope)
        with self._diagnostics:
            stop = self._bound(given["stop"], scope)
            errors_at(given["stop"], scope, operate, "<", [loop.start, stop])
            loop.stop = stop
        if node := given.get("step"):
            step = errors_at(
                node, scope, as_integer, self._evaluator.value(node, scope), "the step"
            )
            if not step.terms and step.offset <= 0:
                fix = "to count down, count up and subtract: n - 1 - i"
                raise scope.error(node, f"the step is {step.offset}, but must be positive", fix)
            loop.step = step

    def _bound(self, node: Node, scope: Scope) -> Affine:
        return errors_at(node, scope, as_affine, self._evaluator.value(node, scope))
