"""A plain NumPy model of the MTE and cube instructions. It shares no code with the core.

An address is a byte offset into its memory. Each byte has a value and may be undefined.
"""

import ml_dtypes
import numpy as np

DTYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        "f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "s8": "i1", "u8": "u1",
        "s16": "i2", "u16": "u2", "s32": "i4", "u32": "u4", "s64": "i8", "u64": "u8",
        "s4": "i1",  # a byte of two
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


def finite(values):
    """Saturation: inf becomes the largest finite value, and NaN becomes +0."""
    largest = float(ml_dtypes.finfo(values.dtype).max)
    return np.nan_to_num(values.astype("f8"), posinf=largest, neginf=-largest).astype(values.dtype)


def unpack_s4(pairs):
    """Doubles the last axis."""
    pairs = pairs.view("i1")
    return (np.stack([pairs << 4, pairs], -1) >> 4).reshape(*pairs.shape[:-1], -1)


def pack_s4(values):
    return (values[..., ::2] & 15 | values[..., 1::2] << 4).view("u1")


def combined(operation, held, added, kind):
    if kind not in NANS:
        return {"add": np.add, "max": np.maximum, "min": np.minimum}[operation](held, added)
    a, b = held.astype("f4"), added.astype("f4")
    if operation == "add":
        return rounded(a + b, kind)
    wanted_sign = operation == "min"
    extreme = np.minimum(a, b) if operation == "min" else np.maximum(a, b)
    return rounded(np.where(a == b, np.where(np.signbit(a) == wanted_sign, a, b), extreme), kind)


def store(memory, offsets, values, undefined, kind, atomic, saturate):
    if atomic != "none":
        held, held_undefined = memory.read_values(offsets, kind)
        values = combined(atomic, held, values.view(DTYPES[kind]), kind)
        values = finite(values) if saturate and kind in ("f16", "bf16") else values
        undefined = held_undefined | undefined.any(-1, keepdims=True)
    memory.write(offsets, values, undefined)


def copy(to, source, types, dst, src, len, bursts=1, src_stride=None, dst_stride=None, pad_left=0,
         pad_right=0, pad_value=None, atomic="none", l2="on", saturate=0):  # fmt: skip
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
        places = start + size * (pad_left + np.arange(count))
        store(to, places, bits, undefined, kind, atomic, saturate)


def copy_nd_to_nz(l1, gm, types, dst, src, rows, cols, src_stride=None, dst_rows=None, l2="on",
                  batch=1, src_batch_stride=None, dst_batch_stride=None,
                  dst_row_stride=1):  # fmt: skip
    size, per_byte = size_of(types[0]), 2 if types == ("s4",) else 1
    c0 = 32 // size * per_byte
    src_stride, dst_rows = src_stride or cols, dst_rows or up(rows, 16) * dst_row_stride
    if src_batch_stride is None:
        src_batch_stride = rows * src_stride
    if dst_batch_stride is None:
        dst_batch_stride = up(cols, c0) * dst_rows
    column = np.arange(0, up(cols, c0), per_byte)
    used = column < cols
    for t, row in np.ndindex(batch, rows):
        at = dst + 32 * (column // c0 * dst_rows + row * dst_row_stride)
        at += size * (t * dst_batch_stride + column % c0) // per_byte
        taken = src + size * (t * src_batch_stride + row * src_stride + column[used]) // per_byte
        l1.write(at[~used], element(0, size))
        l1.write(at[used], *gm.read(taken, size))


def fill(to, types, dst, value, len, bursts=1, dst_stride=None):
    size = size_of(types[0])
    for burst in range(bursts):
        to.write(dst + burst * (dst_stride or len) + np.arange(0, len, size), element(value, size))


def load2d(to, source, types, dst, src, repeat=1, src_stride=1, dst_stride=1, transpose=0, l2="on"):
    halves = 2 * np.arange(256).reshape(16, 16)
    for r in range(repeat):
        taken = source.read(src + 512 * r * src_stride + (halves.T if transpose else halves), 2)
        to.write(dst + 512 * r * dst_stride + halves, *taken)


def _transpose_s4(l0, l1, dst, src, frac_stride):
    """Element 64a + b of fractal j is S(b, 16j + a)."""
    pairs, undefined = l1.read(src + np.arange(2048).reshape(64, 32), 1)
    turned = pack_s4(np.ascontiguousarray(unpack_s4(pairs).T))
    undefined = undefined[..., 0].repeat(2, axis=1).T.reshape(64, 32, 2).any(-1, keepdims=True)
    line, byte = np.mgrid[:64, :32]
    l0.write(dst + 512 * frac_stride * (line // 16) + 32 * (line % 16) + byte, turned, undefined)


def load2d_trans(l0, l1, types, dst, src, repeat=1, src_stride=1, dst_stride=None, frac_stride=1):
    size = size_of(types[0])
    q, c0 = (1 if size == 2 else 2), 32 // size
    a, b = np.mgrid[:16, :c0]
    for r in range(repeat):
        if types == ("s4",):
            places = dst + 512 * r * (dst_stride or 4), src + 2048 * r * src_stride
            _transpose_s4(l0, l1, *places, frac_stride)
            continue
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
    return (pixels + padding - dilation * (taps - 1) - 1) // max(stride, 1) + 1


def load3d(l0, l1, types, dst, src, h, w, c, m, k, m_start=0, k_start=0, kh=1, kw=1, stride_h=1,
           stride_w=1, dilation_h=1, dilation_w=1, pad_top=0, pad_bottom=0, pad_left=0, pad_right=0,
           pad_value=0, transpose=0):  # fmt: skip
    if not m or not k:
        return
    if types == ("s4",):  # two channels travel together, as one byte
        c, k, k_start, pad_value = c // 2, k // 2, k_start // 2, pad_value % 16 * 17
    stride_h, stride_w = max(stride_h, 1), max(stride_w, 1)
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


def column_parameters(words):
    """The scale's bits, the offset, the shift and the signedness that each word holds."""
    words = words.view("i8")
    shift = np.where(words >> 36 & 1, (words >> 32 & 15) + 1, 0)
    return words.astype("u4"), ((words >> 37 & 511) ^ 256) - 256, shift, words >> 46 & 1 == 1


def converted(sums, types, relu, scale, offset, shift, signed):
    to, source = types
    if relu:
        sums = np.where(sums <= 0, 0, sums).astype(sums.dtype)
        sums = rounded(sums, "f32") if source == "f32" else sums
    if to == source:
        return sums
    if source == "f32" and to in NANS:
        return rounded(sums, to)
    if source == "s32":
        sums = np.where(shift, np.clip(sums >> shift, -32768, 32767), sums)
    scaled = sums.astype("f4") * (scale >> 13 << 13).view("f4")
    if to == "f16":
        return rounded(scaled, to)
    whole = np.clip(np.rint(np.where(np.isnan(scaled), 0, scaled)), -256, 255) + offset
    low = np.where(signed, -128, 0)
    return np.clip(whole, low, low + 255).astype("i2").astype(DTYPES[to])


def _destination(i, j, n, size, rows, row_stride, split):
    """Where each element goes, and its turn in the order of writing. nz has no `row_stride`."""
    if row_stride is not None:
        return i * row_stride + j, i
    if split:
        return (j // 8 * rows + i) * 8 + j % 8, j // 8
    if size == 1:
        paired = j < n // 32 * 32
        return j // 32 * 32 * rows + np.where(paired, 32, 16) * i + j % 32, j // 32
    return nz(i, j, rows), j // 16


def fixpipe(to, l0c, fb, types, dst, src, m, n, src_rows=None, layout=None, dst_rows=None, relu=0,
            scale=0x3F800000, offset=0, dst_stride=None, atomic="none", shift=0, saturate=0,
            scales=None, batch=1, src_batch_stride=None, dst_batch_stride=None, split=0,
            l2="on"):  # fmt: skip
    if not m * n * batch:
        return
    size = size_of(types[0])
    i, j = np.mgrid[:m, :n]
    pitch = up(m, 16) if src_rows is None else src_rows
    row_stride = (dst_stride or n) if layout != "nz" and to.name == "gm" else None
    place, turns = _destination(i, j, n, size, dst_rows or up(m, 16), row_stride, split)
    parameters, unknown_words = (element(scale, 4), offset, shift, types[0] == "s8"), False
    if scales is not None:
        words, unknown_words = fb.read_values(scales + 8 * np.arange(n), "u64")
        parameters = column_parameters(words)
    for t in range(batch):
        from_step = 4 * up(n, 16) * pitch if src_batch_stride is None else src_batch_stride
        to_step = m * (row_stride or 0) if dst_batch_stride is None else dst_batch_stride
        sums, undefined = l0c.read_values(src + t * from_step + 4 * nz(i, j, pitch), types[1])
        values, undefined = converted(sums, types, relu, *parameters), undefined | unknown_words
        values = finite(values) if saturate and size == 2 else values
        for turn in np.unique(turns):
            now = turns == turn
            places = dst + size * (t * to_step + place[now])
            store(to, places, values[now], undefined[now], types[0], atomic, saturate)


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


def to_hf32(values, mode):
    """11 fraction bits. A tie goes to even, or else toward zero."""
    x = values.astype("f8")
    step = np.ldexp(1.0, np.frexp(x)[1] - 12)
    steps = np.abs(x) / step
    whole = np.rint(steps) if mode == "even" else np.ceil(steps - 0.5)
    return np.copysign(np.where(np.abs(x) < 2.0**-126, 0, whole * step), x).astype("f4")


def read_matrix(memory, start, places, kind):
    """Elements by their place, and whether each is undefined."""
    if kind != "s4":
        return memory.read_values(start + size_of(kind) * places, kind)
    pairs, undefined = memory.read_values(start + places // 2, kind)
    return np.where(places % 2, pairs, pairs << 4) >> 4, undefined


def mmad(l0c, l0a, l0b, bt, types, c, a, b, m, k, n, acc=0, bias=None, gemv=0, hf32="off",
         k_align=8, saturate=0):  # fmt: skip
    if not m * k * n:
        return
    kind = types[0]
    sum_kind, c0 = "f32" if kind in NANS else "s32", 64 if kind == "s4" else 32 // size_of(kind)
    i, p, j = np.arange(m)[:, None], np.arange(k), np.arange(n)
    a_place = p[None] if gemv else zz(i, p, up(k, k_align if kind == "f32" else c0) // c0, c0)
    left, left_undefined = read_matrix(l0a, a, a_place, kind)
    right, right_undefined = read_matrix(l0b, b, zn(p[:, None], j, up(n, 16) // 16, c0), kind)
    if kind == "f32" and hf32 != "off":
        left, right = to_hf32(left, hf32), to_hf32(right, hf32)
    place = c + 4 * nz(i, j, up(m, 16))
    start, undefined = np.zeros((m, n), DTYPES[sum_kind]), False
    if acc:
        start, undefined = l0c.read_values(place, sum_kind)
    elif bias is not None:
        start, undefined = bt.read_values(bias + 4 * j, sum_kind)
    undefined = undefined | left_undefined.any(1, keepdims=True) | right_undefined.any(0)
    l0c.pad(c, 4 * up(m, 16) * up(n, 16))
    sums = product(start, left, right)
    l0c.write(place, finite(sums) if saturate and kind in NANS else sums, undefined)


# For each mnemonic, its model and the memories of its address operands.
MODELS = {
    **{
        f"copy_{src}_to_{dst}": (copy, {"dst": dst, "src": src})
        for src, dst in (("gm", "ub"), ("ub", "gm"), ("gm", "l1"), ("l1", "gm"), ("ub", "ub"),
                         ("l1", "bt"), ("ub", "l1"), ("l1", "fb"))
    },
    **{
        f"{model.__name__}_{side}": (model, {"dst": f"l0{side}", "src": "l1"})
        for model in (load2d, load2d_trans, load3d)
        for side in "ab"
    },
    **{
        f"load2d_gm_{side}": (load2d, {"dst": dst, "src": "gm"})
        for side, dst in (("a", "l0a"), ("b", "l0b"), ("l1", "l1"))
    },
    **{
        f"copy_l0c_to_{dst}": (fixpipe, {"dst": dst, "src": "l0c", "scales": "fb"})
        for dst in ("gm", "l1", "ub")
    },
    **{f"fill_{dst}": (fill, {"dst": dst}) for dst in ("l1", "l0a", "l0b")},
    "copy_nd_to_nz": (copy_nd_to_nz, {"dst": "l1", "src": "gm"}),
    "mmad": (mmad, {"c": "l0c", "a": "l0a", "b": "l0b", "bias": "bt"}),
}  # fmt: skip


def execute(memories, step):
    model, places = MODELS[step.name]
    with np.errstate(all="ignore"):
        model(*(memories[name] for name in places.values()), step.types, **step.operands)
