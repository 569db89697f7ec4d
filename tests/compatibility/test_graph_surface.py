"""What users of whole networks may rely on. Later releases may add to these, but never take."""

import inspect
import json
import re

import npu_emu
from support import cli, need_module

onnx = need_module("onnx")
need_module("onnxscript")

MODEL = (
    '<ir_version: 10, opset_import: ["" : 20]> m (float[2, 8] x) => (float[2, 8] y) {y = Relu(x)}'
)
FLAGS = (
    "--random --seed --chip --no-check --allow --timing-only --threads --shape --kernel --compare "
    "--passes --disable --dump --expect --rtol --atol --max-mismatch --tasks --out --trace --html "
    "--perfetto --csv --json"
)
PASSES = (
    "opset fold fuse fuse-norm fuse-activation fuse-attention fuse-padding fuse-batch-norm "
    "fuse-epilogue fuse-projections f16 layout place tile memory"
)
RUN_DEFAULTS = {
    "chip": "davinci",
    "check": True,
    "allow": (),
    "timing_only": False,
    "threads": None,
    "seed": 0,
    "shapes": None,
    "compare": False,
    "traces": None,
}
RESULT = {"tasks": list, "arena_bytes": int, "peak_live_bytes": int, "weight_bytes": int}
TASK = {
    **dict.fromkeys(["name", "operator", "engine", "kernel", "bottleneck", "reason"], str),
    **dict.fromkeys(["start", "cycles", "blocks", "cores", "bytes_moved"], int),
    "op_types": list,
    "host_us": float,
    "error": type(None),
}
COLUMNS = (
    "Task ID,Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Task Wait Time(us),"
    "Block Dim,Input Shapes,Input Data Types,Output Shapes,Output Data Types,aicore_time(us),"
)


def test_python():
    parameters = inspect.signature(npu_emu.load_graph).parameters.values()
    defaults = {parameter.name: parameter.default for parameter in parameters}
    assert defaults.items() >= {"kernels": None, "disable": (), "dump": None}.items()
    model = onnx.parser.parse_model(MODEL)
    npu_emu.load_graph(model=model, disable=PASSES.split())
    graph = npu_emu.load_graph(model)
    assert (graph.inputs, graph.outputs) == (["x"], ["y"])
    result, spelled_out = graph.run(random=True), graph.run(inputs={}, random=True, **RUN_DEFAULTS)
    assert isinstance(result, npu_emu.Result) and result.to_json() == spelled_out.to_json()
    assert all(isinstance(getattr(result, name), kind) for name, kind in RESULT.items())
    assert all(isinstance(getattr(result.tasks[0], name), kind) for name, kind in TASK.items())
    assert {"result", "to_json", "save_html", "save_perfetto", "save_csv"} <= {
        *dir(graph.profile(random=True))
    }


def test_command(tmp_path):
    assert {*FLAGS.split()} <= {*re.findall(r"--[\w-]+", cli("graph", "--help").stdout)}
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "m.onnx")
    found = json.loads(
        cli("graph", "m.onnx", "--random", "--json", "--csv", "s.csv", cwd=tmp_path).stdout
    )
    assert all(isinstance(found[name], kind) for name, kind in RESULT.items())
    assert all(isinstance(found["tasks"][0][name], kind) for name, kind in TASK.items())
    assert (tmp_path / "s.csv").read_text("utf-8-sig").startswith(COLUMNS)
