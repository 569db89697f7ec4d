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
from .symbolic import Number, Op, align_up, apply, ceil_div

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


def _nd_to_nz(name: str, v: _Operands) -> Span:
    width = v["cols"] * v["src_size"]
    if name == "src":
        return Span(width, ((v["rows"], v["src_stride"] * v["src_size"]),))
    return Span(v["rows"] * DATABLOCK, ((ceil_div(width, DATABLOCK), v["dst_rows"] * DATABLOCK),))


def _fill(name: str, v: _Operands) -> Span:
    return Span(v["len"])


def _load2d(name: str, v: _Operands) -> Span | None:
    if Trait.SQUARES in v.row.traits and v["src_size"] != 2:
        return None
    return Span(FRACTAL, ((v["repeat"], v[f"{name}_stride"] * FRACTAL),))


def _load3d(name: str, v: _Operands) -> Span:
    if name == "src":
        pixel = align_up(v["c"] * v["src_size"], DATABLOCK)
        return Span(pixel, ((v["w"], pixel), (v["h"], v["w"] * pixel)))
    row = align_up(v["k"], max(FRACTAL_ROWS, DATABLOCK // v["src_size"])) * v["src_size"]
    return Span(row, ((align_up(v["m"], FRACTAL_ROWS), row),))


def _mmad(name: str, v: _Operands) -> Span:
    rows, columns = align_up(v["m"], FRACTAL_ROWS), align_up(v["n"], FRACTAL_ROWS)
    if name in ("c", "bias"):
        return Span(4 * columns, ((rows if name == "c" else 1, 4 * columns),))
    depth = align_up(v["k"] * v["src_size"], DATABLOCK)
    return Span(depth, ((rows if name == "a" else columns, depth),))


def _fixpipe(name: str, v: _Operands) -> Span | None:
    if name == "src":
        return Span(64 * v["m"], ((ceil_div(v["n"], 16), 64 * v["src_rows"]),))
    if name != "dst":
        return None
    size = v["dst_size"]
    if v["layout"] == CONSTANTS["LAYOUT_ND"]:
        return Span(v["n"] * size, ((v["m"], v["dst_stride"] * size),))
    row = max(DATABLOCK, 16 * size)
    return Span(row * v["m"], ((ceil_div(v["n"] * size, row), row * v["dst_rows"]),))


def _merge(name: str, v: _Operands) -> Span:
    lengths = v.given if name == "dst" else [name.replace("src", "len")]
    return Span(8 * sum(v[each] for each in lengths))


def _vector(name: str, v: _Operands) -> Span | None:
    shape, size = v.row.shape, v["src_size"]
    writes = Access.WRITE in v.row.operand(name).access
    repeats = ceil_div(v["count"], v["lanes"]) if "count" in v.given else v["repeat"]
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
    if shape in (Shape.LANEWISE, Shape.BROADCAST, *_MASKED, *_REDUCTIONS):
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
    size, lanes = v["dst_size" if name == "dst" else "src_size"], v["lanes"]
    repeat_stride = v[f"{name}_rs"] * DATABLOCK
    if "count" in v.given and datablock_stride == 1 and repeat_stride == lanes * size:
        return Span(v["count"] * size)
    enabled = apply(Op.MIN, v["count"], lanes) if "count" in v.given else v.get("mask", lanes)
    if datablock_stride == 1:
        return Span(enabled * size, ((repeats, repeat_stride),))
    datablocks = ceil_div(enabled * size, DATABLOCK), datablock_stride * DATABLOCK
    return Span(DATABLOCK, (datablocks, (repeats, repeat_stride)))


_STRIDES = " ".join(f"{name}_bs {name}_rs" for name in ("dst", "src", "src0", "src1"))
_WINDOW = (
    "h w c m k m_start k_start kh kw stride_h stride_w dilation_h dilation_w"
    " pad_top pad_bottom pad_left pad_right transpose"
)
# By form: what describes it, and the integer and keyword operands that it has been told about.
_FORMS: dict[str, tuple[Callable[[str, _Operands], Span | None], str]] = {
    "": (_scalar, ""),
    "copy": (_copy, "len bursts src_stride dst_stride pad_left pad_right l2 atomic"),
    "nd_to_nz": (_nd_to_nz, "rows cols src_stride dst_rows l2"),
    "fill": (_fill, "len"),
    "load2d": (_load2d, "repeat src_stride dst_stride frac_stride transpose"),
    "load3d": (_load3d, _WINDOW),
    "mmad": (_mmad, "m k n acc gemv unit_flag"),
    "fixpipe": (
        _fixpipe,
        "m n src_rows layout dst_rows dst_stride relu offset atomic unit_flag l2",
    ),
    "merge": (_merge, "len0 len1 len2 len3"),
    "vector": (_vector, f"repeat count mask mask_lo mask_hi scalar round cond order {_STRIDES}"),
}
