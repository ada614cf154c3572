"""Move a few points at random, then let SLSQP shrink the hull while every triangle keeps its side and an area of 1."""

import itertools
import time

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import ConvexHull

MOVED = 2  # tune: 1..6
RESTART = 0.2  # tune: 0.0..1.0


def areas(points, triples):
    """With their signs."""
    a, b, c = points[triples.T]
    return ((b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]) / 2


def score(points, triples):
    least = np.abs(areas(points, triples)).min()
    return least / ConvexHull(points).volume if least > 1e-9 else 0


def polished(points, triples):
    signs, hull = np.sign(areas(points, triples)), ConvexHull(points).vertices
    fan = np.array([[hull[0], a, b] for a, b in itertools.pairwise(hull[1:])])
    rules = {"type": "ineq", "fun": lambda x: signs * areas(x.reshape(-1, 2), triples) - 1}
    found = minimize(
        lambda x: areas(x.reshape(-1, 2), fan).sum(), points.ravel(), method="SLSQP", constraints=rules, tol=1e-12
    )
    return found.x.reshape(-1, 2)


def rounded(points):
    """The score is the same after a linear map. This one spreads the points equally in all directions."""
    return len(points) ** 1.5 / 5 * np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0]


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng, n = np.random.default_rng(seed), instance["n"]
    triples = np.array(list(itertools.combinations(range(n), 3)))
    best = instance.get("best")
    best = rounded(rng.normal(size=(n, 2)) if best is None else np.array(best, float))
    yield best
    while time.perf_counter() < deadline:
        points, moved = best.copy(), rng.permutation(n)[: n if rng.random() < RESTART else MOVED]
        points[moved] = rng.uniform(-1, 1, (len(moved), 2)) * np.abs(best).max()
        points = polished(points, triples)
        if score(points, triples) > score(best, triples):
            best = rounded(points)
            yield best
