"""Changes a source step by step, and keeps each change only if runs bear it out."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ..analysis.sync.balance import Trial
from ..analysis.sync.edits import Addition, additions
from ..analysis.sync.halves import count_problems, find_halves
from ..analysis.sync.mending import plan_flags
from ..analysis.sync.needless import Pruner
from ..analysis.sync.places import SourcePlace, Statement
from ..analysis.sync.study import Plan, Study
from ..diag.errors import AssemblyError
from ..isa.binary import Binary
from ..result import Result
from ..run import run_launch
from .evidence import Evidence, Witness
from .text import Deletion, edited

_MOST_STEPS = 40
_MOST_HALVES, _MOST_HALVES_RUN = 12, 16


class Version:
    """The source after some changes."""

    def __init__(self, text: str, assemble: Callable[[str], Binary], witness: Witness) -> None:
        self.text, self._assemble, self.witness = text, assemble, witness
        self.binary = assemble(text)

    @cached_property
    def study(self) -> Study:
        launch = self.witness.launch(self.binary)
        return Study(self.binary, launch.index, launch.chip, may_break=True)

    @cached_property
    def evidence(self) -> Evidence:
        return self.witness.evidence(self.binary)

    @cached_property
    def result(self) -> Result:
        return run_launch(self.witness.launch(self.binary))

    @cached_property
    def witnessed(self) -> dict[int, int]:
        return self.study.witnessed(self.evidence.seen, self.evidence.suspected)

    def changed(self, plan: Plan, deleted: Iterable[Statement] = ()) -> "Version | None":
        return self.with_lines(additions(self.study, plan), deleted)

    def with_lines(
        self, added: list[Addition], deleted: Iterable[Statement] = ()
    ) -> "Version | None":
        """None if nothing changes, or if the result does not assemble."""
        extent = self.study.places.extent
        deletions = [Deletion(*each.location[1:3], extent(each).last_line) for each in deleted]
        try:
            text = edited(self.text, added, deletions)
            return Version(text, self._assemble, self.witness) if text != self.text else None
        except AssemblyError:
            return None

    def after(self, trial: Trial) -> "Version | None":
        plan = {trial.place: [trial.sync]} if trial.sync else {}
        return self.changed(plan, (self.study.sync_statements[at] for at in trial.removed))


def mend(version: Version) -> Version:
    """A flag that lacks a half comes first, since it causes races that need nothing more."""
    for _ in range(_MOST_STEPS):
        better = _balanced(version) or _ordered(version) or _as_findings_advise(version)
        if not better:
            break
        version = better
    return version


def _balanced(version: Version) -> Version | None:
    """With its missing sets and waits, if they can all be found."""
    closer: Version | None = version if version.evidence.unbalanced else None
    for _ in range(_MOST_HALVES):
        closer = closer and _closer_to_balance(closer)
        if not closer or not closer.evidence.unbalanced:
            return closer
    return None


def _closer_to_balance(version: Version) -> Version | None:
    """With one set or wait more or fewer."""
    launches, study = version.evidence.unbalanced, version.study
    halves = [
        (half.problems - count_problems(study, pipes), half)
        for pipes in dict.fromkeys(each.flag[:2] for each in study.balance.problems())
        for half in find_halves(study, pipes, version.witnessed)
    ]
    halves.sort(key=lambda each: (each[0], *each[1][1:4]))
    closer = None
    for change, half in halves[:_MOST_HALVES_RUN]:
        if not (candidate := version.after(half.trial)):
            continue
        is_cured = version.witness.is_balanced(candidate.binary, launches[0])
        if is_cured and not candidate.evidence.unbalanced:
            return candidate
        if change < 0 and not closer and {*candidate.evidence.unbalanced} <= {*launches}:
            closer = candidate
            if not half.problems:
                break  # these two pipes are in balance, so the rest of the trouble lies elsewhere
    return closer


def _ordered(version: Version) -> Version | None:
    checks = version.witness.launch(version.binary).options.checks
    plan = plan_flags(version.study, version.witnessed, checks)
    candidate = version.changed(plan) if plan else None
    if not candidate or not {*candidate.evidence.unbalanced} <= {*version.evidence.unbalanced}:
        return None
    pipes = {(sync.src, sync.dst) for syncs in plan.values() for sync in syncs}
    pipes = {(src, dst) for src, dst in pipes if src is not dst}
    replaced = [each for group in Pruner(version.study, plan).needless(pipes) for each in group]
    return next(_moves(version, replaced, candidate), candidate)


def _moves(version: Version, replaced: list[Statement], rival: Version) -> Iterator[Version]:
    """If new flags would leave an old one with nothing to do, moving half of it may be enough."""
    study = version.study
    for statement in replaced:
        nodes = study.nodes_of(statement)
        for half in find_halves(
            study, study.balance.syncs[min(nodes)][1:3], version.witnessed, nodes
        )[:1]:
            moved = version.after(half.trial) if not (half.problems or half.hazards) else None
            if moved and moved.evidence.is_clean and moved.result.cycles <= rival.result.cycles:
                yield moved


def _as_findings_advise(version: Version) -> Version | None:
    """For what only a run can show: a dcci, a flag between blocks, or a wrong assumption."""
    findings = version.result.findings
    for finding in (each for each in findings if each.edits):
        places = (SourcePlace(edit.file, edit.before_line, "", False) for edit in finding.edits)
        added = [
            Addition(p, (*e.text.split("\n"),)) for p, e in zip(places, finding.edits, strict=True)
        ]
        candidate = version.with_lines(added)
        if candidate and _weight(candidate.result) < _weight(version.result):
            return candidate
    return None


def _weight(result: Result) -> tuple[bool, int]:
    hangs = any(finding.kind == "deadlock" for finding in result.findings)
    return hangs, sum(finding.count for finding in result.findings)


def pruned(version: Version) -> Version:
    """Without what orders nothing. Where a run disagrees, the lines stay."""
    groups = Pruner(version.study).needless()
    kept: list[Statement] = []
    best = version
    for batch in ([groups] if len(groups) > 1 else []) + [[group] for group in groups]:
        statements = [statement for group in batch for statement in group]
        candidate = version.changed({}, [*kept, *statements])
        if (
            candidate
            and candidate.evidence.is_clean
            and _weight(candidate.result) <= _weight(version.result)
        ):
            best = candidate
            kept += statements
            if batch is groups:
                break
    return best
