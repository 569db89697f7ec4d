"""The example `resnet18`: a pretrained classifier from the Hugging Face hub, and photographs.

The weights are timm's (Apache-2.0; Wightman, Touvron and Jégou, "ResNet strikes back", 2021). The
photographs are smaller copies of those in scikit-image, all CC0.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...errors import FileError
from ...host.extras import need_extra
from ...host.files import PathLike, file_errors
from ...launch.tensors import Array
from ..model import library_errors

NAME, INPUT, OUTPUT = "resnet18", "pixel_values", "logits"
PHOTOGRAPHERS = {
    "cat": "Stefan van der Walt",
    "coffee": "Rachel Michetti",
    "camera": "Lav Varshney",
}
_WEIGHTS = ("timm/resnet18.a1_in1k", "model.safetensors")
_LABELS = ("microsoft/resnet-50", "config.json")
_SIZE, _CROP = 224, 0.95
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's colours


def photograph(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.jpg")


def read_photograph(path: PathLike) -> Array:
    """Its centre, upright and scaled as the model was trained to see it."""
    need_extra("graph", "reading a photograph", "PIL")
    from PIL import Image, ImageOps

    try:
        with file_errors(path, "read"), Image.open(path) as file:
            image = ImageOps.exif_transpose(file).convert("RGB")
    except Image.DecompressionBombError as error:
        raise FileError.saying(f"cannot read {path}: {error}") from None
    image = ImageOps.fit(image, (_SIZE, _SIZE), Image.Resampling.BICUBIC, bleed=(1 - _CROP) / 2)
    colours = (np.asarray(image) / 255 - _MEAN) / _DEVIATION
    return np.ascontiguousarray(colours.transpose(2, 0, 1)[np.newaxis], np.float32)


def labels() -> list[str]:
    """The names of ImageNet's classes."""
    names = json.loads(Path(download(*_LABELS)).read_bytes())["id2label"]
    return [names[str(index)].partition(",")[0] for index in range(len(names))]


def likeliest(logits: Array, count: int) -> list[tuple[str, float]]:
    """Labels with their probabilities."""
    names = labels()
    weights = np.exp(logits[0] - logits[0].max())
    best = np.argsort(-weights)[:count]
    return [(names[i], float(weights[i] / weights.sum())) for i in best]


def download(repository: str, file: str) -> str:
    """The path of the file in the hub's cache, which needs the network only the first time."""
    need_extra("graph", f"the example {NAME}", "huggingface_hub")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, file), str):
        return cached
    fix = "check the network, or name a mirror of the Hugging Face hub in HF_ENDPOINT"
    with library_errors(f"cannot download {file} of {repository}", fix):
        return str(hf_hub_download(repository, file))


def resnet18() -> onnx.ModelProto:
    """The hub has only the weights, so this writes the graph round them."""
    from safetensors.numpy import load_file

    path = download(*_WEIGHTS)
    with library_errors(f"cannot read {path}", "delete it, and it is downloaded again"):
        weights = load_file(path)
    nodes = []

    def add(kind: str, name: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def convolve(x: str, conv: str, norm: str, stride: int) -> str:
        pads = [weights[f"{conv}.weight"].shape[-1] // 2] * 4
        x = add("Conv", conv, x, f"{conv}.weight", strides=[stride, stride], pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return add("BatchNormalization", norm, x, *(f"{norm}.{part}" for part in parts))

    x = add("Relu", "relu", convolve(INPUT, "conv1", "bn1", 2))
    x = add("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for unit in (f"layer{layer}.{half}" for layer in range(1, 5) for half in range(2)):
        stride = 2 if f"{unit}.downsample.0.weight" in weights else 1
        y = add("Relu", f"{unit}.relu1", convolve(x, f"{unit}.conv1", f"{unit}.bn1", stride))
        y = convolve(y, f"{unit}.conv2", f"{unit}.bn2", 1)
        if stride == 2:
            x = convolve(x, f"{unit}.downsample.0", f"{unit}.downsample.1", 2)
        x = add("Relu", f"{unit}.relu2", add("Add", f"{unit}.add", y, x))
    x = add("Flatten", "flatten", add("GlobalAveragePool", "pool", x))
    nodes.append(helper.make_node("Gemm", [x, "fc.weight", "fc.bias"], [OUTPUT], "fc", transB=1))

    graph = helper.make_graph(
        nodes,
        NAME,
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", 3, _SIZE, _SIZE])],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if array.ndim],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
