"""Walks the statements in order: expands macros, `.rept`, `.if` and includes into kernel drafts.

Only what steers the walk is worked out on the way. The rest waits until every name is declared.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..diag.location import Origin
from .arithmetic import as_affine, describe
from .binding import bind_directive
from .control import Arm, Control, Walk
from .declarations import Declarations
from .diagnostics import Diagnostics, LimitExceeded, SourceError
from .draft import Draft
from .evaluator import Evaluator
from .files import Files
from .limits import MAX_INCLUDE_DEPTH, MAX_KERNELS, MAX_REPEAT, MAX_STATEMENTS
from .macros import define_macro, find_callee, open_expansion
from .steps import Written
from .symbols import Deferred, Label, Macro, Scope
from .syntax import LABEL, Name, Node, Statement
from .values import Affine, LaunchExpr, Value, View

_WALKED_EVEN_IF_BROKEN = (".kernel", ".for", ".while")

# Is told of each file or body that is walked, and in which scope.
WalkObserver = Callable[[Sequence[Statement], Scope], None]


class _OpenKernel(NamedTuple):
    draft: Draft
    declarations: Declarations
    control: Control


class Expander:
    def __init__(
        self,
        files: Files,
        defines: Mapping[str, Value],
        diagnostics: Diagnostics,
        evaluator: Evaluator,
        on_walk: WalkObserver | None = None,
    ):
        self._on_walk = on_walk
        self.evaluator = evaluator
        self.scope = Scope()
        self.drafts: dict[str, Draft] = {}
        self.later: list[Callable[[], object]] = []  # as in a Draft, for what is outside kernels
        self._files, self._defines, self._diagnostics = files, defines, diagnostics
        self._kernel: _OpenKernel | None = None
        self._including: list[Sequence[Statement]] = []
        self._tables: dict[Statement, None] = {}  # each .const outside a kernel, in order
        self._weight = 0
        self._outside_reported = False
        self._simple = {
            LABEL: self._label,
            ".equ": self._constant,
            ".default": self._constant,
            ".assert": self._assert,
            ".loc": self._origin,
            ".break": self._leave,
            ".continue": self._leave,
            ".macro": lambda statement, scope: None,  # `_walk` has already defined it
        }
        self._nesting = {
            "": self._instruction,
            ".kernel": self._open_kernel,
            ".if": self._if,
            ".rept": self._rept,
            ".for": self._loop,
            ".while": self._loop,
            ".include": self._include,
        }

    def expand(self, statements: Sequence[Statement]) -> None:
        self._including.append(statements)
        walks = [self._walk(statements, self.scope)]
        while walks:
            if inner := next(walks[-1], None):
                walks.append(inner)
            else:
                walks.pop()
        self._including.pop()
        self._diagnostics.origin = None

    def _walk(self, statements: Sequence[Statement], scope: Scope) -> Walk:
        if self._on_walk:
            self._on_walk(statements, scope)
        for statement in statements:  # first, so that a macro may be called above its definition
            if statement.directive == ".macro" and not statement.broken:
                self._attempt(define_macro, statement, scope)
        for statement in statements:
            self._charge(statement.weight, statement.head, scope)
            directive = statement.directive
            if statement.broken and directive not in _WALKED_EVEN_IF_BROKEN:
                self._diagnostics.suppress_names(statement)
                self._diagnostics.missing_file |= directive == ".include"
            elif directive in self._nesting:
                if inner := self._attempt(self._nesting[directive], statement, scope):
                    yield inner
            else:
                self._attempt(self._simple.get(directive, self._declare), statement, scope)

    def _attempt(
        self, step: Callable[[Statement, Scope], Walk | None], statement: Statement, scope: Scope
    ) -> Walk | None:
        try:
            return step(statement, scope)
        except SourceError as error:
            self._diagnostics.report(error.with_traceback(None))
            if not error.related:  # a name that is defined twice is still defined
                self._diagnostics.suppress_names(statement)
            if error.unknown and not error.fix and statement.directive in (".if", ".rept"):
                error.fix = f"what {statement.directive} uses must be defined above it"
            return None

    def _charge(self, weight: int, node: Node, scope: Scope) -> None:
        self._weight += weight
        if self._weight > MAX_STATEMENTS:
            message = f"the source expands past the limit of {MAX_STATEMENTS:,} statements"
            raise LimitExceeded(scope.error(node, message, "use a loop instead of unrolling"))

    def _inside(self, statement: Statement, scope: Scope) -> _OpenKernel:
        """The kernel that a statement needs. Only the first statement outside one is reported."""
        if self._kernel:
            return self._kernel
        what = {LABEL: "a label", "": "an instruction"}.get(
            statement.directive, statement.directive
        )
        fix = "put it between .kernel NAME and .end"
        error = scope.error(statement.head, f"{what} must be inside a kernel", fix)
        error.reported, self._outside_reported = self._outside_reported, True
        raise error

    def _postpone(self, work: Callable[[], object]) -> None:
        (self._kernel.draft.later if self._kernel else self.later).append(work)

    def _scoped(self, statements: Sequence[Statement], scope: Scope) -> Walk:
        steps = self._kernel.draft.steps if self._kernel else []
        scope.start = len(steps)
        yield self._walk(statements, scope)
        scope.end = len(steps)

    def _declare(self, statement: Statement, scope: Scope) -> None:
        if statement.directive == ".const" and scope is self.scope:
            self._tables[statement] = None
        else:
            kernel = self._inside(statement, scope)
            kernel.control.check_declaration(statement, scope)
            kernel.declarations.declare(statement, scope)

    def _label(self, statement: Statement, scope: Scope) -> None:
        draft, _, control = self._inside(statement, scope)
        name, home = scope.written(statement.head)
        if isinstance(name, Name):
            home.check_name(name)
        else:  # a parameter of the same name stands for something else
            name, home = statement.head, scope
        label = Label(name, home)
        first = home.labels.setdefault(name.text, label)
        if first is not label:
            raise home.duplicate(name, first.name, "the label")
        draft.place(label)
        draft.labels.append(label)
        control.check_label(label)

    def _loop(self, statement: Statement, scope: Scope) -> Walk:
        self._record_extent(statement)
        return self._inside(statement, scope).control.loop(statement, scope)

    def _leave(self, statement: Statement, scope: Scope) -> None:
        self._record_extent(statement)
        self._inside(statement, scope).control.leave(statement, scope)

    def _record_extent(self, statement: Statement) -> None:
        if self._kernel:
            self._kernel.draft.record_extent(statement)

    def _instruction(self, statement: Statement, scope: Scope) -> Walk | None:
        callee, suffixes = find_callee(statement.head, scope)
        if statement.extent:
            self._record_extent(statement)
        if not isinstance(callee, Macro):
            draft = self._inside(statement, scope).draft
            draft.steps.append(
                Written(callee, suffixes, statement, scope, self._diagnostics.origin)
            )
            return None
        if suffixes or "." in statement.head.text:
            message = f"the macro {callee.name.text} takes no suffix"
            raise scope.error(statement.head, message, "pass the type as an argument")
        self._charge(len(callee.parameters) // 4, statement.head, scope)
        kernel = self._kernel.draft.scope if self._kernel else None
        inner = open_expansion(callee, statement, scope, kernel, self.evaluator)
        return self._scoped(callee.definition.body, inner)

    def _open_kernel(self, statement: Statement, scope: Scope) -> Walk:
        if self._kernel:
            raise scope.error(statement.head, "a kernel cannot be inside another")
        if len(self.drafts) == MAX_KERNELS:
            message = f"a source is limited to {MAX_KERNELS} kernels"
            raise LimitExceeded(scope.error(statement.head, message))
        name = Name(statement.head.span, f"<{len(self.drafts)}>")  # if its own is at fault
        if not statement.broken:
            with self._diagnostics:
                given, origin = scope.new_name(bind_directive(statement, scope)["name"])
                if given.text in self.drafts:
                    raise origin.duplicate(given, self.drafts[given.text].name, "the kernel")
                name = given
        inner = Scope(scope, scope)
        inner.macro = inner.caller = None  # even from a macro, these are the kernel's own lines
        self.drafts[name.text] = draft = Draft(name, inner)
        declarations = Declarations(draft, self.evaluator, self._diagnostics, self._charge)
        control = Control(draft, self.evaluator, self._diagnostics, self._scoped)
        self._kernel = _OpenKernel(draft, declarations, control)
        shared = Scope(self.scope, self.scope)
        for table in self._tables:
            self._charge(table.weight, table.head, shared)
            self._attempt(declarations.declare, table, shared)

        def walk() -> Walk:
            yield self._scoped(statement.body, inner)
            self._kernel = self._diagnostics.origin = None

        return walk()

    def _if(self, statement: Statement, scope: Scope) -> Walk | None:
        """Arms that a constant rules out are dropped. If the first that is left is sure to run,
        the choice is made here, and otherwise at run time."""
        arms = []
        for branch in (statement, *statement.branches):
            self._charge(branch.weight - (branch is statement), branch.head, scope)
            if branch.broken:
                self._diagnostics.suppress_names(statement)
                return None
            condition = Affine(1)
            if branch.directive != ".else":
                node = bind_directive(branch, scope)["condition"]
                condition = self.evaluator.condition(node, scope)
            if condition.terms:
                self._record_extent(branch)
                arms.append(Arm(branch, condition))
            elif condition.offset:
                if not arms:
                    return self._walk(branch.body, scope)
                arms.append(Arm(branch, None))
                break
        if not arms:
            return None
        if not self._kernel:
            raise scope.error(statement.head, "outside a kernel, a condition must be a constant")
        return self._kernel.control.branch(statement, arms, scope)

    def _rept(self, statement: Statement, scope: Scope) -> Walk:
        given = bind_directive(statement, scope)
        count = self.evaluator.integer(given["count"], scope, "the count", 0, MAX_REPEAT)
        index = given.get("index")
        if index and not isinstance(index, Name):
            raise scope.error(index, "expected a name for the index")
        if index:
            scope.check_name(index)
        self._charge(count, statement.head, scope)

        def passes() -> Walk:
            for number in range(count):
                inner = Scope(scope, scope)
                if index:
                    inner.define(Deferred(index, inner, partial(int, number)))
                yield self._scoped(statement.body, inner)

        return passes()

    def _include(self, statement: Statement, scope: Scope) -> Walk:
        node = bind_directive(statement, scope)["file"]
        try:
            name = self.evaluator.string(node, scope, "the file")
            statements = self._files.include(name, node, scope)
        except SourceError as error:
            self._diagnostics.missing_file, error.unknown = True, ""
            raise
        if any(statements is file for file in self._including):
            raise scope.error(node, f'"{name}" includes itself')
        if len(self._including) > MAX_INCLUDE_DEPTH:
            message = f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"
            raise LimitExceeded(scope.error(node, message))

        def walk() -> Walk:
            self._including.append(statements)
            yield self._walk(statements, scope)
            self._including.pop()

        return walk()

    def _constant(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)
        name, home = scope.new_name(given["name"])
        earlier = home.names.get(name.text)
        if earlier and earlier.name is name and home is scope:  # its file is included again
            return

        def value() -> Value:
            if statement.directive == ".default" and name.text in self._defines:
                return self._defines[name.text]
            meaning = self.evaluator.value(given["value"], scope)
            if isinstance(meaning, Affine | View) and any(as_affine(meaning).registers()):
                message = f"{name.text} must be a constant, but is {describe(meaning)}"
                raise scope.error(given["value"], message, "name a register with .reg name=x7")
            if isinstance(meaning, LaunchExpr) and not any(s.is_run_time for s in scope.outwards()):
                return meaning._replace(deferred=None)  # no branch can skip this declaration
            return meaning

        symbol = Deferred(name, home, value)
        home.define(symbol)
        self._postpone(symbol.get)

    def _origin(self, statement: Statement, scope: Scope) -> None:
        """Line 0 says that what follows has no origin."""
        given = bind_directive(statement, scope)
        self._diagnostics.origin = None
        file = self.evaluator.string(given["file"], scope, "the file")
        line, column = (
            self.evaluator.integer(given[part], scope, f"the {part}", 0, 2**31 - 1)
            if part in given
            else 0
            for part in ("line", "column")
        )
        self._diagnostics.origin = Origin(file, line, column) if line else None

    def _assert(self, statement: Statement, scope: Scope) -> None:
        given = bind_directive(statement, scope)

        def check() -> None:
            fix = "check dims and scalars with .require"
            if not self.evaluator.number(given["condition"], scope, "the condition", fix):
                message = "the assertion does not hold"
                if "message" in given:
                    message = self.evaluator.string(given["message"], scope, "the message")
                raise scope.error(given["condition"], message)

        self._postpone(check)
