"""The search in search_levels.py, for the second inequality. It lowers the score's inverse."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from search_combs import lift, redraw, refit, regridded, resize, two_combs
from search_grid import Grid, Heights, Kind
from search_levels import search
from search_moves import flatten, mirror, shake_part, spike
from search_recipe import Recipe


class Flatness(Recipe):
    """Combs gain from every doubling, of their teeth or of the detail, so most of the time goes to fine grids."""

    kind = Kind.FLATNESS
    limits = (0.0, math.inf)
    squared = True
    adaptive = True
    moves = (refit, refit, redraw, resize, lift, lift, flatten, shake_part, spike, mirror)
    coarse_steps = 2048
    coarse_growth = 0.25
    shares = (0.2, 0.55, 0.25)
    levels = 20
    growths = 3
    polish_evaluations = 10_000
    melts = (0.04, 0.3)
    melt_evaluations = 900
    stages = ((0.03, 300), (0.006, 300), (0.0015, 300), (4e-4, 300))
    cooling = 0.1
    patience = 0.15
    polish = (4e-4, 2e-6)
    noise = 0.1
    apart = 0.004

    def fresh(self, steps: int, rng: Generator) -> Heights:
        """A coarse grid has no room for two combs, and does better to find its own shape."""
        return two_combs(steps, rng) if rng.random() * 1000 < steps - 100 else rng.lognormal(0, 2, steps)

    def gains(self, grid: Grid) -> Heights:
        """The comb's harmonics are stiff. Only when they are damped can its edges travel far."""
        power = np.abs(grid.spectrum()) ** 2
        return 1 / (power / np.median(power) + 5)

    def refined(self, f: Heights, steps: int) -> Heights:
        """Teeth that are one step wide must not be smeared, so what is left over is filled with zeros."""
        if steps < len(f):
            return super().refined(f, steps)
        return np.pad(np.repeat(f, steps // len(f)), (0, steps % len(f)))

    def grown(self, f: Heights, steps: int, rng: Generator) -> Heights:
        return regridded(f, steps, rng)


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Heights]:
    return search(Flatness(), instance, seed, time_limit)
