"""The language's own words, gathered from the assembler and the instruction table."""

from ..asm.evaluator import BUILT_IN
from ..isa.elements import TYPES
from ..isa.expression import FUNCTIONS
from ..isa.layouts import LAYOUTS
from ..isa.machine import BUFFER_ALIGNMENT
from ..isa.table import BY_NAME, ROWS

MNEMONICS = tuple(BY_NAME)
FUNCTION_NAMES = (*FUNCTIONS, "sizeof", "typeof")
BUILT_IN_NAMES = tuple(name for name in BUILT_IN if name not in TYPES)
MEMORIES = tuple(map(str, BUFFER_ALIGNMENT))
KEYWORDS = {
    *MEMORIES,
    *(word for row in ROWS for o in row.operands if o.keywords for word in o.keywords.words),
}
DIRECTIVE_KEYWORDS = {
    (".buffer", "memory"): MEMORIES,
    (".buffer", "layout"): tuple(LAYOUTS),
    (".sync", "mode"): ("auto",),
    (".entry", "core"): ("cube", "vector"),
}
DIRECTIVE_SUMMARIES = {
    ".kernel": "A kernel, up to `.end`. A file may hold several.",
    ".in": "A tensor in GM that the kernel reads.",
    ".out": "A tensor in GM that the kernel writes.",
    ".inout": "A tensor in GM that the kernel reads and writes.",
    ".workspace": "Scratch space in GM.",
    ".const": "A read-only tensor that is stored in the binary. `iota` is an element's index.",
    ".dim": "A size that is known at launch: given, or taken from an input's shape.",
    ".scalar": "A number that is given at launch.",
    ".require": "A condition that is checked at launch.",
    ".blocks": "The default number of blocks.",
    ".buffer": "Space in one of the core's own memories.",
    ".reg": "Names for registers. The assembler chooses each, unless it is given as `name=x7`.",
    ".entry": "Where the cube core or the vector cores start, in a mixed kernel.",
    ".sync": "With `auto`, the assembler inserts the flags and barriers that order the pipes.",
    ".disjoint": "Tells `.sync auto` that the tiles of a tensor never overlap.",
    ".equ": "A constant.",
    ".default": "A constant that `-D name=value` overrides.",
    ".macro": "A macro, up to `.endm`. Its labels and names are private to each expansion.",
    ".rept": "Repeats its body at assembly, up to `.endr`.",
    ".if": "Chooses at assembly if the condition is a constant, and otherwise branches.",
    ".elif": "The next condition of an `.if`.",
    ".else": "The last part of an `.if`.",
    ".for": "A loop up to `.endfor`, with the register `name`. It may run zero times.",
    ".while": "A loop up to `.endwhile`.",
    ".break": "Leaves the innermost loop.",
    ".continue": "Goes to the next pass of the innermost loop.",
    ".include": "Reads a file from this file's folder, from an `-I` folder, or from the library.",
    ".loc": "Says from which line of a compiler's input the following lines were made.",
    ".assert": "A condition that is checked at assembly.",
}
