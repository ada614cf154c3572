"""A graph's layers, size and cost, in the fields of `Architecture`."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from onnx import NodeProto

from . import classical, operators
from .graph import Graph

_INCIDENTAL = operators.ACTIVATIONS | (operators.NORMS - {"Softmax"}) | {"IsNaN", "Where", "Pad", "Neg"}
_ALIKE = {"Gemm": "MatMul", "Einsum": "MatMul", "Sub": "Add", "Sum": "Add", "Div": "Mul", "Cos": "Sin"}


def describe(graph: Graph) -> dict[str, Any]:
    """A graph's layers, size and family, as the fields of an `Architecture`."""
    counter = _Counter(graph)
    layers = [_layer("Input", name, [], graph.values[name].shape, 0, 0) for name in graph.inputs]
    place = {name: index for index, name in enumerate(graph.inputs)}
    kinds = Counter[str]()
    for node in graph.nodes:
        if (result := graph.result(node)) not in graph.varying:
            continue
        kinds[node.op_type] += 1
        values = operators.operands(node)[0]
        sources = list(dict.fromkeys(place[name] for name in values if name in graph.varying))
        if not _only_rearranges(graph, node):
            shape = graph.values[result].shape
            cost = operators.flops(node, [graph.values[name].shape for name in values], shape)
            if node.domain == classical.DOMAIN:
                cost = classical.flops(node, math.prod(shape[:1]), graph.values[result].size)
                values = [result]  # its numbers are its own
            name = ".".join(node.name.strip("/").split("/")[:-1])[-80:]
            layers.append(_layer(node.op_type, name, sources, shape, counter.new(values), cost))
            sources = [len(layers) - 1]
        place |= dict.fromkeys(node.output, sources[0])
    counter.new(graph.outputs)
    return {
        "layers": layers,
        "outputs": {name: place[name] for name in graph.outputs if name in place},
        "parameters": counter.total,
        "flops": sum(layer["flops"] for layer in layers),
        "operators": dict(sorted(kinds.items())),
        "family": _family(layers),
        "fingerprint": _fingerprint(layers),
    }


def _layer(kind: str, name: str, sources: list[int], shape: Iterable[int], size: int, cost: int) -> dict[str, Any]:
    return {"operator": kind, "name": name, "sources": sources, "shape": [*shape], "parameters": size, "flops": cost}


def _only_rearranges(graph: Graph, node: NodeProto) -> bool:
    picks_one = node.op_type == "Gather" and node.input[1] not in graph.varying and not graph.values[node.input[1]].ndim
    return node.op_type in operators.LAYOUT or node.op_type in operators.CASTS or picks_one


class _Counter:
    """Counts each stored number that can reach a result, of whatever type and however it is kept."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._seen: set[str] = set()
        self._scalars: set[object] = set()
        self._nodes: set[str] = set()
        self.total = 0

    def new(self, names: Iterable[str]) -> int:
        graph, pending, before = self._graph, list(names), self.total
        while pending:
            if (name := pending.pop()) in self._seen or name in graph.inputs:
                continue
            self._seen.add(name)
            node, value = graph.maker.get(name), graph.values[name]
            if node and graph.result(node) not in self._nodes:  # it may have several results
                self._nodes.add(graph.result(node))
                self.total += classical.stored(node)
            # A shape, read as numbers, is one more way to store them.
            if node and node.op_type not in (*operators.MEASURES, "ConstantOfShape"):
                pending += operators.operands(node)[0]
            elif value.size == 1 or (node and node.op_type == "ConstantOfShape" and value.size):
                self.total += value.flat[0].item() not in self._scalars
                self._scalars.add(value.flat[0].item())
            else:
                self.total += value.size
        return self.total - before


def _family(layers: list[dict[str, Any]]) -> str:
    def weighs(layer: dict[str, Any]) -> bool:
        return layer["operator"] == "Softmax" or (
            layer["operator"] == "Where" and any(layers[source]["operator"] == "Softmax" for source in layer["sources"])
        )

    kinds = {layer["operator"] for layer in layers}
    products = [layer for layer in layers if layer["operator"] in operators.PRODUCTS and len(layer["sources"]) > 1]
    found = {
        "transformer": any(weighs(layers[source]) for layer in products for source in layer["sources"]),
        "convolutional": bool(kinds & operators.CONVOLUTIONS),
        "recurrent": bool(kinds & operators.RECURRENT),
        "trees": bool(kinds & classical.TREES),
    }
    names = [name for name, present in found.items() if present]
    return "hybrid" if len(names) > 1 else names[0] if names else "dense"


def _fingerprint(layers: list[dict[str, Any]]) -> str:
    """Which kinds of step feed which. Biases, scalings, norms and activations are passed over."""
    ends: list[set[str]] = []
    links: set[tuple[str, str]] = set()
    for layer in layers:
        kind, joins = _ALIKE.get(layer["operator"], layer["operator"]), len(layer["sources"]) > 1
        before = set().union(*(ends[source] for source in layer["sources"]))
        if kind in _INCIDENTAL or (kind in ("Add", "Mul") and not joins) or (kind == "Mul" and _gates(layers, layer)):
            ends.append(before)
        else:
            step = f"{kind}*" if joins else kind
            links.update((earlier, step) for earlier in before)
            ends.append({step})
    return hashlib.sha256(repr(sorted(links)).encode()).hexdigest()[:10]


def _gates(layers: list[dict[str, Any]], product: dict[str, Any]) -> bool:
    """Whether it is x * f(x), which is how GELU and SiLU are exported."""

    def origin(place: int) -> int:
        layer = layers[place]
        plain = layer["operator"] in operators.ELEMENTWISE and len(layer["sources"]) == 1
        return origin(layer["sources"][0]) if plain and layer["operator"] not in ("Sin", "Cos") else place

    return len(set(map(origin, product["sources"]))) == 1
