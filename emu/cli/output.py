"""What every command prints in the same way."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from ..asm.findings import Finding


def print_findings(findings: Iterable[Finding], sources: Mapping[str, str] | None = None) -> None:
    """Findings go to standard error, after whatever is waiting for standard output."""
    if findings := list(findings):
        from ..asm.render import render_findings, wants_color

        sys.stdout.flush()
        text = render_findings(findings, sources or {}, wants_color(sys.stderr))
        print(text, file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, indent=2))


def bar(share: float, width: int = 30) -> str:
    """A bar for a share of 0 to 1, in ASCII unless the output takes Unicode."""
    unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    full, empty = "█·" if unicode else "#."
    return (full * round(min(share, 1) * width)).ljust(width, empty)
