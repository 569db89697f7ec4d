"""The table of operators that the AI Core can run, each with the function that plans its launches.

Such a function raises Unsupported, with the reason, for a node that it cannot do.
"""

from collections.abc import Callable

from ..network import Operator
from ..operators import RESHAPES
from . import attention, conv, elementwise, matmul, movement, pool, reduce, rows
from .builder import Builder

Lowering = Callable[[Builder, Operator], None]

LOWERINGS: dict[str, Lowering] = {
    "Conv": conv.lower,
    "MatMul": matmul.lower,
    "Gemm": matmul.lower,
    "Attention": attention.lower,
    "Softmax": rows.softmax,
    "LayerNormalization": rows.norm,
    "RMSNormalization": rows.norm,
    "MaxPool": pool.lower,
    "AveragePool": pool.lower,
    **dict.fromkeys(reduce.REDUCTIONS, reduce.lower),
    **dict.fromkeys(elementwise.UNARY, elementwise.unary),
    **dict.fromkeys(elementwise.BINARY, elementwise.binary),
    "Gelu": elementwise.gelu,
    "Clip": elementwise.clip,
    "Neg": elementwise.negate,
    "Reciprocal": elementwise.reciprocal,
    "Pow": elementwise.power,
    "BatchNormalization": elementwise.batch_norm,
    "Cast": movement.cast,
    "Concat": movement.concat,
    "Pad": movement.pad,
    # These give views, and launch something only if no strides can describe the result.
    **dict.fromkeys(RESHAPES, movement.reshape),
    "Transpose": movement.transpose,
    "Slice": movement.slice_,
    "Split": movement.split,
    "Expand": movement.expand,
    "Gather": movement.gather,
}
