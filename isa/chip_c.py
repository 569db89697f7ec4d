"""A chip as the C core sees it: the NpuChip struct, and the values that fill one."""

from collections.abc import Container, Mapping
from typing import Any

from .chip_schema import (
    KEYS,
    MAX_FIELD_LIMITS,
    PATHS,
    QUEUED_PIPES,
    VECTOR_OPCODES,
    FieldLimit,
    Key,
    Value,
    flag_pair,
)
from .machine import Pipe
from .table import BY_NAME, form_fields

_C_TYPES: dict[type[Value], str] = {bool: "bool", int: "uint32_t", float: "double"}
# Tables that C indexes by pipe or by opcode, where a file names their entries.
_ARRAYS = {
    "queue_depth": f"uint32_t queue_depth[{len(Pipe)}];",
    "in_flight": f"uint32_t in_flight[{len(Pipe)}];",
    "cycles": "double cycles[256][2];",
}


def nest(flat: dict[str, Any]) -> dict[str, Any]:
    """Turns {"a.b": 1} into {"a": {"b": 1}}."""
    tree: dict[str, Any] = {}
    for path, value in flat.items():
        *tables, name = path.split(".")
        table = tree
        for part in tables:
            table = table.setdefault(part, {})
        table[name] = value
    return tree


def _members(tree: dict[str, Any]) -> str:
    return " ".join(_member(name, entry) for name, entry in tree.items())


def _member(name: str, entry: Key | dict[str, Any]) -> str:
    if isinstance(entry, Key):
        return f"{_C_TYPES[entry.kind]} {name};"
    if name in PATHS:
        return f"NpuPath {name};"
    return _ARRAYS.get(name) or f"struct {{ {_members(entry)} }} {name};"


def c_declarations() -> str:
    """The typedefs of NpuChip and its parts, in C that cffi can parse."""
    tree = nest({key.path: key for key in KEYS})
    path = _members(tree["paths"]["gm_to_ub"])
    chip = "\n".join(f"  {_member(name, entry)}" for name, entry in tree.items())
    return f"""typedef struct {{ {path} }} NpuPath;
typedef struct {{ uint8_t opcode, operand; int64_t min, max, multiple; }} NpuFieldLimit;
typedef struct {{
{chip}
  uint8_t missing_flags[{len(Pipe)}]; // by source pipe: a bit for each destination
  uint32_t field_count;
  NpuFieldLimit fields[{MAX_FIELD_LIMITS}];
}} NpuChip;"""


def initializer(values: dict[str, Value]) -> dict[str, Any]:
    tree = nest(values)
    for name in ("queue_depth", "in_flight"):
        tree[name] = [1, *(tree[name][pipe] for pipe in QUEUED_PIPES)]
    by_opcode = {VECTOR_OPCODES[name]: pair for name, pair in tree["vector"]["cycles"].items()}
    tree["vector"]["cycles"] = [by_opcode.get(code, ()) for code in range(max(by_opcode) + 1)]
    return tree


def limits_initializer(flags: Container[str], fields: Mapping[str, FieldLimit]) -> dict[str, Any]:
    """The members that come from the tables `lacks.flags` and `fields`."""
    missing = [sum(1 << dst for dst in Pipe if flag_pair(src, dst) in flags) for src in Pipe]
    limits = []
    for name, limit in fields.items():
        mnemonic, operand = name.split(".")
        row = BY_NAME[mnemonic]
        position = form_fields(row.form).index(row.operand(operand).field)
        limits.append((row.opcode, position, limit.min, limit.max, limit.multiple))
    return {"missing_flags": missing, "field_count": len(limits), "fields": limits}
