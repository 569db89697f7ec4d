"""Which earlier access a node is waiting for, and what its author could say to spare that."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

from ...isa.machine import Pipe, tensor_index
from ..dataflow import Loop
from .classes import Touch
from .dependences import Dependences
from .ordering import Cause
from .regions import Doubt

_MOST_CLASSES_TRIED = 16
_NO_DOUBTS = Doubt.NONE, Doubt.NONE
_NODE = attrgetter("at")


def latest(dependences: Dependences, classes: int, at: int, loop: Loop | None) -> Iterator[Touch]:
    """For each class, its last access before `at`; round `loop`, if it has none before."""
    for bit in islice(bits(classes & ~1), _MOST_CLASSES_TRIED):
        touches = dependences.classes.members[bit]
        index = bisect_left(touches, at, key=_NODE)
        if loop and not (index and loop.holds(touches[index - 1].at)):
            index = bisect_left(touches, loop.latch + 1, key=_NODE)
        yield touches[index - 1]


def cause_of(dependences: Dependences, at: int, fact: int, loop: Loop | None) -> tuple[Cause, Pipe]:
    """The latest source has most likely heard of the others, so it is waited for first."""
    size, classes = len(dependences.graph.nodes), dependences.gathered(fact)
    source, least = None, 0
    for touch in latest(dependences, classes, at, loop):
        distance = at - touch.at
        if touch.at >= at:
            distance += loop.latch - loop.head + 1 if loop else size
        elif loop and not loop.holds(touch.at):
            distance += size
        if source is None or distance < least:
            source, least = touch, distance
    if source is None:
        return Cause(at, at), Pipe.S
    return Cause(source.at, at, _first_advice(dependences, source.at, at, classes)), source.pipe


def _first_advice(dependences: Dependences, earlier: int, later: int, classes: int) -> str:
    for source in dependences.steps[earlier].touches:
        for sink in dependences.steps[later].touches:
            is_cause = sink.any_awaited & source.any_made & classes
            if is_cause and (advice := _advice(dependences, source, sink)):
                return advice
    return ""


def _advice(dependences: Dependences, source: Touch, sink: Touch) -> str:
    doubts = source.footprint.doubt, sink.footprint.doubt
    if doubts == _NO_DOUBTS or (source.address == sink.address and source.at < sink.at):
        return ""
    if Doubt.POINTER in doubts:
        return "an address cannot be traced: write it as a buffer or a tensor plus an offset"
    tensors, index = dependences.kernel.tensors, tensor_index(sink.home[0])
    if Doubt.TENSOR in doubts and not sink.is_tile and 0 <= index < len(tensors):
        name = tensors[index].name
        return f"if the tiles of {name} never overlap, declare `.disjoint {name}`"
    if sink.footprint.doubt is Doubt.OFFSET and source.at >= sink.at and source.pipe != sink.pipe:
        buffers = (b for b in dependences.kernel.buffers if b.address == sink.home[0])
        if (
            sink.footprint.rest != 0
            and sink.footprint.slot == 0
            and (buffer := next(buffers, None))
        ):
            return (
                f"if {buffer.name} has slots, pick them with a counter, as in {buffer.name}[i % 2]"
            )
    return ""


def bits(mask: int) -> Iterator[int]:
    """The highest first."""
    while mask:
        yield (bit := mask.bit_length() - 1)
        mask ^= 1 << bit
