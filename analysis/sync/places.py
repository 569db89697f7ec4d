"""Where a new line can go in the source, and on which edges of the control flow it would run.

The two differ: a line put before `tile: copy ...` is skipped by every jump to `tile`, and a line in
a macro or a `.rept` runs once for each expansion.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ...diag.location import Location
from ...isa.binary import Extent, Kernel
from ..flow import START
from ..kernel import KernelIndex

Line = tuple[str, int]
Chain = tuple[Line, ...]  # the kernel's line, then those in the macros that lead to an instruction

_USUAL_INDENT = " " * 8
_LOOP_ENDS = (".endfor", ".endwhile")


class SourcePlace(NamedTuple):
    file: str
    before_line: int
    indent: str
    is_shared: bool  # it would be assembled more than once
    label_ends: int = 0  # if not 0, the line has to be broken after so many characters


class Statement(NamedTuple):
    """One expansion of an instruction, a directive or a macro call of the user's own file."""

    location: Location
    first: int  # pcs
    last: int
    is_shared: bool

    @property
    def line(self) -> Line:
        return self.location.file, self.location.line


def chain_of(location: Location) -> Chain:
    return tuple((each.file, each.line) for each in location.chain)


class SourcePlaces:
    """`others` are the other kernels of the source, which may use the same macros.

    With `may_break`, a place may lie between a label and the statement on its line.
    """

    def __init__(
        self, index: KernelIndex, others: Iterable[Kernel] = (), may_break: bool = False
    ) -> None:
        self._index, self._kernel, self._flow = index, index.kernel, index.flow
        self._may_break = may_break
        self.file = index.kernel.location.file
        self._lines = index.files.get(self.file, [])
        self._jumps: dict[int, list[int]] = defaultdict(list)
        for pc in self._flow.instructions:
            if (target := self._flow.target(pc)) is not None:
                self._jumps[target].append(pc)
        self.foreign_macros = {macro for each in others for macro, _ in _calls(each)}
        self._calls = Counter(macro for macro, _ in _calls(self._kernel))
        self._continues = any(".continue" in text.lower() for text in index.sources.values())
        self._starting: dict[int, list[Statement]] = defaultdict(list)  # the outermost first
        self._ending: dict[int, list[Statement]] = defaultdict(list)
        # Without extents, as in a binary of the first release, no line is known to be safe.
        for statement in self._statements() if self._kernel.extents is not None else ():
            self._starting[statement.first].append(statement)
            self._ending[statement.last].append(statement)
        self._mentions = cache(self._search_sources)

    # ---- Statements

    def statements_at(self, pc: int) -> list[Statement]:
        """Those whose first instruction this is, the outermost first."""
        return self._starting.get(pc, [])

    def extent(self, statement: Statement) -> Extent:
        return self._kernel.extent(*statement.line)

    def _statements(self) -> Iterator[Statement]:
        locations = self._kernel.locations
        level = [[pc for pc in self._flow.instructions if pc in locations]]
        chains = {pc: locations[pc].chain for pc in level[0]}
        depth = 0
        while level := [run for pcs in level for run in self._expansions(pcs, chains, depth)]:
            for run in level:
                location = chains[run[0]][depth]
                if location.file == self.file and 0 < location.line <= len(self._lines):
                    yield Statement(location, run[0], run[-1], self._is_shared(location))
            depth += 1
            level = [run for run in level if len(chains[run[0]]) > depth]

    def _expansions(
        self, pcs: list[int], chains: dict[int, list[Location]], depth: int
    ) -> Iterator[list[int]]:
        """Cuts the instructions of one expansion into those of each statement in it."""
        run: list[int] = []
        seen: set[Location] = set()
        for pc in (pc for pc in pcs if len(chains[pc]) > depth):
            chain = chains[pc]
            is_other = bool(run) and chains[run[0]][depth][:3] != chain[depth][:3]
            # In a `.rept`, a line that comes again starts the next pass.
            comes_again = chain[-1] in seen and pc not in self._kernel.continuations
            if is_other or (comes_again and not any(map(self._is_repeated, chain[depth + 1 :]))):
                yield run
                run, seen = [], set()
            run.append(pc)
            seen.add(chain[-1])
        yield from filter(None, [run])

    def _is_repeated(self, location: Location) -> bool:
        return self._kernel.extent(location.file, location.line).repeated

    def _is_shared(self, location: Location) -> bool:
        return any(
            self._is_repeated(each)
            or self._calls[each.macro] > 1
            or each.macro in self.foreign_macros
            for each in location.chain
        )

    def _directive(self, statement: Statement) -> str:
        """Its first word, if that is a directive."""
        _, line, column, *_ = statement.location
        word = re.match(r"\.[a-z]+", self._lines[line - 1][column - 1 :].lower())
        return word[0] if word else ""

    # ---- Places

    def before(self, pc: int) -> SourcePlace | None:
        jumps = set(self._jumps.get(pc, ()))
        places = (*self._ahead_of(pc), *self._behind_previous(pc), *self._within_line(pc))
        return next((place for place, taken in places if taken == jumps), None)

    def above(self, pc: int) -> SourcePlace | None:
        places = (*self._behind_previous(pc), *self._ahead_of(pc), *self._ahead_of_labels(pc))
        is_jumped_to = pc in self._jumps
        return next((place for place, taken in places if is_jumped_to and taken == set()), None)

    def is_shared(self, place: Hashable) -> bool:
        return isinstance(place, SourcePlace) and place.is_shared

    # Each of these gives places with the jumps to `pc` that would run a line there, if known.

    def _ahead_of(self, pc: int) -> Iterator[tuple[SourcePlace, set[int] | None]]:
        for statement in self.statements_at(pc):
            extent, taken = self.extent(statement), self._jumps_from_outside(statement)
            if taken and any(line >= extent.first_line for line in extent.label_lines):
                taken = set() if self._has_only_own_labels(statement) else None
            yield self._place(statement, extent.first_line), taken

    def _has_only_own_labels(self, statement: Statement) -> bool:
        """Whether no jump to it goes to a label above its first line, or to a directive's."""
        extent = self.extent(statement)
        previous = self._flow.preceding[statement.first]
        is_loop = min(self._jumps[statement.first]) >= statement.first
        follows_directive = any(map(self._directive, self._ending.get(previous, ())))
        return min(extent.label_lines) >= extent.first_line and is_loop and not follows_directive

    def _jumps_from_outside(self, statement: Statement) -> set[int] | None:
        jumps = self._jumps.get(statement.first, [])
        directive = self._directive(statement)
        if jumps and directive in _LOOP_ENDS and self._continues:
            return None
        last = max(self._flow.instructions) if directive == ".while" else statement.last
        return {pc for pc in jumps if not statement.first <= pc <= last}

    def _behind_previous(self, pc: int) -> Iterator[tuple[SourcePlace, set[int] | None]]:
        previous = self._flow.preceding[pc]
        if pc in self._flow.successors[START] or self._flow.name(previous) in ("j", "halt", "ret"):
            return
        for statement in self._ending.get(previous, ()):
            directive, jumps = self._directive(statement), self._jumps.get(pc, [])
            taken: set[int] | None = set()
            if statement.location[:3] != self._kernel.locations[previous][:3]:
                taken = {each for each in jumps if statement.first <= each <= previous}
                # A jump out of the macro may go to a label of its own, or to one of the caller's.
                if taken and self._labels_at(pc) and self._flow.name(min(taken)) != "call":
                    taken = taken if self._ends_in_label(statement, pc) else None
            elif directive not in ("", ".if", ".elif"):
                is_left = any(each <= previous for each in jumps)
                taken = set() if directive in _LOOP_ENDS and not is_left else None
            yield self._place(statement, self.extent(statement).last_line + 1), taken

    def _labels_at(self, pc: int) -> int:
        """How many labels the statements at `pc` have."""
        return sum(len(self.extent(each).label_lines) for each in self.statements_at(pc))

    def _ends_in_label(self, statement: Statement, pc: int) -> bool:
        named = sum(target == pc for target in self._kernel.labels.values())
        return named > self._labels_at(pc)

    def _ahead_of_labels(self, pc: int) -> Iterator[tuple[SourcePlace, set[int] | None]]:
        for statement in self.statements_at(pc)[:1] if pc in self._flow.successors[START] else ():
            extent = self.extent(statement)
            yield self._place(statement, min((extent.first_line, *extent.label_lines))), set()

    def _within_line(self, pc: int) -> Iterator[tuple[SourcePlace, set[int] | None]]:
        for statement in self.statements_at(pc) if self._may_break else ():
            _, line, column, *_ = statement.location
            if line in self.extent(statement).label_lines:
                place = self._place(statement, line)._replace(label_ends=column - 1)
                yield place, self._jumps_from_outside(statement)

    def _place(self, statement: Statement, before_line: int) -> SourcePlace:
        _, line, column, *_ = statement.location
        indent = re.sub(r"[^\t]", " ", self._lines[line - 1][: column - 1])
        if self._directive(statement):
            indent = self._indent_near(line)
        return SourcePlace(self.file, before_line, indent, statement.is_shared)

    def _indent_near(self, line: int) -> str:
        """That of the nearest instruction, since directives often stand further left."""
        statements = (each for pcs in self._starting.values() for each in pcs)
        plain = [each for each in statements if not self._directive(each)]
        if not plain:
            return _USUAL_INDENT
        return self._place(min(plain, key=lambda each: abs(each.location.line - line)), 0).indent

    def raised(self, place: SourcePlace) -> SourcePlace:
        """The same place, above the blank lines and comments that lead to the next statement."""
        line = place.before_line
        while line > 1 and not place.label_ends and self._lines[line - 2].strip()[:1] in ("", ";"):
            line -= 1
        return place._replace(before_line=line)

    # ---- Names

    def register_name(self, pc: int, register: int) -> str | None:
        """A name that the source can use for a register, in a line just before `pc`."""
        names = self._index.registers_at(pc).values()
        found = (each for each in names if each.register == register)
        if name := next((each.name for each in found if each.start < pc or not each.start), None):
            return name
        # A number that the source does not use yet would change which registers its names get.
        return f"x{register}" if self._mentions(rf"\bx{register}\b") else None

    def mnemonic(self, name: str) -> str:
        """Macros keep their case, so capitals get past one that has taken an instruction's name."""
        return name.upper() if self._mentions(rf"\.macro\W+{name}\b") else name

    def _search_sources(self, pattern: str) -> bool:
        return any(re.search(pattern, text, re.IGNORECASE) for text in self._index.sources.values())


def _calls(kernel: Kernel) -> set[tuple[str, Location]]:
    """Each macro that is expanded, with the call."""
    chains = (location.chain for location in set(kernel.locations.values()))
    return {(inner.macro, call) for chain in chains for call, inner in pairwise(chain)}
