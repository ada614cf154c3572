"""What a study has come to, from the ledger alone. `--json` prints exactly this."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter

from nightlab.decide import Measurement, Outcome, Terms
from nightlab.decide.pairs import mean
from nightlab.ledger import AttemptRow, CallRow, CandidateRow, Ledger, TrialRow
from nightlab.phases import Label, Phase
from nightlab.proposers.contract import is_model_free
from nightlab.proposers.replies import answer_of
from nightlab.study.hunt import HuntResult, hunt_results
from nightlab.study.inputs import input_changes, source_of
from nightlab.study.networks import Network, network_of
from nightlab.study.session import status_of
from nightlab.study.steering import SteeringNote, notes_of
from nightlab.study.study import CHAMPION, COMPARISON, FRONT, KIND, LINEAGE, Study
from nightlab.study.wording import explain

_OUTCOME = TypeAdapter(Outcome)


class Scored(BaseModel):
    """A program's dev result."""

    id: str
    score: float | None  # the dev mean, of the trials that did not fail; None unless it ran on every instance
    failed_trials: int
    dev_gain: float  # over the start program
    gap: float | None  # the mean gap to the best-known values on dev, if every instance has one
    network: Network | None = None  # of a training script


class Claim(BaseModel):
    """What a gain covers, and what it rests on."""

    split: str  # confirm, or dev where the problem has no confirm instances
    instances: list[str]
    public: bool
    source: str
    lab_uses: int  # attempts at confirmation that this lab has made on any of these instances
    incumbent: str  # the champion that it beat
    seeds: int  # fresh ones on each instance, in the test
    alpha: float
    loss_bound: float
    min_gain: float
    measured_pairs: int
    rescued_pairs: int
    start_gap: float | None  # on the measured pairs
    champion_gap: float | None
    metrics: dict[str, float] = {}  # the champion's means, on the measured pairs
    test: Literal["bounded", "t"] = "bounded"
    test_pairs: int = 0
    steady: bool = False  # no seed made a difference
    measured_apart: bool = True  # on further pairs, and not on those of the test
    means: tuple[float, float] | None = None  # the start program's and the champion's, on the measured pairs
    runs: tuple[int, int] = (0, 0)  # the fresh trials of each, in this attempt
    failures: tuple[int, int] = (0, 0)  # among those


class Champion(Scored):
    """The candidate whose gain over the start program was confirmed."""

    relative: bool  # `gain` and `interval` are shares of the start program's score, and not in the score's units
    gain: float
    interval: tuple[float, float]
    files: str
    claim: Claim


@dataclass(frozen=True, slots=True)  # a long study has many, and a model takes three times the memory
class Candidate:
    """One proposal, and what became of it."""

    number: int
    id: str
    parent: str | None
    status: str
    reason: str
    idea: str
    proposer: str
    move: str
    score: float | None
    dev_gain: float | None
    trials: int
    confirmation: str | None
    review: str | None


class FrontMember(BaseModel):
    """A program on the Pareto front."""

    id: str
    scores: dict[str, float]  # dev means
    confirmed_in: str | None  # the objective in which it is confirmed to beat the start program
    gains: dict[str, Measurement]
    files: str


class Versus(BaseModel):
    """The best program's test against a named baseline."""

    baseline: str
    confirmed: bool
    verdict: str
    measurement: Measurement | None


@dataclass(frozen=True, slots=True)
class Call:
    """One attempt to call a model."""

    number: int
    role: str
    requested: str
    route: str
    actual: str | None
    status: str
    message: str
    input_tokens: int | None
    output_tokens: int | None
    units: float
    priced: bool
    seconds: float


class Spend(BaseModel):
    """What the model calls cost, in units of the allowance."""

    units: float
    budget: float | None
    unpriced_calls: int  # counted at their reservation
    by_model: dict[str, float]
    by_role: dict[str, float]


class Summary(BaseModel):
    """An improve study as it stands."""

    study: str
    problem: str
    problem_source: str
    status: str
    message: str
    proposers: list[str]
    model_free: bool
    sandbox: str
    self_reported: bool  # the score came from inside the sandbox, where the candidate could reach it
    environment: dict[str, str]
    probe: bool
    plan: str  # how it meant to spend its budget
    relative: bool  # dev gains are shares of the start program's score, and not in the score's units
    objectives: dict[str, str]
    time_limit: float
    workers: int
    seed: int
    seconds: float
    trials: int
    verifier_errors: int
    model_calls: int
    spend: Spend
    reference_kind: str  # what the gaps are to
    start: Scored
    leader: Scored | None
    champion: Champion | None
    baselines: list[Versus]
    front: list[FrontMember]
    candidates: list[Candidate]
    calls: list[Call]
    lab: str
    lineage: str
    plots: list[str] = []
    hunt: list[HuntResult] = []  # of a hunt, which has no leader and no champion: each instance's best solution
    repository: bool = False  # its candidates are changes to a repository
    timed: bool = False  # the score is the seconds that a run takes
    started_from: str = ""  # which program, and why
    input_changes: list[str] = []  # what has changed under the study
    steering: list[SteeringNote] = []  # the user's notes to the proposers


def summarise(ledger: Ledger, name: str) -> Summary:
    """Of the improve study of this name."""
    return summary_of(Study(ledger, name))


def summary_of(study: Study) -> Summary:
    """Of any study of programs."""
    ledger, name = study.ledger, study.name
    row, settings, standing = ledger.study(name), study.settings, study.standing
    calls = [Call(**_shared(Call, call)) for call in ledger.calls.each(study=name)]
    tested = [(a, _OUTCOME.validate_python(a.outcome)) for a in ledger.attempts.all(study=name) if a.outcome]
    verdicts = {a.candidate: explain(outcome) for a, outcome in tested if not a.objective}
    reviews = {
        c.purpose["candidate"]: ledger.text(c.reply) for c in ledger.calls.all(study=name, role="review") if c.reply
    }
    return Summary(
        study=name,
        problem=row.problem,
        problem_source=source_of(study),
        repository=bool(study.frozen.editable.tree),
        hunt=hunt_results(ledger, name),
        started_from=settings.started_from,
        input_changes=input_changes(study),
        steering=notes_of(ledger, name),
        status=status_of(ledger, name),
        message=row.message,
        proposers=settings.routing.proposers,
        model_free=is_model_free(settings.routing.proposers),
        sandbox=settings.sandbox,
        self_reported=study.frozen.self_reported,
        environment=study.frozen.environment,
        probe=bool(settings.probe),
        plan=study.state.plan,
        relative=study.state.relative,
        timed=study.state.timed,
        objectives=dict(study.frozen.objectives),
        **settings.model_dump(include={"time_limit", "workers", "seed"}),
        seconds=row.elapsed,
        trials=ledger.trials.value("count(*)", study=name),
        verifier_errors=ledger.trials.value("count(*)", study=name, status="verifier_error"),
        model_calls=len(calls),
        spend=_spend(calls, settings.budget),
        reference_kind=study.frozen.reference_kind,
        start=scored(study, standing.start),
        leader=scored(study, standing.leader) if standing.leader != standing.start and not settings.hunt else None,
        champion=champion_of(study),
        baselines=[
            Versus(
                baseline=a.baseline,
                confirmed=bool(o.measurement),
                verdict=explain(o, "score", a.baseline),
                measurement=o.measurement,
            )
            for a, o in tested
            if a.baseline and a.candidate == standing.champion
        ],
        front=[_member(study, id, tested) for id in sorted(study.state.front, key=study.state.front.__getitem__)],
        candidates=[
            _candidate(c, verdicts, reviews) for c in ledger.candidates.each(study=name) if c.status != "pending"
        ],
        calls=calls,
        lab=str(ledger.folder),
        lineage=str(study.folder / LINEAGE),
    )


def _candidate(row: CandidateRow, verdicts: dict[str, str], reviews: dict[str, str]) -> Candidate:
    ran = row.trials > 0  # a duplicate may share its id with the original
    review = answer_of(reviews[row.id]).strip() if ran and row.id in reviews else None
    confirmation = verdicts.get(row.id) if ran else None
    return Candidate(**_shared(Candidate, row), dev_gain=row.gain, confirmation=confirmation, review=review)


def _shared(kind: type[Candidate | Call], row: CandidateRow | CallRow) -> dict[str, Any]:
    """The fields that both have. Short texts, such as a status or a route, are the same in many rows."""
    shared = {name: value for name, value in vars(row).items() if name in kind.__slots__}
    return {name: sys.intern(v) if isinstance(v, str) and len(v) < 40 else v for name, v in shared.items()}


def _spend(calls: list[Call], budget: float | None) -> Spend:
    by_model: dict[str, float] = defaultdict(float)
    by_role: dict[str, float] = defaultdict(float)
    for call in calls:
        by_model[call.route] += call.units
        by_role[call.role] += call.units
    unpriced = sum(not call.priced and call.units > 0 for call in calls)
    return Spend(
        units=sum(by_role.values()),
        budget=budget,
        unpriced_calls=unpriced,
        by_model=by_model,
        by_role=by_role,
    )


def scored(study: Study, id: str) -> Scored:
    """A program's dev result."""
    trials = study.dev_trials(id)
    if study.settings.hunt:  # its first run alone, since a later one was handed a better solution
        trials = [*{trial.instance: trial for trial in reversed(trials)}.values()]
    scores = [trial.score for trial in trials if trial.score is not None]
    score = mean(scores) if study.settings.hunt and scores else study.dev_mean(id)
    whole = len({trial.instance for trial in trials}) == len(study.frozen.dev)
    gap = _gap(study, trials, study.frozen.dev) if whole else None
    return Scored(
        id=id,
        failed_trials=len(trials) - len(scores),
        score=score if whole else None,
        dev_gain=study.dev_gain(id),
        gap=gap,
        network=network_of(study, id),
    )


def gap_of(study: Study, score: float | None, objective: float | None, reference: float | None) -> float | None:
    """By what share a solution falls short of the reference. Where the score is that problem's own gap, it is that."""
    if not reference or objective is None:
        return None
    if score != objective and study.frozen.inputs.get("problem.toml: scale") == "1.0":
        return score
    return (1 if study.frozen.objectives["score"] == "min" else -1) * (objective - reference) / abs(reference)


def _gap(study: Study, trials: Iterable[TrialRow], digests: dict[str, str]) -> float | None:
    gaps = defaultdict(list)
    for trial in trials:
        reference = study.frozen.references.get(digests.get(trial.instance, ""))
        if (gap := gap_of(study, trial.score, trial.objective, reference)) is None:
            return None
        gaps[trial.instance].append(gap)
    return mean([mean(some) for some in gaps.values()]) if gaps else None


def champion_of(study: Study) -> Champion | None:
    """The latest champion, with its claim."""
    attempts = study.ledger.attempts.all(study=study.name, objective=None)
    if not (attempt := next((a for a in reversed(attempts) if a.outcome and a.outcome["measurement"]), None)):
        return None
    outcome = _OUTCOME.validate_python(attempt.outcome)
    assert outcome.measurement
    ledger, frozen, size = study.ledger, study.frozen, outcome.measurement
    instances = frozen.confirm or frozen.dev

    design = TypeAdapter(Terms).validate_python(attempt.terms).design

    def fresh(id: str) -> list[TrialRow]:
        rows = ledger.trials.all(study=study.name, candidate=id)
        return [row for row in rows if row.place.attempt == attempt.number and not row.place.sealed]

    def measured(id: str) -> list[TrialRow]:
        labels = {str(Label.of(Phase.MEASURE, attempt.number, index)) for index in range(outcome.measured)}
        return [row for row in fresh(id) if row.label in labels]

    start, theirs = study.standing.start, {(t.label, t.instance): t.score for t in measured(study.standing.start)}
    pairs = [(theirs.get((t.label, t.instance)), t.score) for t in measured(attempt.candidate)]
    solved = [(before, after) for before, after in pairs if before is not None and after is not None]
    failures = [sum(row.score is None for row in fresh(id)) for id in (start, attempt.candidate)]
    metrics = defaultdict(list)
    for trial in measured(attempt.candidate):
        for name, value in trial.metrics.items():
            metrics[name].append(value)

    uses = sum(
        ledger.attempts.value("count(*)", study=other.name)
        for other in (*ledger.studies.all(kind=KIND), *ledger.studies.all(kind=COMPARISON))
        if set(instances.values()) & set((other.frozen["confirm"] or other.frozen["dev"]).values())
    )
    claim = Claim(
        split="confirm" if frozen.confirm else "dev",
        instances=list(instances),
        public=frozen.public,
        source=frozen.source,
        lab_uses=uses,
        incumbent=attempt.incumbent,
        seeds=outcome.seeds,
        alpha=attempt.terms["alpha"],
        loss_bound=attempt.terms["bound"],
        min_gain=attempt.terms["min_gain"],
        measured_pairs=size.pairs,
        rescued_pairs=size.rescued,
        start_gap=_gap(study, measured(study.standing.start), instances),
        champion_gap=_gap(study, measured(attempt.candidate), instances),
        metrics={name: mean(values) for name, values in metrics.items()},
        test=design.test,
        test_pairs=outcome.pairs,
        steady=size.interval[0] == size.interval[1],
        measured_apart=design.measure != 0,
        means=(mean([a for a, _ in solved]), mean([b for _, b in solved])) if solved else None,
        runs=(len(fresh(start)), len(fresh(attempt.candidate))),
        failures=(failures[0], failures[1]),
    )
    dev, files = scored(study, attempt.candidate), str(study.folder / CHAMPION)
    low, high = size.interval
    if study.state.timed and size.relative:
        high = min(high, 1.0)  # no run takes less than no time
    return Champion(
        **dev.model_dump(), relative=size.relative, gain=size.gain, interval=(low, high), files=files, claim=claim
    )


def _member(study: Study, id: str, tested: list[tuple[AttemptRow, Outcome]]) -> FrontMember:
    trials = study.dev_trials(id)
    values = {name: [trial.value(name) for trial in trials] for name in study.frozen.objectives}
    scores = {name: mean(known) for name, some in values.items() if (known := [v for v in some if v is not None])}
    proof = next(((a.objective, o.objectives) for a, o in tested if a.candidate == id and o.objectives), (None, {}))
    files = str(study.folder / FRONT / id)
    return FrontMember(id=id, scores=scores, confirmed_in=proof[0], gains=proof[1], files=files)
