"""Runs a launch again, slowly, to explain what the first run showed. See npu_replay.h."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from .._core import ffi, lib
from ..host.resources import out_of_memory
from ..isa.binary import Tensor
from ..isa.elements import ElementType, to_bits
from ..launch import Array, Launch
from ..launch.options import CHECKS
from ..launch.prepare import OUTPUT_ROLES
from .machine import Machine
from .records import Site, Status

_CHUNK = 1 << 17  # elements at a time, so that the second pass finds them in the host's cache


class Cause(IntEnum):
    MADE_INFINITY = lib.NPU_MADE_INFINITY
    SUM_OVERFLOW = lib.NPU_SUM_OVERFLOW
    MADE_NAN = lib.NPU_MADE_NAN
    NAN_FROM_INFINITY = lib.NPU_NAN_FROM_INFINITY


class Maker(NamedTuple):
    """An instruction that made NaN or inf."""

    pc: int
    cause: Cause


class Spoilt(NamedTuple):
    """The elements of one output that go back to the same instructions."""

    makers: tuple[Maker, ...]  # the first cause first
    tensor: Tensor
    first: int  # the first element's index, in row-major order
    value: float  # of that element
    elements: int


@contextmanager
def _replay(launch: Launch, *checks: str) -> Iterator[Machine]:
    allow = tuple(kind for kind in CHECKS if kind not in checks)
    options = replace(launch.options, check=True, allow=allow, threads=1)
    with Machine(replace(launch, options=options)) as machine:
        yield machine


# ---- NaN and inf


def may_be_spoilt(machine: Machine) -> bool:
    """Whether a finished run needs the replay: the quick test that every clean run passes."""
    outputs = (t for t in machine.launch.kernel.tensors if t.role in OUTPUT_ROLES)
    return machine.totals().sum_gave_infinity or any(
        _has_non_finite(machine.tensors[t.name], t) for t in outputs if t.element.kind == "float"
    )


@cache
def _infinities(element: ElementType) -> tuple[int, int]:
    return to_bits(np.inf, element), to_bits(-np.inf, element)


def _has_non_finite(array: Array, tensor: Tensor) -> bool:
    # The largest bits, signed and unsigned, show it several times faster than np.isfinite does.
    size = tensor.element.size
    signed, unsigned = (array.reshape(-1).view(f"{kind}{size}") for kind in "iu")
    highest, lowest = _infinities(tensor.element)
    return any(
        signed[at : at + _CHUNK].max() >= highest or unsigned[at : at + _CHUNK].max() >= lowest
        for at in range(0, signed.size, _CHUNK)
    )


@contextmanager
def _following_non_finite(launch: Launch) -> Iterator[Machine]:
    with _replay(launch, "undefined-data") as machine:
        if not lib.npu_follow_non_finite(machine.handle):
            raise out_of_memory("the search for the origin of NaN and inf does not fit")
        yield machine


def find_spoilt_outputs(launch: Launch) -> list[Spoilt]:
    with _following_non_finite(launch) as machine:
        machine.run_to_end()
        if machine.status is not Status.FINISHED:
            return []
        tensors = enumerate(launch.kernel.tensors)
        outputs = [(number, t) for number, t in tensors if t.role in OUTPUT_ROLES]
        return [each for number, t in outputs for each in _spoilt_in(machine, number, t)]


def _spoilt_in(machine: Machine, number: int, tensor: Tensor) -> Iterator[Spoilt]:
    pointer = lib.npu_tensor_tags(machine.handle, number)
    if pointer == ffi.NULL:
        return
    values = machine.tensors[tensor.name].reshape(-1)
    tags = np.frombuffer(ffi.buffer(pointer, values.nbytes), np.uint8)[:: values.itemsize]
    for tag in np.flatnonzero(np.bincount(tags)[1:]) + 1:
        if not (makers := _makers(machine, int(tag))):
            continue
        places = np.flatnonzero(tags == tag)
        # A sort passes a tag on to finite values too.
        if makers[-1].cause is not Cause.SUM_OVERFLOW:
            places = places[~np.isfinite(values[places].astype(np.float64))]
        if places.size:
            yield Spoilt(makers, tensor, int(places[0]), values[places[0]].item(), places.size)


def _makers(machine: Machine, tag: int) -> tuple[Maker, ...]:
    makers = []
    while tag and (origin := lib.npu_origin(machine.handle, tag)).cause >= Cause.MADE_INFINITY:
        makers.append(Maker(origin.pc, Cause(origin.cause)))
        tag = origin.parent
    return tuple(reversed(makers))


def first_non_finite(launch: Launch) -> tuple[Site, Maker] | None:
    """The first instruction that makes NaN or inf, whether or not an output depends on it."""
    with _following_non_finite(launch) as machine:
        site = ffi.new("NpuSite *")
        while not machine.ended and not lib.npu_first_non_finite(machine.handle, site):
            machine.run()
        # Other cores, and instructions that were dispatched earlier, may not have got so far yet.
        machine.run()
        makers = _makers(machine, lib.npu_first_non_finite(machine.handle, site))
        return (Site.of(site), makers[-1]) if makers else None


# ---- Writers


def last_writers(launch: Launch, addresses: Sequence[int]) -> list[Site | None]:
    """The instruction that last wrote each of some addresses in GM, which are sorted."""
    writers = ffi.new("NpuWriter[]", [(address,) for address in addresses])
    with _replay(launch) as machine:
        if not lib.npu_note_writers(machine.handle, writers, len(writers)):
            raise out_of_memory("the search for the writers does not fit")
        machine.run_to_end()
    return [Site.of(each.writer) if each.written else None for each in writers]
