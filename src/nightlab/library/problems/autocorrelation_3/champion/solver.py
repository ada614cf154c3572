"""The search in search_levels.py, for heights of any sign."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator
from search_grid import Grid, Heights
from search_levels import search
from search_moves import log_uniform
from search_recipe import Recipe


class Signed(Recipe):
    """Good functions have a few deep holes, and the search is for where those lie."""

    melts = (0.025, 0.2)
    melt_evaluations = 80
    stages = ((0.02, 80), (0.005, 160))
    coarse_steps = 380
    shares = (0.6, 0.33, 0.07)
    noise = 0.02
    apart = 0.01
    polish = (0.003, 3e-6)

    def fresh(self, steps: int, rng: Generator) -> Heights:
        """Nearly flat, so that the descent's own instabilities choose the shape."""
        return rng.normal(1, log_uniform(rng, 0.003, 0.3), steps)

    def gains(self, grid: Grid) -> Heights:
        """The spikes at the ends make low frequencies stiff."""
        return grid.frequencies + 3 / grid.steps


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Heights]:
    return search(Signed(), instance, seed, time_limit)
