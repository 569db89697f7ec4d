"""The stack of a core: the macro expansions and the calls that led to its instruction."""

from dataclasses import dataclass, field

from ..diag.location import Location
from .snapshot import Snapshot


@dataclass(frozen=True)
class Frame:
    name: str  # of the macro, the subroutine's label or the kernel
    is_macro: bool
    pc: int
    location: Location = field(repr=False)

    @property
    def file(self) -> str:
        return self.location.file

    @property
    def line(self) -> int:
        return self.location.line


def frames_of(snapshot: Snapshot) -> list[Frame]:
    """Innermost first."""
    index, calls = snapshot.index, snapshot.calls
    labels = {pc: name for name, pc in index.kernel.labels.items()}
    targets = [pc + index.instruction(pc).operands["label"].offset for pc in calls]
    routines = [*(labels.get(pc, f"pc {pc}") for pc in targets), index.kernel.name]
    return [
        Frame(at.macro if at.caller else routine, at.caller is not None, pc, at)
        for pc, routine in zip([snapshot.pc, *calls], routines, strict=True)
        for at in reversed(index.location(pc).chain)
    ]
