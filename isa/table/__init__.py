"""The instruction table: the one source of the encoder, the decoders and the reference."""

from ..instruction import Instruction, Kind
from . import cube, mte, scalar, sync, vector

UNITS = {
    "scalar": scalar.ROWS,
    "sync": sync.ROWS,
    "vector": vector.ROWS,
    "mte": mte.ROWS,
    "cube": cube.ROWS,
}
ROWS: tuple[Instruction, ...] = tuple(row for rows in UNITS.values() for row in rows)
BY_OPCODE = {row.opcode: row for row in ROWS}
BY_NAME = {name: row for row in ROWS for name in (row.name, *row.aliases)}
KEYWORDS = tuple(dict.fromkeys(o.keywords for row in ROWS for o in row.operands if o.keywords))

if len(BY_OPCODE) != len(ROWS) or len(BY_NAME) != sum(1 + len(row.aliases) for row in ROWS):
    raise ImportError("two rows of the instruction table share an opcode or a name")


def form_fields(form: str) -> tuple[str, ...]:
    """The members of a form's C operand struct, addresses first. A position is a *slot*."""
    operands = [operand for row in ROWS if row.form == form for operand in row.operands]
    operands.sort(key=lambda operand: operand.kind is not Kind.ADDRESS)
    return tuple(dict.fromkeys(operand.field for operand in operands))
