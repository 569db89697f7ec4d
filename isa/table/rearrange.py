"""VEC: the vector instructions that move lanes about, and sorting. Opcodes 0x88 to 0x9F."""

from ..elements import F16, F32, S8, S16, S32, U8, U16, U32
from ..instruction import (
    Cost,
    Keywords,
    Operand,
    Rule,
    Shape,
    Trait,
    added,
    each,
    integer,
    keyword,
    optional,
    switch,
)
from .scalar import MERGE_COUNTS
from .vector_operands import (
    ANY_16_OR_32,
    DST,
    FLOATS,
    HALFWORDS,
    LANES,
    NARROW_DST,
    REPEAT,
    SRC,
    WIDE_DST,
    WIDE_SRC,
    ub_destination,
    ub_source,
    vector_row,
)

OFFSETS = ub_source(
    "offsets", "extra", doc="dense u32 byte offsets from src, aligned to what they move"
)
_PATTERN_WORDS = ("even", "odd", "first", "second", "third", "fourth", "all")
# Ascend C numbers them from 1.
PATTERNS = Keywords(
    "pattern",
    _PATTERN_WORDS,
    tuple((str(number), word) for number, word in enumerate(_PATTERN_WORDS, 1)),
)
BACK_TO_BACK = " and ".join(f"src{i + 1} == src{i} + 8 * len0" for i in range(3))
MERGE_RULES = (
    Rule("given(src2) == given(len2)", "src2", "src2 and len2 go together"),
    Rule("given(src3) == given(len3)", "src3", "src3 and len3 go together"),
    Rule("given(src2) or not given(src3)", "src3", "src3 needs src2"),
    Rule("repeat <= 1 or not stop", "stop", "a merge that repeats cannot stop early"),
    Rule("repeat <= 1 or given(src3) and len1 == len0 and len2 == len0 and len3 == len0", "repeat",
         "a merge that repeats needs four lists of equal length"),
    Rule(f"repeat <= 1 or {BACK_TO_BACK}", "repeat",
         "a merge that repeats needs its four lists back to back"),
)  # fmt: skip


def _records(index: int) -> tuple[Operand, Operand]:
    records = ub_source(f"src{index}", alignment=8, doc="records, in descending order")
    length = integer(f"len{index}", 0, 4095, "records")
    return (records, length) if index < 2 else (optional(records), optional(length))


def _rows_of(side: str, field: str, list_field: str) -> tuple[Operand, ...]:
    """How vtranspose_rows finds the 16 datablocks of one side."""
    lowest_stride = 1 if side == "dst" else 0
    stride = integer(f"{side}_stride", lowest_stride, 65535, "datablocks between rows", 1)
    repeat_stride = integer(f"{side}_rs", 0, 65535, "repeat stride, in datablocks", 16)
    offsets = f"16 u64 byte offsets from {side}, each a multiple of 32, instead of {side}_stride"
    return (
        stride._replace(stored_as=f"{field}_bs"),
        repeat_stride._replace(stored_as=f"{field}_rs"),
        switch(f"{side}_half", "8-bit types use one half of each datablock; 1 is bytes 16..31"),
        optional(ub_source(f"{side}_list", list_field, doc=offsets)),
    )


ROWS = (
    vector_row("vbrcb", 0x88, "broadcast", Shape.BROADCAST, ANY_16_OR_32,
        (DST, SRC, REPEAT, *WIDE_DST),
        "each of a repeat's 8 source elements fills one datablock", "zs, xs, repeat=2", ()),
    vector_row("vtranspose", 0x89, "transpose", Shape.TRANSPOSE, HALFWORDS,
        (DST, SRC, REPEAT, WIDE_DST[1]._replace(default=16), WIDE_SRC[1]._replace(default=16)),
        "transpose one dense 16 x 16 tile a repeat", "zs, xs", ()),
    vector_row("vtranspose_rows", 0x8E, "transpose_rows", Shape.TRANSPOSE_ROWS,
        each(F16, F32, S8, U8, S16, U16, S32, U32),
        (DST, SRC, REPEAT._replace(doc="each adds one repeat stride to every row's address"),
         *_rows_of("dst", "dst", "extra"), *_rows_of("src", "src0", "src1")),
        "transpose 16 rows of one datablock into 16 datablocks. A column of 32-bit elements fills "
        "two datablocks, and one of 8-bit elements half of one, whose other half is not written",
        "zs, xs, src_stride=2",
        (Rule("src_size == 1 or not (dst_half or src_half)", "dst_half",
              "only 8-bit types use half a datablock"),
         *(Rule(f"not (given({side}_list) and given({side}_stride))", f"{side}_list",
                f"{side}_list replaces {side}_stride") for side in ("dst", "src"))),
        traits=Trait.INDIRECT)._replace(indirect="given(dst_list) or given(src_list)", added=True),
    vector_row("vgather", 0x8A, "gather", Shape.GATHER, ANY_16_OR_32,
        (DST, SRC._replace(multiple="src_size"), OFFSETS, *LANES, WIDE_DST[1]),
        "dst[i] = the element at src + offsets[i]", "zs, xs, ws, count=64",
        traits=Trait.INDIRECT)._replace(indirect=1, format_1_rule="src % 32 == 0"),
    vector_row("vgatherb", 0x8B, "gather_datablocks", Shape.GATHER_DATABLOCKS, ANY_16_OR_32,
        (DST, SRC, OFFSETS, REPEAT,
         NARROW_DST[0]._replace(low=0, doc="datablock stride, in datablocks; 0 acts as 1"),
         NARROW_DST[1]._replace(high=65535)),
        "datablock i of dst = the datablock at src + offsets[i], 8 a repeat", "zs, xs, ws", (),
        traits=Trait.INDIRECT)._replace(indirect=1, format_1_rule="dst_rs <= 255"),
    vector_row("vcompress", 0x8F, "compress", None, ANY_16_OR_32,
        (DST, ub_source("src"),
         optional(keyword("pattern", PATTERNS, "keep the even or the odd lanes, one of every four, "
                          "or all; each repeat starts it again")),
         optional(ub_source("bits", doc="keep the lanes whose bit is 1; lowest bit first")),
         integer("repeat", 0, 65535, "repeats", 1),
         integer("lanes", 0, 2**32 - 1, "lanes in each repeat, which may pass 256 bytes",
                 "256 // src_size"),
         integer("src_bs", 0, 255, "datablock stride, in datablocks", 1),
         integer("src_rs", 0, 65535, "repeat stride, in datablocks", 8),
         integer("bits_rs", 0, 255, "repeat stride, in datablocks; 0 uses the same bits again", 0)),
        "pack the kept lanes of all repeats at dst, with no gaps; `getspr kept` then counts them. "
        "The rest of the last datablock becomes undefined, and later bytes are not written. dst "
        "may be src, if that is read in order",
        "zs, xs, pattern=odd, repeat=2",
        (Rule("given(pattern) != given(bits)", "pattern", "give one of pattern and bits"),),
        )._replace(form="compress", cost=Cost.COMPRESS, results=("kept",), indirect="given(bits)",
                   added=True),
    vector_row("vsort32", 0x8C, "sort32", Shape.SORT, FLOATS,
        (DST, ub_source("scores", "src0"), ub_source("indices", "src1", doc="u32"), REPEAT),
        "sort 32 scores a repeat into descending 8-byte records of score and index. NaN goes "
        "first, +0 equals -0, and equal scores keep their order",
        "zs, xs, ws", ()),
    vector_row("vmrgsort", 0x8D, "merge_sort", None, FLOATS,
        (ub_destination(8), *_records(0), *_records(1), *_records(2), *_records(3),
         *added(switch("stop", "1 ends straight after a list has given its last record, and writes "
                       "no more; empty lists do not count. `getspr merged0` to `merged3` then give "
                       "the records taken from each list"),
                integer("repeat", 0, 255, "merges; both sides advance by all four lists", 1))),
        "merge two to four lists of records, ordered as by vsort32; on a tie the earlier list "
        "goes first",
        "zs, xs, 32, ys, 32", MERGE_RULES,
        )._replace(form="merge", cost=Cost.MERGE, results=MERGE_COUNTS, indirect="stop"),
)  # fmt: skip
