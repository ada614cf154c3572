"""All that a release knows of the statistics: it has `decide` make its decisions again from recorded scores."""

import math
from collections.abc import Sequence
from dataclasses import astuple, fields

from nightlab.decide import Attempt, Measurement, Rules, Tester
from nightlab.decide.attempts import FreshTrials
from nightlab.decide.confirm import MIN_SWEEPS
from nightlab.decide.rules import Scores
from nightlab.errors import NightlabError
from nightlab.phases import Label
from nightlab.problem import Problem
from nightlab.problem.config import ProblemConfig
from nightlab.release.evidence import Evidence, TrialRecord
from nightlab.study.matching import same_machine


def repeat_tests(config: ProblemConfig, evidence: Evidence) -> None:
    """Raise unless the plan and the outcome of each test that the champion passed follow from its trials."""
    crowned = ((a.candidate, a.outcome.measurement) for a in evidence.attempts if a.outcome and not a.objective)
    gains = {candidate: size.gain for candidate, size in crowned if size}
    for test in evidence.tests:
        trials = RecordedTrials(evidence, evidence.trials_of(test), [*(evidence.frozen.confirm or evidence.frozen.dev)])
        decider = Tester(trials, _rules(config, evidence), test.incumbent if test.baseline else evidence.start)
        due = decider.attempt(test.number, test.candidate, test.incumbent, test.terms.design)
        if not due or not is_close(astuple(due.terms), astuple(test.terms)):
            raise NightlabError(f"The terms of attempt {test.number} do not follow from its dev trials.")
        attempt = Attempt(test.number, test.candidate, test.incumbent, test.terms)
        outcome = decider.test(attempt, 0.0 if test.baseline else gains.get(test.incumbent, 0.0))
        if not test.outcome or not is_close(astuple(outcome), astuple(test.outcome)):
            raise NightlabError(f"The outcome of attempt {test.number} does not follow from its trials.")


def sealed_sweeps(evidence: Evidence, instances: int) -> int:
    """How many seeds each sealed instance gets: for as many pairs in all as it took to measure the gain."""
    assert evidence.claim
    return max(MIN_SWEEPS, math.ceil((evidence.claim.measured_pairs + evidence.claim.rescued_pairs) / instances))


def sealed_gain(trials: FreshTrials, problem: Problem, evidence: Evidence, sweeps: int) -> Measurement:
    """The champion's gain over the start program on the sealed split. `trials` may be live or recorded."""
    assert evidence.crowning
    attempt = Attempt(0, evidence.solver, evidence.start, evidence.crowning.terms)
    return Tester(_OnSealed(trials), _rules(problem.config, evidence), evidence.start).measure(attempt, sweeps)


def is_close(ours: object, theirs: object) -> bool:
    """Whether two results agree but for the last digits, which differ between releases of SciPy."""
    if isinstance(ours, tuple) and isinstance(theirs, tuple):
        return len(ours) == len(theirs) and all(map(is_close, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-12)
    return ours == theirs


class RecordedTrials:
    """Gives `decide` the scores of trials that are on record. Nothing runs."""

    def __init__(self, evidence: Evidence, trials: Sequence[TrialRecord], instances: Sequence[str]) -> None:
        dev = list(evidence.frozen.dev)
        self._cells = [(dev[cell % len(dev)], seed) for cell, seed in enumerate(evidence.dev_seeds)]
        self._instances, self._trials = instances, trials
        self._by_key = {(t.candidate, t.label, t.instance): t for t in trials}

    def matched(self, candidate: str, incumbent: str, cells: Sequence[int]) -> tuple[Scores, Scores]:
        """The dev scores of both, each pair from one kind of machine."""
        found = same_machine(self._trials, candidate, incumbent, [self._cells[cell] for cell in cells])
        if len(pairs := [pair for pair in found if pair]) < len(cells):
            raise NightlabError(f"The evidence lacks a dev pair of {candidate} and {incumbent}.")
        return [ours.score for ours, _ in pairs], [theirs.score for _, theirs in pairs]

    def sweep(self, label: Label, candidates: Sequence[str], later: Sequence[Label] = ()) -> list[Scores]:
        """Each one's scores under this label. A pair is a tie if the verifier had a bug on the incumbent's half."""
        rows = [[self._trial(id, str(label), instance) for instance in self._instances] for id in candidates]
        pairs = list(zip(rows[0], rows[-1], strict=True))
        if any(ours.seed != theirs.seed for ours, theirs in pairs):
            raise NightlabError(f"The halves of a pair in {label} have different seeds.")
        rows[-1] = [ours if theirs.status == "verifier_error" else theirs for ours, theirs in pairs]
        return [[trial.score for trial in row] for row in rows]

    def affords(self, label: Label, sweeps: int) -> bool:
        """There was room for exactly what was run."""
        return any(trial.label == str(label) for trial in self._trials)

    def _trial(self, candidate: str, label: str, instance: str) -> TrialRecord:
        if not (trial := self._by_key.get((candidate, label, instance))):
            raise NightlabError(f"The evidence lacks the trial {label} of {candidate} on {instance}.")
        return trial


class _OnSealed:
    def __init__(self, trials: FreshTrials) -> None:
        self._trials, self.matched, self.affords = trials, trials.matched, trials.affords

    def sweep(self, label: Label, candidates: Sequence[str], later: Sequence[Label] = ()) -> list[Scores]:
        return self._trials.sweep(label.on_sealed(), candidates)


def _rules(config: ProblemConfig, evidence: Evidence) -> Rules:
    stated = config.model_dump(include={field.name for field in fields(Rules)})
    return Rules(dev_instances=len(evidence.frozen.dev), timed=config.objective == "time", **stated)
