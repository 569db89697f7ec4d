"""What convolutions and pools share: the filter's geometry, and images whose channels come last."""

from typing import NamedTuple

from ...launch.tensors import Shape
from ..network import DType, Operator
from ..views import View
from .builder import Builder, Unsupported
from .copies import with_rows


class Axis(NamedTuple):
    """How the filter moves along the height or the width."""

    size: int  # of x
    outputs: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0  # the padding
    after: int = 0

    @property
    def span(self) -> int:
        """The pixels that the filter covers."""
        return (self.taps - 1) * self.dilation + 1

    def reach(self, outputs: int) -> int:
        """The pixels that this many outputs cover."""
        return (outputs - 1) * self.stride + self.span


def geometry(builder: Builder, operator: Operator, taps: Shape) -> tuple[Axis, Axis]:
    """The height and the width. A signal of one dimension is an image of one line."""
    sizes, outputs = (builder.shape(name)[2:] for name in (operator.inputs[0], operator.output))
    count, attributes = len(sizes), operator.attributes
    if count not in (1, 2):
        raise Unsupported(f"its kernel takes one or two spatial axes, not {count}")
    strides, dilations = (attributes.get(name) or [1] * count for name in ("strides", "dilations"))
    pads, mode = attributes.get("pads") or [0] * 2 * count, attributes.get("auto_pad", "NOTSET")
    axes = [Axis(1, 1)]
    for at in range(count):
        axis = Axis(sizes[at], outputs[at], taps[at], strides[at], dilations[at])
        before, after = pads[at], pads[at + count]
        if mode.startswith("SAME"):
            total = max(axis.reach(axis.outputs) - axis.size, 0)
            before = total // 2 if mode == "SAME_UPPER" else total - total // 2
            after = total - before
        if min(before, after) < 0 or min(axis[:5]) < 1:
            raise Unsupported("its kernel takes no negative padding, and no stride of 0")
        axes.append(axis._replace(before=before, after=after))
    return axes[-2], axes[-1]


def channels_last(view: View) -> View:
    """[N, C, H, W] or [N, C, W] as [N, H, W, C]."""
    if len(view.shape) == 3:
        return view.with_rank(4).transposed([1, 0, 3, 2])
    return view.transposed([0, 2, 3, 1])


def images(builder: Builder, name: str, dtype: DType) -> View:
    """The tensor as [N, H, W, C], with the channels of a pixel side by side."""
    x = channels_last(builder.view(name))
    return with_rows(builder, x, dtype)


def new_images(builder: Builder, name: str) -> View:
    """An output in its own shape, [N, C, ...], whose channels are last in memory."""
    return builder.new(name, [0, *range(2, len(builder.shape(name))), 1])
