"""Shake the points, then let SLSQP lower the greatest distance while none is below 1."""

import time

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

SHAKE = 0.5  # tune: 0.05..2 log


def score(points):
    squares = pdist(points, "sqeuclidean")
    return squares.max() / max(squares.min(), 1e-100)


def polished(points):
    def slack(x):
        squares = pdist(x[1:].reshape(points.shape), "sqeuclidean")
        return np.concatenate([squares - 1, x[0] - squares])

    start, rules = np.append(pdist(points).max() ** 2, points), {"type": "ineq", "fun": slack}
    return minimize(lambda x: x[0], start, method="SLSQP", constraints=rules, tol=1e-13).x[1:].reshape(points.shape)


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng, shape = np.random.default_rng(seed), (instance["n"], instance["d"])
    best = instance.get("best")
    best = rng.normal(size=shape) if best is None else np.array(best) / pdist(best).min()
    yield best
    while time.perf_counter() < deadline:
        points = polished(best + rng.normal(0, SHAKE, shape))
        if score(points) < score(best):
            best = points
            yield best
