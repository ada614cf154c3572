"""L-BFGS on a smooth maximum of the overlaps, made sharper in stages, from a random start or from the best so far."""

import time

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.signal import convolve, correlate
from scipy.special import logsumexp

STEPS = 100  # tune: 20..1000 log
FIRST_SHARPNESS = 100.0  # tune: 10..3000 log
SHAKE = 0.1  # tune: 0.005..0.5 log
BALANCE = 100.0  # the weight that holds the mean near 1/2


def overlaps(h):
    return 2 * correlate(h, 1 - h) / len(h)


def smooth_score(h, sharpness):
    """And its gradient."""
    c, excess = overlaps(h), h.mean() - 0.5
    value = logsumexp(sharpness * c) / sharpness
    weights = np.exp(sharpness * (c - value))
    gradient = convolve(weights, 1 - h, "valid") - convolve(weights[::-1], h, "valid")
    return value + BALANCE * excess**2, 2 * (gradient + BALANCE * excess) / len(h)


def balanced(h):
    """Shifted and clipped, so that its mean is 1/2."""
    shift = brentq(lambda by: np.clip(h + by, 0, 1).mean() - 0.5, -h.max(), 1 - h.min(), xtol=1e-17)
    return np.clip(h + shift, 0, 1)


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng = np.random.default_rng(seed)
    best = instance.get("best")
    best = np.full(min(STEPS, instance["n"]), 0.5) if best is None else np.array(best, float)
    yield best
    while time.perf_counter() < deadline:
        h = balanced(best + rng.normal(0, SHAKE, len(best)))
        for sharpness in FIRST_SHARPNESS * 4.0 ** np.arange(7):
            bounds, options = [(0, 1)] * len(h), {"maxiter": 150, "gtol": 1e-10}
            h = balanced(minimize(smooth_score, h, (sharpness,), "L-BFGS-B", True, bounds=bounds, options=options).x)
            if overlaps(h).max() < overlaps(best).max():
                best = h
                yield best
