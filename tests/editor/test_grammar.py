"""The TextMate grammar. Its patterns are written so that Python's `re` reads them too."""

import re

from npu_emu.editor.grammar import grammar
from npu_emu.isa.table import ROWS

RULES = [(re.compile(rule["match"]), rule) for rule in grammar()["patterns"] if "match" in rule]


def scopes(line):
    """As TextMate scans: the earliest match wins, and of those the first rule's."""
    found, at = {}, 0
    while matches := [(m, rule) for pattern, rule in RULES if (m := pattern.search(line, at))]:
        match, rule = min(matches, key=lambda each: each[0].start())
        for group, scope in rule["captures"].items():
            found.setdefault(match[int(group)], scope["name"].removesuffix(".npu-asm"))
        at = match.end()
    return found


def test_every_instruction_is_coloured():
    for row in ROWS:
        assert scopes(f"  {row.example}")[row.name] == "keyword.other.mnemonic"


def test_the_parts_of_a_line():
    expected = {
        "again": "entity.name.function.label",
        ".f16": "storage.type",
        "mul": "meta.name",
        "x5": "variable.language",
        "count": "variable.parameter",
        "min": "support.function",
        "0x10": "constant.numeric",
        "; vadd": "comment.line",
    }
    found = scopes("again: vadd.f16 mul, x5, count=min(0x10, n) ; vadd")
    assert {text: found[text] for text in expected} == expected
    assert scopes("  load_rows xs, 3")["load_rows"] == "entity.name.function.macro"
    assert scopes(".endfor")[".endfor"] == "keyword.control.directive"
