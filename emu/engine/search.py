"""Moments of a run, and what to search it for, in the form that the core tests (npu_debug.h)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

from .._core import ffi, lib
from ..isa.expression import Expression
from ..isa.machine import REGISTERS
from .machine import NEVER
from .records import Site

ANY_CORE = -1


class Moment(NamedTuple):
    """Just before `core` starts its next instruction, or with no core the start of `cycle`."""

    cycle: int
    core: int = ANY_CORE
    instructions: int = 0

    @classmethod
    def of(cls, raw: Any) -> "Moment":
        return cls(raw.cycle, raw.core, raw.instructions)


START, END = Moment(0), Moment(NEVER)


class TriggerKind(IntEnum):
    BEFORE = lib.NPU_BEFORE
    AFTER_CHANGE = lib.NPU_AFTER_CHANGE
    AFTER_WRITE = lib.NPU_AFTER_WRITE


class Trigger(NamedTuple):
    """See NpuTrigger. The condition may name the `VARIABLES`."""

    kind: TriggerKind = TriggerKind.BEFORE
    core: int = ANY_CORE
    pcs: range = range(2**32 - 1)
    instructions: int = 0
    condition: Expression = 1
    address: int = 0
    length: int = 0
    watched: bytes | None = None

    def row(self, nodes: "_Nodes", mask: Any) -> tuple[object, ...]:
        where = (self.core, self.pcs.start, self.pcs.stop, min(self.instructions, NEVER))
        root = -1 if self.condition == 1 else nodes.add(self.condition)
        guard = _guard(self.condition) if self.kind is TriggerKind.BEFORE else ()
        return (self.kind, *where, root, self.address, self.length, mask or ffi.NULL, *guard)


class Hit(NamedTuple):
    moment: Moment
    triggers: tuple[int, ...]
    previous: Moment  # of the instruction that a watchpoint fired after
    previous_pc: int
    old_value: int
    depth: int

    @classmethod
    def of(cls, raw: Any) -> "Hit | None":
        if not raw.fired_count:
            return None
        triggers = tuple(raw.fired[0 : raw.fired_count])
        moment, previous = Moment.of(raw.moment), Moment.of(raw.previous)
        return cls(moment, triggers, previous, raw.previous_pc, raw.old_value, raw.depth)


class Found:
    """What an armed search has found so far. It is valid only while the search is armed."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw

    @property
    def hit(self) -> Hit | None:
        return Hit.of(self._raw.hit)

    @property
    def writer(self) -> Site | None:
        """The last instruction that wrote the bytes `Search.written`."""
        return Site.of(self._raw.writer) if self._raw.written else None

    @property
    def calls(self) -> list[int]:
        """The pc of each call of the followed core that has not returned, innermost first."""
        depths = range(self._raw.depth)[::-1][: lib.NPU_MAX_CALLS]
        return [self._raw.calls[depth % lib.NPU_MAX_CALLS] for depth in depths]


class Search(NamedTuple):
    """See NpuSearch."""

    triggers: Sequence[Trigger] = ()
    after: Moment = START
    before: Moment = END
    find_last: bool = False
    followed_core: int = ANY_CORE
    depth: int = 0
    written: range = range(0)
    writer_core: int = ANY_CORE

    @property
    def until(self) -> int:
        """The first cycle that it need not run."""
        return self.before.cycle if self.before.core == ANY_CORE else self.before.cycle + 1

    @contextmanager
    def armed(self, handle: Any) -> Iterator[Found]:
        """For `DebugMachine.searching`."""
        nodes = _Nodes()
        masks = [t.watched and ffi.from_buffer("uint8_t[]", t.watched) for t in self.triggers]
        rows = [t.row(nodes, mask) for t, mask in zip(self.triggers, masks, strict=True)]
        triggers, tree = ffi.new("NpuTrigger[]", rows), ffi.new("NpuNode[]", nodes.rows)
        search = (
            triggers,
            len(rows),
            tree,
            self.after,
            self.before,
            self.find_last,
            self.followed_core,
            self.depth,
            self.written.start,
            len(self.written),
            self.writer_core,
        )
        if not lib.npu_arm(handle, ffi.new("NpuSearch *", search)):
            raise MemoryError
        try:
            yield Found(lib.npu_found(handle))
        finally:
            lib.npu_arm(handle, ffi.NULL)


# The last three are not names that a user can write.
VARIABLES = {f"x{number}": (lib.NPU_REGISTER, number) for number in range(REGISTERS)} | {
    "block_idx": (lib.NPU_BLOCK_IDX, 0),
    "sub_block_idx": (lib.NPU_SUB_BLOCK_IDX, 0),
    "core_id": (lib.NPU_CORE_ID, 0),
    "cycle": (lib.NPU_CYCLE, 0),
    "<pc>": (lib.NPU_PC, 0),
    "<pass>": (lib.NPU_PASS, 0),
    "<depth>": (lib.NPU_DEPTH, 0),
}
_OPERATORS = {
    ("?:", 3): lib.NPU_CHOOSE,
    ("+", 2): lib.NPU_ADD,
    ("-", 2): lib.NPU_SUBTRACT,
    ("*", 2): lib.NPU_MULTIPLY,
    ("/", 2): lib.NPU_DIVIDE,
    ("%", 2): lib.NPU_REMAINDER,
    ("&", 2): lib.NPU_AND,
    ("|", 2): lib.NPU_OR,
    ("^", 2): lib.NPU_XOR,
    ("<<", 2): lib.NPU_SHIFT_LEFT,
    (">>", 2): lib.NPU_SHIFT_RIGHT,
    ("<", 2): lib.NPU_LESS,
    ("==", 2): lib.NPU_EQUAL,
}
# The other operators, in terms of those.
_ROUNDS_UP = ("&&", ("%", "a", "b"), ("==", ("<", "a", 0), ("<", "b", 0)))
_DERIVED: dict[tuple[str, int], Expression] = {
    ("+", 1): "a",
    ("-", 1): ("-", 0, "a"),
    ("~", 1): ("^", "a", -1),
    ("!", 1): ("==", "a", 0),
    ("!=", 2): ("!", ("==", "a", "b")),
    (">", 2): ("<", "b", "a"),
    ("<=", 2): ("!", ("<", "b", "a")),
    (">=", 2): ("!", ("<", "a", "b")),
    ("&&", 2): ("?:", "a", ("!=", "b", 0), 0),
    ("||", 2): ("?:", "a", 1, ("!=", "b", 0)),
    ("min", 2): ("?:", ("<", "a", "b"), "a", "b"),
    ("max", 2): ("?:", ("<", "a", "b"), "b", "a"),
    ("ceil_div", 2): ("+", ("/", "a", "b"), _ROUNDS_UP),
    ("align_up", 2): ("*", ("ceil_div", "a", "b"), "b"),
}


def core_can_test(condition: Expression) -> bool:
    """Whether a condition is made only of integers, `VARIABLES` and their operators."""
    if isinstance(condition, tuple):
        key = (str(condition[0]), len(condition) - 1)
        return (key in _OPERATORS or key in _DERIVED) and all(map(core_can_test, condition[1:]))
    return isinstance(condition, int) or (isinstance(condition, str) and condition in VARIABLES)


def _guard(condition: Expression) -> tuple[int, ...]:
    """A register, and a run of its values for which a condition is false; or nothing."""
    match condition:
        case ("&&", first, _):
            return _guard(first)
        case (operator, str(name), int(value)) if VARIABLES[name][0] == lib.NPU_REGISTER:
            least, most = -(2**63), 2**63 - 1
            low, high = {
                "==": (value + 1, value + NEVER),
                "!=": (value, value),
                "<": (value, most),
                "<=": (value + 1, most),
                ">": (least, value),
                ">=": (least, value - 1),
            }.get(str(operator), (1, 0))
            return VARIABLES[name][1], low % 2**64, min(high - low + 1, NEVER)
    return ()


class _Nodes:
    """The rows of an NpuNode array."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, list[int], int]] = []

    def add(self, expression: Expression, bound: dict[str, int] | None = None) -> int:
        """Returns the index of the root. `bound` gives the nodes of a derived operator's names."""
        if isinstance(expression, str):
            if bound:
                return bound[expression]
            operator, value = VARIABLES[expression]
            self.rows.append((operator, [], value))
        elif isinstance(expression, tuple):
            operands = [self.add(operand, bound) for operand in expression[1:]]
            key = (str(expression[0]), len(operands))
            if key in _DERIVED:
                return self.add(_DERIVED[key], dict(zip("ab", operands, strict=False)))
            self.rows.append((_OPERATORS[key], operands, 0))
        else:
            self.rows.append((lib.NPU_CONSTANT, [], int(expression)))
        return len(self.rows) - 1
