"""What every command prints in the same way."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from ..diag.findings import Finding


def print_findings(findings: Iterable[Finding], sources: Mapping[str, str] | None = None) -> None:
    """Findings go to standard error, after whatever is waiting for standard output."""
    if findings := list(findings):
        from ..diag.render import render_findings
        from ..diag.terminal import wants_color

        sys.stdout.flush()
        text = render_findings(findings, sources or {}, wants_color(sys.stderr))
        print(text, file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, indent=2))
