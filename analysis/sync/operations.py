"""Scalar instructions and launch expressions, carried out on polynomials."""

import math
from collections.abc import Callable

from ...isa.binary import Kernel
from ...isa.expression import Expression
from ...isa.machine import tensor_address
from ...isa.table.scalar import SPECIAL_REGISTERS
from .symbolic import NATURAL, UNBOUNDED, Atom, Bounds, Number, Op, apply, bounds, ceil_div, tamed

_SPECIAL_BOUNDS = {"block_idx": NATURAL, "block_num": (1, math.inf), "sub_block_idx": NATURAL}


def _operation(op: Op) -> Callable[[Number, Number], Number]:
    return lambda a, b: apply(op, a, b)


def _shift(a: Number, b: Number, right: bool) -> Number | None:
    if not isinstance(b, int):
        return None
    return a // (1 << (b & 63)) if right else a * (1 << (b & 63))


def _is_natural(number: Number) -> bool:
    low, high = bounds(number)
    return low >= 0 and high < 2**63


def _remainder(a: Number, b: Number) -> Number:
    """What picks a slot is never negative, so an unknown dividend is taken not to be."""
    if bounds(a)[1] < 0 or bounds(b)[0] < 0:
        return a - apply(Op.TRUNCATE, a, b) * b
    return apply(Op.MODULO, a, b)


def _ceil_div(a: Number, b: Number) -> Number | None:
    if isinstance(b, int):
        return ceil_div(a, b) if b > 0 else None
    return -apply(Op.FLOOR, -a, b) if bounds(a)[0] < 0 else apply(Op.FLOOR, a + b - 1, b)


# By a row's `operation`, and by the operator of a launch expression. None is an unknown.
BINARY: dict[str, Callable[[Number, Number], Number | None]] = {
    **dict.fromkeys(("add", "+"), lambda a, b: a + b),
    **dict.fromkeys(("sub", "-"), lambda a, b: a - b),
    **dict.fromkeys(("mul", "*"), lambda a, b: a * b),
    **dict.fromkeys(("div", "/"), _operation(Op.TRUNCATE)),
    **dict.fromkeys(("rem", "%"), _remainder),
    **dict.fromkeys(("bit_and", "&"), _operation(Op.AND)),
    **dict.fromkeys(("bit_or", "|"), _operation(Op.OR)),
    **dict.fromkeys(("bit_xor", "^"), _operation(Op.XOR)),
    **dict.fromkeys(("sll", "<<"), lambda a, b: _shift(a, b, right=False)),
    **dict.fromkeys(("sra", ">>"), lambda a, b: _shift(a, b, right=True)),
    "srl": lambda a, b: _shift(a, b, right=True) if _is_natural(a) else None,
    "remu": lambda a, b: _remainder(a, b) if bounds(a)[1] >= 0 and _is_natural(b) else None,
    "slt": _operation(Op.LESS),
    "min": _operation(Op.MIN),
    "max": _operation(Op.MAX),
    "ceil_div": _ceil_div,
    "align_up": lambda a, b: None if (count := _ceil_div(a, b)) is None else count * b,
}
TRUTHS = ("sltu", "flt", "fle", "feq", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "!")


def hull(choices: list[Bounds]) -> Bounds:
    return min(low for low, _ in choices), max(high for _, high in choices)


class LaunchValues:
    """What stays the same while a block runs."""

    def __init__(self, kernel: Kernel) -> None:
        self._known: dict[Expression, Number] = {
            tensor.name: tensor_address(index) for index, tensor in enumerate(kernel.tensors)
        }
        self._integers = {name: Atom(Op.UNKNOWN, 0, (1, math.inf)) for name in ("BLOCKS", "CORES")}
        self._integers |= {dim.name: Atom(Op.UNKNOWN, 0, NATURAL) for dim in kernel.dims}
        self._floats = {each.name for each in kernel.scalars if each.element.kind == "float"}
        self._special = {name: Atom(Op.UNKNOWN, 0, to) for name, to in _SPECIAL_BOUNDS.items()}
        for requirement in kernel.requirements:
            self._assume(requirement.condition)

    def special(self, index: int) -> Number | None:
        words = SPECIAL_REGISTERS.words
        atom = self._special.get(words[index]) if index < len(words) else None
        return atom.number if atom else None

    def of(self, tree: Expression) -> Number:
        if isinstance(tree, int):
            return tree
        if tree not in self._known:
            number = None if self._has_floats(tree) else self._compute(tree)
            if number is None:
                is_truth = isinstance(tree, tuple) and tree[0] in TRUTHS
                number = Atom(Op.UNKNOWN, 0, (0, 1) if is_truth else UNBOUNDED).number
            self._known[tree] = tamed(number)
        return self._known[tree]

    def _has_floats(self, tree: Expression) -> bool:
        if isinstance(tree, tuple):
            return tree[0] == "sqrt" or any(map(self._has_floats, tree[1:]))
        return isinstance(tree, float) or tree in self._floats

    def _compute(self, tree: Expression) -> Number | None:
        match tree:
            case str() if tree in self._integers:
                return self._integers[tree].number
            case ("-", operand):
                return -self.of(operand)
            case ("?:", _, then, otherwise):
                limits = hull([bounds(self.of(then)), bounds(self.of(otherwise))])
                return Atom(Op.UNKNOWN, 0, limits).number
            case (str(name), left, right) if name in BINARY:
                return BINARY[name](self.of(left), self.of(right))
        return None

    def _assume(self, condition: Expression) -> None:
        match condition:
            case ("&&", left, right):
                self._assume(left)
                self._assume(right)
            case ("<" | "<=" | ">" | ">=" as test, str(name), int(limit)) if name in self._integers:
                atom = self._integers[name]
                low, high = atom.bounds
                if test in ("<", "<="):
                    atom.bounds = low, min(high, limit - (test == "<"))
                else:
                    atom.bounds = max(low, limit + (test == ">")), high
