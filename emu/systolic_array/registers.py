"""Steps a systolic array cycle by cycle. Each value moves only to a neighbouring register.

Folds share nothing, so all are stepped side by side: an array of registers has the axes
[row fold, column fold, row, column]. Its cycles count once for each fold.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..isa.integers import ceil_div
from .counts import Counts

Array = NDArray[Any]
# What a register holds. Padding is a zero that fills a ragged fold, and is never read or written.
EMPTY, PADDING, DATA = range(3)


class Registers:
    """One register of each processing element: its value, and what kind of value that is."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]):
        self.values, self.kinds = np.zeros(shape, dtype), np.full(shape, EMPTY, np.int8)

    def shift_right(self, values: Array, kinds: Array) -> int:
        """Takes in a column at the left edge, and returns how many reads that took."""
        for own, entering in ((self.values, values), (self.kinds, kinds)):
            own[..., 1:], own[..., 0] = own[..., :-1], entering
        return int(np.count_nonzero(self.kinds[..., 0] == DATA))

    def shift_down(self, values: Array | int, kinds: Array | int) -> int:
        """Takes in a row at the top edge, and returns how many reads that took."""
        for own, entering in ((self.values, values), (self.kinds, kinds)):
            own[..., 1:, :], own[..., 0, :] = own[..., :-1, :], entering
        return int(np.count_nonzero(self.kinds[..., 0, :] == DATA))


class Feeder:
    """Gives the rows of a matrix to the lanes of one edge, each a cycle later than the last."""

    def __init__(self, matrix: Array, lanes: int):
        self.values, self.kinds = _padded(matrix, (lanes, 1))
        self.length, self.lanes = matrix.shape[1], np.arange(lanes)
        self.values, self.kinds = (
            x.reshape(-1, lanes, self.length) for x in (self.values, self.kinds)
        )

    def at(self, cycle: int) -> tuple[Array, Array]:
        """What enters in that cycle, as [fold, lane]."""
        positions = cycle - self.lanes
        due = (positions >= 0) & (positions < self.length)
        chosen = np.s_[:, self.lanes, np.where(due, positions, 0)]
        return np.where(due, self.values[chosen], 0), np.where(due, self.kinds[chosen], EMPTY)


class SystolicArray:
    """`steps` yields each cycle's phase. After the last, `product` and `counts` are complete.

    `across` moves right. `down` moves down, or is loaded that way and then stays. `sums` stay
    and are drained downwards, or move down all the time.
    """

    def __init__(self, a: Array, b: Array, rows: int, columns: int, dataflow: str):
        # Holding A is the same as holding B in the transposed product.
        self._is_transposed, self._holds_sums = dataflow == "is", dataflow == "os"
        self._left, self._right = (b.T, a.T) if self._is_transposed else (a, b)
        self._rows, self._columns = rows, columns
        held = (len(self._left) if self._holds_sums else len(self._right)), self._right.shape[1]
        shape = (ceil_div(held[0], rows), ceil_div(held[1], columns), rows, columns)
        self.across, self.down, self.sums = (Registers(shape, a.dtype) for _ in range(3))
        self._folds = shape[0] * shape[1]
        self._output = np.zeros((0, 0), a.dtype)
        self._cycles = {"load": 0, "compute": 0, "drain": 0}
        self._left_reads = self._right_reads = self._writes = 0

    @property
    def product(self) -> Array:
        product = self._output[: len(self._left), : self._right.shape[1]]
        return np.ascontiguousarray(product.T if self._is_transposed else product)

    @property
    def counts(self) -> Counts:
        load, compute, drain = (self._folds * cycles for cycles in self._cycles.values())
        reads = self._left_reads, self._right_reads
        a_reads, b_reads = reads[::-1] if self._is_transposed else reads
        return Counts(self._folds, load + compute, drain, a_reads, b_reads, self._writes)

    def steps(self) -> Iterator[str]:
        for phase in self._hold_sums() if self._holds_sums else self._hold_an_operand():
            self._cycles[phase] += 1
            yield phase

    def _compute_cycles(self, feeder: Feeder) -> Iterator[int]:
        """Moves the operands right, until the last one has met the last element."""
        cycle = 0
        while True:
            values, kinds = feeder.at(cycle)
            self._left_reads += self.across.shift_right(values[:, None], kinds[:, None])
            if not self.across.kinds.any():
                return
            yield cycle
            cycle += 1

    def _hold_sums(self) -> Iterator[str]:
        top = Feeder(self._right.T, self._columns)
        for cycle in self._compute_cycles(Feeder(self._left, self._rows)):
            self._right_reads += self.down.shift_down(*top.at(cycle))
            self.sums.values += self.across.values * self.down.values
            np.maximum(self.sums.kinds, self._product_kinds(), out=self.sums.kinds)
            yield "compute"
        self.down.shift_down(0, EMPTY)

        drained = []
        while self.sums.kinds.any():
            drained.append(self.sums.values[..., -1, :].copy())
            self._writes += int(np.count_nonzero(self.sums.kinds[..., -1, :] == DATA))
            self.sums.shift_down(0, EMPTY)
            yield "drain"
        by_fold = np.stack(drained[::-1], axis=1)  # [row fold, row, column fold, column]
        self._output = by_fold.reshape(len(by_fold) * self._rows, -1)

    def _hold_an_operand(self) -> Iterator[str]:
        row_folds, column_folds, rows, columns = self.down.values.shape
        held = _padded(self._right, (rows, columns))
        values, kinds = (x.reshape(row_folds, rows, column_folds, columns) for x in held)
        for row in reversed(range(rows)):
            self._right_reads += self.down.shift_down(values[:, row], kinds[:, row])
            yield "load"

        output = np.zeros((len(self._left), column_folds, columns), values.dtype)
        written = np.zeros(columns, int)  # each column's next row of the output
        for _ in self._compute_cycles(Feeder(self._left.T, rows)):
            self.sums.shift_down(0, EMPTY)
            self.sums.values += self.across.values * self.down.values
            np.maximum(self.sums.kinds, self._product_kinds(), out=self.sums.kinds)
            leaving = np.flatnonzero(self.sums.kinds[0, 0, -1])
            # The row folds hold different parts of k, and memory adds up their sums.
            output[written[leaving], :, leaving] += (
                self.sums.values[:, :, -1, leaving].sum(axis=0).T
            )
            written[leaving] += 1
            self._writes += int(np.count_nonzero(self.sums.kinds[..., -1, :] == DATA))
            yield "compute"
        self._output = output.reshape(len(output), -1)

    def _product_kinds(self) -> Array:
        return np.minimum(self.across.kinds, self.down.kinds)


def _padded(matrix: Array, multiples: tuple[int, int]) -> tuple[Array, Array]:
    """The values and the kinds of a matrix whose sides are rounded up."""
    widths = [(0, -size % multiple) for size, multiple in zip(matrix.shape, multiples, strict=True)]
    kinds = np.full(matrix.shape, DATA, np.int8)
    return np.pad(matrix, widths), np.pad(kinds, widths, constant_values=PADDING)
