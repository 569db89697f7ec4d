"""Turns a kernel's steps into plain instructions, whose registers have no numbers yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

from ..isa.binary import Requirement
from ..isa.expression import ExpressionError, format_expression
from ..isa.instruction import Kind
from .arithmetic import at_launch, plain
from .codegen import Generator
from .diagnostics import Diagnostics, SourceError
from .draft import Draft
from .hoisting import PASSES, Hoisted, Hoister, OpenLoop, Policy
from .steps import Jump, Loop, Resolved, Step, falls_through
from .symbols import Mark
from .values import Affine, LaunchExpr, Range, Register, Scratch

_STEP_RULE = "the step of .for must be positive"


class LoopBound(NamedTuple):
    """A register that holds the stop or the step of a `.for`."""

    loop: Loop
    what: str
    register: Register


class Lowered(NamedTuple):
    code: list[Resolved]
    starts: list[int]  # the index in `code` of each step's first instruction, and then its length
    bounds: list[LoopBound]
    hoisted: list[Hoisted]
    requirements: list[Requirement]

    def index_of(self, label: Mark) -> int:
        return self.starts[label.position] + label.offset


def lower(draft: Draft, policy: Policy, diagnostics: Diagnostics) -> Lowered:
    return _Lowering(draft, policy).run(diagnostics)


class _Lowering:
    def __init__(self, draft: Draft, policy: Policy):
        self._steps: Sequence[Step] = draft.steps
        self._entries = {entry.position for entry in draft.entries.values()}
        self._own_names = [named.register for named in draft.registers if not named.pinned]
        self._hoister = Hoister(policy)
        self._limits: dict[Loop, tuple[Affine, Affine]] = {}
        self._bounds: list[LoopBound] = []
        self._requirements: list[Requirement] = []

    def run(self, diagnostics: Diagnostics) -> Lowered:
        pieces: list[Sequence[Resolved]] = []
        for position, step in enumerate(self._steps):
            if position in self._entries:
                self._hoister.branches = 0
            if isinstance(step, Resolved) and not step.needs_code:
                pieces.append((step,))
            else:
                code: list[Resolved] = []
                pieces.append(code)
                if isinstance(step, Resolved | Jump | Loop):  # what is still Written has an error
                    with diagnostics:
                        self._lower(step, position, code)
            if isinstance(step, Resolved) and (step.target or not falls_through(step.row)):
                self._hoister.note_branch()
        starts = [0, *accumulate(map(len, pieces))]
        code = list(chain.from_iterable(pieces))
        return Lowered(code, starts, self._bounds, self._hoister.hoisted, self._requirements)

    def _lower(self, step: Resolved | Jump | Loop, position: int, code: list[Resolved]) -> None:
        ends_loop = isinstance(step, Loop) and position == step.next.position
        location = step.end_location if isinstance(step, Loop) and ends_loop else step.location
        generator = Generator(code, position, location, self._hoister)
        try:
            if isinstance(step, Resolved):
                self._instruction(step, generator, code)
            elif isinstance(step, Jump):
                generator.jump(step.condition, step.when, step.target)
            elif ends_loop:
                self._end_loop(step, generator)
            else:
                self._start_loop(step, generator, code)
        except ExpressionError as error:
            raise SourceError(location, 0, str(error)) from None
        except RecursionError:
            raise SourceError(location, 0, "the expression nests too deeply") from None

    def _instruction(self, step: Resolved, generator: Generator, code: list[Resolved]) -> None:
        values = {name: v for name, v in step.operands.items() if isinstance(v, Affine)}
        if step.row.name in ("mv", "li"):
            generator.assign(values["rd"], values["value"])
            register = values["rd"].register
            if register in self._written_once:  # so it holds this value or, before that, zero
                low, high = generator.range(values["value"])
                self._hoister.ranges[register] = Range(min(low, 0), max(high, 0))
            return
        operands = dict(step.operands)
        # The deepest goes first, while the others hold no registers yet.
        for name in sorted(values, key=lambda name: -values[name].depth):
            operands[name] = generator.operand(values[name], step.row.operand(name).kind)
        code.append(step._replace(operands=operands, needs_code=False))

    @cached_property
    def _written_once(self) -> set[Register]:
        """The `.reg` names that only one instruction writes."""
        writes = Counter(_results(self._steps))
        return {register for register in self._own_names if writes[register] == 1}

    # ---- Loops

    def _start_loop(self, loop: Loop, generator: Generator, code: list[Resolved]) -> None:
        """A loop is tested before its first pass and after each, so a pass has one branch."""
        opened = self._survey(loop, code)
        try:
            if loop.counter:
                self._start_counting(opened, loop.counter, generator)
            else:
                generator.jump(loop.condition, False, loop.exit)
        finally:
            opened.branches_before = self._hoister.branches
            self._hoister.loops.append(opened)

    def _survey(self, loop: Loop, code: list[Resolved]) -> OpenLoop:
        body = self._steps[loop.top.position : loop.next.position]
        calls = any(isinstance(step, Resolved) and step.row.name == "call" for step in body)
        bodies = [scope for scope in loop.scope.outwards() if scope.is_run_time]
        loops = self._hoister.loops
        is_conditional = bool(loops) and bodies[1] is not loops[-1].loop.scope
        return OpenLoop(loop, code, set(_results(body)), calls, is_conditional)

    def _start_counting(self, opened: OpenLoop, counter: Register, generator: Generator) -> None:
        loop = opened.loop
        start, stop = generator.range(loop.start), generator.range(loop.stop)
        if counter not in opened.written and not opened.calls:
            self._hoister.ranges[counter] = Range(start.low, max(start.low, stop.high - 1))
        opened.written = {*opened.written, counter}
        limit = self._hold(opened, "stop", loop.stop, generator)
        step = self._hold(opened, "step", loop.step, generator)
        self._limits[loop] = limit, step
        self._check_step(loop, step, generator)
        generator.assign(Affine.of(counter), loop.start)
        if start.high >= stop.low:
            generator.compare(">=", Affine.of(counter), limit, target=loop.exit)

    def _hold(self, opened: OpenLoop, what: str, value: Affine, generator: Generator) -> Affine:
        """What gives the value at the end of each pass: a register, if there is one to spare or
        the body changes what the value is made from."""
        value = value._replace(base=None)
        is_fixed = not opened.changes(value)
        if not value.terms or (value.register and is_fixed):
            return value
        held = opened.held.get(value) or generator.hoisted(value)
        if held is None:
            if is_fixed:
                benefit = value.size * PASSES ** (len(self._hoister.loops) + 1)
                if not (held := self._hoister.reserve(opened, value, benefit)):
                    return value
            else:
                self._bounds.append(bound := LoopBound(opened.loop, what, Scratch()))
                held = Affine.of(bound.register)
            generator.compute(held, value)
        generator.known[value] = held
        if is_fixed:
            opened.held[value] = held
        return held

    def _check_step(self, loop: Loop, step: Affine, generator: Generator) -> None:
        """A step that is not positive would never end the loop."""
        if generator.range(loop.step).low > 0:
            return
        launch = plain(loop.step)
        if isinstance(launch, LaunchExpr) and not self._hoister.may_be_skipped:
            message = f"{_STEP_RULE}, but is {format_expression(launch.tree)}"
            condition = at_launch(">", [launch, 0]).tree
            self._requirements.append(Requirement(condition, message, loop.location))
            return
        generator.compare(">", step, Affine(), target=(positive := Mark()))
        generator.emit("trap", _STEP_RULE)
        generator.place(positive)

    def _end_loop(self, loop: Loop, generator: Generator) -> None:
        try:
            if loop.counter and loop in self._limits:
                counter, (limit, step) = Affine.of(loop.counter), self._limits[loop]
                generator.emit("add", counter, counter, generator.source(step))
                generator.compare("<", counter, limit, target=loop.top)
            else:
                generator.jump(loop.condition, True, loop.top)
        finally:
            self._hoister.loops.pop()


def _results(steps: Iterable[Step]) -> Iterator[Register]:
    """The register that each step writes."""
    for step in steps:
        if isinstance(step, Loop) and step.counter:
            yield step.counter
        elif isinstance(step, Resolved):
            for operand in step.row.operands:
                value = step.operands.get(operand.name)
                if operand.kind is Kind.RESULT and isinstance(value, Affine):
                    yield from value.registers()
