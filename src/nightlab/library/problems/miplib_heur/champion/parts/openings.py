"""Searches for a first point."""

import time
from dataclasses import replace

import numpy as np
from parts import native
from parts.linear import Status, solution
from parts.moves import Move
from scipy import sparse

FADE = 0.6  # tune: 0.1..0.95


class Opening(Move):
    """A search for a first point."""

    def able(self):
        return self.pool.cost() == np.inf


class Blindfold(Opening):
    """HiGHS without the costs, from new seeds and for longer each time."""

    weight = 0.7

    def turn(self):
        self.seconds *= 2
        self.by_highs(replace(self.model, cost=0 * self.model.cost), self.seconds, mip_heuristic_effort=0.5)


class Diving(Opening):
    weight = 0.4

    def prepare(self):
        self.dive = None

    def turn(self):
        self.dive = self.dive or native.Dive(self.pool, self.rng)
        self.dive.run(self.seconds)


class Pumping(Opening):
    """The feasibility pump: from a rounding to the nearest point of the relaxation, and back."""

    weight = 1.5

    def prepare(self):
        self.highs, self.rounds, self.seen = self.model.relaxation().highs(1.0), 0, set()
        self.aim(np.zeros(len(self.model.cost)))

    def aim(self, pull):
        """The costs count at first, for a better point, and then fade."""
        scale = np.sqrt(self.model.integer.sum()) / (np.linalg.norm(self.model.cost) or 1)
        cost = pull + FADE**self.rounds * (self.rounds < 12) * scale * self.model.cost
        self.highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)

    def turn(self):
        model, integer = self.model, self.model.integer
        self.highs.setOptionValue("time_limit", self.highs.getRunTime() + max(4 * self.seconds, 1))
        x = solution(self.highs)
        if self.highs.getModelStatus() == Status.kTimeLimit:
            return
        self.rounds += 1
        if self.highs.getModelStatus() != Status.kOptimal:
            self.aim(np.zeros(len(integer)))
            return
        if abs(x - x.round())[integer].max() < 1e-5 and self.pool.offer(x):
            return
        whole = self.pool.rounded(self.rng, x, self.rng.random())
        if (key := hash(whole[integer].tobytes())) in self.seen:  # a cycle
            doubt = abs(whole - x) + 0.1 * self.rng.random(len(x)) ** 4
            flipped = np.flatnonzero(integer)[np.argsort(-doubt[integer])[: self.rng.integers(3, 25)]]
            rises = (whole <= model.lower) | ((whole < model.upper) & (x > whole))
            whole[flipped] += np.where(rises, 1, -1)[flipped]
        self.seen.add(key)
        if self.pool.offer(whole):
            return
        self.pool.suggest(np.where(integer, whole, x))
        self.pool.suggest(model.rounded(x))
        pull = np.select([whole <= model.lower, whole >= model.upper], [1, -1], 0.5 * np.sign((x - whole).round(6)))
        self.aim(integer * pull * self.rng.uniform(0.7, 1.3, len(x)))
        self.highs.setOptionValue("simplex_strategy", 4)  # primal, since only the costs have changed


class Mending(Opening):
    """Lets the rows that a point breaks stay broken at a price, and anneals that away."""

    def prepare(self):
        self.elastic, self.x, self.stalled = None, None, 0
        self.prices = 1 / np.maximum(abs(self.model.matrix).max(axis=1).toarray().ravel(), 1e-6) ** 0.5

    def outdone(self):
        return self.pool.close is not None and self.model.broken(self.pool.close) < 0.7 * self.model.broken(self.x)

    def begin(self):
        if self.x is None or self.stalled % 3 == 2 or self.outdone():
            self.x = self.pool.take_close()
        missing = self.model.violations(self.x)
        broken = np.flatnonzero(abs(missing) > 1e-7)
        self.prices[broken] *= 1.5
        # What is broken has to have somewhere to go: the rows next to it may break too.
        pattern = self.model.matrix != 0
        near = np.flatnonzero(pattern @ (pattern[broken].sum(axis=0) * (self.stalled > 0)))
        near = np.setdiff1d(self.rng.permutation(near)[:300], broken)
        under, over = near[self.model.row_lower[near] > -np.inf], near[self.model.row_upper[near] < np.inf]
        rows = np.concatenate([broken, under, over])
        signs = np.concatenate([np.sign(missing[broken]), np.ones(len(under)), -np.ones(len(over))])
        slacks = sparse.csr_array((signs, (rows, np.arange(len(rows)))), (len(missing), len(rows)))
        free_of_cost = replace(self.model, cost=np.zeros(len(self.x)))
        self.elastic = native.Pool(free_of_cost.widened(slacks, self.prices[rows], np.inf, False))
        self.elastic.offer(np.concatenate([self.x, abs(missing[broken]), np.zeros(len(rows) - len(broken))]))
        self.annealer = native.Annealer(self.elastic, self.rng, 3 * self.seconds)
        self.improved = time.monotonic()

    def turn(self):
        if self.elastic is None or self.outdone():
            self.begin()
        if (before := self.elastic.cost()) < np.inf:
            self.annealer.run(self.seconds, goal=1e-9)
            self.x = self.elastic.best()[: len(self.x)]
        if self.elastic.cost() < 1e-5 and self.pool.offer(self.x):
            return
        if self.elastic.cost() < 0.97 * before:
            self.improved = time.monotonic()
        elif time.monotonic() > self.improved + 3 * self.seconds:
            self.elastic, self.stalled = None, self.stalled + 1
