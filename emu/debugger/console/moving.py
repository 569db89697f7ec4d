"""The commands that move through the run, and those that set where it stops."""

import re
from collections.abc import Callable

from ...engine.machine import NEVER
from ..debugger import Breakpoint, Debugger, Stop
from ..errors import DebuggerError
from .session import Session

Handler = Callable[[Session, str], None]


def plain(motion: Callable[[Debugger], Stop]) -> Handler:
    return lambda session, _: session.move(lambda: motion(session.debugger))


def counted(motion: Callable[[Debugger, int], Stop]) -> Handler:
    def move(session: Session, text: str) -> None:
        count = session.integer(text or "1")
        session.move(lambda: motion(session.debugger, count))

    return move


def until(session: Session, text: str) -> None:
    session.move(lambda: session.debugger.until(text))


def core(session: Session, text: str) -> None:
    number = session.integer(text) if text else session.debugger.stop.core
    session.move(lambda: session.debugger.select_core(number))


GOTO_WORDS = ("start", "end", "writer", "finding", "other", "non-finite")


def goto(session: Session, text: str) -> None:
    debugger = session.debugger
    word, _, number = text.partition(" ")
    if word == "start":
        session.move(debugger.restart)
    elif word == "end":
        session.move(lambda: debugger.goto(NEVER))
    elif word in ("non-finite", "nonfinite", "nan", "inf"):
        session.move(debugger.goto_non_finite)
    elif word == "writer":
        if not (writer := session.writer):
            raise DebuggerError("no writer is known yet; ask first, as in `who z[3]`")
        session.move(lambda: debugger.goto(writer))
    elif word in ("finding", "other"):
        _goto_finding(session, number, other=word == "other")
    elif (cycle := session.integer(text)) < 0:
        raise DebuggerError(f"there is no cycle {cycle}; `tick {cycle}` goes back from here")
    else:
        session.move(lambda: debugger.goto(cycle))


def _goto_finding(session: Session, number: str, other: bool) -> None:
    debugger, findings = session.debugger, session.debugger.findings
    if not findings:
        raise DebuggerError("there are no findings so far; `continue` runs to the first")
    if number and not 0 < session.integer(number) <= len(findings):
        raise DebuggerError(f"there is no finding {number}: `info findings` has {len(findings)}")
    finding = findings[session.integer(number) - 1] if number else session.finding or findings[0]
    sites = debugger.sites(finding)
    if other and len(sites) < 2:
        raise DebuggerError(f"this {finding.kind} finding has no other instruction")
    session.move(lambda: debugger.goto(sites[1] if other else finding))
    session.finding = finding


def _with_condition(text: str) -> tuple[str, str]:
    target, *condition = re.split(r"(?:^|\s)if\b", text, maxsplit=1)
    if condition and not condition[0].strip():
        raise DebuggerError("a condition is missing after `if`")
    return target.strip(), "".join(condition).strip()


def break_(session: Session, text: str) -> None:
    place, condition = _with_condition(text)
    stop = session.debugger.stop
    point = session.debugger.break_at(place or f"{stop.file}:{stop.line}", condition)
    session.say(f"Breakpoint {point.number} at {point}")


def watch(session: Session, text: str) -> None:
    point = session.debugger.watch(*_with_condition(text))
    session.say(f"Watchpoint {point.number} on {point}")


def _chosen(session: Session, text: str) -> list[Breakpoint]:
    points = {str(point.number): point for point in session.debugger.breakpoints}
    numbers = text.replace(",", " ").split()
    for number in numbers:
        if number not in points:
            raise DebuggerError(f"there is no breakpoint {number}; see `info breakpoints`")
    return [points[number] for number in numbers or points]


def delete(session: Session, text: str) -> None:
    for point in _chosen(session, text):
        session.debugger.delete(point)


def enabler(enabled: bool) -> Handler:
    def switch(session: Session, text: str) -> None:
        for point in _chosen(session, text):
            point.enabled = enabled

    return switch
