"""VEC: the vector unit's arithmetic. Opcodes 0x50 to 0x87."""

from ..elements import BF16, F16, F32, S4, S8, S16, S32, S64, U8, U16, U32
from ..instruction import (
    Instruction,
    Keywords,
    Kind,
    Operand,
    Rule,
    Shape,
    Suffixes,
    Trait,
    added,
    each,
    integer,
    keyword,
    optional,
    switch,
    updated,
)
from .fixpipe import OFFSET, SCALE, SCALE_RULE
from .vector_operands import (
    ANY_16_OR_32,
    BITS,
    BOTH_SOURCES,
    COUNT,
    COUNT_RULE,
    DST,
    FLOATS,
    HALFWORDS,
    LANE_RULES,
    LANES,
    MASKS,
    NARROW_DST,
    NARROW_SRC,
    REPEAT,
    SRC,
    SRC0,
    SRC1,
    WIDE_DST,
    WIDE_SRC,
    strides,
    ub_destination,
    ub_source,
    vector_row,
)

ROUNDINGS = Keywords("round", ("rint", "floor", "ceil", "away", "trunc", "odd"))
CONDITIONS = Keywords("cond", ("lt", "le", "gt", "ge", "eq", "ne"))
ORDERS = Keywords("order", ("value", "index", "value_index", "index_value"))

NUMBERS = each(F16, F32, S16, S32)
INTEGERS = each(S16, U16, S32, U32)
WIDENING = (*FLOATS, (F32, F16))
CONVERSIONS = (
    *((dst, F32) for dst in (F16, BF16, S16, S32, S64, F32)),
    *((dst, F16) for dst in (F32, S8, U8, S16, S32)),
    (F32, BF16), (S32, BF16), (F16, S8), (F16, U8), (F16, S16), (F32, S16),
    (F32, S32), (S16, S32), (S64, S32), (F32, S64), (S32, S64),
)  # fmt: skip
ADDED_CONVERSIONS = ((F16, S4), (S4, F16), (F16, S32))
F16_ONE = 0x3C00

SCALAR = Operand("scalar", Kind.ELEMENT)
SHIFT = integer("scalar", 0, "8 * src_size", "bits to shift by")
COND = keyword("cond", CONDITIONS, "false whenever a lane is NaN, ne included")
SATURATE = switch(
    "saturate",
    "1 turns an f16 or bf16 result of inf into the largest finite value of its sign, and NaN into "
    "+0; so too a multiply-add's product and each node of a sum. It holds an integer sum, "
    "difference or product to the type's range. f32 never saturates",
)
REUSE = switch(
    "reuse", "1 gives every repeat the first repeat's bits, which may then be 16-aligned"
)
SELECT_BITS = BITS._replace(multiple="16 if reuse else 32")
COMPARE_RULES = (
    COUNT_RULE,
    Rule("count % lanes == 0", "count",
         "count is {count}, but a compare takes whole repeats of {lanes} lanes"),
    Rule("src_type != TYPE_S32 or cond == COND_EQ", "cond", "s32 can only be compared with eq"),
)  # fmt: skip
HAS_S4 = "(dst_bits == 4 or src_bits == 4)"
IS_SCALED = "(dst_type == TYPE_F16 and src_type == TYPE_S32)"
EVEN_BITS = 0x5555_5555_5555_5555
CONVERT_RULES = (
    *LANE_RULES,
    Rule("round != ROUND_ODD or (dst_type == TYPE_F16 and src_type == TYPE_F32)", "round",
         "only vconv.f16.f32 can round to odd"),
    Rule(f"not given(scale) or {IS_SCALED}", "scale", "only vconv.f16.s32 takes a scale"),
    Rule(f"round == ROUND_RINT or not {IS_SCALED}", "round",
         "vconv.f16.s32 rounds only to nearest even"),
    *(Rule(f"not {HAS_S4} or {name} % 2 == 0", name,
           f"{name} is {{{name}}}, but must be even for s4") for name in ("count", "mask")),
    *(Rule(f"not {HAS_S4} or {name} >> 1 & {EVEN_BITS} == {name} & {EVEN_BITS}", name,
           "for s4, the two lanes of a byte must have equal mask bits")
      for name in ("mask_lo", "mask_hi")),
)  # fmt: skip


def _saturate_for(handler: str) -> tuple[Operand, ...]:
    """Instructions that only move or combine bits have no number to saturate."""
    return added(SATURATE) if handler == "elementwise" else ()


def _two_sources(
    name: str, opcode: int, operation: str, types: tuple[Suffixes, ...], result: str, *,
    handler: str = "elementwise", dst: Operand = DST, traits: Trait = Trait.NONE,
) -> Instruction:  # fmt: skip
    operands = (dst, SRC0, SRC1, *LANES, *NARROW_DST, *BOTH_SOURCES, *_saturate_for(handler))
    return vector_row(
        name, opcode, handler, Shape.LANEWISE, types, operands, f"dst = {result}",
        "zs, xs, ys, count=200", operation=operation, traits=traits,
    )  # fmt: skip


def _one_source(
    name: str, opcode: int, operation: str, types: tuple[Suffixes, ...], result: str,
    *more: Operand, handler: str = "elementwise", dst: Operand = DST,
) -> Instruction:  # fmt: skip
    operands = (dst, SRC, *more, *LANES, *WIDE_DST, *WIDE_SRC, *_saturate_for(handler))
    scalar = ", 2" if more and not more[0].optional else ""
    return vector_row(
        name, opcode, handler, Shape.LANEWISE, types, operands, f"dst = {result}",
        f"zs, xs{scalar}, repeat=2", operation=operation,
    )  # fmt: skip


def _reduction(
    name: str, opcode: int, operation: str, shape: Shape, unit: str, summary: str, *more: Operand
) -> Instruction:
    operands = (
        ub_destination(unit, "results with no enabled lane are not written"),
        SRC,
        *more,
        *LANES,
        integer("dst_rs", 0, 65535, "repeat stride, in one repeat's results", 1),
        *strides(SRC, 65535, 65535),
        *added(SATURATE),
    )
    example = "zs, xs, repeat=2"
    return vector_row(
        name, opcode, "reduce", shape, FLOATS, operands, summary, example, operation=operation
    )


ORDER = keyword(
    "order",
    ORDERS,
    "what each repeat stores. The index is the first lane that holds the result, or a NaN: "
    "a u32 alone, and as wide as the value beside it",
    "value",
)
EXTREME_UNIT = "src_size if order == ORDER_VALUE else 4 if order == ORDER_INDEX else 2 * src_size"
EXTREME_DOC = (
    "Over all repeats, `getspr extreme` then gives the value and `getspr extreme_index` its first "
    "lane, counted from src; both are undefined with count, or with strides that are not dense"
)


def _extreme(name: str, opcode: int, operation: str, word: str) -> Instruction:
    summary = f"the {word} of each repeat, as v{operation} finds it, or its lane. {EXTREME_DOC}"
    row = _reduction(name, opcode, operation, Shape.PER_REPEAT, EXTREME_UNIT, summary, ORDER)
    return row._replace(results=("extreme", "extreme_index"))


ROWS = (
    _two_sources("vadd", 0x50, "add", NUMBERS, "src0 + src1", traits=Trait.CARRIES),
    _two_sources("vsub", 0x51, "sub", NUMBERS, "src0 - src1", traits=Trait.CARRIES),
    _two_sources("vmul", 0x52, "mul", NUMBERS, "src0 * src1", traits=Trait.CARRIES),
    _two_sources("vdiv", 0x53, "div", FLOATS, "src0 / src1"),
    _two_sources("vmax", 0x54, "max", NUMBERS, "max(src0, src1); NaN wins, and +0 is above -0",
                 traits=Trait.CARRIES),
    _two_sources("vmin", 0x55, "min", NUMBERS, "min(src0, src1); NaN wins, and -0 is below +0",
                 traits=Trait.CARRIES),
    _two_sources("vand", 0x56, "and", HALFWORDS, "src0 & src1", handler="logic"),
    _two_sources("vor", 0x57, "or", HALFWORDS, "src0 | src1", handler="logic"),
    _two_sources("vaddrelu", 0x58, "addrelu", each(F16, F32, S16), "relu(src0 + src1)",
                 traits=Trait.CARRIES),
    _two_sources("vsubrelu", 0x59, "subrelu", each(F16, F32, S16), "relu(src0 - src1)",
                 traits=Trait.CARRIES),
    _two_sources("vmla", 0x5A, "mla", WIDENING,
                 "src0 * src1 + dst, rounded after each step", dst=updated(DST)),
    _two_sources("vmadd", 0x5B, "madd", FLOATS,
                 "src0 * dst + src1, rounded after each step", dst=updated(DST)),
    _two_sources("vmaddrelu", 0x5C, "maddrelu", FLOATS,
                 "relu(src0 * dst + src1), rounded after each step", dst=updated(DST)),
    _one_source("vadds", 0x60, "add", NUMBERS, "src + scalar", SCALAR),
    _one_source("vmuls", 0x61, "mul", NUMBERS, "src * scalar", SCALAR),
    _one_source("vmaxs", 0x62, "max", NUMBERS, "max(src, scalar)", SCALAR),
    _one_source("vmins", 0x63, "min", NUMBERS, "min(src, scalar)", SCALAR),
    _one_source("vaxpy", 0x64, "mla", WIDENING,
                "src * scalar + dst, rounded after each step", SCALAR, dst=updated(DST)),
    _one_source("vlrelu", 0x65, "lrelu", FLOATS,
                "src * scalar where the sign bit is set, else src", SCALAR),
    _one_source("vshl", 0x66, "shl", INTEGERS, "src << scalar", SHIFT),
    _one_source("vshr", 0x67, "shr", INTEGERS, "src >> scalar, arithmetic for signed types", SHIFT,
                integer("round", 0, "src_type == TYPE_S16 or src_type == TYPE_S32",
                        "1 adds the last bit shifted out; signed types only", 0)),
    _one_source("vabs", 0x68, "abs", FLOATS, "|src|"),
    _one_source("vrelu", 0x69, "relu", each(F16, F32, S32),
                "max(src, 0); -0 gives +0 and NaN stays NaN"),
    _one_source("vexp", 0x6A, "exp", FLOATS,
                "exp(src), correctly rounded in f16, within 1 ulp in f32"),
    _one_source("vln", 0x6B, "ln", FLOATS,
                "ln(src), correctly rounded in f16, within 1 ulp in f32"),
    _one_source("vsqrt", 0x6C, "sqrt", FLOATS, "sqrt(src), correctly rounded"),
    _one_source("vrec", 0x6D, "rec", FLOATS, "a 9-bit estimate of 1 / src"),
    _one_source("vrsqrt", 0x6E, "rsqrt", FLOATS, "a 9-bit estimate of 1 / sqrt(src)"),
    _one_source("vnot", 0x6F, "not", HALFWORDS, "~src", handler="logic"),
    _one_source("vcopy", 0x70, "copy", ANY_16_OR_32, "src", handler="move"),
    vector_row("vdup", 0x71, "move", Shape.LANEWISE, ANY_16_OR_32, (DST, SCALAR, *LANES, *WIDE_DST),
        "dst = scalar", "zs, 1.0, count=200"),
    vector_row("vconv", 0x72, "convert", Shape.LANEWISE, (*CONVERSIONS, *ADDED_CONVERSIONS),
        (DST, SRC, keyword("round", ROUNDINGS, "how an inexact result is rounded", "rint"),
         *LANES, *WIDE_DST, *WIDE_SRC,
         *added(SATURATE,
                switch("wrap", "1 keeps the low bits of an integer result that does not fit; inf "
                       "still gives a limit"),
                Operand("scale", Kind.ELEMENT, "f16.s32 gives src * scale, rounded once",
                        default=F16_ONE, element=F16, stored_as="scalar"))),
        "dst = src in another type. Integers saturate, and NaN gives 0. A float that is rounded "
        "toward zero stops at the largest finite value. f32.f32 gives a whole number, never -0. "
        "Two s4 share a byte, the even one in its low bits",
        "zs, xs, count=200", CONVERT_RULES)._replace(added_variants=len(ADDED_CONVERSIONS)),
    vector_row("vdeq", 0x73, "dequantise", Shape.DEQUANTISE, ((S8, S16), (U8, S16)),
        (DST, SRC, SCALE._replace(doc="its low 13 bits are ignored", stored_as="scalar"), OFFSET,
         switch("half", "1 writes bytes 16..31 of each datablock, and 0 bytes 0..15")._replace(
             stored_as="dst_half"),
         optional(ub_source("scales", "extra", doc="16 words, as for copy_l0c_to_gm but without "
                            "the shift; lane i uses word i % 16")),
         *LANES, WIDE_DST[0], WIDE_DST[1]._replace(default=8), *WIDE_SRC),
        "dst = src * scale + offset, rounded and saturated as by copy_l0c_to_gm. Each datablock of "
        "src gives half a datablock of dst, and the other half is not written",
        "zs, xs, scale=0.5, offset=3",
        (*LANE_RULES, SCALE_RULE,
         Rule("not (given(scales) and (given(scale) or given(offset)))", "scales",
              "scales replaces scale and offset")))._replace(added=True),
    vector_row("vcmp", 0x78, "compare", Shape.COMPARE, each(F16, F32, S32),
        (DST, SRC0, SRC1, COND, REPEAT, COUNT, *BOTH_SOURCES),
        "bit i of dst = src0[i] cond src1[i]", "zs, xs, ys, lt", COMPARE_RULES),
    vector_row("vcmps", 0x79, "compare", Shape.COMPARE, each(F16, F32, S32),
        (DST, SRC, SCALAR, COND, REPEAT, COUNT, *WIDE_SRC),
        "bit i of dst = src[i] cond scalar", "zs, xs, 0.0, ge", COMPARE_RULES),
    vector_row("vsel", 0x7A, "select", Shape.SELECT, FLOATS,
        (DST, SELECT_BITS, SRC0, SRC1, *LANES, *NARROW_DST, *BOTH_SOURCES, *added(REUSE)),
        "dst = src0 where the lane's bit is set, else src1", "zs, ws, xs, ys"),
    vector_row("vsels", 0x7B, "select", Shape.SELECT, FLOATS,
        (DST, SELECT_BITS, SRC, SCALAR, *LANES, *NARROW_DST, *NARROW_SRC, *added(REUSE)),
        "dst = src where the lane's bit is set, else scalar", "zs, ws, xs, 0.0"),
    vector_row("vcmp_masked", 0x7C, "compare", Shape.COMPARE, FLOATS,
        (updated(ub_destination(16, "16 bytes, a bit for each of 128 lanes")), SRC0, SRC1, COND,
         integer("repeat", 0, 1, "the compare mask holds one repeat", 1), *MASKS,
         *BOTH_SOURCES[::2]),
        "bit i of dst = src0[i] cond src1[i]; the bits of disabled lanes keep their value",
        "zs, xs, ys, lt, mask=40",
        (Rule("not (given(mask) and (given(mask_lo) or given(mask_hi)))", "mask",
              "give at most one of mask and mask_lo/mask_hi"),))._replace(added=True),
    _reduction("vcadd", 0x80, "sum", Shape.PER_REPEAT, "src_size",
               "the sum of each repeat, as a balanced tree, rounded at each node"),
    _extreme("vcmax", 0x81, "max", "maximum"),
    _extreme("vcmin", 0x82, "min", "minimum"),
    _reduction("vcgadd", 0x83, "sum", Shape.PER_DATABLOCK, "8 * src_size",
               "the sum of each datablock, as a balanced tree, rounded at each node"),
    _reduction("vcgmax", 0x84, "max", Shape.PER_DATABLOCK, "8 * src_size",
               "the maximum of each datablock"),
    _reduction("vcgmin", 0x85, "min", Shape.PER_DATABLOCK, "8 * src_size",
               "the minimum of each datablock"),
    _reduction("vcpadd", 0x86, "sum", Shape.PER_PAIR, "32",
               "the sum of each pair of neighbouring lanes"),
    vector_row("vcsum", 0x87, "total", Shape.TOTAL, FLOATS,
        (SRC, *LANES, *strides(SRC, 65535, 65535), SATURATE),
        "the sum of all repeats, for `getspr sum`: each repeat as vcadd adds it, and then those in "
        "order, rounded at each step. No lanes give 0", "xs, count=200",
        )._replace(results=("sum",), added=True),
)  # fmt: skip
