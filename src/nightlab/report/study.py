"""From a study's ledger entries to the table of experiments."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from nightlab.decide.pairs import mean, seed_noise
from nightlab.decide.student import t_quantile
from nightlab.errors import InputError
from nightlab.evaluators.training.architecture import Architecture
from nightlab.kinds.comparison import evidence as comparisons
from nightlab.kinds.explore.records import KIND as WORLD
from nightlab.kinds.hypothesis.evidence import evidence_of
from nightlab.kinds.hypothesis.records import Entry
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.ledger import CandidateRow, Ledger, TrialRow
from nightlab.phases import Phase
from nightlab.report.experiments import Experiment, Results, Role
from nightlab.report.logs.columns import parameter_unit
from nightlab.report.pairs import by_instance, merit_of, scored
from nightlab.scores import direction_of
from nightlab.study.hunt import finds
from nightlab.study.settings import SCORE
from nightlab.study.study import COMPARISON, Study
from nightlab.study.summary import Summary, summary_of

_NOISE = (
    "The noise band is how far two dev means of one program would lie apart 95% of the time, by the seeds alone. "
    "It comes from the spread between seeds in each leader's own dev trials. Only confirmation decides."
)
_NO_NOISE = "There is no noise band: no leader has two dev trials on one instance whose scores differ."
_HUNT = (
    "Each candidate was handed the best solution before it, so a score is not its program's alone. "
    "That of the start or a leader is of the best solutions so far."
)
_ROLES: dict[str, Role] = {"champion": "champion", "failed": "failed", "invalid": "failed", "duplicate": "duplicate"}


def open_study(ledger: Ledger, name: str) -> Study:
    """A study of a kind that has experiments."""
    kind = ledger.study(name).kind
    if kind == WORLD:
        raise InputError(f"{name} is a world, which has claims and no experiments. Use: nightlab world export {name}")
    if kind != HypothesisStudy.kind:
        return Study(ledger, name)
    if not Entry(ledger, name).row.lock:
        raise InputError(f"{name} has no experiments until its terms are locked. See: nightlab show {name}")
    return HypothesisStudy(ledger, name)


def start_row(study: Study) -> CandidateRow:
    """The start program, as if it were candidate number 0."""
    idea = "the null, untuned" if isinstance(study, HypothesisStudy) else "the start program"
    return CandidateRow(study.name, 0, study.standing.start, None, "", "", idea, gain=0.0, led=True)


def read_study(ledger: Ledger, name: str, summary: Summary | None = None, *, outline: bool = False) -> Results:
    """Scores and metrics are dev means. The start program is number 0. An `outline` reads only the leaders' trials."""
    study = open_study(ledger, name)
    summary, evidence = summary or summary_of(study), None
    if isinstance(study, HypothesisStudy):
        evidence = evidence_of(ledger, name)
    led = {summary.start.id, *(row.id for row in ledger.candidates.all(study=name, led=True))}

    @functools.lru_cache(1)  # one candidate's at a time: a long study's would fill memory
    def trials(id: str) -> list[TrialRow]:
        return study.dev_trials(id) if id in led or not outline else []

    in_gains = (outline or len(study.frozen.dev) > 1) and not summary.hunt
    height = merit_of(study, trials(summary.start.id), summary.relative) if in_gains else _score
    graph = functools.cache(lambda digest: Architecture.model_validate_json(ledger.content(digest)))

    screened = {trial.candidate: trial.architecture for trial in ledger.trials.all(study=name, label=Phase.ISOLATE)}

    def network(id: str) -> Architecture | None:
        scored_first = sorted(trials(id), key=lambda trial: trial.score is None)
        digest = next(filter(None, [*(trial.architecture for trial in scored_first), screened.get(id)]), None)
        return graph(digest) if digest else None

    start = replace(start_row(study), score=summary.start.score)
    verdicts = {c.number: c.confirmation for c in summary.candidates}
    rows = itertools.chain([start], (row for row in ledger.candidates.each(study=name) if row.number in verdicts))
    places: dict[str, int] = {}
    for place, id in enumerate([start.id, *(c.id for c in summary.candidates)]):
        places.setdefault(id, place)
    direction = study.frozen.objectives[SCORE]
    metric = _name_of_score((t for id in places for t in trials(id) if t.score is not None), direction)
    experiments = (
        _experiment(
            row,
            place,
            places.get(row.parent or ""),
            trials(row.id) if places[row.id] == place else [],
            len(study.frozen.dev),
            height,
            verdicts.get(row.number),
            network(row.id) if places[row.id] == place else None,
        )
        for place, row in enumerate(rows)
    )
    table = [replace(e, columns={k: v for k, v in e.columns.items() if k != metric}) for e in experiments]
    if summary.hunt:
        reached = _best_so_far(study)
        table = [replace(e, noise=None, score=reached.get(e.number, e.score)) for e in table]
    return Results(
        name=name,
        metric=metric,
        own_name=study.frozen.score_name or study.settings.metric or "",
        direction=direction,
        experiments=table,
        noise_source=_HUNT if summary.hunt else _NOISE if any(e.noise for e in table) else _NO_NOISE,
        study=summary,
        hypothesis=evidence,
        comparison=comparisons.evidence_of(ledger, name) if ledger.study(name).kind == COMPARISON else None,
        relative=summary.relative,
        outline=outline,
        in_gains=in_gains,
    )


def _best_so_far(study: Study) -> dict[int, float]:
    """For each candidate that a hunt's chains name, the mean of the instances' best scores once it had run."""
    best, reached = {}, {}
    for find in sorted(finds(study.ledger).all(study=study.name, stale=False), key=lambda find: find.candidate or 0):
        best[find.instance] = find.score
        if len(best) == len(study.frozen.dev):
            reached[find.candidate or 0] = mean(best.values())
    return reached


def _experiment(
    row: CandidateRow,
    place: int,
    parent: int | None,
    trials: list[TrialRow],
    instances: int,
    height: Callable[[TrialRow], float],
    verdict: str | None,
    network: Architecture | None,
) -> Experiment:
    if (role := _role(row)) == "failed":  # a control may fail a candidate after its race
        row = replace(row, score=None, gain=None)
    solved = scored(trials)
    groups = by_instance(solved).values()
    everywhere = role != "failed" and len(groups) == instances
    metrics = _mean_metrics(solved) if everywhere or row.score is not None else {}
    claimed = (round(value * unit) for name, value in metrics.items() if (unit := parameter_unit(name)))
    words = {"proposer": row.proposer, "reason": row.reason.partition("\n")[0], "confirmation": verdict}
    return Experiment(
        number=place,
        commit=row.id,
        parent=parent,
        role=role,
        status=row.status if row.number else "start",
        description=row.idea,
        score=row.score,
        early_score=mean(mean(map(_score, some)) for some in groups) if everywhere and row.score is None else None,
        gain=row.gain,
        noise=noise_band([[*map(height, some)] for some in groups]) if row.led else None,
        failed_trials=len(trials) - len(solved),
        parameters=network.parameters if network else next(claimed, None),
        flops=network.flops if network else None,
        family=network.family if network else None,
        columns={name: value for name, value in metrics.items() if not (network and name in ("parameters", "flops"))}
        | {"trials": len(trials)}
        | {name: text for name, text in words.items() if text},
        architecture=network,
        curve=next((trial.curve for trial in trials if trial.curve), None),
    )


def _score(trial: TrialRow) -> float:
    return trial.score or 0.0


def _name_of_score(trials: Iterable[TrialRow], direction: str) -> str:
    """A verifier may give its score again as a metric, such as `val_error`."""
    names: list[str] | None = None
    for trial in trials:
        possible = [name for name in trial.metrics if direction_of(name) == direction] if names is None else names
        if not (names := [name for name in possible if trial.metrics.get(name) == trial.score]):
            break
    return names[0] if names else SCORE


def _role(row: CandidateRow) -> Role:
    if not row.number:
        return "start"
    if row.status == "leader":
        return "leader" if row.led else "front"
    return _ROLES.get(row.status) or ("refuted" if row.led else "rejected")


def _mean_metrics(trials: list[TrialRow]) -> dict[str, float]:
    """Each instance counts once, however many seeds it had."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for name, value in trial.metrics.items():
            values[name][trial.instance].append(value)
    return {name: mean(map(mean, some.values())) for name, some in values.items()}


def noise_band(scores: list[list[float]]) -> float | None:
    """Half its width, from one program's dev scores by instance; None if they do not vary."""
    if not (spread := seed_noise(scores)):
        return None
    count = sum(map(len, scores))
    return t_quantile(0.975, count - len(scores)) * spread * math.sqrt(2 / count)
