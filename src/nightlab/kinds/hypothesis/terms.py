"""All that is agreed before the first experiment, and locked."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from nightlab.errors import InputError
from nightlab.kinds.hypothesis.document import Criterion, Hypothesis, words_of
from nightlab.kinds.hypothesis.features import FEATURES, GRAPH_HAS, in_words
from nightlab.kinds.hypothesis.predicates import COUNTED_INSIDE, MEASURES, SCORE, Predicate
from nightlab.kinds.hypothesis.records import digest
from nightlab.kinds.hypothesis.thesis import required_features
from nightlab.problem import Problem
from nightlab.scores import direction_of

_USUAL_NAMES = {
    r"compute to threshold": "compute_to_threshold",
    r"samples to threshold": "samples_to_threshold",
    r"gradient .*norm": "gradient_norm",
    r"param\w* per .*point": "parameters_per_point",
}


class HypothesisTerms(BaseModel, frozen=True):
    """What a study will test, and how. The lock covers every field, so a new one would break stored locks."""

    thesis: str
    null_hypothesis: str
    file_sha256: str
    task: str
    task_description: str
    task_sha256: str  # of its verifier, data, limits and null program
    drafted: bool
    direction: str
    primary: str
    primary_is: str | None  # the task's metric; None for its score
    secondary: dict[str, str | None]  # the measure that each stands for, if there is one
    forbidden: list[str]
    success: list[Criterion]
    failure: list[Criterion]
    seeds: list[int]
    time_limit: float
    max_flops: float | None
    max_epochs: int | None
    max_parameters: int | None
    embedding_dim_range: tuple[int, int] | None
    other_constraints: dict[str, str]  # told to proposers, and not checked
    variance_tolerance: float
    tune: int
    min_classes: int
    patience: int
    round: int

    @property
    def sha256(self) -> str:
        """The lock."""
        return digest(self.model_dump(mode="json"))

    @property
    def sign(self) -> int:
        """1 if a higher score is better, else -1."""
        return 1 if self.direction == "max" else -1

    @property
    def bars(self) -> list[Predicate]:
        """The predicates of all success criteria."""
        return [predicate for criterion in self.success for predicate in criterion.predicates]

    @property
    def threshold(self) -> float | None:
        """For secondary metrics: the first that a success criterion names, else the first bar for the score."""
        named = [p.threshold for p in self.bars if p.threshold is not None]
        return next(iter(named + [p.value for p in self.bars if p.metric == SCORE and not p.of]), None)

    @property
    def features(self) -> dict[str, bool]:
        """The features that a candidate's graph must have, or must lack."""
        values = {p.metric: p.value for p in self.bars}
        return {name: bool(values[GRAPH_HAS + name]) for name in FEATURES if GRAPH_HAS + name in values}

    @property
    def asks_a_saving(self) -> bool:
        """Whether a criterion asks for less cost than the baseline's, so that a tie in the score will do."""
        return any(p.asks_a_saving for p in self.bars)

    @property
    def rests_on_a_count(self) -> bool:
        """Whether a criterion uses the examples trained on, which only the sandbox can count."""
        return any(p.metric in COUNTED_INSIDE or p.throughout for p in self.bars)

    @property
    def tested(self) -> str:
        """The statement that a verdict is about. No word of it comes from the thesis or the null's description."""
        network = " and ".join(in_words(name, wanted) for name, wanted in self.features.items())
        bars = [str(p) for p in self.bars if not p.metric.startswith(GRAPH_HAS)]
        return (
            f"The search finds a network {network}".strip()
            + f" that, on the test data of {self.task}, has {' and '.join(bars)}, and "
            f"{'is no worse than' if self.asks_a_saving else 'beats'} the baseline, the task's own train.py. "
            f"The score is the task's {self.primary_is or 'own'}, as a mean over {len(self.seeds)} seeds, and a "
            f"training run may use {self._budget}."
        )

    @property
    def _budget(self) -> str:
        limits = {"FLOPs": self.max_flops, "epochs": self.max_epochs, "parameters": self.max_parameters}
        return ", ".join([f"{self.time_limit:g} s", *(f"{value:g} {unit}" for unit, value in limits.items() if value)])

    def check_primary(self, score: float, metrics: Mapping[str, float]) -> None:
        """Only a run shows a metric that the task does not declare, and for which its score was wrongly taken."""
        for name, value in metrics.items():
            if not self.primary_is and _plain(name) == _plain(self.primary) and not math.isclose(value, score):
                raise InputError(
                    f"The primary metric {self.primary} was taken for the score of {self.task}, but its verifier gives "
                    f"another figure as {name}. Declare that under [metrics] in problem.toml, and start a new study."
                )

    def rows(self) -> Iterator[tuple[str, str]]:
        """In words, for consent and for briefs."""
        yield "Tested", self.tested
        yield "Thesis", f"{self.thesis} (As worded in the file. A verdict is only about what is tested.)"
        yield "Null", self.null_hypothesis
        task = ": ".join(filter(None, [self.task, self.task_description]))
        yield "Task", f"{task} (drafted by a model)" if self.drafted else task
        better = "higher" if self.direction == "max" else "lower"
        yield "Primary", f"{self.primary}, which is the task's {self.primary_is or SCORE}; {better} is better"
        for name, measure in self.secondary.items():
            yield "Secondary", f"{name}: {measure or 'nothing measures it, so it is left out'}"
        for label, criteria in (("Success", self.success), ("Failure", self.failure)):
            for criterion in criteria:
                checks = " and ".join(map(str, criterion.predicates))
                yield label, criterion.text if criterion.is_plain else f"{criterion.text} => {checks}"
        yield "Budget", f"for each training run, the baseline's too: {self._budget}; {self.tune} settings to tune"
        if self.embedding_dim_range:
            yield "Budget", "an embedding of {} to {} numbers".format(*self.embedding_dim_range)
        for name, value in self.other_constraints.items():
            yield "Unchecked", f"{name}: {value}"
        yield "Seeds", f"{', '.join(map(str, self.seeds))}, each within {self.variance_tolerance:.0%} of their mean"


def task_metrics(task: Problem, hypothesis: Hypothesis) -> dict[str, str]:
    """The task's metrics that a criterion may name, with their descriptions."""
    forbidden = set(map(words_of, hypothesis.pre_registered_metrics.forbidden))
    metrics = task.config.metrics.items()
    return {name: m.description for name, m in metrics if name not in MEASURES and words_of(name) not in forbidden}


def _measure_of(name: str, hypothesis: Hypothesis, known: list[str]) -> str | None:
    """What a name in the file stands for. The search reads "test" as validation, so that word makes no difference."""
    return SCORE if _plain(name) == _plain(hypothesis.pre_registered_metrics.primary) else _named(name, known)


def _plain(name: str) -> str:
    return re.sub(r"^(test|val|validation) ", "", words_of(name))


def _named(name: str, known: list[str]) -> str | None:
    exact = [measure for measure in (*MEASURES, *known) if words_of(measure) in (_plain(name), words_of(name))]
    usual = [measure for pattern, measure in _USUAL_NAMES.items() if re.search(pattern, _plain(name))]
    return next(iter(exact + usual), None)


def primary_of(hypothesis: Hypothesis, task: Problem) -> str | None:
    """The task's metric that the primary one is; None for the task's score, whose direction it must share."""
    name, metrics = hypothesis.pre_registered_metrics.primary, list(task_metrics(task, hypothesis))
    own = measure if (measure := _named(name, metrics)) in metrics else None
    way = (task.config.metrics[own].direction if own else None) or direction_of(words_of(name))
    if way not in (None, task.config.direction):
        raise InputError(
            f"The primary metric {name} goes the other way from the score of {task.name}, whose direction is "
            f"{task.config.direction}. Name one that goes the same way; the task has {', '.join([SCORE, *metrics])}."
        )
    return own


def bound(predicate: Predicate, hypothesis: Hypothesis, known: list[str], *, success: bool) -> Predicate:
    """The predicate with its metric resolved to a measure. Raises ValueError if it cannot be checked."""
    metric = _measure_of(predicate.metric, hypothesis, known) or predicate.metric
    if words_of(metric) in map(words_of, hypothesis.pre_registered_metrics.forbidden):
        raise ValueError(f"{metric} is a forbidden metric")
    return predicate.model_copy(update={"metric": metric}).checked(success=success, task_metrics=known)


def checked_criteria(hypothesis: Hypothesis, known: list[str]) -> dict[str, Criterion]:
    """The criteria by name, with their written predicates resolved. Raises InputError."""
    if _named(primary := hypothesis.pre_registered_metrics.primary, known) in MEASURES.keys() - {SCORE}:
        raise InputError(f"The primary metric must be the task's own. Make {primary} a success criterion.")
    criteria = {}
    for name, criterion in hypothesis.criteria.items():
        try:
            predicates = [bound(p, hypothesis, known, success=name[0] == "S") for p in criterion.predicates]
        except ValueError as error:
            raise InputError(f"The criterion '{criterion.text}' cannot be checked: {error}.") from error
        criteria[name] = Criterion(text=criterion.text, predicates=predicates)
    return criteria


def time_limit_of(hypothesis: Hypothesis, task: Problem, asked: float | None) -> float:
    """The seconds of a training run: as asked or as the task says, within the file's budget."""
    most = 60 * (hypothesis.training_budget.max_wall_clock_minutes or float("inf"))
    if asked and asked > most:
        raise InputError(f"--time-limit: the hypothesis allows a training run {most:g} s.")
    return asked or min(task.config.time_limit, most)


def make_terms(
    hypothesis: Hypothesis, task: Problem, criteria: dict[str, Criterion], time_limit: float, **given: Any
) -> HypothesisTerms:
    """The terms to lock. `given` holds the fields that only registration knows."""
    metrics, genome = hypothesis.pre_registered_metrics, hypothesis.genome_constraints
    success = [one for name, one in criteria.items() if name[0] == "S"]
    features = [_feature_criterion(name, wanted) for name, wanted in required_features(hypothesis).items()]
    known = list(task_metrics(task, hypothesis))

    def loosely(name: str) -> str | None:
        within = [metric for metric in known if f" {words_of(metric)} " in f" {words_of(name)} "]
        return _measure_of(name, hypothesis, known) or (within[0] if within and within != known[:1] else None)

    return HypothesisTerms(
        **given,
        **hypothesis.model_dump(include={"thesis", "null_hypothesis", "seeds", "variance_tolerance"}),
        **hypothesis.search.model_dump(include={"min_classes", "patience", "round"}),
        **genome.model_dump(include={"max_parameters", "embedding_dim_range"}),
        task=task.name,
        task_description=task.config.description,
        direction=task.config.direction,
        primary=metrics.primary,
        primary_is=primary_of(hypothesis, task),
        secondary={name: loosely(name) for name in metrics.secondary},
        forbidden=metrics.forbidden,
        success=[*_with_clock(success), *features],
        failure=[one for name, one in criteria.items() if name[0] == "F"],
        time_limit=time_limit,
        max_flops=hypothesis.training_budget.max_compute_flops,
        max_epochs=hypothesis.training_budget.max_epochs,
        other_constraints={name: str(value)[:200] for name, value in (genome.model_extra or {}).items()},
    )


def _feature_criterion(name: str, wanted: bool) -> Criterion:
    predicate = Predicate(metric=GRAPH_HAS + name, op="==", value=float(wanted))
    return Criterion(text=f"A network {in_words(name, wanted)}", predicates=[predicate])


def _with_clock(success: list[Criterion]) -> list[Criterion]:
    """Examples are counted where the script could miscount them. So a saving must show on the outside clock too."""
    savings = [p for one in success for p in one.predicates if p.of and (p.metric in COUNTED_INSIDE or p.throughout)]
    if not savings:
        return success
    bars = [p.threshold for p in savings if p.threshold is not None]
    metric, threshold = ("seconds_to_threshold", bars[0]) if bars else ("seconds", None)
    clock = Predicate(metric=metric, op="<=", value=1.0 if bars else 1.1, of="baseline", threshold=threshold)
    return [*success, Criterion(text="The outside clock agrees with the count of compute", predicates=[clock])]
