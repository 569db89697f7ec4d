"""layout-mismatch: L0C is read with another row pitch than it was written with."""

from ...analysis.sync.fixes import Fix
from ...diag.findings import Finding
from ...engine.records import RawFinding
from .workshop import Workshop


def describe_layout(raws: list[RawFinding], shop: Workshop) -> Finding:
    raw = raws[0]
    written, used = raw.values[0:2]
    buffer = shop.context.addresses.buffer_at(raw.address, shop.context.named_buffer(raw))
    name = buffer.name if buffer else "L0C"
    message = (
        f"{shop.name(raw.site)} takes the column groups of {name} to be {used} rows"
        f" apart, but they were written {written} rows apart"
    )
    why = "the pitch is this mmad's m, rounded up to 16, whatever the size of the buffer"
    notes = [shop.other(raw, why)]
    if raw.writes:
        advice = f"accumulate with an m of {written - 15} to {written}, or start again with acc=0"
    else:
        advice = f"read it with src_rows={written}"
    return shop.finding(raw, message, notes, Fix(advice), severity="warning")
