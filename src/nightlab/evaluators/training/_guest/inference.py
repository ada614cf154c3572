"""Reads and runs networks. No code of the candidate's is in this sandbox, and no test label."""

import zlib
from typing import Any

import numpy as np
from onnx import ModelProto, numpy_helper

from . import Refused, classical
from .causality import cuts_within_budget, require_causal
from .describe import describe
from .graph import Graph, GraphRunner, read
from .sending import send

_BATCH_BYTES = 1 << 19


def solve(task: dict[str, Any], seed: int, time_limit: float) -> dict[str, Any]:
    """Check and describe the networks of a task, and send the driver their outputs on its inputs."""
    try:
        return _examine(task, np.random.default_rng(seed))
    except Refused as refusal:
        return {"refused": str(refusal)}


def _examine(task: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """The last network is the result; those before it are its checkpoints."""
    models, names = [read(network.tobytes()) for network in task["networks"]], task["outputs"]
    graph = Graph(models[-1], task["inputs"], names)
    if any(graph.values[name].shape[:1] != (1,) for name in names):
        raise Refused("each output must have the batch as its first axis")
    _require_room(task, graph)
    if task["tokens"]:
        if others := [node.op_type for node in graph.nodes if node.domain == classical.DOMAIN]:
            raise Refused(f"not a transformer: it has a {others[0]}")
        from .tokens import require_transformer

        require_transformer(graph, task["tokens"], task["inputs"][task["tokens"][0]][0].size)
    architecture = describe(graph)
    has_trees = not classical.TREES.isdisjoint(architecture["operators"])  # which grow as they learn
    for model in models[:-1]:
        more = describe(Graph(model, task["inputs"], names))["flops"] - architecture["flops"]
        if more > 0 or (more and not has_trees):
            raise Refused("the network's graph changed during training")

    rows = len(next(iter(task["inputs"].values())))
    for network, model in zip(task["networks"], models, strict=True):
        for check in task["causality"]:
            cuts = cuts_within_budget(architecture["flops"] * len(models), check["scored"][0].size, rows)
            # Seeded by the file: the same network gets the same verdict, and no script knows which cuts it will get.
            chance = np.random.default_rng(zlib.crc32(network))
            logits = check["label"] in task["classes"]
            require_causal(GraphRunner(model, task["threads"]), check, task["cuts"] or cuts, chance, logits=logits)
    size = max(_BATCH_BYTES // max(1, *(graph.values[name].nbytes for name in names)), 1)

    def run(model: ModelProto) -> dict[str, Any]:
        session, finite = GraphRunner(model, task["threads"]), True
        for batch in session.batches(task["inputs"], names, size):
            if any(values.shape[1:] != graph.values[name].shape[1:] for name, values in batch.items()):
                raise Refused("the network's graph changed during training")
            if not all(np.isfinite(values).all() for values in batch.values()):
                batch, finite = _cleaned(batch), False
            for name, values in batch.items():
                send(name, values)
        (probe,) = session.batches(task["probe"], names, len(next(iter(task["probe"].values()))))
        return {"probe": _cleaned({n: v.ravel()[: task["probe_size"]] for n, v in probe.items()}), "finite": finite}

    runs = list(map(run, models))
    for _ in range(task["redraws"]):
        run(_redrawn(models[-1], rng))
    return {"architecture": architecture, "runs": runs}


def _require_room(task: dict[str, Any], graph: Graph) -> None:
    """Logits must fit their labels, and all other outputs the driver's memory."""
    for name, (*positions, classes) in task["classes"].items():
        shape = graph.values[name].shape[1:]
        if not shape or [*shape[:-1]] != positions or shape[-1] < classes or graph.values[name].dtype.kind != "f":
            wanted = ", ".join([*map(str, positions), "classes"])
            raise Refused(f"`{name}` must be logits of the shape ({wanted}) an example, with a class for every label")
    each = sum(graph.values[name].nbytes for name in task["outputs"] if name not in task["classes"])
    total = each * len(next(iter(task["inputs"].values()))) * (len(task["networks"]) + task["redraws"])
    if total > task["most_mb"] << 20:
        raise Refused(
            f"its outputs on the test examples take {total >> 20:,} MB, over a quarter of memory_mb. If they are "
            "logits, name them in training.likelihood of problem.toml, and they are scored a batch at a time"
        )


def _cleaned(outputs: dict[str, Any]) -> dict[str, Any]:
    return {name: np.nan_to_num(values) for name, values in outputs.items()}


def _redrawn(model: ModelProto, rng: np.random.Generator) -> ModelProto:
    """The same graph, with each tensor of real numbers drawn anew from its own mean, spread and range."""

    def drawn(values: Any) -> Any:
        values = values.copy()
        if values.dtype.kind == "f" and (known := values[np.isfinite(values)].astype(float)).size > 1:
            anew = rng.normal(known.mean(), known.std(), known.size)
            values[np.isfinite(values)] = anew.clip(known.min(), known.max())
        return values

    copy = ModelProto()
    copy.CopyFrom(model)
    for tensor in copy.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(drawn(numpy_helper.to_array(tensor)), tensor.name))
    for node in copy.graph.node:
        classical.redraw(node, drawn)
    return copy
