"""An ONNX file, checked, and run once so that every value's shape is known."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as state

from . import Refused, classical, operators

MAX_NODES = 20_000
_KNOWN = dict.fromkeys(("", "ai.onnx"), operators.KNOWN | {"Constant"}) | {classical.DOMAIN: classical.KNOWN}
Arrays = Mapping[str, Any]
_ERRORS = (
    *(error for error in vars(state).values() if isinstance(error, type) and issubclass(error, Exception)),
    *(DecodeError, RuntimeError, ValueError, TypeError),
)


@contextlib.contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise Refused(f"the network is not ONNX that runs: {' '.join(str(error).split())[:400]}") from error


class GraphRunner:
    """Runs a graph with ONNX Runtime."""

    def __init__(self, model: ModelProto, threads: int, *, optimise: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 4
        if not optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with _running():
            self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        self._inputs = [found.name for found in self._session.get_inputs()]

    def one(self, inputs: Arrays, row: int, wanted: Sequence[str]) -> list[Any]:
        """A batch of one: no example can see another, whose input might be its answer."""
        with _running():
            return list(self._session.run(wanted, {name: inputs[name][row : row + 1] for name in self._inputs}))

    def batches(self, inputs: Arrays, wanted: Sequence[str], size: int) -> Iterator[dict[str, Any]]:
        """The outputs of `size` examples at a time, each of which has run alone."""
        count = len(next(iter(inputs.values())))
        for first in range(0, count, size):
            rows = [self.one(inputs, row, wanted) for row in range(first, min(first + size, count))]
            yield {name: np.concatenate(values) for name, values in zip(wanted, zip(*rows, strict=True), strict=True)}


def read(content: bytes) -> ModelProto:
    """The model, with all that it stores among its initializers."""
    with _running():
        model = onnx.load_from_string(content)
        graph = model.graph
        if len(graph.node) > MAX_NODES:
            raise Refused(f"the graph has over {MAX_NODES:,} operators")
        if model.functions or graph.sparse_initializer:
            raise Refused("the graph has functions or sparse tensors; export a plain one")
        for place in reversed(range(len(graph.node))):
            node = graph.node[place]
            if node.op_type == "ZipMap" or classical.holds_text(node):
                raise Refused("the graph's classes must be numbers, and its probabilities an array: use zipmap=False")
            if node.op_type not in _KNOWN.get(node.domain, ()):
                raise Refused(f"the operator {node.op_type[:60]} is not allowed: its cost cannot be counted")
            if node.op_type == "Constant":
                graph.initializer.append(_stored(node))
                del graph.node[place]
        names = [name for node in graph.node for name in (node.name, *node.input, *node.output)]
        if not all(isinstance(name, str) for name in names):
            raise Refused("the graph has names that are not UTF-8")
        if any(t.data_location == TensorProto.EXTERNAL or t.data_type == TensorProto.STRING for t in graph.initializer):
            raise Refused("the graph holds text, or refers to other files")
    return model


def _stored(node: NodeProto) -> TensorProto:
    (value,) = node.attribute
    tensor = TensorProto()
    if value.type == AttributeProto.TENSOR:
        tensor.CopyFrom(value.t)
    else:
        kind = np.float32 if "float" in value.name else np.int64
        tensor = numpy_helper.from_array(np.array(onnx.helper.get_attribute_value(value), kind))
    tensor.name = node.output[0]
    return tensor


class Graph:
    """Only the part of a model that its outputs depend on."""

    def __init__(self, model: ModelProto, inputs: Arrays, outputs: Sequence[str]) -> None:
        graph, self.outputs = model.graph, outputs
        self.opset = max((found.version for found in model.opset_import if found.domain in ("", "ai.onnx")), default=1)
        with _running():
            self.stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.inputs = [found.name for found in graph.input if found.name not in self.stored]
        if not set(self.inputs) <= inputs.keys() or not set(outputs) <= {found.name for found in graph.output}:
            raise Refused(f"the graph must take {', '.join(inputs)} and give {', '.join(outputs)}")

        needed, self.nodes = set(outputs), list[NodeProto]()
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                self.nodes.append(node)
        self.nodes.reverse()
        self.maker = {name: node for node in self.nodes for name in node.output if name}
        self.varying = self._varying()

        opened = ModelProto()
        opened.CopyFrom(model)
        del opened.graph.output[:]
        opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.maker)
        made = GraphRunner(opened, 1, optimise=False).one(inputs, 0, list(self.maker))
        given = {name: inputs[name][:1] for name in self.inputs}
        self.values: dict[str, Any] = self.stored | given | dict(zip(self.maker, made, strict=False))

    def _varying(self) -> set[str]:
        """The values that depend on the example."""
        varying, defined = set(self.inputs), {"", *self.inputs, *self.stored}
        for node in self.nodes:
            if not defined.issuperset(node.input) or defined.intersection(filter(None, node.output)):
                raise Refused("the graph's operators are out of order, or two give the same name")
            defined.update(node.output)
            values, form = operators.operands(node)
            sized_by = node.input if node.op_type == "Range" else form
            if node.op_type not in (*operators.MEASURES, "CastLike", "EyeLike") and varying.intersection(sized_by):
                raise Refused(f"the size of {node.op_type}'s result depends on the data, so its cost cannot be counted")
            if varying.intersection(values):
                varying.update(filter(None, node.output))
        if not defined.issuperset(self.outputs):
            raise Refused("nothing in the graph gives one of its outputs")
        return varying

    def result(self, node: NodeProto) -> str:
        return str(next(name for name in node.output if name))
