"""Where in the run each finding belongs.

The core gives a finding's site, but only a replay gives the exact moment before its instruction.
One core dispatches in order, so a binary search needs the moments of only a few.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

from ..diag.findings import Finding
from ..engine.machine import NEVER
from ..engine.records import FindingKind, RawFinding, Site
from ..engine.search import Moment

_AT_THE_END = (FindingKind.TIMEOUT, FindingKind.DEADLOCK, FindingKind.UNWRITTEN_OUTPUT)

MomentOf = Callable[[Site | None], Moment]


class PlacedFinding(NamedTuple):
    finding: Finding
    is_fault: bool
    site: Site | None  # the instruction to stop on; with none, it belongs to the end of the run
    other: Site | None
    core: int

    @classmethod
    def of(cls, finding: Finding, raw: RawFinding) -> Self:
        site = None if raw.kind in _AT_THE_END else raw.site
        other = raw.other if raw.has_other else None
        return cls(finding, raw.kind.is_fault, site, other, raw.site.core)

    @property
    def key(self) -> tuple[object, ...]:
        """What stays the same while the finding's count grows."""
        return self.finding.kind, self.finding.line, self.site, self.other

    @property
    def dispatch_order(self) -> tuple[int, ...]:
        return (self.site.cycle, self.core, self.site.order) if self.site else (NEVER,)


class Split(NamedTuple):
    before: list[PlacedFinding]
    at: list[PlacedFinding]
    after: list[PlacedFinding]


def split_at(findings: Iterable[PlacedFinding], moment: Moment, moment_of: MomentOf) -> Split:
    def moments(group: list[PlacedFinding]) -> list[Moment]:
        return [moment_of(each.site) for each in group]

    split = Split([], [], [])
    for groups in _groups_by_core(findings):
        low = bisect_left(groups, moment, key=lambda group: max(moments(group)))
        high = bisect_right(groups, moment, low, key=lambda group: min(moments(group)))
        split.before.extend(each for group in groups[:low] for each in group)
        for each in (each for group in groups[low:high] for each in group):
            at = moment_of(each.site)
            part = split.before if at < moment else split.at if at == moment else split.after
            part.append(each)
        split.after.extend(each for group in groups[high:] for each in group)
    return split


def earliest(findings: Iterable[PlacedFinding], moment_of: MomentOf) -> Moment | None:
    firsts = (each for groups in _groups_by_core(findings) for each in groups[0])
    return min((moment_of(each.site) for each in firsts), default=None)


def latest(findings: Iterable[PlacedFinding], moment_of: MomentOf) -> Moment | None:
    lasts = (each for groups in _groups_by_core(findings) for each in groups[-1])
    return max((moment_of(each.site) for each in lasts), default=None)


def _groups_by_core(findings: Iterable[PlacedFinding]) -> list[list[list[PlacedFinding]]]:
    """For each core, its findings in groups that are in the order of dispatch.

    The order within a group is unknown: scalar accesses between two dispatches share `Site.order`.
    """
    cores: dict[int, dict[tuple[int, int], list[PlacedFinding]]] = defaultdict(dict)
    block_began: dict[tuple[int, int], int] = {}
    for each in sorted(findings, key=lambda each: each.dispatch_order):
        rank = (NEVER, 0)
        if site := each.site:
            rank = block_began.setdefault((site.core, site.block), site.cycle), site.order
        cores[each.core].setdefault(rank, []).append(each)
    return [[groups[rank] for rank in sorted(groups)] for groups in cores.values()]
