"""MTE: copies and fills. Opcodes 0xA0 to 0xAF."""

from ..elements import F16, F32, S4, S32, S64, U64
from ..instruction import (
    Cost,
    Instruction,
    Kind,
    Operand,
    Path,
    Rule,
    Trait,
    added,
    each,
    integer,
)
from ..machine import BUFFER_ALIGNMENT, Memory, Pipe
from .mte_operands import (
    ALIGNED_SOURCE,
    ANY_GM_BYTE,
    ANY_TYPE,
    ATOMIC,
    ATOMIC_RULE,
    GM,
    L1,
    L2,
    PAD_VALUE,
    SATURATE,
    UB,
    WORDS_AND_HALVES,
    dst_in,
    src_in,
)

MAX_BURST = 2**21 - 1
DOUBLEWORDS = each(S64, U64)


def _stride(name: str, memory: Memory, dense: str) -> Operand:
    if memory == GM:
        return integer(name, 0, 2**32 - 1, "bytes from one burst to the next", dense)
    doc = "bytes from one burst to the next"
    return integer(name, 0, 2**22, doc, f"align_up({dense}, 32)", multiple=32)


def _copy(
    opcode: int, pipe: Pipe, src: Memory, dst: Memory, example: str, *more: Operand,
    written: str = "len",
) -> Instruction:  # fmt: skip
    any_length = {src, dst} == {GM, UB}
    operands = (
        dst_in(dst),
        ANY_GM_BYTE if (src, dst) == (GM, UB) else src_in(src),
        integer("len", 0, MAX_BURST, "bytes in a burst", multiple="src_size" if any_length else 32),
        integer("bursts", 0, 4095, "they go in order, so where they overlap the last stays", 1),
        _stride("src_stride", src, "len"),
        _stride("dst_stride", dst, written),
        *more,
    )
    name, summary = f"copy_{src}_to_{dst}", f"copy bursts of bytes from {src.name} to {dst.name}"
    wide = DOUBLEWORDS if any_length else ()
    return Instruction(
        name, opcode, pipe, Cost.PATH, operands, summary, name + example, ((), *ANY_TYPE, *wide),
        form="copy", handler="copy", path=Path(src, dst), added_variants=len(wide),
    )  # fmt: skip


def _fill(opcode: int, pipe: Pipe, memory: Memory, buffer: str, timed_as: str = "") -> Instruction:
    unit = BUFFER_ALIGNMENT[memory]
    most = 32767 * unit
    operands = (
        dst_in(memory),
        Operand("value", Kind.ELEMENT),
        integer("len", 0, most, "bytes in a burst", multiple=unit),
        *added(
            integer("bursts", 0, 32767, "bursts", 1),
            integer("dst_stride", 0, 2 * most, "bytes from one burst to the next", "len", unit),
        ),
    )
    rule = Rule(
        f"dst_stride >= len and dst_stride - len <= {most}",
        "dst_stride",
        f"dst_stride is {{dst_stride}}, but must be at least len and at most {most} more",
    )
    return Instruction(
        f"fill_{memory}", opcode, pipe, Cost.PATH, operands,
        f"fill part of {memory.name} with one value", f"fill_{memory}.f16 {buffer}, 0.0, 512",
        WORDS_AND_HALVES, (rule,), form="fill", handler="fill", path=Path(None, memory, timed_as),
    )  # fmt: skip


# The default of dst_rows is worked out before that of dst_row_stride.
ROW_STRIDE = "(dst_row_stride if given(dst_row_stride) else 1)"
ND_TO_NZ = Instruction(
    "copy_nd_to_nz", 0xA8, Pipe.MTE2, Cost.PATH,
    (dst_in(L1), ANY_GM_BYTE,
     integer("rows", 0, 16384, "rows"),
     integer("cols", 0, 65535, "columns; the rest of the last datablock is zeroed"),
     integer("src_stride", 1, 65535, "elements from one row to the next", "cols"),
     integer("dst_rows", 1, 16384, "datablocks from one column group in L1 to the next",
             f"align_up(rows, 16) * {ROW_STRIDE}"),
     L2,
     *added(
         integer("batch", 0, 4095, "matrices", 1),
         integer("src_batch_stride", 0, 65535, "elements from one matrix to the next; 0 repeats it",
                 "rows * src_stride"),
         integer("dst_batch_stride", 0, 16384, "elements from one matrix to the next",
                 "align_up(cols, 256 // src_bits) * dst_rows"),
         integer("dst_row_stride", 1, 16384, "datablocks from one row to the next", 1))),
    "copy row-major matrices from GM to L1 in the nz layout",
    "copy_nd_to_nz.f16 tile, x5, 18, 20", (*ANY_TYPE, (S4,)),
    tuple(Rule(f"src_bits > 4 or {name} % 2 == 0", name,
               f"{name} is {{{name}}}, but must be even for s4")
          for name in ("cols", "src_stride", "src_batch_stride", "dst_batch_stride")),
    form="nd_to_nz", handler="nd_to_nz", path=Path(GM, L1, timed_as="nd_to_nz"),
    added_variants=1, format_1_rule=ALIGNED_SOURCE,
)  # fmt: skip

ROWS = (
    _copy(0xA0, Pipe.MTE2, GM, UB, " xs, x5, 400",
          integer("pad_left", 0, "32 // src_size", "elements before each burst", 0),
          integer("pad_right", 0, "32 // src_size", "elements after each burst", 0),
          PAD_VALUE._replace(doc="what all added bytes hold; without it they are undefined"),
          L2, written="len + (pad_left + pad_right) * src_size")._replace(
        traits=Trait.PADS, format_1_rule=ALIGNED_SOURCE,
        rules=(Rule("src_type != TYPE_NONE or not (given(pad_value) or pad_left or pad_right)",
                    "pad_value", "padding needs a type suffix, as in copy_gm_to_ub.f16"),)),
    _copy(0xA1, Pipe.MTE3, UB, GM, " x5, zs, 400", ATOMIC, *added(SATURATE, L2))._replace(
        rules=(ATOMIC_RULE,)),
    _copy(0xA2, Pipe.MTE2, GM, L1, " tile, x5, 512", L2),
    _copy(0xA3, Pipe.MTE3, L1, GM, " x5, tile, 512", *added(ATOMIC, SATURATE, L2))._replace(
        rules=(ATOMIC_RULE,)),
    _copy(0xA4, Pipe.V, UB, UB, " zs, xs, 64, bursts=4, src_stride=128"),
    _copy(0xA5, Pipe.MTE1, L1, Memory.BT, ".f32 biases, tile, 128",
          written="len * 4 // src_size")._replace(
        variants=each(F32, S32, F16),
        summary="copy biases from L1 to BT; len counts the source; f16 widens to f32"),
    _copy(0xA6, Pipe.MTE3, UB, L1, " tile, xs, 512")._replace(
        instead="copy_ub_to_gm into a workspace, then copy_gm_to_l1 on the cube core"),
    Instruction(
        "copy_l1_to_fb", 0xA7, Pipe.FIX, Cost.PATH,
        (dst_in(Memory.FB), src_in(L1), integer("len", 0, 65535 * 128, "bytes", multiple=128)),
        "copy the words for Fixpipe's `scales` from L1 to FB; pipe_barrier fix must follow",
        "copy_l1_to_fb words, tile, 256", ((), (U64,)),
        form="table", handler="table", path=Path(L1, Memory.FB), added=True),
    ND_TO_NZ,
    _fill(0xA9, Pipe.MTE2, L1, "tile"),
    _fill(0xAA, Pipe.MTE1, Memory.L0A, "a0", timed_as="l1_to_l0a")._replace(added=True),
    _fill(0xAB, Pipe.MTE1, Memory.L0B, "b0", timed_as="l1_to_l0b")._replace(added=True),
)  # fmt: skip
