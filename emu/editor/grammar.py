"""The TextMate grammar that colours assembly, made from the instruction table.

`python -m npu_emu.editor.grammar` prints it, and the extension's build calls that.
"""

import json
import re
from collections.abc import Iterable

from ..analysis.kernel import FIXED_REGISTERS
from ..asm.nesting import DIRECTIVES
from ..isa.elements import TYPES
from .vocabulary import BUILT_IN_NAMES, FUNCTION_NAMES, KEYWORDS, MNEMONICS

_NAME = r"[^\W\d]\w*"


def _any_of(words: Iterable[str]) -> str:
    return "(?i:" + "|".join(map(re.escape, sorted(words, key=lambda w: (-len(w), w)))) + r")\b"


def _scope(name: str) -> dict[str, str]:
    return {"name": f"{name}.npu-asm"}


def _rule(pattern: str, *names: str) -> dict[str, object]:
    """Each group of the pattern gets one of the scope names."""
    return {"match": pattern, "captures": {str(i): _scope(n) for i, n in enumerate(names, 1)}}


def grammar() -> dict[str, object]:
    # A mnemonic counts only at the head of a statement, since `add` and `max` are also names.
    head = rf"^\s*(?:({_NAME})\s*:\s*)?"
    label, directive = "entity.name.function.label", "keyword.control.directive"
    string = _scope("string.quoted.double") | {"begin": '"', "end": '"|$'}
    escapes = [_rule(r"(\\.)", "constant.character.escape")]
    patterns = [
        _rule(r"(^\s*(?:#|//).*|;.*|#(?:\s.*)?$)", "comment.line"),
        {**string, "patterns": escapes},
        _rule(rf"^\s*((?i:\.kernel|\.macro))\s+({_NAME})", directive, "entity.name.function"),
        _rule(rf"{head}({_any_of(DIRECTIVES)})", label, directive),
        _rule(
            rf"{head}({_any_of(MNEMONICS)})((?:\.\w+)*)(?!\w|\s*[:=])",
            *(label, "keyword.other.mnemonic", "storage.type"),
        ),
        _rule(
            rf"{head}({_NAME})((?:\.\w+)*)(?=\s*(?:$|;)|\s+[\w\"(~!-])",
            *(label, "entity.name.function.macro", "storage.type"),
        ),
        _rule(rf"^\s*({_NAME})\s*:", label),
        _rule(rf"\b({_NAME})(?=\s*=(?!=))", "variable.parameter"),
        _rule(rf"\b({_any_of(FUNCTION_NAMES)})(?=\s*\()", "support.function"),
        _rule(rf"\b({_any_of(TYPES)})", "storage.type"),
        _rule(rf"\b({_any_of([*FIXED_REGISTERS, *BUILT_IN_NAMES])})", "variable.language"),
        # Only in lower case, and whole: `M` is more often a dim than the cube's pipe.
        _rule(rf"\b({'|'.join(sorted(KEYWORDS))})\b(?![\[(])", "support.constant"),
        _rule(rf"({_NAME})", "meta.name"),
        _rule(r"(0[xX]\w*|\.?\d(?:[eE][-+]\d|[\w.])*)", "constant.numeric"),
        _rule(r"([-+*/%<>=!&|^~?:])", "keyword.operator"),
    ]
    return {"name": "NPU Assembly", "scopeName": "source.npu-asm", "patterns": patterns}


if __name__ == "__main__":
    print(json.dumps(grammar(), indent=1))
