"""What the rows that move data between memories share."""

from ..elements import BF16, F16, F32, S8, S16, S32, U8, U16, U32
from ..instruction import Keywords, Kind, Operand, Rule, destination, each, keyword, source, switch
from ..machine import BUFFER_ALIGNMENT, Memory

GM, UB, L1 = Memory.GM, Memory.UB, Memory.L1
L0 = {"a": Memory.L0A, "b": Memory.L0B}

WORDS_AND_HALVES = each(F16, BF16, F32, S16, U16, S32, U32)
ANY_TYPE = (*WORDS_AND_HALVES, *each(S8, U8))

L2 = keyword("l2", Keywords("l2", ("on", "bypass")), "whether the data goes through L2", "on")
ATOMIC = keyword(
    "atomic",
    Keywords("atomic", ("none", "add", "max", "min")),
    "combine with what GM holds, as the vector unit would: integers wrap, and NaN wins",
    "none",
)
ATOMIC_RULE = Rule(
    "atomic == ATOMIC_NONE or not (dst_type == TYPE_NONE or dst_type == TYPE_U8"
    " or dst_type == TYPE_U16 or dst_type == TYPE_U32 or dst_size == 8)",
    "atomic",
    "an atomic needs a type suffix: one of s8, s16, s32, f16, bf16 and f32",
)
SATURATE = switch(
    "saturate",
    "1 turns a converted or atomically combined f16 or bf16 of inf into the largest finite value "
    "of its sign, and NaN into +0",
)
PAD_VALUE = Operand("pad_value", Kind.ELEMENT, "what the padding holds", optional=True)
# Format 1 needed a GM source to start at a whole element.
ALIGNED_SOURCE = "src % src_size == 0"


def dst_in(memory: Memory) -> Operand:
    return destination("dst", memory, BUFFER_ALIGNMENT.get(memory, "src_size"))


def src_in(memory: Memory) -> Operand:
    return source("src", memory, BUFFER_ALIGNMENT.get(memory, "src_size"))


ANY_GM_BYTE = source("src", GM, 1)
