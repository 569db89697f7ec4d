"""VEC: the vector unit, whose operands all lie in UB. Opcodes 0x50 to 0x9F."""

from ..elements import BF16, F16, F32, S8, S16, S32, S64, U8, U16, U32
from ..instruction import (
    Access,
    Cost,
    Formula,
    Instruction,
    Keywords,
    Kind,
    Operand,
    Rule,
    Shape,
    Suffixes,
    Trait,
    destination,
    each,
    integer,
    keyword,
    optional,
    source,
    updated,
)
from ..machine import Memory, Pipe

ROUNDINGS = Keywords("round", ("rint", "floor", "ceil", "away", "trunc", "odd"))
CONDITIONS = Keywords("cond", ("lt", "le", "gt", "ge", "eq", "ne"))
ORDERS = Keywords("order", ("value", "index", "value_index", "index_value"))

FLOATS = each(F16, F32)
NUMBERS = each(F16, F32, S16, S32)
INTEGERS = each(S16, U16, S32, U32)
HALFWORDS = each(S16, U16, F16, BF16)
ANY_16_OR_32 = each(F16, BF16, F32, S16, U16, S32, U32)
WIDENING = (*FLOATS, (F32, F16))
CONVERSIONS = (
    *((dst, F32) for dst in (F16, BF16, S16, S32, S64, F32)),
    *((dst, F16) for dst in (F32, S8, U8, S16, S32)),
    (F32, BF16), (S32, BF16), (F16, S8), (F16, U8), (F16, S16), (F32, S16),
    (F32, S32), (S16, S32), (S64, S32), (F32, S64), (S32, S64),
)  # fmt: skip


def _ub(name: str, stored_as: str = "", alignment: Formula = 32, doc: str = "") -> Operand:
    return source(name, Memory.UB, alignment, doc)._replace(stored_as=stored_as)


def _dst(alignment: Formula = 32, doc: str = "") -> Operand:
    return destination("dst", Memory.UB, alignment, doc)


def _strides(vector: Operand, bs_high: int, rs_high: int) -> tuple[Operand, Operand]:
    writes = Access.WRITE in vector.access
    dense = f"lanes * {'dst_size' if writes else 'src_size'} // 32"
    within = integer(
        f"{vector.name}_bs", int(writes), bs_high, "datablock stride, in datablocks", 1
    )
    repeat = integer(f"{vector.name}_rs", 0, rs_high, "repeat stride, in datablocks", dense)
    return (
        within._replace(stored_as=f"{vector.field}_bs"),
        repeat._replace(stored_as=f"{vector.field}_rs"),
    )


DST, SRC, SRC0, SRC1 = _dst(), _ub("src", "src0"), _ub("src0"), _ub("src1")
BITS = _ub("bits", "extra", doc="one bit a lane, packed, lowest bit first")
OFFSETS = _ub("offsets", "extra", doc="dense u32 byte offsets from src, aligned to what they move")
SCALAR = Operand("scalar", Kind.ELEMENT)
SHIFT = integer("scalar", 0, "8 * src_size", "bits to shift by")
COND = keyword("cond", CONDITIONS, "false whenever a lane is NaN, ne included")

REPEAT = integer("repeat", 0, 255, "repeats of 256 bytes", 1)
COUNT = optional(integer("count", 0, 2**31 - 1, "lanes in all, instead of repeat"))
LANES = (
    REPEAT,
    optional(integer("mask", 0, "lanes", "the first lanes of each repeat")),
    Operand("mask_lo", Kind.INTEGER, "a bit for each of lanes 0..63", optional=True),
    Operand("mask_hi", Kind.INTEGER, "a bit for each of lanes 64..127", optional=True),
    COUNT,
)
COUNT_RULE = Rule(
    "not (given(count) and given(repeat))", "count", "count replaces repeat: give only one of them"
)
LANE_RULES = (
    Rule(
        "given(mask) + (given(mask_lo) or given(mask_hi)) + given(count) <= 1",
        "mask",
        "give at most one of mask, mask_lo/mask_hi and count",
    ),
    COUNT_RULE,
)
COMPARE_RULES = (
    COUNT_RULE,
    Rule("count % lanes == 0", "count",
         "count is {count}, but a compare takes whole repeats of {lanes} lanes"),
    Rule("src_type != TYPE_S32 or cond == COND_EQ", "cond", "s32 can only be compared with eq"),
)  # fmt: skip

NARROW_DST, NARROW_SRC = _strides(DST, 255, 255), _strides(SRC, 255, 255)
WIDE_DST, WIDE_SRC = _strides(DST, 65535, 4095), _strides(SRC, 65535, 4095)
BOTH_SOURCES = (*_strides(SRC0, 255, 255), *_strides(SRC1, 255, 255))


def _row(
    name: str,
    opcode: int,
    handler: str,
    shape: Shape | None,
    variants: tuple[Suffixes, ...],
    operands: tuple[Operand, ...],
    summary: str,
    example: str,
    rules: tuple[Rule, ...] = LANE_RULES,
    *,
    operation: str = "",
    traits: Trait = Trait.NONE,
) -> Instruction:
    suffix = "".join(f".{element}" for element in variants[0])
    return Instruction(
        name, opcode, Pipe.V, Cost.VECTOR, operands, summary, f"{name}{suffix} {example}", variants,
        rules, form="vector", handler=handler, shape=shape, operation=operation, traits=traits,
    )  # fmt: skip


def _two_sources(
    name: str, opcode: int, operation: str, types: tuple[Suffixes, ...], result: str, *,
    handler: str = "elementwise", dst: Operand = DST, traits: Trait = Trait.NONE,
) -> Instruction:  # fmt: skip
    operands = (dst, SRC0, SRC1, *LANES, *NARROW_DST, *BOTH_SOURCES)
    return _row(
        name, opcode, handler, Shape.LANEWISE, types, operands, f"dst = {result}",
        "zs, xs, ys, count=200", operation=operation, traits=traits,
    )  # fmt: skip


def _one_source(
    name: str, opcode: int, operation: str, types: tuple[Suffixes, ...], result: str,
    *more: Operand, handler: str = "elementwise", dst: Operand = DST,
) -> Instruction:  # fmt: skip
    operands = (dst, SRC, *more, *LANES, *WIDE_DST, *WIDE_SRC)
    scalar = ", 2" if more and not more[0].optional else ""
    return _row(
        name, opcode, handler, Shape.LANEWISE, types, operands, f"dst = {result}",
        f"zs, xs{scalar}, repeat=2", operation=operation,
    )  # fmt: skip


def _reduction(
    name: str, opcode: int, operation: str, shape: Shape, unit: str, summary: str, *more: Operand
) -> Instruction:
    operands = (
        _dst(unit, "results with no enabled lane are not written"),
        SRC,
        *more,
        *LANES,
        integer("dst_rs", 0, 65535, "repeat stride, in one repeat's results", 1),
        *_strides(SRC, 65535, 65535),
    )
    example = "zs, xs, repeat=2"
    return _row(
        name, opcode, "reduce", shape, FLOATS, operands, summary, example, operation=operation
    )


def _records(index: int) -> tuple[Operand, Operand]:
    records = _ub(f"src{index}", alignment=8, doc="records, in descending order")
    length = integer(f"len{index}", 0, 4095, "records")
    return (records, length) if index < 2 else (optional(records), optional(length))


ORDER = keyword(
    "order",
    ORDERS,
    "what each repeat stores. The index is the first lane that holds the result, or a NaN: "
    "a u32 alone, and as wide as the value beside it",
    "value",
)
EXTREME_UNIT = "src_size if order == ORDER_VALUE else 4 if order == ORDER_INDEX else 2 * src_size"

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
    _row("vdup", 0x71, "move", Shape.LANEWISE, ANY_16_OR_32, (DST, SCALAR, *LANES, *WIDE_DST),
         "dst = scalar", "zs, 1.0, count=200"),
    _row("vconv", 0x72, "convert", Shape.LANEWISE, CONVERSIONS,
         (DST, SRC, keyword("round", ROUNDINGS, "how an inexact result is rounded", "rint"),
          *LANES, *WIDE_DST, *WIDE_SRC),
         "dst = src in another type. Integers saturate, and NaN gives 0. A float that is rounded "
         "toward zero stops at the largest finite value. f32.f32 gives a whole number, never -0",
         "zs, xs, count=200",
         (*LANE_RULES,
          Rule("round != ROUND_ODD or (dst_type == TYPE_F16 and src_type == TYPE_F32)", "round",
               "only vconv.f16.f32 can round to odd"))),
    _row("vcmp", 0x78, "compare", Shape.COMPARE, each(F16, F32, S32),
         (DST, SRC0, SRC1, COND, REPEAT, COUNT, *BOTH_SOURCES),
         "bit i of dst = src0[i] cond src1[i]", "zs, xs, ys, lt", COMPARE_RULES),
    _row("vcmps", 0x79, "compare", Shape.COMPARE, each(F16, F32, S32),
         (DST, SRC, SCALAR, COND, REPEAT, COUNT, *WIDE_SRC),
         "bit i of dst = src[i] cond scalar", "zs, xs, 0.0, ge", COMPARE_RULES),
    _row("vsel", 0x7A, "select", Shape.SELECT, FLOATS,
         (DST, BITS, SRC0, SRC1, *LANES, *NARROW_DST, *BOTH_SOURCES),
         "dst = src0 where the lane's bit is set, else src1", "zs, ws, xs, ys"),
    _row("vsels", 0x7B, "select", Shape.SELECT, FLOATS,
         (DST, BITS, SRC, SCALAR, *LANES, *NARROW_DST, *NARROW_SRC),
         "dst = src where the lane's bit is set, else scalar", "zs, ws, xs, 0.0"),
    _reduction("vcadd", 0x80, "sum", Shape.PER_REPEAT, "src_size",
               "the sum of each repeat, as a balanced tree, rounded at each node"),
    _reduction("vcmax", 0x81, "max", Shape.PER_REPEAT, EXTREME_UNIT,
               "the maximum of each repeat, as vmax finds it, or its lane", ORDER),
    _reduction("vcmin", 0x82, "min", Shape.PER_REPEAT, EXTREME_UNIT,
               "the minimum of each repeat, as vmin finds it, or its lane", ORDER),
    _reduction("vcgadd", 0x83, "sum", Shape.PER_DATABLOCK, "8 * src_size",
               "the sum of each datablock, as a balanced tree, rounded at each node"),
    _reduction("vcgmax", 0x84, "max", Shape.PER_DATABLOCK, "8 * src_size",
               "the maximum of each datablock"),
    _reduction("vcgmin", 0x85, "min", Shape.PER_DATABLOCK, "8 * src_size",
               "the minimum of each datablock"),
    _reduction("vcpadd", 0x86, "sum", Shape.PER_PAIR, "32",
               "the sum of each pair of neighbouring lanes"),
    _row("vbrcb", 0x88, "broadcast", Shape.BROADCAST, ANY_16_OR_32, (DST, SRC, REPEAT, *WIDE_DST),
         "each of a repeat's 8 source elements fills one datablock", "zs, xs, repeat=2", ()),
    _row("vtranspose", 0x89, "transpose", Shape.TRANSPOSE, HALFWORDS,
         (DST, SRC, REPEAT, WIDE_DST[1]._replace(default=16), WIDE_SRC[1]._replace(default=16)),
         "transpose one dense 16 x 16 tile a repeat", "zs, xs", ()),
    _row("vgather", 0x8A, "gather", Shape.GATHER, ANY_16_OR_32,
         (DST, SRC, OFFSETS, *LANES, WIDE_DST[1]),
         "dst[i] = the element at src + offsets[i]", "zs, xs, ws, count=64", traits=Trait.INDIRECT),
    _row("vgatherb", 0x8B, "gather_datablocks", Shape.GATHER_DATABLOCKS, ANY_16_OR_32,
         (DST, SRC, OFFSETS, REPEAT,
          NARROW_DST[0]._replace(low=0, doc="datablock stride, in datablocks; 0 acts as 1"),
          NARROW_DST[1]),
         "datablock i of dst = the datablock at src + offsets[i], 8 a repeat", "zs, xs, ws", (),
         traits=Trait.INDIRECT),
    _row("vsort32", 0x8C, "sort32", Shape.SORT, FLOATS,
         (DST, _ub("scores", "src0"), _ub("indices", "src1", doc="u32"), REPEAT),
         "sort 32 scores a repeat into descending 8-byte records of score and index. NaN goes "
         "first, +0 equals -0, and equal scores keep their order",
         "zs, xs, ws", ()),
    _row("vmrgsort", 0x8D, "merge_sort", None, FLOATS,
         (_dst(8), *_records(0), *_records(1), *_records(2), *_records(3)),
         "merge two to four lists of records, ordered as by vsort32; on a tie the earlier list "
         "goes first",
         "zs, xs, 32, ys, 32",
         (Rule("given(src2) == given(len2)", "src2", "src2 and len2 go together"),
          Rule("given(src3) == given(len3)", "src3", "src3 and len3 go together"),
          Rule("given(src2) or not given(src3)", "src3", "src3 needs src2")),
         )._replace(form="merge", cost=Cost.MERGE),
)  # fmt: skip
