"""Gives a node of the syntax tree its meaning in a scope."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain
from typing import TypeVar

from ..diag.spelling import counted, did_you_mean, listed
from ..isa.binary import Tensor
from ..isa.elements import ALL_TYPES, TYPES, ElementType
from ..isa.expression import FUNCTIONS, Expression, ExpressionError, names_in
from ..isa.machine import BUFFER_ALIGNMENT, EVENT_IDS, Memory
from . import foreign_syntax
from .arithmetic import (
    CONDITIONAL,
    as_condition,
    as_launch,
    choose,
    describe,
    operate,
    plain,
)
from .arrays import array_size, select, size_of, type_of
from .diagnostics import SourceError
from .limits import MAX_EXPRESSION_DEPTH
from .ranges import MOST_BLOCKS
from .symbols import Scope
from .syntax import Call, Index, Literal, Name, Node, Operation, Slice
from .values import MACHINE_REGISTERS, Affine, LaunchExpr, Range, Special, Value, View

T = TypeVar("T")

LAUNCH_NAMES = ("BLOCKS", "CORES")
_SPECIALS = (
    Special("block_idx", Range(0, MOST_BLOCKS)),
    Special("block_num", Range(1, MOST_BLOCKS)),
    Special("sub_block_idx", Range(0, MOST_BLOCKS)),
)
_BASES = {f"{memory.name}_BASE": memory for memory in BUFFER_ALIGNMENT}
# These give way to the user's names. Those in lower case may be written in any case.
BUILT_IN: dict[str, Value] = {
    "inf": math.inf,
    "nan": math.nan,
    **ALL_TYPES,
    **{f"event_id{number}": number for number in range(EVENT_IDS)},
    **{name: memory.base for name, memory in _BASES.items()},
    **{name: LaunchExpr(name, range=Range(1, MOST_BLOCKS)) for name in LAUNCH_NAMES},
    **{special.name: Affine.of(special) for special in _SPECIALS},
}
# The vendor writes the order within a fractal first, which is the other way round from ours.
_VENDOR_LAYOUTS = {"nZ": "zn", "zN": "nz"}
_TOO_DEEP = f"the expression nests deeper than the limit of {MAX_EXPRESSION_DEPTH}"


def errors_at(node: Node, scope: Scope, work: Callable[..., T], *arguments: object) -> T:
    """Calls `work`, and turns its complaint about a value into an error at `node`."""
    try:
        return work(*arguments)
    except ValueError as error:
        raise scope.error(node, str(error)) from None


class Evaluator:
    def __init__(self, few_registers: bool = False) -> None:
        self._depth = 0
        # Only the include library uses these. Its macros see the kernel's names, and a kernel may
        # have a block_idx of its own.
        self._library_names: dict[str, Value] = {
            "__few_registers": int(few_registers),
            **{f"__{special.name}": Affine.of(special) for special in _SPECIALS},
        }
        self.raw_memories: set[Memory] = set()  # those whose base the source names

    def value(self, node: Node, scope: Scope) -> Value:
        if isinstance(node, Literal):
            return node.value
        if self._depth >= MAX_EXPRESSION_DEPTH:
            raise scope.error(node, _TOO_DEEP)
        self._depth += 1
        try:
            if isinstance(node, Name):
                symbol = scope.find(node.text)
                return symbol.get() if symbol else self._built_in(node, scope)
            if isinstance(node, Operation):
                if node.operator in CONDITIONAL:
                    return self._conditional(node, scope)
                return operate(node.operator, [self.value(each, scope) for each in node.operands])
            if isinstance(node, Index):
                return self._index(node, scope)
            if isinstance(node, Call):
                return self._call(node, scope)
            if isinstance(node, Slice):
                raise ExpressionError("slices are for the debugger; give the first element")
            raise ExpressionError("this operand cannot go by name")
        except ExpressionError as error:
            raise scope.error(node, str(error)) from None
        except RecursionError:  # our caller had already used much of Python's stack
            raise scope.error(node, _TOO_DEEP) from None
        finally:
            self._depth -= 1

    def _built_in(self, name: Name, scope: Scope) -> Value:
        if name.text in self._library_names:
            return self._library_names[name.text]
        if name.text in _BASES:
            self.raw_memories.add(_BASES[name.text])
        return _built_in(name, scope)

    def _conditional(self, node: Operation, scope: Scope) -> Value:
        """As in C, an operand that is not needed is not looked at."""
        first, *rest = node.operands
        condition = plain(self.value(first, scope))
        if not isinstance(condition, int | float):
            return choose(node.operator, [condition, *[self.value(each, scope) for each in rest]])
        if node.operator == "?:":
            return self.value(rest[0] if condition else rest[1], scope)
        if bool(condition) == (node.operator == "||"):
            return int(bool(condition))
        return operate("!=", [self.value(rest[0], scope), 0])

    def _call(self, node: Call, scope: Scope) -> Value:
        name, known = node.function.text.lower(), (*FUNCTIONS, "sizeof", "typeof")
        if name not in known:
            fix = did_you_mean(name, known) or f"the functions are {listed(known, 'and')}"
            fix = foreign_syntax.MEMORY_OPERAND if scope.find(node.function.text) else fix
            raise scope.error(node.function, f"{node.function.text} is not a function", fix)
        count = FUNCTIONS.get(name, 1)
        if len(node.arguments) != count:
            raise ExpressionError(f"{name} takes {counted(count, 'argument')}")
        if name == "sizeof":
            return self._size(*scope.written(node.arguments[0]))
        if name == "typeof":
            return type_of(self.value(node.arguments[0], scope))
        return operate(name, [self.value(argument, scope) for argument in node.arguments])

    def _size(self, node: Node, scope: Scope) -> Value:
        value = self.value(node.base if isinstance(node, Index) else node, scope)
        if not isinstance(node, Index):
            return size_of(value)
        if isinstance(value, ElementType):
            return array_size(value, [self.value(item, scope) for item in node.items])
        if isinstance(value, View) and isinstance(value.array, Tensor):
            # As ever in C, only the number of the indices matters.
            return size_of(value._replace(indices=(*value.indices, *[Affine()] * len(node.items))))
        return size_of(self._index(node, scope, value))

    def _index(self, node: Index, scope: Scope, base: Value | None = None) -> View:
        view = self.value(node.base, scope) if base is None else base
        if not isinstance(view, View):
            message = f"only a buffer or a tensor can be indexed, not {describe(view)}"
            raise scope.error(node.base, message)
        for item in node.items:
            view = errors_at(item, scope, select, view, self.value(item, scope))
        return view

    def condition(self, node: Node, scope: Scope) -> Affine:
        """An integer that is zero for false. It has no terms if it is known at assembly."""
        return errors_at(node, scope, as_condition, self.value(node, scope))

    def number(self, node: Node, scope: Scope, what: str, launch_fix: str = "") -> float:
        value = plain(self.value(node, scope))
        if isinstance(value, int | float):
            return value
        fix = launch_fix if isinstance(value, LaunchExpr) else ""
        raise scope.error(node, f"{what} must be a constant, but is {describe(value)}", fix)

    def integer(self, node: Node, scope: Scope, what: str, low: int, high: int) -> int:
        value = self.number(node, scope, what)
        if not isinstance(value, int):
            raise scope.error(node, f"{what} is {value}, but must be an integer")
        if not low <= value <= high:
            raise scope.error(node, f"{what} is {value}, but must be in {low}..{high}")
        return value

    def string(self, node: Node, scope: Scope, what: str) -> str:
        written, origin = scope.written(node)
        is_word = isinstance(written, Name) and not origin.find(written.text)
        value = None if is_word else self.value(node, scope)
        if not isinstance(value, str):
            raise origin.error(written, f"{what} must be a string, in double quotes")
        return value

    def launch(self, node: Node, scope: Scope, what: str, without: str = "") -> Expression:
        """An integer that is known by launch, and does not use the name `without`."""
        value = errors_at(node, scope, as_launch, self.value(node, scope))
        if value.is_float:
            raise scope.error(node, f"{what} must be an integer, but is a float")
        if without and without in names_in(value.tree):
            raise scope.error(node, f"{what} cannot depend on {without}")
        return value.tree

    def element(self, node: Node, scope: Scope) -> ElementType:
        """A type, perhaps through a parameter or a constant."""
        if element := _named_type(node, scope):
            return element
        written, origin = scope.written(node)
        if element := _named_type(written, origin):
            return element
        if isinstance(written, Name) and not origin.find(written.text):
            meant = foreign_syntax.TYPES.get(written.text.lower())
            fix = f"did you mean {meant}?" if meant else f"the types are {listed(ALL_TYPES, 'and')}"
            raise origin.error(written, f"unknown type {written.text}", fix, written.text)
        value = self.value(written, origin)
        if not isinstance(value, ElementType):
            raise origin.error(written, f"expected a type, but found {describe(value)}")
        return value

    def array(self, node: Node, scope: Scope) -> tuple[ElementType, Sequence[Node], Scope]:
        """The parts of `type[dims]`, and the scope that the dims were written in."""
        node, scope = scope.written(node)
        if not isinstance(node, Index) or isinstance(node.base, Index):
            raise scope.error(node, "expected a type with dims, such as f16[2, 128]")
        return self.element(node.base, scope), node.items, scope


def keyword(
    node: Node,
    scope: Scope,
    what: str,
    words: Collection[str],
    synonyms: Mapping[str, str] | None = None,
) -> str:
    """The one of `words` that `node` spells, itself or as a macro's parameter."""

    def spelled(node: Node) -> str | None:
        word = str(node.value) if isinstance(node, Literal) and type(node.value) is int else ""
        word = node.text.lower() if isinstance(node, Name) else word
        return word if word in words else (synonyms or {}).get(word)

    written, origin = scope.written(node)
    if what == "layout" and isinstance(written, Name) and written.text in _VENDOR_LAYOUTS:
        message = f"{written.text} would mean the opposite here, because layouts ignore case"
        fix = f"the vendor's {written.text} is layout={_VENDOR_LAYOUTS[written.text]}"
        raise origin.error(written, message, fix)
    # A parameter that spells a keyword is that keyword, unless its argument is one too.
    spellings = [word for each in scope.passed(node) if (word := spelled(each))]
    is_own_name = isinstance(written, Name) and origin.find(written.text)
    if len(set(spellings)) > 1 and is_own_name and spelled(written):
        own, *_, passed = dict.fromkeys(spellings)
        message = f"this could be the keyword {own}, or the parameter that stands for {passed}"
        raise scope.error(node, message, "give the parameter another name")
    if spellings:
        return spellings[-1]
    choices = f"must be {listed(words)}"
    if not isinstance(written, Name):
        raise origin.error(written, f"{what} {choices}")
    fix = did_you_mean(written.text, words)
    raise origin.error(written, f"{what} is {written.text}, but {choices}", fix)


def _named_type(node: Node, scope: Scope) -> ElementType | None:
    """A type that was added later, such as s4, gives way to the user's name for another type."""
    if not isinstance(node, Name) or (word := node.text.lower()) not in ALL_TYPES:
        return None
    symbol = None if word in TYPES else scope.find(node.text)
    own = symbol.get() if symbol and not symbol.in_progress else None
    return own if isinstance(own, ElementType) else ALL_TYPES[word]


def _built_in(name: Name, scope: Scope) -> Value:
    folded = name.text.lower()
    if register := MACHINE_REGISTERS.get(folded):
        return Affine.of(register)
    value = BUILT_IN.get(name.text, BUILT_IN.get(folded))
    if value is None:
        raise _unknown(name, scope)
    return value


def _unknown(name: Name, scope: Scope) -> SourceError:
    text = name.text
    if any(text in each.labels for each in scope.chain()):
        return scope.error(name, f"{text} is a label, which only a branch, j or call can use")
    if text.lower().startswith("event_id"):
        fix = f"the event ids are EVENT_ID0 to EVENT_ID{EVENT_IDS - 1}"
    elif any(text in each.offered for each in scope.chain()):
        fix = "several expansions each declare their own: pass the macro the name to declare"
    elif scope.outer and scope.outer.find(text):
        fix = "it is private to the caller: pass it as an argument"
    else:
        own = chain.from_iterable(each.names for each in scope.chain())
        capitals = (word for word in BUILT_IN if word.isupper() or "block" in word)
        fix = foreign_syntax.register_hint(text) or did_you_mean(text, chain(capitals, own))
    return scope.error(name, f"{text} is not defined", fix, text)
