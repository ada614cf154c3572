"""L-BFGS with a high norm in place of the maximum of f * f, from a random start or from the best so far."""

import time

import numpy as np
from scipy.optimize import minimize
from scipy.signal import convolve, correlate

STEPS = 300  # tune: 50..3000 log
FIRST_POWER = 16.0  # tune: 4..200 log
SHAKE = 0.2  # tune: 0.005..1 log


def loss(f, power):
    """Minus the logarithm of the score, with a norm for the maximum; and its gradient."""
    c = np.maximum(convolve(f, f), 0)
    mixed = np.convolve(c, [0.5, 2, 0.5])[1:-1]
    squares, shares = c @ mixed, c / c.max()
    weights = shares ** (power - 1)
    value = np.log(3 * c.sum() * c.max() / squares) + np.log(weights @ shares) / power
    by_c = 1 / c.sum() + weights / (weights @ c) - 2 * mixed / squares
    return value, 2 * correlate(by_c, f, "valid")


def score(f):
    c = convolve(f, f)
    return (2 * c @ c + c[:-1] @ c[1:]) / (3 * c.sum() * c.max())


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng = np.random.default_rng(seed)
    best = instance.get("best")
    best = rng.exponential(1, min(STEPS, instance["n"])) if best is None else np.array(best, float)
    yield best
    while time.perf_counter() < deadline:
        f = best / best.mean() * rng.lognormal(0, SHAKE, len(best))
        for power in FIRST_POWER * 4.0 ** np.arange(6):
            bounds = [(1e-12, None)] * len(f)
            f = minimize(loss, f, (power,), "L-BFGS-B", True, bounds=bounds, options={"maxiter": 150}).x
            if score(f) > score(best):
                best = f
                yield best
