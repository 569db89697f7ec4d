"""Reads an ONNX file, and refuses one that cannot be run."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
from google.protobuf.message import DecodeError
from onnx_ir.passes import common

from ..diag.spelling import did_you_mean
from ..errors import FileError, LaunchError
from ..host.files import PathLike, file_errors

# The libraries log what they skip. Without a handler, Python would print that on standard error.
for _library in ("onnx_ir", "onnxscript"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_model(source: PathLike | onnx.ModelProto) -> ir.Model:
    """The model with its functions inlined, and its nodes named and in order."""
    if isinstance(source, onnx.ModelProto):
        name, folder, proto = "the model", Path.cwd(), source
    elif isinstance(source, str | os.PathLike):
        name, folder, proto = os.fspath(source), Path(source).absolute().parent, _parse(source)
    else:
        message = f"the model is a {type(source).__name__}, but must be a path or a ModelProto"
        raise LaunchError.saying(message)
    if not proto.graph.output or not proto.opset_import:
        raise _damaged(name, "it has no outputs, or no opset")
    with library_errors(f"cannot read {name}"):
        model = ir.from_proto(proto)
        common.TopologicalSortPass()(model)
        common.InlinePass()(model)
        common.NameFixPass()(model)
        _check_names(model, name)
        for node in model.graph.all_nodes():
            _check_operator(node, model)
        for tensor in _stored_tensors(model):
            _check_data(tensor, name, folder)
    for value in model.graph.inputs:
        if value.type is None and not value.is_initializer():
            raise _damaged(name, f"its input {value.name} has no type")
    return model


def data_files(model: ir.Model) -> set[str]:
    """The files of external data that the model reads."""
    tensors = _stored_tensors(model)
    return {os.fspath(tensor.path) for tensor in tensors if isinstance(tensor, ir.ExternalTensor)}


@contextmanager
def library_errors(context: str, fix: str = "") -> Iterator[None]:
    """The ONNX libraries answer a bad model or a bad value with exceptions of any class."""
    try:
        with np.errstate(all="ignore"):  # NaN and inf are results like any other here
            yield
    except (LaunchError, MemoryError):
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise LaunchError.saying(f"{context}: {reason[:300]}", fix=fix) from None


def _parse(path: PathLike) -> onnx.ModelProto:
    with file_errors(path, "read"):
        if Path(path).stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
            raise _damaged(path, "an ONNX file has at most 2 GiB, with larger weights beside it")
        try:
            return onnx.load(path, format="protobuf", load_external_data=False)
        except DecodeError:
            raise _damaged(path, "it is cut short, or of another kind") from None


def _damaged(name: PathLike, reason: str) -> FileError:
    return FileError.saying(f"{os.fspath(name)} is not a valid ONNX model: {reason}")


def _check_names(model: ir.Model, name: str) -> None:
    """protobuf gives bytes for a string that is not UTF-8."""
    texts: list[object] = [model.graph.name, *model.opset_imports]
    texts += (value.name for value in (*model.graph.inputs, *model.graph.outputs))
    for node in model.graph.all_nodes():
        values = filter(None, (*node.inputs, *node.outputs))
        texts += (node.name, node.op_type, node.domain, *(value.name for value in values))
    if any(isinstance(text, bytes) for text in texts):
        raise _damaged(name, "it has a name that is not UTF-8")


def _check_operator(node: ir.Node, model: ir.Model) -> None:
    version = model.opset_imports.get(node.domain)
    if version is not None and onnx.defs.has(node.op_type, version, node.domain):
        return
    operator = ".".join(filter(None, (node.domain, node.op_type)))
    fix = "export the model with standard ONNX operators only"
    if version is not None and onnx.defs.has(node.op_type, node.domain):
        fix = f"opset {version} does not have it yet: export the model with a later one"
    elif not node.domain:
        known = {schema.name for schema in onnx.defs.get_all_schemas()}
        fix = did_you_mean(node.op_type, sorted(known)) or fix
    raise LaunchError.saying(f"node {node.name} has the unknown operator {operator}", fix=fix)


def _stored_tensors(model: ir.Model) -> Iterator[ir.TensorProtocol]:
    for graph in model.graphs():
        for value in graph.initializers.values():
            if value.const_value is not None:
                yield value.const_value
    for node in model.graph.all_nodes():
        for attribute in node.attributes.values():
            if attribute.type is ir.AttributeType.TENSOR:
                yield attribute.as_tensor()


def _check_data(tensor: ir.TensorProtocol, name: str, folder: Path) -> None:
    if not isinstance(tensor, ir.ExternalTensor):
        return
    tensor.base_dir = folder
    what = f"{name} keeps {tensor.name} in {os.fspath(tensor.location)}"
    with library_errors(f"{what}, which cannot be read"):
        path = Path(tensor.path).resolve()
        if not path.is_relative_to(folder.resolve()):
            fix = "copy the data, not a link to it, into that folder, and name it from there"
            raise FileError.saying(f"{what}, which is outside the model's folder", fix=fix)
        if not path.is_file():
            fix = "a model's data files must be copied along with it"
            raise FileError.saying(f"{what}, which is missing", fix=fix)
        if path.stat().st_size < (tensor.offset or 0) + tensor.nbytes:
            raise FileError.saying(f"{what}, which is cut short")
