"""Reports for race, missing-barrier and scalar-cache.

hazards        the unordered pairs of accesses that the core found
flow, places   the control-flow graph, and where a line can be added to the source
near_misses    why the flags and barriers that are there do not help
plans, fixes   where new ones go, and their text
ordering, scalar_cache    the wording of each kind
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

from ...analysis.sync.places import Chain, chain_of
from ...diag.findings import Finding
from ...engine.records import FindingKind, RawFinding, Reason
from ..context import Context
from .ordering import describe_barrier, describe_race, point_to_roots
from .scalar_cache import describe_cache
from .workshop import Workshop

_DESCRIBERS = {
    FindingKind.RACE: describe_race,
    FindingKind.MISSING_BARRIER: describe_barrier,
    FindingKind.SCALAR_CACHE: describe_cache,
}


def describe_all(raws: Iterable[RawFinding], context: Context) -> list[tuple[Finding, RawFinding]]:
    """One finding for each kind and pair of lines, with the raw finding that it quotes.

    All of a run's must come in one call, so that no two fixes take the same event id.
    """
    groups: dict[object, list[RawFinding]] = defaultdict(list)
    for raw in sorted(raws, key=_earliest_first):
        groups[raw.kind, _case(raw), _lines(raw, context)].append(raw)
    workshop = Workshop(context)
    described = []
    for group in groups.values():
        finding = _DESCRIBERS[group[0].kind](group, workshop)
        count = sum(raw.occurrences for raw in group if raw.reason != Reason.MAYBE_REVERSED)
        described.append((replace(finding, count=max(count, 1)), group[0]))
    findings = point_to_roots(described, workshop)
    return [(finding, raw) for finding, (_, raw) in zip(findings, described, strict=True)]


def _earliest_first(raw: RawFinding) -> tuple[int, ...]:
    """In program order, which no timing changes."""
    site, other = raw.site, raw.other
    return site.block, site.core, site.order, site.pc, -other.order, other.pc, raw.reason


def _case(raw: RawFinding) -> int | None:
    if raw.kind != FindingKind.SCALAR_CACHE:
        return None
    return int(Reason.NO_DCCI if raw.reason == Reason.LATE_DCCI else raw.reason)


def _lines(raw: RawFinding, context: Context) -> frozenset[Chain]:
    """The kernel's two lines; within one macro call, as far down as the first two that differ."""
    first = chain_of(context.index.location(raw.site.pc))
    if not raw.has_other or raw.reason == Reason.LATE_DCCI:
        return frozenset([first[:1]])
    second = chain_of(context.index.location(raw.other.pc))
    differing = (depth for depth, (a, b) in enumerate(zip_longest(first, second), 1) if a != b)
    depth = next(differing, len(first))
    return frozenset([first[:depth], second[:depth]])
