"""A treatment against a control: how many pairs it takes to tell a stated effect from none, and what they show.

A pilot sets the number of pairs, and plays no other part in the result. The test is the `Tester`'s t test, on
exactly those pairs. Its 95% interval gives the verdict.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nightlab.decide.attempts import Tester
from nightlab.decide.measure import Measurement, stratified
from nightlab.decide.pairs import Pair, chance_of, deviation, mean, seed_noise
from nightlab.decide.rules import Scores
from nightlab.decide.scale import Scale, suits_percent
from nightlab.decide.standing import Attempt, Outcome
from nightlab.decide.student import t_quantile
from nightlab.decide.terms import Design
from nightlab.errors import InputError
from nightlab.phases import Label, Phase

POWER = 0.95  # planned for, so that nine verdicts in ten are right also where the noise is not quite bell-shaped
LEAST_PAIRS, USUAL_PAIRS, AMPLE_PAIRS, MOST_PAIRS = 3, 10, 100, 2000
_PILOT_DEGREES = 7
_PLAINLY = 0.999
_UNSEEN = -math.log(0.025)  # an event that n runs never showed may still have a rate of this over n

EffectVerdict = Literal["CONFIRMED", "REFUTED", "INCONCLUSIVE"]
Ground = Literal[
    "better", "worse", "too_small", "no_gain", "fails", "wide", "few_pairs", "failures", "instance_luck", "control"
]
_VERDICTS: dict[Ground, EffectVerdict] = {
    "better": "CONFIRMED",
    "worse": "REFUTED",
    "too_small": "REFUTED",
    "no_gain": "REFUTED",
    "fails": "REFUTED",
}


@dataclass(frozen=True)
class Effect:
    """The smallest gain that would matter: a share of the control's score if `relative`, else in the score's units."""

    size: float
    relative: bool


@dataclass(frozen=True)
class Room:
    """How many trials the pilot and the test may have between them, and how many are too `cheap` to be worth saving."""

    trials: float
    cheap: float = 0.0

    def in_sweeps(self, instances: int) -> tuple[int, int]:
        """The most that fit, and the fewest that a test should have."""
        ample = min(max(self.cheap / 2, USUAL_PAIRS), AMPLE_PAIRS)
        return int(min(self.trials, 1e9) // (2 * instances)), math.ceil(ample / instances)


@dataclass(frozen=True)
class EffectPlan:
    """The test that a pilot and a budget lead to."""

    design: Design
    needed: int | None  # pairs for the planned chance of a verdict; None if the pilot was too short to say
    noise: float | None  # the deviation of one pair's gain, in the effect's units


@dataclass(frozen=True)
class EffectFinding:
    """What the test showed."""

    ground: Ground
    size: Measurement | None  # None if too few pairs had two scores
    means: tuple[float, float] | None  # the control's and the treatment's
    runs: int  # of each
    failures: tuple[int, int]  # the control's and the treatment's

    @property
    def verdict(self) -> EffectVerdict:
        """That which its ground stands for."""
        return _VERDICTS.get(self.ground, "INCONCLUSIVE")


def least_trials(instances: int) -> int:
    """For one sweep of a pilot, and the smallest test."""
    return 2 * instances * (1 + math.ceil(LEAST_PAIRS / instances))


def plan_effect(tester: Tester, treatment: str, effect: Effect, instances: int, room: Callable[[], Room]) -> EffectPlan:
    """Run the pilot, and plan the test. `room` is asked again after the pilot, which shows what a trial costs."""
    fit, ample = room().in_sweeps(instances)
    pilots = max(min(1 + max(math.ceil(_PILOT_DEGREES / instances), ample // 4), fit // 4), 1)
    labels = [Label.of(Phase.SCALE, number) for number in range(pilots)]
    sweeps = [tester.trials.sweep(labels[0], [treatment, tester.start], labels[1:])]
    sweeps += [tester.trials.sweep(label, [treatment, tester.start]) for label in labels[1:]]
    controls = [list(scores) for scores in zip(*(theirs for _, theirs in sweeps), strict=True)]
    if effect.relative and not suits_percent(tester.rules, controls):
        raise InputError(
            "A percentage of the control's score would mislead here, since that score comes near zero or has a "
            "`scale`. Give smallest_effect in the score's own units, without %."
        )
    scale = Scale.of(tester.rules, controls, effect.relative)
    if (size := effect.size / scale.unit - tester.rules.min_gain) <= 0:
        raise InputError("smallest_effect must be above the min_gain of problem.toml. Raise it, or lower min_gain.")
    design = Design("t", measure=0, pilots=pilots, rescues=False, relative=effect.relative, rescaled=True)
    pairs = [scale.pairs(*sweep) for sweep in sweeps]
    design = replace(design, flaky=any(pair.incumbent is None for sweep in pairs for pair in sweep))
    gains = [[pair.gain for pair in column if None not in pair] for column in zip(*pairs, strict=True)]
    fit, ample = room().in_sweeps(instances)
    most = min(max(fit - pilots, math.ceil(LEAST_PAIRS / instances)), max(MOST_PAIRS // instances, 2))
    if not any(len(some) > 1 for some in gains):
        return EffectPlan(replace(design, sweeps=most), None, None)

    noise = seed_noise(gains)
    if _pass_or_fail(sweeps):  # a gain of that size comes from the few pairs that differ, which a pilot may not meet
        noise = max(noise, math.sqrt(size / mean(scale.sizes)))
    elif noise:  # an effect that is plainly far above the smallest one, or below none, takes fewer pairs to tell
        gain, margin = stratified([some for some in gains if some], _PLAINLY)
        size = max(size, gain - margin - tester.rules.min_gain, size - gain - margin)
    solved = sum(map(len, gains)) / (pilots * instances)
    needed = math.ceil(_pairs_for(size, noise, _degrees(gains)) / solved / instances)
    return EffectPlan(replace(design, sweeps=min(max(needed, ample, 2), most)), needed * instances, noise * scale.unit)


def _pairs_for(size: float, noise: float, degrees: float) -> float:
    """The noncentral t allows for a pilot that has found the noise too low."""
    from scipy.special import nctdtrit

    pairs = float(USUAL_PAIRS)
    for _ in range(3):
        errors = float(nctdtrit(degrees, t_quantile(0.975, pairs - 1), POWER))
        pairs = max(min(errors * noise / size, 1e6) ** 2, USUAL_PAIRS)
    return pairs


def _degrees(gains: Sequence[Sequence[float]]) -> float:
    """Of the pooled noise. They are fewer where one instance has most of it."""
    spreads = [(deviation(some), len(some) - 1) for some in gains if len(some) > 1]
    if not (total := math.hypot(*(spread for spread, _ in spreads))):
        return sum(degrees for _, degrees in spreads)
    return 1 / sum((spread / total) ** 4 / degrees for spread, degrees in spreads)


def _pass_or_fail(sweeps: Sequence[Sequence[Scores]]) -> bool:
    return {score for sweep in sweeps for scores in sweep for score in scores} <= {0, 1, None}


def find_effect(tester: Tester, attempt: Attempt, effect: Effect) -> tuple[EffectFinding, Outcome]:
    """Run the planned test, and say what it shows. The outcome is the `Tester`'s own."""
    outcome = tester.test(attempt)
    labels = (Label.of(Phase.MEASURE, attempt.number, number) for number in range(outcome.seeds))
    sweeps = [tester.trials.sweep(label, [attempt.candidate, attempt.incumbent]) for label in labels]
    pairs = [Pair(a, b) for ours, theirs in sweeps for a, b in zip(ours, theirs, strict=True)]
    solved = [(pair.incumbent, pair.candidate) for pair in pairs if None not in pair]
    size = tester.measure(attempt, len(sweeps)) if len(solved) >= LEAST_PAIRS else None
    if size and _pass_or_fail(sweeps):
        least = _UNSEEN / size.pairs / (mean(tester.scale(attempt.terms.design).sizes) if size.relative else 1)
        low, high = size.interval
        size = replace(size, interval=(min(low, size.gain - least), max(high, size.gain + least)))
    theirs, ours = ([score or 0.0 for score in side] for side in zip(*solved or [(None, None)], strict=True))
    failures = sum(pair.incumbent is None for pair in pairs), sum(pair.candidate is None for pair in pairs)
    means = (mean(theirs), mean(ours)) if solved else None
    return EffectFinding(_ground(outcome, size, pairs, effect), size, means, len(pairs), failures), outcome


def _ground(outcome: Outcome, size: Measurement | None, pairs: Sequence[Pair], effect: Effect) -> Ground:
    lost, rescued = sum(pair.lost for pair in pairs), sum(pair.rescued for pair in pairs)
    if chance_of(lost, lost + rescued) < 0.01:
        return "fails"
    if not size or (size.interval == (0, 0) and size.pairs < USUAL_PAIRS):
        return "failures" if lost or rescued else "few_pairs"
    low, high = size.interval
    if high < effect.size and not math.isclose(high, effect.size):
        if chance_of(rescued, lost + rescued) < 0.05:  # scores are not all that the treatment changes
            return "failures"
        return "worse" if high < 0 else "too_small" if low > 0 else "no_gain"
    if outcome.verdict == "confirmed" and low > 0:
        return "better"
    if outcome.verdict == "instance_luck":
        return "instance_luck"
    return "failures" if outcome.verdict == "blocked" else "wide"
