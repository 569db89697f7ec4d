"""The commands that move through the run, and those that set where it stops."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..breakpoints import Breakpoint
from ..cursor import Stop
from ..debugger import Debugger
from ..errors import DebuggerError
from ..search import END

if TYPE_CHECKING:
    from .shell import Shell

Handler = Callable[["Shell", str], None]


def plain(motion: Callable[[Debugger], Stop]) -> Handler:
    return lambda shell, _: shell.move(lambda: motion(shell.debugger))


def counted(motion: Callable[[Debugger, int], Stop]) -> Handler:
    return lambda shell, text: shell.move(
        lambda: motion(shell.debugger, shell.integer(text or "1"))
    )


def until(shell: "Shell", text: str) -> None:
    shell.move(lambda: shell.debugger.until(text))


def core(shell: "Shell", text: str) -> None:
    number = shell.integer(text) if text else shell.debugger.stop.core
    shell.move(lambda: shell.debugger.select_core(number))


GOTO_WORDS = ("start", "end", "writer", "finding", "other")


def goto(shell: "Shell", text: str) -> None:
    debugger = shell.debugger
    word, _, number = text.partition(" ")
    if word == "start":
        shell.move(debugger.restart)
    elif word == "end":
        shell.move(lambda: debugger.goto(END.cycle))
    elif word == "writer":
        if not (writer := shell.writer):
            raise DebuggerError("no writer is known yet; ask first, as in `who z[3]`")
        shell.move(lambda: debugger.goto(writer))
    elif word in ("finding", "other"):
        _goto_finding(shell, number, other=word == "other")
    elif (cycle := shell.integer(text)) < 0:
        raise DebuggerError(f"there is no cycle {cycle}; `tick {cycle}` goes back from here")
    else:
        shell.move(lambda: debugger.goto(cycle))


def _goto_finding(shell: "Shell", number: str, other: bool) -> None:
    debugger, findings = shell.debugger, shell.debugger.findings
    if not findings:
        raise DebuggerError("there are no findings so far; `continue` runs to the first")
    if number and not 0 < shell.integer(number) <= len(findings):
        raise DebuggerError(f"there is no finding {number}: `info findings` has {len(findings)}")
    finding = findings[shell.integer(number) - 1] if number else shell.finding or findings[0]
    sites = debugger.sites(finding)
    if other and len(sites) < 2:
        raise DebuggerError(f"this {finding.kind} finding has no other instruction")
    shell.move(lambda: debugger.goto(sites[1] if other else finding))
    shell.finding = finding


def _with_condition(text: str) -> tuple[str, str]:
    target, *condition = re.split(r"(?:^|\s)if\b", text, maxsplit=1)
    if condition and not condition[0].strip():
        raise DebuggerError("a condition is missing after `if`")
    return target.strip(), "".join(condition).strip()


def describe(point: Breakpoint) -> str:
    return point.target + f" if {point.condition}" * bool(point.condition)


def break_(shell: "Shell", text: str) -> None:
    place, condition = _with_condition(text)
    stop = shell.debugger.stop
    point = shell.debugger.break_at(place or f"{stop.file}:{stop.line}", condition)
    shell.say(f"Breakpoint {point.number} at {describe(point)}")


def watch(shell: "Shell", text: str) -> None:
    point = shell.debugger.watch(*_with_condition(text))
    shell.say(f"Watchpoint {point.number} on {describe(point)}")


def _chosen(shell: "Shell", text: str) -> list[Breakpoint]:
    points = {str(point.number): point for point in shell.debugger.breakpoints}
    numbers = text.replace(",", " ").split()
    for number in numbers:
        if number not in points:
            raise DebuggerError(f"there is no breakpoint {number}; see `info breakpoints`")
    return [points[number] for number in numbers or points]


def delete(shell: "Shell", text: str) -> None:
    for point in _chosen(shell, text):
        shell.debugger.delete(point)


def enabler(enabled: bool) -> Handler:
    def switch(shell: "Shell", text: str) -> None:
        for point in _chosen(shell, text):
            point.enabled = enabled

    return switch
