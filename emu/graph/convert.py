"""Makes a Network of an ONNX model. It works out every shape, and checks each node on the way."""

from collections.abc import Iterator

import numpy as np
import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper

from ..errors import LaunchError
from ..host.resources import describe_bytes, host_memory
from .model import library_errors
from .network import Network, Operator, Tensor

_MOST_SHAPE_DATA = 1024  # a constant with more elements cannot be a shape or a list of sizes


def to_network(model: ir.Model) -> Network:
    graph = model.graph
    inputs, outputs = [str(v.name) for v in graph.inputs], [str(v.name) for v in graph.outputs]
    network = Network(dict(model.opset_imports), inputs, outputs)
    for value in graph.inputs:
        network.tensors[str(value.name)] = _typed(ir.serde.serialize_value(value).type)
    for name, value in graph.initializers.items():
        network.tensors[name] = _constant(name, value.const_value)
    for node in graph:
        stored = ir.convenience.get_const_tensor(node.outputs[0]) if node.outputs else None
        if stored is not None and node.op_type == "Constant":
            network.tensors[str(node.outputs[0].name)] = _constant(str(node.name), stored)
        else:
            _add_node(network, node)
    for name in outputs:
        if name not in network.tensors:
            raise LaunchError.saying(f"nothing in the model computes its output {name}")
    for name, tensor in network.tensors.items():
        if tensor.nbytes > host_memory():
            size = describe_bytes(tensor.nbytes)
            raise LaunchError.saying(f"the model is too large: {name} is {tensor}, which is {size}")
    return network


def _constant(name: str, stored: ir.TensorProtocol | None) -> Tensor:
    assert stored is not None
    with library_errors(f"the model's constant {name} is damaged"):
        value = stored.numpy()
        declared = helper.make_tensor_type_proto(stored.dtype, value.shape)
    return Tensor(value.dtype, value.shape, value, declared)


def _typed(declared: onnx.TypeProto | None) -> Tensor:
    if declared is None or not declared.tensor_type.elem_type:
        return Tensor(None, None, declared=declared)
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type))
    axes = declared.tensor_type.shape.dim
    known = declared.tensor_type.HasField("shape") and all(
        axis.HasField("dim_value") and axis.dim_value >= 0 for axis in axes
    )
    shape = tuple(axis.dim_value for axis in axes) if known else None
    return Tensor(dtype, shape, declared=declared)


def _add_node(network: Network, node: ir.Node) -> None:
    proto = ir.serde.serialize_node(node)
    inputs = [*proto.input, *dict.fromkeys(_captured(node))]
    for name in filter(None, inputs):
        if name not in network.tensors:
            raise LaunchError.saying(f"node {node.name} reads {name}, which nothing computes")
    attributes = {name: attribute.value for name, attribute in node.attributes.items()}
    outputs = list(proto.output)
    operator = Operator(node.op_type, str(node.name), inputs, outputs, attributes, proto)
    types = _infer(network, operator, proto)
    for name in filter(None, outputs):
        network.tensors[name] = _typed(types.get(name))
    network.append(operator)


def _captured(node: ir.Node) -> Iterator[str]:
    """The tensors of the main graph that the node's branches and loop bodies read."""
    for attribute in node.attributes.values():
        if attribute.type is ir.AttributeType.GRAPH:
            for inner in attribute.as_graph().all_nodes():
                for value in inner.inputs:
                    if value is not None and value.graph is node.graph:
                        yield str(value.name)


def _infer(network: Network, operator: Operator, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
    inputs = {name: network.tensors[name] for name in operator.inputs if name}
    types = {name: tensor.declared for name, tensor in inputs.items() if tensor.declared}
    if len(types) < len(inputs):
        return {}
    data = {
        name: numpy_helper.from_array(tensor.value)
        for name, tensor in inputs.items()
        if tensor.value is not None and tensor.value.size <= _MOST_SHAPE_DATA
    }
    version = network.opsets[node.domain]
    if operator.attributes.get("ceil_mode"):
        # Older schemas count a last output that starts in the padding, though no runtime does.
        version = max(version, 22)
    schema = onnx.defs.get_schema(node.op_type, version, node.domain)
    opsets = [helper.make_opsetid(*opset) for opset in network.opsets.items()]
    operands = ", ".join(map(str, inputs.values()))
    with library_errors(f"node {operator.name}, {operator.kind}({operands}), is not valid"):
        return onnx.shape_inference.infer_node_outputs(
            schema, node, types, data, opset_imports=opsets
        )
