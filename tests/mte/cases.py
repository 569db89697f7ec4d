"""Seeded random operands and data for the MTE and cube instructions."""

import zlib
from typing import NamedTuple

import numpy as np
from mte.model import DTYPES, MODELS, NANS, bits_of, outputs_along, size_of, up

SIZES = dict.fromkeys(("gm", "ub", "l1", "l0a", "l0b", "l0c"), 32768) | {"bt": 1024, "fb": 2048}


class Step(NamedTuple):
    """One instruction. An address is an offset into its memory, and an element is its bits."""

    name: str
    types: tuple[str, ...]
    operands: dict


def step(mnemonic, **operands):
    name, *types = mnemonic.split(".")
    return Step(name, tuple(types), operands)


class Dice:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(zlib.crc32(repr(seed).encode()))

    def upto(self, high, low=0):
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.upto(len(choices) - 1)]

    def count(self, high):
        """Now and then zero, and often at the edge of a fractal."""
        if not self.upto(30):
            return 0
        return min(high, self.pick(*[self.upto(high, 1)] * 3, 1, 15, 16, 17, 32, high))

    def some(self, **operands):
        """About half of these, so that the defaults are tried too."""
        return {name: value for name, value in operands.items() if self.upto(1)}

    def element(self):
        """A register, whose high bits must be ignored."""
        return self.upto(2**62)

    def words(self, count):
        """Quantisation words: any bits, but mostly with scales that keep a result in range."""
        scales = (self.rng.normal(size=count) * 2.0 ** self.rng.integers(-24, 3, count)).astype(
            "f4"
        )
        words = self.rng.integers(0, 2**32, (count, 2), np.uint32)
        words[:, 0] = np.where(self.rng.random(count) < 0.9, scales.view("u4"), words[:, 0])
        return words.view(np.uint8).ravel()

    def values(self, kind, length):
        """`length` bytes of elements that are mostly ordinary, tiny or huge, and a few special."""
        dtype, count = DTYPES[kind], length // size_of(kind)
        anything = self.rng.integers(0, 256, length, np.uint8).view(dtype)
        if kind in NANS:
            lowest, highest = (-24, 13) if kind == "f16" else (-130, 125)
            exponent = self.pick(0, 0, 0, 6, lowest, lowest // 2, highest, highest // 2)
            values = (self.rng.normal(size=count) * 2.0**exponent).astype(dtype)
            specials = np.array([0, -0.0, np.inf, -np.inf, np.nan, 0.5, 2.5, -255.5, 1], dtype)
            bits_of(specials)[-1] = 256**dtype.itemsize - 2  # a NaN with a sign and a payload
        else:
            values = anything >> self.pick(0, 0, 6 * dtype.itemsize - 6)
            specials = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        chance, rate = self.rng.random(count), self.pick(0.001, 0.02, 0.3)
        values = np.where(
            chance < rate, specials[self.rng.integers(0, len(specials), count)], values
        )
        return np.where(chance < rate / 2, anything, values).astype(dtype).view(np.uint8)


def _atomic(dice, kind):
    if kind[0] == "u" or size_of(kind) == 8:
        return {}
    return dice.some(atomic=dice.pick("add", "add", "max", "min"), saturate=1, l2="bypass")


def _copy(dice, name, types):
    memories = MODELS[name][1]
    if memories["dst"] == "fb":
        return {"dst": 128 * dice.upto(7), "src": 32 * dice.upto(40), "len": 128 * dice.count(9)}
    size = size_of(types[0]) if types else 1
    unit = size if set(memories.values()) == {"gm", "ub"} else 32
    small = memories["dst"] == "bt"
    length = unit * dice.count((64 if small else dice.pick(96, 1200)) // unit)
    operands = {"len": length} | dice.some(bursts=dice.count(4 if small else 9))
    for side, memory in memories.items():
        grain = 1 if memory == "gm" else 32
        place = dice.upto(2) * 64 if small else dice.upto(40) * (size if memory == "gm" else 32)
        stride = grain * dice.upto((2 * length + 64) // grain)
        operands |= {side: place} | dice.some(**{f"{side}_stride": stride})
    if name == "copy_gm_to_ub" and types:
        operands["src"] += dice.pick(0, 1)
        pads = {side: dice.upto(32 // size) for side in ("pad_left", "pad_right")}
        operands |= dice.some(**pads, pad_value=dice.element())
    if memories["dst"] == "gm" and types:
        operands |= _atomic(dice, types[0])
    return operands


def _nd_to_nz(dice, name, types):
    size, grain = size_of(types[0]), 2 if types == ("s4",) else 1
    rows, cols = dice.count(40), grain * dice.count(200 // size)
    more = dice.some(src_stride=grain * dice.upto(cols + 1, 1), dst_rows=dice.upto(rows + 20, 1))
    if dice.upto(1):
        rows = min(rows, 16)
        more |= dice.some(
            batch=dice.count(3),
            src_batch_stride=grain * dice.upto(500),
            dst_batch_stride=grain * dice.pick(dice.upto(900), 32 * dice.upto(30)),
            dst_row_stride=dice.upto(2, 1),
        )
    return {"dst": 32 * dice.upto(9), "src": dice.upto(99), "rows": rows, "cols": cols} | more


def _fill(dice, name, types):
    unit, most = (32, 70) if name == "fill_l1" else (512, 5)
    length = unit * dice.count(most)
    bursts = dice.some(bursts=dice.count(5), dst_stride=length + unit * dice.upto(4))
    return {"dst": unit * dice.upto(9), "value": dice.element(), "len": length} | bursts


def _l0_places(dice):
    return {"dst": 512 * dice.upto(3), "src": 32 * dice.upto(40)}


def _load2d(dice, name, types):
    options = {"repeat": dice.count(8), "src_stride": dice.upto(3), "dst_stride": dice.upto(5, 1)}
    if "gm" in name:
        options["src_stride"] = dice.upto(3, -3 if name.endswith("l1") else 0)
        return {"dst": 512 * dice.upto(3), "src": 12288 + dice.upto(99)} | dice.some(**options)
    if types == ("s4",):
        options["repeat"] = dice.count(4)
    if "trans" in name:
        options["frac_stride"] = dice.upto(9, 1)
    elif size_of(types[0]) == 2:
        options["transpose"] = 1
    return _l0_places(dice) | dice.some(**options)


def _axis(dice, axis, before, after):
    """The operands of one axis of a convolution, and its number of outputs."""
    while True:
        pixels = dice.upto(17, 1)
        taps, stride, dilation = (dice.pick(1, dice.upto(high, 1)) for high in (5, 4, 4))
        stride = dice.pick(0, *[stride] * 7)
        pads = dice.pick((0, 0), (dice.upto(5), dice.upto(5)))
        if (outputs := outputs_along(pixels, taps, stride, dilation, sum(pads))) > 0:
            names = (axis, f"k{axis}", f"stride_{axis}", f"dilation_{axis}", before, after)
            return dict(zip(names, (pixels, taps, stride, dilation, *pads), strict=True)), outputs


def _extent(dice, left, multiple, most):
    """Reaches the edge, or is a multiple."""
    if left <= most and (left < multiple or dice.upto(1)):
        return left
    return multiple * dice.count(min(left, most) // multiple)


def _load3d(dice, name, types):
    size = size_of(types[0])
    c0 = 64 if types == ("s4",) else 32 // size
    down, height = _axis(dice, "h", "pad_top", "pad_bottom")
    across, width = _axis(dice, "w", "pad_left", "pad_right")
    rest = dice.pick(0, dice.pick(*(rest for rest in (4, 8, 16, 32) if c0 // 8 <= rest <= c0 // 2)))
    c = rest + c0 * dice.upto(2, 0 if rest else 1)
    rows, columns = height * width, down["kh"] * across["kw"] * c
    m_start = dice.pick(0, dice.upto(rows - 1))
    k_start = dice.pick(0, dice.upto(columns - 1) // c0 * c0)
    m = _extent(dice, rows - m_start, 1 if size == 4 else 16, 64)
    k = _extent(dice, columns - k_start, c0, 12 * c0)
    window = {"c": c, "m": m, "k": k, "m_start": m_start, "k_start": k_start}
    options = dice.some(pad_value=dice.element(), transpose=int(size > 1))
    return _l0_places(dice) | down | across | window | options


def _fixpipe(dice, name, types):
    to, source = types
    rows_out = name == "copy_l0c_to_gm" and dice.upto(1)
    m, n = dice.count(40), dice.count(80)
    operands = {"src": 64 * dice.upto(20), "m": m, "n": n if rows_out else up(n, 16)}
    options = {"src_rows": 16 * dice.upto(4), "relu": 1, "saturate": 1}
    if rows_out:
        operands["dst"], options["dst_stride"] = dice.upto(99), dice.upto(2 * n + 1, 1)
        if dice.upto(1):
            operands |= {"m": min(m, 20), "batch": dice.count(2)}
            options["src_rows"] = 16 * dice.upto(2)
            options |= {"src_batch_stride": 1024 * dice.upto(9), "dst_batch_stride": dice.upto(999)}
    else:
        operands |= {"dst": 32 * dice.upto(9), "layout": "nz"}
        options["dst_rows"] = dice.upto(m + 20, 1)
        if name == "copy_l0c_to_gm" and to == "f32" and dice.upto(1):
            operands |= {"split": 1, "n": up(n, 8)}
    is_scaled = size_of(to) == 1 or (to, source) == ("f16", "s32")
    if is_scaled and name != "copy_l0c_to_ub" and not dice.upto(2):
        operands["scales"] = 128 * dice.upto(7)
    elif is_scaled:
        if source == "s32":
            options["shift"] = dice.upto(16)
        scale = dice.pick(0, 0.5, -1, dice.rng.normal(), 2 ** dice.rng.uniform(-26, 6))
        options["scale"] = int(np.float32(scale).view("u4")) + (dice.upto(9) << 32)
    if size_of(to) == 1 and "scales" not in operands:
        options["offset"] = dice.pick(-256, 255, dice.upto(255, -256), dice.upto(9))
    return operands | dice.some(**options) | (_atomic(dice, to) if name[-2:] == "gm" else {})


def _mmad(dice, name, types):
    m, k, n = dice.count(48), dice.count(70), dice.count(112)
    places = {"c": 1024 * dice.upto(3), "a": 512 * dice.upto(3), "b": 512 * dice.upto(1)}
    start = dice.pick({}, {"acc": 1}, {} if types == ("s4",) else {"bias": 64 * dice.upto(3)})
    start |= dice.some(hf32=dice.pick("even", "near"), k_align=16, saturate=1)
    k *= 3 if types == ("s4",) else 1
    return places | {"k": k, "n": n} | start | dice.pick(*[{"m": m}] * 4, {"m": 1, "gemv": 1})


_GENERATORS = {
    "copy": _copy, "copy_nd_to_nz": _nd_to_nz, "fill": _fill, "load2d": _load2d,
    "load2d_trans": _load2d, "load3d": _load3d, "fixpipe": _fixpipe, "mmad": _mmad,
}  # fmt: skip


def random_step(dice, name, types):
    return Step(name, types, _GENERATORS[MODELS[name][0].__name__](dice, name, types))
