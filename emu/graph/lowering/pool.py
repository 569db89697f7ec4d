"""Max and average pools."""

import numpy as np

from ...launch.tensors import Array
from ..kernels import constant
from ..network import Operator
from ..views import View
from .builder import Builder, Unsupported
from .images import Axis, channels_last, geometry, images, new_images
from .tiles import align_up, even_piece, grid, strides


def lower(builder: Builder, operator: Operator) -> None:
    if any(map(builder.network.is_used, operator.outputs[1:])):
        raise Unsupported("its kernel does not give the indices")
    source = operator.inputs[0]
    height, width = geometry(builder, operator, operator.attributes["kernel_shape"])
    x, y = images(builder, source, builder.view(source).dtype), new_images(builder, operator.output)
    reads, is_average = {"x": x}, operator.kind == "AveragePool"
    if is_average:
        padding_counts = bool(operator.attributes.get("count_include_pad"))
        counts = np.outer(_counts(height, padding_counts), _counts(width, padding_counts))
        reads["counts"] = View.of(f"{operator.name}/counts", counts.astype(np.float32))

    numbers = grid(channels_last(y)) | strides("x", x, "image", "line", "pixel")
    numbers |= {"H": height.size, "KH": height.taps, "pad_top": height.before}
    numbers |= {"W": width.size, "KW": width.taps, "pad_left": width.before}
    numbers |= {"stride_h": height.stride, "dilation_h": height.dilation}
    numbers |= {"stride_w": width.stride, "dilation_w": width.dilation}
    room, most_rows = constant("pool", "TILE"), constant("pool", "MOST_ROWS")
    cols = even_piece(x.shape[3], min(64, room // width.span, 2040 // width.stride), 16)
    fitting = (room // align_up(cols) - width.span) // width.stride + 1
    tiles = {"tile_rows": even_piece(width.outputs, min(fitting, most_rows)), "tile_cols": cols}
    defines = {"REDUCTION": "SUM" if is_average else "LARGEST", "X": x.dtype}
    builder.launch("pool", defines, reads, y, numbers, [tiles])
    builder.define(operator.output, y)


def _counts(axis: Axis, padding_counts: bool) -> Array:
    """How many taps count for each output. With ceil_mode, some lie beyond the padding."""
    taps = np.add.outer(
        np.arange(axis.outputs) * axis.stride, np.arange(0, axis.span, axis.dilation)
    )
    low, high = axis.before, axis.before + axis.size
    if padding_counts:
        low, high = 0, high + axis.after
    return np.asarray(np.count_nonzero((taps >= low) & (taps < high), axis=1))
