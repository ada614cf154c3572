"""A training problem under a hypothesis: its start program is the null, and its runs keep to the locked budget."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nightlab.errors import InputError
from nightlab.evaluators.training.evaluator import TrainingEvaluator
from nightlab.evaluators.training.runs import NetworkRun
from nightlab.evaluators.training.supervisor import Point, Regime, divergence
from nightlab.failures import FailureKind
from nightlab.kinds.hypothesis.document import Criterion, words_of
from nightlab.kinds.hypothesis.features import feature_metrics
from nightlab.kinds.hypothesis.measures import CHECKPOINT, PASSES, Figures, loss_ratios, trips
from nightlab.kinds.hypothesis.predicates import SCORE, SELF_REPORTED, Predicate
from nightlab.kinds.hypothesis.spec import SPEC, TEMPLATE
from nightlab.kinds.hypothesis.terms import HypothesisTerms
from nightlab.problem import Assessment, Problem, Program, open_problem
from nightlab.problem.editable import Editable
from nightlab.problem.problem import Choices
from nightlab.problem.verifier import Loaded
from nightlab.sandbox import Job, Run, SandboxKind, decode


def open_task(source: str | os.PathLike[str]) -> Problem:
    """Open a problem, and check that a hypothesis can be tested on it."""
    task = open_problem(source)
    if not isinstance(task.evaluator, TrainingEvaluator):
        raise InputError(f"{task.name} is not a training problem: its problem.toml has no [training].")
    if not task.splits["confirm"]:
        raise InputError(f"{task.name} has no confirm instance, which a hypothesis needs as its test data.")
    return task


@dataclass(frozen=True)
class BudgetedRegime(Regime):
    """The terms of a training run, with the hypothesis's failure criteria."""

    failure: Sequence[Criterion] = ()

    def share(self, seconds: float, examples: float, flops: float = 0.0) -> float:
        """The share that is used of whichever budget runs out first."""
        used = ((seconds, self.seconds), (examples, self.max_examples), (PASSES * flops * examples, self.max_flops))
        return max(spent / most for spent, most in used if most)


class HypothesisTask(Problem):
    """A training problem whose start program is the null, and whose programs have a spec."""

    def __init__(self, source: str, terms: HypothesisTerms | None = None, sandbox: SandboxKind = "auto") -> None:
        """Without terms it can only be frozen."""
        super().__init__(source, Choices(sandbox=sandbox))
        self._terms = terms

    @property
    def terms(self) -> HypothesisTerms:
        """The locked terms."""
        assert self._terms
        return self._terms

    @cached_property
    def start(self) -> Program:
        """The null, with an empty spec."""
        return super().start.changed({SPEC: TEMPLATE})

    @cached_property
    def editable(self) -> Editable:
        """The problem's editable files, and the spec."""
        plain = super().editable
        return plain.model_copy(update={"patterns": [*plain.patterns, SPEC]})

    @property
    def evaluator(self) -> "HypothesisEvaluator":
        """The training evaluator, held to the terms."""
        return HypothesisEvaluator(self)


class HypothesisEvaluator(TrainingEvaluator):
    """Scores by the hypothesis's primary metric, within its budgets."""

    problem: HypothesisTask

    def regime(self, job: Job, instance: Loaded) -> BudgetedRegime:
        """The null is neither failed nor stopped early: it is there to be as good as it can."""
        terms, rows = self.problem.terms, len(next(iter(decode(instance.public, trusted=True)["inputs"].values())))
        moments = sorted({p.after for one in terms.failure for p in one.predicates if p.metric == SCORE and p.after})
        examples = terms.max_epochs and terms.max_epochs * rows
        regime = BudgetedRegime(job.time_limit, self.training.export_limit, examples, terms.max_flops, True, moments)
        if job.files[SPEC] == TEMPLATE:
            return regime
        regime = replace(regime, failure=terms.failure)
        return replace(regime, stop=functools.partial(_stop, regime))

    def assess(self, instance: Loaded, run: Run) -> Assessment:
        """Score a network and its checkpoints, unless it broke a budget or met a failure criterion."""
        assert isinstance(run, NetworkRun) and run.architecture
        assert isinstance(run.regime, BudgetedRegime)
        regime, terms, found = run.regime, self.problem.terms, super().assess(instance, run)
        if found.score is None:
            return found
        if terms.max_parameters and run.architecture.parameters > terms.max_parameters:
            return _infeasible(f"parameters is {run.architecture.parameters}, above {terms.max_parameters}")
        last = run.snapshots[-1]
        if not last.examples:
            return _infeasible("no examples were counted: call the network itself on each batch")
        if regime.share(0, last.examples, found.metrics["flops"]) > 1:
            return _infeasible(f"over the budget of epochs or FLOPs, with {last.examples:,} examples")

        earlier = [(s, self.problem.verifier.assess(instance, dict(s.outputs))) for s in run.snapshots[:-1]]
        scored = [(s, self._primary(one)) for s, one in (*earlier, (last, found)) if one.score is not None]
        series = {
            f"{CHECKPOINT}{SCORE}": [score for _, score in scored],
            f"{CHECKPOINT}seconds": [snapshot.seconds for snapshot, _ in scored],
            f"{CHECKPOINT}examples": [float(snapshot.examples) for snapshot, _ in scored],
        }
        forbidden = set(map(words_of, terms.forbidden)) - {"parameters", "flops"}  # the budgets rest on these
        metrics = {name: value for name, value in found.metrics.items() if words_of(name) not in forbidden}
        metrics |= feature_metrics(run.architecture.layers, list(terms.features))
        figures = Figures(terms.sign, self._primary(found), run.seconds, found.metrics, run.curve | series)
        for criterion in regime.failure:
            if all(_failed(predicate, figures, regime) for predicate in criterion.predicates):
                return Assessment("failed", reason=_met(criterion), series=series, failure=FailureKind.CRITERION)
        return replace(found, score=figures.score, metrics=metrics, series=series)

    def score_of(self, instance: Loaded, outputs: Mapping[str, object]) -> float | None:
        """The primary metric of these outputs."""
        found = self.problem.verifier.assess(instance, dict(outputs))
        return None if found.score is None else self._primary(found)

    def _primary(self, found: Assessment) -> float:
        primary = self.problem.terms.primary_is
        return found.metrics[primary] if primary else found.score or 0.0


def _infeasible(why: str) -> Assessment:
    return Assessment("infeasible", reason=f"infeasible: {why}")


def _met(criterion: Criterion) -> str:
    return f"it met the failure criterion '{criterion.text}'"


def _failed(predicate: Predicate, figures: Figures, regime: BudgetedRegime) -> bool:
    curve, prefix = figures.curve, CHECKPOINT if predicate.metric == SCORE else ""
    if predicate.metric not in (SCORE, *SELF_REPORTED):
        return predicate.holds(figures.measure(predicate.metric, predicate.threshold))
    series = {**curve, "loss_ratio": loss_ratios(curve.get("loss", []))}
    if not (values := series.get(prefix + predicate.metric)):
        return False
    moments = zip(curve[f"{prefix}seconds"], curve[f"{prefix}examples"], strict=True)
    shares = [regime.share(*moment, figures.metrics["flops"]) for moment in moments]
    return trips(predicate, values, shares, ended=True)


def _stop(regime: BudgetedRegime, curve: list[Point]) -> str | None:
    """End a run that has already failed, and one whose loss has stood still for half of the time limit."""
    ratios, shares = loss_ratios([point.loss for point in curve]), [regime.share(p.seconds, p.examples) for p in curve]
    series = {"loss_ratio": ratios, "gradient_norm": [point.gradient_norm or 0.0 for point in curve]}
    for criterion in regime.failure:
        if all(p.metric in series and trips(p, series[p.metric], shares, ended=False) for p in criterion.predicates):
            return _met(criterion)
    before = [r for r, p in zip(ratios, curve, strict=True) if p.seconds < curve[-1].seconds - regime.seconds / 2]
    stands_still = before and ratios[-1] >= before[-1] - 0.01 * abs(before[-1])
    return divergence(curve) or ("" if stands_still else None)
