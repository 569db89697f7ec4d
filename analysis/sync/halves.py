"""Restores a flag whose sets and waits do not alternate: with its missing half, or by one fewer."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...isa.encoding import Value
from ...isa.machine import Pipe
from .balance import Balance, Trial
from .ordering import Action, Sync
from .study import Study

_MOST_TRIALS = 20_000
_MOST_WEIGHED = 30


class Half(NamedTuple):
    """The first four fields sort the best first."""

    problems: int  # that are left, between the two pipes
    hazards: int
    is_deletion: bool
    position: int  # a set is best early, and a wait late
    trial: Trial


def count_problems(study: Study, pipes: tuple[Pipe, Pipe]) -> int:
    return sum(each.flag[:2] == pipes for each in study.balance.problems())


def find_halves(
    study: Study,
    pipes: tuple[Pipe, Pipe],
    seen: Mapping[int, int],
    removed: frozenset[int] = frozenset(),
) -> list[Half]:
    """The changes that best balance the flags between two pipes, once `removed` has gone.

    `seen` gives the dependences that a run has shown to be real.
    """
    trials = [*_insertions(study, pipes, removed), *([] if removed else _deletions(study, pipes))]
    if len(trials) > _MOST_TRIALS:
        return []
    balance, steps = Balance(study.dependences, trials), study.dependences.steps
    nodes, preceding, count = study.graph.nodes, [], 0
    for at in range(len(nodes)):
        preceding.append(count)
        count += at in steps or at in balance.syncs
    # Places with no access between them differ only in how near they are.
    nearest: dict[object, Half] = {}
    for trial, problems in zip(trials, balance.counts(pipes), strict=True):
        at = study.graph.at_place[trial.place][0] if trial.sync else min(trial.removed)
        is_wait = trial.sync is not None and trial.sync.action is Action.WAIT
        half = Half(problems, 0, trial.sync is None, -at if is_wait else at, trial)
        key = problems, trial.sync, preceding[at], nodes[at].loop
        nearest[key] = min(half, nearest.get(key, half), key=lambda each: each[:4])
    likely = sorted(nearest.values(), key=lambda half: (half.problems, _is_far(study, half)))
    weighed = (
        half._replace(hazards=_hazards(study, half.trial, seen)) for half in likely[:_MOST_WEIGHED]
    )
    return sorted(weighed, key=lambda half: half[:4])


def _insertions(study: Study, pipes: tuple[Pipe, Pipe], removed: frozenset[int]) -> Iterator[Trial]:
    balance, graph = study.balance, study.graph
    own = [at for at, sync in balance.syncs.items() if (sync.src, sync.dst) == pipes]
    events = [Value(flag[2]) for at in own for flag in balance.flags_at(at)]
    events = [*dict.fromkeys([*(balance.syncs[at].id for at in own), *events])]
    for place, twins in list(graph.at_place.items()):
        for event in events:
            syncs = [Sync(action, *pipes, event) for action in (Action.SET, Action.WAIT)]
            if not event.register or all(
                study.places.register_name(graph.nodes[at].pc, event.register)
                and len(balance.events_of(at, syncs[0], is_own=False) or ()) > 1
                for at in twins
            ):
                yield from (Trial(place, sync, removed) for sync in syncs)


def _deletions(study: Study, pipes: tuple[Pipe, Pipe]) -> Iterator[Trial]:
    syncs = study.balance.syncs
    own = (at for at in study.sync_statements if at in syncs and syncs[at][1:3] == pipes)
    groups = dict.fromkeys(study.nodes_of(study.sync_statements[at]) for at in own)
    return (Trial(removed=nodes) for nodes in groups)


def _is_far(study: Study, half: Half) -> bool:
    """A set usually follows an access of its own pipe, and a wait goes before one."""
    if not (sync := half.trial.sync):
        return False
    at, steps = abs(half.position), study.dependences.steps
    if sync.action is Action.SET:
        nearest, pipe = max((each for each in steps if each < at), default=None), sync.src
    else:
        nearest, pipe = min((each for each in steps if each >= at), default=None), sync.dst
    return nearest is not None and steps[nearest].pipe is not pipe and bool(steps[nearest].touches)


def _hazards(study: Study, trial: Trial, seen: Mapping[int, int]) -> int:
    plan = {trial.place: [trial.sync]} if trial.sync else None
    unordered = study.ordering(plan, trial.removed).unordered
    firm = study.firm(unordered)
    return sum((f & (firm.get(at, 0) | seen.get(at, 0))).bit_count() for at, f in unordered.items())
