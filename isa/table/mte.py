"""MTE: copies, the loads that feed the cube, and Fixpipe. Opcodes 0xA0 to 0xCF."""

from ..elements import BF16, F16, F32, S8, S16, S32, U8, U16, U32
from ..instruction import (
    Cost,
    Formula,
    Instruction,
    Keywords,
    Kind,
    Operand,
    Path,
    Rule,
    Trait,
    destination,
    each,
    integer,
    keyword,
    source,
)
from ..machine import BUFFER_ALIGNMENT, Memory, Pipe
from .cube import UNIT_FLAG, UNIT_FLAG_RULE

GM, UB, L1 = Memory.GM, Memory.UB, Memory.L1
L0 = {"a": Memory.L0A, "b": Memory.L0B}

WORDS_AND_HALVES = each(F16, BF16, F32, S16, U16, S32, U32)
ANY_TYPE = (*WORDS_AND_HALVES, *each(S8, U8))
NARROWING = ((F16, F32), (BF16, F32), (F16, S32), (S8, S32), (U8, S32), (S8, F32), (U8, F32))
FIXPIPE_TYPES = ((F32, F32), (S32, S32), *NARROWING)

L2 = keyword("l2", Keywords("l2", ("on", "bypass")), "whether the read goes through L2", "on")
ATOMIC = keyword(
    "atomic",
    Keywords("atomic", ("none", "add", "max", "min")),
    "combine with what GM holds, as the vector unit would: integers wrap, and NaN wins",
    "none",
)
ATOMIC_RULE = Rule(
    "atomic == ATOMIC_NONE or not (dst_type == TYPE_NONE or dst_type == TYPE_U8"
    " or dst_type == TYPE_U16 or dst_type == TYPE_U32)",
    "atomic",
    "an atomic needs a type suffix: one of s8, s16, s32, f16, bf16 and f32",
)
LAYOUTS = Keywords("layout", ("nd", "nz"))
PAD_VALUE = Operand("pad_value", Kind.ELEMENT, "what the padding holds", optional=True)
MAX_BURST = 2**21 - 1
F32_ONE = 0x3F800000
SCALE = "(scale & 0xFFFFFFFF)"  # a register may hold more than the element


def _stride(name: str, memory: Memory, dense: str) -> Operand:
    if memory == GM:
        return integer(name, 0, 2**32 - 1, "bytes from one burst to the next", dense)
    doc = "bytes from one burst to the next"
    return integer(name, 0, 2**22, doc, f"align_up({dense}, 32)", multiple=32)


def _dst(memory: Memory) -> Operand:
    return destination("dst", memory, BUFFER_ALIGNMENT.get(memory, "src_size"))


def _src(memory: Memory) -> Operand:
    return source("src", memory, BUFFER_ALIGNMENT.get(memory, "src_size"))


def _copy(
    opcode: int, pipe: Pipe, src: Memory, dst: Memory, example: str, *more: Operand,
    written: str = "len",
) -> Instruction:  # fmt: skip
    any_length = {src, dst} == {GM, UB}
    operands = (
        _dst(dst),
        _src(src),
        integer("len", 0, MAX_BURST, "bytes in a burst", multiple="src_size" if any_length else 32),
        integer("bursts", 0, 4095, "they go in order, so where they overlap the last stays", 1),
        _stride("src_stride", src, "len"),
        _stride("dst_stride", dst, written),
        *more,
    )
    name = f"copy_{src}_to_{dst}"
    summary = f"copy bursts of bytes from {src.name} to {dst.name}"
    return Instruction(
        name, opcode, pipe, Cost.PATH, operands, summary, name + example, ((), *ANY_TYPE),
        form="copy", handler="copy", path=Path(src, dst),
    )  # fmt: skip


def _l0(side: str) -> tuple[Operand, Operand]:
    return _dst(L0[side]), _src(L1)


def _load2d(side: str, opcode: int) -> Instruction:
    operands = (
        *_l0(side),
        integer("repeat", 0, 255, "fractals", 1),
        integer("src_stride", 0, 65535, "fractals", 1),
        integer("dst_stride", 1, 65536, "fractals", 1),
        integer("transpose", 0, 1, "1 transposes each 16 x 16 fractal", 0),
    )
    return Instruction(
        f"load2d_{side}", opcode, Pipe.MTE1, Cost.PATH, operands,
        f"copy 512-byte fractals from L1 to L0{side.upper()}",
        f"load2d_{side}.f16 {side}0, tile, repeat=4", ANY_TYPE,
        (Rule("not transpose or src_size == 2", "transpose",
              f"only 16-bit fractals can be transposed here; use load2d_trans_{side}"),),
        form="load2d", handler="load2d", path=Path(L1, L0[side]),
    )  # fmt: skip


def _load2d_trans(side: str, opcode: int) -> Instruction:
    operands = (
        *_l0(side),
        integer("repeat", 0, 255, "squares", 1),
        integer("src_stride", 0, 65535, "squares", 1),
        integer("dst_stride", 1, 65536, "fractals between squares", "1 if src_size == 2 else 2"),
        integer("frac_stride", 1, 65536, "fractals between the two halves of a square", 1),
    )
    return Instruction(
        f"load2d_trans_{side}", opcode, Pipe.MTE1, Cost.PATH, operands,
        f"transpose squares from L1 to L0{side.upper()}: one fractal if 16-bit, else two",
        f"load2d_trans_{side}.s8 {side}0, tile, repeat=2", ANY_TYPE,
        form="load2d", handler="load2d", path=Path(L1, L0[side]), traits=Trait.SQUARES,
    )  # fmt: skip


def _spare_pixels(axis: str, before: str, after: str) -> str:
    """How far the filter can slide along an axis of the padded image."""
    return f"({axis} + pad_{before} + pad_{after} - dilation_{axis} * (k{axis} - 1) - 1)"


SPARE_H, SPARE_W = _spare_pixels("h", "top", "bottom"), _spare_pixels("w", "left", "right")
PATCH_ROWS = f"({SPARE_H} // stride_h + 1) * ({SPARE_W} // stride_w + 1)"
PATCH_COLUMNS = "kh * kw * c"
REST = "c % (32 // src_size)"
LOAD3D_RULES = (
    Rule(f"{REST} == 0 or {REST} * src_size <= 16 and ({REST} == 4 or {REST} % 8 == 0)", "c",
         "c is {c}, but the channels must fill whole 32-byte groups, or leave 4, 8 or 16 over"
         " that fill at most half of one"),
    Rule(f"{SPARE_H} >= 0", "kh",
         "kh is {kh}, but the dilated filter must be no taller than the padded image"),
    Rule(f"{SPARE_W} >= 0", "kw",
         "kw is {kw}, but the dilated filter must be no wider than the padded image"),
    Rule(f"m == 0 or k == 0 or m_start + m <= {PATCH_ROWS}", "m",
         "m is {m}, but the tile from row {m_start} must end within the patch matrix, which has"
         " a row for each position of the {kh} x {kw} filter on the padded {h} x {w} image"),
    Rule(f"m == 0 or k == 0 or k_start + k <= {PATCH_COLUMNS}", "k",
         "k is {k}, but the tile from column {k_start} must end within the patch matrix, which"
         " has {kh} x {kw} x {c} columns"),
    Rule(f"m % 16 == 0 or k == 0 or src_size == 4 or m_start + m == {PATCH_ROWS}", "m",
         "m is {m}, but must be a multiple of 16 unless the tile ends at the last output"),
    Rule(f"k * src_size % 32 == 0 or m == 0 or k_start + k == {PATCH_COLUMNS}", "k",
         "k is {k}, but must fill whole 32-byte datablocks unless the tile ends at the last"
         " column"),
    Rule("not transpose or src_size > 1", "transpose", "an 8-bit tile cannot be transposed"),
)  # fmt: skip


def _load3d(side: str, opcode: int) -> Instruction:
    transpose = {
        "a": "1 makes A the tile's transpose, with rows padded to 16 elements; not for 8 bits",
        "b": "ignored: the tile's rows are always B's k, and its columns B's n",
    }
    operands = (
        *_l0(side),
        integer("h", 1, 32767, "image height"),
        integer("w", 1, 32767, "image width"),
        integer("c", 1, 65535,
                "channels, as a plane of 32-byte pixels for each group. A last group of 4, 8 or 16"
                " that fills at most half a pixel is packed tightly into the tile's columns"),
        integer("m", 0, 65535,
                "rows of the tile: output positions. A multiple of 16, unless the type has"
                " 32 bits or the tile ends at the last output"),
        integer("k", 0, 65535,
                "columns of the tile: channel groups, then filter taps, then channels. Whole"
                " datablocks, unless the tile ends at the last column"),
        integer("m_start", 0, 32767, "first row of the tile", 0),
        integer("k_start", 0, 65535, "first column of the tile", 0, "32 // src_size"),
        *(integer(f"k{axis}", 1, 511, "filter size", 1) for axis in "hw"),
        *(integer(f"stride_{axis}", 1, 63, "pixels between outputs", 1) for axis in "hw"),
        *(integer(f"dilation_{axis}", 1, 255, "pixels between taps", 1) for axis in "hw"),
        *(integer(f"pad_{e}", 0, 255, "pixels", 0) for e in ("top", "bottom", "left", "right")),
        PAD_VALUE._replace(default=0),
        integer("transpose", 0, 1, transpose[side], 0),
    )  # fmt: skip
    return Instruction(
        f"load3d_{side}", opcode, Pipe.MTE1, Cost.PATH, operands,
        f"img2col: load a tile of an image's patch matrix from L1 to L0{side.upper()};"
        " the rest of its last fractals becomes undefined",
        f"load3d_{side}.f16 {side}0, tile, 4, 4, 16, 16, 48, kw=3, pad_left=1, pad_right=1",
        ANY_TYPE if side == "a" else WORDS_AND_HALVES, LOAD3D_RULES,
        form="load3d", handler="load3d", path=Path(L1, L0[side]),
    )  # fmt: skip


def _fixpipe(
    opcode: int, pipe: Pipe, dst: Memory, alignment: Formula, example: str, *more: Operand
) -> Instruction:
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
        integer("relu", 0, 1, "1 applies ReLU before scaling; NaN stays NaN", 0),
        Operand("scale", Kind.ELEMENT,
                "for 8-bit results and for f16 from s32; its low 13 bits are ignored",
                optional=True, default=F32_ONE, element=F32),
        integer("offset", -256, 255,
                "added to an 8-bit result after it is rounded (to nearest even; NaN gives 0) and"
                " held to -256..255, and before it saturates", 0),
        *more,
    )  # fmt: skip
    rules = [
        Rule("layout == LAYOUT_ND or n % 16 == 0", "n",
             "n is {n}, but must be a multiple of 16 for nz output"),
        Rule("offset == 0 or dst_size == 1", "offset", "only 8-bit results take an offset"),
        Rule(f"dst_size == 1 or dst_size == 2 and src_type == TYPE_S32 or {SCALE} == {F32_ONE}",
             "scale", "only 8-bit results, and f16 results from s32, take a scale"),
        Rule(f"{SCALE} & 0x7FFFFFFF == 0 or ({SCALE} >> 23) + 1 & 0xFE != 0", "scale",
             "scale must not be inf, NaN or subnormal"),
    ]  # fmt: skip
    if dst == GM:
        rules += [Rule("layout == LAYOUT_NZ or m <= 8192", "m",
                       "m is {m}, but must be in 0..8192 for nd output"), ATOMIC_RULE]  # fmt: skip
    else:
        rules += [Rule("layout == LAYOUT_NZ", "layout", f"{dst.name} takes only the nz layout")]
    if UNIT_FLAG in more:
        rules += [UNIT_FLAG_RULE]
    name = f"copy_l0c_to_{dst}"
    return Instruction(
        name, opcode, pipe, Cost.PATH, operands,
        f"move a result from L0C to {dst.name}, converting on the way", name + example,
        NARROWING if dst == L1 else FIXPIPE_TYPES, tuple(rules), form="fixpipe", handler="fixpipe",
        path=Path(Memory.L0C, dst),
    )  # fmt: skip


ROWS = (
    _copy(0xA0, Pipe.MTE2, GM, UB, " xs, x5, 400",
          integer("pad_left", 0, "32 // src_size", "elements before each burst", 0),
          integer("pad_right", 0, "32 // src_size", "elements after each burst", 0),
          PAD_VALUE._replace(doc="what all added bytes hold; without it they are undefined"),
          L2, written="len + (pad_left + pad_right) * src_size")._replace(
        traits=Trait.PADS,
        rules=(Rule("src_type != TYPE_NONE or not (given(pad_value) or pad_left or pad_right)",
                    "pad_value", "padding needs a type suffix, as in copy_gm_to_ub.f16"),)),
    _copy(0xA1, Pipe.MTE3, UB, GM, " x5, zs, 400", ATOMIC)._replace(rules=(ATOMIC_RULE,)),
    _copy(0xA2, Pipe.MTE2, GM, L1, " tile, x5, 512", L2),
    _copy(0xA3, Pipe.MTE3, L1, GM, " x5, tile, 512"),
    _copy(0xA4, Pipe.V, UB, UB, " zs, xs, 64, bursts=4, src_stride=128"),
    _copy(0xA5, Pipe.MTE1, L1, Memory.BT, ".f32 biases, tile, 128",
          written="len * 4 // src_size")._replace(
        variants=each(F32, S32, F16),
        summary="copy biases from L1 to BT; len counts the source; f16 widens to f32"),
    _copy(0xA6, Pipe.MTE3, UB, L1, " tile, xs, 512")._replace(
        instead="copy_ub_to_gm into a workspace, then copy_gm_to_l1 on the cube core"),
    Instruction(
        "copy_nd_to_nz", 0xA8, Pipe.MTE2, Cost.PATH,
        (_dst(L1), _src(GM),
         integer("rows", 0, 16384, "rows"),
         integer("cols", 0, 65535, "columns; the rest of the last datablock is zeroed"),
         integer("src_stride", 1, 65535, "elements from one row to the next", "cols"),
         integer("dst_rows", 1, 16384, "rows of a column group in L1", "align_up(rows, 16)"),
         L2),
        "copy a row-major matrix from GM to L1 in the nz layout",
        "copy_nd_to_nz.f16 tile, x5, 18, 20", ANY_TYPE, form="nd_to_nz", handler="nd_to_nz",
        path=Path(GM, L1, timed_as="nd_to_nz")),
    Instruction(
        "fill_l1", 0xA9, Pipe.MTE2, Cost.PATH,
        (_dst(L1), Operand("value", Kind.ELEMENT),
         integer("len", 0, 32767 * 32, "bytes", multiple=32)),
        "fill part of L1 with one value", "fill_l1.f16 tile, 0.0, 512", WORDS_AND_HALVES,
        form="fill", handler="fill", path=Path(None, L1)),
    _load2d("a", 0xB0),
    _load2d("b", 0xB1),
    _load2d_trans("a", 0xB2),
    _load2d_trans("b", 0xB3),
    _load3d("a", 0xB4),
    _load3d("b", 0xB5),
    _fixpipe(0xC0, Pipe.FIX, GM, "32 if layout == LAYOUT_NZ else 1", ".f16.f32 x5, c0, 18, 24",
             integer("dst_stride", 1, 2**32 - 1, "elements from one row to the next, for nd", "n"),
             ATOMIC, UNIT_FLAG),
    _fixpipe(0xC1, Pipe.FIX, L1, 32, ".f16.f32 tile, c0, 32, 32", UNIT_FLAG),
    _fixpipe(0xC2, Pipe.V, UB, 32, ".f16.f32 zs, c0, 16, 32")._replace(
        instead="copy_l0c_to_gm into a workspace, then copy_gm_to_ub on a vector core"),
)  # fmt: skip
