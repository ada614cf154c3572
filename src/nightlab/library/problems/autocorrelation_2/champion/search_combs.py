"""Combs: good functions for the second inequality are a long one, a gap, and a short one. Their teeth widen slowly."""

import math

import numpy as np
from numpy.random import Generator
from search_grid import Heights
from search_moves import log_uniform, resampled


def comb(steps: int, period: int, rng: Generator) -> Heights:
    """Its teeth begin one step wide, and widen until they nearly meet or have met."""
    along = np.linspace(0, 1, steps + 1)[1:]
    filled = np.clip(along ** rng.uniform(1, 2.5) * rng.uniform(0.8, 1.5), 1 / period, 1)
    teeth = (np.arange(steps) + rng.integers(period)) % period < filled * period
    return teeth / filled**0.6 * np.minimum(1, 5 * along)


def with_short_comb(long: Heights, steps: int, rng: Generator) -> Heights:
    """A function that begins with this comb, and ends with a new one whose own square is about as high."""
    period = period_of(long)
    period = period if rng.random() < 0.4 else round(log_uniform(rng, 2, 2 * period))
    short = comb(math.ceil(steps * log_uniform(rng, 0.04, 0.2)), period, rng)
    f = np.pad(long, (0, steps - len(long)))
    f[-len(short) :] = short * (long.sum() / short.sum() * math.sqrt(len(short) / len(long)) * rng.uniform(0.5, 0.9))
    return f


def two_combs(steps: int, rng: Generator) -> Heights:
    """A random start."""
    period = math.ceil(math.sqrt(steps) * log_uniform(rng, 0.25, 0.8))
    return with_short_comb(comb(int(steps * rng.uniform(0.55, 0.8)), period, rng), steps, rng)


def period_of(f: Heights) -> int:
    """The distance between teeth: the shift at which the function is again most like itself."""
    likeness = np.fft.irfft(np.abs(np.fft.rfft(np.sqrt(f), 2 * len(f))) ** 2)[: max(2, len(f) // 4)]
    rise = likeness - np.minimum.accumulate(likeness)
    near = np.flatnonzero(rise >= 0.8 * rise.max())  # multiples of the period come later
    first = near[0] if len(near) else 0
    return max(1, int(first + np.argmax(rise[first : first + first // 2 + 1])))


def _with_more_teeth(f: Heights, steps: int, period: int) -> Heights:
    """Stretched like a sound that keeps its pitch: cut into rows of one period, with new rows between the old."""
    rows = np.pad(f, (period, -len(f) % period + 2 * period)).reshape(-1, period)
    places = np.arange(steps)
    phases = places % period
    at = np.clip((places * len(f) / steps - phases) / period + 1, 0, len(rows) - 1.001)
    row = at.astype(int)
    return rows[row, phases] + (at - row) * (rows[row + 1, phases] - rows[row, phases])


def _stretched(f: Heights, steps: int, widening: float) -> Heights:
    """With so many steps, and a period that is about `widening` times as long. It stays a whole number of steps."""
    period = period_of(f)
    rough = max(1, round(steps * period / max(1, round(period * widening))))
    return resampled(_with_more_teeth(f, rough, period), steps)


def _parts(f: Heights) -> tuple[Heights, Heights]:
    """Before and after the middle of the longest gap, without the empty ends, and turned so that the long one leads."""
    used = np.flatnonzero(f > 0.05 * f.mean())
    if len(used) < 2:
        return f[:1], f[-1:]
    gap = np.argmax(np.diff(used))
    cut = (used[gap] + used[gap + 1] + 1) // 2
    first, second = f[used[0] : cut], f[cut : used[-1] + 1]
    return (first, second) if len(first) >= len(second) else (second[::-1], first[::-1])


def regridded(f: Heights, steps: int, rng: Generator, spread: float = 0.0) -> Heights:
    """Fills so many steps, with more teeth or wider ones. `spread` is how far the periods may stray from that."""
    long, short = _parts(f)
    growth = steps / (len(long) + len(short))
    cut = min(max(1, round(len(long) * growth)), steps - 1)
    widenings = np.full(2, (steps / len(f)) ** rng.choice([0, 0.5, 1]) * math.exp(rng.normal(0, spread)))
    if rng.random() < 0.3:  # the two often share their period, and should then mostly keep doing so
        widenings[1] = (steps / len(f)) ** rng.random() * math.exp(rng.normal(0, spread))
    return np.concatenate([_stretched(long, cut, widenings[0]), _stretched(short, steps - cut, widenings[1])])


def refit(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Fill the grid again, but for a margin, and perhaps with other periods."""
    inner = max(2, int(len(f) * rng.uniform(0.95, 1)))
    before = rng.integers(len(f) - inner + 1)
    return np.pad(regridded(f, inner, rng, rng.choice([0, 0.25])), (before, len(f) - inner - before))


def redraw(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Replace the short comb by a new one."""
    return with_short_comb(_parts(f)[0], len(f), rng)


def resize(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Move the short comb, and give it more teeth or fewer."""
    long, short = _parts(f)
    steps = min(max(1, round(len(short) * rng.lognormal(0, 0.15))), len(f) - len(long))
    short = _stretched(short, steps, 1) * math.sqrt(len(short) / steps)
    return np.pad(np.concatenate([long, short]), (0, len(f) - len(long) - steps))


def lift(f: Heights, other: Heights, rng: Generator) -> Heights:
    """Let heights grow again where they had died."""
    return f + log_uniform(rng, 0.015, 0.5) * rng.exponential(1, len(f)) ** 2
