"""Bank conflicts. A move is suggested only after the core's own cost model has tried it."""

from collections.abc import Iterator
from typing import NamedTuple

from ...engine.profiler import Cause
from ...isa.binary import Buffer
from ...isa.machine import Memory, Pipe
from .evidence import Evidence, Tip, Tips

DATABLOCK_BYTES, REPEAT_DATABLOCKS = 32, 8
MOST_ROWS, WEIGHED_ROWS = 3, 64


class Move(NamedTuple):
    saved: float
    words: str


def bank_conflicts(evidence: Evidence) -> Tips:
    lost = evidence.path[:, Cause.BANKS]
    tips: dict[str, Tip] = {}
    for row in sorted(evidence.rows(lost > 0), key=lambda row: -lost[row])[:MOST_ROWS]:
        fix = _stride_fix(evidence, row)
        cause = fix or _conflict_cause(evidence, row)
        best = Move(lost[row], "") if fix else _best_move(evidence, row)
        message = f"{cause}; {best.words}" if best.words else cause
        gain = min(best.saved, evidence.headroom)
        tips.setdefault(best.words or f"{row}", Tip("bank-conflict", row, message, gain))
    yield from tips.values()


def _best_move(evidence: Evidence, row: int) -> Move:
    """The first move, and so the simplest, that saves nearly as much as the best."""
    moves = [*_buffer_moves(evidence, row), *_operand_moves(evidence, row), Move(0, "")]
    most = max(move.saved for move in moves)
    return next(move for move in moves if move.saved >= 0.8 * most)


def _operand_name(evidence: Evidence, row: int, operand: int) -> str:
    return evidence.run.index.operand(int(evidence.insns["pc"][row]), operand).name


def _stride_fix(evidence: Evidence, row: int) -> str:
    insn, groups = evidence.insns[row], evidence.chip.banks.groups
    for operand, stride in enumerate(insn["block_strides"].tolist()):
        used = len({datablock * stride % groups for datablock in range(REPEAT_DATABLOCKS)})
        if stride and insn["addresses"][operand] and used < min(REPEAT_DATABLOCKS, groups):
            name = _operand_name(evidence, row, operand)
            where = "one bank group" if used == 1 else f"{used} bank groups"
            return (
                f"{name}_bs={stride} puts a repeat's datablocks in {where}; "
                f"pad each row by {DATABLOCK_BYTES} bytes, to make the stride {stride + 1}"
            )
    return ""


def _conflict_cause(evidence: Evidence, row: int) -> str:
    _, first, second = evidence.insns["addresses"][row].tolist()
    groups = evidence.chip.banks.groups
    apart = (first - second) // DATABLOCK_BYTES % groups
    if second and first != second and min(apart, groups - apart) < REPEAT_DATABLOCKS:
        return "both sources are in one bank group"
    return "the destination shares a bank with a source"


def _distances(evidence: Evidence) -> list[int]:
    """The bytes by which to try moving data.

    Half of the bank groups comes first, since it separates two dense operands. The last two
    distances reach another bank of the same group.
    """
    turn = evidence.chip.banks.groups * DATABLOCK_BYTES
    near = [turn // 2, *range(DATABLOCK_BYTES, turn, DATABLOCK_BYTES)]
    return near + [evidence.chip.banks.span + distance for distance in (turn // 2, 0)]


def _saving(evidence: Evidence, row: int, moves: list[int]) -> float:
    """The critical cycles that the instruction would save with its operands moved, or lose."""
    insn, now = evidence.insns[row], evidence.conflict_cycles(row)
    change = now - evidence.conflict_cycles(row, moves)
    if now:
        return float(evidence.path[row, Cause.BANKS] * change / now)
    return float(evidence.path[row, Cause.WORK] * change * insn["count"] / max(insn["interval"], 1))


def _buffer_moves(evidence: Evidence, row: int) -> Iterator[Move]:
    """Padding before a buffer moves the later buffers too, so other instructions are weighed."""
    buffers = [b for b in evidence.run.launch.kernel.buffers if b.memory is Memory.UB]
    room = evidence.chip.memory.ub - max((b.offset + b.size for b in buffers), default=0)
    vector = evidence.rows((evidence.insns["pipe"] == Pipe.V) & (evidence.piped_path > 0))
    weighed = {row, *sorted(vector, key=lambda other: -evidence.piped_path[other])[:WEIGHED_ROWS]}
    names = {evidence.buffer_name(row, operand) for operand in range(3)}
    for buffer in (b for b in reversed(buffers) if b.name in names):
        for distance in (d for d in _distances(evidence) if d <= room):
            saved = sum(
                _saving(evidence, r, _padded(evidence, r, buffer, distance)) for r in weighed
            )
            words = f"move {buffer.name} by {distance} bytes"
            padding = f".buffer {buffer.name}_pad, ub, u8[{distance}]"
            yield Move(saved, f"{words}, with `{padding}` before it")


def _padded(evidence: Evidence, row: int, buffer: Buffer, distance: int) -> list[int]:
    addresses = evidence.insns["addresses"][row].tolist()
    return [distance if address >= buffer.address else 0 for address in addresses]


def _operand_moves(evidence: Evidence, row: int) -> Iterator[Move]:
    addresses = evidence.insns["addresses"][row].tolist()
    for operand in (operand for operand in (2, 1, 0) if addresses[operand]):
        name = _operand_name(evidence, row, operand)
        buffer = evidence.buffer_name(row, operand)
        what = f"the data of {name}, in {buffer}," if buffer else f"the data of {name}"
        for distance in (d for d in _distances(evidence) if d < evidence.chip.banks.span):
            moved = [distance if address == addresses[operand] else 0 for address in addresses]
            # Other instructions that use the data may lose, so only half of the saving counts.
            yield Move(_saving(evidence, row, moved) / 2, f"move {what} by {distance} bytes")
