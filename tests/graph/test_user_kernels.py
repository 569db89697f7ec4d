"""A user's kernel in the network, --compare, and traces."""

import numpy as np
import pytest
from small_models import Model, operators

import npu_emu
from support import PROGRAMS, cli


def network():
    model = Model()
    x = model.MatMul(model.input(1, 20, 48), model.weights(48, 40, fan_in=48), name="dense")
    x = model.Gelu(model.Add(x, model.weights(40)), approximate="tanh", name="first")
    model.Softmax(model.Gelu(x, approximate="tanh", name="second"), name="odds")
    return model


def kernels_of(result):
    return {task.name: task.kernel for task in result.tasks}


def edited(source, old, new, path):
    text = (PROGRAMS / source).read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    return path


def test_shipped_examples_serve_by_type_and_by_node():
    kernels = {
        "second": PROGRAMS / "gelu.s",
        "Softmax": npu_emu.load(PROGRAMS / "softmax.s"),
        "MatMul": PROGRAMS / "matmul.s",
        "Add": PROGRAMS / "add.s",
    }
    result = network().check(kernels=kernels)
    used = kernels_of(result)
    names = ("dense", "add1", "first", "second", "odds")
    assert [used[name] for name in names] == ["matmul", "add", "op_elementwise", "gelu", "softmax"]
    compared = {task.name: task.error for task in result.tasks if task.error is not None}
    assert compared.keys() == {*names} - {"first"} and max(compared.values()) < 2e-3


def test_channels_last_and_attributes_go_by_name():
    source = """
    .kernel leaky
    .sync   auto
    .dim    PIXELS
    .scalar alpha, f32
    .in     x_nhwc, f32[PIXELS, 8]
    .out    y_nhwc, f32[PIXELS, 8]
    .buffer xs, ub, f32[1024]
            copy_gm_to_ub xs, x_nhwc, PIXELS * 32
            vlrelu.f32 xs, xs, alpha, count=PIXELS * 8
            copy_ub_to_gm y_nhwc, xs, PIXELS * 32
            halt
    .end"""
    model = Model()
    model.LeakyRelu(model.input(2, 8, 3, 5), alpha=0.25, name="act")
    assert kernels_of(model.check(kernels={"act": npu_emu.assemble(source)}))["act"] == "leaky"


def test_an_edited_copy_of_our_kernel_keeps_the_fusion(tmp_path):
    slower = ".for idle, 0, 1000\n.endfor\n        store_sums"
    path = edited("operators/matmul.s", "        store_sums", slower, tmp_path / "mine.s")
    ours, theirs = (network().check(kernels=kernels) for kernels in ({}, {"MatMul": path}))
    assert operators(ours) == operators(theirs) and theirs.cycles > ours.cycles
    (task,) = (task for task in theirs.tasks if task.error is not None)
    assert task.op_types == ["MatMul", "Add"]


def test_a_wrong_kernel_is_named_without_being_asked(tmp_path):
    path = edited("operators/matmul.s", "biased=1", "biased=0", tmp_path / "mine.s")
    with pytest.raises(
        npu_emu.KernelError, match="task dense differs from the reference"
    ) as caught:
        network().check(kernels={"dense": path})
    assert [finding.kind for finding in caught.value.findings] == ["mismatch"]


def test_a_race_in_a_users_kernel_names_its_line_and_task_and_can_be_debugged(tmp_path):
    path = edited("operators/softmax.s", ".sync   auto", "", tmp_path / "racy.s")
    network().save(tmp_path / "m.onnx")
    words = ["graph", "m.onnx", "--random", "--kernel", "Softmax=racy.s", "--trace", "odds=t.trace"]
    done = cli(*words, cwd=tmp_path)
    assert done.returncode == 1
    assert all(text in done.stderr for text in (f"{path.name}:", "[race]", "in task odds"))
    assert "[race]" in cli("debug", "t.trace", "--batch", "-ex", "continue", cwd=tmp_path).stdout


def test_a_fault_met_while_tuning_is_reported_by_the_run(tmp_path):
    path = edited("operators/softmax.s", "        halt", "        trap", tmp_path / "mine.s")
    with pytest.raises(npu_emu.KernelError, match="in task odds") as caught:
        network().check(kernels={"Softmax": path})
    assert caught.value.result.tasks[-1].name == "odds" and not caught.value.result.outputs


def test_a_trace_replays_the_tasks_own_cycles(tmp_path):
    model = network()
    result = npu_emu.load_graph(model.proto()).run(model.feeds, traces={"second": tmp_path / "t"})
    with npu_emu.Debugger.from_trace(tmp_path / "t") as debugger:
        assert [debugger.resume().cycle] == [
            task.cycles for task in result.tasks if task.name == "second"
        ]


def test_a_kernel_that_refuses_some_nodes_leaves_them_to_ours():
    model = Model()
    short, long = model.Softmax(model.input(3, 8)), model.Softmax(model.input(1, 30_000))
    graph = npu_emu.load_graph(
        model.proto(short, long), kernels={"Softmax": PROGRAMS / "softmax.s"}
    )
    result = graph.run(model.feeds)
    (warning,) = result.findings
    assert warning.severity == "warning" and "cannot run softmax1" in warning.message
    assert [task.engine for task in result.tasks] == ["ai_core", "ai_cpu"]


@pytest.mark.parametrize(
    ("selector", "kernel", "message"),
    [
        ("Gleu", "gelu.s", "did you mean Gelu"),
        ("Gelu", "matmul.s", "it has 2 .in and 1 .out tensors, but the operator has 1 and 1"),
        ("Softmax", "transpose.s", r"would be f16\[40, 20\]|would be f16\[20, 40\]"),
        ("Softmax", "operators/pool.s", "does not launch op_pool"),
        ("MatMul", "matmul_s8.s", "its a is s8"),
        ("Add", "operators/elementwise.s", "Add is always fused"),
    ],
)
def test_a_kernel_that_fits_nowhere_is_an_error(selector, kernel, message):
    with pytest.raises(npu_emu.LaunchError, match=message):
        network().check(kernels={selector: PROGRAMS / kernel})


def compared(model, **options):
    try:
        return npu_emu.load_graph(model.proto(), **options).run(model.feeds, compare=True)
    except npu_emu.KernelError as error:
        return error.result


def test_compare_gives_every_task_its_error():
    result = compared(network())
    assert result.findings == []
    assert all(0 < task.error < 3e-3 for task in result.tasks)


def test_compare_names_the_first_task_that_overflows():
    model = Model()
    large = model.Mul(model.Relu(model.input(4, 64)), 200.0)
    product = model.MatMul(large, np.full((64, 8), 20, np.float32), name="wide")
    model.Tanh(model.Mul(product, 1e-6))
    (error,) = (finding for finding in compared(model).findings if finding.severity == "error")
    assert error.kind == "non-finite" and error.message.startswith("task wide overflows")
    assert compared(model, disable=["f16"]).findings == []


def test_compare_tells_enlarged_rounding_from_a_wrong_kernel():
    model = Model()
    x = model.Relu(model.feed(1000 + model.normal(64)))
    model.Sub(x, 1000.0, name="cancel")
    (finding,) = compared(model).findings
    assert finding.message.startswith("task cancel drifts") and "is right" in finding.fix
