"""The lattice search, as a move."""

import numpy as np
from parts import native
from parts.moves import Move


class Ellipsoids(Move):
    """For a few dense equations in binaries, whose slacks are all the cost. Linear relaxations say nothing of these."""

    weight = 30.0

    @staticmethod
    def binaries(model):
        return model.integer & (model.lower == 0) & (model.upper == 1)

    @classmethod
    def suits(cls, model):
        binary, entries = cls.binaries(model), (model.matrix != 0).sum(axis=0)
        return bool(
            2 <= len(model.row_lower) <= 15
            and binary.sum() >= 20
            and (model.row_lower == model.row_upper).all()
            and not model.cost[binary].any()
            and ((entries == 1) & (model.cost > 0) & (model.lower == 0))[~binary].all()
            and not binary.all()
        )

    def prepare(self):
        self.binary, dense = self.binaries(self.model), self.model.matrix.toarray()
        self.rows, self.slacks = dense[:, self.binary], dense[:, ~self.binary]
        rates = self.slacks / self.model.cost[~self.binary]  # how much of a row a unit of cost buys
        self.above, self.below = rates.max(axis=1, initial=0), rates.min(axis=1, initial=0)
        self.buys = [np.argmax(sign * rates, axis=1) for sign in (1, -1)]

    def completed(self, binaries):
        x, slack = np.zeros(len(self.binary)), np.zeros(self.slacks.shape[1])
        for row, missing in enumerate(self.model.row_lower - self.rows @ binaries):
            if missing * (rate := self.slacks[row, column := self.buys[int(missing < 0)][row]]) > 0:
                slack[column] = missing / rate
        x[self.binary], x[~self.binary] = binaries, slack
        return x

    def turn(self):
        height, width = self.rows.shape
        each = self.pool.cost() * self.rng.uniform(0.3, 0.9) / height  # what a row's slack costs in a better point
        grain = 0.3 if (self.rows == self.rows.round()).all() else 1e-6
        spread = np.maximum(each * np.maximum(self.above, -self.below), grain)
        order, x = self.rng.permutation(width), self.pool.best()[self.binary]
        free, held = np.split(order, [int(self.rng.integers(44, 64))])
        target = self.model.row_lower - self.rows[:, held] @ x[held] - each * (self.above + self.below)
        scaled = self.rows[:, free] / spread[:, None], target / spread
        for x[free] in native.close_binaries(*scaled, 1.2 * height, self.seconds):
            point = self.completed(x)
            if self.model.cost @ point < self.pool.cost() and self.model.feasible(point):
                self.pool.offer(point)
