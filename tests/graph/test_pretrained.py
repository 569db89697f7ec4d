"""ResNet-18 and MiniLM on 910b, against onnxruntime."""

import json

import pretrained
import pytest
from small_models import cosine, session

import npu_emu
from npu_emu.graph import example
from support import cli, missing


def downloaded(fetch):
    try:
        example.labels()
        return fetch()
    except npu_emu.LaunchError as error:
        return missing(f"a pretrained model ({error.findings[0].message})")


def launches(result):
    assert result.findings == []
    assert result.arena_bytes <= 1.2 * result.peak_live_bytes
    return [task for task in result.tasks if task.engine == "ai_core"]


def test_resnet18_names_the_photographs_on_the_ai_core_alone():
    model = downloaded(example.resnet18)
    graph, oracle = npu_emu.load_graph(model), session(model.SerializeToString())
    for inputs, label in zip(
        pretrained.photographs(), pretrained.PHOTOGRAPHS.values(), strict=True
    ):
        result = graph.run(inputs, chip="910b")
        assert example.likeliest(result.outputs["logits"], 1)[0][0] == label
        assert cosine(result.outputs["logits"], oracle.run(None, inputs)[0]) >= 0.99999
        assert len(launches(result)) == len(result.tasks) <= 32
        assert result.time_us <= 180
    computed = [kind for task in result.tasks for kind in task.op_types if kind != "TransData"]
    assert sorted(computed) == sorted(node.op_type for node in model.graph.node)


def test_minilm_leaves_only_its_gathers_and_its_mask_to_the_ai_cpu():
    path = downloaded(pretrained.minilm)
    graph, oracle = npu_emu.load_graph(path), session(path)
    for inputs in downloaded(pretrained.sentences):
        result = graph.run(inputs, chip="910b")
        assert cosine(result.outputs["last_hidden_state"], oracle.run(None, inputs)[0]) >= 0.9999
        assert len(launches(result)) <= 80
        assert result.time_us <= 360
    on_cpu = [task.operator for task in result.tasks if task.engine == "ai_cpu"]
    assert sorted(on_cpu) == ["Cast", "Gather", "Gather"]


def test_the_readmes_command_prints_the_label_and_the_costliest_operators():
    downloaded(example.resnet18)
    done = cli("graph", "resnet18", "--chip", "910b")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("cat.jpg (by Stefan van der Walt, CC0): Egyptian cat 9")
    assert done.stdout.split("bottleneck\n")[1].split()[:2] == ["Conv", "20"]


def test_the_example_takes_a_photograph_as_a_phone_saves_it(tmp_path):
    image = pytest.importorskip("PIL.Image")
    downloaded(example.resnet18)
    sideways = image.open(example.photograph("coffee")).rotate(90, expand=True)
    exif = image.Exif()
    exif[0x0112] = 6  # to be shown turned a quarter clockwise
    sideways.save(tmp_path / "咖啡.JPG", exif=exif)
    done = cli("graph", "resnet18", "咖啡.JPG", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["labels"]["espresso"] > 0.9

    (tmp_path / "text.png").write_text("not a picture")
    done = cli("graph", "resnet18", "text.png", cwd=tmp_path)
    assert done.returncode == 2 and "cannot read text.png" in done.stderr
