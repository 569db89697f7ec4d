"""What the core reports, as typed records. npu.h says what each field means."""

from enum import IntEnum
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Self

from .._core import lib
from ..isa.elements import TYPES, ElementType
from ..isa.machine import Pipe
from ..isa.operands import TYPE_CODES
from ..isa.table.scalar import RESULT_REGISTERS

_TYPES = {TYPE_CODES[name]: element for name, element in TYPES.items()}


class Status(IntEnum):
    PAUSED = lib.NPU_PAUSED
    REACHED = lib.NPU_REACHED
    STOPPED = lib.NPU_STOPPED
    FINISHED = lib.NPU_FINISHED
    FAULTED = lib.NPU_FAULTED
    OUT_OF_MEMORY = lib.NPU_OUT_OF_MEMORY


class FindingKind(IntEnum):
    OUT_OF_BOUNDS = lib.NPU_OUT_OF_BOUNDS
    WRONG_MEMORY = lib.NPU_WRONG_MEMORY
    MISALIGNED = lib.NPU_MISALIGNED
    BAD_OPERAND = lib.NPU_BAD_OPERAND
    READ_ONLY = lib.NPU_READ_ONLY
    BAD_INSTRUCTION = lib.NPU_BAD_INSTRUCTION
    TRAP = lib.NPU_TRAP
    TIMEOUT = lib.NPU_TIMEOUT
    DEADLOCK = lib.NPU_DEADLOCK
    SKIPPED_DATA = lib.NPU_SKIPPED_DATA
    RACE = lib.NPU_RACE
    MISSING_BARRIER = lib.NPU_MISSING_BARRIER
    BUFFER_OVERRUN = lib.NPU_BUFFER_OVERRUN
    FLAG_DOUBLE_SET = lib.NPU_FLAG_DOUBLE_SET
    FLAG_LEFT_SET = lib.NPU_FLAG_LEFT_SET
    UNDEFINED_DATA = lib.NPU_UNDEFINED_DATA
    UNWRITTEN_OUTPUT = lib.NPU_UNWRITTEN_OUTPUT
    OPERAND_OVERLAP = lib.NPU_OPERAND_OVERLAP
    LAYOUT_MISMATCH = lib.NPU_LAYOUT_MISMATCH
    SCALAR_CACHE = lib.NPU_SCALAR_CACHE
    NON_FINITE = lib.NPU_NON_FINITE
    COUNTER_OVERFLOW = lib.NPU_COUNTER_OVERFLOW
    TYPE_MISMATCH = lib.NPU_TYPE_MISMATCH
    LOST_RESULT = lib.NPU_LOST_RESULT
    UNSORTED_INPUT = lib.NPU_UNSORTED_INPUT
    CARD_LIMIT = lib.NPU_CARD_LIMIT

    def __str__(self) -> str:
        """As users see it, such as `out-of-bounds`."""
        return self.name.lower().replace("_", "-")

    @property
    def is_fault(self) -> bool:
        """A fault ends the run. The other kinds come from checks."""
        return self < FindingKind.RACE


class Reason(IntEnum):
    """Tells the cases of one kind of finding apart."""

    PLAIN = lib.NPU_PLAIN
    ZERO_DIVISOR = lib.NPU_ZERO_DIVISOR
    COUNTER_FULL = lib.NPU_COUNTER_FULL
    GATHER_OFFSET = lib.NPU_GATHER_OFFSET
    PAST_THE_END = lib.NPU_PAST_THE_END
    BAD_TARGET = lib.NPU_BAD_TARGET
    NOT_ON_THIS_CORE = lib.NPU_NOT_ON_THIS_CORE
    CROSS_COUNTER = lib.NPU_CROSS_COUNTER
    CROSS_UNMATCHED = lib.NPU_CROSS_UNMATCHED
    BACKWARD = lib.NPU_BACKWARD
    MAYBE_REVERSED = lib.NPU_MAYBE_REVERSED
    ACROSS_CORES = lib.NPU_ACROSS_CORES
    ACROSS_BLOCKS = lib.NPU_ACROSS_BLOCKS
    WITHIN_REPEAT = lib.NPU_WITHIN_REPEAT
    ACROSS_REPEATS = lib.NPU_ACROSS_REPEATS
    NO_DCCI = lib.NPU_NO_DCCI
    SHARED_LINE = lib.NPU_SHARED_LINE
    STALE_LINE = lib.NPU_STALE_LINE
    LATE_DCCI = lib.NPU_LATE_DCCI
    ORIGIN_UNKNOWN = lib.NPU_ORIGIN_UNKNOWN
    ALONG_DEPTH = lib.NPU_ALONG_DEPTH
    ALONG_LINES = lib.NPU_ALONG_LINES
    RESULT_REGISTER = lib.NPU_RESULT_REGISTER
    SPOILT_RESULT = lib.NPU_SPOILT_RESULT
    OUTSIDE_FIELD = lib.NPU_OUTSIDE_FIELD
    SHORT_STRIDE = lib.NPU_SHORT_STRIDE
    GAP_OUTSIDE_FIELD = lib.NPU_GAP_OUTSIDE_FIELD
    WRITES_TWICE = lib.NPU_WRITES_TWICE
    UNALIGNED_SCALAR = lib.NPU_UNALIGNED_SCALAR
    NO_SUCH_FLAG = lib.NPU_NO_SUCH_FLAG
    TWO_MODES = lib.NPU_TWO_MODES
    UNITS_FULL = lib.NPU_UNITS_FULL
    OVERLAP_ON_CARD = lib.NPU_OVERLAP_ON_CARD
    SCALE_WORD = lib.NPU_SCALE_WORD
    LEFT_OUT = lib.NPU_LEFT_OUT


class Activity(IntEnum):
    IDLE = lib.NPU_IDLE
    RUNNING = lib.NPU_RUNNING
    WAITS_FOR_FLAG = lib.NPU_WAITS_FOR_FLAG
    WAITS_FOR_CLEAR = lib.NPU_WAITS_FOR_CLEAR
    WAITS_FOR_UNITS = lib.NPU_WAITS_FOR_UNITS
    WAITS_FOR_QUEUE = lib.NPU_WAITS_FOR_QUEUE
    WAITS_FOR_DRAIN = lib.NPU_WAITS_FOR_DRAIN
    WAITS_FOR_CROSS = lib.NPU_WAITS_FOR_CROSS


class Totals(NamedTuple):
    cycles: int
    instructions: int
    blocks_done: int
    cores: int
    findings: int
    prints: int
    l2_fills: int
    sum_gave_infinity: bool

    @classmethod
    def of(cls, raw: Any) -> Self:
        return cls._make(attrgetter(*cls._fields)(raw))


class Site(NamedTuple):
    """One execution of one instruction."""

    core: int
    block: int
    pc: int
    passes: int  # how often this block had run the instruction before
    order: int  # rises with dispatch order within a core's block
    cycle: int

    @classmethod
    def of(cls, raw: Any) -> Self:
        return cls(raw.core, raw.block, raw.pc, getattr(raw, "pass"), raw.order, raw.cycle)


class FlagDetails(NamedTuple):
    src: int
    dst: int
    id: int
    sets: int
    core: int


class Fractal(NamedTuple):
    row: int
    column: int


class TypedValue(NamedTuple):
    value: int
    register: int
    given: ElementType | None
    used: ElementType | None


class RawFinding(NamedTuple):
    """A finding in numbers. The package `report` turns it into words."""

    kind: FindingKind
    reason: Reason
    occurrences: int
    site: Site
    has_other: bool
    other: Site
    operand: int  # the position of the address operand concerned
    other_operand: int
    writes: bool
    other_writes: bool
    address: int
    length: int
    # Each of the rest serves only some kinds.
    operands: dict[int, int]  # by position, those that the instruction gave, if they are known
    buffer: int
    pipe: Pipe
    other_pipe: Pipe
    missing_bytes: int
    flag: FlagDetails
    pitch: tuple[int, int]  # as written, and as used
    misplaced: tuple[Fractal, Fractal, Fractal, int]  # before, found, expected, the load's pc
    typed: TypedValue
    order: tuple[int, float, float]  # the record, its score, and the score before it

    @classmethod
    def of(cls, raw: Any) -> Self:
        flag, places, typed = raw.flag, raw.misplaced, raw.typed
        before, found, expected = (
            Fractal(each.row, each.column)
            for each in (places.before, places.found, places.expected)
        )
        return cls(
            kind=FindingKind(raw.kind),
            reason=Reason(raw.reason),
            occurrences=raw.count,
            site=Site.of(raw.site),
            has_other=raw.has_other,
            other=Site.of(raw.other),
            operand=raw.operand,
            other_operand=raw.other_operand,
            writes=raw.writes,
            other_writes=raw.other_writes,
            address=raw.address,
            length=raw.length,
            operands={at: value for at, value in enumerate(raw.operands) if raw.given >> at & 1},
            buffer=raw.buffer,
            pipe=Pipe(raw.pipe),
            other_pipe=Pipe(raw.other_pipe),
            missing_bytes=raw.missing_bytes,
            flag=FlagDetails(flag.src, flag.dst, flag.id, flag.sets, flag.core),
            pitch=(raw.pitch.written, raw.pitch.used),
            misplaced=(before, found, expected, places.load_pc),
            typed=TypedValue(
                typed.value, typed.reg, _TYPES.get(typed.given), _TYPES.get(typed.used)
            ),
            order=(raw.order.record, raw.order.score, raw.order.previous),
        )


class EndlessLoop(NamedTuple):
    core: int
    block: int
    pc: int  # at which the state came back
    registers: dict[int, int]  # the control state there
    pcs: frozenset[int]  # the loop's instructions
    loads: tuple[int, ...]  # those among them that load what its branches test


class PipeView(NamedTuple):
    activity: Activity
    site: Site  # of the instruction that runs or waits
    src: int  # these three say what it waits for
    dst: int
    id: int
    queued: int
    in_flight: int
    instructions: int
    busy_cycles: int

    @classmethod
    def of(cls, raw: Any) -> Self:
        numbers = (getattr(raw, name) for name in cls._fields[2:])
        return cls(Activity(raw.activity), Site.of(raw.site), *numbers)


class FlagView(NamedTuple):
    sets: int
    waits: int
    set_pc: int  # of the last set
    up_at: int  # the cycle at which that set takes effect

    @property
    def is_up(self) -> bool:
        return self.sets != self.waits


def core_kind(pipe_mask: int) -> str:
    if not pipe_mask >> Pipe.V & 1:
        return "cube"
    return "coupled" if pipe_mask >> Pipe.M & 1 else "vector"


class CoreView:
    """A copy of one core's control state. The large parts are converted when first read."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self.pipe_mask: int = raw.pipe_mask
        self.active: bool = raw.active
        self.block: int = raw.block
        self.sub_block: int = raw.sub_block
        self.blocks_done: int = raw.blocks_done
        self.pc: int = raw.pc
        self.cycle: int = raw.cycle
        self.active_cycles: int = raw.active_cycles
        self.instructions: int = raw.instructions
        self.icache_hits: int = raw.icache_hits
        self.icache_misses: int = raw.icache_misses

    @property
    def kind(self) -> str:
        """One of cube, vector and coupled."""
        return core_kind(self.pipe_mask)

    def has(self, pipe: Pipe) -> bool:
        return bool(self.pipe_mask >> pipe & 1)

    @cached_property
    def registers(self) -> list[int]:
        return list(self._raw.registers)

    @property
    def results(self) -> dict[str, int]:
        """The result registers that have a defined value, by name."""
        values, defined = self._raw.results, self._raw.defined_results
        return {name: values[at] for at, name in enumerate(RESULT_REGISTERS) if defined >> at & 1}

    @cached_property
    def cross_counters(self) -> list[int]:
        return list(self._raw.cross_counters)

    @cached_property
    def pipes(self) -> list[PipeView]:
        """By Pipe, with those that the core lacks."""
        return [PipeView.of(pipe) for pipe in self._raw.pipes]

    @cached_property
    def flags(self) -> list[list[list[FlagView]]]:
        """By source pipe, destination pipe and event id."""
        return [
            [[FlagView(f.sets, f.waits, f.set_pc, f.up_at) for f in events] for events in row]
            for row in self._raw.flags
        ]
