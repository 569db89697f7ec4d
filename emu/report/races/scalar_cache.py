"""scalar-cache: a scalar access to GM that the data cache would spoil."""

from collections.abc import Iterable
from itertools import islice

from ...analysis.sync.edits import Repair, insertion
from ...analysis.sync.places import SourcePlace
from ...diag.findings import Finding, Related
from ...engine.records import RawFinding, Reason
from .context import RaceContext

Wording = tuple[str, list[Related], Repair]


def describe_cache(raws: list[RawFinding], races: RaceContext) -> Finding:
    """Those of one store that lack a dcci and those that have it late come together."""
    word = {Reason.NO_DCCI: _unflushed, Reason.SHARED_LINE: _shared, Reason.STALE_LINE: _stale}
    late = [raw for raw in raws if raw.reason == Reason.LATE_DCCI]
    errors = [raw for raw in raws if raw.reason != Reason.LATE_DCCI]
    if not errors:
        return races.finding(late[0], *_flushed_late(late, races), severity="warning")
    message, notes, fix = word[errors[0].reason](errors, races)
    repair = _flushed_late(late, races)[2] if late else fix
    return races.finding(errors[0], message, notes, repair, severity="error")


def _flushed_late(raws: list[RawFinding], races: RaceContext) -> Wording:
    raw = raws[0]
    message = (
        f"{races.name(raw.site)} to {races.shared_bytes(raw)} may still be in the scalar unit's"
        f" cache when {races.name(raw.other)} reads it from GM"
    )
    notes = [races.other(raw, "this waits for the store, but not for a dcci after it")]
    places = (place for each in raws for place in races.repairer.just_after(each.site.pc))
    return message, notes, _dcci(places, "between the store and its flag", after=True)


def _dcci(places: Iterable[SourcePlace], otherwise: str, after: bool = False) -> Repair:
    found = [*dict.fromkeys(places)]
    return insertion(found, "dcci", after=after) if found else Repair(f"put `dcci` {otherwise}")


def _unflushed(raws: list[RawFinding], races: RaceContext) -> Wording:
    store = f"{races.name(raws[0].site)} to {races.shared_bytes(raws[0])}"
    message = f"{store} stays in the scalar unit's cache: no dcci follows it"
    pc, flow = raws[0].site.pc, races.flow
    onward = sorted(flow.after(pc))
    reasons = {
        "dcci": "this dcci did not run after that store, or is for another line",
        "pipe_barrier": "a barrier does not write the cache back",
    }
    useless = ((at, why) for name, why in reasons.items() for at in onward if flow.name(at) == name)
    notes = [races.context.note(at, why) for at, why in islice(useless, 1)]
    places = (place for raw in raws for place in races.repairer.before_halts(raw.site.pc))
    return message, notes, _dcci(places, "after the store")


def _shared(raws: list[RawFinding], races: RaceContext) -> Wording:
    raw, size = raws[0], races.context.launch.chip.dcache.line
    who = "core" if raw.other.block == raw.site.block else "block"
    message = (
        f"{races.name(raw.site)} to {races.shared_bytes(raw)} shares its {size}-byte cache line"
        f" with {races.name(raw.other)}; lines are written back whole, so one store can be lost"
    )
    notes = [races.other(raw, "the other store")]
    advice = (
        f"give each {who} whole {size}-byte lines; or store to UB and use copy_ub_to_gm, which"
        f" writes only its own bytes; or order one {who}'s dcci before the other's store with a"
        " cross-core flag"
    )
    return message, notes, Repair(advice)


def _stale(raws: list[RawFinding], races: RaceContext) -> Wording:
    raw = raws[0]
    link, effect = "to", "would write old bytes back"
    if not raw.writes:
        link, effect = "of", "can return an old value"
    message = (
        f"{races.name(raw.site)} {link} {races.shared_bytes(raw)} {effect}: its line is still in"
        " the scalar unit's cache, and has been written since"
    )
    notes = [races.other(raw, "this wrote to the line")]
    places = (place for each in raws for place in races.repairer.just_before(each.site.pc))
    advice, edits = _dcci(places, "before this access")
    return message, notes, Repair(f"{advice}, so that the line is fetched again", edits)
