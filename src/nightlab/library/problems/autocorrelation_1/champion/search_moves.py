"""Random changes to a step function. Each takes a copy that it may overwrite, and a second function to borrow from."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from search_grid import Heights

Move = Callable[[Heights, Heights, Generator], Heights]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number between the two, with every order of magnitude as likely."""
    return low * math.exp(rng.random() * math.log(high / low))


def integral(f: Heights, places: Heights) -> Heights:
    """From the left end to each place, where the whole function has the length 1."""
    return np.interp(places * len(f), np.arange(len(f) + 1), np.append(0, np.cumsum(f))) / len(f)


def resampled(f: Heights, steps: int) -> Heights:
    """The function's means over so many equal steps."""
    return np.diff(integral(f, np.linspace(0, 1, steps + 1))) * steps


def _window(f: Heights, rng: Generator) -> Heights:
    width = math.ceil(len(f) * log_uniform(rng, 0.01, 0.4))
    middle = rng.integers(len(f))
    return f[max(0, middle - width // 2) : middle + width // 2 + 1]


def flatten(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Forget the shape of one part."""
    part = _window(f, rng)
    part[:] = f.mean() if rng.random() < 0.5 else part.mean()
    return f


def shake_part(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Add strong noise to one part."""
    part = _window(f, rng)
    part += rng.normal(0, f.std() * rng.uniform(0.3, 2), len(part))
    return f


def shake_all(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Add weaker noise everywhere."""
    return f + rng.normal(0, f.std() * rng.uniform(0.1, 1), len(f))


def spike(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Add a narrow hill or hole."""
    width = log_uniform(rng, 0.003, 0.05) + 0.5 / len(f)
    hill = np.exp(-np.minimum(50, ((np.linspace(0, 1, len(f)) - rng.random()) / width) ** 2))
    return f + hill * (f.sum() / hill.sum() * rng.normal(-0.03, 0.08))


def warp(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Move two inner points, and stretch what lies between them and the ends."""
    knots = np.sort(rng.random(2))
    moved = np.sort(np.clip(knots + rng.normal(0, log_uniform(rng, 0.005, 0.1), 2), 0, 1))
    return np.diff(integral(f, np.interp(np.linspace(0, 1, len(f) + 1), [0, *knots, 1], [0, *moved, 1]))) * len(f)


def crop(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Cut off the left end, or put a flat piece before it."""
    edges = np.linspace(np.clip(rng.normal(0, log_uniform(rng, 0.01, 0.25)), -0.5, 0.4), 1, len(f) + 1)
    return np.diff(integral(f, edges)) * len(f) + f.mean() * (edges[1:] < 0)


def splice(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Take the right end from the other function."""
    cut = rng.integers(len(f))
    f[cut:] = other[cut:]
    return f


def blend(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Go about halfway to the other function."""
    return f + rng.uniform(0.3, 0.6) * (other - f)


def transplant(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Take one part from any place in the other function."""
    part = _window(f, rng)
    first = rng.integers(len(f) - len(part) + 1)
    part[:] = other[first : first + len(part)]
    return f


def mirror(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Turn one part round."""
    part = _window(f, rng)
    part[:] = part[::-1]
    return f


# Changes of one part improve a pool most often, so they come twice.
MOVES: tuple[Move, ...] = (*(flatten, shake_part, spike, mirror) * 2, transplant, splice, blend, shake_all, warp, crop)
