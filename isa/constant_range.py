"""constant-range: a number that its float type turns into inf or zero."""

import math

from ..diag.location import Location
from .binary import StaticWarning
from .elements import ElementType, from_bits, to_bits


def fits_every_float_type(value: float) -> bool:
    """A quick test that spares most numbers the conversion."""
    return 1e-7 < abs(value) < 65504


def range_warning(
    value: float, element: ElementType, location: Location, what: str = ""
) -> StaticWarning | None:
    """`what` names the number, if it is not written in the source."""
    if element.kind != "float" or not value or not math.isfinite(value):
        return None
    stored = from_bits(to_bits(value, element, may_overflow=True), element)
    if math.isinf(stored):
        largest = from_bits(to_bits(math.inf, element) - 1, element)
        limit = f"its largest value is {largest:g}"
        fix = f"use a value of at most {largest:g} in size, or write {stored} if you mean that"
    elif stored == 0:
        smallest = from_bits(1, element)
        limit = f"its smallest value is {smallest:.3g}"
        fix = f"use a value of at least {smallest:.3g} in size, or write 0 if you mean that"
    else:
        return None
    if element.name == "f16":
        fix += "; f32 has a wider range"
    subject = f"{what} is {value:g}, which" if what else f"{value:g}"
    message = f"{subject} becomes {stored + 0:g} in {element}: {limit}"
    return StaticWarning("constant-range", message, fix, location)
