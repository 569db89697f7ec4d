"""The values that slot counters can have together at each node. Each choice is a *context*.

Later analyses keep a fact for each context, so they know that `xs[slot]` was another slot one pass
ago, and which flag `wait_flag mte2, v, slot` takes down.
"""

import math
import operator
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from ..dataflow import solve
from .graph import Graph
from .symbolic import ON_INTEGERS, Atom, Number, Op, apply, atoms, bounds, constant_of, terms_of
from .values import Comparison, Values

Context = Mapping[Atom, int]
_Key = frozenset[tuple[Atom, int]]

MOST_SLOTS = 8
_MOST_CONTEXTS = 72
_MOST_MODULUS = 24
_MOST_NESTING = 40
# A counter is followed for some nodes past its last use, where a set that names it may go.
_GRACE = 8


class _TooManyError(Exception):
    """This atom has to be left unknown."""

    def __init__(self, atom: Atom, is_endless: bool = False) -> None:
        self.atom, self.is_endless = atom, is_endless


class Contexts:
    """`uses` gives the nodes whose numbers should be known, as far as they take few values.

    The passes of a loop are counted only for `counted_loops`, which holds their heads. The tests
    of the branches in `tests` are followed, if another branch or the first pass decides them.
    """

    def __init__(
        self,
        graph: Graph,
        values: Values,
        uses: list[tuple[int, Number]],
        counted_loops: set[int],
        tests: Collection[int],
    ) -> None:
        self._graph, self._values, self._counted = graph, values, counted_loops
        self._given_up: set[Atom] = set()
        self.crowded: set[Atom] = set()  # each takes few values, but not all could be followed
        self._predicates = self._find_predicates(tests)
        uses = [*uses, *((at, predicate.truth) for at, predicate in self._predicates.items())]
        while True:
            self._finite: dict[Atom, bool] = {}
            self._moduli: dict[Atom, int] = {}  # of each atom in the contexts; 0 if it is exact
            self._last_use: dict[Atom, int] = {}
            self._steps: dict[tuple[int, int], dict[_Key, list[_Key]]] = {}
            try:
                self._follow(uses)
                reached = self._explore()
                break
            except _TooManyError as error:
                self._given_up.add(error.atom)
                if not error.is_endless:
                    self.crowded |= {atom for atom, finite in self._finite.items() if finite}
        numbered = {keys: sorted(keys, key=_order) for keys in set(reached.values())}
        shared: dict[frozenset[_Key], list[Context]] = {
            keys: [*map(dict, ordered)] for keys, ordered in numbered.items()
        }
        self.at: list[list[Context]] = [
            shared[reached[at]] if at in reached else [] for at in range(len(graph.nodes))
        ]
        # For each edge that changes them, which context leads to which.
        self.moves: dict[tuple[int, int], list[tuple[int, int]]] = {}
        for (start, end), steps in self._steps.items():
            numbers = {
                key: j for j, key in enumerate(numbered[reached[end]] if end in reached else ())
            }
            moves = [
                (i, numbers[to]) for i, k in enumerate(numbered[reached[start]]) for to in steps[k]
            ]
            if moves != [(i, i) for i in range(max(len(self.at[start]), len(self.at[end])))]:
                self.moves[start, end] = moves

    def value(self, number: Number, context: Context, modulus: int = 0) -> int | None:
        """With a modulus, some number that leaves the same remainder."""
        total = constant_of(number)
        for monomial, factor in terms_of(number).items():
            for atom in monomial if not modulus or factor % modulus else ():
                known = self._atom_value(atom, context, modulus)
                if known is None:
                    return None
                factor *= known
            total += factor
        return total

    def _atom_value(self, atom: Atom, context: Context, modulus: int) -> int | None:
        if atom.bounds[0] == atom.bounds[1]:
            return int(atom.bounds[0])
        if atom in context:
            kept = self._moduli[atom]
            return context[atom] if not kept or (modulus and kept % modulus == 0) else None
        if not atom.operands:
            return None
        first, second = atom.operands
        other = self.value(second, context)
        wanted = _operand_modulus(atom, modulus)
        known = self.value(first, context, wanted)
        return None if known is None or other is None else ON_INTEGERS[atom.op](known, other)

    # ---- Which atoms to follow

    def _find_predicates(self, tests: Collection[int]) -> dict[int, "_Predicate"]:
        """So a flag that is set only if another pass follows is known to be waited for."""
        forks = range(len(self._graph.nodes)) if tests else ()
        found = {at: each for at in forks if (each := _predicate(self._values.comparison(at)))}
        shared = Counter(each.truth for each in found.values())
        wanted = {
            found[at].truth
            for at in tests
            if at in found and (shared[found[at].truth] > 1 or _first_pass_test(found[at].truth))
        }
        return {at: each for at, each in found.items() if each.truth in wanted}

    def is_finite(self, atom: Atom, depth: int = 0) -> bool:
        """Whether contexts can give its value. For a phi function, exploring has the last word."""
        if atom not in self._finite:
            self._finite[atom] = True
            self._finite[atom] = self._is_computable(atom, depth) or self._has_few_values(atom)
        return self._finite[atom]

    def _is_computable(self, atom: Atom, depth: int = 0) -> bool:
        if atom in self._given_up or depth > _MOST_NESTING:
            return False
        if _operand_modulus(atom, 0):
            return self._given_up.isdisjoint(atoms(atom.operands[0]))
        inputs = [*atom.operands, *(number for _, number in self._incoming(atom))]
        return bool(inputs) and all(self.is_finite(a, depth + 1) for n in inputs for a in atoms(n))

    def _has_few_values(self, atom: Atom) -> bool:
        low, high = atom.bounds
        if low == high:
            return True
        if atom.op is Op.PASSES:  # the test that ends a loop may need one value more
            return atom.home in self._counted and high <= MOST_SLOTS and atom not in self._given_up
        return high - low < MOST_SLOTS and atom not in self._given_up

    def _incoming(self, atom: Atom) -> list[tuple[int, Number]]:
        edges = self._graph.nodes[atom.home].predecessors if atom.op is Op.MERGED else []
        return [(edge, self._values.incoming(atom, edge)) for edge in edges]

    def _follow(self, uses: Iterable[tuple[int, Number]]) -> None:
        waiting = [
            (atom, 0, at)
            for at, number in uses
            for monomial in terms_of(number)
            if all(map(self.is_finite, monomial))
            for atom in monomial
        ]
        while waiting:
            atom, modulus, at = waiting.pop()
            is_exact = self.is_finite(atom)
            if atom.bounds[0] == atom.bounds[1] or atom in self._given_up:
                continue
            wanted = _operand_modulus(atom, 0 if is_exact else modulus)
            if atom.operands and (self._is_computable(atom) if is_exact else wanted):
                waiting += [
                    (each, wanted, at) for n in atom.operands for each in _needed(n, wanted)
                ]
            elif is_exact or modulus:
                if atom not in self._moduli and is_exact and self._is_computable(atom):
                    waiting += [(a, 0, edge) for edge, n in self._incoming(atom) for a in atoms(n)]
                self._moduli[atom] = 0 if is_exact else math.lcm(modulus, self._moduli.get(atom, 1))
                self._keep_until(atom, at)

    def _keep_until(self, atom: Atom, at: int) -> None:
        for loop in self._graph.loops_around(at):
            if not loop.holds(atom.home) or (loop.head == atom.home and atom.op is Op.PASSES):
                at = max(at, loop.latch)
        heads = (loop.head for loop in self._graph.loops if loop.head > at)
        last = min(at + _GRACE, next(heads, math.inf) - 1)
        self._last_use[atom] = max(int(last), self._last_use.get(atom, 0))

    # ---- Exploring

    def _explore(self) -> dict[int, frozenset[_Key]]:
        nodes = self._graph.nodes
        self._born: dict[int, list[Atom]] = {}
        self._seen: dict[Atom, set[int]] = {}
        for atom in sorted(self._moduli, key=lambda each: each.serial):
            self._born.setdefault(atom.home, []).append(atom)
        changing = {*self._born, *(last + 1 for last in self._last_use.values())}

        def step(at: int, keys: frozenset[_Key]) -> Iterator[tuple[int, frozenset[_Key]]]:
            while nodes[at].successors == [at + 1] and len(nodes[at + 1].predecessors) == 1:
                if at + 1 in changing:
                    break
                reached[at] = keys
                at += 1
            reached[at] = keys
            if len(keys) > _MOST_CONTEXTS:
                raise _TooManyError(_most_varied(keys))
            for to in nodes[at].successors:
                if not self._may_change(at, to):
                    yield to, keys
                    continue
                steps = self._steps.setdefault((at, to), {})
                for key in keys - steps.keys():
                    steps[key] = self._cross(at, to, dict(key))
                if onward := frozenset(each for key in keys for each in steps[key]):
                    yield to, onward

        reached: dict[int, frozenset[_Key]] = {}
        solve({0: frozenset(self._with_new_atoms(0, 0, {}, {}))}, step, operator.or_)
        return reached

    def _may_change(self, at: int, to: int) -> bool:
        """Whether contexts can change along an edge, or be numbered in another way after it."""
        if at in self._predicates or self._is_taken(at, {}) is not None:
            return True
        if not self._moduli:
            return False
        nodes = self._graph.nodes
        if len(nodes[to].predecessors) > 1 or to in self._born:
            return True
        if any(at <= last < to for last in self._last_use.values()):
            return True
        test = self._values.comparison(at)
        return test is not None and all(map(self._is_followed, atoms(test.difference)))

    def _is_followed(self, atom: Atom) -> bool:
        if atom in self._moduli or atom.bounds[0] == atom.bounds[1]:
            return True
        wanted = _operand_modulus(atom, 0)
        parts = (each for number in atom.operands for each in _needed(number, wanted))
        return bool(atom.operands) and all(map(self._is_followed, parts))

    def _is_taken(self, at: int, context: Context) -> bool | None:
        """None if a node's branch may go either way."""
        if not (test := self._values.comparison(at)):
            return None
        difference = self.value(test.difference, context) if context else None
        low, high = bounds(test.difference) if difference is None else (difference, difference)
        if difference is None and any(atom.op is Op.MODULO for atom in atoms(test.difference)):
            low = -math.inf  # the test may be there to catch a negative remainder
        possible = (
            sign for sign, can in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if can
        )
        if len(outcomes := {sign in test.signs for sign in possible}) == 1:
            return outcomes.pop()
        predicate = self._predicates.get(at)
        truth = self.value(predicate.truth, context) if predicate else None
        return None if truth is None or not predicate else truth == predicate.is_taken_if

    def _cross(self, at: int, to: int, context: Context) -> list[_Key]:
        is_taken = self._is_taken(at, context)
        if is_taken is not None and to != self._graph.nodes[at].successors[is_taken]:
            return []
        kept = {a: known for a, known in context.items() if a.home < to <= self._last_use[a]}
        return self._with_new_atoms(at, to, context, kept)

    def _with_new_atoms(self, at: int, to: int, before: Context, kept: Context) -> list[_Key]:
        born = self._born.get(to, [])
        choices = [self._choices(atom, at, before) for atom in born]
        if math.prod(map(len, choices)) > _MOST_CONTEXTS:
            raise _TooManyError(born[-1])
        return [
            frozenset((*kept.items(), *zip(born, chosen, strict=True)))
            for chosen in product(*choices)
        ]

    def _choices(self, atom: Atom, at: int, before: Context) -> range | list[int]:
        """The values that an atom can take when its node is reached from `at`."""
        modulus, (low, high) = self._moduli[atom], atom.bounds
        if atom.op is Op.PASSES and at < atom.home:
            return [0]
        if atom.op is Op.PASSES and atom in before:
            passes = before[atom] + 1
            return [passes % modulus] if modulus else range(passes, min(passes, int(high)) + 1)
        if modulus:
            return range(modulus)
        if (test := _first_pass_test(atom.number)) and atom.home == test[0].home:
            _, step, first = test
            if at < atom.home or (first + step < 0) == (step < 0):
                return [int(first + step * (at >= atom.home) < 0)]
        if atom.op is Op.MERGED:
            known = self.value(self._values.incoming(atom, at), before)
            if known is not None:
                self._seen.setdefault(atom, set()).add(known)
                if len(self._seen[atom]) > 2 * MOST_SLOTS:
                    raise _TooManyError(atom, is_endless=True)
                return [known]
        if high - low > MOST_SLOTS:
            raise _TooManyError(atom)
        return range(int(low), int(high) + 1)


class _Predicate(NamedTuple):
    truth: Number  # 1 or 0
    is_taken_if: int


def _predicate(test: Comparison | None) -> _Predicate | None:
    """A test as `number < 0`, so that equal tests are seen to be."""
    if not test or isinstance(test.difference, int):
        return None
    difference, signs = test.difference, set(test.signs)
    if signs in ({-1}, {0, 1}):
        truth, is_taken_if = apply(Op.LESS, difference, 0), -1 in signs
    elif signs in ({1}, {-1, 0}) or bounds(difference)[0] >= 0:
        truth, is_taken_if = apply(Op.LESS, -difference, 0), 1 in signs
    else:
        return None
    return _Predicate(truth, int(is_taken_if))


def _first_pass_test(truth: Number) -> tuple[Atom, int, int] | None:
    """If it is `passes * step + first < 0`, those three."""
    atom = next(atoms(truth), None)
    if not atom or atom.op is not Op.LESS or atom.operands[1] != 0:
        return None
    match [*terms_of(atom.operands[0]).items()]:
        case [((passes,), step)] if passes.op is Op.PASSES:
            return passes, step, constant_of(atom.operands[0])
    return None


def _operand_modulus(atom: Atom, modulus: int) -> int:
    """Knowing its first operand modulo this is enough to know an atom modulo `modulus`, or 0."""
    second = atom.operands[1] if atom.operands else None
    if not isinstance(second, int) or second <= 0:
        return 0
    if atom.op is Op.MODULO and second <= MOST_SLOTS:
        return second
    if atom.op is Op.FLOOR and modulus * second <= _MOST_MODULUS:
        return modulus * second
    return 0


def _needed(number: Number, modulus: int) -> Iterator[Atom]:
    for monomial, factor in terms_of(number).items():
        if not modulus or factor % modulus:
            yield from monomial


def _order(key: _Key) -> list[tuple[int, int]]:
    return sorted((atom.serial, known) for atom, known in key)


def _most_varied(keys: Iterable[_Key]) -> Atom:
    """A branch's test is the first to be chosen, and a slot counter the last."""
    seen: dict[Atom, set[int]] = {}
    for key in keys:
        for atom, known in key:
            seen.setdefault(atom, set()).add(known)
    varied = (atom for atom in seen if len(seen[atom]) > 1)
    return max(
        varied, key=lambda a: (a.op is Op.LESS, a.op is not Op.MERGED, len(seen[a]), a.serial)
    )
