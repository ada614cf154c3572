"""The search is in search.cpp. Its outer hexagon lies around the origin, unturned, and its angles are in radians."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from searching import Rows, layouts


def placed(solution: dict[str, Any]) -> Rows:
    rows, (x, y, _, degrees) = np.array(solution["hexagons"], float), solution["outer"]
    centres = (rows[:, 0] - x + 1j * (rows[:, 1] - y)) * np.exp(-1j * np.radians(degrees))
    return np.column_stack([centres.real, centres.imag, np.radians(rows[:, 2] - degrees)])


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[dict[str, Any]]:
    given = placed(instance["best"]) if "best" in instance else None
    for rows, side in layouts(instance["n"], 3, given, seed, time_limit):
        yield {"hexagons": rows * [1, 1, 180 / np.pi], "outer": [0, 0, side, 0]}
