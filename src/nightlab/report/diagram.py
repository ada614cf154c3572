"""A network's layers as SVG: one row a layer, from the inputs down, with its connections in lanes at the left."""

import re
from typing import NamedTuple

from nightlab.evaluators.training.architecture import Architecture, Layer
from nightlab.report.rendering import render
from nightlab.report.wording import amount, one_line

MOST_LAYERS = 2000
_ROW, _LANE, _TOP, _MOST_LANES = 20, 13, 84, 24
_KINDS = {
    "input": ("#3c4043", "Input"),
    "linear": ("#1a66c2", "MatMul Gemm Einsum LinearClassifier LinearRegressor"),
    "convolution": ("#e07b00", "Conv ConvTranspose MaxPool AveragePool GlobalAveragePool"),
    "softmax, attention": ("#8e44ad", "Softmax LogSoftmax Attention"),
    "recurrent, lookup": ("#a0522d", "LSTM GRU RNN Loop Scan Gather"),
    "trees": ("#7a8b00", "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor"),
    "norm": (
        "#00969e",
        "LayerNormalization BatchNormalization GroupNormalization InstanceNormalization RMSNormalization",
    ),
    "activation": (
        "#12804a",
        "Relu LeakyRelu PRelu Gelu Erf Elu Selu Mish Sigmoid HardSigmoid HardSwish Softplus Tanh",
    ),
    "other": ("#80868b", ""),
}
_KIND_OF = {operator: kind for kind, (_, operators) in _KINDS.items() for operator in operators.split()}


class _Row(NamedTuple):
    layer: Layer
    x: int
    y: int
    colour: str
    shaded: bool
    outputs: list[str]


def layer_diagram(architecture: Architecture, title: str) -> str:
    """A whole SVG document. A line that passes other layers on its way is a skip connection, or another branch."""
    layers = architecture.layers[:MOST_LAYERS]
    lanes = lanes_of(layers)
    xs = [22 + _LANE * min(lane, _MOST_LANES) for lane in lanes]
    rows: list[_Row] = []
    edges, block, shaded = [], "", False
    for place, layer in enumerate(layers):
        y = _TOP + _ROW * place
        for source in dict.fromkeys(layer.sources):
            bend = f"V{y - _ROW}C{xs[source]} {y - 6} {xs[place]} {y - _ROW + 6} {xs[place]} {y}"
            edges.append((f"M{xs[source]} {rows[source].y}{bend}", place - source > 1))
        if layer.name and _block(layer.name) != block:
            block, shaded = _block(layer.name), not shaded
        outputs = [name for name, at in architecture.outputs.items() if at == place]
        rows.append(_Row(layer, xs[place], y, _KINDS[_KIND_OF.get(layer.operator, "other")][0], shaded, outputs))
    used = {row.colour for row in rows}
    cut = f", of which the first {len(layers)} are drawn" if len(layers) < len(architecture.layers) else ""
    return render(
        "diagram.svg",
        title=one_line(title, 110),
        facts=f"{one_line(architecture.family, 30)}: {architecture.parameters:,} parameters, "
        f"{amount(architecture.flops)} FLOPs an example, {len(architecture.layers)} layers{cut}",
        rows=rows,
        edges=edges,
        left=max(xs, default=0) + 40,
        bottom=_TOP + _ROW * len(rows),
        legend=[(kind, colour) for kind, (colour, _) in _KINDS.items() if colour in used],
    )


def lanes_of(layers: list[Layer]) -> list[int]:
    """A layer holds its lane down to the last one that reads it, so no line runs through a layer that it skips."""
    last_read = {source: place for place, layer in enumerate(layers) for source in layer.sources}
    held_until: list[int] = []
    lanes: list[int] = []
    for place, layer in enumerate(layers):
        free = [lane for lane, until in enumerate(held_until) if until <= place]
        lane = min({lanes[source] for source in layer.sources} & set(free) or free or [len(held_until)])
        held_until[lane : lane + 1] = [last_read.get(place, place + 1)]
        lanes.append(lane)
    return lanes


def _block(name: str) -> str:
    """`blocks.0` of `blocks.0.attention.query`."""
    parts = re.sub(r"(?<=\d)_\d+$", "", name).split(".")  # a second call of a module has such an ending
    return ".".join(parts[: next((place for place, part in enumerate(parts) if part.isdigit()), 0) + 1])
