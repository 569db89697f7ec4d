"""Which of the core's findings to word: causes without their effects, and no more than is read."""

from collections import defaultdict
from collections.abc import Hashable

from ..analysis.kernel import KernelIndex
from ..engine.records import FindingKind, RawFinding, Reason

_ORDERING = (FindingKind.RACE, FindingKind.MISSING_BARRIER)
_MOST_RIVALS = 3


def select(raws: list[RawFinding], index: KernelIndex) -> list[RawFinding]:
    return _nearest_rivals(_without_effects(raws), index)


def _without_effects(raws: list[RawFinding]) -> list[RawFinding]:
    wild_gathers = {
        raw.site.pc
        for raw in raws
        if raw.kind == FindingKind.UNDEFINED_DATA and raw.reason == Reason.GATHER_OFFSET
    }
    racing = {
        pc for raw in raws if raw.kind == FindingKind.RACE for pc in (raw.site.pc, raw.other.pc)
    }

    def is_effect(raw: RawFinding) -> bool:
        if raw.kind == FindingKind.LOST_RESULT:
            return raw.site.pc in racing  # the read is there, but came too late
        is_about_offsets = raw.kind.is_fault and raw.reason == Reason.GATHER_OFFSET
        is_about_reads = raw.kind in (FindingKind.BUFFER_OVERRUN, FindingKind.OPERAND_OVERLAP)
        return raw.site.pc in wild_gathers and (is_about_offsets or is_about_reads)

    return [raw for raw in raws if not is_effect(raw)]


def _nearest_rivals(raws: list[RawFinding], index: KernelIndex) -> list[RawFinding]:
    """Where a line races with many lines of one pipe, only the nearest of them is kept.

    Ordering it after that one orders it after them all, and so reports grow with the source, not
    with its square.
    """
    kept: list[RawFinding] = []
    groups: dict[Hashable, list[RawFinding]] = defaultdict(list)
    for raw in raws:
        if raw.kind in _ORDERING and raw.reason != Reason.LEFT_OUT:
            groups[raw.kind, raw.reason, index.location(raw.site.pc), raw.other_pipe].append(raw)
        else:
            kept.append(raw)
    for group in groups.values():
        if len({index.location(raw.other.pc) for raw in group}) > _MOST_RIVALS:
            nearest = index.location(max(group, key=lambda raw: raw.other.pc).other.pc)
            group = [raw for raw in group if index.location(raw.other.pc) == nearest]
        kept += group
    return kept
