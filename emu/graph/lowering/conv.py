"""Convolutions."""

from collections.abc import Iterator

import numpy as np

from ...isa.integers import ceil_div
from ...launch.tensors import Array
from ..kernels import constant
from ..network import F32, DType, Operator
from ..plan import Numbers
from ..views import View
from .builder import Builder, Unsupported
from .copies import dense
from .images import Axis, channels_last, geometry, images, new_images
from .matmul import identity, pack, pad_bias
from .tiles import (
    MOST_COLS,
    MOST_ROWS,
    MOST_SUMS,
    align_up,
    cube_depth,
    cube_estimate,
    even_piece,
    even_pieces,
    shortlist,
    strides,
)

_LEAST_CHANNELS = 32  # narrower groups are bundled


def lower(builder: Builder, operator: Operator) -> None:
    dtype, groups = builder.cube_type(operator), operator.attributes.get("group", 1)
    filters, group_channels, *taps = builder.shape(operator.inputs[1])
    height, width = geometry(builder, operator, tuple(taps))
    x = images(builder, operator.inputs[0], dtype)
    fits_filter = list(operator.attributes.get("kernel_shape", taps)) == taps
    if x.shape[3] != groups * group_channels or filters % groups or not fits_filter:
        raise Unsupported("its weights do not match its channels or its attributes")
    bundles = _bundles(groups, group_channels)
    x, height, width = _simplified(x, height, width, is_grouped=groups > 1)
    if any(a.stride > 63 or a.dilation > 255 or a.taps > 511 for a in (height, width)):
        raise Unsupported("load3d takes strides up to 63, dilations up to 255 and 511 taps an axis")
    channels, cols = x.shape[3] // bundles, filters // bundles
    padded = _padded_channels(channels, dtype)
    depth = align_up(height.taps * width.taps * padded, 32 // dtype.itemsize)

    def pack_weights(weights: Array) -> Array:
        by_pixel = np.moveaxis(_bundled(weights, groups // bundles, groups), 1, -1)
        return _pack(by_pixel.reshape(bundles, cols, -1, channels), padded, dtype)

    def pack_bias(bias: Array | None) -> Array:
        return pad_bias((np.zeros(filters) if bias is None else bias).reshape(bundles, cols))

    w_shape, bias_shape = (bundles * depth * align_up(cols),), (bundles, align_up(cols))
    reads = {
        "x": x,
        "w": builder.derive("filter", w_shape, dtype, pack_weights, operator.inputs[1]),
        "bias": builder.derive("bias", bias_shape, F32, pack_bias, operator.input(2)),
    }
    if operator.input(3):
        reads["residual"] = dense(builder, channels_last(builder.view(operator.inputs[3])), dtype)
        reads["identity"] = identity(dtype)

    defines: dict[str, int | DType] = {"T": dtype, "RESIDUAL": int("residual" in reads)}
    numbers = {"B0": x.shape[0], "G": bundles, "C": channels, "F": cols, "padded_channels": padded}
    numbers |= strides("x", x, "image", "line", "pixel")
    numbers |= {"relu": operator.attributes.get("relu", 0)}
    for name, side, axis in ("H", "top", height), ("W", "left", width):
        defines |= {f"K{name}": axis.taps, f"STRIDE_{name}": axis.stride}
        defines[f"DILATION_{name}"] = axis.dilation
        numbers |= {name: axis.size, f"O{name}": axis.outputs, f"pad_{side}": axis.before}
    y = new_images(builder, operator.output)
    tilings = _tilings(builder.target.cube_cores, numbers, height, width, dtype)
    builder.launch("conv", defines, reads, y, numbers, tilings)
    builder.define(operator.output, y)


def _simplified(x: View, height: Axis, width: Axis, is_grouped: bool) -> tuple[View, Axis, Axis]:
    """The same convolution on a view of x that makes less work."""
    # A filter of one tap reads only every `stride`th pixel, so the others need not be loaded.
    if height.taps == 1 and not (height.before or height.after):
        x, height = x.sliced(1, 0, height.outputs, height.stride), Axis(*[height.outputs] * 2)
    if width.taps == 1 and not (width.before or width.after):
        x, width = x.sliced(2, 0, width.outputs, width.stride), Axis(*[width.outputs] * 2)
    # Patches that just touch, as in a vision transformer: each line of one becomes a wide pixel.
    touch = width.span == width.stride == width.taps and not (width.before or width.after)
    if touch and not is_grouped:
        used = x.sliced(2, 0, width.outputs * width.taps)
        if wide := used.reshaped((*x.shape[:2], width.outputs, width.taps * x.shape[3])):
            x, width = wide, Axis(*[width.outputs] * 2)
    # With one tap in all, an image is just a long line, which can be cut anywhere.
    if all(axis == Axis(axis.size, axis.size) for axis in (height, width)):
        pixels = height.size * width.size
        if line := x.reshaped((x.shape[0], 1, pixels, x.shape[3])):
            x, height, width = line, Axis(1, 1), Axis(pixels, pixels)
    return x.with_row_stride(), height, width


def _bundles(groups: int, channels: int) -> int:
    """The most groups of equal size that each have enough channels to keep the cube busy."""
    most = max(groups * channels // _LEAST_CHANNELS, 1)
    return next(count for count in range(min(most, groups), 0, -1) if groups % count == 0)


def _bundled(weights: Array, together: int, groups: int) -> Array:
    """The weights for groups `together` times as wide, in which a filter sees only its own."""
    if together == 1:
        return weights
    filters, channels, *taps = weights.shape
    wide = np.zeros((filters, together, channels, *taps), weights.dtype)
    wide[np.arange(filters), np.arange(filters) // (filters // groups) % together] = weights
    return wide.reshape(filters, together * channels, *taps)


def _padded_channels(channels: int, dtype: DType) -> int:
    """load3d packs 4 or 8 channels tightly, so an RGB stem does a quarter of the work."""
    if channels <= 8:
        return align_up(channels, 4)
    return align_up(channels, 32 // dtype.itemsize)


def _pack(weights: Array, padded: int, dtype: DType) -> Array:
    """From [groups, filters, taps, channels]. load3d's columns go by datablock, tap and channel."""
    groups, filters, taps, channels = weights.shape
    lanes = min(padded, 32 // dtype.itemsize)
    wide = np.zeros((groups, filters, taps, padded), dtype)
    wide[..., :channels] = weights
    rows = wide.reshape(groups, filters, taps, -1, lanes).transpose(0, 3, 2, 4, 1)
    return pack(rows.reshape(groups, -1, filters), dtype)


def _tilings(
    cores: int, sizes: dict[str, int], height: Axis, width: Axis, dtype: DType
) -> list[Numbers]:
    taps, padded, c0 = height.taps * width.taps, sizes["padded_channels"], 32 // dtype.itemsize
    room = constant("conv", "PATCH")

    def patch(lines: int, pixels: int) -> int:
        return height.reach(lines) * width.reach(pixels)

    def estimate(tile: tuple[int, int, int]) -> float:
        lines, pixels, cols = tile
        tiles = sizes["B0"] * sizes["G"] * ceil_div(sizes["F"], cols)
        tiles *= ceil_div(height.outputs, lines) * ceil_div(width.outputs, pixels)
        loaded = patch(lines, pixels) * max(padded, 32)
        return cube_estimate(cores, tiles, lines * pixels, cols, taps * padded, loaded)

    def tiling(lines: int, pixels: int, cols: int) -> Numbers:
        most = min(room // patch(lines, pixels) * c0, 65535 // taps)
        return {
            "tile_h": lines,
            "tile_w": pixels,
            "tile_cols": cols,
            "tile_channels": min(even_piece(padded, most, c0), padded),
            "tile_depth": cube_depth(lines * pixels, cols, dtype),
        }

    fitting = [
        (lines, pixels, cols)
        for lines, pixels in _runs(height.outputs, width.outputs)
        for cols in sorted(even_pieces(sizes["F"], MOST_COLS))
        if align_up(lines * pixels) * cols <= MOST_SUMS and patch(lines, pixels) <= room
    ]
    return [tiling(*tile) for tile in shortlist(fitting, estimate) or [(1, 1, 16)]]


def _runs(lines: int, pixels: int) -> Iterator[tuple[int, int]]:
    """Runs of an image's pixels: whole lines, or part of one."""
    yield from ((count, pixels) for count in sorted(even_pieces(lines, MOST_ROWS // pixels, 1)))
    yield from ((1, count) for count in sorted(even_pieces(pixels, MOST_ROWS)) if count < pixels)
