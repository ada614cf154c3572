"""The figures of one training run, and criteria applied to them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from statistics import fmean

from nightlab.kinds.hypothesis.document import Criterion
from nightlab.kinds.hypothesis.predicates import SCORE, Predicate
from nightlab.ledger import TrialRow

PASSES = 3  # a backward pass costs two forward passes
CHECKPOINT = "checkpoint_"  # before score, seconds and examples in a trial's curve


@dataclass(frozen=True)
class Figures:
    """What one scored training run measured."""

    sign: int
    score: float
    seconds: float
    metrics: Mapping[str, float]
    curve: Mapping[str, Sequence[float]]

    @staticmethod
    def of(trials: Sequence[TrialRow], sign: int) -> list["Figures"]:
        """The figures of those trials that have a score."""
        return [Figures(sign, t.score, t.seconds, t.metrics, t.curve or {}) for t in trials if t.score is not None]

    def checkpoints(self, unit: str) -> list[float]:
        """The score, seconds, samples or compute at each checkpoint."""
        if unit == "compute":
            return [PASSES * self.metrics["flops"] * examples for examples in self.checkpoints("samples")]
        return list(self.curve[CHECKPOINT + ("examples" if unit == "samples" else unit)])

    def score_at(self, compute: float) -> float | None:
        """The score of the last checkpoint within this much compute, if there is one."""
        reached = [s for s, c in zip(self.checkpoints(SCORE), self.checkpoints("compute"), strict=True) if c <= compute]
        return reached[-1] if reached else None

    def measure(self, name: str, threshold: float | None = None, *, least: bool = False) -> float:
        """Checkpoints only bracket the moment when a threshold was reached: the late end is given, or the `least`."""
        if name.endswith("_to_threshold"):
            spent = [0.0, *self.checkpoints(name.removesuffix("_to_threshold")), math.inf]
            scores = [threshold is not None and self.sign * (s - threshold) >= 0 for s in self.checkpoints(SCORE)]
            first = [*scores, True].index(True)
            return spent[first] if least else spent[first + 1]
        compute, gradients = self.checkpoints("compute")[-1], self.curve.get("gradient_norm")
        figures = {
            SCORE: self.score,
            "seconds": self.seconds,
            "training_flops": compute,
            "score_per_flop": self.score / compute if compute else math.nan,
            "parameters_per_point": self.metrics["parameters"] / (100 * self.score) if self.score else math.inf,
            "gradient_norm": fmean(gradients) if gradients else math.nan,
            "loss_ratio": min(loss_ratios(self.curve.get("loss", [])), default=math.nan),
        }
        return {**self.metrics, **figures}[name]


def loss_ratios(losses: Sequence[float]) -> list[float]:
    """After each report, the lowest loss so far over the first; adjusted if the first is not positive."""
    return [1 + (low - losses[0]) / (abs(losses[0]) or 1) for low in accumulate(losses, min)]


def trips(predicate: Predicate, values: Sequence[float], shares: Sequence[float], *, ended: bool) -> bool:
    """Whether a failure criterion holds for a series. A run that ends before `after` is judged by its end."""
    late = [value for value, share in zip(values, shares, strict=True) if share >= (predicate.after or 0)]
    if predicate.after is None and predicate.metric != "gradient_norm":
        late = []  # every run starts badly
    if ended and not late:
        late = list(values[-predicate.consecutive :])
    return any(holds and len([*run]) >= predicate.consecutive for holds, run in groupby(late, predicate.holds))


def mean(runs: Sequence[Figures], name: str, threshold: float | None, *, least: bool = False) -> float:
    """The mean of a measure over the runs; NaN if there are none."""
    values = [run.measure(name, threshold, least=least) for run in runs]
    return sum(values) / len(values) if values else math.nan


def check(criterion: Criterion, own: Sequence[Figures], baseline: Sequence[Figures]) -> tuple[bool, str]:
    """A success criterion, on the means over the seeds. Doubt goes against the candidate."""
    findings = [_check(predicate, own, baseline) for predicate in criterion.predicates]
    named = (f"{predicate}: {text}" for predicate, (_, text) in zip(criterion.predicates, findings, strict=True))
    return all(holds for holds, _ in findings), findings[0][1] if criterion.is_plain else "; ".join(named)


def _check(predicate: Predicate, own: Sequence[Figures], baseline: Sequence[Figures]) -> tuple[bool, str]:
    if not own or (predicate.of and not baseline):
        return False, "there is no score"
    if predicate.throughout:
        levels = sorted({compute for run in baseline for compute in run.checkpoints("compute")})
        means = [[_known([run.score_at(level) for run in runs]) for runs in (own, baseline)] for level in levels]
        held = [ours is not None and predicate.holds(ours, theirs) for ours, theirs in means if theirs is not None]
        return bool(held) and all(held), f"it holds at {sum(held)} of {len(held)} amounts"
    lower = predicate.op in ("<", "<=")
    value = mean(own, predicate.metric, predicate.threshold, least=not lower)
    if not predicate.of:
        return predicate.holds(value), f"measured {shown(value)}"
    theirs = mean(baseline, predicate.metric, predicate.threshold, least=lower)
    bracket = "at least " if lower and predicate.threshold is not None else ""
    return predicate.holds(value, theirs), f"measured {shown(value)}, and the baseline {bracket}{shown(theirs)}"


def _known(scores: Sequence[float | None]) -> float | None:
    return None if None in scores else fmean(score for score in scores if score is not None)


def shown(value: float) -> str:
    """A measure as text."""
    if not math.isfinite(value):
        return "not known" if math.isnan(value) else "never reached"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
