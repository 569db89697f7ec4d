"""A plain NumPy model of the MTE and cube instructions. It shares no code with the core.

An address is a byte offset into its memory. Each byte has a value and may be undefined.
"""

import ml_dtypes
import numpy as np

DTYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        "f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "s8": "i1", "u8": "u1",
        "s16": "i2", "u16": "u2", "s32": "i4", "u32": "u4",
    }.items()
}  # fmt: skip
NANS = {"f16": 0x7E00, "bf16": 0x7FC0, "f32": 0x7FC00000}


def up(value, step):
    return -(-value // step) * step


def size_of(kind):
    return DTYPES[kind].itemsize


def bits_of(values):
    return values.view(f"u{values.itemsize}")


class Memory:
    """Elements travel as their bits. The sets of bytes touched are kept for footprint tests."""

    def __init__(self, name, size):
        self.name = name
        self.bytes = np.full(size, 0xFF, np.uint8)
        self.undefined = np.ones(size, bool)
        self.was_read, self.was_written, self.was_padded = np.zeros((3, size), bool)

    def read(self, offsets, size):
        """The elements' bits, and which of their bytes are undefined."""
        at = np.asarray(offsets)[..., None] + np.arange(size)
        self.was_read[at] = True
        return np.ascontiguousarray(self.bytes[at]).view(f"u{size}")[..., 0], self.undefined[at]

    def read_values(self, offsets, kind):
        bits, undefined = self.read(offsets, size_of(kind))
        return bits.view(DTYPES[kind]), undefined.any(-1, keepdims=True)

    def write(self, offsets, values, undefined=False, padding=False):
        values = np.ascontiguousarray(np.broadcast_to(values, np.shape(offsets)))
        at = np.asarray(offsets)[..., None] + np.arange(values.itemsize)
        self.bytes[at] = values.view(np.uint8).reshape(at.shape)
        self.undefined[at] = undefined | padding
        self.was_written[at], self.was_padded[at] = not padding, padding

    def pad(self, offset, length):
        self.write(offset + np.arange(length), np.uint8(0xFF), padding=True)


def element(bits, size):
    return np.array(bits % 256**size, f"u{size}")


def rounded(values, kind):
    """To nearest even, with the one NaN."""
    result = values.astype(DTYPES[kind])
    bits_of(result)[np.isnan(values)] = NANS[kind]
    return result


def combined(operation, held, added, kind):
    if kind not in NANS:
        return {"add": np.add, "max": np.maximum, "min": np.minimum}[operation](held, added)
    a, b = held.astype("f4"), added.astype("f4")
    if operation == "add":
        return rounded(a + b, kind)
    wanted_sign = operation == "min"
    extreme = np.minimum(a, b) if operation == "min" else np.maximum(a, b)
    return rounded(np.where(a == b, np.where(np.signbit(a) == wanted_sign, a, b), extreme), kind)


def store(memory, offsets, values, undefined, kind, atomic):
    if atomic != "none":
        held, held_undefined = memory.read_values(offsets, kind)
        values = combined(atomic, held, values.view(DTYPES[kind]), kind)
        undefined = held_undefined | undefined.any(-1, keepdims=True)
    memory.write(offsets, values, undefined)


def copy(to, source, types, dst, src, len, bursts=1, src_stride=None, dst_stride=None, pad_left=0,
         pad_right=0, pad_value=None, atomic="none", l2="on"):  # fmt: skip
    kind = types[0] if types else "u8"
    size, count = size_of(kind), len // size_of(kind)
    widens = to.name == "bt" and kind == "f16"
    written = len * 2 if widens else len + (pad_left + pad_right) * size
    if src_stride is None:
        src_stride = len if source.name == "gm" else up(len, 32)
    if dst_stride is None:
        dst_stride = len if to.name == "gm" else up(written, 32)
    for burst in range(bursts if len else 0):
        start = dst + burst * dst_stride
        bits, undefined = source.read(src + burst * src_stride + size * np.arange(count), size)
        if widens:
            wide = rounded(bits.view("f2").astype("f4"), "f32")
            to.write(start + 4 * np.arange(count), wide, undefined.any(-1, keepdims=True))
            continue
        if to.name != "gm":
            filler = bits[0] if pad_value is None else element(pad_value, size)
            to.write(start + np.arange(0, up(written, 32), size), filler, padding=pad_value is None)
        store(to, start + size * (pad_left + np.arange(count)), bits, undefined, kind, atomic)


def copy_nd_to_nz(l1, gm, types, dst, src, rows, cols, src_stride=None, dst_rows=None, l2="on"):
    size = size_of(types[0])
    c0, column = 32 // size, np.arange(up(cols, 32 // size))
    for row in range(rows):
        at = dst + 32 * (column // c0 * (dst_rows or up(rows, 16)) + row) + size * (column % c0)
        l1.write(at[cols:], element(0, size))
        l1.write(
            at[:cols], *gm.read(src + size * (row * (src_stride or cols) + column[:cols]), size)
        )


def fill_l1(l1, types, dst, value, len):
    size = size_of(types[0])
    l1.write(dst + np.arange(0, len, size), element(value, size))


def load2d(l0, l1, types, dst, src, repeat=1, src_stride=1, dst_stride=1, transpose=0):
    halves = 2 * np.arange(256).reshape(16, 16)
    for r in range(repeat):
        taken = l1.read(src + 512 * r * src_stride + (halves.T if transpose else halves), 2)
        l0.write(dst + 512 * r * dst_stride + halves, *taken)


def load2d_trans(l0, l1, types, dst, src, repeat=1, src_stride=1, dst_stride=None, frac_stride=1):
    size = size_of(types[0])
    q, c0 = (1 if size == 2 else 2), 32 // size
    a, b = np.mgrid[:16, :c0]
    for r in range(repeat):
        for j in range(q):
            index = {
                1: 32 * b + 16 * j + a,
                2: 16 * b + a,
                4: 128 * (a // 8) + 8 * (8 * j + b) + a % 8,
            }[size]
            taken = l1.read(src + 512 * q * r * src_stride + size * index, size)
            fractal = r * (dst_stride or q) + j * frac_stride
            l0.write(dst + 512 * fractal + size * (a * c0 + b), *taken)


def zz(i, p, k1, c0):
    return (i // 16 * k1 + p // c0) * 16 * c0 + i % 16 * c0 + p % c0


def zn(p, j, n1, c0):
    return (p // c0 * n1 + j // 16) * 16 * c0 + j % 16 * c0 + p % c0


def nz(i, j, rows):
    return (j // 16 * rows + i) * 16 + j % 16


def outputs_along(pixels, taps, stride, dilation, padding):
    return (pixels + padding - dilation * (taps - 1) - 1) // stride + 1


def load3d(l0, l1, types, dst, src, h, w, c, m, k, m_start=0, k_start=0, kh=1, kw=1, stride_h=1,
           stride_w=1, dilation_h=1, dilation_w=1, pad_top=0, pad_bottom=0, pad_left=0, pad_right=0,
           pad_value=0, transpose=0):  # fmt: skip
    if not m or not k:
        return
    size = size_of(types[0])
    c0 = 32 // size
    columns = [
        (channel, y, x)
        for first in range(0, c, c0)
        for y in range(kh)
        for x in range(kw)
        for channel in range(first, min(first + c0, c))
    ]
    channel, tap_y, tap_x = np.array(columns[k_start : k_start + k]).T
    i, p = np.mgrid[:m, :k]
    out_y, out_x = divmod(
        m_start + i, outputs_along(w, kw, stride_w, dilation_w, pad_left + pad_right)
    )
    y = out_y * stride_h + tap_y * dilation_h - pad_top
    x = out_x * stride_w + tap_x * dilation_w - pad_left
    inside = (y >= 0) & (y < h) & (x >= 0) & (x < w)
    pixel = ((channel // c0 * h + y) * w + x) * c0 + channel % c0
    if l0.name == "l0b":
        place, total = zn(i, p, up(k, 16) // 16, c0), up(m, c0) * up(k, 16)
    elif transpose:
        place, total = zz(p, i, up(m, 16) // c0, c0), up(m, 16) * up(k, 16)
    else:
        place, total = zz(i, p, up(k, c0) // c0, c0), up(m, 16) * up(k, c0)
    l0.pad(dst, size * total)
    l0.write(dst + size * place[~inside], element(pad_value, size))
    l0.write(dst + size * place[inside], *l1.read(src + size * pixel[inside], size))


def converted(sums, types, relu, scale, offset):
    to, source = types
    if relu:
        sums = np.where(sums <= 0, 0, sums).astype(sums.dtype)
        sums = rounded(sums, "f32") if source == "f32" else sums
    if to == source:
        return sums
    if source == "f32" and to in NANS:
        return rounded(sums, to)
    scaled = sums.astype("f4") * element(scale >> 13 << 13, 4).view("f4")
    if to == "f16":
        return rounded(scaled, to)
    whole = np.clip(np.rint(np.where(np.isnan(scaled), 0, scaled)), -256, 255) + offset
    return np.clip(whole, np.iinfo(DTYPES[to]).min, np.iinfo(DTYPES[to]).max).astype(DTYPES[to])


def fixpipe(to, l0c, types, dst, src, m, n, src_rows=None, layout=None, dst_rows=None, relu=0,
            scale=0x3F800000, offset=0, dst_stride=None, atomic="none"):  # fmt: skip
    size = size_of(types[0])
    i, j = np.mgrid[:m, :n]
    pitch = up(m, 16) if src_rows is None else src_rows
    sums, undefined = l0c.read_values(src + 4 * nz(i, j, pitch), types[1])
    values, rows = converted(sums, types, relu, scale, offset), dst_rows or up(m, 16)
    if layout != "nz" and to.name == "gm":
        place, turns = i * (dst_stride or n) + j, i
    elif size == 1:
        paired = j < n // 32 * 32
        place, turns = j // 32 * 32 * rows + np.where(paired, 32, 16) * i + j % 32, j // 32
    else:
        place, turns = nz(i, j, rows), j // 16
    for turn in np.unique(turns):
        now = turns == turn
        store(to, dst + size * place[now], values[now], undefined[now], types[0], atomic)


def fused(a, b, start):
    """start + a * b, rounded once. The f64 sum is rounded to odd, which makes that so."""
    product, start = a.astype("f8") * b.astype("f8"), start.astype("f8")
    total = product + start
    taken = total - product
    lost = (product - (total - taken)) + (start - taken)
    moves = np.isfinite(total) & (lost != 0) & (bits_of(total) % 2 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, lost)), total).astype("f4")


def product(start, a, b):
    if a.dtype == np.int8:
        return np.clip(start + a.astype("i8") @ b.astype("i8"), -(2**31), 2**31 - 1).astype("i4")
    for p in range(a.shape[1]):
        start = fused(a[:, p : p + 1], b[p : p + 1], start)
    return rounded(start, "f32")


def mmad(l0c, l0a, l0b, bt, types, c, a, b, m, k, n, acc=0, bias=None, gemv=0):
    if not m * k * n:
        return
    kind, size = types[0], size_of(types[0])
    sum_kind, c0 = ("s32" if kind == "s8" else "f32"), 32 // size
    i, p, j = np.arange(m)[:, None], np.arange(k), np.arange(n)
    a_place = p[None] if gemv else zz(i, p, up(k, c0) // c0, c0)
    left, left_undefined = l0a.read_values(a + size * a_place, kind)
    right, right_undefined = l0b.read_values(
        b + size * zn(p[:, None], j, up(n, 16) // 16, c0), kind
    )
    place = c + 4 * nz(i, j, up(m, 16))
    start, undefined = np.zeros((m, n), DTYPES[sum_kind]), False
    if acc:
        start, undefined = l0c.read_values(place, sum_kind)
    elif bias is not None:
        start, undefined = bt.read_values(bias + 4 * j, sum_kind)
    undefined = undefined | left_undefined.any(1, keepdims=True) | right_undefined.any(0)
    l0c.pad(c, 4 * up(m, 16) * up(n, 16))
    l0c.write(place, product(start, left, right), undefined)


# For each mnemonic, its model and the memories of its address operands.
MODELS = {
    **{
        f"copy_{src}_to_{dst}": (copy, {"dst": dst, "src": src})
        for src, dst in (("gm", "ub"), ("ub", "gm"), ("gm", "l1"), ("l1", "gm"), ("ub", "ub"),
                         ("l1", "bt"), ("ub", "l1"))
    },
    **{
        f"{model.__name__}_{side}": (model, {"dst": f"l0{side}", "src": "l1"})
        for model in (load2d, load2d_trans, load3d)
        for side in "ab"
    },
    **{f"copy_l0c_to_{dst}": (fixpipe, {"dst": dst, "src": "l0c"}) for dst in ("gm", "l1", "ub")},
    "copy_nd_to_nz": (copy_nd_to_nz, {"dst": "l1", "src": "gm"}),
    "fill_l1": (fill_l1, {"dst": "l1"}),
    "mmad": (mmad, {"c": "l0c", "a": "l0a", "b": "l0b", "bias": "bt"}),
}  # fmt: skip


def execute(memories, step):
    model, places = MODELS[step.name]
    with np.errstate(all="ignore"):
        model(*(memories[name] for name in places.values()), step.types, **step.operands)
