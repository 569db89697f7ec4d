"""Models and inputs as users give them, good and bad, and what the command writes."""

import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from small_models import Model, helper, onnx

import npu_emu
from npu_emu.graph.pipeline import Pipeline
from support import cli


def small(name="dense"):
    model = Model()
    x = model.MatMul(model.input(6, 40), model.weights(40, 24), name=name)
    model.Sin(model.Softmax(x, name="odds"), name="y")
    return model


def with_open_rows():
    proto = small().proto()
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    return proto


@pytest.fixture
def graph_in(tmp_path, monkeypatch):
    """Runs the command in a folder that holds m.onnx and its input x.npy."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", small().feeds["x0"])
    onnx.save(with_open_rows(), "m.onnx")
    return lambda *words: cli("graph", *words)


def refusal(done):
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_a_graph_is_compiled_once_for_each_shape_and_chip(monkeypatch):
    compiled, compile_plan = [], Pipeline.compile
    monkeypatch.setattr(Pipeline, "compile", lambda *a: compiled.append(a) or compile_plan(*a))
    graph, x = npu_emu.load_graph(with_open_rows()), small().feeds["x0"]
    runs = [(6, "910b"), (3, "910b"), (6, "davinci"), (6, "910b")]
    first, fewer, _, again = (graph.run({"x0": x[:rows]}, chip=chip) for rows, chip in runs)
    assert len(compiled) == 3 and first.cycles == again.cycles
    assert np.array_equal(first.outputs["y_0"], again.outputs["y_0"])
    assert np.array_equal(first.outputs["y_0"][:3], fewer.outputs["y_0"])
    assert graph.run(shapes={"x0": x.shape}, chip="910b", timing_only=True).cycles == first.cycles


def test_threads_may_share_a_graph():
    graph = npu_emu.load_graph(small().proto())
    alone = [graph.run(random=True, seed=seed).outputs["y_0"] for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(lambda seed: graph.run(random=True, seed=seed).outputs["y_0"], range(4))
    assert all(map(np.array_equal, alone, together))


def test_outputs_that_are_inputs_or_constants_are_copies():
    model = Model()
    x = model.input(4)
    constant = model.Neg(model.weights(3))
    result = model.check(model.Identity(x), constant)
    assert result.tasks == []
    assert not any(np.shares_memory(y, model.feeds[x]) for y in result.outputs.values())


def test_an_input_with_an_initializer_may_be_left_out():
    model = Model()
    model.Add(model.input(3), model.input(3))
    proto = model.proto()
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(3, np.float32), "x1"))
    graph, zeros = npu_emu.load_graph(proto), np.zeros(3, np.float32)
    assert graph.inputs == ["x0"]
    assert graph.run({"x0": zeros}).outputs["add0_0"].tolist() == [1, 1, 1]
    assert graph.run({"x0": zeros, "x1": zeros + 2}).outputs["add0_0"].tolist() == [2, 2, 2]


def test_inputs_in_any_layout_or_byte_order_give_the_same_result():
    graph, x = npu_emu.load_graph(small().proto()), small().feeds["x0"]
    forms = (x, np.asfortranarray(x), x.astype(">f4"), x.tobytes())
    first, *others = (graph.run({"x0": form}).outputs["y_0"] for form in forms)
    assert all(np.array_equal(first, other) for other in others)


def test_outputs_are_saved_and_expected(graph_in):
    assert graph_in("m.onnx", "x0=x.npy", "--out", "y_0=y.npy").returncode == 0
    assert "y_0 is as expected" in graph_in("m.onnx", "x0=x.npy", "--expect", "y_0=y.npy").stdout
    np.save("y.npy", np.load("y.npy") + np.float32(0.01))
    done = graph_in("m.onnx", "x0=x.npy", "--expect", "y_0=y.npy")
    assert done.returncode == 1 and "y_0 differs in 144 of 144" in done.stderr
    assert graph_in("m.onnx", "x0=x.npy", "--expect", "y_0=y.npy", "--atol", "0.02").returncode == 0


def test_the_report_and_the_json_agree(graph_in):
    words = ("m.onnx", "x0=x.npy", "--chip", "910b")
    text, found = graph_in(*words).stdout, json.loads(graph_in(*words, "--json").stdout)
    assert f"m on 910b: 3 tasks on the AI Core, {found['cycles']:,} cycles" in text
    assert "there is no kernel for Sin" in text
    *launches, _ = found["tasks"]
    assert launches[-1]["start"] + launches[-1]["cycles"] == found["cycles"]
    assert all(task["bottleneck"] and task["cores"] for task in launches)


def test_names_stay_text_in_the_terminal_the_csv_and_the_page(graph_in, tmp_path):
    name = '=cmd|"层",</script><img src=x onerror=alert(1)>\x1b[2J'
    small(name).save("odd.onnx")
    done = graph_in("odd.onnx", "--random", "--tasks", "--csv", "o.csv", "--html", "o.html")
    assert done.returncode == 0 and "\x1b" not in done.stdout and "层" in done.stdout
    assert "<img src=x" not in (tmp_path / "o.html").read_text("utf-8")
    with (tmp_path / "o.csv").open(encoding="utf-8-sig", newline="") as file:
        _, product, _, sine = csv.DictReader(file)
    assert not product["Op Name"].startswith("=") and '"层",</script>' in product["Op Name"]
    assert (product["OP Type"], product["Input Shapes"]) == ("MatMul", "6,40;40,24")
    assert (product["Task Type"], sine["Task Type"]) == ("AI_CORE", "AI_CPU")
    assert 0 < float(product["aic_mac_time(us)"]) < float(product["Task Duration(us)"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.onnx", "cannot read absent.onnx: No such file"),
        ("x.npy", "x.npy is not a valid ONNX model"),
        ("m.onnx", "no data for x0"),
        ("m.onnx --random", "the shape of x0 cannot be known: it is float32[rows, 40]"),
        (
            "m.onnx --random --shape x0=2,41",
            "x0 must be float32[rows, 40], but has the shape [2, 41]",
        ),
        ("m.onnx --random --shape x0=2,forty", "'forty' is not a whole number"),
        ("m.onnx --random --shape x0=-2,40", "an axis of x0"),
        ("m.onnx x0=x.npy --shape x0=2,40", "x0 has the shape [6, 40], not [2, 40]"),
        ("m.onnx x1=x.npy", "did you mean x0"),
        ("m.onnx x0=x.npy --out y=y.npy", "the model has no output y"),
        ("m.onnx x0=x.npy --out y_0=m.onnx", "cannot write m.onnx: this command reads it"),
        ("m.onnx x0=x.npy --csv x.npy", "cannot write x.npy: this command reads it"),
        ("m.onnx x0=x.npy --expect y_0=x.npy", "y_0 has the shape [6, 24], but x.npy has [6, 40]"),
        ("m.onnx x0=x.npy --trace dens=t", "did you mean dense"),
        ("m.onnx x0=x.npy --timing-only --compare", "computes nothing to compare"),
        ("m.onnx x0=x.npy --dump x.npy", "cannot make the folder x.npy"),
        ("m.onnx --timing-only --shape x0=100000000000,40", "the model is too large"),
        ("m.onnx --random --shape x0=100000000000,40", "memory"),
    ],
)
def test_a_wrong_command_is_explained(graph_in, words, message):
    assert message in refusal(graph_in(*words.split()))


def test_an_input_of_another_type_is_not_converted():
    with pytest.raises(npu_emu.LaunchError, match="x0 must be float32, but the array is float64"):
        npu_emu.load_graph(small().proto()).run({"x0": np.zeros((6, 40))})


def test_a_model_too_large_for_the_chip(graph_in, tmp_path):
    (tmp_path / "tiny.toml").write_text('format = 1\nextends = "910b"\n[hbm]\nsize_mib = 1\n')
    done = graph_in("m.onnx", "--random", "--shape", "x0=10000,40", "--chip", "tiny.toml")
    assert "the model is too large: its weights take" in refusal(done)


def test_a_damaged_file_never_gives_a_traceback(graph_in, tmp_path):
    model = Model()
    model.Relu(model.Conv(model.input(1, 1, 3, 3), model.weights(1, 1, 2, 2), pads=[1, 0, 0, 1]))
    data, random = model.proto().SerializeToString(), np.random.default_rng(0)
    files = [data[:length] for length in range(0, len(data), 9)]
    for place in range(0, len(data), 2):
        files.append(data[:place] + random.bytes(1) + data[place + 1 :])
    for damaged in files:
        (tmp_path / "bad.onnx").write_bytes(damaged)
        done = graph_in("bad.onnx", "--random")
        assert done.returncode == 0 or done.stderr.startswith("error: "), damaged


def unknown_operator(graph):
    graph.node[1].op_type = "Softmx"


def foreign_operator(graph):
    graph.node[1].domain = "com.example"


def unconnected(graph):
    graph.node[1].input[0] = "nowhere"


def circular(graph):
    graph.node[0].input[0] = "y_0"


def mismatched(graph):
    graph.initializer[0].dims[:] = [24, 40]


def short_of_data(graph):
    graph.initializer[0].raw_data = b"\0" * 12


def wrong_attribute(graph):
    graph.node[1].attribute.append(helper.make_attribute("axis", 5))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (unknown_operator, "node odds has the unknown operator Softmx.*\n.*did you mean Softmax"),
        (foreign_operator, "unknown operator com.example.Softmax"),
        (unconnected, "nowhere"),
        (circular, "cycle"),
        (mismatched, r"node dense, MatMul\(float32\[6, 40\], float32\[24, 40\]\), is not valid"),
        (short_of_data, "constant c0 is damaged"),
        (wrong_attribute, "node odds, .* is not valid"),
    ],
)
def test_an_invalid_model_is_explained(damage, message):
    proto = small().proto()
    damage(proto.graph)
    with pytest.raises(npu_emu.LaunchError, match=message):
        npu_emu.load_graph(proto).run(random=True)


def test_an_index_out_of_range_names_its_node():
    model = Model()
    model.Gather(model.weights(4, 2), model.feed([9]), name="embed")
    with pytest.raises(npu_emu.LaunchError, match=r"node embed \(Gather\) failed on the AI CPU"):
        npu_emu.load_graph(model.proto()).run(model.feeds)


def test_external_data_must_be_whole_and_in_the_models_folder(graph_in, tmp_path):
    folder = tmp_path / "模型"
    folder.mkdir()
    path = small().save(folder / "m.onnx", save_as_external_data=True, location="w.data")
    words, data = (path.relative_to(tmp_path), "x0=x.npy"), folder / "w.data"
    graph_in("m.onnx", "x0=x.npy", "--out", "y_0=y.npy")
    assert graph_in(*words, "--expect", "y_0=y.npy").returncode == 0
    assert "this command reads" in refusal(graph_in(*words, "--csv", data))

    outside = data.rename(tmp_path / "w.data")
    assert "in w.data, which is missing" in refusal(graph_in(*words))
    data.write_bytes(b"\0" * 100)
    assert "which is cut short" in refusal(graph_in(*words))
    data.unlink()
    data.symlink_to(outside)
    assert "outside the model's folder" in refusal(graph_in(*words))
    for location in ("../w.data", str(outside)):
        proto = onnx.load(path, load_external_data=False)
        proto.graph.initializer[0].external_data[0].value = location
        (folder / "moved.onnx").write_bytes(proto.SerializeToString())
        assert "outside the model's folder" in refusal(graph_in(folder / "moved.onnx", "x0=x.npy"))


def test_without_the_extra_the_package_imports_and_the_command_says_what_to_install():
    code = """if True:
        import sys
        sys.modules["onnx"] = None
        from npu_emu import *
        from npu_emu.cli import main
        sys.exit(main(["graph", "m.onnx"]))"""
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert 'pip install ".[graph]"' in refusal(done)
