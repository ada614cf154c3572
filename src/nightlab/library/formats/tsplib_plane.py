"""Any network as points in a plane: for solvers that know only coordinates, and for pictures."""

import math
from typing import Any

import numpy as np

from nightlab.library.formats.tsplib_distances import MAX_MATRIX_NODES, Network, between, degrees
from nightlab.library.formats.tsplib_file import Numbers

PLANAR = ("EUC_2D", "CEIL_2D", "ATT", "MAN_2D", "MAX_2D")
LANDMARKS = 64
EXTENT = 10_000  # so wide that a solver loses nothing by rounding its distances
UNROUNDED_EXTENT = 100_000


def solver_view(network: Network) -> dict[str, Any]:
    """`coords` always; `matrix` too where EUC_2D does not give the distances, if it fits."""
    if network["kind"] == "EUC_2D" and network["unrounded"]:
        return {"coords": _magnified(network["points"])}
    view = {"coords": network["points"] if network["kind"] in PLANAR else layout(network)}
    if network["matrix"] is not None:
        view["matrix"] = network["matrix"]
    elif network["kind"] != "EUC_2D" and network["count"] <= MAX_MATRIX_NODES:
        view["matrix"] = all_distances(network)
    return view


def all_distances(network: Network) -> Any:
    """The matrix, computed a row at a time."""
    nodes = np.arange(network["count"])
    return np.array([between(network, node, nodes) for node in nodes[:, None]])


def _magnified(points: Numbers) -> Numbers:
    """The points, times a power of ten that makes a solver's own rounding of edges negligible."""
    extent = np.ptp(points, axis=0).max()
    return points * 10.0 ** max(0, math.ceil(math.log10(UNROUNDED_EXTENT / extent))) if extent else points


def layout(network: Network) -> Numbers:
    """Points whose distances are roughly in proportion to the network's: landmark multidimensional scaling."""
    nodes = np.arange(network["count"])
    marks = np.unique(np.linspace(0, nodes[-1], LANDMARKS).astype(np.int64))
    far = np.array([np.minimum(between(network, m, nodes), between(network, nodes, m)) for m in marks[:, None]], float)
    if network["matrix"] is not None:  # a huge weight that forbids an edge says nothing of where its ends lie
        for row, mark in enumerate(marks):
            far = np.minimum(far, far[:, mark, None] + far[row])
    centred = far**2 - (far[:, marks] ** 2).mean(axis=1, keepdims=True)
    centred -= centred.mean(axis=0)
    spreads, axes = np.linalg.eigh(-centred[:, marks] / 2)
    spreads, axes = spreads[:-3:-1], axes[:, :-3:-1]
    points = centred.T @ axes / np.sqrt(np.where(spreads > 1e-9 * spreads[0], spreads, np.inf))
    points -= points.min(axis=0)
    return np.asarray(np.round(points * EXTENT / (points.max() or 1)))


def canvas(network: Network, axes: Any) -> Any:
    """Prepare the axes, and say where on them each node lies."""
    axes.set_aspect("equal", adjustable="datalim")
    if network["kind"] == "GEO":
        axes.set(xlabel="longitude", ylabel="latitude")
        return degrees(network)[:, ::-1]
    for name in ("points", "display"):
        if network[name] is not None:
            return network[name][:, :2]
    axes.set(xticks=[], yticks=[], xlabel="positions estimated from the distances")
    return layout(network)
