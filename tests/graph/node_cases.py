"""ONNX's own backend tests of single nodes.

This prints how many pass for every operator, on each engine: python tests/graph/node_cases.py
"""

import copy
import sys
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from small_models import onnx

import npu_emu
from npu_emu.graph.lowering import LOWERINGS

RTOL = ATOL = 1e-2  # of f16 storage; cases that run on the AI CPU keep their own tolerance


@cache
def all_cases():
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def kernel_cases():
    """Those of one node, of an operator that has a kernel or is a view."""
    single = (case for case in all_cases() if len(case.model.graph.node) == 1)
    return [case for case in single if case.model.graph.node[0].op_type in LOWERINGS]


def as_value(data):
    if isinstance(data, onnx.TensorProto):
        return onnx.numpy_helper.to_array(data)
    return np.asarray(data) if isinstance(data, np.generic) else data


def check(case):
    """Gives the engine that ran it: "ai_core", "ai_cpu", or "view" if it needed no task.

    The cases give axes, bounds and the like as inputs. If that keeps one from the AI Core, it runs
    again with them as constants, as real models have them.
    """
    ((inputs, expected),) = case.data_sets
    names = [value.name for value in case.model.graph.input]
    feeds = dict(zip(names, map(as_value, inputs), strict=True))
    result = run(case, case.model, feeds, expected)
    if any("constant" in task.reason or "depends" in task.reason for task in result.tasks):
        model = copy.deepcopy(case.model)
        for name in names[1:]:
            if isinstance(feeds[name], np.ndarray):
                model.graph.initializer.append(onnx.numpy_helper.from_array(feeds.pop(name), name))
        result = run(case, model, feeds, expected)
    return min((task.engine for task in result.tasks), default="view")


def run(case, model, feeds, expected):
    # Some cases give inf or NaN on purpose.
    result = npu_emu.load_graph(model).run(feeds, chip="910b", threads=1, allow=["non-finite"])
    assert result.findings == []
    tolerance = (RTOL, ATOL) if result.cycles else (case.rtol, case.atol)
    assert_same(list(result.outputs.values()), list(map(as_value, expected)), *tolerance)
    return result


def assert_same(found, expected, rtol, atol):
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, rtol, atol)
    elif expected is None:
        assert found is None
    elif expected.dtype.kind in "OSU":
        assert found.tolist() == expected.tolist()
    else:
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(found.astype(float), expected.astype(float), rtol, atol)


if __name__ == "__main__":
    ours = {case.name for case in kernel_cases()}
    counts = Counter()
    for each in all_cases():
        group = "with a kernel" if each.name in ours else "others"
        try:
            counts[group, check(each)] += 1
        except Exception as error:
            counts[group, "FAILED"] += 1
            reason = " ".join(str(error).split())[:200]
            print(f"{each.name} ({group}): {type(error).__name__}: {reason}", flush=True)
    for (group, engine), count in sorted(counts.items()):
        print(f"{group:15}{engine:10}{count:6}")
