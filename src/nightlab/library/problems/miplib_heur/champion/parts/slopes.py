"""Slope scaling, for integers that only buy capacity, as in network design and lot sizing."""

import time

import numpy as np
from parts.linear import Status, solution
from parts.moves import Move
from scipy import sparse


def payers(model):
    """Which columns are integers that cost, and that break no row as they grow."""
    harms = (model.matrix > 0).T @ (model.row_upper < np.inf) | (model.matrix < 0).T @ (model.row_lower > -np.inf)
    return model.integer & (model.cost > 0) & np.isfinite(model.lower) & ~harms


class SlopeScaling(Move):
    """A relaxation pays for a part of a unit. Here each price is raised to what the whole units would have cost, and
    the relaxation is solved again, until the flows have gathered. Then it begins again, from disturbed prices."""

    weight = 6.0

    @staticmethod
    def suits(model):
        return payers(model).sum() > 0.5 * model.integer.sum() and (~model.integer).sum() >= 0.5 * model.integer.sum()

    def prepare(self):
        model, self.highs = self.model, None
        self.columns = np.flatnonzero(payers(model)).astype(np.int32)
        self.cost, self.lower, self.upper = (array[self.columns] for array in (model.cost, model.lower, model.upper))
        self.sizes = sparse.csc_array(abs(model.matrix[:, self.columns]))
        # Columns in the same rows are sizes of one thing, and share a slope.
        pattern = self.sizes != 0
        _, self.group = np.unique(pattern.T @ self.rng.random(pattern.shape[0]), return_inverse=True)
        self.slopes, self.rounds = np.ones(self.group.max() + 1), 0
        self.recent = self.record = np.inf
        self.kept = self.slopes  # those that gave the record

    def total(self, amounts):
        return np.bincount(self.group, self.cost * (amounts - self.lower))

    def bought(self, x):
        """Whole units for the flows of x: its own amounts rounded up, or enough of one size if that is cheaper."""
        amounts = x[self.columns]
        rounded, bare = np.ceil(amounts - 1e-7), x.copy()
        bare[self.columns] = self.lower
        missing = abs(self.model.violations(bare))
        needs = self.sizes.copy()
        needs.data = missing[needs.indices] / np.maximum(needs.data, 1e-12)
        alone = np.ceil(needs.max(axis=0).toarray().ravel() - 1e-9)
        prices = np.where(self.lower + alone <= self.upper, self.cost * alone, np.inf)
        order = np.lexsort((prices, self.group))
        cheapest = order[np.unique(self.group[order], return_index=True)[1]]
        better = prices[cheapest] < self.total(rounded)
        whole = np.where(better[self.group], self.lower, rounded)
        whole[cheapest[better]] += alone[cheapest[better]]
        return whole

    def hold_others(self):
        """The other integers keep the values of the best point."""
        others = np.setdiff1d(np.flatnonzero(self.model.integer), self.columns).astype(np.int32)
        values = self.pool.best()[others]
        self.highs.changeColsBounds(len(others), others, values, values)

    def step(self):
        if self.highs is None:
            self.highs = self.model.relaxation().highs(1.0)
        if not self.rounds:
            self.hold_others()
        self.highs.changeColsCost(len(self.columns), self.columns, self.cost * self.slopes[self.group])
        self.highs.setOptionValue("time_limit", self.highs.getRunTime() + 2 * self.seconds)
        x = solution(self.highs)
        if self.highs.getModelStatus() != Status.kOptimal:
            return
        self.highs.setOptionValue("simplex_strategy", 4)  # primal, since only the costs change
        paid, x[self.columns] = self.total(x[self.columns]), self.bought(x)
        self.pool.offer(x)
        due, value = self.total(x[self.columns]), self.model.cost @ x
        used = (paid > 1e-9) & (due > 0)
        self.slopes = np.where(used, np.minimum(due / np.maximum(paid, 1e-9), 1e4), self.slopes)
        self.rounds += 1
        if value < self.record:
            self.record, self.kept = value, np.where(used, self.slopes, np.minimum(self.slopes, self.idle(used)))
        if value < self.recent - 1e-4 * abs(value):
            self.recent = value
        elif self.rounds > 2:
            self.slopes = self.kept * self.rng.lognormal(0, self.rng.uniform(0.1, 0.5), len(self.kept))
            self.recent, self.rounds = np.inf, 0

    def idle(self, used):
        """The most that is asked for what is not in use, so that it gets another chance."""
        return 2 * self.slopes[used].max(initial=1)

    def turn(self):
        before, until = self.pool.cost(), time.monotonic() + self.seconds
        while time.monotonic() < until:
            self.step()
        self.weight = 6.0 if self.pool.cost() < before else max(0.35 * self.weight, 0.3)
