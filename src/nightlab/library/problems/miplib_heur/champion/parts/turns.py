"""Shares one thread's time among moves."""

import time
from collections import Counter

import numpy as np

MERIT = 25.0  # tune: 1..100 log
MEMORY = 0.25  # tune: 0.05..1 log


class Turns:
    """Each move gets time by its weight. MERIT more is divided by what they have lately gained in a second."""

    def __init__(self, pool, kinds, rng, time_limit):
        self.pool, self.moves = pool, [move(pool, rng, time_limit) for move in kinds if move.suits(pool.model)]
        self.due, self.rates = np.zeros((2, len(self.moves)))
        self.least, self.trust = 0.02 * time_limit, 0.0  # trust fades while nothing is gained
        self.seconds, self.gains = Counter(), Counter()

    def weights(self):
        rates = self.rates**0.7
        return np.array([move.weight for move in self.moves]) + MERIT * self.trust * rates / (rates.sum() or 1)

    def take(self):
        """True if the turn gave a new best point."""
        before, began = self.pool.cost(), time.monotonic()
        waiting = np.where([move.able() for move in self.moves], self.due / self.weights(), np.inf)
        k = np.argmin(waiting)
        self.due = np.maximum(self.due - waiting[k] * self.weights(), 0)  # seconds that each has had in advance
        (move := self.moves[k]).turn()
        seconds, after = time.monotonic() - began, self.pool.cost()
        gain = (before - after) / (abs(after) + 1e-9) if after < before and self.pool.found_here() else 0.0
        self.seconds[type(move).__name__] += seconds
        self.gains[type(move).__name__] += gain > 1e-6
        kept = np.exp(-seconds / (self.least + MEMORY * self.seconds.total()))
        # Gains shrink as the search goes on, so a move that has waited looks good, and is tried again.
        self.rates *= kept
        self.rates[k] += 0.6 * (min(gain, 0.1) / (seconds + 0.1 * self.least) - self.rates[k])
        self.due[k] += seconds
        self.trust = 1.0 if gain > 1e-5 else self.trust * kept
        return gain > 1e-6
