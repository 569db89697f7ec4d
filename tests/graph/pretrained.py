"""Pretrained models from the Hugging Face hub, with inputs for them. The benchmark shares these."""

import json
from pathlib import Path

import numpy as np

from npu_emu.graph import example

PHOTOGRAPHS = {"cat": "Egyptian cat", "coffee": "espresso", "camera": "tripod"}
MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCE = "the cat sits on the mat , and a kitten is resting on a rug ."


def photographs():
    paths = map(example.photograph, PHOTOGRAPHS)
    return [{"pixel_values": example.read_photograph(path)} for path in paths]


def minilm():
    return example.download(MINILM, "onnx/model.onnx")


def sentences():
    """Of 128 tokens: a text that fills most of them, and a short one that is mostly masked."""
    tokenizer = json.loads(Path(example.download(MINILM, "tokenizer.json")).read_bytes())
    inputs = []
    for text in (" ".join([SENTENCE] * 7), SENTENCE):
        tokens = [tokenizer["model"]["vocab"][word] for word in f"[CLS] {text} [SEP]".split()]
        ids = np.pad(np.array(tokens, np.int64), (0, 128 - len(tokens)))[np.newaxis]
        mask = (ids > 0).astype(np.int64)
        inputs.append({"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
    return inputs
