"""Runs a kernel as it was asked for, and at some other sizes, to see what is really unordered."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..analysis.sync.study import Pair
from ..engine.machine import Machine
from ..engine.records import FindingKind, RawFinding
from ..errors import LaunchError
from ..isa.binary import Binary
from ..isa.integers import ceil_div
from ..launch import Launch, RunOptions, prepare
from ..report.flags import is_imbalance
from ..report.races.ordering import ACROSS
from ..sweeping.plan import plan
from ..sweeping.space import Space

_HAZARDS = (FindingKind.RACE, FindingKind.MISSING_BARRIER)
_PROBES = 12
_MOST_PROBE_CYCLES = 5_000_000


class Evidence(NamedTuple):
    """`seen` comes from the launch that was asked for, and `suspected` from random data."""

    seen: set[Pair]
    suspected: set[Pair]
    unbalanced: list[int]  # the launches that hang, or set or leave a flag wrongly; 0 is the first

    @property
    def is_clean(self) -> bool:
        return not (self.seen or self.suspected or self.unbalanced)


class Witness:
    def __init__(
        self, binary: Binary, arguments: Mapping[str, object], options: RunOptions
    ) -> None:
        self._launches = [(arguments, options)]
        self._launches += _probes(self.launch(binary), options)

    def launch(self, binary: Binary, number: int = 0) -> Launch:
        arguments, options = self._launches[number]
        return prepare(binary, arguments, **options)

    def evidence(self, binary: Binary) -> Evidence:
        found = Evidence(set(), set(), [])
        for number in range(len(self._launches)):
            raws = self._run(binary, number)
            local = (raw for raw in raws if raw.kind in _HAZARDS and raw.reason not in ACROSS)
            pairs = {(raw.other.pc, raw.site.pc) for raw in local if raw.has_other}
            (found.suspected if number else found.seen).update(pairs)
            if any(is_imbalance(raw) for raw in raws):
                found.unbalanced.append(number)
        return found

    def is_balanced(self, binary: Binary, number: int) -> bool:
        return not any(is_imbalance(raw) for raw in self._run(binary, number))

    def _run(self, binary: Binary, number: int) -> list[RawFinding]:
        try:
            launch = self.launch(binary, number)
        except LaunchError:
            if not number:
                raise
            return []  # the kernel does not allow this probe after all
        with Machine(launch) as machine:
            machine.run_to_end()
            return machine.raw_findings()


def _probes(
    first: Launch, options: RunOptions
) -> Iterator[tuple[Mapping[str, object], RunOptions]]:
    """A few of the launches that a sweep would make, whatever tensors and dims were given."""
    rows = (encoded.row for encoded in first.index.instructions.values())
    needs_data = first.scalar_unit_reads_data or any(row.indirect for row in rows)
    options = options | RunOptions(
        random=True, timing_only=not needs_data, max_cycles=_MOST_PROBE_CYCLES, blocks=None
    )
    scalars = {each.name: first.values[each.name] for each in first.kernel.scalars}
    with suppress(LaunchError):
        space = Space(first.binary, scalars, options, ())
        default, *others = plan(space)
        alone = [default._replace(blocks=blocks) for blocks in space.block_counts()[:1]]
        step = max(ceil_div(len(others), _PROBES), 1)
        for point in [*others[::step], *alone, default]:
            arguments = {**scalars, **space.sizes(point), **space.index_ranges(point)}
            yield arguments, options | RunOptions(blocks=point.blocks)
