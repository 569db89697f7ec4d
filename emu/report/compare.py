"""Compares a run's outputs with what the user expects."""

import math
from collections.abc import Mapping

import numpy as np

from ..diag.findings import Finding, Related
from ..engine.prints import format_float
from ..errors import LaunchError
from ..isa.binary import Tensor
from ..launch import Array, Launch
from ..launch.tensors import Shape, conform, receive
from ..result import Result

_CHUNK = 1 << 18  # elements at a time, so that comparing takes no memory to speak of
_LISTED = 5


class Expectations:
    """An element matches if |found - expected| <= atol + rtol * |expected|. NaN matches NaN."""

    def __init__(self, launch: Launch, expected: Mapping[str, object], rtol: float, atol: float):
        """Raises LaunchError now, before the run, for data that no output could match."""
        for name, tolerance in (("rtol", rtol), ("atol", atol)):
            if not 0 <= tolerance < math.inf:
                raise LaunchError.saying(
                    f"{name} is {tolerance}, but must be finite and at least 0"
                )
        self.rtol, self.atol = rtol, atol
        self.tensors = {name: launch.output(name) for name in expected}
        try:
            self.arrays = {
                name: conform(tensor, launch.shapes[name], receive(name, expected[name]))
                for name, tensor in self.tensors.items()
            }
        except LaunchError as error:
            raise LaunchError(error.findings, launch.binary.sources) from None

    def compare(self, result: Result) -> dict[str, Finding | None]:
        """For each output that is expected and was computed, its mismatch if it has one."""
        names = (name for name in self.tensors if name in result.outputs)
        return {name: self._compare(self.tensors[name], result.outputs[name]) for name in names}

    def _compare(self, tensor: Tensor, output: Array) -> Finding | None:
        found, expected = output.reshape(-1), self.arrays[tensor.name].reshape(-1)
        count, last, worst = 0, 0, (0.0, 0)
        first: list[int] = []
        for start in range(0, found.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            places, errors = self._differences(found[part], expected[part])
            if places.size:
                count, last = count + places.size, start + int(places[-1])
                first += (start + places[: _LISTED - len(first)]).tolist()
                if errors.max() > worst[0]:
                    worst = (float(errors.max()), start + int(places[errors.argmax()]))
        if not count:
            return None

        def note(index: int, title: str = "") -> Related:
            got, wanted = (_number(array[index].item(), tensor) for array in (found, expected))
            place = _place(output.shape, index)
            return Related("", 0, f"{title}{tensor.name}{place} is {got}, expected {wanted}")

        tolerance = f" (rtol {self.rtol:g}, atol {self.atol:g})" if self.rtol or self.atol else ""
        message = f"{tensor.name} differs in {count} of {found.size} elements{tolerance}, at "
        message += ", ".join(_place(output.shape, index) for index in first)
        notes = [note(index) for index in first]
        if count > _LISTED:
            message += f" ... {_place(output.shape, last)}"
            notes.append(note(worst[1], "furthest off: "))
        return Finding.at(tensor.location, "mismatch", message, notes)

    def _differences(self, found: Array, expected: Array) -> tuple[Array, Array]:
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
            close = np.isfinite(errors) & (errors <= self.atol + self.rtol * np.abs(wide_expected))
        wrong = ~(close | (np.isnan(wide) & np.isnan(wide_expected)))
        return places[wrong], errors[wrong]


def _place(shape: Shape, index: int) -> str:
    return f"[{', '.join(map(str, np.unravel_index(index, shape)))}]"


def _number(value: float, tensor: Tensor) -> str:
    return format_float(value, tensor.element) if tensor.element.kind == "float" else str(value)
