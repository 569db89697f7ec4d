"""What each pass finds, what it must leave alone, and that each can be turned off."""

import math

import numpy as np
import pytest
from small_models import Model, operators

import npu_emu
from npu_emu.graph.pipeline import PASSES
from support import cli


def mean(model, x, axis=-1):
    return model.ReduceMean(x, axes=[axis]) if model.opset < 18 else model.ReduceMean(x, [axis])


def layer_norm(model, x, width, epsilon=1e-12, axis=-1):
    centred = model.Sub(x, mean(model, x, axis))
    deviation = model.Sqrt(model.Add(mean(model, model.Pow(centred, 2.0), axis), epsilon))
    scaled = model.Mul(model.Div(centred, deviation), model.weights(*width))
    return model.Add(scaled, model.weights(*width))


def erf_gelu(model, x):
    return model.Mul(model.Mul(x, model.Add(model.Erf(model.Div(x, math.sqrt(2))), 1.0)), 0.5)


def tanh_gelu(model, x, cubic=0.044715):
    inner = model.Mul(model.Add(x, model.Mul(model.Pow(x, 3.0), cubic)), math.sqrt(2 / math.pi))
    return model.Mul(model.Mul(x, 0.5), model.Add(model.Tanh(inner), 1.0))


def linear(model, x, inputs, outputs):
    product = model.MatMul(x, model.weights(inputs, outputs, fan_in=inputs))
    return model.Add(model.weights(outputs), product)


def heads(model, x, perm=(0, 2, 1, 3)):
    return model.Transpose(model.Reshape(linear(model, x, 32, 32), [2, 10, 4, 8]), perm=perm)


def encoder(model):
    """A layer of BERT, as PyTorch's old exporter writes it."""
    x, kept = model.input(2, 10, 32), model.feed(np.arange(10) < np.array([[7], [10]]))
    mask = model.Mul(model.Sub(1.0, model.Cast(model.Reshape(kept, [2, 1, 1, 10]), to=1)), -3.4e38)
    scores = model.Div(model.MatMul(heads(model, x), heads(model, x, (0, 2, 3, 1))), math.sqrt(8))
    mixed = model.MatMul(model.Softmax(model.Add(scores, mask), axis=3), heads(model, x))
    joined = model.Reshape(model.Transpose(mixed, perm=[0, 2, 1, 3]), [2, 10, 32])
    x = layer_norm(model, model.Add(linear(model, joined, 32, 32), x), [32])
    return erf_gelu(model, linear(model, x, 32, 48))


def residual_unit(model):
    x = model.Pad(model.input(1, 8, 9, 9), [0, 0, 0, 0, 0, 0, 1, 1])
    x = model.Conv(x, model.weights(8, 8, 3, 3, fan_in=72), strides=[2, 2])
    y = model.Conv(x, model.weights(8, 8, 3, 3, fan_in=72), model.weights(8), pads=[1] * 4)
    y = model.BatchNormalization(
        y, *(model.weights(8) for _ in range(3)), model.weights(8) ** 2 + 1
    )
    return model.Relu(model.Add(x, y))


@pytest.mark.parametrize("opset", [11, 14, 20])
def test_an_encoder_layer_becomes_a_launch_for_each_of_its_parts(opset):
    model = Model(opset=opset)
    encoder(model)
    found = [kind for kind in operators(model.check()) if kind not in ("Sub", "Mul")]
    assert found == ["MatMul", "Attention", "MatMul", "LayerNormalization", "MatMul", "Gelu"]


def test_a_residual_unit_is_two_launches():
    model = Model()
    residual_unit(model)
    tasks = [task.op_types for task in model.check().tasks if task.operator == "Conv"]
    assert tasks == [["Pad", "Conv"], ["Conv", "BatchNormalization", "Add", "Relu"]]


@pytest.mark.parametrize("name", [*PASSES, "fuse"])
def test_each_pass_can_be_turned_off(name, tmp_path):
    model = Model(opset=14)
    outputs = [encoder(model), residual_unit(model)]
    outputs.append(model.Add(model.input(3), model.Neg(model.weights(3))))
    model.check(*outputs, disable=[name], dump=tmp_path)
    dumped = {path.stem[3:] for path in tmp_path.iterdir()}
    off = {each for each in PASSES if each.startswith(name)} - {"place"}
    assert dumped == PASSES.keys() - off


def test_dumps_show_what_a_pass_did(tmp_path):
    model = Model()
    erf_gelu(model, model.input(8))
    model.check(dump=tmp_path / "new" / "folder")
    texts = {path.stem[3:]: path.read_text() for path in (tmp_path / "new" / "folder").iterdir()}
    assert "= Erf(" in texts["fuse-norm"] and "= Gelu(x0)  ; Div Erf" in texts["fuse-activation"]
    assert "op_elementwise" in texts["place"] and "at byte 0" in texts["memory"]


def test_the_passes_are_listed_and_a_wrong_name_is_corrected():
    assert [line.split()[0] for line in cli("graph", "--passes").stdout.splitlines()] == list(
        PASSES
    )
    with pytest.raises(npu_emu.LaunchError, match="did you mean layout"):
        npu_emu.load_graph("unread.onnx", disable=["layuot"])


def test_the_epsilon_of_a_spelled_out_layer_norm_survives():
    model = Model(opset=11)
    layer_norm(model, model.feed(np.ones((3, 16), np.float32)), [16])
    assert operators(model.check()) == ["LayerNormalization"]


def test_norms_along_the_channels_and_rms_norm():
    model = Model()
    x = layer_norm(model, model.input(2, 12, 5, 5), [12, 1, 1], 1e-6, axis=1)
    scale = model.Reciprocal(model.Sqrt(model.Add(mean(model, model.Pow(x, 2.0)), 1e-5)))
    model.Mul(model.weights(5), model.Mul(x, scale))
    assert operators(model.check()) == ["LayerNormalization", "RMSNormalization"]


def test_a_cube_that_would_overflow_f16_stays_inside_the_gelu():
    model = Model()
    model.Neg(tanh_gelu(model, model.Mul(model.input(100), 50.0)))
    assert operators(model.check()) == ["Mul", "Gelu", "Neg"]


def test_a_formula_that_only_looks_like_a_gelu_is_left_alone():
    model = Model()
    tanh_gelu(model, model.input(100), cubic=0.05)
    assert "Gelu" not in operators(model.check(tolerance=1e-3))


def test_a_tensor_inside_a_fusion_can_still_be_an_output():
    model = Model()
    product = model.MatMul(model.input(9, 20), model.weights(20, 9))
    odds = model.Softmax(product)
    model.check(product, model.Relu(product), odds, model.MatMul(odds, model.input(9, 4)))


def test_attention_as_the_new_exporter_writes_it_gives_zeros_for_a_row_that_is_all_masked():
    model = Model()
    q, k, v = (model.input(1, 2, 6, 8) for _ in range(3))
    keys = model.Mul(model.Transpose(k, perm=[0, 1, 3, 2]), 0.6)
    mask = model.Where(model.feed(np.tri(6, k=-1, dtype=bool)), 0.0, -math.inf)
    odds = model.Softmax(model.Add(model.MatMul(model.Mul(q, 0.6), keys), mask))
    model.MatMul(model.Where(model.IsNaN(odds), 0.0, odds), v)
    result = model.check()
    assert operators(result) == ["Attention"]
    assert not next(iter(result.outputs.values()))[:, :, 0].any()


@pytest.mark.parametrize("keeps_true", [True, False])
def test_attention_that_masks_with_where(keeps_true):
    model = Model()
    scores = model.Div(model.MatMul(model.input(2, 3, 6, 8), model.input(2, 3, 8, 6)), 3.0)
    lowest = float(np.finfo(np.float32).min)
    if keeps_true:  # as in GPT-2, which then adds the padding's mask
        scores = model.Where(np.tri(6, dtype=bool), scores, lowest)
        scores = model.Add(scores, model.feed(np.float32([[[[0] * 5 + [lowest]]], [[[0] * 6]]])))
    else:
        scores = model.Where(model.feed(model.normal(2, 1, 1, 6) > 0.5), lowest, scores)
    model.MatMul(model.Softmax(scores), model.input(2, 3, 6, 8))
    result = model.check()
    assert operators(result)[-1] == "Attention" and "MatMul" not in operators(result)


def test_attention_that_no_kernel_takes_falls_apart_into_operators_that_have_one():
    model = Model()
    odds = model.Softmax(model.MatMul(model.input(2, 8), model.input(8, 9000)))
    model.MatMul(odds, model.input(9000, 3))
    assert operators(model.check()) == ["MatMul", "Softmax", "MatMul"]


@pytest.mark.parametrize("is_input", [True, False])
def test_a_mask_is_not_taken_for_a_residual(is_input):
    model = Model()
    mask = np.where(np.tri(6, dtype=bool), 0, -np.inf).astype(np.float32)
    scores = model.MatMul(model.input(6, 8), model.input(8, 6))
    model.Softmax(model.Add(scores, model.feed(mask) if is_input else mask))
    assert operators(model.check()) == ["MatMul", "Add", "Softmax"]


def test_weights_beyond_f16_are_multiplied_in_f32():
    model = Model()
    model.Tanh(model.Mul(model.MatMul(model.input(4, 8), model.weights(8, 4) * 1e6), 1e-7))
    model.check()


def test_a_tiny_divisor_is_not_rounded_to_zero():
    model = Model()
    x = model.feed(np.zeros((2, 8), np.float32))
    model.Neg(model.Div(x, model.Clip(model.ReduceSum(model.Relu(x), [1]), 1e-9)))
    model.check()


def test_tuning_is_never_slower_than_the_first_guess_by_more_than_a_tie():
    model = Model()
    model.Gelu(model.MatMul(model.input(200, 300), model.weights(300, 500)))
    tuned, guessed = model.check(), model.check(disable=["tile"])
    assert tuned.cycles != guessed.cycles and tuned.cycles <= 1.03 * guessed.cycles


def test_the_arena_is_reused():
    model = Model()
    x = model.input(4096)
    for _ in range(8):
        x = model.Tanh(x)
    shared, apart = model.check(), model.check(disable=["memory"])
    assert shared.arena_bytes == shared.peak_live_bytes == 4096 * (4 + 2)
    assert apart.arena_bytes == 4096 * (2 * 4 + 7 * 2)
