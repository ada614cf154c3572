"""Ways to improve the pool. A thread gives each short turns."""

import time

import numpy as np
from parts import native
from parts.linear import Status, solution

CYCLE_SHARE = 0.05  # tune: 0.02..0.5 log
LIVELY = 30.0  # tune: 3..300 log


class Move:
    weight = 1.0  # its share of the time, before results count

    def __init__(self, pool, rng, time_limit):
        self.pool, self.model, self.rng, self.time_limit = pool, pool.model, rng, time_limit
        self.seconds = min(0.02 * time_limit, 0.5)  # of a turn
        self.prepare()

    @staticmethod
    def suits(model):
        return True

    def prepare(self):
        pass

    def able(self):
        return self.pool.cost() < np.inf

    def by_highs(self, model, seconds, start=None, **options):
        """Offers each point as it is found, since the trial may end first. Returns the status."""
        highs = model.highs(seconds, random_seed=int(self.rng.integers(2**31 - 1)), **options)
        highs.cbMipImprovingSolution.subscribe(lambda event: self.pool.offer(np.array(event.data_out.mip_solution)))
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(not self.able()))
        if start is not None:
            highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        if (found := solution(highs)) is not None:
            self.pool.offer(found)
        return highs.getModelStatus()


class Annealing(Move):
    """Its weight falls where it hardly moves, and so leaves the time to larger steps."""

    most, pace = 8.0, 1.0

    @property
    def weight(self):
        return self.most * max(self.pace, 0.15)

    def anneal(self):
        self.pace += 0.3 * (min(self.annealer.run(self.seconds) / self.seconds / LIVELY, 1) - self.pace)

    def prepare(self):
        self.annealer = native.Annealer(self.pool, self.rng, CYCLE_SHARE * self.time_limit)

    def turn(self):
        self.anneal()


class Rerouting(Annealing):
    """Annealing on the whole model's relaxation, kept from step to step: every continuous column can follow."""

    most = 4.0

    @staticmethod
    def suits(model):
        return (~model.integer).sum() >= 100 and len(model.row_lower) <= 50_000

    def prepare(self):
        self.annealer = native.Rerouter(self.pool, self.rng, CYCLE_SHARE * self.time_limit)


class Narrowing(Annealing):
    """Annealing without the integers that the relaxation finds dear, so that no step is wasted on them."""

    most = 2.5

    def prepare(self):
        self.inner, self.until, self.known = None, 0.0, np.inf

    def able(self):
        if not super().able() or self.pool.relaxed is None:
            return False
        return (abs(self.pool.prices[self.model.integer]) > 1e-6).mean() > 0.5

    def begin(self):
        self.x, integer = self.pool.best(), self.model.integer
        prices = abs(self.pool.prices) * self.rng.uniform(0.7, 1.3, len(self.x))
        needed = ~integer | (prices < 1e-6) | (abs(self.x - self.pool.relaxed) > 1e-6)
        others = np.flatnonzero(~needed)
        count = int((20 + (needed & integer).sum()) * 6 ** self.rng.random() / 2)
        needed[others[np.argsort(prices[others])[: min(count, len(others) // 2)]]] = True
        self.columns = needed | (integer & (self.x != self.model.lower))
        self.inner = native.Pool(self.model.only(self.columns, self.x))
        self.inner.offer(self.x[self.columns])
        self.inner.set_relaxed(self.pool.relaxed[self.columns], self.pool.prices[self.columns])
        self.annealer = native.Annealer(self.inner, self.rng, CYCLE_SHARE * self.time_limit)
        self.until = 2 * CYCLE_SHARE * self.time_limit

    def take_over(self):
        """Whether the pool's best point is one of the narrow model."""
        x = self.pool.best()
        return (x == self.x)[~self.columns].all() and self.inner.offer(x[self.columns])

    def turn(self):
        if self.until <= 0 or (self.pool.cost() < self.known and not self.take_over()):
            self.begin()
        if (before := self.inner.cost()) < np.inf:
            self.anneal()
            self.x[self.columns] = self.inner.best()
            self.pool.offer(self.x)
        if self.inner.cost() >= before:
            self.until -= self.seconds
        self.known = self.pool.cost()


class Plunging(Move):
    """Solves the relaxation, and dives from there. It gets longer after a failure, and rarer once there is a point."""

    weight = 30.0  # much else builds on the relaxation

    @staticmethod
    def suits(model):
        return len(model.row_lower) <= 50_000

    def able(self):
        return True

    def prepare(self):
        self.plunge, self.solved = native.Plunge(self.pool, self.rng), False

    def turn(self):
        if not self.solved:
            self.solved = self.plunge.relax(self.seconds)
            self.weight = 10.0 if self.solved else max(0.6 * self.weight, 0.2)
            return
        before, until = self.pool.cost(), time.monotonic() + self.seconds / 4
        while (reached := self.plunge.run(self.seconds)) and time.monotonic() < until:
            pass
        if not reached:
            self.seconds = min(2 * self.seconds, 0.08 * self.time_limit)
        self.weight = 2.0 if self.pool.cost() < before or before == np.inf else 0.2


class Walking(Move):
    @property
    def weight(self):
        return 0.3 if self.pool.cost() < np.inf else 1.0

    def able(self):
        return True

    def prepare(self):
        self.walk = native.Walk(self.pool, self.rng)

    def turn(self):
        self.walk.run(self.seconds / 3)
        if self.pool.cost() == np.inf:
            self.pool.suggest(self.walk.closest())


class Relaxing(Move):
    """The interior-point method, for relaxations that the simplex method is slow on. It gets longer at each try."""

    weight = 0.2

    def prepare(self):
        self.seconds *= 4
        self.delay = 0.15 * self.time_limit + time.monotonic()

    def able(self):
        return super().able() and self.pool.relaxed is None and time.monotonic() > self.delay

    def turn(self):
        relax(self.pool, self.model, self.seconds, solver="ipm")
        self.seconds *= 3


def relax(pool, model, seconds, **options):
    """Gives the pool the optimum of this model's relaxation as a guide, if it is found in time."""
    x = solution(highs := model.relaxation().highs(seconds, **options))
    if highs.getModelStatus() == Status.kOptimal:
        pool.set_relaxed(x, np.array(highs.getSolution().col_dual))
