"""What the search needs to know about one problem."""

import abc
import math

import numpy as np
from numpy.random import Generator
from search_grid import Grid, Heights, Kind
from search_moves import MOVES, Move, resampled


class Recipe(abc.ABC):
    """A softness is about how far below the peak a point of the curve still counts."""

    kind = Kind.PEAK
    limits = (-math.inf, math.inf)
    squared = False  # the variables are the heights' square roots
    adaptive = False  # `gains` looks at the function, and is asked before every descent
    moves: tuple[Move, ...] = MOVES

    coarse_steps = 256  # of the first level, in a run of about 5 s
    coarse_growth = 0.2  # the power of the time by which they grow
    levels = 3  # each has twice the steps of the last
    growths = 1  # starts that each member gives the next level
    shares = (0.65, 0.27, 0.08)  # of the time: for the first level, the other levels, and the polish
    symmetric_share = 0.0  # of the first level's time, in which every start is made symmetric

    melts: tuple[float, float]  # a descent begins at a softness between these
    melt_evaluations = 100
    stages: tuple[tuple[float, int], ...]  # it goes on with these softnesses and evaluations
    cooling = 0.5  # the power of the steps by which finer levels are less soft
    patience = 0.5  # and that by which their descents are longer
    noise: float  # on every variable, before a descent
    apart: float  # the least distance between two members' outlines, at first

    polish: tuple[float, float]  # its first and last softness
    polish_evaluations = 10_000  # its grid is as fine as leaves time for so many

    @abc.abstractmethod
    def fresh(self, steps: int, rng: Generator) -> Heights:
        """A random start."""

    def refined(self, f: Heights, steps: int) -> Heights:
        """The same function with so many steps, as nearly as can be."""
        return resampled(f, steps)

    def grown(self, f: Heights, steps: int, rng: Generator) -> Heights:
        """A start with so many steps, which may differ from `refined` by chance."""
        return self.refined(f, steps)

    def gains(self, grid: Grid) -> Heights | None:
        """A preconditioner, by frequency."""
        return None

    def stiffness(self, softness: float) -> float:
        """Of the springs that hold the heights within their limits."""
        return 0.0

    def feasible(self, f: Heights) -> Heights:
        """Heights nearby that keep the rules, at the usual scale."""
        f = np.clip(f, *self.limits)
        return f / f.mean()
