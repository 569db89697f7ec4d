"""What each register holds at each node, in terms of the launch and of the passes of loops."""

import math
from collections.abc import Collection
from functools import reduce
from typing import NamedTuple

from ...isa.binary import Kernel
from ...isa.encoding import Encoded, Value
from ...isa.instruction import Kind
from ...isa.machine import REGISTERS, STACK_BYTES, Memory
from ...isa.table import ROWS
from ..dataflow import Loop
from .graph import Graph
from .operations import BINARY, TRUTHS, LaunchValues, hull
from .symbolic import (
    NATURAL,
    UNBOUNDED,
    Atom,
    Number,
    Op,
    apply,
    atoms,
    bounds,
    home_of,
    tamed,
    terms_of,
)

Registers = tuple[Number, ...]

_RESULTS = {r.opcode: o.name for r in ROWS for o in r.operands if o.kind is Kind.RESULT}
_STACK_POINTER = 2
_MOST_NESTING = 60  # of definitions that are being worked out, well within Python's own limit


class Comparison(NamedTuple):
    """A branch is taken if the sign of `difference` is one of `signs`."""

    difference: Number
    signs: tuple[int, ...]


_SIGNS = {
    "beq": (0,),
    "bne": (-1, 1),
    "blt": (-1,),
    "bge": (0, 1),
    "bgt": (1,),
    "ble": (-1, 0),
}


class Values:
    """Registers are evaluated once, with a phi function wherever paths bring different values.

    `resolved` then rewrites the phi function of a counter or a moving pointer as its first value
    plus the loop's passes times its step.
    """

    def __init__(self, graph: Graph, kernel: Kernel, raw_memories: Collection[Memory]) -> None:
        self._graph, self._kernel, self._raw_memories = graph, kernel, raw_memories
        self._launch = LaunchValues(kernel)
        self._markers: dict[int, Number] = {}
        self.buffer_of: dict[Atom, int] = {}
        self._register_of: dict[Atom, int] = {}
        self._offset_of: dict[Atom, tuple[Atom, Number]] = {}
        self._passes: dict[int, Atom] = {}
        self._definitions: dict[Atom, Number | None] = {}
        self._resolved: dict[Atom, Number] = {}
        self._comparisons: dict[int, Comparison | None] = {}
        self._nesting = 0
        self._entering: list[Registers] = []
        self._leaving: list[Registers] = []
        self._last_read: list[Registers] = []  # by each node's last instruction
        self._evaluate()

    # ---- Questions

    def at_place(self, at: int, register: int) -> Number:
        return self.resolved(self._entering[at][register])

    def operand(self, at: int, value: Value) -> Number:
        """Of the node's last instruction."""
        if not value.register:
            return value.offset
        return self.resolved(self._last_read[at][value.register]) * value.scale + value.offset

    def comparison(self, at: int) -> Comparison | None:
        """Of the branch that ends a node with two successors."""
        if at not in self._comparisons:
            self._comparisons[at] = self._comparison(at)
        return self._comparisons[at]

    def _comparison(self, at: int) -> Comparison | None:
        node = self._graph.nodes[at]
        if len(node.successors) != 2 or not node.code:
            return None
        row, _, operands = self._graph.flow.instructions[node.code[-1]]
        if row.operation not in _SIGNS:
            return None
        first, second = (self.operand(at, operands.get(name, Value())) for name in "ab")
        return Comparison(first - second, _SIGNS[row.operation])

    def guard_of(self, loop: Loop) -> int | None:
        """The branch just before a loop that skips it if it has no passes to make."""
        nodes = self._graph.nodes
        at = nodes[loop.head].dominator
        while len(nodes[at].predecessors) == 1 and len(nodes[at].successors) == 1:
            at = nodes[at].dominator
        guard = self.comparison(at)
        if not guard or nodes[at].loop != self._graph.outer[loop]:
            return None
        tests = filter(None, map(self.comparison, self._latches(loop.head)))
        tested = {atom for test in tests for atom in atoms(test.difference)}
        skips = max(nodes[at].successors) > loop.latch
        return at if skips and tested.issuperset(atoms(guard.difference)) else None

    def incoming(self, merged: Atom, predecessor: int) -> Number:
        """What a phi function becomes on one edge."""
        whole, start = self._offset_of.get(merged, (merged, 0))
        return self.resolved(self._leaving[predecessor][self._register_of[whole]] - start)

    def resolved(self, number: Number) -> Number:
        if isinstance(number, int):
            return number
        total: Number = number.constant
        for monomial, factor in number.terms.items():
            product: Number = factor
            for atom in monomial:
                product *= self._resolved_atom(atom)
            total += product
        return total

    # ---- One pass over the code

    def _evaluate(self) -> None:
        instructions = self._graph.flow.instructions
        for at, node in enumerate(self._graph.nodes):
            state = self._arriving(at)
            self._entering.append(state)
            last_read = state
            for pc in node.code:
                last_read = state
                if written := _written(instructions[pc]):
                    result = self._result(instructions[pc], state, at)
                    state = (*state[:written], result, *state[written + 1 :])
            self._last_read.append(last_read)
            self._leaving.append(state)

    def _arriving(self, at: int) -> Registers:
        node = self._graph.nodes[at]
        if not at:
            top = Memory.STACK.base + STACK_BYTES
            return tuple(top if number == _STACK_POINTER else 0 for number in range(REGISTERS))
        if len(node.predecessors) == 1:
            return self._leaving[node.predecessors[0]]
        states = [self._leaving[each] for each in node.predecessors if each < at]
        changing = self._changed_in(node.loop) if node.loop and node.loop.head == at else set()
        merged = list(states[0])
        for register, choices in enumerate(zip(*states, strict=True)):
            if register in changing or choices.count(choices[0]) < len(choices):
                limits = UNBOUNDED if register in changing else hull([*map(bounds, choices)])
                atom = Atom(Op.MERGED, at, limits)
                self._register_of[atom] = register
                merged[register] = atom.number
        return tuple(merged)

    def _changed_in(self, loop: Loop) -> set[int]:
        if not self._has_one_entry(loop.head):
            return set(range(1, REGISTERS))
        instructions, nodes = self._graph.flow.instructions, self._graph.nodes
        code = (pc for node in nodes[loop.head : loop.latch + 1] for pc in node.code)
        return {_written(instructions[pc]) for pc in code} - {0}

    def _has_one_entry(self, head: int) -> bool:
        return all(self._graph.dominates(head, latch) for latch in self._latches(head))

    def _latches(self, head: int) -> list[int]:
        return [each for each in self._graph.nodes[head].predecessors if each >= head]

    def _result(self, encoded: Encoded, registers: Registers, at: int) -> Number:
        row, _, operands = encoded

        def read(name: str) -> Number:
            value = operands[name]
            number = registers[value.register] if value.register else value.offset
            buffer = self._buffer_of(value)
            return number if buffer is None else number + self._marker(buffer)

        result: Number | None = None
        if row.name == "ldarg":
            return self._launch.of(self._kernel.arguments[operands["value"].offset].value)
        if row.name == "getspr":
            result = self._launch.special(operands["name"].offset)
        elif row.operation == "mv":
            result = read("value")
        elif row.operation == "madd":
            result = read("a") * read("b") + read("c")
        elif row.operation in BINARY:
            result = BINARY[row.operation](read("a"), read("b"))
        if result is None:
            return Atom(Op.UNKNOWN, at, (0, 1) if row.operation in TRUTHS else UNBOUNDED).number
        return tamed(result)

    def _buffer_of(self, value: Value) -> int | None:
        """A bare number belongs to the largest buffer that holds it."""
        if value.buffer is not None or value.offset < Memory.UB.base:
            return value.buffer
        holders = (
            (buffer.size, index)
            for index, buffer in enumerate(self._kernel.buffers)
            if 0 <= value.offset - buffer.address < buffer.size
            and buffer.memory not in self._raw_memories
        )
        return max(holders, default=(0, None))[1]

    def _marker(self, buffer: int) -> Number:
        if buffer not in self._markers:
            atom = Atom(Op.BUFFER, limits=(0, 0))
            self._markers[buffer], self.buffer_of[atom] = atom.number, buffer
        return self._markers[buffer]

    # ---- Induction variables

    def _resolved_atom(self, atom: Atom) -> Number:
        if atom not in self._resolved:
            if self._nesting > _MOST_NESTING:
                return atom.number
            self._nesting += 1
            self._resolved[atom] = atom.number  # for a definition that leads back here
            if atom.operands:
                self._resolved[atom] = apply(atom.op, *map(self.resolved, atom.operands))
            elif (definition := self._definition(atom)) is not None:
                self._resolved[atom] = tamed(self.resolved(definition))
                self._limit_passes(atom.home)
            elif atom in self._register_of:
                edges = self._graph.nodes[atom.home].predecessors
                register = self._register_of[atom]
                atom.bounds = hull([bounds(self._leaving[each][register]) for each in edges])
            self._nesting -= 1
        return self._resolved[atom]

    def _definition(self, atom: Atom) -> Number | None:
        """For a register to which each pass of a loop adds something."""
        if atom not in self._register_of or self._nesting > _MOST_NESTING:
            return None
        if atom not in self._definitions:
            self._definitions[atom] = None
            self._nesting += 1
            self._definitions[atom] = self._induction(atom)
            self._nesting -= 1
        return self._definitions[atom]

    def _induction(self, atom: Atom) -> Number | None:
        head, register = atom.home, self._register_of[atom]
        latches, edges = self._latches(head), self._graph.nodes[head].predecessors
        starts = {self._leaving[each][register] for each in edges if each < head}
        if not latches or len(starts) > 1 or not self._has_one_entry(head):
            return None
        start = starts.pop()
        ends = (self._without_inner_loops(self._leaving[each][register], head) for each in latches)
        steps = {end - atom.number for end in ends}
        if any(atom in monomial for step in steps for monomial in terms_of(step)):
            return None
        if len(steps) == 1 and home_of(step := next(iter(steps))) < head:
            if head not in self._passes:
                self._passes[head] = Atom(Op.PASSES, head, NATURAL)
            return start + self._passes[head].number * step
        rises = all(bounds(step)[0] >= 0 for step in steps)
        offset = Atom(Op.MERGED, head, NATURAL if rises else UNBOUNDED)
        self._offset_of[offset] = atom, start
        return start + offset.number

    def _without_inner_loops(self, number: Number, head: int) -> Number:
        for (atom, *others), factor in terms_of(number).items():
            if not others and atom.home > head and (inner := self._definition(atom)) is not None:
                number += (self._without_inner_loops(inner, head) - atom.number) * factor
        return number

    def _limit_passes(self, head: int) -> None:
        """Bounds a loop's passes by each exit test that every pass makes."""
        passes, nodes = self._passes.get(head), self._graph.nodes
        loop = nodes[head].loop
        if not passes or not loop or passes.bounds != NATURAL:
            return
        at = reduce(self._graph.common_dominator, self._latches(head))
        while at > head:
            leaves = [not loop.holds(each) for each in nodes[at].successors]
            if sum(leaves) == 1 and (test := self.comparison(at)):
                stays = set(test.signs) if leaves[0] else {-1, 0, 1} - set(test.signs)
                passes.bounds = 0, min(passes.bounds[1], _last_pass(test.difference, passes, stays))
            at = nodes[at].dominator


def _last_pass(difference: Number, passes: Atom, stays: set[int]) -> float:
    """Of a loop that goes on while the sign of `difference` is one of `stays`."""
    step = terms_of(difference).get((passes,), 0)
    if step < 0:
        return _last_pass(-difference, passes, {-sign for sign in stays})
    first = difference - passes.number * step
    low = bounds(first)[0]
    if not step or math.isinf(low):
        return math.inf
    if 1 not in stays:
        return max(0, -((low - (0 in stays)) // step))
    hits_zero = isinstance(first, int) and first <= 0 and first % step == 0
    return -low // step if hits_zero and 0 not in stays else math.inf


def _written(encoded: Encoded) -> int:
    """The register that an instruction writes, or 0."""
    if name := _RESULTS.get(encoded.row.opcode):
        return encoded.operands[name].register
    return 1 if encoded.row.name == "call" else 0
