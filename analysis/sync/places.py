"""Where a new line can go in the source, and on which edges of the control flow it would run.

The two differ: a line put before `tile: copy ...` is skipped by every jump to `tile`, and a line in
a macro or a `.rept` runs once for each expansion.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...diag.location import Location
from ..flow import START, Edge, Flow

_LABELS = re.compile(r"\s*(?:[\w.$]+\s*:\s*)*")
_CODE = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^;#"])*')
_REPT = re.compile(r"\.(rept|endr)\b", re.IGNORECASE)

Line = tuple[str, int]
Chain = tuple[Line, ...]  # the kernel's line, then those in the macros that lead to an instruction


class Place(NamedTuple):
    file: str
    before_line: int
    line: int  # the statement that it is next to
    after: bool
    indent: str
    edges: frozenset[Edge]
    depth: int  # of macros around it

    @property
    def rank(self) -> tuple[bool, int]:
        """Sorts the places on one edge in the order in which they run."""
        return not self.after, -self.depth if self.after else self.depth


class Places:
    def __init__(self, flow: Flow, locations: Mapping[int, Location], sources: Mapping[str, str]):
        self._flow = flow
        self._texts = {file: text.split("\n") for file, text in sources.items()}
        self._repeated = {
            (file, line) for file, text in self._texts.items() for line in _lines_in_rept(text)
        }
        self._chains = {pc: chain_of(locations[pc]) for pc in flow.instructions if pc in locations}
        self._pcs: dict[Line, list[int]] = defaultdict(list)
        for pc in sorted(self._chains):
            for line in dict.fromkeys(self._chains[pc]):
                self._pcs[line].append(pc)
        self._known: dict[tuple[Line, bool], Place | None] = {}

    def depths(self, *pcs: int) -> range:
        """How deep into macros `before` and `after` can go for these instructions."""
        return range(max(len(self._chains.get(pc, ())) for pc in pcs))

    def before(self, pc: int | None, depth: int = 0) -> Place | None:
        return self._next_to(pc, depth, after=False)

    def after(self, pc: int | None, depth: int = 0) -> Place | None:
        return self._next_to(pc, depth, after=True)

    def _next_to(self, pc: int | None, depth: int, after: bool) -> Place | None:
        if pc is None or pc not in self._chains:
            return None
        chain = self._chains[pc]
        depth = min(depth, len(chain) - 1)
        file, number = line = chain[depth]
        # A macro from another file belongs to other kernels too.
        if file != chain[0][0] or not 0 < number <= len(self._texts.get(file, ())):
            return None
        if (line, after) not in self._known:
            self._known[line, after] = self._place(line, depth, after)
        return self._known[line, after]

    def _place(self, line: Line, depth: int, after: bool) -> Place | None:
        file, number = line
        text = self._texts[file]
        code = _statement(text[number - 1])
        lead = text[number - 1][: len(_code(text[number - 1])) - len(code)]
        labelled = ":" in lead
        if labelled and not after and _ends_in_label(text[: number - 1]):
            return None  # jumps to one label would run it, and jumps to the other would not
        edges = frozenset(
            edge
            for run in self._runs(line)
            for edge in (self._edges_out(run, line) if after else self._edges_in(run, labelled))
        )
        below = _line_after(text, number) if after else number
        indent = re.sub(r"\S", " ", lead)
        return Place(file, below, number, after, indent, edges, depth) if edges else None

    def _runs(self, line: Line) -> Iterator[list[int]]:
        """The instructions of each expansion of a line."""
        run: list[int] = []
        seen: set[Chain] = set()
        for pc in self._pcs[line]:
            chain = self._chains[pc]
            callers = chain[: chain.index(line) + 1]
            if run and (
                self._flow.following[run[-1]] != pc
                or self._chains[run[-1]][: len(callers)] != callers
                or (chain in seen and not self._repeated.isdisjoint(callers))
            ):
                yield run
                run, seen = [], set()
            run.append(pc)
            seen.add(chain)
        yield run

    def _edges_in(self, run: list[int], labelled: bool) -> Iterator[Edge]:
        first = run[0]
        for pc in self._flow.predecessors[first]:
            jumps = self._flow.target(pc) == first
            if not (jumps and (labelled or first <= pc <= run[-1])):
                yield pc, first

    def _edges_out(self, run: list[int], line: Line) -> Iterator[Edge]:
        beyond = self._flow.following.get(run[-1], START)
        from_macro = self._chains[run[-1]][-1] != line  # which may jump to a label at its own end
        for pc in self._flow.predecessors[beyond]:
            inside = run[0] <= pc <= run[-1] and (from_macro or self._flow.target(pc) != beyond)
            if inside or self._flow.name(pc) == "ret":
                yield pc, beyond


def chain_of(location: Location | None) -> Chain:
    lines = []
    while location:
        lines.append((location.file, location.line))
        location = location.caller
    return tuple(reversed(lines))


def _code(line: str) -> str:
    """The line without its comment."""
    match = _CODE.match(line)
    return match[0].rstrip() if match and not line.lstrip().startswith("//") else ""


def _statement(line: str) -> str:
    return _LABELS.sub("", _code(line), count=1)


def _ends_in_label(lines: list[str]) -> bool:
    return next((code for code in map(_code, reversed(lines)) if code), "").endswith(":")


def _line_after(text: list[str], number: int) -> int:
    """The line that follows the statement which starts on line `number`."""
    while number < len(text) and (_code(text[number - 1]) or ",").endswith((",", "\\")):
        number += 1
    return number + 1


def _lines_in_rept(text: list[str]) -> Iterator[int]:
    depth = 0
    for number, line in enumerate(text, 1):
        if "." in line and (match := _REPT.match(_statement(line))):
            depth += 1 if match[1].lower() == "rept" else -1
        elif depth > 0:
            yield number
