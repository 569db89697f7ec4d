"""Running kernels for their races, and applying the suggested edits."""

from support import run_source

ORDERING = ("race", "missing-barrier")
FLAG_TROUBLE = ("deadlock", "flag-double-set", "flag-left-set")


def racing_pairs(findings):
    """Each kind and pair of lines, as the oracle gives them."""
    races = (finding for finding in findings if finding.kind in ORDERING)
    return {(race.kind, frozenset((race.line, race.related[0].line))) for race in races}


def edited(source, findings):
    lines = source.split("\n")
    edits = [edit for finding in findings for edit in finding.edits]
    assert {edit.file for edit in edits} <= {"test.s"}
    for edit in sorted(edits, key=lambda edit: edit.before_line, reverse=True):
        lines.insert(edit.before_line - 1, edit.text)
    return "\n".join(lines)


def findings_after_edits(source, findings, arguments=None, **options):
    return run_source(edited(source, findings), arguments, **options).findings
