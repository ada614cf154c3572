"""Trees and linear models: the operators of ONNX's `ai.onnx.ml`, which keep their numbers in attributes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, numpy_helper

DOMAIN = "ai.onnx.ml"
TREES = frozenset({"TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"})
_WEIGHED = {"LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor"}
KNOWN = TREES | _WEIGHED | {"Scaler", "Normalizer", "Imputer", "Binarizer", "OneHotEncoder", "ArrayFeatureExtractor"}
_TEXT = (b"BRANCH_", b"LEAF")  # the only lists of strings are those of a node's comparison


def _tables(node: NodeProto) -> Iterator[tuple[AttributeProto, Any]]:
    """Its lists of numbers. Hit rates are a hint for speed, and reach no output."""
    for found in node.attribute if node.domain == DOMAIN else ():
        values = numpy_helper.to_array(found.t) if found.HasField("t") else np.array([*found.floats, *found.ints])
        if values.size and "hitrates" not in found.name:
            yield found, values


def holds_text(node: NodeProto) -> bool:
    """Such as the names of classes."""
    return node.domain == DOMAIN and any(not s.startswith(_TEXT) for found in node.attribute for s in found.strings)


def stored(node: NodeProto) -> int:
    """How many numbers it keeps."""
    return sum(values.size for _, values in _tables(node))


def flops(node: NodeProto, rows: int, size: int) -> int:
    """A tree costs a comparison for each step of its longest path, and an addition. `size` is that of the result."""
    if node.op_type not in TREES:
        return 2 * rows * stored(node) if node.op_type in _WEIGHED else 2 * size
    table = {found.name: values.tolist() for found, values in _tables(node)}
    yes, no = table.get("nodes_truenodeids", []), table.get("nodes_falsenodeids", [])
    children: dict[object, list[object]]
    if node.op_type == "TreeEnsemble":
        ends = zip(yes, table["nodes_trueleafs"], no, table["nodes_falseleafs"], strict=True)
        children = {
            at: [None if a_ends else a, None if b_ends else b] for at, (a, a_ends, b, b_ends) in enumerate(ends)
        }
        roots = table["tree_roots"]
    else:
        names = [*zip(table.get("nodes_treeids", []), table.get("nodes_nodeids", []), strict=True)]
        modes: Any = next((found.strings for found in node.attribute if found.name == "nodes_modes"), [])
        rest = zip(names, yes, no, modes, strict=True)
        children = {(tree, at): [(tree, a), (tree, b)] for (tree, at), a, b, mode in rest if mode != b"LEAF"}
        roots = [*{name[0]: name for name in reversed(names)}.values()]  # each tree's first node
    steps = 0
    for root in roots:
        level = {root}
        while level and steps <= len(roots) * (len(children) + 1):
            steps, level = steps + 1, {child for at in level for child in children.get(at, ())}
    return rows * steps


def redraw(node: NodeProto, drawn: Callable[[Any], Any]) -> None:
    """Replace its thresholds and weights."""
    for found, values in _tables(node):
        if found.floats:
            found.floats[:] = drawn(values).tolist()
        elif found.HasField("t"):
            found.t.CopyFrom(numpy_helper.from_array(drawn(values), found.t.name))
