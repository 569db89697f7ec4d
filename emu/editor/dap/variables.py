"""Scopes and variables: registers, buffers, tensors, pipes, flags and the launch."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...analysis.addresses import indexed
from ...analysis.kernel import fixed_register_name
from ...debugger.arrays import Selection
from ...debugger.debugger import Snapshot
from ...debugger.expressions import SPECIAL, Expressions, is_array
from ...debugger.flags import flag_rows
from ...debugger.waits import pipe_status, queued_text
from ...debugger.words import array_type, element_text, marked_element, number_text
from ...isa.machine import Pipe
from .wire import Json, RequestError

PREVIEWED = 6  # elements, on the line of an array
MOST_CHILDREN = 4096  # in one answer; clients ask for the rows of a large array in pages


class Page(NamedTuple):
    start: int = 0
    length: int = 0  # 0 for all
    hexadecimal: bool = False


class Container(NamedTuple):
    """Something that the client can expand."""

    core: int
    children: Callable[[Snapshot, Page], Iterator[Json]]
    watchable: Callable[[str], str] | None = None  # from a child's name to its expression
    is_indexed: bool = False


class Variables:
    """The references that it hands out hold until the next motion, which gets a new instance."""

    def __init__(self) -> None:
        self._containers: list[Container] = []

    def container(self, reference: int) -> Container:
        if not 0 < reference <= len(self._containers):
            raise RequestError(f"there is no variable reference {reference} at this stop")
        return self._containers[reference - 1]

    def _add(self, container: Container) -> int:
        self._containers.append(container)
        return len(self._containers)

    def scopes(self, snapshot: Snapshot, pc: int) -> list[Json]:
        """`pc` is the frame's, and decides what the registers are called."""
        kernel = snapshot.launch.kernel

        def scope(
            name: str, children: Callable[[Snapshot, Page], Iterator[Json]], is_data: bool = False
        ) -> Json:
            watchable = str if is_data or name == "Registers" else None
            reference = self._add(Container(snapshot.core, children, watchable))
            # Data may need a replay, so the client should not ask for it unless the user does.
            return {"name": name, "variablesReference": reference, "expensive": is_data}

        buffers, tensors = [b.name for b in kernel.buffers], [t.name for t in kernel.tensors]
        return [
            scope("Registers", lambda at, page: _registers(at, pc, page.hexadecimal))
            | {"presentationHint": "registers"},
            scope("Buffers", lambda at, page: self._arrays(at, buffers, page), is_data=True),
            scope("Tensors", lambda at, page: self._arrays(at, tensors, page), is_data=True),
            scope("Pipes", lambda at, _: (self._pipe(at, pipe) for pipe in at.pipes)),
            scope("Flags", lambda at, _: _flags(at)),
            scope("Launch", lambda at, _: _launch(at)),
        ]

    def evaluate(self, snapshot: Snapshot, pc: int, text: str, hexadecimal: bool) -> Json:
        expressions = Expressions(snapshot.launch, pc)
        parsed = expressions.parse(text)
        if is_array(parsed):
            return self._array(snapshot, text, expressions.selection(parsed, snapshot), hexadecimal)
        return _number(snapshot, text, expressions.number(parsed, snapshot), hexadecimal)

    # ---- Arrays

    def _arrays(self, snapshot: Snapshot, names: list[str], page: Page) -> Iterator[Json]:
        for name in names:
            whole = snapshot.expressions.array(name)
            if snapshot.can_reach(whole):  # a vector core has no L1, and a cube core no UB
                yield self._array(snapshot, name, whole, page.hexadecimal)

    def _array(self, snapshot: Snapshot, name: str, part: Selection, hexadecimal: bool) -> Json:
        if not part.shape:
            contents = snapshot.read(part)
            return _element(name, part, marked_element(contents, part.element, (), hexadecimal))

        def children(at: Snapshot, page: Page) -> Iterator[Json]:
            return self._rows(at, part, page)

        def expression_of(child: str) -> str:
            indices = part.kept[0].indices
            if not re.fullmatch(r"\[[0-9]{1,20}\]", child) or int(child[1:-1]) not in indices:
                raise RequestError(f"{name} has no element {child}")
            return _expression(part.sliced([indices.index(int(child[1:-1]))]))

        container = Container(snapshot.core, children, expression_of, is_indexed=True)
        return {
            "name": name,
            "value": _preview(snapshot, part),
            "type": array_type(part),
            "evaluateName": _expression(part),
            "memoryReference": hex(part.span.start),
            "variablesReference": self._add(container),
            "indexedVariables": part.shape[0],
        }

    def _rows(self, snapshot: Snapshot, array: Selection, page: Page) -> Iterator[Json]:
        wanted = range(array.shape[0])[page.start :][: page.length or None]
        shown, indices = wanted[:MOST_CHILDREN], array.kept[0].indices
        if len(array.shape) > 1:
            for at in shown:
                yield self._array(
                    snapshot, f"[{indices[at]}]", array.sliced([at]), page.hexadecimal
                )
        else:
            contents = snapshot.read(array.sliced([slice(shown.start, shown.stop)]))
            for at in shown:
                text = marked_element(
                    contents, array.element, (at - shown.start,), page.hexadecimal
                )
                yield _element(f"[{indices[at]}]", array.sliced([at]), text)
        if len(wanted) > len(shown):
            yield _text("...", f"{len(wanted) - len(shown)} more; watch a slice to see them")

    # ---- Pipes

    def _pipe(self, snapshot: Snapshot, pipe: Pipe) -> Json:
        def queue(at: Snapshot, _: Page) -> Iterator[Json]:
            for number, entry in enumerate(at.queues[pipe]):
                done = f", done by cycle {entry.done}" if entry.done else ""
                line = at.index.line_name(entry.site.pc)
                yield _text(f"[{number}]", f"{queued_text(at, entry)} ({line}{done})")

        variable = _text(str(pipe), pipe_status(snapshot, pipe))
        if snapshot.queues[pipe]:
            variable["variablesReference"] = self._add(Container(snapshot.core, queue))
        return variable


def _text(name: str, value: object) -> Json:
    return {"name": name, "value": str(value), "variablesReference": 0}


def _number(snapshot: Snapshot, name: str, value: float, hexadecimal: bool) -> Json:
    variable = _text(name, number_text(snapshot.launch, value, hexadecimal))
    if isinstance(value, int) and snapshot.extent(value):
        variable["memoryReference"] = hex(value)
    return variable | {"evaluateName": name}


def _element(name: str, element: Selection, text: str) -> Json:
    return _text(name, text) | {"type": str(element.element), "evaluateName": _expression(element)}


def _expression(part: Selection) -> str:
    """Text that selects this part again."""
    items = []
    for indices, *_, dropped in part.axes:
        stop = indices.stop if indices.stop >= 0 else ""
        step = f":{indices.step}" if indices.step != 1 else ""
        items.append(str(indices.start) if dropped else f"{indices.start}:{stop}{step}")
    return indexed(part.name, items)


def _preview(snapshot: Snapshot, array: Selection) -> str:
    """The first elements of one row; of more rows, the type."""
    if len(array.shape) > 1:
        return array_type(array)
    values, undefined, _ = snapshot.read(array.sliced([slice(PREVIEWED)]))
    pairs = zip(values, undefined, strict=True)
    texts = ["?" if unknown else element_text(value, array.element) for value, unknown in pairs]
    if array.shape[0] > PREVIEWED:
        texts.append("...")
    return f"[{', '.join(texts)}]"


def _registers(snapshot: Snapshot, pc: int, hexadecimal: bool) -> Iterator[Json]:
    """Those with a name of the user's first, then the others that are not 0."""
    names, values = snapshot.index.register_names(pc), snapshot.registers
    named = [n for n, name in enumerate(names) if name != fixed_register_name(n)]
    others = [n for n, value in enumerate(values) if value and n not in named]
    for number in named + others:
        yield _number(snapshot, names[number], values[number], hexadecimal) | {"type": f"x{number}"}
    for name, value in snapshot.result_registers().items():
        yield _number(snapshot, name, value, hexadecimal) | {"type": "getspr"}


def _flags(snapshot: Snapshot) -> Iterator[Json]:
    for name, state, sets, waits, notes in flag_rows(snapshot):
        counts = f"sets {sets}, waits {waits}" if sets else ""
        yield _text(name, "; ".join(filter(None, (state, counts, notes))))


def _launch(snapshot: Snapshot) -> Iterator[Json]:
    launch = snapshot.launch
    values: dict[str, object] = {name: snapshot.variable(name) for name in SPECIAL}
    values |= {"BLOCKS": launch.blocks, **launch.values, **launch.kernel.constants}
    yield from (_text(name, value) | {"evaluateName": name} for name, value in values.items())
    yield _text("chip", launch.chip.name)
    yield _text("view", "settled" if snapshot.settled else "in flight")
