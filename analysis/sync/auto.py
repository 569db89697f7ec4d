"""`.sync auto`: the instructions that make a kernel mean what it would if it ran in sequence."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ...isa.binary import Kernel
from ...isa.encoding import Encoded, Value
from ...isa.machine import Pipe
from ...isa.table import BY_NAME
from ..flow import Flow
from .balance import Balance
from .dependences import ORDERED_SHAPES, Assumptions, Dependences
from .event_ids import EventIds
from .graph import Graph, Place
from .ordering import Action, Ordering
from .planner import Planner
from .symbolic import bounds


class Spot(NamedTuple):
    """Ahead of an instruction: above its labels, where jumps do not come, or below them."""

    pc: int
    below_labels: bool


class Insertion(NamedTuple):
    """A branch's label counts instructions, and stays within its own spot."""

    encoded: Encoded
    earlier: int  # the indices of the two instructions that it helps to order
    later: int
    advice: str


class _Everywhere:
    def above(self, pc: int) -> Spot:
        return Spot(pc, False)

    def before(self, pc: int) -> Spot:
        return Spot(pc, True)

    def is_shared(self, place: Place) -> bool:
        return False

    def register_name(self, pc: int, register: int) -> str:
        return f"x{register}"


def plan_insertions(
    kernel: Kernel, code: Sequence[Encoded], entries: Collection[int], assumptions: Assumptions
) -> Mapping[Spot, list[Insertion]]:
    """`kernel` gives the declarations. In `code` and `entries`, a pc counts instructions."""
    graph = Graph(Flow(dict(enumerate(code)), entries), _Everywhere())
    dependences = Dependences(kernel, graph, assumptions)
    balance = Balance(dependences)
    ordering = Ordering(dependences, ignored=balance.unproven)
    found: dict[Spot, list[Insertion]] = {}
    spelled = cache(_instruction_of)
    for spot, syncs in Planner(dependences, ordering, EventIds(balance.used)).plan().items():
        assert isinstance(spot, Spot)
        insertions = found.setdefault(spot, [])
        for action, src, dst, event, cause, _ in syncs:
            assert cause
            earlier, later = graph.nodes[cause.earlier].code[-1], graph.nodes[cause.later].code[-1]
            if action is Action.SMALL_MMAD_BARRIER:
                tests = _skip_if_large(dependences, graph.at_place[spot])
                insertions += (Insertion(test, earlier, later, cause.advice) for test in tests)
            encoded = spelled(action, src, dst, event)
            insertions.append(Insertion(encoded, earlier, later, cause.advice))
    return found


def _instruction_of(action: Action, src: Pipe, dst: Pipe, event: Value) -> Encoded:
    if action is Action.FLUSH:
        return _instruction("dcci")
    if action in (Action.SET, Action.WAIT):
        name = "set_flag" if action is Action.SET else "wait_flag"
        return _instruction(name, src=Value(int(src)), dst=Value(int(dst)), id=event)
    return _instruction(
        "pipe_barrier", pipe=Value(len(Pipe) if action is Action.BARRIER_ALL else int(src))
    )


def _instruction(name: str, **operands: Value) -> Encoded:
    return Encoded(BY_NAME[name], (), operands)


def _skip_if_large(dependences: Dependences, mmads: Sequence[int]) -> list[Encoded]:
    """Branches that jump over one instruction if the cube orders this mmad by itself.

    They need no register: they try each shape of C that is just large enough, the flattest first.
    """
    operands = dependences.last[mmads[0]].operands
    sizes = {name: [bounds(dependences.mmad_size(at, name)) for at in mmads] for name in "mn"}
    least = {name: min(low for low, _ in sizes[name]) for name in "mn"}
    most = {name: max(high for _, high in sizes[name]) for name in "mn"}
    tests: list[tuple[str, str, int]] = []
    for m, n in ORDERED_SHAPES:
        if m <= most["m"] and n <= most["n"]:
            tests += [("blt", "m", m)] if m > least["m"] else []
            tests += [("bge", "n", n)] if n > least["n"] else [("j", "", 0)]
            if n <= least["n"]:
                break
    if any(name and operands[name].scale <= 0 for _, name, _ in tests):
        return []
    branches = []
    for index, (mnemonic, name, size) in enumerate(tests):
        label = Value(len(tests) - index + (mnemonic != "blt"))
        if mnemonic == "j":
            branches.append(_instruction("j", label=label))
        else:
            offset, register, scale, _ = operands[name]
            limit = Value(math.ceil((size - offset) / scale))
            branches.append(_instruction(mnemonic, a=Value(0, register), b=limit, label=label))
    return branches
