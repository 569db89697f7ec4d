"""An upper bound on the bytes that an address operand spans, from the other operands.

An instruction or an option that is not described here may reach any byte after its address, so a
new row of the table is safe without an entry.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...isa.encoding import Encoded
from ...isa.formula import substitute
from ...isa.instruction import Access, Instruction, Shape, Trait
from ...isa.operands import CONSTANTS, type_variables
from .symbolic import Number, Op, align_up, apply, bounds, ceil_div

DATABLOCK, FRACTAL, FRACTAL_ROWS = 32, 512, 16


class Span(NamedTuple):
    """Runs of `length` bytes. Each axis, the innermost first, is a count and a stride in bytes."""

    length: Number
    axes: tuple[tuple[Number, Number], ...] = ()


class _Operands(dict[str, Any]):
    """The operands' values, with the table's defaults."""

    def __init__(self, encoded: Encoded, given: Mapping[str, Number]) -> None:
        super().__init__(type_variables(encoded.suffixes), **given)
        self.row, self.given = encoded.row, given
        self.named = encoded.operands.keys()  # with the addresses and elements

    def __missing__(self, name: str) -> Any:
        defaults = (each.default for each in self.row.operands if each.name == name)
        if (default := next(defaults, None)) is None:
            raise KeyError(name)
        self[name] = substitute(default, self, self.given)
        return self[name]


def spans_of(encoded: Encoded, given: Mapping[str, Number]) -> dict[str, Span | None]:
    """By address operand. `given` holds the values of the integer and keyword operands."""
    row = encoded.row
    describe, understood = _FORMS.get(row.form, (None, ""))
    names = [operand.name for operand in row.addresses if operand.name in encoded.operands]
    if not describe or not set(understood.split()).issuperset(given):
        return dict.fromkeys(names)
    operands, spans = _Operands(encoded, given), {}
    for name in names:
        try:
            spans[name] = describe(name, operands)
        except KeyError:  # the row shares its form, but not these operands
            spans[name] = None
    return spans


def _scalar(name: str, v: _Operands) -> Span:
    return Span(v["src_size"])


def _copy(name: str, v: _Operands) -> Span:
    length = v["len"]
    if name == "dst" and Trait.PADS in v.row.traits:
        length = align_up(length + (v["pad_left"] + v["pad_right"]) * v["src_size"], DATABLOCK)
    elif name == "dst" and v.row.path and str(v.row.path.dst) == "bt":
        length *= 4 // v["src_size"]
    return Span(length, ((v["bursts"], v[f"{name}_stride"]),))


def _bytes(count: Number, v: _Operands, side: str = "src") -> Number:
    """Of that many elements. Two s4 share a byte."""
    return ceil_div(count, 2) if v[f"{side}_bits"] == 4 else count * v[f"{side}_size"]


def _table(name: str, v: _Operands) -> Span:
    return Span(v["len"])


def _nd_to_nz(name: str, v: _Operands) -> Span:
    width = _bytes(v["cols"], v)
    batch = ((v["batch"], _bytes(v[f"{name}_batch_stride"], v)),) if "batch" in v.given else ()
    if name == "src":
        return Span(width, ((v["rows"], _bytes(v["src_stride"], v)), *batch))
    groups = ceil_div(width, DATABLOCK), v["dst_rows"] * DATABLOCK
    if v["dst_row_stride"] == 1:
        return Span(v["rows"] * DATABLOCK, (groups, *batch))
    return Span(DATABLOCK, ((v["rows"], v["dst_row_stride"] * DATABLOCK), groups, *batch))


def _fill(name: str, v: _Operands) -> Span:
    return Span(v["len"], ((v["bursts"], v["dst_stride"]),) if "bursts" in v.given else ())


def lead_of(encoded: Encoded, name: str, given: Mapping[str, Number]) -> Number:
    """From an address to the lowest byte that it reaches. Only one stride can be negative."""
    stride = given.get("src_stride", 0)
    if name != "src" or encoded.row.form != "load2d" or not _may_be_negative(encoded.row, stride):
        return 0
    return apply(Op.MIN, (given.get("repeat", 1) - 1) * stride * FRACTAL, 0)


def _may_be_negative(row: Instruction, src_stride: Number) -> bool:
    return row.operand("src_stride").low != 0 and bounds(src_stride)[0] < 0


def _load2d(name: str, v: _Operands) -> Span | None:
    stride = v[f"{name}_stride"]
    if name == "src" and _may_be_negative(v.row, stride):
        if not isinstance(stride, int):
            return None
        stride = -stride
    if Trait.SQUARES not in v.row.traits or v["src_bits"] == 16:
        return Span(FRACTAL, ((v["repeat"], stride * FRACTAL),))
    parts = 4 if v["src_bits"] == 4 else 2
    if name == "src":
        return Span(parts * FRACTAL, ((v["repeat"], stride * parts * FRACTAL),))
    return Span(FRACTAL, ((parts, v["frac_stride"] * FRACTAL), (v["repeat"], stride * FRACTAL)))


def _load3d(name: str, v: _Operands) -> Span:
    if name == "src":
        pixel = align_up(_bytes(v["c"], v), DATABLOCK)
        return Span(pixel, ((v["w"], pixel), (v["h"], v["w"] * pixel)))
    row = _bytes(align_up(v["k"], max(FRACTAL_ROWS, 8 * DATABLOCK // v["src_bits"])), v)
    return Span(row, ((align_up(v["m"], FRACTAL_ROWS), row),))


def _mmad(name: str, v: _Operands) -> Span:
    rows, columns = align_up(v["m"], FRACTAL_ROWS), align_up(v["n"], FRACTAL_ROWS)
    if name in ("c", "bias"):
        return Span(4 * columns, ((rows if name == "c" else 1, 4 * columns),))
    is_padded = name == "a" and v["src_size"] == 4 and v["k_align"] != 8
    depth = align_up(_bytes(v["k"], v), 2 * DATABLOCK if is_padded else DATABLOCK)
    return Span(depth, ((rows if name == "a" else columns, depth),))


def _fixpipe(name: str, v: _Operands) -> Span | None:
    if name == "scales":
        return Span(8 * v["n"])
    size = 1 if name == "src" else v["dst_size"]
    batch = ((v["batch"], v[f"{name}_batch_stride"] * size),) if "batch" in v.given else ()
    if name == "src":
        return Span(64 * v["m"], ((ceil_div(v["n"], 16), 64 * v["src_rows"]), *batch))
    if v["layout"] == CONSTANTS["LAYOUT_ND"]:
        return Span(v["n"] * size, ((v["m"], v["dst_stride"] * size), *batch))
    split = v.given.get("split", 0)
    if split not in (0, 1):
        return None
    row = DATABLOCK if split else max(DATABLOCK, 16 * size)
    return Span(row * v["m"], ((ceil_div(v["n"] * size, row), row * v["dst_rows"]),))


def _merge(name: str, v: _Operands) -> Span:
    merged = 8 * sum(v.given.get(f"len{index}", 0) for index in range(4))
    length = merged if name == "dst" else 8 * v[name.replace("src", "len")]
    return Span(length, ((v["repeat"], merged),) if "repeat" in v.given else ())


# The other patterns keep one lane of every four.
_PATTERN_STEPS = {
    CONSTANTS["PATTERN_ALL"]: 1,
    CONSTANTS["PATTERN_EVEN"]: 2,
    CONSTANTS["PATTERN_ODD"]: 2,
}


def _compress(name: str, v: _Operands) -> Span:
    lanes, repeats = v["lanes"], v["repeat"]
    if name == "bits":
        return Span(ceil_div(lanes, 8), ((repeats, v["bits_rs"] * DATABLOCK),))
    if name == "src":
        datablocks = ceil_div(lanes * v["src_size"], DATABLOCK), v["src_bs"] * DATABLOCK
        return Span(DATABLOCK, (datablocks, (repeats, v["src_rs"] * DATABLOCK)))
    step = _PATTERN_STEPS.get(v["pattern"], 4) if "pattern" in v.given else 1
    return Span(align_up(repeats * ceil_div(lanes, step) * v["src_size"], DATABLOCK))


def _transposed_rows(name: str, v: _Operands) -> Span | None:
    if name.endswith("_list"):
        return Span(8 * FRACTAL_ROWS)
    if f"{name}_list" in v.named:
        return None
    rows = FRACTAL_ROWS, v[f"{name}_stride"] * DATABLOCK
    return Span(DATABLOCK, (rows, (v["repeat"], v[f"{name}_rs"] * DATABLOCK)))


def _vector(name: str, v: _Operands) -> Span | None:
    shape, size = v.row.shape, v["src_size"]
    writes = Access.WRITE in v.row.operand(name).access
    repeats = ceil_div(v["count"], v["lanes"]) if "count" in v.given else v["repeat"]
    if shape is Shape.TRANSPOSE_ROWS:
        return _transposed_rows(name, v)
    if name == "scales":
        return Span(8 * 16)
    if shape is Shape.DEQUANTISE and writes:
        return Span(DATABLOCK, ((8, v["dst_bs"] * DATABLOCK), (repeats, v["dst_rs"] * DATABLOCK)))
    if name == "bits" and v["reuse"] == 1:
        return Span(v["lanes"] // 8)
    if name == "bits" or (writes and shape is Shape.COMPARE):
        return Span(repeats * (v["lanes"] // 8)) if shape in _MASKED else None
    if writes and shape in _REDUCTIONS:
        results = _results_bytes(v.row, size, v.get("order", 0))
        return Span(results, ((repeats, v["dst_rs"] * results),))
    if shape is Shape.BROADCAST and not writes:
        return Span(8 * size * repeats)
    if shape is Shape.TRANSPOSE:
        return Span(FRACTAL, ((repeats, v[f"{name}_rs"] * DATABLOCK),))
    if shape is Shape.SORT:
        return Span(repeats * {"dst": 256, "indices": 128, "scores": 32 * size}[name])
    if shape is Shape.GATHER and name != "src":
        return _lanes(name, v, repeats, 1) if writes else Span(repeats * v["lanes"] * 4)
    if shape in (
        Shape.LANEWISE,
        Shape.BROADCAST,
        Shape.DEQUANTISE,
        Shape.TOTAL,
        *_MASKED,
        *_REDUCTIONS,
    ):
        return _lanes(name, v, repeats, v[f"{name}_bs"])
    return None


_MASKED = (Shape.SELECT, Shape.COMPARE)
_REDUCTIONS = (Shape.PER_REPEAT, Shape.PER_DATABLOCK, Shape.PER_PAIR)


def _results_bytes(row: Instruction, size: int, order: int) -> int:
    """Of one repeat of a reduction."""
    if row.shape is not Shape.PER_REPEAT:
        return 8 * size if row.shape is Shape.PER_DATABLOCK else 128
    return {CONSTANTS["ORDER_VALUE"]: size, CONSTANTS["ORDER_INDEX"]: 4}.get(order, 2 * size)


def _lanes(name: str, v: _Operands, repeats: Number, datablock_stride: Number) -> Span:
    side, lanes = "dst" if name == "dst" else "src", v["lanes"]
    # A masked compare has one repeat, and so no repeat strides.
    repeat_stride = 0 if v.row.operand("repeat").high == 1 else v[f"{name}_rs"] * DATABLOCK
    if "count" in v.given and datablock_stride == 1 and repeat_stride == _bytes(lanes, v, side):
        return Span(_bytes(v["count"], v, side))
    enabled = apply(Op.MIN, v["count"], lanes) if "count" in v.given else v.get("mask", lanes)
    if datablock_stride == 1:
        return Span(_bytes(enabled, v, side), ((repeats, repeat_stride),))
    datablocks = ceil_div(_bytes(enabled, v, side), DATABLOCK), datablock_stride * DATABLOCK
    return Span(DATABLOCK, (datablocks, (repeats, repeat_stride)))


_STRIDES = " ".join(f"{name}_bs {name}_rs" for name in ("dst", "src", "src0", "src1"))
_BATCH = "batch src_batch_stride dst_batch_stride"
_WINDOW = (
    "h w c m k m_start k_start kh kw stride_h stride_w dilation_h dilation_w"
    " pad_top pad_bottom pad_left pad_right transpose"
)
# By form: what describes it, and the integer and keyword operands that it has been told about.
_FORMS: dict[str, tuple[Callable[[str, _Operands], Span | None], str]] = {
    "": (_scalar, ""),
    "copy": (_copy, "len bursts src_stride dst_stride pad_left pad_right l2 atomic saturate"),
    "table": (_table, "len"),
    "nd_to_nz": (_nd_to_nz, f"rows cols src_stride dst_rows dst_row_stride l2 {_BATCH}"),
    "fill": (_fill, "len bursts dst_stride"),
    "load2d": (_load2d, "repeat src_stride dst_stride frac_stride transpose l2"),
    "load3d": (_load3d, _WINDOW),
    "mmad": (_mmad, "m k n acc gemv unit_flag hf32 k_align saturate"),
    "fixpipe": (
        _fixpipe,
        "m n src_rows layout dst_rows dst_stride relu offset atomic unit_flag l2"
        f" shift saturate split {_BATCH}",
    ),
    "merge": (_merge, "len0 len1 len2 len3 stop repeat"),
    "compress": (_compress, "pattern repeat lanes src_bs src_rs bits_rs"),
    "vector": (
        _vector,
        f"repeat count mask mask_lo mask_hi scalar round cond order {_STRIDES}"
        " saturate wrap reuse offset half dst_half src_half dst_stride src_stride",
    ),
}
