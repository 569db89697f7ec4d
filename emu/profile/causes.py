"""The words for what a cycle was spent on, and for the pipes."""

from ..engine.profiler import Cause
from ..isa.machine import CROSS_IDS, Pipe

BUSY = slice(Cause.WORK, Cause.FLAG)
STALLED = slice(Cause.FLAG, Cause.NOTHING)

# In the order in which data passes through them.
PIPE_ORDER = (Pipe.S, Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX, Pipe.V, Pipe.MTE3)
TRACK_NAMES = {pipe: pipe.name for pipe in PIPE_ORDER} | {
    Pipe.S: "SCALAR",
    Pipe.M: "CUBE",
    Pipe.FIX: "FIXP",
    Pipe.V: "VECTOR",
}

# The JSON name, and the phrase.
_WORDS = {
    Cause.WORK: ("work", "work"),
    Cause.LATENCY: ("latency", "latency"),
    Cause.BANKS: ("bank-conflict", "bank conflicts"),
    Cause.GM: ("gm", "GM under load"),
    Cause.ICACHE: ("icache", "I-cache misses"),
    Cause.DCACHE: ("dcache", "D-cache misses"),
    Cause.FLAG: ("flag", "flag {peer}, {pipe}, {id}"),
    Cause.CLEAR: ("flag-still-set", "flag {pipe}, {peer}, {id} still set"),
    Cause.UNITS: ("unit-flag", "unit flag"),
    Cause.CROSS: ("cross-flag", "cross-core flag {id}"),
    Cause.QUEUE: ("queue-full", "full {peer} queue"),
    Cause.BARRIER: ("barrier", "pipe_barrier"),
    Cause.DRAIN: ("drain", "halt, until the pipes finish"),
    Cause.NOTHING: ("launch", "launch"),
    Cause.SIGNAL: ("flag-latency", "flag latency"),
    Cause.SCALAR: ("scalar", "scalar code"),
}


def name_of(cause: int) -> str:
    return _WORDS[Cause(cause)][0]


def phrase_of(cause: int, pipe: int = 0, detail: int = 0) -> str:
    """`detail` is the other pipe and the event id, as the core packs them."""
    peer, event_id = divmod(detail, CROSS_IDS)
    return _WORDS[Cause(cause)][1].format(pipe=Pipe(pipe), peer=Pipe(peer), id=event_id)
