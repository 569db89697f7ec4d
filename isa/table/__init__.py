"""The instruction table: the one source of the encoder, the decoders and the reference."""

from collections.abc import Sequence
from functools import cache

from ..instruction import Access, Cost, Instruction, Kind, Trait
from ..machine import Pipe
from . import copies, cube, fixpipe, loads, rearrange, scalar, sync, vector

UNITS = {
    "scalar": scalar.ROWS,
    "sync": sync.ROWS,
    "vector": (*vector.ROWS, *rearrange.ROWS),
    "mte": (*copies.ROWS, *loads.ROWS, *fixpipe.ROWS),
    "cube": cube.ROWS,
}
ROWS: tuple[Instruction, ...] = tuple(row for rows in UNITS.values() for row in rows)
BY_OPCODE = {row.opcode: row for row in ROWS}
BY_NAME = {name: row for row in ROWS for name in (row.name, *row.aliases)}
KEYWORDS = tuple(dict.fromkeys(o.keywords for row in ROWS for o in row.operands if o.keywords))
# The handlers that serve several operations, each of which has C code of its own.
COMPUTING_HANDLERS = ("elementwise", "logic", "reduce")
_DATA_COSTS = (Cost.PATH, Cost.VECTOR, Cost.MERGE, Cost.COMPRESS, Cost.CUBE)


def check_rows(rows: Sequence[Instruction]) -> None:
    """Raises ValueError for a row that the core could not run or time. The build calls it."""
    names = [name for row in rows for name in (row.name, *row.aliases)]
    if len({row.opcode for row in rows}) != len(rows) or len(set(names)) != len(names):
        raise ValueError("two rows of the instruction table share an opcode or a name")
    for row in rows:
        if problem := _problem(row):
            raise ValueError(f"the row of {row.name} {problem}")


def _problem(row: Instruction) -> str | None:
    is_queued = row.pipe is not Pipe.S
    if is_queued != bool(row.handler):
        return "must have a handler if, and only if, a queued pipe runs it"
    if is_queued != (row.cost in _DATA_COSTS):
        return f"has the cost {row.cost.name}, which is not one of pipe {row.pipe}"
    if (row.cost is Cost.PATH) != (row.path is not None):
        return "must have a path if, and only if, its cost is PATH"
    if (row.cost is Cost.VECTOR) != (row.shape is not None):
        return "must have a shape if, and only if, its cost is VECTOR"
    if not row.operation and (not row.form or row.handler in COMPUTING_HANDLERS):
        return "names no operation"
    unstated = [operand.name for operand in row.addresses if operand.access is Access.NONE]
    if unstated and Trait.SCALAR_ACCESS not in row.traits:
        return f"does not say whether it reads or writes {unstated[0]}"
    return None


@cache
def form_fields(form: str) -> tuple[str, ...]:
    """The members of a form's C operand struct, addresses first."""
    operands = [operand for row in ROWS if row.form == form for operand in row.operands]
    operands.sort(key=lambda operand: operand.kind is not Kind.ADDRESS)
    return tuple(dict.fromkeys(operand.field for operand in operands))
