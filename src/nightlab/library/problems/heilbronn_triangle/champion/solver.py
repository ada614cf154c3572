"""The search is in search.cpp. Its triangle lies around the origin, and its size is the inner radius."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from searching import Rows, layouts

RADIUS = np.sqrt(3) / 6
CENTRE = np.array([0.5, RADIUS])


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Rows]:
    given = np.array(instance["best"], float) - CENTRE if "best" in instance else None
    for points, radius in layouts(instance["n"], 2, given, seed, time_limit):
        yield points * (RADIUS / radius) + CENTRE
