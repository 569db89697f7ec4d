"""What each kernel computes, in NumPy. Parameters and results are named as in the kernel.

Floats are worked out in double and rounded once, so a kernel's whole error shows.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .example import Array, Tensors


def _wide(x: Array) -> Array:
    return x.astype(np.float64)


def _product(a: Array, b: Array) -> Array:
    product: Array = _wide(a) @ _wide(b)
    return product


def _gelu(x: Array) -> Array:
    result: Array = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return result


def _softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    result: Array = weights / weights.sum(axis=-1, keepdims=True)
    return result


def _bilinear_weights(outputs: int, inputs: int) -> Array:
    positions = np.clip((np.arange(outputs) + 0.5) * inputs / outputs - 0.5, 0, inputs - 1)
    weights: Array = np.maximum(0, 1 - np.abs(positions[:, None] - np.arange(inputs)))
    return weights


def _fixpipe_scale(bits: Array) -> Array:
    """Fixpipe ignores the low 13 bits of a scale."""
    scale: Array = (bits & np.uint32(0xFFFFE000)).view(np.float32)
    return scale


def add(x: Array, y: Array) -> Tensors:
    return {"z": x + y}


def matmul(a: Array, b: Array) -> Tensors:
    return {"c": _product(a, b).astype(np.int32 if a.dtype == np.int8 else np.float32)}


def matmul_bias_relu(a: Array, b: Array, bias: Array) -> Tensors:
    return {"c": np.maximum(_product(a, b) + bias, 0).astype(np.float32)}


def matmul_gelu(a: Array, b: Array) -> Tensors:
    return {"c": _gelu(_product(a, b)).astype(np.float32)}


def matmul_requant(a: Array, b: Array, scale: float = 0.0003, offset: int = 0) -> Tensors:
    """As Fixpipe does it: in f32, with the scale's low 13 bits dropped, and through 9 bits."""
    factor = _fixpipe_scale(np.array(scale, np.float32).view(np.uint32))
    scaled = np.clip(np.rint(_product(a, b).astype(np.float32) * factor), -256, 255)
    return {"c": np.clip(scaled + offset, -128, 127).astype(np.int8)}


def matmul_w8a8(x: Array, w: Array, channel_scales: Array, token_scales: Array) -> Tensors:
    scaled = _product(x, w.T) * _fixpipe_scale(channel_scales.astype(np.uint32))
    return {"y": (scaled * token_scales[:, None]).astype(np.float16)}


def matmul_w4a16(x: Array, w: Array, scales: Array) -> Tensors:
    """Each weight is rounded to f16 before it is used, as in any such kernel."""
    pairs, (depth, columns) = w.view(np.int8), (x.shape[1], scales.shape[1])
    weights = (np.stack([pairs << 4, pairs], axis=-1) >> 4).reshape(depth, -1)[:, :columns]
    return {"y": _product(x, weights * scales.repeat(128, axis=0)[:depth]).astype(np.float16)}


def matmul_split_k(a: Array, b: Array, c: Array) -> Tensors:
    return {"c": (c + _product(a, b)).astype(np.float32)}


def conv2d(
    x: Array, w: Array, stride: int = 1, dilation: int = 1, pad_h: int = 1, pad_w: int = 1
) -> Tensors:
    padded = np.pad(_wide(x), ((0, 0), (pad_h, pad_h), (pad_w, pad_w), (0, 0)))
    spans = tuple(dilation * (taps - 1) + 1 for taps in w.shape[1:3])
    windows = sliding_window_view(padded, (1, *spans, 1))[..., 0, :, :, 0]
    taps = windows[:, ::stride, ::stride, :, ::dilation, ::dilation]
    return {"y": np.tensordot(taps, _wide(w), ((4, 5, 3), (1, 2, 3))).astype(np.float32)}


def resize(image: Array, OH: int, OW: int) -> Tensors:
    height, width = image.shape
    resized = _bilinear_weights(OH, height) @ _wide(image) @ _bilinear_weights(OW, width).T
    return {"resized": resized.astype(np.float16)}


def softmax(x: Array) -> Tensors:
    return {"y": _softmax(_wide(x)).astype(np.float32)}


def layer_norm(x: Array, gamma: Array, beta: Array, eps: float = 1e-5) -> Tensors:
    centred = _wide(x) - _wide(x).mean(axis=-1, keepdims=True)
    deviation = np.sqrt((centred**2).mean(axis=-1, keepdims=True) + eps)
    return {"y": (centred / deviation * gamma + beta).astype(np.float32)}


def rope(x: Array, cos: Array, sin: Array, interleaved: int = 0) -> Tensors:
    half = x.shape[-1] // 2
    first, second = slice(0, None, 2), slice(1, None, 2)
    if not interleaved:
        first, second = slice(0, half), slice(half, None)
    u, v, cos, sin = _wide(x[..., first]), _wide(x[..., second]), cos[:, None], sin[:, None]
    y = np.empty(x.shape)
    y[..., first], y[..., second] = u * cos - v * sin, v * cos + u * sin
    return {"y": y.astype(x.dtype)}


def rms_norm(x: Array, gamma: Array, eps: float = 1e-6) -> Tensors:
    root = np.sqrt((_wide(x) ** 2).mean(axis=-1, keepdims=True) + eps)
    return {"y": (_wide(x) / root * gamma).astype(np.float16)}


def gelu(x: Array) -> Tensors:
    return {"y": _gelu(_wide(x)).astype(np.float32)}


def transpose(x: Array) -> Tensors:
    return {"y": x.T}


def top_k(x: Array, k: int) -> Tensors:
    order = np.argsort(-x, axis=-1, kind="stable")[:, :k]
    return {"values": np.take_along_axis(x, order, axis=-1), "indices": order.astype(np.uint32)}


def flash_attention(q: Array, k: Array, v: Array) -> Tensors:
    scores = _product(q, k.swapaxes(1, 2)) / np.sqrt(q.shape[-1])
    return {"o": _product(_softmax(scores), v).astype(np.float16)}


def paged_attention(
    q: Array, k_cache: Array, v_cache: Array, table: Array, lengths: Array
) -> Tensors:
    _, _, kv_heads, depth = k_cache.shape
    o = np.zeros(q.shape, np.float16)
    for sequence in np.flatnonzero(lengths > 0):
        # Both are [head, token, D].
        k, v = (
            cache[table[sequence]].reshape(-1, kv_heads, depth)[: lengths[sequence]].swapaxes(0, 1)
            for cache in (k_cache, v_cache)
        )
        groups = q[sequence].reshape(kv_heads, -1, depth)
        scores = _product(groups, k.swapaxes(1, 2)) / np.sqrt(depth)
        o[sequence] = _product(_softmax(scores), v).reshape(-1, depth)
    return {"o": o}
