"""What the vector unit computes from each lane, in plain NumPy. It shares no code with the core."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

DTYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "s8": np.int8,
    "u8": np.uint8, "s16": np.int16, "u16": np.uint16, "s32": np.int32, "u32": np.uint32,
    "s64": np.int64, "s4": np.int8,
}  # fmt: skip
DTYPES = {name: np.dtype(dtype) for name, dtype in DTYPES.items()}
THE_NAN = {"f16": 0x7E00, "bf16": 0x7FC0, "f32": 0x7FC00000}
MOVES = {"vand", "vor", "vnot", "vcopy", "vdup"}


def bits(x):
    return x.view(f"u{x.itemsize}")


def with_one_nan(x, type_name):
    if type_name not in THE_NAN:
        return x
    return np.where(np.isnan(x), THE_NAN[type_name], bits(x)).astype(bits(x).dtype).view(x.dtype)


def finite(x):
    """What saturation makes of a 16-bit float. Other types stay as they are."""
    if x.dtype not in (DTYPES["f16"], DTYPES["bf16"]):
        return x
    largest = float(ml_dtypes.finfo(x.dtype).max)
    return np.nan_to_num(x.astype(np.float64), posinf=largest, neginf=-largest).astype(x.dtype)


def maximum(a, b):
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def minimum(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def relu(x):
    return np.where(x <= 0, x.dtype.type(0), x)


def reciprocal(x):
    m, e = np.frexp(np.abs(x))
    c = (np.floor(512 * m) + 0.5) / 512
    estimate = np.copysign(np.ldexp(np.round(256 / c) / 256, -e), x)
    return np.where(np.isfinite(x) & (x != 0), estimate, 1 / x)


def inverse_root(x):
    m, e = np.frexp(x)
    m, e = np.where(e % 2, m / 2, m), e + e % 2
    q = np.where(m < 0.5, 512, 256)
    estimate = np.ldexp(np.round(256 / np.sqrt((np.floor(q * m) + 0.5) / q)) / 256, -e // 2)
    return np.where(np.isfinite(x) & (x > 0), estimate, 1 / np.sqrt(x))


def in_float64(function):
    return lambda a, b, d: function(a.astype(np.float64)).astype(a.dtype)


def multiply_add(a, b, d):
    return a.astype(d.dtype) * b.astype(d.dtype) + d


# From the first source, the second source or scalar, and the old destination.
ELEMENTWISE = {
    "vadd": lambda a, b, d: a + b,
    "vsub": lambda a, b, d: a - b,
    "vmul": lambda a, b, d: a * b,
    "vdiv": lambda a, b, d: a / b,
    "vmax": lambda a, b, d: maximum(a, b),
    "vmin": lambda a, b, d: minimum(a, b),
    "vand": lambda a, b, d: bits(a) & bits(b),
    "vor": lambda a, b, d: bits(a) | bits(b),
    "vaddrelu": lambda a, b, d: relu(a + b),
    "vsubrelu": lambda a, b, d: relu(a - b),
    "vmla": multiply_add,
    "vmadd": lambda a, b, d: a * d + b,
    "vmaddrelu": lambda a, b, d: relu(a * d + b),
    "vaxpy": multiply_add,
    "vlrelu": lambda a, b, d: np.where(np.signbit(a), a * b, a),
    "vabs": lambda a, b, d: np.abs(a),
    "vrelu": lambda a, b, d: relu(a),
    "vexp": in_float64(np.exp),
    "vln": in_float64(np.log),
    "vsqrt": in_float64(np.sqrt),
    "vrec": in_float64(reciprocal),
    "vrsqrt": in_float64(inverse_root),
    "vnot": lambda a, b, d: ~bits(a),
    "vcopy": lambda a, b, d: a,
    "vdup": lambda a, b, d: b,
}
ELEMENTWISE |= {f"{name}s": ELEMENTWISE[name] for name in ("vadd", "vmul", "vmax", "vmin")}


def saturating(name, a, b, d):
    if a.dtype.kind == "i":
        info = np.iinfo(a.dtype)
        exact = ELEMENTWISE[name](a.astype(np.int64), b.astype(np.int64), d)
        return np.clip(exact, info.min, info.max).astype(a.dtype)
    if name in ("vmla", "vaxpy") and a.dtype == d.dtype:
        return finite(finite(a * b) + d)
    if name in ("vmadd", "vmaddrelu"):
        total = finite(a * d) + b
        return finite(relu(total) if name == "vmaddrelu" else total)
    return finite(ELEMENTWISE[name](a, b, d))


CONDITIONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": lambda a, b: (a < b) | (a > b),
}


def shift(name, a, amount, rounds):
    wide = a.astype(np.int64)
    if name == "vshl":
        return (wide << amount).astype(a.dtype)
    last_out = wide >> (amount - 1) & 1 if rounds and amount else 0
    return ((wide >> amount) + last_out).astype(a.dtype)


def to_whole(x, mode):
    if mode == "away":
        return np.trunc(x + np.copysign(0.5, x))
    if mode == "odd":
        inward = np.trunc(x)
        return np.where((inward != x) & (inward % 2 == 0), inward + np.sign(x), inward)
    return {"rint": np.rint, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}[mode](x)


def to_float(x, dtype, mode):
    """Rounds float64 to a whole number of the steps that `dtype` has at that size."""
    info = ml_dtypes.finfo(dtype)
    step = np.ldexp(1.0, np.maximum(np.frexp(x)[1] - 1, info.minexp) - info.nmant)
    result, largest = to_whole(x / step, mode) * step, float(info.max)
    may_overflow = {"rint": True, "away": True, "floor": x < 0, "ceil": x > 0}.get(mode, False)
    limit = np.where(may_overflow | np.isinf(x), np.inf, largest)
    return np.copysign(np.where(np.abs(result) > largest, limit, result), x).astype(dtype)


def s64_as_float64(value):
    """Keeps 40 bits, and a trace of the rest: enough to round to f32 in any mode."""
    dropped = max(abs(value).bit_length() - 40, 0)
    kept = Fraction(value, 1 << dropped)
    return math.ldexp(math.floor(kept) + 0.5 * (kept.denominator != 1), dropped)


def wrapped(a, dst, mode):
    """The low bits of the whole number. Inf and NaN give what they do without wrapping."""
    half = 8 if dst == "s4" else 2 ** (8 * DTYPES[dst].itemsize - 1)
    exact = a if a.dtype.kind == "i" else to_whole(a.astype(np.float64), mode)
    low_bits = [(int(x) + half) % (2 * half) - half if np.isfinite(x) else 0 for x in exact]
    low_bits = np.array(low_bits, np.int64).astype(DTYPES[dst])
    return np.where(np.isfinite(exact), low_bits, convert(a, dst, mode))


def quantise(x, scale, offset, signed):
    """x * scale in f32, rounded to even and held to nine bits, plus the offset, saturated."""
    scaled = x.astype(np.float32) * (np.uint32(scale) >> 13 << 13).view(np.float32)
    whole = np.clip(np.rint(np.where(np.isnan(scaled), 0, scaled)), -256, 255) + offset
    low = np.where(signed, -128, 0)
    return np.clip(whole, low, low + 255).astype(np.int16).astype(np.uint8)


def word_fields(words):
    """The scale's bits, the offset, and whether the result is signed."""
    words = words.view(np.int64)
    return words.astype(np.uint32), ((words >> 37 & 511) ^ 256) - 256, words >> 46 & 1 == 1


def convert(a, dst, mode):
    dtype = DTYPES[dst]
    if dst == "s4":
        return np.clip(convert(a, "s8", mode), -8, 7)
    if dtype.kind in "iu" and a.dtype.kind in "iu":
        return np.clip(a.astype(np.int64), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    x = np.array([s64_as_float64(int(v)) for v in a]) if a.itemsize == 8 else a.astype(np.float64)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        whole = np.clip(np.nan_to_num(to_whole(x, mode)), info.min, info.max)
        return np.where(whole >= float(info.max), info.max, whole.astype(dtype)).astype(dtype)
    if dtype == a.dtype:
        return (to_whole(x, mode) + 0.0).astype(dtype)
    return to_float(x, dtype, mode)


def tree(values, enabled, combine):
    """Reduces each row as a balanced tree. A node with one enabled child passes that child on."""
    while values.shape[1] > 1:
        left, right = values[:, ::2], values[:, 1::2]
        has_left, has_right = enabled[:, ::2], enabled[:, 1::2]
        both = combine(left, right)
        values = np.where(has_left & has_right, both, np.where(has_left, left, right))
        enabled = has_left | has_right
    return values[:, 0]


def sort_key(score):
    """Ascending keys give descending scores, NaN first."""
    return (0, 0.0) if np.isnan(score) else (1, -float(score))
