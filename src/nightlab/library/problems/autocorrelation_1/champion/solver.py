"""The search in search_levels.py, for heights that are nowhere negative."""

import math
from collections.abc import Iterator
from typing import Any

from numpy.random import Generator
from search_grid import Heights
from search_levels import search
from search_recipe import Recipe


class Unsigned(Recipe):
    """Good functions are 0 on long stretches, which square roots as variables reach without any constraint."""

    limits = (0.0, math.inf)
    squared = True
    melts = (0.003, 0.03)
    melt_evaluations = 150
    stages = ((0.005, 150), (0.002, 300))
    polish = (0.003, 3e-6)
    noise = 0.4
    apart = 0.004

    def fresh(self, steps: int, rng: Generator) -> Heights:
        """Plain noise did better than starts with a spike and a gap."""
        return rng.normal(1, 0.3, steps)


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Heights]:
    return search(Unsigned(), instance, seed, time_limit)
