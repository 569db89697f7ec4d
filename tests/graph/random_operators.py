"""Operators of random shapes, which must all run on the AI Core and agree with onnxruntime.

For more than the tests try:
    python tests/graph/random_operators.py FIRST_SEED COUNT [FAMILY]...
"""

import math
import sys
from pathlib import Path
from random import Random

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from small_models import Model

CHIPS = ("910b", "davinci", "310b")  # the last has one core, which gets every tile in turn
SIZES = (1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 24, 33, 64, 65, 100, 129, 200, 300)


def shape_of(pick, rank, most=40_000):
    while math.prod(shape := [pick.choice(SIZES) for _ in range(rank)]) > most:
        pass
    return shape


def operand(model, pick, shape):
    """A tensor of that shape: an input, or an f16 result that is transposed or has gaps."""
    form = pick.choice(["plain", "computed", "transposed", "sliced"]) if shape else "plain"
    if form == "plain":
        return model.input(*shape)
    if form == "computed":
        return model.LeakyRelu(model.input(*shape), alpha=0.9)
    if form == "transposed":
        axes = pick.sample(range(len(shape)), len(shape))
        x = model.LeakyRelu(model.input(*(shape[axis] for axis in axes)), alpha=0.9)
        return model.Transpose(x, perm=np.argsort(axes).tolist())
    axis, start, step = pick.randrange(len(shape)), pick.randrange(3), pick.choice([1, 1, 2])
    whole = [*shape[:axis], start + step * shape[axis] + 1, *shape[axis + 1 :]]
    x = model.LeakyRelu(model.input(*whole), alpha=0.9)
    return model.Slice(x, [start], [start + step * shape[axis]], [axis], [step])


def broadcastable(pick, shape):
    return [pick.choice([size, size, 1]) for size in shape[pick.randint(0, len(shape)) :]]


def epilogue(model, pick, y, shape):
    if pick.random() < 0.5:
        addend, ones = operand(model, pick, shape), np.ones(shape[-1], np.float32)
        if pick.random() < 0.8:  # only what cannot be a mask is fused
            addend = model.LayerNormalization(addend, ones, model.weights(shape[-1]), epsilon=1.0)
        y = model.Add(y, addend)
    return model.Relu(y) if pick.random() < 0.4 else y


def filter_geometry(pick, rank, most_padding):
    """The attributes, and the sizes of the input and of the output."""
    taps, strides, dilations, before, after, sizes, outputs = ([] for _ in range(7))
    for _ in range(rank):
        taps.append(pick.choice([1, 1, 2, 3, 3, 5, 7]))
        strides.append(pick.choice([1, 1, 2, 3, taps[-1]]))
        dilations.append(pick.choice([1, 1, 1, 2, 3]))
        span = (taps[-1] - 1) * dilations[-1] + 1
        limit = pick.choice([0, most_padding(taps[-1])])
        before.append(pick.randint(0, limit))
        after.append(pick.randint(0, limit))
        sizes.append(span + pick.choice([0, 1, 4, 13, 30, 300 if len(sizes) == rank - 1 else 2]))
        outputs.append((sizes[-1] + before[-1] + after[-1] - span) // strides[-1] + 1)
    attributes = {"kernel_shape": taps, "strides": strides, "dilations": dilations}
    return attributes | {"pads": before + after}, sizes, outputs


def conv(model, pick):
    attributes, sizes, outputs = filter_geometry(pick, pick.choice([1, 2, 2, 2]), lambda k: k + 2)
    groups = pick.choice([1, 1, 1, 2, 3, 32, 40])
    choices = (1, 2, 3, 4, 6, 8, 16, 20, 70, 150) if groups < 32 else (1, 1, 2)
    channels, filters = pick.choice(choices), groups * pick.choice(choices)
    batch, taps = pick.choice([1, 1, 2]), attributes["kernel_shape"]
    x = operand(model, pick, [batch, groups * channels, *sizes])
    weights = model.weights(filters, channels, *taps, fan_in=channels * math.prod(taps))
    bias = [model.weights(filters)] if pick.random() < 0.6 else []
    y = model.Conv(x, weights, *bias, group=groups, **attributes)
    epilogue(model, pick, y, [batch, filters, *outputs])


def pool(model, pick):
    attributes, sizes, _ = filter_geometry(pick, pick.choice([1, 2, 2]), lambda taps: taps // 2)
    x = operand(model, pick, [pick.choice([1, 2]), pick.choice([1, 3, 16, 70]), *sizes])
    attributes["ceil_mode"] = pick.randrange(2)
    if pick.random() < 0.5:
        model.MaxPool(x, **attributes)
    else:
        model.AveragePool(x, count_include_pad=pick.randrange(2), **attributes)


def matmul(model, pick):
    m, k, n = shape_of(pick, 3, 3_000_000)
    batch = [pick.choice([1, 2, 3]) for _ in range(pick.choice([0, 0, 1, 2, 3]))]
    own = [broadcastable(pick, batch) for _ in range(2)]
    a = operand(model, pick, [*own[0], m, k])
    if pick.random() < 0.5:
        own[1], b = [], model.weights(k, n, fan_in=k)
    else:
        b = operand(model, pick, [*own[1], k, n])
    y = model.MatMul(a, b)
    if pick.random() < 0.5:
        y = model.Add(model.weights(n), y)
    epilogue(model, pick, y, [*np.broadcast_shapes(*own), m, n])


def gemm(model, pick):
    m, k, n = shape_of(pick, 3, 3_000_000)
    flips = {"transA": pick.randrange(2), "transB": pick.randrange(2)}
    factors = {"alpha": pick.choice([1.0, 1.0, 0.5]), "beta": pick.choice([1.0, 1.0, -2.0])}
    shapes = [[k, m] if flips["transA"] else [m, k], [n, k] if flips["transB"] else [k, n]]
    shapes += [broadcastable(pick, [m, n])][: pick.randrange(2)]
    a, *others = shapes
    rest = [model.weights(*s) if pick.random() < 0.6 else operand(model, pick, s) for s in others]
    epilogue(model, pick, model.Gemm(operand(model, pick, a), *rest, **flips, **factors), [m, n])


def attention(model, pick):
    batch = [pick.choice([1, 2, 3]) for _ in range(pick.randint(0, 3))]
    queries, keys = pick.choice(SIZES), pick.choice(SIZES)
    depth, cols = pick.choice([8, 20, 64, 160]), pick.choice([1, 32, 50, 136])
    q = operand(model, pick, [*batch, queries, depth])
    k = operand(model, pick, [*broadcastable(pick, batch), depth, keys])
    v = operand(model, pick, [*broadcastable(pick, batch), keys, cols])
    scores = model.Div(model.MatMul(q, k), math.sqrt(depth))
    if pick.random() < 0.7:
        mask = model.normal(*broadcastable(pick, [*batch, queries, keys]))
        scores = model.Add(scores, model.feed(np.where(mask > 1, np.float32(-3e38), mask)))
    model.MatMul(model.Softmax(scores), v)


def softmax(model, pick):
    shape = pick.choice([shape_of(pick, pick.randint(1, 4)), [3, 14336]])
    model.Softmax(operand(model, pick, shape), axis=pick.randrange(-len(shape), len(shape)))


def norm(model, pick):
    row = pick.choice([shape_of(pick, pick.randint(1, 2), 2000), [7168]])
    row[-1] += 4 * (math.prod(row) < 4)  # with fewer elements, rounding x decides the result
    shape = [*shape_of(pick, pick.randint(0, 2), 100), *row]
    x, gain = operand(model, pick, shape), pick.choice([model.weights, model.input])(*row)
    if pick.random() < 0.5:
        model.LayerNormalization(x, gain, model.weights(*row), axis=-len(row))
    else:
        model.opset = 23
        model.RMSNormalization(x, gain, axis=-len(row), epsilon=0.01)


def reduction(model, pick):
    shape = pick.choice([shape_of(pick, pick.randint(1, 4)), [2, 20_000]])
    x = operand(model, pick, shape)
    if len(shape) > 2 and pick.random() < 0.2:
        pick.choice([model.GlobalAveragePool, model.GlobalMaxPool])(x)
    else:
        reduce = pick.choice([model.ReduceSum, model.ReduceMean, model.ReduceMax, model.ReduceMin])
        axes = pick.sample(range(-len(shape), 0), pick.randint(1, len(shape)))
        reduce(x, axes, keepdims=pick.randrange(2))


def arithmetic(model, pick):
    shape = pick.choice([shape_of(pick, pick.randint(0, 5)), [2, 20_000]])
    a = operand(model, pick, pick.choice([shape, broadcastable(pick, shape)]))
    other = broadcastable(pick, shape)
    b = model.weights(*other) if pick.random() < 0.3 else operand(model, pick, other)
    kind = pick.choice(["Add", "Sub", "Mul", "Div", "Max", "Min"])
    if kind == "Div":
        model.Div(a, model.Add(model.Abs(b), 0.5))
    else:
        getattr(model, kind)(*pick.sample([a, b], 2))


def activation(model, pick):
    x = model.Mul(operand(model, pick, shape_of(pick, pick.randint(1, 3))), 3.0)
    plain = ["Relu", "Sigmoid", "Tanh", "Erf", "Gelu", "HardSigmoid", "HardSwish", "Neg", "Abs"]
    pick.choice(
        [
            *(getattr(model, kind) for kind in plain),
            lambda x: model.Gelu(x, approximate="tanh"),
            lambda x: model.Clip(x, "", 1.5),
            lambda x: model.Pow(x, 2.0),
            lambda x: model.Exp(model.Clip(x, -2.0, 2.0)),
            lambda x: model.Log(model.Sqrt(model.Reciprocal(model.Add(model.Abs(x), 1.0)))),
            lambda x: model.Cast(x, to=10),
        ]
    )(x)


def movement(model, pick):
    rank = pick.randint(1, 6)
    shape = shape_of(pick, rank, 100_000) if rank < 5 else pick.choices([1, 2, 3, 5, 8], k=rank)
    x, axis, form = operand(model, pick, shape), pick.randrange(rank), pick.randrange(5)
    if form == 0:
        other = [*shape[:axis], pick.choice([1, 3, 16]), *shape[axis + 1 :]]
        model.Concat(x, model.weights(*other), operand(model, pick, other), axis=axis)
    elif form == 1:
        model.Pad(x, [pick.randrange(3) for _ in range(2 * rank)], 0.5)
    elif form == 2:
        model.Expand(model.Unsqueeze(x, [axis]), [*shape[:axis], 3, *shape[axis:]])
    else:
        y = model.Transpose(x, perm=pick.sample(range(rank), rank))
        model.Identity(y) if form == 3 else model.Reshape(y, [shape[0], -1])


FAMILIES = {
    family.__name__: family
    for family in (
        *(conv, pool, matmul, gemm, attention, softmax),
        *(norm, reduction, arithmetic, activation, movement),
    )
}


def check(family, seed):
    model, pick = Model(seed), Random(seed)
    FAMILIES[family](model, pick)
    # With one more operator after it, the result is stored in f16 and keeps its own layout.
    if pick.random() < 0.3:
        model.LeakyRelu(model.nodes[-1].output[0])
    chip, disable = CHIPS[seed % len(CHIPS)], pick.choice([[], [], [], ["f16"], ["layout"]])
    tolerance = 6e-3 if disable != ["f16"] or model.nodes[-1].op_type == "Cast" else 1e-3
    result = model.check(chip=chip, disable=disable, tolerance=tolerance)
    assert [task.reason for task in result.tasks if task.engine != "ai_core"] == []
    if family == "attention":
        assert "Attention" in [task.operator for task in result.tasks]


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    failures = 0
    for name in sys.argv[3:] or FAMILIES:
        for number in range(first, first + count):
            try:
                check(name, number)
            except Exception as error:
                failures += 1
                print(f"{name} {number}: {type(error).__name__}: {str(error)[:600]}", flush=True)
    sys.exit(f"{failures} failed" if failures else 0)
