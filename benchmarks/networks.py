"""Pretrained networks on 910b against onnxruntime, each on one host thread with all checks on.

    python -m benchmarks.networks [--vit vit.onnx] [--rounds N]

It needs the extras `bench`, `graph` and `test`. export_vit.py makes vit.onnx. Each model has a
process of its own, so that compiling finds no kernel assembled and no tiling timed.
"""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnxruntime

import npu_emu
from npu_emu.graph import example

from .measure import medians, print_table

sys.path += [str(Path(__file__).parent.parent / "tests" / folder) for folder in ("", "graph")]

HEADINGS = (
    *("Model", "Least cosine", "Same labels", "AI Core tasks", "AI CPU tasks", "Simulated us"),
    *("Findings", "Arena / peak live", "Compiling, s", "A run, ms", "Against onnxruntime"),
)


def measure(name: str, path: str | None, rounds: int) -> list[str]:
    import pretrained
    from small_models import cosine

    is_text = name.startswith("MiniLM")
    model = path or (pretrained.minilm() if is_text else example.resnet18())
    samples = pretrained.sentences() if is_text else pretrained.photographs()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    source = model if isinstance(model, str) else model.SerializeToString()
    peer = onnxruntime.InferenceSession(source, options)

    def run(inputs: dict[str, object] = samples[0]) -> npu_emu.Result:
        return graph.run(inputs, chip="910b", threads=1)

    started = time.process_time()
    graph = npu_emu.load_graph(model)
    result = run()
    first = time.process_time() - started
    works = (run, lambda: peer.run(None, samples[0]))
    ours, theirs = medians(*works, rounds=rounds, clock=time.process_time)

    pairs = [(*run(inputs).outputs.values(), peer.run(None, inputs)[0]) for inputs in samples]
    labels = sum(found.argmax() == expected.argmax() for found, expected in pairs)
    launches = sum(task.engine == "ai_core" for task in result.tasks)
    return [
        name,
        f"{min(cosine(*pair) for pair in pairs):.7f}",
        "" if is_text else f"{labels} of {len(pairs)}",
        str(launches),
        str(len(result.tasks) - launches),
        f"{result.time_us:,.0f}",
        str(len(result.findings)),
        f"{result.arena_bytes / result.peak_live_bytes:.2f}",
        f"{first - ours:.1f}",
        f"{ours * 1000:,.0f}",
        f"{ours / theirs:.1f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vit", metavar="FILE")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    models = {"ResNet-18": None, "MiniLM, 128 tokens": None}
    if args.vit:
        models["ViT-base"] = args.vit
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        columns = [pool.submit(measure, *model, args.rounds).result() for model in models.items()]
    headings, *rows = zip(HEADINGS, *columns, strict=True)
    print_table(headings, rows)


if __name__ == "__main__":
    main()
