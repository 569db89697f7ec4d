"""The client's breakpoints of every kind, kept in step with the debugger's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from ...debugger.debugger import Breakpoint, Debugger
from ...debugger.errors import DebuggerError
from .code import WORD_BYTES, address_of
from .sources import Sources
from .wire import Arguments, Json, RequestError

Setter = Callable[[Debugger, Sources, str], Breakpoint]  # the last argument is the condition


@dataclass
class ClientBreakpoint:
    id: int
    key: object  # what makes two requests ask for the same breakpoint
    reason: str  # of a stop at it
    condition: str
    setter: Setter
    point: Breakpoint | None = None
    problem: str = "the kernel has not been launched yet"


class Breakpoints:
    """A client may send breakpoints before its launch request; they then wait for `attach`."""

    def __init__(self) -> None:
        self._groups: dict[object, list[ClientBreakpoint]] = {}  # a request replaces one group
        self._ids = count(1)
        self._target: tuple[Debugger, Sources] | None = None

    def __iter__(self) -> Iterator[ClientBreakpoint]:
        return (each for group in self._groups.values() for each in group)

    def attach(self, debugger: Debugger, sources: Sources) -> list[Json]:
        """Sets those that were waiting, and describes them."""
        self._target = debugger, sources
        return [self._set(each) for each in self]

    def set_lines(self, arguments: Arguments) -> Json:
        source = arguments.object("source")

        def at_line(wanted: Arguments) -> tuple[object, Setter]:
            line = wanted.need("line", int)
            return line, lambda debugger, sources, condition: debugger.break_at(
                f"{sources.file_of(source)}:{sources.line_from_client(line)}", condition
            )

        group = source.get("sourceReference", 0) or source.need("path", str)
        return self._replace(("source", group), "breakpoint", arguments, at_line)

    def set_labels(self, arguments: Arguments) -> Json:
        def at_label(wanted: Arguments) -> tuple[object, Setter]:
            name = wanted.need("name", str)
            return name, lambda debugger, _, condition: debugger.break_at(name, condition)

        return self._replace("labels", "function breakpoint", arguments, at_label)

    def set_instructions(self, arguments: Arguments) -> Json:
        def at_pc(wanted: Arguments) -> tuple[object, Setter]:
            pc = address_of(wanted, "instructionReference") // WORD_BYTES
            return pc, lambda debugger, _, condition: debugger.break_at(f"*{pc}", condition)

        return self._replace("instructions", "instruction breakpoint", arguments, at_pc)

    def set_data(self, arguments: Arguments) -> Json:
        def on_data(wanted: Arguments) -> tuple[object, Setter]:
            name = wanted.need("dataId", str)
            return name, lambda debugger, _, condition: _watch(debugger, name, condition)

        return self._replace("data", "data breakpoint", arguments, on_data)

    def _replace(
        self,
        group: object,
        reason: str,
        arguments: Arguments,
        read: Callable[[Arguments], tuple[object, Setter]],
    ) -> Json:
        """One that stays is not set again: the names in it may mean something else by now."""
        wanted = [(*read(b), b.get("condition", "")) for b in arguments.objects("breakpoints")]
        old, new = self._groups.get(group, []), []
        for key, setter, condition in wanted:
            same = next((b for b in old if (b.key, b.condition) == (key, condition)), None)
            if same:
                old.remove(same)
            new.append(same or ClientBreakpoint(next(self._ids), key, reason, condition, setter))
        for dropped in old:
            if self._target and dropped.point:
                self._target[0].delete(dropped.point)
        self._groups[group] = new
        return {"breakpoints": [self._set(each) for each in new]}

    def _set(self, wanted: ClientBreakpoint) -> Json:
        if self._target is None:
            return _unverified(wanted, "pending")
        debugger, sources = self._target
        try:
            if not any(point is wanted.point for point in debugger.breakpoints):
                wanted.point = wanted.setter(debugger, sources, wanted.condition)
        except (DebuggerError, RequestError) as error:
            wanted.point, wanted.problem = None, str(error)
            return _unverified(wanted, "failed")
        assert wanted.point
        described: Json = {"id": wanted.id, "verified": True}
        if wanted.point.kind == "breakpoint":
            file, _, line = wanted.point.target.rpartition(":")
            described |= {
                "source": sources.source(file),
                "line": sources.position(int(line))["line"],
            }
        return described


def _unverified(wanted: ClientBreakpoint, reason: str) -> Json:
    return {"id": wanted.id, "verified": False, "reason": reason, "message": wanted.problem}


def data_id(core: int, expression: str) -> str:
    return f"{expression}@{core}"


def _watch(debugger: Debugger, name: str, condition: str) -> Breakpoint:
    expression, _, core = name.rpartition("@")
    if not (core.isascii() and core.isdigit() and len(core) < 10):
        raise RequestError(f"'{name}' is not a dataId that dataBreakpointInfo gave")
    if int(core) != debugger.stop.core:
        debugger.select_core(int(core))
    return debugger.watch(expression, condition)
