"""Our own searches: they share a pool of points of the presolved model, and take turns."""

import threading
from collections import Counter
from dataclasses import replace

import numpy as np
from parts import ellipsoids, moves, native, openings, slopes, submips
from parts.linear import solution
from parts.presolve import Reduced
from parts.turns import Turns
from scipy import sparse

FIRST = moves.Walking, moves.Plunging, slopes.SlopeScaling
ANNEALERS = moves.Annealing, moves.Rerouting, moves.Narrowing
IMPROVEMENTS = *ANNEALERS, ellipsoids.Ellipsoids, submips.SubMips, submips.Crossing
OPENINGS = openings.Pumping, openings.Mending, openings.Diving, openings.Blindfold


class Searches:
    def __init__(self, whole, seed, progress):
        self.whole, self.seed, self.progress = whole, seed, progress
        self.reduced = self.pool = self.main = self.helper = self.adopted = None
        self.restored = np.inf, None  # the pool's best cost when it was last asked for, and that point
        self.tightened = False
        self.lock = threading.Lock()

    def best(self):
        """The pool's best point, in the whole model; or None."""
        with self.lock:
            if self.pool and self.pool.cost() < self.restored[0]:
                self.restored = self.pool.cost(), self.reduced.restore(self.pool.best())
            return self.restored[1]

    def adopt(self):
        """Takes over the branch and bound's latest point."""
        if (point := self.progress.branched) is self.adopted:
            return
        self.adopted, model, x = point, self.pool.model, self.reduced.reduce(point)
        if self.pool.offer(x) or self.whole.value(point) >= self.pool.cost() + model.offset:
            return
        self.pool.suggest(x)
        broken = np.flatnonzero(abs(model.violations(x)) > 1e-7)
        held = model.integer & (abs(model.matrix[broken]).sum(axis=0) == 0)
        if (x := solution(model.fixing(held, x).highs(0.03 * self.progress.time_limit, mip_max_nodes=20))) is not None:
            self.pool.offer(x)

    def tighten(self):
        """With HiGHS's cuts, the relaxation is a far better guide. They fit if its presolve left the same model."""
        if self.tightened or not self.progress.cuts or self.pool.cost() == np.inf:
            return
        self.tightened, (matrix, lower, upper), model = True, self.progress.cuts, self.pool.model
        if matrix.shape[1] != len(model.cost):
            return
        if replace(model, matrix=matrix, row_lower=lower, row_upper=upper).broken(self.pool.best()) > 0.1 * len(lower):
            return
        sides = {"row_lower": np.append(model.row_lower, lower), "row_upper": np.append(model.row_upper, upper)}
        tight = replace(model, matrix=sparse.vstack([model.matrix, matrix], format="csr"), **sides)
        moves.relax(self.pool, tight, 0.05 * self.progress.time_limit)

    def turns(self, stream, kinds):
        return Turns(self.pool, kinds, np.random.default_rng([self.seed, stream]), self.progress.time_limit)

    def take(self, turns):
        if turns.take():
            self.progress.ours.add(self.progress.elapsed(), self.pool.cost() + self.pool.model.offset)

    def run(self):
        self.reduced = Reduced(self.whole, 0.25 * self.progress.time_limit, self.seed % (2**31 - 1))
        if self.reduced.model is None:
            return
        self.pool = native.Pool(self.reduced.model)
        self.main = self.turns(0, (*FIRST, *IMPROVEMENTS, *OPENINGS, moves.Relaxing))
        while self.progress.left():
            self.adopt()
            self.tighten()
            self.take(self.main)

    def help(self, seconds):
        """Searches on a second thread for a while."""
        until = self.progress.elapsed() + seconds
        while self.pool and self.progress.left() and self.progress.elapsed() < until:
            self.helper = self.helper or self.turns(1, (*IMPROVEMENTS, moves.Walking))
            self.take(self.helper)

    def account(self):
        """A line for a study's diagnostics: both sides' values, and each move's seconds and turns with a gain."""
        now, threads = self.progress.elapsed(), [turns for turns in (self.main, self.helper) if turns]
        seconds = sum((Counter(dict(turns.seconds)) for turns in threads), Counter())
        spent = (f"{name} {used:.1f}s {sum(t.gains[name] for t in threads)}" for name, used in seconds.most_common())
        return f"ours {self.progress.ours.at(now):.6g}, HiGHS {self.progress.theirs.at(now):.6g}; {', '.join(spent)}"
