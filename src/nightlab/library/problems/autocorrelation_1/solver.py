"""L-BFGS on a smooth maximum of f * f, made sharper in stages, from random starts or from the best so far."""

import time

import numpy as np
from scipy.optimize import minimize
from scipy.signal import convolve, correlate
from scipy.special import logsumexp

STEPS = 300  # tune: 50..3000 log
FIRST_SHARPNESS = 30.0  # tune: 3..1000 log
SHAKE = 0.05  # tune: 0.001..1 log


def smooth_score(f, sharpness):
    """And its gradient. With an infinite sharpness it would be the score."""
    scale = 2 * len(f) / f.sum() ** 2
    c = scale * convolve(f, f)
    value = logsumexp(sharpness * c) / sharpness
    weights = np.exp(sharpness * (c - value))
    return value, 2 * scale * correlate(weights, f, "valid") - 2 * (weights @ c) / f.sum()


def score(f):
    return 2 * len(f) * convolve(f, f).max() / f.sum() ** 2


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng = np.random.default_rng(seed)
    best = instance.get("best")
    best = rng.uniform(0.5, 1.5, min(STEPS, instance["n"])) if best is None else np.array(best, float)
    yield best
    while time.perf_counter() < deadline:
        f = best / best.mean() * rng.lognormal(0, SHAKE, len(best))
        for sharpness in FIRST_SHARPNESS * 4.0 ** np.arange(7):
            bounds = [(None if instance["signed"] else 0, None)] * len(f)
            f = minimize(smooth_score, f, (sharpness,), "L-BFGS-B", True, bounds=bounds, options={"maxiter": 150}).x
            if score(f) < score(best):
                best = f
                yield best
