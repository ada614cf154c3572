"""Ways to improve the pool. A thread gives each short turns."""

import time
from dataclasses import replace

import numpy as np
from parts import native
from parts.linear import Status, solution
from scipy import sparse

CYCLE_SHARE = 0.05  # tune: 0.02..0.5 log
FADE = 0.6  # tune: 0.1..0.95
SUB_MIP_SHARE = 0.04  # tune: 0.01..0.2 log
SUB_MIP_NODES = 130  # tune: 10..5000 log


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
    weight = 6.0

    def prepare(self):
        self.annealer = native.Annealer(self.pool, self.rng, CYCLE_SHARE * self.time_limit)

    def turn(self):
        self.annealer.run(self.seconds)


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


class SubMips(Move):
    """HiGHS, with its cuts, on neighbourhoods that are too large for the annealer."""

    weight = 2.0

    def prepare(self):
        self.kinds = [
            (core, halo) for core in range(native.CORES) for halo in (native.FLOWS, native.PAYERS, native.IDLE)
        ]
        self.sizes = {halo: self.model.integer.sum() * share for halo, share in enumerate((0, 0.3, 0.1, 0.05))}
        self.merit = np.array([3.0 if core == native.DIFFER else 1.0 for core, _ in self.kinds])

    def turn(self):
        kind = self.rng.choice(len(self.kinds), p=self.merit / self.merit.sum())
        (core, halo), x, cost = self.kinds[kind], self.pool.best(), self.pool.cost()
        free = self.pool.neighbourhood(self.rng, x, core, halo, 1 + int(self.sizes[halo]))
        if self.model.matrix.shape[1] < 20_000:
            free |= ~self.model.integer
        options = {
            "mip_max_nodes": SUB_MIP_NODES,
            "mip_pscost_minreliable": 2,
            "mip_heuristic_run_feasibility_jump": False,
        }
        seconds = np.clip(SUB_MIP_SHARE * self.time_limit, 0.4, 20)
        easy = self.by_highs(self.model.fixing(~free, x), seconds, x, **options) == Status.kOptimal
        better = self.pool.cost() < cost - 1e-6 - 1e-7 * abs(cost)
        self.merit[kind] = self.merit[kind] + 2 if better else 0.2 + 0.7 * self.merit[kind]
        if core != native.DIFFER or not easy:
            self.sizes[halo] = min(self.sizes[halo] * (1.25 if easy else 0.7), self.model.integer.sum())


class Relaxing(Move):
    """Solves the linear relaxation, which guides other moves. It gets longer at each try."""

    weight = 0.2

    def prepare(self):
        self.seconds *= 4

    def able(self):
        return super().able() and self.pool.relaxed is None

    def turn(self):
        x = solution(highs := self.model.relaxation().highs(self.seconds, solver="ipm"))
        self.seconds *= 3
        if highs.getModelStatus() == Status.kOptimal:
            self.pool.set_relaxed(x)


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


IMPROVEMENTS = Annealing, Ellipsoids, Walking, SubMips
MOVES = *IMPROVEMENTS, Pumping, Mending, Diving, Blindfold, Relaxing
