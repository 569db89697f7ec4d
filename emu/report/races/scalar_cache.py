"""scalar-cache: a scalar access to GM that the data cache would spoil."""

from itertools import islice

from ...analysis.sync.fixes import Fix, combined, insert
from ...diag.findings import Finding, Related
from ...engine.records import RawFinding, Reason
from .workshop import Workshop

Wording = tuple[str, list[Related], Fix]


def describe_cache(raws: list[RawFinding], shop: Workshop) -> Finding:
    """Those of one store that lack a dcci and those that have it late come together."""
    word = {Reason.NO_DCCI: _unflushed, Reason.SHARED_LINE: _shared, Reason.STALE_LINE: _stale}
    late = [raw for raw in raws if raw.reason == Reason.LATE_DCCI]
    errors = [raw for raw in raws if raw.reason != Reason.LATE_DCCI]
    if not errors:
        return shop.finding(late[0], *_flushed_late(late, shop), severity="warning")
    message, notes, fix = word[errors[0].reason](errors, shop)
    return shop.finding(errors[0], message, notes, _flushed_late(late, shop)[2] if late else fix)


def _flushed_late(raws: list[RawFinding], shop: Workshop) -> Wording:
    raw = raws[0]
    message = (
        f"{shop.name(raw.site)} to {shop.shared_bytes(raw)} may still be in the scalar unit's cache"
        f" when {shop.name(raw.other)} reads it from GM"
    )
    notes = [shop.other(raw, "this waits for the store, but not for a dcci after it")]
    plans = filter(None, (shop.planner.just_after(each.site.pc) for each in raws))
    fixes = [insert(plan, "dcci") for plan in plans]
    return message, notes, combined(fixes or [Fix("put `dcci` between the store and its flag")])


def _unflushed(raws: list[RawFinding], shop: Workshop) -> Wording:
    store = f"{shop.name(raws[0].site)} to {shop.shared_bytes(raws[0])}"
    message = f"{store} stays in the scalar unit's cache: no dcci follows it"
    pc, flow = raws[0].site.pc, shop.flow
    onward = sorted(flow.after(pc))
    reasons = {
        "dcci": "this dcci did not run after that store, or is for another line",
        "pipe_barrier": "a barrier does not write the cache back",
    }
    useless = ((at, why) for name, why in reasons.items() for at in onward if flow.name(at) == name)
    notes = [shop.context.note(at, why) for at, why in islice(useless, 1)]
    plans = filter(None, (shop.planner.before_halt(raw.site.pc) for raw in raws))
    fixes = [insert(plan, "dcci") for plan in plans] or [Fix("put `dcci` after the store")]
    return message, notes, combined(fixes)


def _shared(raws: list[RawFinding], shop: Workshop) -> Wording:
    raw, size = raws[0], shop.context.launch.chip.dcache.line
    who = "core" if raw.other.block == raw.site.block else "block"
    message = (
        f"{shop.name(raw.site)} to {shop.shared_bytes(raw)} shares its {size}-byte cache line with"
        f" {shop.name(raw.other)}; lines are written back whole, so one store can be lost"
    )
    notes = [shop.other(raw, "the other store")]
    advice = (
        f"give each {who} whole {size}-byte lines; or store to UB and use copy_ub_to_gm, which"
        f" writes only its own bytes; or order one {who}'s dcci before the other's store with a"
        " cross-core flag"
    )
    return message, notes, Fix(advice)


def _stale(raws: list[RawFinding], shop: Workshop) -> Wording:
    raw = raws[0]
    link, effect = "to", "would write old bytes back"
    if not raw.writes:
        link, effect = "of", "can return an old value"
    message = (
        f"{shop.name(raw.site)} {link} {shop.shared_bytes(raw)} {effect}: its line is still in the"
        " scalar unit's cache, and has been written since"
    )
    notes = [shop.other(raw, "this wrote to the line")]
    plans = filter(None, (shop.planner.just_before(each.site.pc) for each in raws))
    fixes = [insert(plan, "dcci") for plan in plans] or [Fix("put `dcci` before this access")]
    advice, edits = combined(fixes)
    return message, notes, Fix(f"{advice}, so that the line is fetched again", edits)
