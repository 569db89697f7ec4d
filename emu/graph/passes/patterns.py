"""Finds a tree of operators in a network.

A pattern is one of:
    "x"                       any tensor, the same one wherever the name recurs
    0.5                       a constant that has this one value
    ("Mul", pattern, ...)     the result of that operator; Add and Mul match either way round
    [pattern, ...]            any of these
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..network import F16, Network

Pattern = Any
Names = dict[str, str]


def match(network: Network, pattern: Pattern, name: str) -> Names | None:
    """The tensor for each name in the pattern, if the tensor `name` is computed in this way."""
    return next(_matches(network, pattern, name, {}), None)


def _matches(network: Network, pattern: Pattern, name: str, found: Names) -> Iterator[Names]:
    if isinstance(pattern, str):
        if found.get(pattern, name) == name:
            yield found | {pattern: name}
    elif isinstance(pattern, list):
        for choice in pattern:
            yield from _matches(network, choice, name, found)
    elif isinstance(pattern, tuple):
        kind, *operands = pattern
        if operator := network.producer(name, kind):
            yield from _match_each(network, operands, operator.inputs, found)
            if kind in ("Add", "Mul"):
                yield from _match_each(network, operands, operator.inputs[::-1], found)
    elif (value := network.scalar(name)) is not None:
        tolerance = 1e-3 if network.tensors[name].dtype == F16 else 2e-5
        if math.isclose(value, pattern, rel_tol=tolerance):
            yield found


def _match_each(
    network: Network, patterns: Sequence[Pattern], names: Sequence[str], found: Names
) -> Iterator[Names]:
    if not patterns:
        yield found
    elif names:
        for more in _matches(network, patterns[0], names[0], found):
            yield from _match_each(network, patterns[1:], names[1:], more)


def other_operand(inputs: Sequence[str], name: str) -> str:
    return inputs[1] if inputs[0] == name else inputs[0]
