"""Generates the scalar instructions that work out run-time expressions.

The code uses as many temporary registers as it likes: `registers.py` numbers them afterwards.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..diag.location import Location
from ..isa.binary import Argument
from ..isa.instruction import Kind
from ..isa.table import BY_NAME
from .arithmetic import add, at_run_time, computed, launch_sum, split_factor, times
from .hoisting import Hoister, Preheader
from .ranges import range_of
from .steps import OperandValue, Resolved
from .symbols import Mark
from .values import (
    ANY,
    MACHINE_REGISTERS,
    Affine,
    Atom,
    Computed,
    LaunchExpr,
    Range,
    Register,
    Special,
    Temporary,
    Term,
)

ZERO = Affine.of(MACHINE_REGISTERS["x0"])

_INSTRUCTIONS = {
    "*": "mul",
    "/": "div",
    "%": "rem",
    "ceil_div": "ceil_div",
    "min": "min",
    "max": "max",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "sll",
    ">>": "sra",
    "<": "slt",
}
_COMMUTATIVE = ("*", "&", "|", "^", "min", "max")
_BRANCHES = {"==": "beq", "!=": "bne", "<": "blt", ">=": "bge", ">": "bgt", "<=": "ble"}
_NEGATED = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


class _Product(NamedTuple):
    """One term of a sum, as `left * right`."""

    left: Affine
    right: Affine

    @property
    def depth(self) -> int:
        return max(self.left.depth, self.right.depth)


class Generator:
    """Appends instructions to `code`, which is that of the step at `position`."""

    def __init__(self, code: list[Resolved], position: int, location: Location, hoister: Hoister):
        self._code, self._position, self._location = code, position, location
        self._hoister = hoister
        self.known: dict[Affine, Affine] = {}  # the register that already holds each value

    def emit(self, mnemonic: str, *operands: OperandValue, target: Mark | None = None) -> None:
        row = BY_NAME[mnemonic]
        values = {o.name: value for o, value in zip(row.operands, operands, strict=False)}
        if target:
            self._hoister.note_branch()
        self._code.append(Resolved(row, (), values, target, self._location))

    def place(self, label: Mark) -> None:
        label.position, label.offset = self._position, len(self._code)

    # ---- Operands

    def operand(self, value: Affine, kind: Kind) -> Affine:
        """The value in a form that an operand of this kind can encode."""
        if kind is Kind.REGISTER:
            return self.register(value)
        if kind not in (Kind.INTEGER, Kind.ADDRESS) or not value.terms:
            return self.source(value) if value.terms else value
        index, scale = split_factor(Affine(0, value.terms))
        [(register, _)] = self.register(index).terms
        return Affine(value.offset, ((register, scale),), value.base)

    def source(self, value: Affine) -> Affine:
        """A register or a constant."""
        return self.register(value) if value.terms else Affine(value.offset)

    def register(self, value: Affine) -> Affine:
        value = value._replace(base=None)
        if value.register:
            return value
        if value == Affine():
            return ZERO
        if value in self.known:
            return self.known[value]
        register = self.hoisted(value)
        if register is None:
            register = Affine.of(Temporary())
            self.compute(register, value)
        if self._hoister.policy.reuses_values:
            self.known[value] = register
        return register

    def hoisted(self, value: Affine) -> Affine | None:
        """The register in which the value is kept during a loop, if it can be."""
        return self._hoister.hoist(value, self._location, _compute_before_loop)

    def _sources(self, left: Affine, right: Affine) -> tuple[Affine, Affine]:
        """A register, and a register or a constant. The deeper goes first, to need fewer."""
        if right.depth > left.depth:
            right = self.source(right)
        return self.register(left), self.source(right)

    # ---- Values

    def assign(self, rd: Affine, value: Affine) -> None:
        """As `compute`, but a loop only copies a costly value that it does not change."""
        is_costly = len(value.terms) > 1 or value.depth > 0
        held = self.hoisted(value._replace(base=None)) if is_costly else None
        self.compute(rd, held or value)

    def compute(self, rd: Affine, value: Affine) -> None:
        """Only the last instruction on each path writes `rd`, so the value may read it."""
        value = self._gathered(value)
        match value.atom:
            case Register():
                self.emit("mv", rd, value)
            case Special(name):
                words = BY_NAME["getspr"].operand("name").keywords
                assert words
                self.emit("getspr", rd, Affine(words.words.index(name)))
            case LaunchExpr(tree=tree):
                self.emit("ldarg", rd, Argument(tree, self._location))
            case Computed(operator, operands):
                self._operation(rd, operator, operands)
            case _ if value.terms:
                self._sum(rd, value)
            case _:
                self.emit("li", rd, value)

    def _gathered(self, value: Affine) -> Affine:
        """The same sum, with all that the host knows as one term and all that the loop does not
        change as another."""
        value = value._replace(terms=tuple(map(self._safe_term, value.terms)))
        launch = _part(value, [t for t in value.terms if isinstance(t[0], LaunchExpr)])
        if _takes_code(launch):
            value = add(add(value, launch, -1), Affine.of(launch_sum(launch)))
        fixed = _part(value, [t for t in value.terms if self._hoister.is_fixed(Affine.of(t[0]))])
        is_proper_part = len(fixed.terms) < len(value.terms) and _takes_code(fixed)
        if is_proper_part and (register := self.hoisted(fixed)):
            value = add(add(value, fixed, -1), register)
        return value

    def _safe_term(self, term: Term) -> Term:
        atom, factor = term
        if isinstance(atom, LaunchExpr) and atom.deferred and self._hoister.may_be_skipped:
            return atom.deferred, factor
        return term

    def _sum(self, rd: Affine, value: Affine) -> None:
        one, minus_one = Affine(1), Affine(-1)
        products = [self._product(atom, factor) for atom, factor in value.terms]
        deepest = max(range(len(products)), key=lambda index: products[index].depth)
        if products[deepest].depth:
            products[deepest] = _Product(*self._sources(*products[deepest]))
        # A plain term starts the sum for nothing, and subtractions come last for the same reason.
        products.sort(key=lambda product: {one: 0, minus_one: 2}.get(product.right, 1))
        total, constant = None, value.offset
        if products[0].right == one:
            total = self.register(products.pop(0).left)
        elif constant:
            total, constant = Affine(constant, (), value.base), 0
        for count, product in enumerate(products, 1):
            left, right = self._sources(*product)
            result = rd if count == len(products) and not constant else Affine.of(Temporary())
            if total is None:
                self._scale(result, left, right)
            elif right == one:
                self.emit("add", result, *((total, left) if total.terms else (left, total)))
            elif right == minus_one and total.terms:
                self.emit("sub", result, total, left)
            else:
                self.emit("madd", result, left, right, total)
            total = result
        if constant:
            assert total
            self.emit("add", rd, total, Affine(constant, (), value.base))

    def _product(self, atom: Atom, factor: int) -> _Product:
        """A multiplication that no register holds yet is left for a madd."""
        value = Affine.of(atom)
        if factor == 1 and isinstance(atom, Computed) and atom.operator == "*":
            if held := self.known.get(value) or self.hoisted(value):
                return _Product(held, Affine(1))
            return _Product(*atom.operands)
        return _Product(value, Affine(factor))

    def _scale(self, rd: Affine, left: Affine, right: Affine) -> None:
        if right == Affine(-1):
            self.emit("sub", rd, ZERO, left)
        elif shift := _log2(right):
            self.emit("sll", rd, left, Affine(shift))
        else:
            self.emit("mul", rd, left, right)

    def _operation(self, rd: Affine, operator: str, operands: Sequence[Affine]) -> None:
        left, right = operands[0], operands[-1]
        if operator in ("&&", "||"):
            condition = Affine.of(computed(operator, *operands))
            self._choose(rd, condition, Affine(1), Affine(0))
        elif operator == "?:":
            self._choose(rd, *operands)
        elif operator in ("+", "-"):  # a sum that had to be kept apart from the one around it
            start = left if len(operands) == 2 else Affine()
            self.compute(rd, add(start, right, 1 if operator == "+" else -1))
        elif operator == "~":
            self.emit("xor", rd, self.register(left), Affine(-1))
        elif operator == "!":
            self._comparison(rd, "==", left, Affine())
        elif operator in _BRANCHES:
            self._comparison(rd, operator, left, right)
        elif operator in ("/", "%", "ceil_div", "align_up") and _log2(right):
            self._by_power_of_two(rd, operator, left, right.offset)
        elif operator == "align_up":
            left, right = self._sources(left, right)
            quotient = Affine.of(Temporary())
            self.emit("ceil_div", quotient, left, right)
            self.emit("mul", rd, quotient, right)
        else:
            if operator in _COMMUTATIVE and not left.terms:
                left, right = right, left
            self.emit(_INSTRUCTIONS[operator], rd, *self._sources(left, right))

    def _by_power_of_two(self, rd: Affine, operator: str, value: Affine, size: int) -> None:
        """Shifts and masks are several times quicker than a division."""
        shift, mask = Affine(size.bit_length() - 1), Affine(size - 1)
        low, high = self.range(value)
        if operator == "align_up":
            self.emit("and", rd, self.register(add(value, mask)), Affine(-size))
        elif operator == "%" and low >= 0:
            self.emit("and", rd, self.register(value), mask)
        elif operator == "/" and low >= 0:
            self.emit("sra", rd, self.register(value), shift)
        elif operator == "ceil_div" and high + size <= ANY.high:
            self.emit("sra", rd, self.register(add(value, mask)), shift)
        elif operator == "%" or not self._hoister.policy.reuses_values:
            self.emit(_INSTRUCTIONS[operator], rd, self.register(value), Affine(size))
        elif operator == "/":  # a negative number is raised first, so that it rounds towards zero
            value = self.register(value)
            bias = at_run_time("&", [at_run_time(">>", [value, Affine(63)]), mask])
            self.emit("sra", rd, self.register(add(value, bias)), shift)
        else:
            value = self.register(value)
            has_rest = at_run_time("!=", [at_run_time("&", [value, mask]), Affine()])
            self.compute(rd, add(at_run_time(">>", [value, shift]), has_rest))

    def _comparison(self, rd: Affine, operator: str, left: Affine, right: Affine) -> None:
        if operator in ("==", "!="):
            difference = self.register(add(left, right, -1))
            operands = (difference, Affine(1)) if operator == "==" else (ZERO, difference)
            self.emit("sltu", rd, *operands)
            return
        if operator in (">", "<="):
            operator, left, right = _MIRRORED[operator], right, left
        if operator == "<":
            self.emit("slt", rd, *self._sources(left, right))
        elif not left.terms and left.offset < ANY.high:
            self.emit("slt", rd, self.register(right), Affine(left.offset + 1))
        else:
            is_less = Affine.of(Temporary())
            self.emit("slt", is_less, *self._sources(left, right))
            self.emit("xor", rd, is_less, Affine(1))

    def _choose(self, rd: Affine, condition: Affine, then: Affine, otherwise: Affine) -> None:
        second, done = Mark(), Mark()
        self.jump(condition, False, second)
        known = dict(self.known)  # what one arm computes is not there for the other, or after it
        self.assign(rd, then)
        self.emit("j", target=done)
        self.place(second)
        self.known = dict(known)
        self.assign(rd, otherwise)
        self.place(done)
        self.known = known

    def range(self, value: Affine) -> Range:
        return range_of(value, self._hoister.ranges)

    # ---- Branches

    def jump(self, condition: Affine, when: bool, target: Mark) -> None:
        """Goes to `target` if the truth of the condition is `when`."""
        atom = condition.atom
        operator = atom.operator if isinstance(atom, Computed) else ""
        operands = atom.operands if isinstance(atom, Computed) else ()
        if not condition.terms:
            if bool(condition.offset) == when:
                self.emit("j", target=target)
        elif operator == "!":
            self.jump(operands[0], not when, target)
        elif operator in ("&&", "||"):
            self._short_circuit(operator == "||", *operands, when=when, target=target)
        elif operator in _BRANCHES:
            self.compare(operator if when else _NEGATED[operator], *operands, target=target)
        else:
            self.emit("bnez" if when else "beqz", self.register(condition), target=target)

    def compare(self, operator: str, left: Affine, right: Affine, *, target: Mark) -> None:
        if not left.terms:
            operator, left, right = _MIRRORED[operator], right, left
        self.emit(_BRANCHES[operator], *self._sources(left, right), target=target)

    def _short_circuit(
        self, decisive: bool, first: Affine, second: Affine, *, when: bool, target: Mark
    ) -> None:
        """`decisive` is the truth of `first` that settles the matter: True for `||`."""
        skip = Mark()
        self.jump(first, decisive, target if when == decisive else skip)
        known = dict(self.known)
        self.jump(second, when, target)
        self.place(skip)
        self.known = known


def _compute_before_loop(preheader: Preheader, rd: Affine, value: Affine) -> None:
    generator = Generator(preheader.code, preheader.position, preheader.location, preheader.hoister)
    generator.known = dict(preheader.held)
    generator.compute(rd, value)


def _part(value: Affine, terms: Sequence[Term]) -> Affine:
    """Some of the terms, with the constant unless that is an address."""
    return Affine(value.offset if terms and not value.base else 0, tuple(terms))


def _takes_code(part: Affine) -> bool:
    """Whether the part of a sum is more than one atom that is added or subtracted."""
    return bool(part.terms) and not part.atom and not times(part, -1).atom


def _log2(value: Affine) -> int:
    """The exponent of a constant power of two from 2 up, and otherwise 0."""
    is_power = not value.terms and value.offset > 1 and value.offset.bit_count() == 1
    return value.offset.bit_length() - 1 if is_power else 0
