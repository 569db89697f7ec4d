"""What the reports of one run share."""

from functools import cached_property
from typing import Any

from ...analysis.flow import Flow
from ...analysis.sync.fixes import Fix, Fixer
from ...analysis.sync.places import Places
from ...analysis.sync.plans import Planner
from ...diag.findings import Finding, Related
from ...engine.records import RawFinding, Site
from ...isa.machine import Pipe
from ..context import Context

_MOST_EXPLAINED = 100


class Workshop:
    def __init__(self, context: Context):
        self.context = context
        self._explained = 0

    def may_explain(self) -> bool:
        """Looking for near misses can take a pass over the kernel, and nobody reads thousands."""
        self._explained += 1
        return self._explained <= _MOST_EXPLAINED

    @cached_property
    def flow(self) -> Flow:
        return self.context.index.flow

    @cached_property
    def planner(self) -> Planner:
        sources = self.context.launch.binary.sources
        return Planner(self.flow, Places(self.flow, self.context.kernel.locations, sources))

    @cached_property
    def fixer(self) -> Fixer:
        return Fixer(self.context.kernel, self.flow, self.planner, self._ids_seen)

    @cached_property
    def _vector_code(self) -> set[int]:
        entry = self.context.kernel.entries.get("vector", -1)
        return {entry} | self.flow.after(entry) if entry in self.flow.instructions else set()

    def on_vector_core(self, pc: int) -> bool:
        """Whether it is in the vector part of a mixed kernel."""
        return pc in self._vector_code

    def _ids_seen(self, src: Pipe, dst: Pipe) -> set[int]:
        """The event ids that each core's last block set between two pipes."""
        cores = map(self.context.machine.view_core, range(self.context.launch.cores))
        return {id for core in cores for id, flag in enumerate(core.flags[src][dst]) if flag.sets}

    def name(self, site: Site) -> str:
        """The instruction, with its pass and block: `vadd (pass 2, block 7)`."""
        return self.flow.name(site.pc) + self.context.aside(site)

    def shared_bytes(self, raw: RawFinding) -> str:
        return self.context.bytes_at_fault(raw)

    def other(self, raw: RawFinding, message: str) -> Related:
        """A note on the other access, with its pass and block."""
        return self.context.note(raw.other.pc, message + self.context.aside(raw.other))

    def finding(
        self, raw: RawFinding, message: str, notes: list[Related], fix: Fix, **details: Any
    ) -> Finding:
        details |= {"fix": fix.advice, "edits": list(fix.edits)}
        return self.context.finding(raw.site, str(raw.kind), message, notes, **details)
