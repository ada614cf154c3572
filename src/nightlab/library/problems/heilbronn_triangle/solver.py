"""Move a few points at random, then let SLSQP raise the least area while each triangle keeps its orientation."""

import itertools
import time

import numpy as np
from scipy.optimize import minimize

MOVED = 2  # tune: 1..6
RESTART = 0.2  # tune: 0.0..1.0

SIDES = np.array([[1, 0], [0.5, np.sqrt(0.75)]])  # a point is u and v times these, with u, v >= 0 and u + v <= 1


def areas(points, triples):
    """With their signs, as shares of the whole."""
    a, b, c = points[triples.T]
    return (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]


def polished(points, triples):
    signs = np.sign(areas(points, triples))

    def slack(x):
        moved = x[1:].reshape(-1, 2)
        return np.concatenate([signs * areas(moved, triples) - x[0], 1 - moved.sum(axis=1)])

    start, rules = np.append(0, points), {"type": "ineq", "fun": slack}
    found = minimize(lambda x: -x[0], start, method="SLSQP", bounds=[(0, 1)] * len(start), constraints=rules, tol=1e-14)
    points = np.maximum(found.x[1:].reshape(-1, 2), 0)
    return points / max(1, points.sum(axis=1).max())


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng, n = np.random.default_rng(seed), instance["n"]
    triples = np.array(list(itertools.combinations(range(n), 3)))
    best = instance.get("best")
    best = rng.dirichlet([1, 1, 1], n)[:, :2] if best is None else np.array(best) @ np.linalg.inv(SIDES)
    yield best @ SIDES
    while time.perf_counter() < deadline:
        points, moved = best.copy(), rng.permutation(n)[: n if rng.random() < RESTART else MOVED]
        points[moved] = rng.dirichlet([1, 1, 1], len(moved))[:, :2]
        points = polished(points, triples)
        if np.abs(areas(points, triples)).min() > np.abs(areas(best, triples)).min():
            best = points
            yield best @ SIDES
