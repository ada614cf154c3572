"""Start from a honeycomb. Shake the hexagons, and let L-BFGS push them apart inside a slightly smaller outer one."""

import time

import numpy as np
from scipy.optimize import minimize

SHAKE = 0.3  # tune: 0.02..1.5 log
SQUEEZE = 0.02  # tune: 0.001..0.2 log

APOTHEM = np.sqrt(0.75)
NORMALS = np.exp(1j * np.radians(np.arange(30, 360, 60)))  # of the outer hexagon, which lies around 0, unturned


def reach(angle):
    """How far a unit hexagon extends in the direction at this angle from one of its corners."""
    return np.cos((angle + np.pi / 6) % (np.pi / 3) - np.pi / 6)


def clearances(centres, angles):
    """For each pair, its distance as a share of that at which it would touch."""
    first, second = np.triu_indices(len(centres), 1)
    shares = []
    for one, other in ((first, second), (second, first)):
        along = ((centres[one] - centres[other]) * np.exp(-1j * angles[one]))[:, None] * NORMALS
        shares.append(along.real.max(axis=1) / (APOTHEM + reach(angles[one] - angles[other] + np.pi / 6)))
    return np.maximum(*shares)


def sides_needed(centres, angles):
    """For each hexagon, the side of the least outer one that holds it."""
    return ((centres[:, None] * NORMALS).real.max(axis=1) + reach(angles + np.pi / 6)) / APOTHEM


def fitted(centres, angles):
    """The side and the centres, once these have been spread until nothing overlaps."""
    centres = centres * (1 + 1e-12) / max(clearances(centres, angles).min(initial=1e9), 1e-3)
    return sides_needed(centres, angles).max() + 1e-12, centres


def unpacked(x):
    return x[0::3] + 1j * x[1::3], x[2::3]


def penalty(x, side):
    overlaps = np.maximum(1 - clearances(*unpacked(x)), 0)
    outside = np.maximum(sides_needed(*unpacked(x)) - side, 0)
    return 3 * overlaps @ overlaps + outside @ outside


def honeycomb(n):
    steps = np.arange(-n, n + 1)
    centres = 2 * APOTHEM * (steps[:, None] * NORMALS[0] + steps * NORMALS[1]).ravel()
    angles = np.zeros(len(centres))
    return centres[np.argsort(sides_needed(centres, angles))[:n]], angles[:n]


def placed(solution):
    """A solution, moved so that its outer hexagon lies around 0, unturned."""
    rows, (x, y, _, degrees) = np.array(solution["hexagons"]), solution["outer"]
    centres = (rows[:, 0] - x + 1j * (rows[:, 1] - y)) * np.exp(-1j * np.radians(degrees))
    return centres, np.radians(rows[:, 2] - degrees)


def solve(instance, seed, time_limit):
    deadline = time.perf_counter() + 0.9 * time_limit
    rng = np.random.default_rng(seed)
    centres, angles = placed(instance["best"]) if instance.get("best") else honeycomb(instance["n"])
    least = np.inf
    while least == np.inf or time.perf_counter() < deadline:
        side, centres = fitted(centres, angles)
        if side < least:
            least, best = side, np.column_stack([centres.real, centres.imag, angles])
            yield {"hexagons": best * [1, 1, 180 / np.pi], "outer": [0, 0, float(side), 0]}
        x = best.ravel() + rng.normal(0, SHAKE, best.size)
        for squeeze in (SQUEEZE, SQUEEZE / 10):
            x = minimize(penalty, x, (least * (1 - squeeze),), "L-BFGS-B", options={"maxiter": 40}).x
        centres, angles = unpacked(x)
