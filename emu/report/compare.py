"""Compares a run's outputs with what the user expects."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..diag.findings import Finding, Related
from ..diag.location import Location
from ..engine.prints import format_float
from ..engine.replays import last_writers
from ..errors import LaunchError
from ..isa.elements import BF16, F16, F32
from ..isa.machine import tensor_address
from ..launch import Array, Launch
from ..launch.inputs import receive
from ..launch.tensors import conform
from ..result import Result
from .context import aside, note_at
from .patterns import describe_indices, describe_pattern

_CHUNK = 1 << 18  # elements at a time, so that comparing takes no memory to speak of
_LISTED = 5
_WATCHED = 1 << 16
_FLOATS = {"float16": F16, "bfloat16": BF16, "float32": F32}


@dataclass(frozen=True)
class Tolerance:
    """An element matches if |found - expected| <= atol + rtol * |expected|. NaN matches NaN.

    An output matches if at most the fraction `max_mismatch` of its elements do not.
    """

    rtol: float = 0.0
    atol: float = 0.0
    max_mismatch: float = 0.0

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if not 0 <= value < math.inf:
                raise LaunchError.saying(f"{name} is {value}, but must be finite and at least 0")
        if not 0 <= self.max_mismatch <= 1:
            message = f"max_mismatch is {self.max_mismatch}, but must be a fraction from 0 to 1"
            raise LaunchError.saying(message, fix="one element in a thousand is 0.001")

    def __str__(self) -> str:
        parts = [f"rtol {self.rtol:g}, atol {self.atol:g}"] if self.rtol or self.atol else []
        if self.max_mismatch:
            parts.append(f"max mismatch {self.max_mismatch:g}")
        return ", ".join(parts)


class Comparison:
    """Two arrays of one shape and type, element by element."""

    def __init__(self, found: Array, expected: Array, tolerance: Tolerance):
        self.found, self.expected, self.tolerance = found, expected, tolerance
        self.count = 0  # of elements that differ
        self.wrong = np.zeros(found.size, bool)  # untouched pages take no memory
        self._worst = (-1.0, 0)
        flat, flat_expected = found.reshape(-1), expected.reshape(-1)
        for start in range(0, found.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            places, errors = _differences(flat[part], flat_expected[part], tolerance)
            self.count += places.size
            self.wrong[start + places] = True
            if places.size and errors.max() > self._worst[0]:
                self._worst = (float(errors.max()), start + int(places[errors.argmax()]))

    @property
    def matches(self) -> bool:
        return self.count == 0 or self.count / self.found.size <= self.tolerance.max_mismatch

    def mismatch(self, name: str, location: Location, *writers: Related) -> Finding:
        places = np.flatnonzero(self.wrong)
        first = places[:_LISTED].tolist()
        tolerance = f" ({self.tolerance})" if str(self.tolerance) else ""
        message = f"{name} differs in {self.count} of {self.found.size} elements{tolerance}, at "
        message += ", ".join(self.subscript(index) for index in first)
        notes = [self._values_at(name, index) for index in first]
        if self.count > _LISTED:
            message += f" ... {self.subscript(int(places[-1]))}"
            notes.append(self._values_at(name, self._worst[1], "furthest off: "))
        if self.count > 1:
            pattern = describe_pattern(self.wrong.reshape(self.found.shape))
            notes.append(Related("", 0, f"the differences are {pattern}"))
        return Finding.at(location, "mismatch", message, [*notes, *writers])

    def subscript(self, index: int) -> str:
        return f"[{', '.join(map(str, np.unravel_index(index, self.found.shape)))}]"

    def _values_at(self, name: str, index: int, title: str = "") -> Related:
        got, wanted = (_number(array.reshape(-1)[index]) for array in (self.found, self.expected))
        return Related("", 0, f"{title}{name}{self.subscript(index)} is {got}, expected {wanted}")


class Verdict(NamedTuple):
    comparisons: dict[str, Comparison]  # for each output that is expected and was computed
    findings: list[Finding]


class Expectations:
    def __init__(self, launch: Launch, expected: Mapping[str, object], tolerance: Tolerance):
        """Raises LaunchError now, before the run, for data that no output could match."""
        self._launch, self._tolerance = launch, tolerance
        tensors = [launch.output(name) for name in expected]
        try:
            self._arrays = {
                t.name: conform(t, launch.shapes[t.name], receive(t.name, expected[t.name]))
                for t in tensors
            }
        except LaunchError as error:
            raise LaunchError(error.findings, launch.binary.sources) from None

    def compare(self, result: Result) -> Verdict:
        comparisons = {
            name: Comparison(result.outputs[name], expected, self._tolerance)
            for name, expected in self._arrays.items()
            if name in result.outputs
        }
        findings = [
            comparison.mismatch(
                name, self._launch.output(name).location, *self._writers(name, comparison)
            )
            for name, comparison in comparisons.items()
            if not comparison.matches
        ]
        return Verdict(comparisons, findings)

    def _writers(self, name: str, comparison: Comparison) -> Iterator[Related]:
        """Notes on what wrote the wrong elements, from a replay that watches a sample of them."""
        launch, tensor = self._launch, self._launch.output(name)
        places = np.flatnonzero(comparison.wrong)
        places = places[np.linspace(0, places.size - 1, min(places.size, _WATCHED), dtype=int)]
        base = tensor_address(launch.kernel.tensors.index(tensor))
        sites = last_writers(launch, (base + places * tensor.element.size).tolist())
        element = name + comparison.subscript(int(places[0]))
        if first := sites[0]:
            message = f"this {launch.index.mnemonic(first.pc)} wrote {element}"
            yield note_at(launch, first.pc, message + aside(launch, first))
        else:
            yield Related("", 0, f"nothing wrote {element}")
        blocks = sorted({site.block for site in sites if site})
        if comparison.count > 1 and 0 < len(blocks) < launch.blocks:
            which = describe_indices(blocks, "block")
            yield Related("", 0, f"of the {launch.blocks} blocks, they come from {which}")


def _differences(found: Array, expected: Array, tolerance: Tolerance) -> tuple[Array, Array]:
    """Where the elements differ, and by how much."""
    bits = f"u{found.itemsize}"
    places = np.flatnonzero(found.view(bits) != expected.view(bits))
    found, expected = found[places], expected[places]
    with np.errstate(invalid="ignore"):
        wide, wide_expected = found.astype(np.float64), expected.astype(np.float64)
        if found.dtype.kind in "iu":
            # Doubles cannot tell all 64-bit integers apart, but wrapping subtraction is exact.
            gap = np.maximum(found, expected) - np.minimum(found, expected)
            errors = gap.view(bits).astype(np.float64)
        else:
            errors = np.nan_to_num(np.abs(wide - wide_expected), nan=np.inf, posinf=np.inf)
        allowed = tolerance.atol + tolerance.rtol * np.abs(wide_expected)
        close = np.isfinite(errors) & (errors <= allowed)
    wrong = ~(close | (np.isnan(wide) & np.isnan(wide_expected)))
    return places[wrong], errors[wrong]


def _number(value: np.generic) -> str:
    element = _FLOATS.get(value.dtype.name)
    return format_float(value.item(), element) if element else str(value)
