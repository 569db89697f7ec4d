"""The warnings that a launch has before it runs."""

from ..isa.binary import StaticWarning
from .prepare import Launch


def static_warnings(launch: Launch) -> list[StaticWarning]:
    """Those whose check is on. A new kind needs a source here, and its name in WARNINGS."""
    options = launch.options
    warnings = [*launch.kernel.warnings, *launch.warnings]
    return [w for w in warnings if options.check and w.kind not in options.allow]
