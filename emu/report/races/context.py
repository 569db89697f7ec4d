"""What the reports of one run share."""

from functools import cached_property
from typing import Any

from ...analysis.sync.edits import Repair
from ...analysis.sync.hazards import Access, Hazard
from ...analysis.sync.repairs import Repairer
from ...analysis.sync.study import Study
from ...diag.findings import Finding, Related
from ...engine.records import RawFinding, Site
from ..context import Context

_MOST_EXPLAINED = 100


def hazard_of(raw: RawFinding) -> Hazard:
    earlier = Access(raw.other.pc, raw.other_pipe, raw.other_writes)
    return Hazard(earlier, Access(raw.site.pc, raw.pipe, raw.writes))


class RaceContext:
    def __init__(self, context: Context):
        self.context, self.flow = context, context.index.flow
        self._explained = 0

    def may_explain(self) -> bool:
        """Looking for near misses can take a pass over the kernel, and nobody reads thousands."""
        self._explained += 1
        return self._explained <= _MOST_EXPLAINED

    @cached_property
    def repairer(self) -> Repairer:
        launch = self.context.launch
        return Repairer(Study(launch.binary, launch.index, launch.chip))

    @cached_property
    def _vector_code(self) -> set[int]:
        entry = self.context.kernel.entries.get("vector", -1)
        return {entry} | self.flow.after(entry) if entry in self.flow.instructions else set()

    def on_vector_core(self, pc: int) -> bool:
        """Whether it is in the vector part of a mixed kernel."""
        return pc in self._vector_code

    def name(self, site: Site) -> str:
        """The instruction, with its pass and block: `vadd (pass 2, block 7)`."""
        return self.flow.name(site.pc) + self.context.aside(site)

    def shared_bytes(self, raw: RawFinding) -> str:
        return self.context.bytes_at_fault(raw)

    def other(self, raw: RawFinding, message: str) -> Related:
        """A note on the other access, with its pass and block."""
        return self.context.note(raw.other.pc, message + self.context.aside(raw.other))

    def finding(
        self, raw: RawFinding, message: str, notes: list[Related], repair: Repair, **details: Any
    ) -> Finding:
        details |= {"fix": repair.advice, "edits": list(repair.edits)}
        return self.context.finding(raw.site, str(raw.kind), message, notes, **details)
