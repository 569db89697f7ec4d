"""Fixpipe: results leave L0C, and are converted on the way. Opcodes 0xC0 to 0xCF."""

from ..elements import BF16, F16, F32, S8, S32, U8
from ..instruction import (
    Cost,
    Formula,
    Instruction,
    Keywords,
    Kind,
    Operand,
    Path,
    Rule,
    added,
    destination,
    integer,
    keyword,
    source,
    switch,
)
from ..machine import Memory, Pipe
from .cube import UNIT_FLAG, UNIT_FLAG_RULE
from .mte_operands import ATOMIC, ATOMIC_RULE, GM, L1, L2, SATURATE, UB

NARROWING = ((F16, F32), (BF16, F32), (F16, S32), (S8, S32), (U8, S32), (S8, F32), (U8, F32))
FIXPIPE_TYPES = ((F32, F32), (S32, S32), *NARROWING)
LAYOUTS = Keywords("layout", ("nd", "nz"))
F32_ONE = 0x3F800000
SCALE_BITS = "(scale & 0xFFFFFFFF)"  # a register may hold more than the element
IS_SCALED = "(dst_size == 1 or dst_size == 2 and src_type == TYPE_S32)"

SCALE = Operand(
    "scale",
    Kind.ELEMENT,
    "for 8-bit results and for f16 from s32; its low 13 bits are ignored",
    optional=True,
    default=F32_ONE,
    element=F32,
)
SCALE_RULE = Rule(
    f"{SCALE_BITS} & 0x7FFFFFFF == 0 or ({SCALE_BITS} >> 23) + 1 & 0xFE != 0",
    "scale",
    "scale must not be inf, NaN or subnormal",
)
OFFSET = integer(
    "offset", -256, 255,
    "added to an 8-bit result after it is rounded (to nearest even; NaN gives 0) and held to"
    " -256..255, and before it saturates", 0,
)  # fmt: skip
SHIFT = integer("shift", 0, 16, "unless 0, an s32 is first shifted right, and held to s16", 0)
SCALES = source(
    "scales", Memory.FB, 128,
    "a u64 for each column, instead of scale, offset and shift. Bits 13..31 are the top of the"
    " scale; if bit 36 is set, bits 32..35 are the shift less one; bits 37..45 are the offset;"
    " and bit 46, not the suffix, chooses s8 (1) or u8 (0)",
)  # fmt: skip
SCALES_RULES = (
    Rule(f"not given(scales) or {IS_SCALED}", "scales",
         "only 8-bit results, and f16 results from s32, take scales"),
    Rule("not (given(scales) and (given(scale) or given(offset) or given(shift)))", "scales",
         "scales replaces scale, offset and shift"),
)  # fmt: skip
COMMON_RULES = (
    Rule("offset == 0 or dst_size == 1", "offset", "only 8-bit results take an offset"),
    Rule(f"{IS_SCALED} or {SCALE_BITS} == {F32_ONE}", "scale",
         "only 8-bit results, and f16 results from s32, take a scale"),
    SCALE_RULE,
    Rule("shift == 0 or src_type == TYPE_S32 and dst_size < 4", "shift",
         "only s32 that becomes a narrower type takes a shift"),
)  # fmt: skip
WHOLE_GROUPS = "n is {n}, but must be a multiple of 16 for nz output"
GM_OPERANDS = (
    integer("dst_stride", 1, 2**32 - 1, "elements from one row to the next, for nd", "n"),
    ATOMIC,
    UNIT_FLAG,
    *added(
        SHIFT, SATURATE, SCALES,
        integer("batch", 0, 65535, "matrices, for nd", 1),
        integer("src_batch_stride", 0, 512 * 1024, "bytes from one matrix to the next",
                "align_up(n, 16) * src_rows * 4", 1024),
        integer("dst_batch_stride", 0, 65535, "elements from one matrix to the next",
                "m * dst_stride"),
        switch("split", "1 makes column groups 8 wide, which is the nz layout of an f32 input"),
        L2,
    ),
)  # fmt: skip
GM_RULES = (
    Rule("not split or dst_type == TYPE_F32 and layout == LAYOUT_NZ and unit_flag == 0", "split",
         "split needs f32.f32, layout=nz and unit_flag=0"),
    Rule("not split or n % 8 == 0", "n", "n is {n}, but must be a multiple of 8 with split"),
    Rule("layout == LAYOUT_ND or split or n % 16 == 0", "n", WHOLE_GROUPS),
    Rule("layout == LAYOUT_NZ or m <= 8192", "m", "m is {m}, but must be in 0..8192 for nd output"),
    Rule("layout == LAYOUT_ND or batch == 1", "batch", "only nd output takes a batch"),
    ATOMIC_RULE,
    UNIT_FLAG_RULE,
    *SCALES_RULES,
)  # fmt: skip


def _only_nz(memory: Memory) -> tuple[Rule, Rule]:
    return (
        Rule("layout == LAYOUT_NZ", "layout", f"{memory.name} takes only the nz layout"),
        Rule("n % 16 == 0", "n", WHOLE_GROUPS),
    )


def _fixpipe(
    opcode: int, pipe: Pipe, dst: Memory, alignment: Formula, example: str,
    more: tuple[Operand, ...], rules: tuple[Rule, ...],
) -> Instruction:  # fmt: skip
    operands = (
        destination("dst", dst, alignment),
        source("src", Memory.L0C, 64),
        integer("m", 0, 65535, "rows"),
        integer("n", 0, 4095, "columns"),
        integer("src_rows", 0, 65535, "rows of a column group in L0C", "align_up(m, 16)", 16),
        keyword("layout", LAYOUTS, "of the destination", "nd" if dst == GM else "nz"),
        integer("dst_rows", 1, 2**31 - 1,
                "rows of a column group, for nz. A group has 16 columns, or 32 if they are 8-bit"
                " and that many are left", "align_up(m, 16)"),
        switch("relu", "1 applies ReLU before scaling; NaN stays NaN"),
        SCALE,
        OFFSET,
        *more,
    )  # fmt: skip
    name = f"copy_l0c_to_{dst}"
    return Instruction(
        name, opcode, pipe, Cost.PATH, operands,
        f"move a result from L0C to {dst.name}, converting on the way", name + example,
        NARROWING if dst == L1 else FIXPIPE_TYPES, (*rules, *COMMON_RULES),
        form="fixpipe", handler="fixpipe", path=Path(Memory.L0C, dst),
    )  # fmt: skip


ROWS = (
    _fixpipe(0xC0, Pipe.FIX, GM, "32 if layout == LAYOUT_NZ else 1", ".f16.f32 x5, c0, 18, 24",
             GM_OPERANDS, GM_RULES),
    _fixpipe(0xC1, Pipe.FIX, L1, 32, ".f16.f32 tile, c0, 32, 32",
             (UNIT_FLAG, *added(SHIFT, SATURATE, SCALES)),
             (*_only_nz(L1), UNIT_FLAG_RULE, *SCALES_RULES)),
    _fixpipe(0xC2, Pipe.V, UB, 32, ".f16.f32 zs, c0, 16, 32", added(SHIFT, SATURATE),
             _only_nz(UB))._replace(
        instead="copy_l0c_to_gm into a workspace, then copy_gm_to_ub on a vector core"),
)  # fmt: skip
