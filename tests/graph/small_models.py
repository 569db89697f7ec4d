"""Writes small ONNX models, and holds our results against onnxruntime's."""

import numpy as np

import npu_emu
from support import need_module

onnx = need_module("onnx")
onnxruntime = need_module("onnxruntime")
need_module("onnxscript")
helper = onnx.helper


class Model:
    """`model.Relu(x)` adds a node and gives its output. An array or a number becomes a constant."""

    def __init__(self, seed=0, opset=20, dtype=np.float32):
        self.random, self.opset, self.dtype = np.random.default_rng(seed), opset, dtype
        self.feeds, self.constants, self.nodes = {}, {}, []

    def normal(self, *shape, scale=1.0):
        return (scale * self.random.standard_normal(shape)).astype(self.dtype)

    def input(self, *shape):
        return self.feed(self.normal(*shape))

    def feed(self, array):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = np.asarray(array)
        return name

    def weights(self, *shape, fan_in=1):
        return self.normal(*shape, scale=fan_in**-0.5)

    def __getattr__(self, kind):
        def add(*inputs, outputs=1, name=None, **attributes):
            name = name or f"{kind.lower()}{len(self.nodes)}"
            results = [f"{name}_{index}" for index in range(outputs)]
            operands = [self._operand(value) for value in inputs]
            self.nodes.append(helper.make_node(kind, operands, results, name, **attributes))
            return results if outputs > 1 else results[0]

        return add

    def _operand(self, value):
        if isinstance(value, str):
            return value
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value, self.dtype if isinstance(value, float) else None)
        return name

    def proto(self, *outputs):
        """By default, its output is that of the last node."""
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in self.feeds.items()
        ]
        results = map(helper.make_empty_tensor_value_info, outputs or self.nodes[-1].output)
        constants = [onnx.numpy_helper.from_array(a, name) for name, a in self.constants.items()]
        graph = helper.make_graph(self.nodes, "model", inputs, list(results), constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def save(self, path, **options):
        onnx.save(self.proto(), path, **options)
        return path

    def check(self, *outputs, chip="910b", tolerance=4e-3, **options):
        """Runs it, and gives the result if that has no findings and agrees with onnxruntime."""
        proto = self.proto(*outputs)
        result = npu_emu.load_graph(proto, **options).run(self.feeds, chip=chip, threads=1)
        assert result.findings == []
        expected = session(proto.SerializeToString()).run(None, self.feeds)
        for (name, found), wanted in zip(result.outputs.items(), expected, strict=True):
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), name
            largest = np.max(np.abs(wanted), where=np.isfinite(wanted), initial=0.1)
            np.testing.assert_allclose(found, wanted, 0, tolerance * float(largest), err_msg=name)
        return result


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Its own fusions would make it less of an independent witness.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def operators(result, engine="ai_core"):
    """The operators of that engine's tasks, without the copies that were added for them."""
    tasks = (task for task in result.tasks if task.engine == engine)
    return [task.operator for task in tasks if task.operator not in ("Cast", "TransData")]


def cosine(found, expected):
    found, expected = (np.asarray(array, np.float64).ravel() for array in (found, expected))
    return found @ expected / (np.linalg.norm(found) * np.linalg.norm(expected))
