"""What a candidate must pass before it is trained in full: its spec, the isolation test, and being new."""

import functools
from dataclasses import replace

import numpy as np

from nightlab.evaluators.training import runs
from nightlab.evaluators.training.architecture import Architecture
from nightlab.evaluators.training.supervisor import PROBE_ROWS, Point, Regime
from nightlab.execute import Result, Trial
from nightlab.failures import FailureKind
from nightlab.kinds.hypothesis.features import FEATURES, in_words
from nightlab.kinds.hypothesis.measures import loss_ratios
from nightlab.kinds.hypothesis.spec import Spec, read_spec
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.kinds.hypothesis.task import HypothesisTask
from nightlab.kinds.hypothesis.tree import Tree
from nightlab.ledger import CandidateRow, TrialRow
from nightlab.phases import Phase
from nightlab.problem import Assessment
from nightlab.sandbox import decode, encode
from nightlab.study.networks import architecture_of
from nightlab.study.trials import Trials

TOY_ROWS, TOY_STEPS, TOY_RATIO = 16, 100, 0.1
_MAX_GRADIENT, _MEAN_GRADIENT, _MAX_OUTPUT = 100, 10, 10_000
_LEAST_SECONDS = 30.0


def screen(study: HypothesisStudy, trials: Trials, row: CandidateRow) -> CandidateRow:
    """Check a candidate before its race. Gives its row, which is still pending if it has passed."""

    def turn_away(status: str, reason: str, failure: FailureKind | None = None) -> CandidateRow:
        study.announce(revised := study.revise(row, status=status, reason=reason, failure=failure))
        return revised

    if row.untuned:  # it passed before a resume
        return row
    tree = Tree(study)
    try:
        spec = read_spec(study.program(row.id))
    except ValueError as error:
        return turn_away("invalid", str(error))
    if spec.refines and not tree.class_of(spec.refines):
        return turn_away("invalid", f"it refines {spec.refines[:20]}, which is not a candidate that has been trained")
    study.say(activity=f"isolating #{row.number}")
    if (isolated := _isolate(study, trials, row.id)).reason:
        return turn_away("failed", isolated.reason, isolated.failure)
    graph, null = architecture_of(study, row.id, Phase.ISOLATE), architecture_of(study, study.standing.start)
    assert graph
    if null and graph.fingerprint == null.fingerprint:
        return turn_away("duplicate", "its graph has the topology of the null hypothesis")
    if (owner := tree.owner(graph.fingerprint)) and owner != tree.class_of(spec.refines):
        advice = f"to develop that, write `refines: {owner}`"
        return turn_away("duplicate", f"its graph has the topology of {owner}; {advice}")
    if fault := _outside_constraints(study, spec, graph):
        return turn_away("failed", fault)
    return row


def _outside_constraints(study: HypothesisStudy, spec: Spec, graph: Architecture) -> str | None:
    most, widths = study.terms.max_parameters, study.terms.embedding_dim_range
    for name, wanted in study.terms.features.items():
        if FEATURES[name].found_in(graph.layers) != wanted:
            return f"the thesis is about a network {in_words(name, wanted)}, and its graph is not one"
    if most and graph.parameters > most:
        return f"its graph has {graph.parameters:,} parameters, and the hypothesis allows {most:,}"
    if widths and not widths[0] <= (spec.embedding_dim or 0) <= widths[1]:
        return f"embedding_dim must be from {widths[0]} to {widths[1]}"
    if widths and not any(spec.embedding_dim in layer.shape for layer in graph.layers if layer.sources):
        return f"no layer of its graph has the width {spec.embedding_dim} that its spec gives"
    return None


def _isolate(study: HypothesisStudy, trials: Trials, id: str) -> TrialRow:
    """A few steps on a few examples, with every component watched."""
    if done := study.ledger.trials.first(study=study.name, candidate=id, label=Phase.ISOLATE):
        return done
    task, runner, instance = trials.problem, trials.runner, trials.problem.splits["dev"][0]
    assert isinstance(task, HypothesisTask)
    loaded = runner.load(instance.path)
    data = decode(loaded.public, trusted=True)
    rows = np.random.default_rng(0).permutation(len(next(iter(data["inputs"].values()))))[:TOY_ROWS]
    toy = {part: {name: values[rows] for name, values in arrays.items()} for part, arrays in data.items()}
    probe = {name: values[:PROBE_ROWS] for name, values in toy["inputs"].items()}
    job = replace(runner.job(Trial(study.program(id), instance.path, 0)), instance=encode(toy))
    regime = Regime(
        max(runner.time_limit, _LEAST_SECONDS), task.evaluator.training.export_limit, isolate=True, stop=_stop
    )
    exam = replace(task.evaluator.exam(loaded), inputs=toy["inputs"], probe=probe, labels={})
    run, site = runner.execute(functools.partial(runs.train, job, regime, exam))
    found, ratio = Assessment("ok"), min(loss_ratios(run.curve.get("loss", [])), default=1.0)
    if run.failure:
        found = Assessment("failed", reason=run.failure, failure=run.failure_kind)
    elif ratio >= TOY_RATIO:
        fault = f"on {TOY_ROWS} examples its loss only fell to {ratio:.2f} of the first, in {TOY_STEPS} steps"
        found = Assessment("failed", reason=f"isolation: {fault}", failure=FailureKind.CRITERION)
    return trials.record(id, Phase.ISOLATE, instance.name, 0, Result(run, found, site))


def _stop(curve: list[Point]) -> str | None:
    for name, (largest, mean, output) in curve[-1].components.items():
        if not (largest < _MAX_GRADIENT and mean < _MEAN_GRADIENT):
            limits = f"the limits are {_MAX_GRADIENT} and {_MEAN_GRADIENT}"
            return f"isolation: the gradients of {name[:60]} reach {largest:.3g}, with a mean of {mean:.3g}; {limits}"
        if not output < _MAX_OUTPUT:
            return f"isolation: the output of {name[:60]} reaches {output:.3g}; the limit is {_MAX_OUTPUT:,}"
    learned = len(curve) > 1 and loss_ratios([point.loss for point in curve])[-1] < TOY_RATIO
    return "" if learned or len(curve) >= TOY_STEPS else None
