"""Each kernel against onnxruntime and ONNX's own tests, and what goes to the AI CPU instead."""

import node_cases
import numpy as np
import pytest
import random_operators
from small_models import Model, onnx, operators, session

import npu_emu
from npu_emu.graph.lowering import LOWERINGS
from npu_emu.graph.operators import VIEWS


@pytest.mark.parametrize("family", random_operators.FAMILIES)
def test_random_shapes_run_on_the_ai_core(family):
    for seed in range(14):
        random_operators.check(family, seed)


def test_onnx_node_tests_pass_for_every_operator_with_a_kernel():
    on_ai_core = set()
    for case in node_cases.kernel_cases():
        try:
            engine = node_cases.check(case)
        except Exception as error:
            raise AssertionError(case.name) from error
        if engine == "ai_core":
            on_ai_core.add(case.model.graph.node[0].op_type)
    # Every case of LayerNormalization also asks for the mean and the deviation.
    assert LOWERINGS.keys() - on_ai_core <= {*VIEWS, "Gather", "LayerNormalization"}


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER", "VALID"])
def test_automatic_padding(mode):
    model = Model()
    y = model.Conv(
        model.input(1, 5, 10, 9), model.weights(6, 5, 2, 4), strides=[1, 2], auto_pad=mode
    )
    model.AveragePool(y, kernel_shape=[2, 3], strides=[2, 2], auto_pad=mode)
    assert operators(model.check()) == ["Conv", "AveragePool"]


def test_a_convolution_whose_channels_pass_through_l1_in_chunks():
    model = Model()
    weights = model.weights(20, 600, 5, 5, fan_in=15000)
    model.Conv(model.input(1, 600, 17, 17), weights, dilations=[3, 3], pads=[1, 1, 1, 1])
    assert operators(model.check()) == ["Conv"]


def test_weights_that_are_inputs_are_packed_by_the_ai_cpu():
    model = Model()
    model.Conv(model.input(1, 4, 9, 9), model.input(6, 2, 3, 3), model.input(6), group=2)
    result = model.check()
    assert operators(result) == ["Conv"]
    assert [task.name for task in result.tasks if task.engine == "ai_cpu"] == [
        "conv0/filter",
        "conv0/bias",
    ]


def test_a_vocabulary_wider_than_a_stride_can_be():
    model = Model()
    model.MatMul(model.input(2, 16), model.weights(16, 70_000))
    assert operators(model.check()) == ["MatMul"]


def test_a_model_in_f16_keeps_its_types():
    model = Model(dtype=np.float16)
    y = model.Gemm(model.input(5, 40), model.weights(40, 24, fan_in=40), model.weights(24))
    model.Softmax(model.Cast(y, to=onnx.TensorProto.FLOAT))
    assert operators(model.check(y, model.nodes[-1].output[0])) == ["Gemm", "Softmax"]


def test_a_batch_norm_with_no_convolution_before_it():
    model = Model()
    statistics = [model.weights(5), model.weights(5), model.weights(5), model.weights(5) ** 2 + 0.1]
    model.BatchNormalization(model.input(2, 5, 7, 3), *statistics)
    assert set(operators(model.check())) == {"BatchNormalization"}


def test_gelu_and_erf_are_as_close_as_f32_allows_their_polynomial():
    model = Model()
    x = model.feed(np.linspace(-12, 12, 4001, dtype=np.float32))
    model.check(model.Erf(x), tolerance=1e-5)
    model.check(model.Gelu(x), tolerance=1e-6)


def long_rows(model):
    model.Softmax(model.input(2, 15_000))


def three_axes(model):
    model.Conv(model.input(1, 2, 4, 4, 4), model.weights(3, 2, 2, 2, 2))


def integers(model):
    model.Add(model.feed(np.arange(6)), [2])


def doubles(model):
    model.Relu(model.feed(np.arange(-3.0, 3.0)))


def shape_from_data(model):
    found = model.Cast(model.NonZero(model.feed(np.array([0, 3, 0, 5]))), to=1)
    model.Relu(found)


def nothing(model):
    model.Relu(model.input(0, 4))


def backwards(model):
    model.Slice(model.input(9), [7], [1], [0], [-2])


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (long_rows, "a row must have at most 14,336 elements"),
        (three_axes, "one or two spatial axes, not 3"),
        (integers, "not int64[6]"),
        (doubles, "not float64[6]"),
        (shape_from_data, "depends on the data"),
        (nothing, "x0 is empty"),
        (backwards, "cannot run backwards"),
    ],
)
def test_what_no_kernel_can_do_goes_to_the_ai_cpu_with_its_reason(build, reason):
    model = Model()
    build(model)
    result = model.check()
    assert (result.cycles, result.tasks[-1].engine) == (0, "ai_cpu")
    assert reason in result.tasks[-1].reason


def test_a_chip_without_fixpipe_leaves_its_matmuls_to_the_ai_cpu():
    model = Model()
    model.MatMul(model.input(20, 30), model.weights(30, 10))
    (task,) = model.check(chip="310").tasks
    assert task.engine == "ai_cpu" and "310" in task.reason


def test_the_ai_cpu_counts_its_bytes_and_stays_out_of_the_cycles():
    model = Model()
    model.Relu(model.Sin(model.Relu(model.input(100))))
    first, sine, last = model.check().tasks
    assert (sine.engine, sine.cycles, sine.bytes_moved) == ("ai_cpu", 0, 800)
    assert sine.host_us > 0 and sine.start == first.cycles < last.start


@pytest.mark.parametrize("turns", [0, 1])
def test_control_flow_sees_tensors_of_the_ai_core(turns):
    model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 20]>
    flow (float[2, 3] x, bool flip, int64 trips) => (float[2, 3] y, float[?, 2, 3] history) {
        positive = Relu(x)
        start = If(flip) <
            then_branch = a () => (float[2, 3] r) { r = Neg(positive) },
            else_branch = b () => (float[2, 3] r) { r = Identity(x) }>
        total, history = Loop(trips, , start) <
            body = c (int64 i, bool on, float[2, 3] s) => (bool on2, float[2,3] s2, float[2,3] h) {
                on2 = Identity(on)
                s2 = Add(s, positive)
                h = Identity(s2)
            }>
        y = Tanh(total)
    }""")
    inputs = {"x": Model().normal(2, 3), "flip": np.array(bool(turns)), "trips": np.array(3)}
    result = npu_emu.load_graph(model).run(inputs)
    assert operators(result, "ai_cpu")[:2] == ["If", "Loop"] and operators(result)[0] == "Relu"
    expected = session(model.SerializeToString()).run(None, inputs)
    for found, wanted in zip(result.outputs.values(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=5e-3, strict=True)
