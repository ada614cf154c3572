"""Hypothesis studies: checking a file, running it, and the study as a `Kind`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Unpack

from pydantic import BaseModel

from nightlab.api import improving
from nightlab.api.kinds import Files, Interrupted, StrPath, Watch, kind, kind_of
from nightlab.config import load_config
from nightlab.files import read_text
from nightlab.kinds.comparison import stages as comparing
from nightlab.kinds.comparison.document import read_comparison
from nightlab.kinds.comparison.evidence import ComparisonEvidence
from nightlab.kinds.comparison.registration import Subject, create_comparison
from nightlab.kinds.comparison.study import ComparisonStudy
from nightlab.kinds.hypothesis import agent, stages
from nightlab.kinds.hypothesis.document import Criterion, read_hypothesis
from nightlab.kinds.hypothesis.evidence import HypothesisEvidence, evidence_of
from nightlab.kinds.hypothesis.records import Entry
from nightlab.kinds.hypothesis.registration import HypothesisOptions, create_study, named_task
from nightlab.kinds.hypothesis.terms import checked_criteria, task_metrics
from nightlab.kinds.hypothesis.thesis import required_features
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.report.hypothesis import write_evidence
from nightlab.study.agent import Asked
from nightlab.study.session import holding


class CheckedHypothesis(BaseModel):
    """What a valid hypothesis file would register."""

    valid: bool = True
    kind: Literal["hypothesis"] = "hypothesis"
    thesis: str
    features: dict[str, bool]  # that the thesis says a network's graph has, or lacks
    task: str | None  # None if a model would draft it
    primary: str
    criteria: dict[str, Criterion]  # S1, ... and F1, ...; prose has no predicates yet
    seeds: list[int]
    training_budget: dict[str, float]
    variance_tolerance: float
    unread: list[str]  # keys that nothing checks


class CheckedComparison(BaseModel):
    """What a valid file with a control and a treatment would register."""

    valid: bool = True
    kind: Literal["comparison"] = "comparison"
    thesis: str
    problem: str
    control: str
    treatment: str | None  # None if a model would write it
    diff: str | None  # also None for a repository, whose commands would have to run first
    smallest_effect: float
    relative: bool  # that is a share of the control's score, and not in the score's units


def _check_comparison(subject: Subject) -> CheckedComparison:
    file, config, name, diff = subject.file, load_config(), Path(subject.source).name, None
    if not subject.is_repository(config):
        control, treatment, _ = subject.programs(problem := subject.problem({}, config, None))
        name, diff = problem.name, treatment.patch_from(control).decode(errors="replace") if treatment else None
    labels = subject.labels(name)
    return CheckedComparison(
        thesis=file.thesis,
        problem=name,
        control=labels["control"],
        treatment=labels["treatment"] if file.treatment else None,
        diff=diff,
        smallest_effect=file.smallest_effect.size,
        relative=file.smallest_effect.relative,
    )


def check_hypothesis(file: StrPath, *, problem: StrPath | None = None) -> CheckedHypothesis | CheckedComparison:
    """Raises InputError for a file that could not be registered. It uses no model, and runs nothing."""
    path = Path(file)
    if comparison := read_comparison(text := read_text(path), path):
        return _check_comparison(Subject.of(comparison, path, problem))
    hypothesis = read_hypothesis(text, path)
    features = required_features(hypothesis, path)
    task = named_task(hypothesis, path, problem)
    # With no task yet, any name may turn out to be one of its metrics.
    named = [predicate.metric for one in hypothesis.criteria.values() for predicate in one.predicates]
    budget = hypothesis.training_budget
    return CheckedHypothesis(
        thesis=hypothesis.thesis,
        features=features,
        task=task.name if task else None,
        primary=hypothesis.pre_registered_metrics.primary,
        criteria=checked_criteria(hypothesis, list(task_metrics(task, hypothesis)) if task else named),
        seeds=hypothesis.seeds,
        training_budget=budget.model_dump(include=set(type(budget).model_fields), exclude_none=True),
        variance_tolerance=hypothesis.variance_tolerance,
        unread=hypothesis.unread(),
    )


def run_hypothesis(
    file: StrPath, *, lab: LabPath = None, watch: Watch = None, **options: Unpack[HypothesisOptions]
) -> HypothesisEvidence | ComparisonEvidence:
    """The options are those of `nightlab hypothesis run`. Without `yes=True` it stops at the terms, for consent."""
    study = _create(Path(file), options, lab)
    evidence: HypothesisEvidence | ComparisonEvidence = kind(study, lab).resume(study, lab, watch)
    return evidence


def _create(path: Path, options: HypothesisOptions, lab: LabPath) -> str:
    if comparison := read_comparison(text := read_text(path), path):
        return create_comparison(comparison, text, path, options, load_config(), lab)
    return create_study(text, path, options, load_config(), lab)


def kind_of_file(file: StrPath) -> str:
    """The kind of study that a hypothesis file starts."""
    return ComparisonStudy.kind if read_comparison(read_text(Path(file)), Path(file)) else "hypothesis"


def register_hypothesis(
    file: StrPath, consent: Callable[[Any], bool], *, lab: LabPath = None, **options: Unpack[HypothesisOptions]
) -> str:
    """Settle the terms, and lock them if `consent` agrees. Gives the study's name."""
    study = _create(Path(file), options, lab)
    with Ledger(lab) as ledger, holding(ledger, study, wait=False):
        if kind_of(study, lab) == ComparisonStudy.kind:
            comparing.register(ComparisonStudy(ledger, study), consent)
        else:
            stages.registered(Entry(ledger, study), consent)
    return study


def resume(study: str, lab: LabPath, watch: Watch, *, finish: bool = False) -> HypothesisEvidence:
    """Take a study on to its verdict, or to where it must wait."""
    with Ledger(lab) as ledger:
        try:
            stages.run_hypothesis(ledger, study, watch, finish=finish)
        except KeyboardInterrupt:
            raise Interrupted(evidence_of(ledger, study)) from None
    return show(study, lab)


change, finish = improving.change, functools.partial(resume, finish=True)


def show(study: str, lab: LabPath) -> HypothesisEvidence:
    """A study's evidence. Once there is a verdict, its report files are written too."""
    with Ledger(lab) as ledger:
        write_evidence(evidence := evidence_of(ledger, study))
    return evidence


def ask(study: str, lab: LabPath, out: Path | None) -> Asked:
    """The question or brief that is due for an agent."""
    with Ledger(lab) as ledger:
        return agent.ask(ledger, study, out)


def tell(study: str, lab: LabPath, files: Files, idea: str, parent: str | None, watch: Watch) -> agent.HypothesisTold:
    """Hand in an agent's answer or design."""
    with Ledger(lab) as ledger:
        told = agent.tell(ledger, study, files, idea, parent, watch)
        write_evidence(evidence_of(ledger, study))
    return told
