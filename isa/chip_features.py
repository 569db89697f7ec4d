"""The tables `lacks` and `fields` of a chip file: what of the instruction set a chip goes without.

Their keys are names from the instruction table, so they are not listed in `chip_schema.py`.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ..diag.spelling import did_you_mean, listed
from .chip_schema import INT64_MAX, MAX_FIELD_LIMITS, FieldLimit, flag_pair
from .elements import ALL_TYPES
from .instruction import Kind
from .machine import Pipe
from .table import ROWS

TABLES = ("lacks", "fields")


class FeatureError(ValueError):
    """The message names the key."""


class Lacks(NamedTuple):
    """Each table maps what the chip lacks to what it uses instead."""

    instructions: dict[str, str]  # "vbrcb", or one of its variants: "mmad.f32"
    operands: dict[str, str]  # "copy_gm_to_ub.pad_value"
    types: dict[str, str]
    paths: dict[str, str]  # "l0c_to_gm"
    flags: dict[str, str]  # "m->mte3"


def read_lacks(tables: object, inherited: Lacks | None) -> Lacks:
    """An entry whose value is `false` takes back an inherited one."""
    lacks = {name: dict(getattr(inherited, name, {})) for name in Lacks._fields}
    for table, entries in _table("lacks", tables).items():
        _check_name("lacks", table, Lacks._fields)
        for name, instead in _dotted(f"lacks.{table}", entries):
            _check_name(f"lacks.{table}", name, _names()[table])
            if instead is False:
                lacks[table].pop(name, None)
            elif isinstance(instead, str):
                lacks[table][name] = instead
            else:
                raise FeatureError(
                    f"lacks.{table}.{name} must be a string that says what to use instead, or false"
                )
    return Lacks(**lacks)


def read_fields(table: object, inherited: dict[str, FieldLimit]) -> dict[str, FieldLimit]:
    """By `mnemonic.operand`. `false` takes back an inherited limit."""
    parts: dict[str, dict[str, Any]] = {}
    fields = dict(inherited)
    for path, value in _dotted("fields", table):
        if value is False and path in _names()["fields"]:
            fields.pop(path, None)
            continue
        name, _, part = path.rpartition(".")
        if path in _names()["fields"]:
            raise FeatureError(f"fields.{path} must be a table such as {{ max = 255 }}, or false")
        _check_name("fields", name or path, _names()["fields"])
        _check_name(f"fields.{name}", part, FieldLimit._fields)
        parts.setdefault(name, {})[part] = _limit_part(f"fields.{path}", part, value)
    for name, given in parts.items():
        fields[name] = limit = fields.get(name, FieldLimit())._replace(**given)
        if limit.min > limit.max:
            raise FeatureError(f"fields.{name}.min is {limit.min}, which is above its max")
    if len(fields) > MAX_FIELD_LIMITS:
        raise FeatureError(f"fields has {len(fields)} entries; the most is {MAX_FIELD_LIMITS}")
    return fields


def _limit_part(path: str, part: str, value: object) -> object:
    if part == "instead":
        is_good, rule = isinstance(value, str), "a string"
    elif part == "multiple":
        is_good = type(value) is int and 0 < value <= INT64_MAX and value.bit_count() == 1
        rule = "a power of two"
    else:
        is_good, rule = type(value) is int and abs(value) <= INT64_MAX, "a whole number of 64 bits"
    if not is_good:
        raise FeatureError(f"{path} must be {rule}")
    return value


def _table(path: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FeatureError(f"{path} must be a table, as in [{path}]")
    return value


def _dotted(path: str, table: object) -> Iterator[tuple[str, object]]:
    """TOML reads the bare key `mmad.f32` as a table in a table. This joins such keys again."""
    for key, value in _table(path, table).items():
        name = key.replace(" ", "")
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", leaf) for inner, leaf in _dotted(path, value))
        else:
            yield name, value


def _check_name(table: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        example = f"it takes {listed(known)}" if len(known) < 8 else f"one is {known[-1]}"
        raise FeatureError(
            f"unknown key '{name}' in {table}; {did_you_mean(name, known) or example}"
        )


@cache
def _names() -> dict[str, tuple[str, ...]]:
    """The keys that each table may have."""
    operands = [(f"{row.name}.{o.name}", row, o) for row in ROWS for o in row.operands]
    numeric = (Kind.INTEGER, Kind.ADDRESS)
    names = {
        "instructions": (row.spelled(each) for row in ROWS for each in ((), *row.variants)),
        "operands": (name for name, _, operand in operands if operand.optional),
        "types": iter(ALL_TYPES),
        "paths": (str(row.path) for row in ROWS if row.path),
        "flags": (flag_pair(src, dst) for src in Pipe for dst in Pipe if src != dst),
        "fields": (name for name, row, operand in operands if row.form and operand.kind in numeric),
    }
    return {table: tuple(dict.fromkeys(keys)) for table, keys in names.items()}
