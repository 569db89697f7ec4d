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
    size = len(dependences.graph.nodes)

    def distance(touch: Touch) -> int:
        if touch.at >= at:
            return at - touch.at + (loop.latch - loop.head + 1 if loop else size)
        return at - touch.at + (size if loop and not loop.holds(touch.at) else 0)

    sources = latest(dependences, dependences.gathered(fact), at, loop)
    if not (source := min(sources, key=distance, default=None)):
        return Cause(at, at), Pipe.S
    advice = next(
        filter(None, _advices(dependences, source.at, at, dependences.gathered(fact))), ""
    )
    return Cause(source.at, at, advice), source.pipe


def _advices(dependences: Dependences, earlier: int, later: int, classes: int) -> Iterator[str]:
    touches = *dependences.steps[earlier].touches, *dependences.steps[later].touches
    if all(touch.footprint.doubt is Doubt.NONE for touch in touches):
        return
    for source in dependences.steps[earlier].touches:
        for sink in dependences.steps[later].touches:
            if sink.any_awaited & source.any_made & classes:
                yield _advice(dependences, source, sink)


def _advice(dependences: Dependences, source: Touch, sink: Touch) -> str:
    doubts = {source.footprint.doubt, sink.footprint.doubt}
    if source.address == sink.address and source.at < sink.at:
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
