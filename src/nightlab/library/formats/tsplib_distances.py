"""The nodes of a TSPLIB file, and the distances between them as TSPLIB defines them.

A network is a dict: `kind` (the EDGE_WEIGHT_TYPE), `count`, and the arrays `points`, `matrix` and `display`, each
None where the file has none. Its other keys are the fields of `Convention`.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightlab.library.formats.tsplib_conventions import convention_of
from nightlab.library.formats.tsplib_file import MAX_NODES, Entries, Numbers

Network = dict[str, Any]
Nodes = NDArray[np.int64]

MAX_MATRIX_NODES = 5_000
MEAN_EARTH_RADIUS = 6371.0088  # in kilometres
NETWORK_ENTRIES = {
    *("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE"),
    *("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION"),
}


_CUT_WOULD_MATTER = {
    *("CAPACITY", "NODE_COORD_SECTION", "DEMAND_SECTION", "EDGE_WEIGHT_SECTION", "TIME_WINDOW_SECTION"),
    *("SERVICE_TIME", "SERVICE_TIME_SECTION", "VEHICLES", "DISTANCE", "VEHICLES_MAX_DISTANCE"),
}


def _squares(a: Numbers, b: Numbers) -> Any:
    return ((a - b) ** 2).sum(axis=-1)


def degrees(network: Network) -> Numbers:
    """The latitudes and longitudes of a GEO network, in decimal degrees."""
    return network["points"] if network["decimal_degrees"] else _from_minutes(network["points"])


def _from_minutes(points: Numbers) -> Numbers:
    """GEO writes 38 degrees and 24 minutes as 38.24. The degrees are cut off, not rounded, as TSPLIB's FAQ says."""
    whole = np.trunc(points)
    return whole + 5.0 * (points - whole) / 3.0


def _geographical(a: Numbers, b: Numbers) -> Any:
    a, b = (3.141592 * _from_minutes(points) / 180.0 for points in (a, b))  # the published optima use this short pi
    across, apart, together = np.cos(a[..., 1] - b[..., 1]), a[..., 0] - b[..., 0], a[..., 0] + b[..., 0]
    cosine = 0.5 * ((1.0 + across) * np.cos(apart) - (1.0 - across) * np.cos(together))
    return 6378.388 * np.arccos(np.clip(cosine, -1, 1))


def _great_circle(a: Numbers, b: Numbers) -> Any:
    """Kilometres between points in decimal degrees, by the haversine formula."""
    a, b = np.radians(a), np.radians(b)
    halves = np.sin((a - b) / 2) ** 2
    haversine = halves[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * halves[..., 1]
    return 2 * MEAN_EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def _nearest(lengths: Numbers) -> Any:
    return np.floor(lengths + 0.5)


# For each EDGE_WEIGHT_TYPE, the length of an edge and how TSPLIB makes a whole number of it.
FORMULAS: dict[str, tuple[Callable[[Numbers, Numbers], Any], Callable[[Numbers], Any]]] = {
    **dict.fromkeys(("EUC_2D", "EUC_3D"), (lambda a, b: np.sqrt(_squares(a, b)), _nearest)),
    **dict.fromkeys(("MAN_2D", "MAN_3D"), (lambda a, b: np.abs(a - b).sum(axis=-1), _nearest)),
    **dict.fromkeys(("MAX_2D", "MAX_3D"), (lambda a, b: np.abs(a - b).max(axis=-1), _nearest)),
    "CEIL_2D": (lambda a, b: np.sqrt(_squares(a, b)), np.ceil),
    "ATT": (lambda a, b: np.sqrt(_squares(a, b) / 10.0), np.ceil),
    "GEO": (_geographical, lambda lengths: np.floor(lengths + 1.0)),
}

# Which cells a format lists, row by row. One triangle by columns is the other triangle by rows.
CELLS: dict[str, Callable[[Nodes, Nodes], Any]] = {
    "FULL_MATRIX": lambda row, column: (row >= 0) & (column >= 0),
    **dict.fromkeys(("UPPER_ROW", "LOWER_COL"), np.less),
    **dict.fromkeys(("LOWER_ROW", "UPPER_COL"), np.greater),
    **dict.fromkeys(("UPPER_DIAG_ROW", "LOWER_DIAG_COL"), np.less_equal),
    **dict.fromkeys(("LOWER_DIAG_ROW", "UPPER_DIAG_COL"), np.greater_equal),
}


def read_network(entries: Entries) -> Network:
    """The nodes of a file, and all that decides the distances between them."""
    declared = entries["EDGE_WEIGHT_TYPE"]
    kind, matrix, points, display = declared.word, None, None, None
    if kind != "EXPLICIT" and kind not in FORMULAS:
        raise ValueError(f"{declared} is {kind}, and this problem takes {', '.join(FORMULAS)} and EXPLICIT.")
    count = _count(entries, kind)
    if kind == "EXPLICIT":
        matrix = _matrix(entries, count)
        for name in ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION"):
            if name in entries and entries[name].text.strip():
                solid = len(next(entries[name].rows())[1].split()) == 4
                display = entries[name].table(count, "node x y z" if solid else "node x y")[:, :2]
    elif "EDGE_WEIGHT_SECTION" in entries:
        raise ValueError(f"{declared} is {kind}, but there is an EDGE_WEIGHT_SECTION. To use it, write EXPLICIT.")
    else:
        points = entries["NODE_COORD_SECTION"].table(count, "node x y z" if "3D" in kind else "node x y")
    _refuse_if_cut(entries)
    network = {"kind": kind, "count": count, "points": points, "matrix": matrix, "display": display}
    return network | convention_of(entries, kind, points)._asdict()


def _refuse_if_cut(entries: Entries) -> None:
    """A file that stops inside a number still parses. That is harmless only where the number is not used."""
    last = entries.open_end
    if last is None or last.name not in _CUT_WOULD_MATTER:
        return
    if last.name == "EDGE_WEIGHT_SECTION" and re.search("FULL|DIAG", entries["EDGE_WEIGHT_FORMAT"].word):
        return  # it ends with the diagonal
    raise ValueError(
        f"{last} stops at '{last.text.split()[-1][:40]}' with no line end and no EOF, so the file may have been cut "
        "short. If that number is whole, add a last line that says EOF."
    )


def _count(entries: Entries, kind: str) -> int:
    if "DIMENSION" in entries or kind == "EXPLICIT":
        source = entries["DIMENSION"]
        count = source.number()
    else:
        source = entries["NODE_COORD_SECTION"]
        count = sum(1 for _ in source.rows())
    limit = MAX_MATRIX_NODES if kind == "EXPLICIT" else MAX_NODES
    if count != int(count) or not 2 <= count <= limit:
        raise ValueError(f"{source} gives {count:.15g} nodes; with {kind} there may be 2 to {limit:,}.")
    return int(count)


def _matrix(entries: Entries, count: int) -> NDArray[Any]:
    declared, section = entries["EDGE_WEIGHT_FORMAT"], entries["EDGE_WEIGHT_SECTION"]
    if (form := declared.word) not in CELLS:
        raise ValueError(f"{declared} is {form}, and EXPLICIT takes {', '.join(CELLS)}.")
    nodes = np.arange(count)
    listed, values = CELLS[form](nodes[:, None], nodes), section.numbers()
    if len(values) != listed.sum():
        raise ValueError(f"{section} has {len(values)} numbers, but {form} of {count} nodes has {listed.sum()}.")
    matrix = np.zeros((count, count), np.int64 if (values == np.floor(values)).all() else np.float64)
    matrix[listed] = values
    if form != "FULL_MATRIX":
        matrix.T[listed] = values
    np.fill_diagonal(matrix, 0)  # files put 9999 or -1 there
    if matrix.min() < 0:
        start, end = divmod(int(matrix.argmin()), count)
        raise ValueError(f"{section} has a negative distance from node {start + 1} to node {end + 1}.")
    return matrix


def reordered(network: Network, order: Nodes) -> Network:
    """The network with its nodes in another order."""
    moved = {name: network[name][order] for name in ("points", "display") if network[name] is not None}
    if network["matrix"] is not None:
        moved["matrix"] = network["matrix"][np.ix_(order, order)]
    return network | moved


def between(network: Network, starts: Nodes, ends: Nodes) -> Any:
    """The distance from each start to its end; the two broadcast."""
    if network["matrix"] is not None:
        return network["matrix"][starts, ends]
    length, rounding = FORMULAS[network["kind"]]
    if network["decimal_degrees"]:
        length = _great_circle
    found = length(network["points"][starts], network["points"][ends])
    if network["unrounded"]:
        return np.where(starts == ends, 0.0, found)
    if network["tenths"]:
        return np.floor(10 * found + 1e-9) / 10  # decimal coordinates may give 0.3 as 0.29999999999999993
    return np.where(starts == ends, 0, rounding(found)).astype(np.int64)


def edge_lengths(network: Network, stops: Sequence[int]) -> Any:
    """The length of each edge of a cycle through the stops."""
    return between(network, np.array(stops), np.array([*stops[1:], stops[0]]))


def round_trip(network: Network, stops: Sequence[int]) -> float:
    """The length of a cycle through the stops."""
    return total(edge_lengths(network, stops).tolist())


def total(lengths: Sequence[float]) -> float:
    """A sum that stays whole if its terms are, and makes 0.3 of 0.1 and 0.2."""
    return sum(lengths) if isinstance(lengths[0], int) else float(f"{math.fsum(lengths):.15g}")
