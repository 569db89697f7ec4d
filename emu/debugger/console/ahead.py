"""The commands that show what an instruction will do: `preview`, `mmad` and `tile`."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...analysis.addresses import indexed
from ...diag.spelling import counted
from ...host.files import check_writable
from ...isa.elements import ElementType
from ...isa.instruction import Kind
from ...launch import Array
from ..arrays import Axis, Contents, Selection
from ..debugger import FractalStep, Snapshot, Touched
from ..errors import DebuggerError
from ..fractal_steps import Product
from ..operands import next_data_instruction, next_mmad, resolved_at
from ..pitches import FRACTAL_LINES
from .display import Strong
from .grids import Grid
from .session import Session
from .values import skipped_note, split_format

MAP_WIDTH, MAP_GROUP, MOST_MAP_LINES, MOST_RUNS = 64, 16, 8, 3
_MARKS = {"reads": "r", "writes": "w", "leaves undefined": "?"}


def _heading(session: Session, at: Snapshot) -> Iterator[str]:
    """The instruction, with the values of its sizes and strides."""
    instruction, written = resolved_at(at), at.index.instruction(at.pc).operands
    when = "" if at.moment == session.snapshot.moment else f", coming in cycle {at.cycle:,}"
    numbers = [
        f"{operand.name}={instruction.values[operand.name]}"
        for operand in instruction.row.operands
        if operand.kind is Kind.INTEGER and operand.name in written
    ]
    yield Strong(f"{at.index.mnemonic(at.pc)} on {at.index.line_name(at.pc)}{when}")
    if numbers:
        yield f"  {', '.join(numbers)}"


# ---- preview


def preview(session: Session, text: str) -> None:
    style, rest = split_format(text, "a")
    if rest:
        raise DebuggerError("preview takes no arguments; preview/a shows every line of its maps")
    at = next_data_instruction(session.snapshot)
    touched = session.debugger.preview()
    session.show(_heading(session, at))
    for part in touched:
        count = len(part.indices[0]) if part.indices else 1
        where = f": {_slices(part)}" if count else ""
        outside = f", and {counted(part.outside, 'byte')} outside" if part.outside else ""
        elements = f"{counted(count, 'element')} of {part.array}{outside}"
        session.say(f"{part.operand} {part.use} {elements}{where}")
        session.show(_map(part, whole="a" in style.letters))
    if not touched:
        session.say("It touches nothing")
    if not resolved_at(at).in_bounds:
        session.say("It will fault: an address is misaligned, or outside its memory")


def _slices(part: Touched) -> str:
    """As NumPy slices, if the elements are all the combinations of some indices of each axis."""
    axes = [np.unique(indices) for indices in part.indices]
    if axes and math.prod(map(len, axes)) != len(part.indices[0]):
        ends = (indexed(part.array, [axis[end] for axis in part.indices]) for end in (0, -1))
        return "{} to {}, with gaps".format(*ends)
    return indexed(part.array, [_axis_text(indices) for indices in axes])


def _axis_text(indices: Array) -> str:
    steps = np.unique(np.diff(indices))
    if len(indices) > 2 and len(steps) == 1 and steps[0] > 1:
        return f"{indices[0]}:{indices[-1] + 1}:{steps[0]}"
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    texts = [f"{run[0]}:{run[-1] + 1}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RUNS]]
    return " ".join(texts if len(runs) <= MOST_RUNS else [*texts, "..."])


def _map(part: Touched, whole: bool) -> Iterator[str]:
    """A mark for each element, in the lines that have any. Equal lines in a row show once."""
    if not part.indices or not len(part.indices[0]):
        return
    *outer, columns = part.indices
    starts, line_of = np.unique(
        np.column_stack([*outer, columns - columns % MAP_WIDTH]), axis=0, return_inverse=True
    )
    marked = np.zeros((len(starts), MAP_WIDTH), bool)
    marked[line_of.ravel(), columns % MAP_WIDTH] = True
    differs = np.append(True, (marked[1:] != marked[:-1]).any(axis=1))
    firsts = np.arange(len(starts)) if whole else np.flatnonzero(differs)
    shown = firsts if whole else firsts[:MOST_MAP_LINES]
    labels = [indexed("", starts[line].tolist()) for line in shown]
    for line, label, end in zip(shown, labels, [*firsts[1:], len(starts)], strict=False):
        cells = "".join(np.where(marked[line], _MARKS[part.use], "."))
        cells = cells[: part.shape[-1] - starts[line][-1]]
        groups = (cells[at : at + MAP_GROUP] for at in range(0, len(cells), MAP_GROUP))
        yield f"  {label:>{max(map(len, labels))}} {' '.join(groups)}"
        if end - line > 1:
            yield f"  ... {counted(end - line - 1, 'more line')} like it"
    if len(shown) < len(firsts):
        yield f"  ... and {counted(len(starts) - firsts[len(shown)], 'more line')}; see preview/a"


# ---- mmad


def mmad(session: Session, text: str) -> None:
    style, text = split_format(text, "ax")
    product = Product(next_mmad(session.snapshot))
    steps, (moment, last) = list(product.steps()), session.fractal_step
    is_same = moment == product.snapshot.moment
    following = last % len(steps) + 1 if is_same else 1
    number = session.integer(text) if text else following
    if not 1 <= number <= len(steps):
        raise DebuggerError(f"this mmad has the steps 1..{len(steps)}, and no step {number}")
    session.fractal_step = product.snapshot.moment, number
    step = steps[number - 1]
    if not is_same:
        session.show(_heading(session, product.snapshot))
    i, j, p = (f"{part.start}:{part.stop}" for part in (step.rows, step.columns, step.depth))
    session.say(Strong(f"Step {number} of {len(steps)}: C[{i}, {j}] += A[{i}, {p}] x B[{p}, {j}]"))
    session.show(_fractal_maps(product, step))

    def show(title: str, values: Any, element: ElementType, *axes: range) -> None:
        undefined = np.ma.getmaskarray(values)
        contents = Contents(values.data, undefined, np.zeros_like(undefined))
        selection = Selection("", 0, element, tuple(map(Axis, axes)))
        session.say(title)
        grid = Grid(selection, contents, session.width, "a" in style.letters, "x" in style.letters)
        session.show(grid._replace(most_shown=0, hint="mmad/a shows all, with A and B").lines())
        session.show(skipped_note(session.snapshot, contents))

    if "a" in style.letters:
        show(f"A[{i}, {p}]", step.a, product.a.element, step.rows, step.depth)
        show(f"B[{p}, {j}]", step.b, product.b.element, step.depth, step.columns)
        show(f"C[{i}, {j}] before", step.before, product.c.element, step.rows, step.columns)
    state = "complete" if step.depth.stop == product.k else f"summed over k = 0:{step.depth.stop}"
    show(f"C[{i}, {j}], {state}", step.sums, product.c.element, step.rows, step.columns)


def _fractal_maps(product: Product, step: FractalStep) -> Iterator[str]:
    """A mark for each fractal of A, B and C: # in this step, and + for a finished one of C."""
    down, across, deep = product.fractal_counts
    i, j = step.rows.start // FRACTAL_LINES, step.columns.start // FRACTAL_LINES
    p = step.depth.start // product.depth
    a, b, c = (np.full(shape, ".") for shape in ((down, deep), (deep, across), (down, across)))
    c.ravel()[: i * across + j] = "+"
    a[i, p] = b[p, j] = c[i, j] = "#"
    if max(down, deep) > MOST_MAP_LINES or deep + 2 * across > MAP_WIDTH // 2:
        return
    for line in range(max(down, deep)):
        parts = []
        for name, marks in zip("ABC", (a, b, c), strict=True):
            row = " ".join(marks[line]) if line < len(marks) else ""
            parts.append(f"{'' if line else name:1} {row:{2 * marks.shape[1] - 1}}")
        yield f"  {'    '.join(parts)}".rstrip()


# ---- tile


def tile(session: Session, text: str) -> None:
    match = re.fullmatch(
        r"(?:([A-Za-z_]\w*(?:\s*\[.*\])?)\s+)?(\S.*\.html?|\S*[/.]\S*)[\"']?", text
    )
    if not match:
        raise DebuggerError(
            "tile takes a page to write, as in `tile a.html` or `tile a1[0] a.html`"
        )
    path = match[2].strip("\"'")
    check_writable([path], keep=session.files_read)
    session.debugger.save_tile(path, match[1] or "")
    session.say(f"Wrote {path}")
