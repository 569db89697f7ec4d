"""Which version of the binary format a binary needs.

A binary is written in the oldest format that can hold it, so that older releases open what they can
run, and refuse the rest by its number. Format 2 only adds to format 1.
"""

from array import array
from contextlib import suppress

from .binary import Binary, Kernel
from .elements import TYPES
from .encoding import Encoded, EncodingError, decode
from .expression import CONVERSIONS, Expression
from .formula import evaluate
from .machine import Memory
from .operands import with_defaults

FORMAT_VERSION = 2
_ADDED_OPERATORS = {"sqrt", *CONVERSIONS.values()}


def format_needed(binary: Binary) -> int:
    return 1 if all(map(_fits_format_1, binary.kernels)) else 2


def _fits_format_1(kernel: Kernel) -> bool:
    if any(b.memory is Memory.FB or b.element.name not in TYPES for b in kernel.buffers):
        return False
    return not (any(map(_has_added_operator, kernel.expressions)) or _has_added_code(kernel))


def _has_added_operator(tree: Expression) -> bool:
    if not isinstance(tree, tuple):
        return False
    return tree[0] in _ADDED_OPERATORS or any(map(_has_added_operator, tree[1:]))


def _has_added_code(kernel: Kernel) -> bool:
    words = array("I", kernel.code)
    # The first word says which row, types and operands an instruction has, so it mostly settles it.
    old_headers = set()
    for pc in kernel.locations:
        if words[pc] in old_headers:
            continue
        with suppress(EncodingError):
            encoded = decode(words, pc)[0]
            if is_added(encoded):
                return True
            if encoded.row.format_1_rule == 1:
                old_headers.add(words[pc])
    return False


def is_added(encoded: Encoded) -> bool:
    """Whether format 1 lacks the instruction, as far as its constant operands show."""
    row, suffixes, values = encoded
    if row.added or row.variants.index(suffixes) >= len(row.variants) - row.added_variants:
        return True
    for name, value in values.items():
        operand = row.operand(name)
        words = operand.keywords
        if operand.added or (words and value.offset >= len(words.words) - words.added_words):
            return True
    constants = {name: value.offset for name, value in values.items() if not value.register}
    try:
        return not evaluate(row.format_1_rule, with_defaults(row, suffixes, constants, values))
    except KeyError:
        return False
