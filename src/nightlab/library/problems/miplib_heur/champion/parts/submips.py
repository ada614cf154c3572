"""HiGHS, with its cuts, on neighbourhoods that are too large for the annealers."""

import time

import numpy as np
from parts import native
from parts.linear import Status
from parts.moves import Move

SUB_MIP_SHARE = 0.04  # tune: 0.01..0.2 log
SUB_MIP_NODES = 130  # tune: 10..5000 log

# What pays in a long search for a proof only takes time here.
LIGHT = {
    "mip_pscost_minreliable": 1,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_find_analytic_centre": False,
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
}


class SubMips(Move):
    """Around a core of integers that belong together."""

    weight = 1.3

    def prepare(self):
        self.kinds = [
            (core, halo) for core in range(native.CORES) for halo in (native.FLOWS, native.PAYERS, native.IDLE)
        ]
        self.sizes = {halo: self.model.integer.sum() * share for halo, share in enumerate((0, 0.3, 0.1, 0.05))}
        self.merit = np.array([3.0 if core == native.DIFFER else 1.0 for core, _ in self.kinds])

    def solve(self, free, x):
        """Returns the factor by which the next such neighbourhood should grow."""
        if len(x) < 20_000:
            free = free | ~self.model.integer
        seconds, began = np.clip(SUB_MIP_SHARE * self.time_limit, 0.4, 20), time.monotonic()
        status = self.by_highs(self.model.fixing(~free, x), seconds, x, mip_max_nodes=SUB_MIP_NODES, **LIGHT)
        if status == Status.kOptimal:
            return 1.5 if time.monotonic() - began < 0.2 * seconds else 1.15
        return 0.6 if status == Status.kTimeLimit else 0.85

    def turn(self):
        kind = self.rng.choice(len(self.kinds), p=self.merit / self.merit.sum())
        (core, halo), x, cost = self.kinds[kind], self.pool.best(), self.pool.cost()
        factor = self.solve(self.pool.neighbourhood(self.rng, x, core, halo, 1 + int(self.sizes[halo])), x)
        better = self.pool.cost() < cost - 1e-6 - 1e-7 * abs(cost)
        self.merit[kind] = self.merit[kind] + 2 if better else 0.2 + 0.7 * self.merit[kind]
        if core != native.DIFFER or factor < 1:
            self.sizes[halo] = min(self.sizes[halo] * factor, self.model.integer.sum())


class Crossing(SubMips):
    """Frees the integers that other good points or the relaxation dispute, all over the model; then the cheapest."""

    def prepare(self):
        self.size = 10 + 0.2 * self.model.integer.sum()

    def turn(self):
        x, integer, relaxed = self.pool.best(), self.model.integer, self.pool.relaxed
        doubt = self.rng.random(len(x))
        for _ in range(3):
            doubt += abs(self.pool.guide(self.rng) - x) > 1e-3
        if relaxed is not None:
            prices = abs(self.pool.prices)
            doubt += self.rng.choice([0, 2]) * (abs(relaxed - x) > 1e-3) - 2 * prices.argsort().argsort() / len(x)
        if (x == self.model.lower)[integer].mean() > 0.7:  # the few in use are what the others could replace
            doubt += self.rng.choice([0, 2]) * (x != self.model.lower)
        free = np.zeros(len(x), bool)
        free[np.flatnonzero(integer)[np.argsort(-doubt[integer])[: 1 + int(self.size)]]] = True
        self.size = min(self.size * self.solve(free, x), integer.sum())
