"""The pitch that a matrix in a fractal buffer really has.

A tile that is smaller than its buffer is packed tightly, so its fractals do not lie where the
buffer's declared shape would put them. The pitch is the rows of a column group in the nz layout,
and the columns of the matrix in zz and zn.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from ..engine.resolved import Resolved
from ..isa import layouts
from ..isa.binary import Layout
from ..isa.machine import Memory
from .arrays import Packing, Pitch, Selection

FRACTAL_LINES = 16
MOST_MATRICES = 16  # each costs a search of the run


def _whole_fractals(size: int, fractal: int = FRACTAL_LINES) -> int:
    return size + -size % fractal


def pitch_in(instruction: Resolved, address: int) -> Pitch | None:
    """The pitch of the matrix at `address`, as an instruction lays it out or expects it.

    A matrix of a single row or column of fractals fits any pitch, and so has none.
    """
    form, values = instruction.row.form, instruction.values
    name = next((o.name for o in instruction.addresses if values[o.name] == address), "")
    depth = instruction.suffixes[0].per_datablock if instruction.suffixes else 0
    match form, name:
        case "nd_to_nz", "dst":
            size, is_pitched = values["dst_rows"], values["cols"] > depth
        case "fixpipe", "dst" if instruction.keyword("layout") == "nz":
            size, is_pitched = values["dst_rows"], values["n"] > FRACTAL_LINES
        case "mmad", "c":
            size, is_pitched = _whole_fractals(values["m"]), values["n"] > FRACTAL_LINES
        case "mmad", "a":
            size, is_pitched = columns_of_a(instruction), values["m"] > FRACTAL_LINES
        case "mmad", "b":
            size, is_pitched = _whole_fractals(values["n"]), values["k"] > depth
        case "load3d", "dst" if instruction.row.path and instruction.row.path.dst is Memory.L0B:
            size, is_pitched = _whole_fractals(values["k"]), values["m"] > depth
        case "load3d", "dst" if values["transpose"]:
            size, is_pitched = _whole_fractals(values["m"]), values["k"] > FRACTAL_LINES
        case "load3d", "dst":
            size, is_pitched = _whole_fractals(values["k"], depth), values["m"] > FRACTAL_LINES
        case _:
            return None
    return Pitch(size, instruction.pc) if is_pitched else None


def columns_of_a(mmad: Resolved) -> int:
    """With their padding."""
    return _whole_fractals(
        mmad.values["k"], max(mmad.suffixes[0].per_datablock, mmad.values["k_align"])
    )


def packed(selection: Selection, find: Callable[[int], Pitch | None]) -> Selection:
    """The selection, with each matrix at the pitch that `find` gives for its address."""
    outer = [axis.indices for axis in selection.axes[:-2]]
    element, memory = selection.element, selection.memory
    layout: Layout = next((known for known in layouts.LAYOUTS if known == selection.layout), "nd")
    if layout == "nd" or 0 in selection.shape:
        return selection
    if np.prod([len(indices) for indices in outer]) > MOST_MATRICES:
        return selection
    tables = (axis.table for axis in selection.axes if axis.table is not None)
    offsets = np.asarray(sum(np.ix_(*tables)))
    absent, pitches = np.zeros(offsets.shape, bool), []
    height, width = offsets.shape[-2:]
    rows, columns = np.indices((height, width))
    padded = layouts.padded_shape(layout, element, (height, width), memory)
    declared = padded[0] if layout == "nz" else padded[1]
    for at in product(*outer):
        start = int(offsets[at][0, 0])
        pitch = find(selection.address + element.bytes_of(start))
        if not pitch or pitch.size >= declared:
            continue
        if layout == "nz":
            group = layouts.fractal_shape(layout, element, memory)[1]
            within = (columns // group * pitch.size + rows) * group + columns % group
            absent[at] = rows >= pitch.size
        else:
            shape = (height, pitch.size)
            within = layouts.element_offset(layout, element, shape, (rows, columns), memory)
            absent[at] = columns >= pitch.size
        offsets[at] = np.where(absent[at], offsets[at], start + within)
        pitches.append(pitch)
    if not pitches:
        return selection
    return selection._replace(packing=Packing(offsets, absent, tuple(dict.fromkeys(pitches))))
