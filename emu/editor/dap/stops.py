"""Tells the client where a motion has ended, and why."""

import re

from ...debugger.debugger import Debugger, Stop
from ...diag.findings import Finding
from ...diag.render import escape_controls, render_findings
from ...diag.spelling import counted
from .breakpoints import Breakpoints, ClientBreakpoint
from .wire import Json, RequestError, Wire

EXCEPTION_FILTERS = [
    {"filter": "error", "label": "Errors, such as races", "default": True},
    {"filter": "warning", "label": "Warnings", "default": True},
]
_PLAIN_HIT = re.compile(r"Breakpoint \d+(, as .*)?")
_REASONS = {"start": "entry", "interrupt": "pause", "watchpoint": "data breakpoint"}
_REASONS |= {"finished": "step", "faulted": "step", "finding": "step"}


def thread_id(core: int) -> int:
    return core + 1  # some clients take 0 for "none"


class Stops:
    """Findings are the protocol's exceptions. `severities` are those that stop the run."""

    def __init__(self, wire: Wire, breakpoints: Breakpoints) -> None:
        self._wire, self._breakpoints = wire, breakpoints
        self.severities = {"error", "warning"}
        self._findings: list[Finding] = []  # of the stop that the client shows
        self._hits: dict[int, int] = {}  # by breakpoint id, as of that stop

    def stopping_findings(self, stop: Stop) -> list[Finding]:
        return [finding for finding in stop.findings if finding.severity in self.severities]

    def print(self, debugger: Debugger, stop: Stop) -> None:
        """What the kernel printed on the way, and what the debugger has to say."""
        if stop.prints:
            self._wire.output("\n".join(map(escape_controls, stop.prints)), "stdout")
        # The client shows which breakpoint it is, and numbers them in its own way.
        if messages := [text for text in stop.messages if not _PLAIN_HIT.fullmatch(text)]:
            self._wire.output("\n".join(map(escape_controls, messages)))
        if stop.findings:
            sources = debugger.snapshot.launch.binary.sources
            self._wire.output(render_findings(stop.findings, sources), "stderr")

    def newly_hit(self) -> list[ClientBreakpoint]:
        hits = {each.id: each.point.hits for each in self._breakpoints if each.point}
        before, self._hits = self._hits, hits
        return [each for each in self._breakpoints if hits.get(each.id, 0) > before.get(each.id, 0)]

    def announce(self, stop: Stop, hit: list[ClientBreakpoint]) -> None:
        self._findings = self.stopping_findings(stop)
        body: Json = {"reason": _REASONS.get(stop.reason, stop.reason)}
        if stop.reason in ("finished", "faulted"):
            body["description"] = "the end of the run"
        if hit:
            body = {"reason": hit[0].reason, "hitBreakpointIds": [each.id for each in hit]}
        if self._findings:
            first = self._findings[0]
            body |= {"reason": "exception", "description": first.kind, "text": first.message}
        self._send_stopped(stop, body)

    def announce_unmoved(self, stop: Stop, reason: str) -> None:
        self._send_stopped(stop, {"reason": reason})

    def _send_stopped(self, stop: Stop, body: Json) -> None:
        self._wire.event("stopped", threadId=thread_id(stop.core), allThreadsStopped=True, **body)

    def announce_end(self, debugger: Debugger) -> None:
        stop, findings = debugger.stop, debugger.findings
        name, found = debugger.snapshot.launch.kernel.name, counted(len(findings), "finding")
        self._wire.output(f"{name} {stop.reason} after {stop.cycle:,} cycles, with {found}")
        self._wire.event("exited", exitCode=int(any(f.severity == "error" for f in findings)))
        self._wire.event("terminated")

    def exception_info(self) -> Json:
        if not self._findings:
            raise RequestError("there is no finding at this stop")
        first, *others = self._findings
        lines = [f"{note.file}:{note.line}: {note.message}" for note in first.related]
        if first.fix:
            lines.append(f"fix: {first.fix}")
        lines += [f"Also here: {other.message} [{other.kind}]" for other in others]
        # Clients show `stackTrace` under the description, with links for its FILE:LINEs.
        details = {"message": first.message, "typeName": first.kind, "stackTrace": "\n".join(lines)}
        return {
            "exceptionId": first.kind,
            "description": first.message,
            "breakMode": "always",
            "details": details,
        }
