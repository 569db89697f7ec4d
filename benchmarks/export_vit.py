"""Exports ViT-base for benchmarks/networks.py. It needs torch, transformers and onnxscript.

python benchmarks/export_vit.py vit.onnx
"""

import sys

import torch
import transformers


class Logits(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        name = "google/vit-base-patch16-224"
        self.model = transformers.AutoModelForImageClassification.from_pretrained(name)

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values).logits


if __name__ == "__main__":
    names = {"input_names": ["pixel_values"], "output_names": ["logits"]}
    torch.onnx.export(Logits().eval(), (torch.zeros(1, 3, 224, 224),), sys.argv[1], **names)
