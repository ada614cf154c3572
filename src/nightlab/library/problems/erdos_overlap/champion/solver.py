"""The search in search_levels.py, for Erdős's minimum overlap problem."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from search_grid import Grid, Heights, Kind
from search_levels import search
from search_moves import MOVES, log_uniform
from search_recipe import Recipe


def on_both_sides(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Good functions are nearly symmetric. So make any change, and its mirror image too."""
    change = MOVES[rng.integers(len(MOVES))](f.copy(), other, rng) - f
    return f + change + change[::-1]


class Overlap(Recipe):
    """Local optima differ only in the fifth digit here, so everything happens at a low softness."""

    kind = Kind.OVERLAP
    limits = (0.0, 1.0)
    moves = (*MOVES, *[on_both_sides] * len(MOVES))
    coarse_growth = 0.1
    levels = 4
    shares = (0.5, 0.44, 0.06)
    symmetric_share = 0.9
    cooling = 0.9
    noise = 0.02
    melts = (1e-4, 3e-3)
    melt_evaluations = 80
    stages = ((1e-4, 100), (2e-5, 250))
    polish = (1e-5, 2e-7)
    apart = 0.001

    def fresh(self, steps: int, rng: Generator) -> Heights:
        """Higher in the middle. 1 - h has the same score, and the pool should not hold both."""
        return rng.normal(np.sin(np.linspace(0, np.pi, steps)) ** 2, log_uniform(rng, 0.1, 0.5))

    def gains(self, grid: Grid) -> Heights:
        """The jumps make the spectrum fall with the frequency, until it meets the level of the ripples."""
        return 1 / ((grid.frequencies + 3 / grid.steps) ** -2 + 30)

    def stiffness(self, softness: float) -> float:
        return 8 + 0.004 / softness

    def feasible(self, f: Heights) -> Heights:
        """Shifted and clipped, and then shrunk towards 0 or 1 until the mean is 1/2."""
        h = np.clip(f + (0.5 - f.mean()), 0, 1)
        mean = h.mean()
        return h * (0.5 / mean) if mean > 0.5 else 1 - (1 - h) * (0.5 / (1 - mean))


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Heights]:
    return search(Overlap(), instance, seed, time_limit)
