"""Which of the core's findings to word: causes without their effects, and no more than is read."""

from collections import defaultdict
from collections.abc import Hashable

from ..analysis.kernel import KernelIndex
from ..engine.records import FindingKind, RawFinding, Reason

_MOST_PAIRS_PER_LINE = {FindingKind.RACE: 4, FindingKind.MISSING_BARRIER: 2}


def select(raws: list[RawFinding], index: KernelIndex) -> list[RawFinding]:
    raws = _without_effects(raws)
    # Every pair of lines is reported, unless that grows faster than the source does.
    for kind, most in _MOST_PAIRS_PER_LINE.items():
        same = [raw for raw in raws if raw.kind == kind]
        pairs = {frozenset(index.location(s.pc) for s in (raw.site, raw.other)) for raw in same}
        if len(pairs) > most * len(frozenset().union(*pairs)):
            raws = [raw for raw in raws if raw.kind != kind] + _nearest_rivals(same, index)
    return raws


def _without_effects(raws: list[RawFinding]) -> list[RawFinding]:
    wild_gathers = {
        raw.site.pc
        for raw in raws
        if raw.kind == FindingKind.UNDEFINED_DATA and raw.reason == Reason.GATHER_OFFSET
    }
    racing = {
        pc for raw in raws if raw.kind == FindingKind.RACE for pc in (raw.site.pc, raw.other.pc)
    }
    overflowed = {raw.site.pc for raw in raws if raw.reason == Reason.COUNTER_FULL}
    is_stuck = any(raw.kind == FindingKind.DEADLOCK for raw in raws)

    def is_effect(raw: RawFinding) -> bool:
        if raw.kind == FindingKind.LOST_RESULT:
            return is_stuck or raw.site.pc in racing  # the read is there, but comes too late
        if raw.kind == FindingKind.COUNTER_OVERFLOW:
            return raw.site.pc in overflowed  # the fault says that it did happen
        is_about_offsets = raw.kind.is_fault and raw.reason == Reason.GATHER_OFFSET
        is_about_reads = raw.kind in (FindingKind.BUFFER_OVERRUN, FindingKind.OPERAND_OVERLAP)
        return raw.site.pc in wild_gathers and (is_about_offsets or is_about_reads)

    return [raw for raw in raws if not is_effect(raw)]


def _nearest_rivals(raws: list[RawFinding], index: KernelIndex) -> list[RawFinding]:
    """Of the lines of one pipe that a line races with, keeps only the nearest.

    Ordering it after that one orders it after them all.
    """
    groups: dict[Hashable, list[RawFinding]] = defaultdict(list)
    for raw in raws:
        groups[raw.reason, index.location(raw.site.pc), raw.other_pipe].append(raw)
    kept = []
    for group in groups.values():
        nearest = index.location(max(raw.other.pc for raw in group))
        kept += [raw for raw in group if index.location(raw.other.pc) == nearest]
    return kept
