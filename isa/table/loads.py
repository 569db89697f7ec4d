"""MTE: the loads that feed the cube. Opcodes 0xB0 to 0xBF."""

from ..elements import S4
from ..instruction import Cost, Instruction, Operand, Path, Rule, Trait, integer
from ..machine import Memory, Pipe
from .mte_operands import (
    ANY_GM_BYTE,
    ANY_TYPE,
    GM,
    L0,
    L1,
    L2,
    PAD_VALUE,
    WORDS_AND_HALVES,
    dst_in,
    src_in,
)

WITH_S4 = (*ANY_TYPE, (S4,))
SQUARE_FRACTALS = "1 if src_bits == 16 else 4 if src_bits == 4 else 2"


def _l0(side: str) -> tuple[Operand, Operand]:
    return dst_in(L0[side]), src_in(L1)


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
        f"load2d_{side}.f16 {side}0, tile, repeat=4", WITH_S4,
        (Rule("not transpose or src_size == 2", "transpose",
              f"only 16-bit fractals can be transposed here; use load2d_trans_{side}"),),
        form="load2d", handler="load2d", path=Path(L1, L0[side]), added_variants=1,
    )  # fmt: skip


def _load2d_gm(side: str, opcode: int, path: Path, buffer: str) -> Instruction:
    lowest_stride = -65535 if path.dst == L1 else 0
    operands = (
        dst_in(path.dst),
        ANY_GM_BYTE,
        integer("repeat", 0, 255, "fractals", 1),
        integer("src_stride", lowest_stride, 65535, "fractals; 0 repeats one", 1),
        integer("dst_stride", 1, 65536, "fractals", 1),
        L2,
    )
    return Instruction(
        f"load2d_gm_{side}", opcode, Pipe.MTE2, Cost.PATH, operands,
        f"copy 512-byte fractals from GM, which must already hold them, to {path.dst.name}",
        f"load2d_gm_{side}.f16 {buffer}, x5, repeat=2", ANY_TYPE,
        form="load2d", handler="load2d", path=path, added=True,
    )  # fmt: skip


def _load2d_trans(side: str, opcode: int) -> Instruction:
    operands = (
        *_l0(side),
        integer("repeat", 0, 255, "squares", 1),
        integer("src_stride", 0, 65535, "squares", 1),
        integer("dst_stride", 1, 65536, "fractals between squares", SQUARE_FRACTALS),
        integer("frac_stride", 1, 65536, "fractals between the parts of a square", 1),
    )
    return Instruction(
        f"load2d_trans_{side}", opcode, Pipe.MTE1, Cost.PATH, operands,
        f"transpose squares from L1 to L0{side.upper()}: one fractal if 16-bit, four if s4,"
        " and else two",
        f"load2d_trans_{side}.s8 {side}0, tile, repeat=2", ANY_TYPE,
        form="load2d", handler="load2d", path=Path(L1, L0[side]), traits=Trait.SQUARES,
    )  # fmt: skip


def _spare_pixels(axis: str, before: str, after: str) -> str:
    """How far the filter can slide along an axis of the padded image."""
    return f"({axis} + pad_{before} + pad_{after} - dilation_{axis} * (k{axis} - 1) - 1)"


SPARE_H, SPARE_W = _spare_pixels("h", "top", "bottom"), _spare_pixels("w", "left", "right")
PATCH_ROWS = f"({SPARE_H} // max(stride_h, 1) + 1) * ({SPARE_W} // max(stride_w, 1) + 1)"
PATCH_COLUMNS = "kh * kw * c"
REST = "c % (256 // src_bits)"
REST_BITS = f"{REST} * src_bits"
LOAD3D_RULES = (
    Rule(f"{REST} == 0 or {REST} >= 4 and ({REST_BITS} == 32 or {REST_BITS} == 64"
         f" or {REST_BITS} == 128)", "c",
         "c is {c}, but the channels must fill whole 32-byte groups, or leave 4 or more over that"
         " take 4, 8 or 16 bytes"),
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
    Rule(f"k * src_bits % 256 == 0 or m == 0 or k_start + k == {PATCH_COLUMNS}", "k",
         "k is {k}, but must fill whole 32-byte datablocks unless the tile ends at the last"
         " column"),
    Rule("not transpose or src_size > 1", "transpose", "an 8-bit or s4 tile cannot be transposed"),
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
                " bytes is packed tightly into the tile's columns"),
        integer("m", 0, 65535,
                "rows of the tile: output positions. A multiple of 16, unless the type has"
                " 32 bits or the tile ends at the last output"),
        integer("k", 0, 65535,
                "columns of the tile: channel groups, then filter taps, then channels. Whole"
                " datablocks, unless the tile ends at the last column"),
        integer("m_start", 0, 32767, "first row of the tile", 0),
        integer("k_start", 0, 65535, "first column of the tile", 0, "256 // src_bits"),
        *(integer(f"k{axis}", 1, 511, "filter size", 1) for axis in "hw"),
        *(integer(f"stride_{axis}", 0, 63, "pixels between outputs; 0 acts as 1", 1)
          for axis in "hw"),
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
        format_1_rule="stride_h > 0 and stride_w > 0",
    )  # fmt: skip


ROWS = (
    _load2d("a", 0xB0),
    _load2d("b", 0xB1),
    _load2d_trans("a", 0xB2),
    _load2d_trans("b", 0xB3)._replace(variants=WITH_S4, added_variants=1),
    _load3d("a", 0xB4)._replace(variants=WITH_S4, added_variants=1),
    _load3d("b", 0xB5),
    _load2d_gm("a", 0xB6, Path(GM, Memory.L0A, timed_as="gm_to_l0"), "a0"),
    _load2d_gm("b", 0xB7, Path(GM, Memory.L0B, timed_as="gm_to_l0"), "b0"),
    _load2d_gm("l1", 0xB8, Path(GM, L1), "tile"),
)
