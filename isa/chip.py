"""Chip files: strict loading of a shipped or a user's TOML description, and writing one out."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..diag.spelling import closest, listed
from ..diag.text_files import NotText, decode_text
from .chip_c import c_declarations, initializer, limits_initializer, nest
from .chip_features import TABLES, FeatureError, Lacks, read_fields, read_lacks
from .chip_schema import BY_PATH, FORMAT, KEYS, MAX_CORES, FieldLimit, Key, Value

__all__ = [
    "SHIPPED",
    "Chip",
    "ChipError",
    "c_declarations",
    "load_chip",
    "parse_chip",
    "to_c",
    "to_toml",
]

SHIPPED = ("davinci", "310", "310b", "310p", "910", "910b", "910b2", "910b3", "910b4")
# A user's file with the name of a chip that was shipped later keeps its meaning.
_RESERVED = ("davinci", "910b")
_FOLDER = Path(__file__).parent / "chips"
_HEADER = ("format", "extends", "name", "description")
_TABLES = {path[:at] for path in BY_PATH for at, char in enumerate(path) if char == "."}
_MAX_FILE_BYTES = 1 << 20
_KIND_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    tuple: "a list of two numbers",
}


class ChipError(ValueError):
    """A chip that cannot be used. The message names the file and the key."""


class Chip(SimpleNamespace):
    """The keys of a chip file as attributes (`chip.memory.ub`), and by path in `values`."""

    name: str
    description: str
    values: dict[str, Value]
    lacks: Lacks
    fields: dict[str, FieldLimit]


def load_chip(name_or_path: str | os.PathLike[str]) -> Chip:
    """A shipped chip by its name, or else a user's file."""
    name = os.fspath(name_or_path)
    is_file = os.path.isfile(name)  # noqa: PTH113 - unlike Path's, it takes any string
    if name.lower() in (_RESERVED if is_file else SHIPPED):
        return _shipped(name.lower())
    if not os.path.exists(name):  # noqa: PTH110
        raise ChipError(
            f"there is no chip or chip file '{name}'{_suggestion(name, SHIPPED)}"
            f" (the shipped chips are {listed(SHIPPED, 'and')})"
        )
    return parse_chip(_read(Path(name)), name)


def parse_chip(text: str, source: str = "chip") -> Chip:
    """The chip that `text` describes. `source` names it in errors, and if it has no `name`."""
    try:
        return _build(tomllib.loads(text.removeprefix("\ufeff")), Path(source).stem)
    except RecursionError:
        raise ChipError(f"{source}: values are nested too deeply") from None
    except (ChipError, FeatureError) as error:
        raise ChipError(f"{source}: {error}") from None
    except ValueError as error:
        raise ChipError(f"{source}: not valid TOML: {error}") from None


def to_toml(chip: Chip) -> str:
    """A file that holds every key, and so means the same whatever the shipped chips become."""
    header = {"format": FORMAT, "name": chip.name, "description": chip.description}
    tables: dict[str, str] = {}
    for path, value in (header | chip.values).items():
        table, _, name = path.rpartition(".")
        tables[table] = tables.get(table, "") + f"{name} = {_spell(value)}\n"
    for kind, entries in chip.lacks._asdict().items():
        if entries:
            tables[f"lacks.{kind}"] = _assignments(entries)
    for name, limit in chip.fields.items():
        tables[f"fields.{name}"] = _assignments(limit.given() or {"multiple": 1})
    return "\n".join(f"[{table}]\n{body}" if table else body for table, body in tables.items())


def _assignments(entries: dict[str, Any]) -> str:
    return "".join(f"{_spell(name)} = {_spell(value)}\n" for name, value in entries.items())


def to_c(chip: Chip) -> dict[str, Any]:
    """The initializer for `ffi.new("NpuChip *", ...)`."""
    return initializer(chip.values) | limits_initializer(chip.lacks.flags, chip.fields)


@cache
def _shipped(name: str) -> Chip:
    return parse_chip((_FOLDER / f"{name}.toml").read_text("utf-8"), name)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ChipError(f"{path}: cannot read the chip file: {error.strerror}") from None
    if len(data) > _MAX_FILE_BYTES:
        raise ChipError(f"{path}: too large to be a chip file")
    try:
        text = decode_text(data).text
    except NotText:
        raise ChipError(f"{path}: not a text file") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _build(document: dict[str, Any], default_name: str) -> Chip:
    _check_format(document.get("format", FORMAT))
    name = _text(document, "name") or default_name
    description = _text(document, "description")
    body = {key: value for key, value in document.items() if key not in _HEADER + TABLES}
    base = _base(document)
    # Figures that a user has changed are no longer the ones that were fitted.
    given = base.values | {"calibrated": False} if base else {}
    given |= dict(_entries(body))
    values = {key.path: _value_of(key, given) for key in KEYS}
    chip = Chip(name=name, description=description, values=values, **_attributes(nest(values)))
    chip.lacks = read_lacks(document.get("lacks", {}), base.lacks if base else None)
    chip.fields = read_fields(document.get("fields", {}), base.fields if base else {})
    for problem in _contradictions(chip):
        raise ChipError(problem)
    return chip


def _attributes(tree: dict[str, Any]) -> dict[str, Any]:
    return {
        name: SimpleNamespace(**_attributes(entry)) if isinstance(entry, dict) else entry
        for name, entry in tree.items()
    }


def _check_format(version: object) -> None:
    if type(version) is not int or version < 1:
        raise ChipError(f"format is {_spell(version)}, but must be {FORMAT}")
    if version > FORMAT:
        raise ChipError(
            f"the file has chip format {version}, but this npu-emu reads up to format {FORMAT};"
            " upgrade npu-emu"
        )


def _text(document: dict[str, Any], key: str) -> str:
    value = document.get(key, "")
    if not isinstance(value, str):
        raise ChipError(f"{key} is {_spell(value)}, but must be a string")
    return value


def _base(document: dict[str, Any]) -> Chip | None:
    if "extends" not in document:
        return None
    base = _text(document, "extends")
    if base.lower() not in SHIPPED:
        raise ChipError(f"extends is {_spell(base)}, but must be {listed(map(_spell, SHIPPED))}")
    return _shipped(base.lower())


def _entries(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Value]]:
    for name, value in table.items():
        path = prefix + name
        if path in BY_PATH:
            yield path, _checked(BY_PATH[path], value)
        elif path not in _TABLES:
            raise ChipError(f"unknown key '{path}'{_key_hint(path)}")
        elif isinstance(value, dict):
            yield from _entries(value, f"{path}.")
        else:
            raise ChipError(f"{path} is {_spell(value)}, but must be a table, as in [{path}]")


def _key_hint(path: str) -> str:
    known = [*_HEADER, *TABLES, *BY_PATH, *_TABLES]
    name = path.rpartition(".")[2]
    if "." in path and (name in _HEADER or name in BY_PATH):
        return f"; '{name}' belongs above the first [table]"
    elsewhere = [other for other in BY_PATH if other.endswith(f".{name}")]
    return f"; did you mean '{elsewhere[0]}'?" if len(elsewhere) == 1 else _suggestion(path, known)


def _suggestion(word: str, known: Iterable[str]) -> str:
    match = closest(word, known)
    return f"; did you mean '{match}'?" if match else ""


def _checked(key: Key, value: Any) -> Value:
    def wrong(rule: str) -> ChipError:
        return ChipError(f"{key.path} is {_spell(value)}, but must be {rule}")

    if key.kind is tuple:
        if not isinstance(value, list) or len(value) != 2:
            raise wrong(_KIND_NAMES[tuple])
        return tuple(_checked(key._replace(kind=float), item) for item in value)  # type: ignore[misc]
    if type(value) not in ((int, float) if key.kind is float else (key.kind,)):
        raise wrong(_KIND_NAMES[key.kind])
    if key.kind is bool:
        return bool(value)
    if not key.low <= value <= key.high:
        raise wrong(f"in {key.low}..{key.high}")
    if key.kind is float:
        return float(value)
    if value % key.multiple:
        raise wrong(f"a multiple of {key.multiple}")
    if key.power_of_two and value.bit_count() != 1:
        raise wrong("a power of two")
    return int(value)


def _value_of(key: Key, given: dict[str, Value]) -> Value:
    value = given.get(key.path, key.default)
    if value is None:
        raise ChipError(
            f'{key.path} is missing; give it, or start from a shipped chip with extends = "davinci"'
        )
    return value


def _contradictions(chip: Chip) -> Iterator[str]:
    if chip.split != (chip.vector_cores > 0):
        rule = "at least 1 when split is true" if chip.split else "0 when split is false"
        yield f"vector_cores is {chip.vector_cores}, but must be {rule}"
    if (cores := chip.groups * (1 + chip.vector_cores)) > MAX_CORES:
        yield f"groups is {chip.groups}, which makes {cores} cores; the most is {MAX_CORES}"
    sets, rest = divmod(chip.icache.size, chip.icache.line * chip.icache.ways)
    if rest or sets.bit_count() != 1:
        yield (
            f"icache.size is {chip.icache.size}, but must be icache.line * icache.ways"
            " times a power of two"
        )
    if chip.dcache.size < chip.dcache.line:
        yield f"dcache.size is {chip.dcache.size}, but must be at least dcache.line"
    if chip.gm.min_piece > chip.l2.line:
        yield f"gm.min_piece is {chip.gm.min_piece}, but must be at most l2.line"


def _spell(value: object) -> str:
    """A value as TOML writes it; JSON differs only in inf, nan and DEL."""
    import json

    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, default=str, ensure_ascii=False).replace("\x7f", "\\u007f")
