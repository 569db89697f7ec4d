"""Lays out finished instructions as words, and works out the distance of each branch."""

import struct
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate, count
from typing import NamedTuple

from ..diag.location import Location
from ..isa.encoding import Encoded, Value, encode

_EXACT_PASSES = 8


class Placed(NamedTuple):
    """An instruction that lacks only the distance to its label.

    The constant of a scalar instruction may name its buffer too, as a hint that is not encoded.
    """

    encoded: Encoded
    target: int | None  # the index of the instruction that it may jump to
    location: Location


class Layout(NamedTuple):
    code: bytes
    pcs: list[int]  # of each instruction, and of the end
    locations: list[Location]


def lay_out(instructions: Iterable[Placed]) -> Layout:
    """Branches start short, and those that do not reach grow until none has to."""
    code: list[bytes] = []
    locations = []
    branches: dict[int, tuple[Encoded, int]] = {}
    flags: dict[object, bytes] = {}  # a long kernel has thousands, but few that differ
    for at, (encoded, target, location) in enumerate(instructions):
        locations.append(location)
        if encoded.row.form == "flag":
            key = encoded.row.opcode, *encoded.operands.items()
            if key not in flags:
                flags[key] = _packed(encode(encoded))
            code.append(flags[key])
            continue
        encoded = _without_hints(encoded)
        if target is not None:
            encoded.operands["label"] = Value()
            branches[at] = encoded, target
        code.append(_packed(encode(encoded)))
    far: set[int] = set()
    for attempt in count():
        if attempt == _EXACT_PASSES:  # each growth is causing another, so all grow at once
            far.update(branches)
        pcs = [size // 4 for size in accumulate(map(len, code), initial=0)]
        settled = True
        for at, (branch, target) in branches.items():
            branch.operands["label"] = Value(pcs[target] - pcs[at])
            words = _packed(encode(branch, at in far))
            if len(words) != len(code[at]):
                far.add(at)
                settled = False
            code[at] = words
        if settled:
            break
    return Layout(b"".join(code), pcs, locations)


def _packed(words: list[int]) -> bytes:
    return _packer(len(words))(*words)


@cache
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"<{count}I").pack


def _without_hints(encoded: Encoded) -> Encoded:
    row, suffixes, operands = encoded
    if not row.form:
        for value in operands.values():
            if value.buffer is not None and not row.addresses:
                plain = {name: each._replace(buffer=None) for name, each in operands.items()}
                return Encoded(row, suffixes, plain)
    return encoded
