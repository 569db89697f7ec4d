"""One published timing of a whole kernel, and how to run it here."""

from collections.abc import Mapping
from typing import NamedTuple

Figures = Mapping[str, float]  # by the key of a chip file


class Case(NamedTuple):
    name: str
    family: str  # the cases of one source and one kind of work, which a fit leaves out together
    kernel: str
    defines: Mapping[str, int]
    silicon: float  # microseconds of task time; for the bank cases, cycles per add
    pipes: Mapping[str, float] = {}  # microseconds, as a mean over the cores used
    blocks: int | None = None
    launch: str = "cold"
    card: Mapping[str, float] = {}  # how the card that was measured differs from the 910B1
    scale: int = 1  # the kernel runs on this fraction of the data
    noise: float = 0.02  # how far its time may be from what the chip does, for a fit
    ladder: str = ""  # cases of one ladder do the same work, so their ranking means something


def pipe_times(names: str, *times: float) -> dict[str, float]:
    return dict(zip(names.split(), times, strict=True))
