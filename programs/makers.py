"""Random inputs that must be more than noise. See `Example.makers`."""

import numpy as np

from .example import Array, Sample


def scale_words(generator: np.random.Generator, shape: list[int], sample: Sample) -> Array:
    """Fixpipe's words, for scales that keep an s8 product well within f16."""
    scales = generator.uniform(2**-14, 2**-10, shape).astype(np.float32)
    return scales.view(np.uint32).astype(np.uint64)


def page_numbers(generator: np.random.Generator, shape: list[int], sample: Sample) -> Array:
    """Sequences may share a page, as they do when they have a prefix in common."""
    return generator.integers(0, max(int(sample["PAGES"]), 1), shape, dtype=np.int32)


def sequence_lengths(generator: np.random.Generator, shape: list[int], sample: Sample) -> Array:
    """The first sequence fills all its pages, and the third is empty."""
    capacity = int(sample["TABLE"] * sample["PAGE"])
    lengths = generator.integers(0, capacity, shape, dtype=np.int32, endpoint=True)
    lengths[:1], lengths[2:3] = capacity, 0
    return lengths
