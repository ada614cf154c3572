"""The search is in search.cpp, and the problem in model.hpp."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from searching import Rows, layouts


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Rows]:
    given = np.array(instance["best"], float) if "best" in instance else None
    for points, _ in layouts(instance["n"], instance.get("d", 2), given, seed, time_limit):
        yield points
