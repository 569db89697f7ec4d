"""An mmad as the cube does it: one fractal of A times one of B at a time, added to one of C."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.inspection import Bytes
from ..engine.resolved import Planes
from ..isa.elements import F32, S32
from ..launch import Array, dtype_of
from .arrays import Contents, Selection
from .errors import DebuggerError
from .operands import resolved_at
from .pitches import FRACTAL_LINES, columns_of_a
from .snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class FractalStep:
    """C[rows, columns] += A[rows, depth] x B[depth, columns].

    `before` and `sums` are that part of C around the step, with the bits that the instruction
    itself computes. All four arrays are masked where they are undefined.
    """

    rows: range
    columns: range
    depth: range
    a: Any = field(repr=False)
    b: Any = field(repr=False)
    before: Any = field(repr=False)
    sums: Any = field(repr=False)


class Product:
    """The mmad at a snapshot's pc, before it runs. `a`, `b` and `c` are its operands."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self._mmad = snapshot, resolved_at(snapshot)
        values, element = self._mmad.values, self._mmad.suffixes[0]
        self.m, self.k, self.n = values["m"], values["k"], values["n"]
        line = snapshot.index.line_name(snapshot.pc)
        if not self._mmad.in_bounds:
            raise DebuggerError(f"the mmad on {line} would fault; `preview` shows what it touches")
        if 0 in (self.m, self.k, self.n):
            raise DebuggerError(f"the mmad on {line} has a size of 0, and does nothing")
        self.depth = element.per_datablock  # of a fractal, along k
        if values["gemv"]:
            self.a = Selection.row_major("A", values["a"], element, (1, self.k))
        else:
            padded = (self.m, columns_of_a(self._mmad))
            whole = Selection.in_fractals("A", values["a"], element, padded, "zz")
            self.a = whole.sliced([slice(None), slice(self.k)])
        self.b = Selection.in_fractals("B", values["b"], element, (self.k, self.n), "zn")
        sum_type = F32 if element.kind == "float" else S32
        self.c = Selection.in_fractals("C", values["c"], sum_type, (self.m, self.n), "nz")

    @property
    def fractal_counts(self) -> tuple[int, int, int]:
        """Along m, n and k."""
        sizes = ((self.m, FRACTAL_LINES), (self.n, FRACTAL_LINES), (self.k, self.depth))
        down, across, deep = (len(_pieces(*pair)) for pair in sizes)
        return down, across, deep

    @cached_property
    def partial_sums(self) -> list[Any]:
        """C as it starts, and then after each fractal along k, masked where it is undefined."""
        a, b = (self.snapshot.read(operand).undefined for operand in (self.a, self.b))
        start = self._start()
        sums = [start.masked()]
        for end in range(self.depth, self.k + self.depth, self.depth):
            undefined = (
                start.undefined | a[:, :end].any(axis=1, keepdims=True) | b[:end].any(axis=0)
            )
            sums.append(np.ma.masked_array(self._sums_until(end), undefined))
        return sums

    def _start(self) -> Contents:
        values, shape = self._mmad.values, (self.m, self.n)
        if values["acc"]:
            return self.snapshot.read(self.c)
        if "bias" in self._mmad.given:
            bias = Selection.row_major("bias", values["bias"], self.c.element, [self.n])
            return Contents(*(np.broadcast_to(part, shape) for part in self.snapshot.read(bias)))
        nothing = np.zeros(shape, bool)
        return Contents(np.zeros(shape, dtype_of(self.c.element)), nothing, nothing)

    @cached_property
    def _memory(self) -> dict[range, Array]:
        spans = (self._mmad.span(operand.name) for operand in self._mmad.addresses)
        return {span: self.snapshot.read_bytes(span).data for span in spans}

    def _sums_until(self, end: int) -> Array:
        """The core runs the whole mmad on a copy in which A and B are zero from `end` on."""
        planes: Planes = self._mmad.planes(self._memory.__getitem__)
        rest = {
            "a": self.a.sliced([slice(None), slice(end, None)]),
            "b": self.b.sliced([slice(end, None)]),
        }
        for name, part in rest.items():
            planes[name][
                np.add.outer(part.addresses() - part.address, range(part.element.size))
            ] = 0
        self._mmad.apply(planes)
        data = planes["c"][: len(self.c.span)]
        return self.c.contents(Bytes(data, np.zeros_like(data))).values

    def steps(self) -> Iterator[FractalStep]:
        """Each fractal of C is finished before the next. Another order would give the same sums."""
        a, b = (self.snapshot.read(operand).masked() for operand in (self.a, self.b))
        for rows in _pieces(self.m, FRACTAL_LINES):
            for columns in _pieces(self.n, FRACTAL_LINES):
                for number, depth in enumerate(_pieces(self.k, self.depth)):
                    before, sums = (
                        c[rows, columns] for c in self.partial_sums[number : number + 2]
                    )
                    i, j, p = (range(part.start, part.stop) for part in (rows, columns, depth))
                    yield FractalStep(i, j, p, a[rows, depth], b[depth, columns], before, sums)


def _pieces(size: int, piece: int) -> list[slice]:
    return [slice(start, min(start + piece, size)) for start in range(0, size, piece)]
