"""Lays out finished instructions as words, and works out the distance of each branch."""

import struct
from collections.abc import Sequence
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


def lay_out(instructions: Sequence[Placed]) -> tuple[bytes, list[int]]:
    """The code, and the pc of each instruction and of the end.

    Branches start short, and those that do not reach grow until none has to.
    """
    targets = {at: each.target for at, each in enumerate(instructions) if each.target is not None}
    for at in targets:
        instructions[at].encoded.operands["label"] = Value()
    code = [encode(_without_hints(each.encoded)) for each in instructions]
    far: set[int] = set()
    for attempt in count():
        if attempt == _EXACT_PASSES:  # each growth is causing another, so all grow at once
            far.update(targets)
        pcs = [0, *accumulate(map(len, code))]
        settled = True
        for at, target in targets.items():
            branch = _without_hints(instructions[at].encoded)
            branch.operands["label"] = Value(pcs[target] - pcs[at])
            words = encode(branch, at in far)
            if len(words) != len(code[at]):
                far.add(at)
                settled = False
            code[at] = words
        if settled:
            break
    return struct.pack(f"<{pcs[-1]}I", *(word for words in code for word in words)), pcs


def _without_hints(encoded: Encoded) -> Encoded:
    row, suffixes, operands = encoded
    if row.form or row.addresses:
        return encoded
    return Encoded(row, suffixes, {n: v._replace(buffer=None) for n, v in operands.items()})
