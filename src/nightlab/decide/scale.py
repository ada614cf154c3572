"""From scores to merits, and whether a gain is shown in percent or in the score's own units."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from nightlab.decide.pairs import TIE, Merit, Pair, deviation, mean
from nightlab.decide.rules import Rules, Scores

_LARGEST = 1e100  # a merit is clamped to this, so that sums stay finite whatever a score is


@dataclass(frozen=True)
class Scale:
    """What each instance's scores are divided by. Unless gains are `relative`, all instances have the same size."""

    rules: Rules
    sizes: Sequence[float]
    relative: bool

    @staticmethod
    def of(rules: Rules, start_scores: Sequence[Scores], relative: bool) -> "Scale":
        """From the start program's scores on each instance."""
        sizes = [rules.scale] * len(start_scores) if rules.scale else sizes_of(start_scores)
        return Scale(rules, sizes if relative else [mean(sizes)] * len(sizes), relative)

    def merit(self, cell: int, score: float | None) -> Merit:
        """Cell c is instance c % n."""
        if score is None:
            return None
        return min(max(self.rules.sign * score / self.sizes[cell % len(self.sizes)], -_LARGEST), _LARGEST)

    def pairs(self, ours: Scores, theirs: Scores) -> list[Pair]:
        """Of two programs' scores on cells 0, 1, 2 and so on."""
        both = enumerate(zip(ours, theirs, strict=True))
        return [Pair(self.merit(cell, a), self.merit(cell, b), self.tie) for cell, (a, b) in both]

    @property
    def tie(self) -> float:
        """A smaller difference of merits is none."""
        return max(self.rules.resolution, TIE)

    @property
    def unit(self) -> float:
        """What a gain in merit is multiplied by before it is shown."""
        return 1.0 if self.relative else self.sizes[0]


def sizes_of(start_scores: Sequence[Sequence[float | None]]) -> list[float]:
    """A positive size for each instance, from the start program's scores on it.

    It is their mean size, or their range where they straddle zero. An instance that gives neither takes the
    median of the others.
    """

    def size(scores: list[float]) -> float:
        straddles = min(scores) < 0 < max(scores)
        span = max(scores) - min(scores) if straddles else 0
        return min(max(mean([abs(score) for score in scores]), span), sys.float_info.max)

    sizes = [size(scores) if scores else 0 for scores in _solved(start_scores)]
    usual = min(median([size for size in sizes if size > 0] or [1.0]), sys.float_info.max)
    return [size or usual for size in sizes]


def suits_percent(rules: Rules, start_scores: Sequence[Scores]) -> bool:
    """Whether a share of the start program's score means something on every instance.

    It does not where scores are near zero: for their noise, or for one instance among others of a like size.
    An instance whose noise is as small as its score, in proportion, is a small instance and not one near zero.
    """
    solved = [scores for scores in _solved(start_scores) if scores]
    if rules.scale or not solved:
        return False
    if rules.timed:
        return True
    if not _one_sign([score for scores in solved for score in scores]):
        return False
    if any(abs(mean(scores)) < 3 * deviation(scores) for scores in solved):
        return False
    sizes = sizes_of(solved)
    if not (small := unusually_small(sizes)):
        return True
    noises = [deviation(scores) / size for scores, size in zip(solved, sizes, strict=True)]
    usual_noise = max(noise for instance, noise in enumerate(noises) if instance not in small)
    return 0 < max(noises[instance] for instance in small) <= 2 * usual_noise


def unusually_small(sizes: Sequence[float]) -> list[int]:
    """The instances that are far smaller than the others, where those are of a like size."""
    usual = 2 * median([size / 2 for size in sizes])  # halved, since the largest would overflow
    below, above = usual / min(sizes), max(sizes) / usual
    if above > 10 or below / above <= above:
        return []
    return [instance for instance, size in enumerate(sizes) if usual / size > 5]


def leaves_percent(rules: Rules, ours: Scores, theirs: Scores) -> bool:
    """Whether a candidate's scores make a percentage mislead: they reach zero, or a rate has more than doubled."""
    own, others = _solved([ours, theirs])
    if rules.timed or not own or not others:
        return False
    is_rate = rules.sign > 0 and all(0 <= score <= 1 for score in (*own, *others))
    return not _one_sign([*own, *others]) or (is_rate and mean(own) >= 2 * mean(others))


def _solved(scores: Sequence[Sequence[float | None]]) -> list[list[float]]:
    return [[score for score in some if score is not None] for some in scores]


def _one_sign(scores: list[float]) -> bool:
    return min(scores) > 0 or max(scores) < 0
