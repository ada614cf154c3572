"""Evolves coarse functions, then the best of them on ever finer grids, and polishes the winner on the finest."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from search_grid import Grid, Heights
from search_moves import log_uniform
from search_pool import Pool
from search_recipe import Recipe

FRESH_SHARE, GROWN_SHARE = 0.15, 0.5  # of a level's time, at most, for random starts and for the last level's members
POLISH_STAGES = 16
USUAL_WORK = 7e8  # steps times evaluations: about 5 s
CACHED_STEPS = 2**16  # on a finer grid, each step costs more


class Search:
    """One run. It plans by the speed that it measures, so it suits any machine and any time limit."""

    def __init__(self, recipe: Recipe, most_steps: int, seed: int, time_limit: float) -> None:
        self._deadline = time.monotonic() + time_limit - 0.02 - min(0.03 * time_limit, 1.5)
        self._recipe, self._most, self._rng = recipe, most_steps, np.random.default_rng(seed)
        self._record = math.inf
        self._speed = self._measured_speed()

    def solutions(self, given: Heights | None) -> Iterator[Heights]:
        """Ever better ones. A given solution soon takes over a pool, so in half of all runs it joins only the last."""
        recipe, time_left = self._recipe, max(self._left(), 1e-3)
        first, middle, last = (share * time_left for share in recipe.shares)
        coarse = self._fitted(recipe.coarse_steps * (self._speed * time_left / USUAL_WORK) ** recipe.coarse_growth)
        affordable = self._speed * last / recipe.polish_evaluations
        affordable /= max(1, affordable / CACHED_STEPS) ** 0.3
        finest = max(coarse, self._fitted(affordable), 0 if given is None else len(given))
        sizes = sorted({min(coarse << level, finest) for level in range(recipe.levels)})
        joins_at = coarse if self._rng.random() < 0.5 else sizes[-1]
        members: list[Heights] = []
        for steps in sizes:
            seconds = first + middle * (len(sizes) == 1) if steps == coarse else middle / (len(sizes) - 1)
            guests = [given] if given is not None and steps >= joins_at else []
            grid = self._grid(steps)
            if found := self._evolve(grid, guests, members, steps / coarse, seconds):
                members = found
                yield from self._if_record(grid, members[0])
        for f in members:  # on a small grid the polish is soon done, and the others get their turn
            if self._left() > 0:
                yield from self._polish(finest, f)

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _fitted(self, steps: float) -> int:
        """The nearest power of two, at which the transform wastes nothing, if the instance allows so many."""
        return min(self._most, 1 << max(6, round(math.log2(steps))))

    def _grid(self, steps: int) -> Grid:
        grid = Grid(self._recipe.kind, steps, self._recipe.limits, self._recipe.squared)
        grid.precondition(self._recipe.gains(grid))
        return grid

    def _measured_speed(self) -> float:
        """Steps times evaluations a second."""
        grid, begun, work = self._grid(1024), time.monotonic(), 0
        until = begun + min(0.01 * self._left(), 1.0)
        while not work or time.monotonic() < until:
            self._load(grid, self._recipe.fresh(grid.steps, self._rng))
            self._descend(grid, self._recipe.stages[-1][0], 200)
            work += 200 * grid.steps
        return work / (time.monotonic() - begun)

    def _load(self, grid: Grid, f: Heights, symmetric: bool = False) -> None:
        """With noise, since repeated steps are a saddle point. A descent keeps a symmetric function nearly so."""
        noise = self._rng.normal(0, self._recipe.noise, grid.steps)
        if symmetric:
            f, noise = (f + f[::-1]) / 2, (noise + noise[::-1]) / 2
        grid.load(self._recipe.feasible(f), noise)

    def _descend(self, grid: Grid, softness: float, evaluations: int, share: float = 1, learn: bool = False) -> float:
        """For at most that share of the time that is left."""
        if self._recipe.adaptive:
            grid.precondition(self._recipe.gains(grid))
        return grid.descend(softness, self._recipe.stiffness(softness), evaluations, share * self._left(), learn)

    def _evolve(
        self, grid: Grid, guests: list[Heights], members: list[Heights], fineness: float, seconds: float
    ) -> list[Heights]:
        """One level, with `fineness` times the steps of the first. It returns its members, the best first."""
        recipe, rng, begun = self._recipe, self._rng, time.monotonic()
        cooler, longer = fineness**-recipe.cooling, fineness**recipe.patience
        stages = [(softness * cooler, round(evaluations * longer)) for softness, evaluations in recipe.stages]
        melting = round(recipe.melt_evaluations * longer)
        descents = self._speed * seconds / (grid.steps * (melting + stages[0][1]))
        pool = Pool(int(np.clip(0.4 * math.sqrt(descents), 2, 300)), len(stages))
        leaders = [recipe.refined(f, grid.steps) for f in members[:1] + guests]
        waiting = [f for f in members[:1] + guests + members[1:] for _ in range(recipe.growths)]
        count = 0
        while ((progress := (time.monotonic() - begun) / seconds) < 1 or leaders) and self._left() > 0:
            if leaders:
                f = leaders.pop(0)
            elif waiting and progress < GROWN_SHARE:
                f = recipe.grown(waiting.pop(0), grid.steps, rng)
            elif not pool or (not members and progress < FRESH_SHARE):
                f = recipe.fresh(grid.steps, rng)
            else:
                f = recipe.moves[rng.integers(len(recipe.moves))](*pool.parents(rng), rng)
            self._load(grid, f, symmetric=not members and progress < recipe.symmetric_share)
            self._descend(grid, log_uniform(rng, *recipe.melts) * cooler, melting)
            self._race(grid, stages, pool, recipe.apart / math.sqrt(fineness) * 0.3**progress)
            count += 1
        ranked = pool.ranked()
        print(f"{grid.steps} steps, {count} descents:", *(f"{value:.7f}" for value, _ in ranked[:5]))
        return [f for _, f in ranked]

    def _race(self, grid: Grid, stages: list[tuple[float, int]], pool: Pool, apart: float) -> None:
        """Offers the grid's function to the pool after the last stage, unless it falls behind before that."""
        marks = []
        for stage, bar in zip(stages, pool.bars(), strict=True):
            marks.append(self._descend(grid, *stage))
            if not marks[-1] < bar:
                return
        pool.offer(self._recipe.feasible(grid.heights()), marks, apart)

    def _polish(self, steps: int, f: Heights) -> Iterator[Heights]:
        """Cools in stages. Multipliers remove the last of the smoothing, which single precision alone could not."""
        grid, judge = self._grid(steps), self._grid(steps)
        self._load(grid, self._recipe.refined(f, steps))
        for stage, softness in enumerate(np.geomspace(*self._recipe.polish, POLISH_STAGES)):
            self._descend(grid, softness, 1000 + 4 * steps, 1 / (POLISH_STAGES - stage), learn=True)
            yield from self._if_record(judge, grid.heights())

    def _if_record(self, judge: Grid, f: Heights) -> Iterator[Heights]:
        f = self._recipe.feasible(f)
        if 0 < (peak := judge.peak(f)) < self._record:
            self._record = peak
            yield f


def search(recipe: Recipe, instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[Heights]:
    """Ever better solutions, beginning with a single step."""
    yield recipe.feasible(np.ones(1))
    if instance["n"] > 1:
        given = recipe.feasible(np.array(instance["best"], float)) if "best" in instance else None
        with np.errstate(all="ignore"):  # a change that wipes a function out gives NaN, which loses every comparison
            yield from Search(recipe, instance["n"], seed, time_limit).solutions(given)
