"""Reports for race, missing-barrier and scalar-cache, and the edits for a flag that lacks a half.

context                   what the reports of one run share
shares                    which finding gets which edits; `analysis.sync` plans them
ordering, scalar_cache    the wording of each kind
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

from ...analysis.sync.places import Chain, chain_of
from ...engine.records import FindingKind, RawFinding, Reason
from ..context import Context
from .context import RaceContext
from .ordering import describe_barrier, describe_race
from .scalar_cache import describe_cache
from .shares import Described, Shares


def describe_all(
    raws: Iterable[RawFinding], others: list[Described], context: Context
) -> list[Described]:
    """The `others`, and one finding for each kind and pair of lines among the `raws`.

    All of a run's must come in one call, so that no two fixes take the same event id.
    """
    grouped: dict[object, list[RawFinding]] = defaultdict(list)
    for raw in sorted(raws, key=_earliest_first):
        grouped[raw.kind, _case(raw), _lines(raw, context)].append(raw)
    races, groups = RaceContext(context), list(grouped.values())
    shares = Shares(groups, others, races)
    described = shares.others
    for index, group in enumerate(groups):
        if group[0].kind == FindingKind.SCALAR_CACHE:
            finding = describe_cache(group, races)
        else:
            describe = describe_race if group[0].kind == FindingKind.RACE else describe_barrier
            finding = describe(group, shares.repair(index), races)
        count = sum(raw.occurrences for raw in group if raw.reason != Reason.MAYBE_REVERSED)
        fix = "\n".join(filter(None, (finding.fix, shares.hints.get(index))))
        described.append((replace(finding, count=max(count, 1), fix=fix), group[0]))
    return described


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
