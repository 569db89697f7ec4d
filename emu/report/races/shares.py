"""Shares out the edits of a run, so that one mistake is mended once.

A flag that lacks its set or its wait comes first, then the races, and then the barriers. Each kind
gets no edits for what those before it cure.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...analysis.sync.edits import Repair, repair_of
from ...analysis.sync.hazards import Hazard
from ...analysis.sync.study import Plan
from ...diag.findings import Finding
from ...engine.records import FindingKind, RawFinding
from ..flags import is_imbalance
from .context import RaceContext, hazard_of
from .ordering import ACROSS

Described = tuple[Finding, RawFinding]

_MOST_COMPARED = 24


class Shares:
    """`groups` holds the raw findings of each pair of lines; results go by a group's index."""

    def __init__(
        self, groups: Sequence[list[RawFinding]], others: list[Described], races: RaceContext
    ) -> None:
        self._groups, self._races, self.others = groups, races, list(others)
        self._hazards: dict[int, list[Hazard]] = {}
        for index, group in enumerate(groups):
            local = [raw for raw in group if raw.reason not in ACROSS]
            if local and group[0].kind != FindingKind.SCALAR_CACHE:
                self._hazards[index] = [*dict.fromkeys(map(hazard_of, local))]
        self._plans: dict[int, Plan] = {}
        self._cured: dict[int, str] = {}  # by what
        self.hints: dict[int, str] = {}
        halves = self._restore_halves()
        self._plan(FindingKind.RACE, halves, "the flag that lacks its set or its wait")
        self._point_to_roots()
        earlier = [*halves, *self._plans.values()]
        self._plan(FindingKind.MISSING_BARRIER, earlier, "the flags of the other findings")

    def repair(self, index: int) -> Repair:
        if index in self._cured:
            return Repair(f"mend {self._cured[index]} first, which should cure this too")
        if index not in self._hazards:
            return Repair("")
        return self._races.repairer.repair(self._plans[index], self._hazards[index][0])

    def _restore_halves(self) -> list[Plan]:
        """Gives the edits to the first finding about the flag."""
        raws = [(i, raw) for i, (_, raw) in enumerate(self.others) if is_imbalance(raw)]
        if not raws:
            return []
        repairer, plans = self._races.repairer, []
        seen = [hazard.pcs for hazards in self._hazards.values() for hazard in hazards]
        for pipes in dict.fromkeys(each.flag[:2] for each in repairer.study.balance.problems()):
            own = [index for index, raw in raws if not raw.kind.is_fault and raw.flag[:2] == pipes]
            own += [index for index, raw in raws if raw.kind.is_fault]
            if own and (plan := repairer.missing_half(pipes, seen)):
                finding, raw = self.others[own[0]]
                advice, edits = repair_of(repairer.study, plan)
                fix = "\n".join(filter(None, (finding.fix, advice)))
                self.others[own[0]] = replace(finding, fix=fix, edits=[*finding.edits, *edits]), raw
                plans.append(plan)
        return plans

    def _plan(self, kind: FindingKind, earlier: list[Plan], their_name: str) -> None:
        indices = [index for index in self._hazards if self._groups[index][0].kind == kind]
        cured = self._cured_by(earlier, indices) if earlier and indices else set()
        for index in indices:
            if index in cured:
                self._cured[index] = their_name
            else:
                self._plans[index] = self._races.repairer.plan(self._hazards[index])

    def _cured_by(self, plans: list[Plan], indices: list[int]) -> set[int]:
        cured = self._races.repairer.cured_by(plans, [self._hazards[index] for index in indices])
        return {index for index, is_cured in zip(indices, cured, strict=True) if is_cured}

    def _point_to_roots(self) -> None:
        """One missing flag often gives several races. Tells the others which fix to try first."""
        indices = [*self._plans][:_MOST_COMPARED] if len(self._plans) > 1 else []
        cures = {index: self._cured_by([self._plans[index]], indices) for index in indices}
        roots: list[int] = []
        for index in sorted(indices, key=lambda each: -len(cures[each])):
            root = next((each for each in roots if index in cures[each]), None)
            if root is None:
                roots.append(index)
                continue
            raw, locate = self._groups[root][0], self._races.context.index.location
            later, earlier = (locate(site.pc).outermost.line for site in (raw.site, raw.other))
            race = f"the race of line {later} with line {earlier}"
            self.hints[index] = f"Try the fix for {race} first: it should cure this one too"
