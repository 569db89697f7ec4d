"""Codecs between the fields of a Binary and JSON. Each checks what it reads, and trusts nothing."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .expression import MAX_TREE_DEPTH, MAX_TREE_SIZE, Expression, is_operator, tree_extent

_NAME = re.compile(r"[^\W\d]\w*")


class Invalid(ValueError):
    """A value is not what the format allows. `path` leads to it."""

    def __init__(self, problem: str):
        super().__init__(problem)
        self.path: list[str] = []

    def __str__(self) -> str:
        return " ".join(filter(None, (".".join(self.path), self.args[0])))


class Codec(NamedTuple):
    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value
    required: bool = True  # if not, a record that lacks it reads it as null


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Invalid(problem)


def checked(test: Callable[[Any], object], expected: str) -> Codec:
    def read(value: Any) -> Any:
        require(test(value), f"is not {expected}")
        return value

    return Codec(read)


def integer(low: int, high: int) -> Codec:
    return checked(lambda v: type(v) is int and low <= v <= high, f"an integer in {low}..{high}")


TEXT = checked(lambda value: isinstance(value, str), "a string")
NAME = checked(lambda value: isinstance(value, str) and _NAME.fullmatch(value), "a name")
FLAG = checked(lambda value: isinstance(value, bool), "true or false")
_LIST = checked(lambda value: isinstance(value, list), "a list")
_OBJECT = checked(lambda value: isinstance(value, dict), "an object")
_INTEGER = integer(-(2**63), 2**64 - 1)


def choice(options: Mapping[str, Any]) -> Codec:
    """One of the `options`, stored as its key."""
    key = checked(lambda v: isinstance(v, str) and v in options, f"one of {', '.join(options)}")
    return Codec(lambda value: options[key.read(value)], str)


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.read(value),
        lambda value: None if value is None else codec.write(value),
    )


def added(codec: Codec) -> Codec:
    """A list that the first release did not write. A record that lacks it reads it as empty."""
    return Codec(lambda value: codec.read([] if value is None else value), codec.write, False)


def sequence(codec: Codec, make: Callable[[Any], Any] = list) -> Codec:
    return Codec(
        lambda values: make(map(codec.read, _LIST.read(values))),
        lambda values: [codec.write(value) for value in values],
    )


def pairs(key: Codec, value: Codec) -> Codec:
    """A dict, stored as a list of [key, value]."""
    pair = checked(lambda item: isinstance(item, list) and len(item) == 2, "a list of pairs")
    return Codec(
        lambda items: {key.read(k): value.read(v) for k, v in map(pair.read, _LIST.read(items))},
        lambda items: [[key.write(k), value.write(v)] for k, v in items.items()],
    )


def record(make: Callable[..., Any], **fields: Codec) -> Codec:
    """An object with these attributes. Other keys are skipped, so that a format can grow."""

    def read(value: Any) -> Any:
        _OBJECT.read(value)
        values = {}
        for name, codec in fields.items():
            try:
                require(name in value or not codec.required, "is missing")
                values[name] = codec.read(value.get(name))
            except Invalid as error:
                error.path.insert(0, name)
                raise
        return make(**values)

    return Codec(read, lambda item: {k: c.write(getattr(item, k)) for k, c in fields.items()})


def _read_bytes(value: Any) -> bytes:
    try:
        return bytes.fromhex(TEXT.read(value))
    except ValueError:
        raise Invalid("is not hexadecimal") from None


def _read_number(value: Any) -> float:
    if isinstance(value, dict) and value.get("float") in ("inf", "-inf", "nan"):
        return float(value["float"])
    number: float = value if isinstance(value, float) else _INTEGER.read(value)
    return number


def _write_number(value: float) -> Any:
    return value if math.isfinite(value) else {"float": str(value)}


def _read_tree(value: Any, depth: int = 1) -> Expression:
    require(depth <= MAX_TREE_DEPTH, "nests too deeply")
    if isinstance(value, str):
        return str(NAME.read(value))
    if not isinstance(value, list):
        number = _read_number(value)
        require(isinstance(number, float) or number < 2**63, "holds too large an integer")
        return number
    known = value and isinstance(value[0], str) and is_operator(value[0], len(value) - 1)
    require(known, "has an unknown operator")
    tree = (value[0], *(_read_tree(operand, depth + 1) for operand in value[1:]))
    require(depth > 1 or tree_extent(tree)[0] <= MAX_TREE_SIZE, "is too long")
    return tree


def _write_tree(tree: Expression) -> Any:
    if isinstance(tree, tuple):
        return [_write_tree(part) for part in tree]
    return tree if isinstance(tree, str) else _write_number(tree)


BYTES = Codec(_read_bytes, bytes.hex)
NUMBER = Codec(_read_number, _write_number)
EXPRESSION = Codec(_read_tree, _write_tree)
