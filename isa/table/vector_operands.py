"""What the rows of the vector unit share. Their operands all lie in UB."""

from ..elements import BF16, F16, F32, S16, S32, U16, U32
from ..instruction import (
    Access,
    Cost,
    Formula,
    Instruction,
    Kind,
    Operand,
    Rule,
    Shape,
    Suffixes,
    Trait,
    destination,
    each,
    integer,
    optional,
    source,
)
from ..machine import Memory, Pipe

FLOATS = each(F16, F32)
HALFWORDS = each(S16, U16, F16, BF16)
ANY_16_OR_32 = each(F16, BF16, F32, S16, U16, S32, U32)


def ub_source(name: str, stored_as: str = "", alignment: Formula = 32, doc: str = "") -> Operand:
    return source(name, Memory.UB, alignment, doc)._replace(stored_as=stored_as)


def ub_destination(alignment: Formula = 32, doc: str = "") -> Operand:
    return destination("dst", Memory.UB, alignment, doc)


def strides(vector: Operand, bs_high: int, rs_high: int) -> tuple[Operand, Operand]:
    writes = Access.WRITE in vector.access
    dense = f"lanes * {'dst_bits' if writes else 'src_bits'} // 256"
    within = integer(
        f"{vector.name}_bs", int(writes), bs_high, "datablock stride, in datablocks", 1
    )
    repeat = integer(f"{vector.name}_rs", 0, rs_high, "repeat stride, in datablocks", dense)
    return (
        within._replace(stored_as=f"{vector.field}_bs"),
        repeat._replace(stored_as=f"{vector.field}_rs"),
    )


DST, SRC, SRC0, SRC1 = (
    ub_destination(),
    ub_source("src", "src0"),
    ub_source("src0"),
    ub_source("src1"),
)
BITS = ub_source("bits", "extra", doc="one bit a lane, packed, lowest bit first")

REPEAT = integer("repeat", 0, 255, "repeats of 256 bytes", 1)
COUNT = optional(integer("count", 0, 2**31 - 1, "lanes in all, instead of repeat"))
MASKS = (
    optional(integer("mask", 0, "lanes", "the first lanes of each repeat")),
    Operand("mask_lo", Kind.INTEGER, "a bit for each of lanes 0..63", optional=True),
    Operand("mask_hi", Kind.INTEGER, "a bit for each of lanes 64..127", optional=True),
)
LANES = (REPEAT, *MASKS, COUNT)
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

NARROW_DST, NARROW_SRC = strides(DST, 255, 255), strides(SRC, 255, 255)
WIDE_DST, WIDE_SRC = strides(DST, 65535, 4095), strides(SRC, 65535, 4095)
BOTH_SOURCES = (*strides(SRC0, 255, 255), *strides(SRC1, 255, 255))


def vector_row(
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
