"""Means with 95% intervals."""

import math
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from nightlab.decide.pairs import deviation
from nightlab.decide.student import t_quantile


class Estimate(BaseModel):
    """A mean of so many values, with its 95% interval."""

    mean: float
    interval: tuple[float, float] | None  # None for a single value
    count: int


def mean_of(values: Sequence[float], low: float = -math.inf, high: float = math.inf) -> Estimate:
    """Student's interval, cut to the range that the values have."""
    mean, count = fmean(values), len(values)
    if count < 2:
        return Estimate(mean=mean, interval=None, count=count)
    margin = t_quantile(0.975, count - 1) * deviation(values) / math.sqrt(count)
    return Estimate(mean=mean, interval=(max(mean - margin, low), min(mean + margin, high)), count=count)


def share_of(hits: Sequence[bool]) -> Estimate:
    """The exact binomial interval."""
    from scipy.special import betaincinv

    right, wrong = sum(hits), len(hits) - sum(hits)
    interval = betaincinv(right, wrong + 1, 0.025) if right else 0, betaincinv(right + 1, wrong, 0.975) if wrong else 1
    return Estimate(mean=right / len(hits), interval=interval, count=len(hits))


def gain_of(before: Sequence[bool], after: Sequence[bool]) -> Estimate:
    """The paired difference of two shares, with Bonett and Price's interval, which holds for few questions."""
    count = len(before)
    won, lost = (sum(b > a for a, b in zip(*pair, strict=True)) for pair in ((before, after), (after, before)))
    up, down = (won + 1) / (count + 2), (lost + 1) / (count + 2)
    margin = 1.96 * math.sqrt((up + down - (up - down) ** 2) / (count + 2))
    interval = max(up - down - margin, -1), min(up - down + margin, 1)
    return Estimate(mean=(won - lost) / count, interval=interval, count=count)


class Audit(BaseModel):
    """How well the predictor, and a model with and without the archive, answered fresh questions."""

    claims: int
    predictor: Estimate | None = None  # its accuracy on queries that were never asked
    model: str | None = None
    without_archive: Estimate | None = None
    with_archive: Estimate | None = None
    gain: Estimate | None = None
